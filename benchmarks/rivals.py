"""The rival classifiers' times, beside the one product of probes and gallery that each needs."""

import argparse
import logging
import os
from functools import partial
from pathlib import Path

import facerec
from facerec import kernels
from tasks import SOURCES, load_task
from timing import print_table, seconds, timed

METHODS = ["src", "crc", "lrc", "svm", "procrc", "nrc", "robust_src", "esrc", "dlsr", "blocks"]
LINEAR = {"svm", "dlsr"}  # These keep a direction for each class, and not the gallery.
PROBES = 300


def measure(method, task):
    probes, truth = task.probes[:PROBES], task.truth[:PROBES]
    kept = task.gallery[: task.labels.max() + 1] if method in LINEAR else task.gallery
    floor = timed(partial(kernels.product, probes, kept.T), 2)[0] / len(probes)
    chain, gallery = facerec.build(method), task.gallery
    if chain.takes == "images":
        gallery, probes = task.images, task.probe_images[:PROBES]
    training = timed(partial(chain.fit, gallery, task.labels), 1)[0]
    naming, predictions = timed(partial(chain.predict, probes), 2)
    each, accuracy = naming / len(probes), 100 * (predictions == truth).mean()
    times = seconds(training), seconds(each), f"{seconds(floor)} ({each / floor:.1f}x)"
    return [f"`{method}`", task.name, *times, f"{accuracy:.1f}%"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("FACEREC_DATA") or None)
    parser.add_argument("--sets", nargs="+", choices=SOURCES, default=list(SOURCES))
    parser.add_argument("--only", nargs="+", choices=METHODS, default=METHODS)
    arguments = parser.parse_args()
    logging.getLogger("facerec").setLevel(logging.ERROR)
    names = arguments.sets if arguments.data else ["ORL"]
    tasks = [load_task(name, arguments.data) for name in names]
    header = ["Method", "Data", "Training", "A probe", "Floor (a probe over it)", "Accuracy"]
    print_table(header, (measure(method, task) for method in arguments.only for task in tasks))


if __name__ == "__main__":
    main()
