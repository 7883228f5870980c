"""Time and peak memory at 1x and 10x, on made-up data, each run in a process of its own."""

import json
import subprocess
import sys
import threading
import time

import numpy as np
import psutil
from scipy import ndimage

import facerec
from timing import print_table, seconds

PROBES = 5000
# method: (samples, classes) at 1x
RUNS = {"jslr": (10_000, 500), "subset_src": (10_000, 500), "auto": (2_000, 100)}


def vectors(labels, rng):
    """256 features: a centre for each class, plus noise that is strong in a few directions."""
    fixed = np.random.default_rng(0)
    lighting = fixed.standard_normal((16, 256), np.float32)
    centres = fixed.standard_normal((labels.max() + 1, 256), np.float32)
    samples = rng.standard_normal((len(labels), 256), np.float32) + centres[labels]
    return samples + rng.standard_normal((len(labels), 16), np.float32) @ lighting


def images(labels, rng):
    """56x46 faces: each person is a warped blend of two shipped ones, shifted and lit at random."""
    fixed, faces = np.random.default_rng(0), facerec.load_orl().X
    grid, people = np.indices(faces.shape[1:]), []
    for _ in range(labels.max() + 1):
        warp = ndimage.gaussian_filter(fixed.normal(0, 25, grid.shape), (0, 5, 5))
        blend = faces[fixed.choice(len(faces), 2)].mean(axis=0)
        people.append(ndimage.map_coordinates(blend, grid + warp, order=1, mode="nearest"))
    result = np.empty((len(labels), *faces.shape[1:]), np.float32)
    for image, label in zip(result, labels, strict=True):
        shifted = ndimage.shift(people[label], rng.normal(0, 1, 2), order=1, mode="nearest")
        light = 0.8 + rng.uniform(-0.3, 0.3) * np.linspace(-1, 1, faces.shape[2])
        image[:] = np.clip(shifted * light + rng.normal(0, 0.02, image.shape), 0, 1)
    return result


def run(method, n, classes):
    rng, make = np.random.default_rng(1), images if method == "auto" else vectors
    labels, truth = np.arange(n) % classes, np.arange(PROBES) % classes
    samples, probes = make(labels, rng), make(truth, rng)

    def train(rows):
        """A function from probes to the best label of each."""
        if method != "auto":
            return facerec.build(method).fit(samples[rows], labels[rows]).predict
        recognizer = facerec.Recognizer.train(facerec.Dataset(samples[rows], labels[rows]))
        return lambda faces: [match.candidates[0].label for match in recognizer.identify(faces)]

    train(labels < 12)(probes[:50])
    peak = [0]

    def watch():
        while True:
            peak[0] = max(peak[0], psutil.Process().memory_info().rss)
            time.sleep(0.01)

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    predict = train(slice(None))
    trained = time.perf_counter()
    accuracy = float(np.mean(predict(probes) == truth))
    return trained - start, (time.perf_counter() - trained) / PROBES, peak[0], accuracy


def report():
    def rows():
        for method, sizes in RUNS.items():
            for scale in (1, 10):
                n, classes = (size * scale for size in sizes)
                command = [sys.executable, __file__, method, str(n), str(classes)]
                fit, predict, peak, accuracy = json.loads(subprocess.check_output(command))
                figures = seconds(fit), seconds(predict), f"{peak / 1e9:.2f} GB", f"{accuracy:.1%}"
                yield [f"`{method}`", f"{n:,}", f"{classes:,}", *figures]

    header = ["Method", "Samples", "Classes", "Training", "A probe", "Peak memory", "Accuracy"]
    print_table(header, rows())


if __name__ == "__main__":
    print(json.dumps(run(sys.argv[1], *map(int, sys.argv[2:]))))
