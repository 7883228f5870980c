"""Sparse neighbour graphs with heat-kernel weights."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from facerec.kernels.arrays import float_matrices
from facerec.kernels.distances import mutual_neighbors, pairwise_distances
from facerec.kernels.runtime import map_blocks
from facerec.kernels.sharing import shared
from facerec.kernels.types import Array

GraphKind = Literal["class", "knn", "radius"]
GRAPH_KINDS = ("class", "knn", "radius")
MAX_RADIUS_EDGES = 50_000_000


@shared
def heat_kernel_graph(
    samples: ArrayLike,
    kind: GraphKind = "knn",
    *,
    labels: ArrayLike | None = None,
    n_neighbors: int = 5,
    radius: float | None = None,
    width: float | None = None,
) -> sparse.csr_array:
    """The symmetric weights ``w_ij = exp(-|x_i - x_j|^2 / width)`` of neighbouring samples.

    ``"knn"`` joins two samples when either is among the other's ``n_neighbors`` nearest, and
    ``"class"`` does so within each class of ``labels``. ``"radius"`` joins those whose *squared*
    distance is under ``radius``: by default, that of the median sample to its ``n_neighbors``-th.
    ``width`` defaults to the mean squared length of an edge. No sample is joined to itself.
    """
    (samples,) = float_matrices(samples)
    n = len(samples)
    if kind not in GRAPH_KINDS or (kind == "class" and labels is None):
        raise ValueError(f"kind must be one of {GRAPH_KINDS}, and 'class' needs labels.")
    if kind != "radius" or radius is None:
        most = np.unique(np.asarray(labels), return_counts=True)[1].max() if kind == "class" else n
        k = max(min(n_neighbors, int(most) - 1), 1)
        distances, indices = mutual_neighbors(samples, k, labels if kind == "class" else None)
        rows, places = np.nonzero(indices >= 0)
        columns, lengths = indices[rows, places], distances[rows, places]
        radius = float(np.median(distances[:, -1]))
    if kind == "radius":
        rows, columns, lengths = _pairs_within(samples, radius)
    if width is None:
        width = float(lengths.mean()) if lengths.any() else 1.0
    weights = sparse.csr_array((np.exp(lengths / -width), (rows, columns)), shape=(n, n))
    return weights.maximum(weights.T)


def _pairs_within(samples: Array, radius: float) -> list[Array]:
    n = len(samples)
    edges = []

    def search(block: slice) -> list[Array]:
        distances = pairwise_distances(samples[block], samples[block.start :])
        rows, columns = np.nonzero(distances < radius)
        rows, columns = rows[rows < columns], columns[rows < columns]
        edges.append(len(rows))
        if sum(edges) > MAX_RADIUS_EDGES:
            raise ValueError(f"A radius of {radius:g} joins over {MAX_RADIUS_EDGES:,} pairs.")
        return [rows + block.start, columns + block.start, distances[rows, columns]]

    blocks = map_blocks(search, n, 2**23 // n, 256)
    return [np.concatenate(parts) for parts in zip(*blocks, strict=True)]
