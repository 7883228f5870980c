"""Choosing a probe's nearest photos, and coding each region over them by ridge regression."""

import numpy as np

from facerec.kernels import Array, kernel

_TINY = 1e-12


def nearest_photos(
    probes: Array, photos: Array, starts: Array, candidates: Array, count: int
) -> Array:
    """(n, candidates, count): each candidate's rows of ``photos`` by falling inner product.

    Class ``c`` has the rows from ``starts[c]`` to ``starts[c + 1]``, and -1 fills up for it.
    """
    if not (
        probes.shape[1:] == photos.shape[1:]
        and len(candidates) == len(probes)
        and 0 <= candidates.min() <= candidates.max() < len(starts) - 1
        and 0 <= starts.min() <= starts.max() <= len(photos)
    ):
        raise ValueError("The candidates do not fit the gallery.")
    labels = candidates.ravel()
    products = np.full(
        (len(labels), max(np.diff(starts)[labels].max(), count)), -np.inf, np.float32
    )
    # Going class by class keeps each one's photos in the cache.
    order, flat = np.argsort(labels), photos.reshape(len(photos), -1)
    _products(probes.reshape(len(probes), -1), flat, starts, labels, order, products)
    nearest = np.argsort(-products, axis=1, kind="stable")[:, :count] + starts[labels, None]
    nearest[nearest >= starts[labels + 1, None]] = -1
    return nearest.reshape(*candidates.shape, count)


@kernel
def _products(
    probes: Array, photos: Array, starts: Array, labels: Array, order: Array, products: Array
) -> None:
    for pair in order:
        probe = probes[pair // (len(labels) // len(probes))]
        first, last = starts[labels[pair]], starts[labels[pair] + 1] - 1
        for row in range(first, last + 1, 2):
            other = min(row + 1, last)
            one = two = np.float32(0)
            for j in range(len(probe)):
                one += probe[j] * np.float32(photos[row, j])
                two += probe[j] * np.float32(photos[other, j])
            products[pair, other - first], products[pair, row - first] = two, one


def class_shares(products: Array, n_classes: int, alpha: float) -> tuple[Array, Array, Array]:
    """Ridge coding of unit probes: each class's share, its codes, and its first photo's cosine.

    ``products`` is (n, regions, atoms, atoms + 1): ``D^T D`` beside ``D^T y``. Atoms come in equal
    runs, one for each class with its mean first, and are taken at unit length.
    """
    size = products.shape[2]
    run, by_class = size // n_classes, (*products.shape[:2], n_classes, -1)
    # With the regions last, one step of the solver serves all of them at once.
    system = np.ascontiguousarray(products.transpose(0, 2, 3, 1))
    scales = 1 / np.sqrt(np.diagonal(system, axis1=1, axis2=2).mT + _TINY)
    system *= scales[:, :, None]
    system[:, :, :size] *= scales[:, None]
    correlations = system[:, :, size].mT
    codes, shares = np.empty((2, *scales.shape), system.dtype)
    _code(system, run, system.dtype.type(alpha), codes, shares)
    # Being the opposite of somebody is no resemblance.
    explained = shares.reshape(len(shares), n_classes, run, -1).sum(axis=2).mT
    explained = explained * (correlations[..., ::run] > 0)
    return explained, codes.mT.reshape(by_class), correlations[..., 1::run]


@kernel
def _code(systems: Array, run: int, alpha: float, codes: Array, shares: Array) -> None:
    """Gaussian elimination. It needs no pivots, as ``D^T D + alpha I`` is positive definite."""
    size, regions = codes.shape[1:]
    work, factors = np.empty_like(systems[0]), np.empty_like(codes[0, 0])
    for i in range(len(systems)):
        system, code, share = systems[i], codes[i], shares[i]
        for a in range(size):
            for b in range(a, size + 1):
                for r in range(regions):
                    work[a, b, r] = system[a, b, r] + alpha * (a == b)
        for a in range(size):
            for b in range(a + 1, size):
                for r in range(regions):
                    factors[r] = work[a, b, r] / work[a, a, r]
                for c in range(b, size + 1):
                    for r in range(regions):
                        work[b, c, r] -= factors[r] * work[a, c, r]
        for a in range(size - 1, -1, -1):
            for r in range(regions):
                code[a, r] = work[a, size, r] / work[a, a, r]
            for b in range(a):
                for r in range(regions):
                    work[b, size, r] -= work[b, a, r] * code[a, r]
        for a in range(size):
            for r in range(regions):
                share[a, r] = 2 * code[a, r] * system[a, size, r]
            for b in range(a - a % run, a - a % run + run):
                for r in range(regions):
                    share[a, r] -= code[a, r] * system[a, b, r] * code[b, r]
