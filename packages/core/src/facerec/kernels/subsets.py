"""Products and class scores where each probe has its own few rows of a gallery."""

import numpy as np
from numpy.typing import ArrayLike

from facerec.kernels.arrays import float_matrices, index_array
from facerec.kernels.compiling import kernel
from facerec.kernels.runtime import map_blocks
from facerec.kernels.types import Array

_PROBES = 64  # share a pass over the gallery
_COLUMNS = 8192  # of their rows stay in the cache meanwhile
_TIE_BREAK = 1e-6


def subset_products(probes: ArrayLike, gallery: ArrayLike, subsets: ArrayLike) -> Array:
    """``probes[i] . gallery[subsets[i, j]]``, in the shape of ``subsets``."""
    queries, atoms = float_matrices(probes, gallery)
    rows = index_array(subsets, len(atoms), "subsets")
    if rows.ndim != 2 or len(rows) != len(queries) or not rows.shape[1]:
        raise ValueError("subsets must have a row for each probe.")
    products = np.zeros(rows.shape, queries.dtype)
    # Fetching rows costs more than multiplying them, so probes that share rows go together.
    order = rows[:, 0].argsort()
    map_blocks(lambda s: add_products(queries, atoms, rows, order[s], products), len(rows), 256, 16)
    return products


def subset_grams(gram: ArrayLike, subsets: ArrayLike) -> Array:
    """``gram[subsets[i, j], subsets[i, k]]``: a small Gram matrix for each probe."""
    (whole,) = float_matrices(gram)
    rows = index_array(subsets, min(whole.shape), "subsets")
    grams = np.empty((*rows.shape, rows.shape[1]), whole.dtype)
    map_blocks(lambda s: gather_grams(whole, rows[s], grams[s]), len(rows), len(rows), 256)
    return grams


def residual_scores(
    gram: Array, correlations: Array, codes: Array, energies: Array, classes: Array, n_classes: int
) -> Array:
    """``1 - |y - D x_c|^2 / |y|^2`` for each probe and class ``c``: the share that it explains.

    ``gram`` and ``correlations`` are as for ``lasso``, ``energies`` is ``|y|^2``, and ``classes``
    has the class index of each atom: (atoms,), or (probes, atoms). Classes that the code does not
    use are ordered by their nearest atom, and classes with no atom come last.
    """
    correlations, codes = float_matrices(correlations, codes)
    probes, atoms = codes.shape
    grams = np.ascontiguousarray(gram, codes.dtype).reshape(-1, atoms, atoms)
    classes = index_array(classes, n_classes, "classes").reshape(-1, atoms)
    energies = np.ascontiguousarray(energies, codes.dtype)
    if {len(grams), len(classes)} - {1, probes} or {len(correlations), len(energies)} != {probes}:
        raise ValueError("The arrays disagree on the number of probes.")
    scores = np.empty((probes, n_classes), codes.dtype)
    score_classes(grams, correlations, codes, energies, classes, scores)
    return scores


@kernel
def add_products(
    probes: Array, gallery: Array, subsets: Array, order: Array, products: Array
) -> None:
    size, width = subsets.shape[1], probes.shape[1]
    last = size - 1
    for group in range(0, len(order), _PROBES):
        for start in range(0, width, _COLUMNS):
            columns = range(np.uintp(start), np.uintp(min(start + _COLUMNS, width)))
            for i in order[group : group + _PROBES]:
                # Five rows at a time share each load of the probe.
                for k in range(0, size, 5):
                    a, b = subsets[i, k], subsets[i, min(k + 1, last)]
                    c, d = subsets[i, min(k + 2, last)], subsets[i, min(k + 3, last)]
                    e = subsets[i, min(k + 4, last)]
                    p = q = r = s = t = products.dtype.type(0)
                    for j in columns:
                        value = probes[i, j]
                        p += value * gallery[a, j]
                        q += value * gallery[b, j]
                        r += value * gallery[c, j]
                        s += value * gallery[d, j]
                        t += value * gallery[e, j]
                    sums = (p, q, r, s, t)
                    for offset in range(min(5, size - k)):
                        products[i, k + offset] += sums[offset]


@kernel
def gather_grams(gram: Array, subsets: Array, grams: Array) -> None:
    for i in range(len(subsets)):
        for j in range(subsets.shape[1]):
            row = subsets[i, j]
            for k in range(subsets.shape[1]):
                grams[i, j, k] = gram[row, np.uintp(subsets[i, k])]


@kernel
def score_classes(
    grams: Array, correlations: Array, codes: Array, energies: Array, classes: Array, scores: Array
) -> None:
    atoms, n_classes = codes.shape[1], scores.shape[1]
    inverse_lengths = np.empty(atoms)
    # The atoms in use form a linked list for each class.
    previous, latest = np.empty(atoms, np.intp), np.empty(n_classes, np.intp)
    explained, nearest = np.empty(n_classes), np.empty(n_classes)
    for i in range(len(codes)):
        gram, labels = grams[min(i, len(grams) - 1)], classes[min(i, len(classes) - 1)]
        if i < len(grams):
            for j in range(atoms):
                inverse_lengths[j] = 1 / np.sqrt(gram[j, j]) if gram[j, j] > 0 else 0.0
        for c in range(n_classes):
            explained[c], nearest[c], latest[c] = 0.0, -np.inf, -1
        for j in range(atoms):
            label = labels[j]
            nearest[label] = max(nearest[label], correlations[i, j] * inverse_lengths[j])
            if codes[i, j] != 0:
                fitted, k = 0.5 * np.float64(gram[j, j]) * codes[i, j], latest[label]
                previous[j], latest[label] = k, j
                while k >= 0:
                    fitted += np.float64(gram[j, k]) * codes[i, k]
                    k = previous[k]
                explained[label] += 2 * codes[i, j] * (correlations[i, j] - fitted)
        scale = 1 / np.sqrt(energies[i]) if energies[i] > 0 else 0.0
        lowest = 0.0
        for c in range(n_classes):
            if nearest[c] > -np.inf:
                scores[i, c] = (explained[c] * scale + _TIE_BREAK * nearest[c]) * scale
                lowest = min(lowest, scores[i, c])
        for c in range(n_classes):
            if nearest[c] == -np.inf:
                scores[i, c] = 1.001 * lowest - _TIE_BREAK
