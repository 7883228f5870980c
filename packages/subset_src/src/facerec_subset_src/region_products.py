"""The inner products that coding each region over a probe's subset needs."""

import numpy as np

from facerec.kernels import Array, kernel


def region_products(
    probes: Array, means: Array, photos: Array, candidates: Array, subsets: Array
) -> Array:
    """(n, regions, atoms, atoms + 1): each region's atoms with themselves, then with the probe.

    ``probes`` is (n, regions, width), ``means`` (regions, classes, width) and ``photos``
    (rows, regions, width). Each of a probe's ``candidates`` gives its mean and then its rows in
    ``subsets``, where -1 stands for a zero atom.
    """
    n, count, width = probes.shape
    if not (
        means.shape[::2] == photos.shape[1:] == (count, width)
        and subsets.shape[:2] == candidates.shape == (n, candidates.shape[1])
        and 0 <= candidates.min() <= candidates.max() < means.shape[1]
        and subsets.max() < len(photos)
    ):
        raise ValueError("The subsets do not fit the gallery.")
    size = subsets.shape[1] * (subsets.shape[2] + 1)
    products = np.empty((n, count, size, size + 1), np.float32)
    _fill(probes, means, photos, np.ascontiguousarray(candidates), subsets, products)
    return products


@kernel
def _fill(
    probes: Array, means: Array, photos: Array, candidates: Array, subsets: Array, products: Array
) -> None:
    size, width, group = products.shape[2], probes.shape[2], subsets.shape[2] + 1
    # The spare rows let the last block of `_gram` run whole.
    stack, gram = (
        np.zeros((size + 5, width), np.float32),
        np.empty((size + 5, size + 5), np.float32),
    )
    for i in range(len(probes)):
        for region in range(probes.shape[1]):
            for atom in range(size):
                place, member = divmod(atom, group)
                if member == 0:
                    label = candidates[i, place]
                    for j in range(width):
                        stack[atom, j] = means[region, label, j]
                else:
                    row = subsets[i, place, member - 1]
                    row, present = max(row, 0), np.float32(row >= 0)
                    for j in range(width):
                        stack[atom, j] = present * np.float32(photos[row, region, j])
            for j in range(width):
                stack[size, j] = probes[i, region, j]
            _gram(stack, size, gram)
            for a in range(size):
                for b in range(size + 1):
                    products[i, region, a, b] = gram[min(a, b), max(a, b)]


@kernel
def _gram(rows: Array, size: int, gram: Array) -> None:
    """The upper triangle of ``rows[:size] @ rows[:size + 1].T``, in blocks that share loads."""
    for a in range(0, size, 2):
        for b in range(a, size + 1, 4):
            p = q = r = s = t = u = v = w = np.float32(0)
            for j in range(rows.shape[1]):
                first, second = rows[a, j], rows[a + 1, j]
                p, t = p + first * rows[b, j], t + second * rows[b, j]
                q, u = q + first * rows[b + 1, j], u + second * rows[b + 1, j]
                r, v = r + first * rows[b + 2, j], v + second * rows[b + 2, j]
                s, w = s + first * rows[b + 3, j], w + second * rows[b + 3, j]
            for offset, (upper, lower) in enumerate(((p, t), (q, u), (r, v), (s, w))):
                gram[a, b + offset], gram[a + 1, b + offset] = upper, lower
