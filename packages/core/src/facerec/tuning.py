"""Choosing a parameter on the training data alone: what ``"auto"`` does in every step."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from facerec.kernels import Array, map_blocks, unit_rows
from facerec.linalg import canonical_order

__all__ = ["COLUMN_SHARES", "choose", "leading"]

COLUMN_SHARES = (0.12, 0.2, 0.3, 0.45, 0.7, 1.0)
"""The shares of a projection's directions that a search tries keeping."""

_ENOUGH_PROBES = 400
_MAX_FOLDS = 4
_MAX_PROBES = 1000
_WORTH_A_MOVE = 1e-3


@dataclass(frozen=True)
class Fold:
    """Rows to fit on, which hold every class, and rows held out to judge the fit."""

    fitting: Array
    held_out: Array


def leading(directions: Array, share: float) -> Array:
    """The first ``share`` of the rows, and at least one."""
    return directions[: max(round(share * len(directions)), 1)]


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

    def margins_of(block: slice) -> Array:
        rows = fold.held_out[block]
        cosines = features[rows] @ gallery
        same = classes[rows, None] == labels
        right = 1 - cosines.max(axis=1, where=same, initial=-1)
        wrong = 1 - cosines.max(axis=1, where=~same, initial=-1)
        return np.asarray((wrong - right) / np.maximum(wrong + right, 1e-6))

    margins = np.concatenate(map_blocks(margins_of, len(fold.held_out), 2**22 // len(labels), 256))
    # Measured against a typical margin, or fewer dimensions would win by spreading all of them.
    return float(np.tanh(margins / (0.15 * np.abs(margins).mean() + 1e-9)).sum())


def choose(
    options: Sequence[Sequence[Any]],
    samples: Array,
    classes: Array,
    prepare: Callable[[Array], Callable[..., Array]],
    start: Sequence[int | None] = (),
) -> tuple[Any, ...]:
    """A value from each list of ``options``: those whose features name held-out samples best.

    ``prepare(rows)`` does the work that all settings share, and returns a function from one value
    of each list to the features of *all* samples, learned from those rows alone. Each list runs
    in order of strength. The search climbs from the places in ``start``, by default the lists'
    middles, and stays there if nothing can be held out.
    """
    splits = folds(samples, classes) if any(len(values) > 1 for values in options) else []
    learners = [prepare(fold.fitting) for fold in splits]

    def setting(places: tuple[int, ...]) -> tuple[Any, ...]:
        return tuple(values[place] for values, place in zip(options, places, strict=True))

    @cache
    def merit(places: tuple[int, ...]) -> float:
        def judge(block: slice) -> float:
            features = learners[block.start](*setting(places))
            return neighbour_merit(features, classes, splits[block.start])

        return sum(map_blocks(judge, len(splits), 1))

    before, best = (
        None,
        tuple(
            len(values) // 2 if place is None else place % len(values)
            for values, place in itertools.zip_longest(options, start)
        ),
    )
    while splits and best != before:
        before = best
        for axis, step in itertools.product(range(len(options)), (-1, 1)):
            while 0 <= best[axis] + step < len(options[axis]):
                moved = (*best[:axis], best[axis] + step, *best[axis + 1 :])
                if merit(moved) <= merit(best) + _WORTH_A_MOVE:
                    break
                best = moved
    return setting(best)
