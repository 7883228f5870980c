"""A vote among the blocks of an image (Wright, Yang, Ganesh, Sastry and Ma 2009)."""

import itertools
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from facerec import Chain, Classifier, FeatureExtractor, UsageError, build
from facerec.kernels import Array
from facerec.validation import require_count


class Blocks(Classifier):
    """Cuts each image into a grid of blocks, names each block on its own, and counts the votes.

    An occlusion spoils only the votes of the blocks that it covers. A class's score is its share
    of the votes. Classes with equally many are ordered by their scores, scaled alike in each block.

    Parameters
    ----------
    classifier : step or chain
        What is fitted to each block, such as ``unit + crc``. An extractor gets ``nn``.
    grid : (int, int)
        The rows and columns of blocks.
    """

    takes = "images"

    def __init__(self, classifier: Any = "unit + src", grid: tuple[int, int] = (4, 2)) -> None:
        self.classifier = classifier
        self.grid = grid

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        voter = self._voter()
        if not isinstance(self.grid, tuple | list) or len(self.grid) != 2:
            raise UsageError(f"grid must be rows and columns, such as (4, 2), not {self.grid!r}.")
        for count in self.grid:
            require_count("Each side of grid", count)
        images, classes = self.check_training(X, y)
        height, width = images.shape[1:3]
        if self.grid[0] > height or self.grid[1] > width:
            raise UsageError(f"Images of {height}x{width} are too small for a grid of {self.grid}.")
        self.voters_ = [clone(voter).fit(block, classes) for block in self._blocks(images)]
        return self

    def _voter(self) -> Chain:
        given = build(self.classifier) if isinstance(self.classifier, str) else self.classifier
        steps = given.steps if isinstance(given, Chain) else [("step", given)]
        last = steps[-1][1]
        if isinstance(last, FeatureExtractor):
            return Chain([*steps, *build(f"nn(metric={last.default_metric})").steps])
        if not isinstance(last, Classifier):
            raise UsageError(f"classifier must be a chain such as unit + crc, not {given!r}.")
        return Chain(steps)

    def _blocks(self, images: Array) -> Iterator[Array]:
        rows, columns = (
            itertools.pairwise(np.arange(count + 1) * side // count)
            for count, side in zip(self.grid, images.shape[1:], strict=False)
        )
        for (top, bottom), (left, right) in itertools.product(rows, columns):
            yield images[:, top:bottom, left:right]

    def class_scores(self, X: ArrayLike) -> Array:
        probes = self.check_probes(X)
        votes, standing = np.zeros((2, len(probes), len(self.classes_)))
        for voter, block in zip(self.voters_, self._blocks(probes), strict=True):
            scores = voter.class_scores(block).astype(np.float64)
            spread = np.ptp(scores, axis=1)
            # A block that tells no classes apart, such as a black one, abstains.
            votes[np.arange(len(probes)), scores.argmax(axis=1)] += spread > 0
            standing += (scores - scores.min(axis=1)[:, None]) / (spread + (spread == 0))[:, None]
        count = len(self.voters_)
        return np.asarray((votes + 0.5 * standing / count) / (count + 0.5))
