"""Choosing a parameter on the training data alone: what ``"auto"`` does in every step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from facerec.kernels import Array, map_blocks, unit_rows
from facerec.linalg import canonical_order

Choice = TypeVar("Choice")

_ENOUGH_PROBES = 400
_MAX_FOLDS = 4
_MAX_PROBES = 1000


@dataclass(frozen=True)
class Fold:
    """Rows to fit on, which hold every class, and rows held out to judge the fit."""

    fitting: Array
    held_out: Array


def folds(samples: Array, classes: Array, enough: int = _ENOUGH_PROBES) -> list[Fold]:
    """Hold out a quarter of each class in turn, until ``enough`` samples have been held out.

    The list is empty where no class has two samples, or there is only one class.
    """
    order = canonical_order(samples, classes)
    counts = np.bincount(classes)
    sizes, ranks = counts[classes[order]], np.arange(len(order))
    ranks -= (np.cumsum(counts) - counts)[classes[order]]
    # Turning each class by its own amount keeps a fold from taking the same kind of image of all.
    turns = (ranks + classes[order]) % np.minimum(sizes, _MAX_FOLDS)
    result: list[Fold] = []
    for turn in range(_MAX_FOLDS * (len(counts) > 1)):
        out = (turns == turn) & (sizes > 1)
        if out.any() and sum(len(fold.held_out) for fold in result) < enough:
            held_out = order[out]
            result.append(Fold(order[~out], held_out[:: -(-len(held_out) // _MAX_PROBES)]))
    return result


def neighbour_merit(features: Array, classes: Array, fold: Fold) -> float:
    """How well cosine nearest neighbour names the held-out rows: a smoothed count of hits.

    A probe counts by the margin between its nearest right and wrong neighbours, which tells
    settings apart with far fewer probes than hits alone do.
    """
    features = unit_rows(features)
    gallery, labels = features[fold.fitting].T, classes[fold.fitting]

    def merit(block: slice) -> float:
        rows = fold.held_out[block]
        cosines = features[rows] @ gallery
        same = classes[rows, None] == labels
        right = 1 - cosines.max(axis=1, where=same, initial=-1)
        wrong = 1 - cosines.max(axis=1, where=~same, initial=-1)
        margins = (wrong - right) / np.maximum(wrong + right, 1e-6)
        return float(np.tanh(margins / 0.05).sum())

    return sum(map_blocks(merit, len(fold.held_out), 2**22 // len(labels), 256))


def choose(
    choices: Sequence[Choice],
    samples: Array,
    classes: Array,
    prepare: Callable[[Array], Callable[[Choice], Array]],
) -> Choice:
    """The choice whose features name held-out samples best; the middle one if none can be held out.

    ``prepare(rows)`` does the work that all choices share on those rows, and returns a function
    from a choice to the features of *all* samples, learned from those rows alone. The search
    climbs from the middle of ``choices``, which must be in order of strength.
    """
    splits = folds(samples, classes) if len(choices) > 1 else []
    learners = [prepare(fold.fitting) for fold in splits]
    merits: dict[int, float] = {}

    def merit(place: int) -> float:
        def judge(block: slice) -> list[float]:
            pairs = zip(learners[block], splits[block], strict=True)
            return [neighbour_merit(learn(choices[place]), classes, fold) for learn, fold in pairs]

        if place not in merits:
            merits[place] = sum(map(sum, map_blocks(judge, len(splits), 1)))
        return merits[place]

    best = len(choices) // 2
    for step in (-1, 1) if splits else ():
        while 0 <= best + step < len(choices) and merit(best + step) > merit(best):
            best += step
    return choices[best]
