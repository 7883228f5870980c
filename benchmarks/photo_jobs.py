"""The jobs that photo_speed.py times. Some of them also run under the first release."""

import json
import sys
import time
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

import facerec


def best(call, repeats=4):
    """The shortest time, which is a warm one."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def model():
    return facerec.Recognizer.load("new.facerec")


def each_alone(recognizer, probes):
    assert sum(not recognizer.identify(probe)[0].error for probe in probes) > 0.9 * len(probes)
    return best(lambda: [recognizer.identify(probe) for probe in probes]) / len(probes)


def singly(*paths):
    return each_alone(model(), paths)


def frames(*paths):
    return each_alone(model(), [np.asarray(Image.open(path)) for path in paths])


def video():
    recognizer = model()
    assert len({m.label for m in recognizer.identify("clip.mp4")} - {None}) == 3
    return best(lambda: recognizer.identify("clip.mp4"), 3) / 300


def folder():
    recognizer = model()
    return best(lambda: recognizer.identify("small"), 3) / len(list(Path("small").iterdir()))


def enroll(data):
    """Among 1,000 people of LFW, with the photos that each has."""
    if not Path("thousand").exists():
        with zipfile.ZipFile(Path(data, "lfw_more.zip")) as archive:
            people = set(sorted({name.split("/")[0] for name in archive.namelist()})[:1000])
            archive.extractall(
                "thousand", [n for n in archive.namelist() if n.split("/")[0] in people]
            )
    recognizer = facerec.Recognizer.train(facerec.load_dataset("thousand"))
    newcomers = iter(sorted(Path("album").iterdir()))
    return best(
        lambda: recognizer.enroll(
            f"New {(one := next(newcomers)).name}", sorted(one.iterdir())[:3]
        ),
        2,
    )


def many():
    """Among 10,000 people, and among 10. The faces repeat and the features are mixed anew."""
    from facerec.datasets.names import label_array

    small, large, rng = model(), model(), np.random.default_rng(0)
    rows = rng.integers(len(small.gallery), size=(2, 10_000))
    features = small.gallery.encodings[rows].mean(axis=0)
    features[:, :-1] += rng.normal(0, 0.04, (10_000, 256))
    gallery = replace(
        small.gallery.take(rows[0]),
        y=label_array(range(10_000)),
        digests=np.arange(10_000, dtype="u8"),
        encodings=features,
    )
    large._state = large._state.edited(gallery)
    photos = sorted(Path("small").iterdir())[:50]
    return each_alone(large, photos), each_alone(small, photos)


def crops(data):
    faces = facerec.load_dataset(Path(data, "ar"), faces="crops")
    shots = np.array([int(name[-6:-4]) for name in faces.names])
    gallery = faces.take(shots <= 5)
    trained = [None]
    train = best(lambda: trained.append(facerec.Recognizer.train(gallery)))
    newcomer = facerec.load_dataset(Path(data, "orl"), framing=faces.framing, faces="crops").X[:5]
    adding, dropping = iter(trained[1:]), iter(trained[1:])
    enrolling = best(lambda: next(adding).enroll("new", newcomer))
    return train, enrolling, best(lambda: next(dropping).forget("new"))


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
