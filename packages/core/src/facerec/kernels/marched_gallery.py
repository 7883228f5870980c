"""Search, march, lasso and class scores in one go, for a few probes.

For one probe, checking the same gallery before each of those kernels takes as long as the work.
Here it is checked once.
"""

import warnings

import numpy as np

from facerec.kernels.active_set import NOISE, solve_lassos
from facerec.kernels.arrays import float_matrices, index_array
from facerec.kernels.distances import offer_tile, sort_heaps, squared_norms
from facerec.kernels.marching import march_rows
from facerec.kernels.subsets import add_products, gather_grams, score_classes
from facerec.kernels.types import Array

_NO_CLASSES = np.empty(0, np.intp)


class MarchedGallery:
    """Samples with their Gram matrix and classes, and a graph on their centred ``points``.

    The graph is (edge lengths, edge ends), as for ``march``.
    """

    def __init__(
        self, samples: Array, gram: Array, classes: Array, points: Array, graph: tuple[Array, Array]
    ) -> None:
        (self.samples,), (self.points,) = float_matrices(samples), float_matrices(points)
        n = len(self.samples)
        self.gram = np.ascontiguousarray(gram, self.samples.dtype)
        self.classes = index_array(classes, n, "classes")
        lengths = np.ascontiguousarray(graph[0], self.points.dtype)
        self.graph = lengths, np.ascontiguousarray(graph[1], np.intp)
        shapes = self.gram.shape, self.classes.shape, len(self.points), len(lengths), lengths.shape
        if shapes != ((n, n), (n,), n, n, self.graph[1].shape):
            raise ValueError("The arrays disagree on the number of samples.")
        self.norms, self.n_classes = squared_norms(self.points), int(self.classes.max()) + 1

    def scores(
        self, probes: Array, points: Array, k: int, n_starts: int, size: int, alpha: float
    ) -> Array:
        """``residual_scores`` of each probe's ``lasso`` code over its subset.

        That holds the ``size`` samples that ``march`` reaches from the ``k`` nearest to its point.
        """
        count, real = len(probes), self.samples.dtype
        probes = np.ascontiguousarray(probes, real)
        points = np.ascontiguousarray(points, self.points.dtype)
        expected = (count, self.samples.shape[1]), (count, self.points.shape[1])
        if (probes.shape, points.shape) != expected or not 0 < n_starts <= k <= size <= len(
            self.gram
        ):
            raise ValueError("The probes, or the numbers of samples, do not fit the gallery.")
        distances, nearest = np.empty((count, k), points.dtype), np.empty((count, k), np.intp)
        distances.fill(np.inf)
        nearest.fill(-1)
        offer_tile((points * -2) @ self.points.T, self.norms, 0, 0, _NO_CLASSES, distances, nearest)
        sort_heaps(points, self.points, distances, nearest)
        nearest = index_array(nearest, len(self.gram), "The nearest samples of finite points")
        lengths, subsets = np.empty((count, size), points.dtype), np.empty((count, size), np.intp)
        march_rows(*self.graph, distances, nearest, n_starts, lengths, subsets)

        correlations, codes = np.zeros((count, size), real), np.zeros((count, size), real)
        grams, scores = np.empty((count, size, size), real), np.empty((count, self.n_classes), real)
        add_products(probes, self.samples, subsets, np.arange(count), correlations)
        gather_grams(self.gram, subsets, grams)
        if solve_lassos(grams, correlations, alpha / 2, False, NOISE[real.itemsize], codes):
            warnings.warn("The lasso stopped early.", stacklevel=2)
        energies = squared_norms(probes)
        score_classes(grams, correlations, codes, energies, self.classes[subsets], scores)
        return scores
