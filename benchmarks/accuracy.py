"""The tables of docs/results.md: how often the best match is the right person.

    python benchmarks/accuracy.py --data DIR [papers] [auto] [occlusion] [vectors]

DIR, or FACEREC_DATA, is a folder with the data sets that docs/results.md lists.
"""

import argparse
import os
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.datasets import load_sample_images

import facerec
from facerec import Dataset
from facerec.evaluation.splits import random_splits
from facerec.kernels import Array
from sources import ENTRIES, natural, reader

UNSEEN = ("PIE", "Yale")
FIRST_SITTING, SECOND_SITTING = range(1, 8), range(14, 21)

Row = list[object]


class Lab:
    """The data sets, and the protocols that the tables share."""

    def __init__(self, folder: Path, repeats: int, kept: Path | None = None) -> None:
        self.read = reader(kept)
        self.folder, self.repeats = folder, repeats
        self.load = cache(self._load)
        self.ar_chain = cache(self._ar_chain)

    def _load(self, name: str) -> Dataset:
        entry = ENTRIES[name]
        return facerec.Dataset(*self.read(self.folder / entry.paths[0], entry))

    def ar(self, *shots: int) -> Dataset:
        data = self.load("AR")
        return data.take(np.isin([int(Path(name).stem[-2:]) for name in data.names], shots))

    def _ar_chain(self, *shots: int) -> facerec.Chain:
        gallery = self.ar(*shots)
        return facerec.build("auto").fit(gallery.X, gallery.y)

    def splits(self, name: str, photos: int, count: int) -> Iterator[tuple[Dataset, Dataset]]:
        data = self.load(name)
        for split in random_splits(data, photos, count):
            yield data.take(split.train), data.take(split.test)

    def random(self, chain: str, name: str, photos: int, count: int = 0) -> list[str]:
        runs = [
            (facerec.build(chain).fit(gallery.X, gallery.y).predict(probes.X), probes.y)
            for gallery, probes in self.splits(name, photos, count or self.repeats)
        ]
        return self.figures(name, runs)

    def spoiled(self, shape: str, fill: str, side: float, count: int) -> list[str]:
        probes, chain = self.ar(*SECOND_SITTING), self.ar_chain(*FIRST_SITTING)
        images = (occlude(probes.X, shape, fill, side, seed) for seed in range(count))
        return self.figures("AR", [(chain.predict(X), probes.y) for X in images])

    def figures(self, name: str, runs: list[tuple[Array, Array]]) -> list[str]:
        """Rank 1 of all probes, and of those whose people played no part in the design."""
        people = sorted(set(self.load(name).y), key=natural)
        unseen = people if name in UNSEEN else people[len(people) // 2 :]
        every = [100 * np.mean(named == true) for named, true in runs]
        rest = np.mean([np.mean((named == true)[np.isin(true, unseen)]) for named, true in runs])
        spread = f" ± {np.std(every):.2f}" if len(runs) > 1 else ""
        return [f"{np.mean(every):.2f}{spread}", f"{100 * rest:.2f}"]


@cache
def photographs() -> list[Array]:
    return [image[::3, ::3].mean(axis=2) / 255 for image in load_sample_images().images]


def occlude(images: Array, shape: str, fill: str, side: float, seed: int) -> Array:
    """Copies, each covered at a random place over ``side`` squared of its area."""
    rng = np.random.default_rng(seed)
    _, height, width = images.shape
    stretch = {"block": (1, 1), "disc": (1.128, 1.128), "bar": (side, 1 / side)}
    tall, wide = stretch.get(shape, (1 / side, side))
    h, w = round(height * side * tall), round(width * side * wide)
    radii = np.hypot(np.linspace(-1, 1, h)[:, None], np.linspace(-1, 1, w))
    covered = (radii <= 1) | (shape != "disc")

    def cut(source: Array) -> Array:
        top, left = rng.integers(np.array(source.shape) - (h, w) + 1)
        return source[top : top + h, left : left + w]

    fills: dict[str, Callable[[], Array | float]] = {
        "black": lambda: 0.0,
        "white": lambda: 1.0,
        "grey": lambda: rng.uniform(0.2, 0.8),
        "noise": lambda: rng.random((h, w)),
        "stripes": lambda: (np.add.outer(np.arange(h), np.arange(w)) // 4) % 2,
        "photograph": lambda: cut(photographs()[rng.integers(2)]),
        "another face": lambda: cut(images[rng.integers(len(images))]),
    }
    result = images.copy()
    for image in result:
        np.copyto(cut(image), fills[fill](), where=covered)
    return result


def papers(lab: Lab) -> Iterator[Row]:
    yield ["Chain", "Data", "Photos a person", "Rank 1, %"]
    for chain, name, photos in [
        ("unit + subset_src(subset_size=30)", "Yale B", 32),
        ("unit + subset_src(subset_size=20)", "ORL", 5),
        ("unit + jslr", "FERET", 4),
        ("unit + jslr", "PIE C29", 4),
        ("unit + jslr(n_components=100)", "USPS", 400),
    ]:
        yield [f"`{chain}`", name, photos, lab.random(chain, name, photos)[0]]


def auto(lab: Lab) -> Iterator[Row]:
    yield ["Task", "Rank 1, %", "Confirmation people"]
    for task, train, test in [
        ("AR, second sitting", FIRST_SITTING, SECOND_SITTING),
        ("AR, sunglasses", FIRST_SITTING, (8, 21)),
        ("AR, scarf", FIRST_SITTING, (11, 24)),
        ("AR, trained on shot 01 alone, shots 14-26", (1,), range(14, 27)),
    ]:
        probes = lab.ar(*test)
        yield [task, *lab.figures("AR", [(lab.ar_chain(*train).predict(probes.X), probes.y)])]
    for side in (0.4, 0.5):
        yield [
            f"AR, black block of side {side:.0%}",
            *lab.spoiled("block", "black", side, lab.repeats),
        ]
    for name, photos in [("Yale B", 32), ("ORL", 5), ("FERET", 4), ("PIE C29", 4), ("Yale", 4)]:
        yield [f"{name}, {photos} a person", *lab.random("auto", name, photos)]
    yield ["PIE, 10 a person", *lab.random("auto", "PIE", 10, min(lab.repeats, 2))]


def occlusion(lab: Lab) -> Iterator[Row]:
    yield ["Shape", "Fill", "Side 40%", "Side 50%"]
    fills = ("white", "grey", "noise", "stripes", "photograph", "another face")
    shapes = ("disc", "bar", "pole")
    for shape, fill in [
        *(("block", fill) for fill in fills),
        *((shape, fill) for shape in shapes for fill in ("black", "photograph")),
    ]:
        yield [shape, fill, *(lab.spoiled(shape, fill, side, 1)[0] for side in (0.4, 0.5))]


def vectors(lab: Lab) -> Iterator[Row]:
    chains = ("auto", "nn", 'nn(metric="euclidean")')
    yield ["Embeddings a person", *(f"`{chain}`" for chain in chains)]
    for photos in (3, 5, 7):
        yield [photos, *(lab.random(chain, "LFW embeddings", photos)[0] for chain in chains)]


TABLES = {table.__name__: table for table in (papers, auto, occlusion, vectors)}


def print_table(name: str, rows: Iterator[Row]) -> None:
    print(f"\n## {name}\n")
    for place, row in enumerate(rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
        if not place:
            print("|---" * len(row) + "|")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tables", nargs="*", help="by default, all")
    parser.add_argument("--data", type=Path, default=os.environ.get("FACEREC_DATA"))
    parser.add_argument("--repeats", type=int, default=10)
    options = parser.parse_args()
    if options.data is None:
        parser.error("name the folder of data sets with --data or FACEREC_DATA")
    if unknown := set(options.tables) - set(TABLES):
        parser.error(f"no table {min(unknown)!r}; choose from {', '.join(TABLES)}")
    lab = Lab(options.data, options.repeats)
    for name in options.tables or TABLES:
        print_table(name, TABLES[name](lab))


if __name__ == "__main__":
    try:
        main()
    except facerec.FacerecError as error:
        raise SystemExit(str(error)) from None
