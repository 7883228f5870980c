"""Squared Euclidean distances and nearest neighbours. BLAS does the products.

``|q - g|^2 = |q|^2 + |g|^2 - 2 q.g``
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from facerec.kernels.arrays import float_matrices, index_array
from facerec.kernels.compiling import kernel, subkernel
from facerec.kernels.products import product
from facerec.kernels.runtime import map_blocks
from facerec.kernels.types import Array

_QUERY_TILE = 512
_TILE = 2**19  # products held at once by a thread: they stay in its cache
_STRIDE = 64  # products tested at once against a heap's worst entry


def squared_norms(rows: Array) -> Array:
    """``|x|^2`` of each row."""
    return np.asarray(np.vecdot(rows, rows))


def unit_rows(rows: Array) -> Array:
    """``x / |x|`` of each row; a zero row stays zero."""
    (rows,) = float_matrices(rows)
    result = np.empty_like(rows)
    worth_a_thread = 2**18 // max(rows.shape[1], 1)
    map_blocks(lambda s: _scale_rows(rows[s], result[s]), len(rows), len(rows), worth_a_thread)
    return result


def pairwise_distances(queries: ArrayLike, gallery: ArrayLike) -> Array:
    """Squared distances, (queries, gallery)."""
    queries, gallery = _near_origin(*float_matrices(queries, gallery))
    distances = product(queries, gallery.T)
    distances *= -2
    distances += squared_norms(queries)[:, None]
    distances += squared_norms(gallery)
    return np.maximum(distances, 0, out=distances)


def nearest_neighbors(
    queries: ArrayLike, gallery: ArrayLike, k: int, *, gallery_norms: Array | None = None
) -> tuple[Array, Array]:
    """The exact ``k`` nearest gallery rows of each query: (squared distances, indices).

    Both are (queries, k), nearest first; of equals, the lower index comes first. A caller that
    searches one centred gallery many times saves a pass by giving its ``squared_norms``.
    """
    queries, gallery = float_matrices(queries, gallery)
    if not 1 <= k <= len(gallery):
        raise ValueError(f"k must lie from 1 to the gallery's {len(gallery)} rows, not {k}.")
    if gallery_norms is None:
        queries, gallery = _near_origin(queries, gallery)
        gallery_norms = squared_norms(gallery)
    if gallery_norms.shape != (len(gallery),):
        raise ValueError("gallery_norms must have an entry for each gallery row.")
    distances, indices = _search(queries, gallery, gallery_norms, k, np.empty(0, np.intp))
    if indices.size and indices.flat[indices.argmin()] < 0:
        raise ValueError("The queries or the gallery hold NaN or infinity.")
    return distances, indices


def class_distances(
    queries: ArrayLike, gallery: ArrayLike, classes: ArrayLike, n_classes: int, gallery_norms: Array
) -> Array:
    """(queries, classes): the squared distance to the nearest row of each class.

    The gallery should be centred, and ``gallery_norms`` holds its ``squared_norms``.
    """
    probes, rows = float_matrices(queries, gallery)
    labels = index_array(classes, n_classes, "classes")
    norms = np.ascontiguousarray(gallery_norms, rows.dtype)
    if not labels.shape == norms.shape == (len(rows),):
        raise ValueError("classes and gallery_norms must have an entry for each gallery row.")
    least = np.full((len(probes), n_classes), np.inf, rows.dtype)

    def search(block: slice) -> None:
        for start, products in _tiles(probes[block], rows):
            _lower(products, norms[start:], labels[start:], least[block])

    _map_queries(search, probes, rows)
    least += squared_norms(probes)[:, None]
    return np.maximum(least, 0, out=least)


def mutual_neighbors(
    samples: ArrayLike, k: int, labels: ArrayLike | None = None
) -> tuple[Array, Array]:
    """Each sample's ``k`` nearest other samples, or with ``labels`` those of its own class.

    As ``nearest_neighbors``; where there are fewer than ``k``, the rest is (infinity, -1).
    """
    (samples,) = float_matrices(samples)
    n = len(samples)
    classes = np.zeros(n, np.intp) if labels is None else np.unique(labels, return_inverse=True)[1]
    if classes.shape != (n,) or k < 1:
        raise ValueError("There must be a label for each sample, and k must be at least 1.")
    distances, indices = np.empty((n, k), samples.dtype), np.empty((n, k), np.intp)
    # Small classes are searched several at a time: one product of 64 rows beats ten of 6.
    order = np.argsort(classes, kind="stable")
    ends = np.cumsum(np.bincount(classes))
    bounds = [0, *ends[:-1][np.diff(ends[:-1] // 64, prepend=0) > 0], n]
    for start, stop in pairwise(bounds):
        members = order[start:stop]
        rows = samples[members]
        rows -= rows.mean(axis=0)
        distances[members], found = _search(rows, rows, squared_norms(rows), k, classes[members])
        indices[members] = np.where(found < 0, -1, members[found])
    return distances, indices


def _near_origin(queries: Array, gallery: Array) -> tuple[Array, Array]:
    """Shift data that lie far from the origin, where the expanded square loses its digits."""
    some = gallery[:: max(len(gallery) // 32, 1)]
    centre = some.sum(axis=0) / max(len(some), 1)
    if len(some) * (centre @ centre) > 0.9 * squared_norms(some).sum():
        centre = gallery[0]  # A shift by one of the rows keeps whole numbers whole, and ties tied.
        return queries - centre, gallery - centre
    return queries, gallery


def _search(
    queries: Array, gallery: Array, norms: Array, k: int, classes: Array
) -> tuple[Array, Array]:
    """With ``classes``, the queries are the gallery, and each looks only at its classmates."""
    distances, indices = (
        np.empty((len(queries), k), queries.dtype),
        np.empty((len(queries), k), np.intp),
    )
    distances.fill(np.inf)
    indices.fill(-1)
    norms = np.ascontiguousarray(norms, queries.dtype)

    def search(rows: slice) -> None:
        keys, found = distances[rows], indices[rows]
        for start, products in _tiles(queries[rows], gallery):
            offer_tile(products, norms[start:], rows.start, start, classes, keys, found)
        sort_heaps(queries[rows], gallery, keys, found)

    _map_queries(search, queries, gallery)
    return distances, indices


def _map_queries(work: Callable[[slice], None], queries: Array, gallery: Array) -> None:
    map_blocks(work, len(queries), _QUERY_TILE, max(2**22 // max(gallery.size, 1), 8))


def _tiles(queries: Array, gallery: Array) -> Iterator[tuple[int, Array]]:
    """The first gallery row of each tile, and ``-2 q.g``. Each tile overwrites the last."""
    doubled, width = queries * -2, _TILE // max(len(queries), 1)
    buffer = np.empty(len(queries) * min(width, len(gallery)), queries.dtype)
    for start in range(0, len(gallery), width):
        tile = gallery[start : start + width]
        products = buffer[: len(queries) * len(tile)].reshape(len(queries), len(tile))
        yield start, np.matmul(doubled, tile.T, out=products)


@kernel
def _lower(products: Array, norms: Array, classes: Array, least: Array) -> None:
    for i in range(len(products)):
        label, best = classes[0], least[i, classes[0]]
        for j in range(products.shape[1]):
            if classes[j] != label:
                least[i, label] = best
                label, best = classes[j], least[i, classes[j]]
            best = min(best, products[i, j] + norms[j])
        least[i, label] = best


@kernel
def _scale_rows(rows: Array, result: Array) -> None:
    for i in range(len(rows)):
        total = 0.0
        for j in range(rows.shape[1]):
            total += np.float64(rows[i, j]) ** 2
        scale = 1 / np.sqrt(total) if total > 0 else 0.0
        for j in range(rows.shape[1]):
            result[i, j] = rows[i, j] * scale


@subkernel
def _replace_worst(keys: Array, found: Array, i: int, size: int, key: float, index: int) -> None:
    """Put an entry in place of the root of the max-heap in row ``i``."""
    parent, child = 0, 1
    while child < size:
        right = min(child + 1, size - 1)
        child += (keys[i, right] > keys[i, child]) | (
            (keys[i, right] == keys[i, child]) & (found[i, right] > found[i, child])
        )
        if keys[i, child] < key or (keys[i, child] == key and found[i, child] < index):
            break
        keys[i, parent], found[i, parent] = keys[i, child], found[i, child]
        parent, child = child, 2 * child + 1
    keys[i, parent], found[i, parent] = key, index


@subkernel
def _bound(products: Array, norms: Array, k: int, lanes: Array) -> Any:
    """A key that at least ``k`` entries lie under, and few more. It spares most heap updates."""
    for lane in range(len(lanes)):
        lanes[lane] = np.inf
    for start in range(0, len(products) - len(lanes) + 1, len(lanes)):
        for lane in range(np.uintp(len(lanes))):
            key = products[np.uintp(start) + lane] + norms[np.uintp(start) + lane]
            lanes[lane] = key if key < lanes[lane] else lanes[lane]
    bound = lanes.dtype.type(np.inf)
    for key in lanes:
        below = np.int32(0)
        for lane in range(len(lanes)):
            below = np.int32(below + np.int32(lanes[lane] < key))
        bound = min(bound, key if below >= k else bound)
    return bound


@kernel
def offer_tile(
    products: Array,
    norms: Array,
    first_row: int,
    first_column: int,
    classes: Array,
    keys: Array,
    found: Array,
) -> None:
    """Offer a tile to the heaps. The key is ``|g|^2 - 2 q.g``."""
    width, k = products.shape[1], keys.shape[1]
    lanes = np.empty(_STRIDE * (1 + k // 40), keys.dtype)
    for i in range(len(products)):
        worst, row = keys[i, 0], first_row + i
        if first_column == 0 and 4 < k < 120 and not len(classes):
            worst = _bound(products[i], norms, k, lanes)
        for start in range(0, width, _STRIDE):
            # Unsigned indices cannot wrap around, which lets the loop vectorise.
            first, last = np.uintp(start), np.uintp(min(start + _STRIDE, width))
            better = False
            for j in range(first, last):
                better |= products[i, j] + norms[j] < worst
            if not better:
                continue
            for j in range(first, last):
                key = products[i, j] + norms[j]
                if key < worst:
                    column = first_column + int(np.intp(j))
                    if len(classes) and (column == row or classes[column] != classes[row]):
                        continue
                    _replace_worst(keys, found, i, k, key, column)
                    worst = min(worst, keys[i, 0])


@kernel
def sort_heaps(queries: Array, gallery: Array, keys: Array, found: Array) -> None:
    """Recompute the winners' distances from differences, which do not cancel, and sort them."""
    k = keys.shape[1]
    for i in range(len(queries)):
        for size in range(k - 1, 0, -1):
            key, index = keys[i, size], found[i, size]
            keys[i, size], found[i, size] = keys[i, 0], found[i, 0]
            _replace_worst(keys, found, i, size, key, index)
        for place in range(k):
            index = found[i, place]
            if index < 0:
                continue
            key = keys.dtype.type(0)
            for j in range(queries.shape[1]):
                key += (queries[i, j] - gallery[index, j]) ** 2
            # Only rounding has changed, so an entry seldom moves, and never far.
            while place and (
                keys[i, place - 1] > key
                or (keys[i, place - 1] == key and found[i, place - 1] > index)
            ):
                keys[i, place], found[i, place] = keys[i, place - 1], found[i, place - 1]
                place -= 1
            keys[i, place], found[i, place] = key, index
