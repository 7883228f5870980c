"""The lasso on a Gram matrix: greedy coordinate descent, finished exactly at every step.

With ``G = D^T D`` and ``q = D^T y``, it minimises ``|y - D x|^2 + alpha |x|_1``. At the optimum
the correlation ``c = q - G x`` is ``sign(x) alpha / 2`` on the support and no larger elsewhere.

Faces are nearly collinear, so moving one coordinate alone crawls. Each step here moves the most
promising coordinate while an updated Cholesky factor keeps the support optimal, and drops any
coefficient that reaches zero on the way. Steps choose among a few candidates, which each round
renews from all correlations, until none breaks the conditions.
"""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from facerec.kernels.arrays import float_matrices
from facerec.kernels.compiling import kernel, subkernel
from facerec.kernels.runtime import map_blocks
from facerec.kernels.types import Array

NOISE = {4: 2.0**-20, 8: 2.0**-49}  # eight units of rounding, by the bytes of a float
_CANDIDATES = 48
_MAX_ROUNDS = 2000
_MAX_STEPS = 2000  # in a round


def lasso(gram: ArrayLike, correlations: ArrayLike, alpha: float, positive: bool = False) -> Array:
    """The code of each probe, (probes, atoms); with ``positive``, the best non-negative one.

    ``correlations`` is (probes, atoms). ``gram`` is (atoms, atoms), or (probes, atoms, atoms)
    where each probe has a dictionary of its own.
    """
    grams = np.asarray(gram)
    atoms = grams.shape[-1]
    flat, targets = float_matrices(grams.reshape(-1, atoms), correlations)
    if grams.shape not in ((atoms, atoms), (len(targets), atoms, atoms)):
        raise ValueError(f"A Gram matrix of shape {grams.shape} does not fit {targets.shape}.")
    if not alpha >= 0:
        raise ValueError(f"alpha must be at least 0, not {alpha}.")
    shared, grams = grams.ndim == 2, flat.reshape(-1, atoms, atoms)
    codes = np.zeros_like(targets)
    noise = NOISE[targets.itemsize]

    def solve(rows: slice) -> int:
        own = grams if shared else grams[rows]
        return solve_lassos(own, targets[rows], alpha / 2, positive, noise, codes[rows])

    if unfinished := sum(map_blocks(solve, len(codes), 64 if atoms > 64 else 1024, 8)):
        warnings.warn(f"The lasso stopped early for {unfinished} probes.", stacklevel=2)
    return codes


@kernel
def solve_lassos(
    grams: Array, targets: Array, bound: float, positive: bool, noise: float, codes: Array
) -> int:
    atoms = targets.shape[1]
    correlation = np.empty(atoms, targets.dtype)
    support, x = np.empty(atoms, np.intp), np.empty(atoms)
    candidates = np.empty(min(atoms, _CANDIDATES), np.intp)
    for j in range(len(candidates)):  # np.arange would take a tenth of a second to compile.
        candidates[j] = j
    factor = np.empty(0)
    unfinished = 0
    for probe in range(len(targets)):
        gram, target = grams[min(probe, len(grams) - 1)], targets[probe]
        largest = target.dtype.type(0)
        for j in range(atoms):
            largest = max(largest, abs(target[j]))
        limit = bound + max(noise, 1e-12) * largest
        active, size, steps = 0, atoms, 0
        for _ in range(_MAX_ROUNDS):
            if atoms > _CANDIDATES:
                _correlate(gram, target, support, x, active, correlation)
                size = _recruit(correlation, limit, positive, candidates)
            if len(factor) < _row(active + size):
                factor = _grown(factor, 2 * _row(active + size))
            steps = 0
            if size:
                rules = bound, limit, positive, noise
                active, steps = _descend(
                    gram, target, candidates[:size], support, x, factor, active, rules
                )
            if steps == 0 or atoms <= _CANDIDATES:
                break
        unfinished += steps >= (_MAX_STEPS if atoms <= _CANDIDATES else 1)
        for i in range(active):
            codes[probe, support[i]] = x[i]
    return unfinished


@subkernel
def _row(i: int) -> int:
    """Where row ``i`` starts in a packed lower triangle."""
    return i * (i + 1) // 2


@subkernel
def _grown(array: Array, size: int) -> Array:
    larger = np.empty(size)
    for i in range(len(array)):
        larger[i] = array[i]
    return larger


@subkernel
def _correlate(
    gram: Array, target: Array, support: Array, x: Array, active: int, correlation: Array
) -> None:
    """``q - G x`` off the support, and zero on it."""
    real = target.dtype.type
    for j in range(len(target)):
        correlation[j] = target[j]
    for i in range(0, active - 3, 4):
        a, b, c, d = support[i], support[i + 1], support[i + 2], support[i + 3]
        p, q, r, s = real(x[i]), real(x[i + 1]), real(x[i + 2]), real(x[i + 3])
        for j in range(len(target)):
            correlation[j] -= p * gram[a, j] + q * gram[b, j] + r * gram[c, j] + s * gram[d, j]
    for i in range(active - active % 4, active):
        a, p = support[i], real(x[i])
        for j in range(len(target)):
            correlation[j] -= p * gram[a, j]
    for i in range(active):
        correlation[support[i]] = 0


@subkernel
def _recruit(correlation: Array, limit: float, positive: bool, candidates: Array) -> int:
    """Fill ``candidates`` with the atoms that break the conditions most; return how many."""
    if not positive:
        for j in range(len(correlation)):
            correlation[j] = abs(correlation[j])
    # Bisection with vectorised counts finds the cut sooner than a heap or a sort.
    real = correlation.dtype.type
    cut = low = real(limit)
    high = real(np.inf)
    for _ in range(64):
        above = np.int32(0)
        for j in range(len(correlation)):
            above = np.int32(above + np.int32(correlation[j] > cut))
        if above > len(candidates):
            low = cut
        elif cut == low or 8 * above >= 7 * len(candidates):
            low = cut
            break
        else:
            high = cut
        cut = real(min((low + high) / 2, 4 * low))
    size = 0
    for j in range(len(correlation)):
        if correlation[j] > low and size < len(candidates):
            candidates[size] = j
            size += 1
    return size


@subkernel
def _eliminate(spanned: Array, rank: int, shares: Array, first: int) -> None:
    """Subtract from row ``rank`` the rows above it, weighted by ``shares[first:]``."""
    for i in range(0, rank - 3, 4):
        k = np.uintp(first + i)
        p, q = shares[k], shares[k + np.uintp(1)]
        r, s = shares[k + np.uintp(2)], shares[k + np.uintp(3)]
        for j in range(spanned.shape[1]):
            spanned[rank, j] -= (
                p * spanned[i, j]
                + q * spanned[i + 1, j]
                + r * spanned[i + 2, j]
                + s * spanned[i + 3, j]
            )
    for i in range(rank - rank % 4, rank):
        p = shares[first + i]
        for j in range(spanned.shape[1]):
            spanned[rank, j] -= p * spanned[i, j]


@subkernel
def _back_substitute(factor: Array, rank: int, z: Array) -> None:
    """``z = L^-T z``, four rows at a time."""
    i = rank - 1
    while i >= 3:
        a, b, c, d = _row(i), _row(i - 1), _row(i - 2), _row(i - 3)
        p = z[i] * factor[a + i]
        q = (z[i - 1] - p * factor[a + i - 1]) * factor[b + i - 1]
        r = (z[i - 2] - p * factor[a + i - 2] - q * factor[b + i - 2]) * factor[c + i - 2]
        s = z[i - 3] - p * factor[a + i - 3] - q * factor[b + i - 3] - r * factor[c + i - 3]
        s *= factor[d + i - 3]
        z[i], z[i - 1], z[i - 2], z[i - 3] = p, q, r, s
        e, f, g, h = np.uintp(a), np.uintp(b), np.uintp(c), np.uintp(d)
        for j in range(np.uintp(i - 3)):
            z[j] -= p * factor[e + j] + q * factor[f + j] + r * factor[g + j] + s * factor[h + j]
        i -= 4
    while i >= 0:
        z[i] *= factor[_row(i) + i]
        for k in range(i):
            z[k] -= z[i] * factor[_row(i) + k]
        i -= 1


@subkernel
def _remove(factor: Array, spanned: Array, rank: int, place: int, turns: Array) -> None:
    """Drop row ``place`` of the factor. Givens rotations make it triangular again."""
    one = np.uintp(1)
    for i in range(place, rank - 1):
        source, sink = np.uintp(_row(i + 1)), np.uintp(_row(i))
        for j in range(np.uintp(place)):
            factor[sink + j] = factor[source + j]
        p = factor[source + np.uintp(place)]
        for j in range(np.uintp(place), np.uintp(i)):
            q = factor[source + j + one]
            factor[sink + j], p = (
                turns[0, j] * p + turns[1, j] * q,
                turns[0, j] * q - turns[1, j] * p,
            )
        q = 1 / factor[_row(i + 1) + i + 1]
        scale = 1 / np.sqrt(p * p + q * q)
        cosine, sine = p * scale, q * scale
        factor[_row(i) + i], turns[0, i], turns[1, i] = scale, cosine, sine
        for k in range(spanned.shape[1]):
            p, q = spanned[i, k], spanned[i + 1, k]
            spanned[i, k], spanned[i + 1, k] = cosine * p + sine * q, cosine * q - sine * p


@subkernel
def _descend(
    gram: Array,
    target: Array,
    candidates: Array,
    support: Array,
    x: Array,
    factor: Array,
    active: int,
    rules: tuple[float, float, bool, float],
) -> tuple[int, int]:
    """Step until no candidate breaks the conditions; return the support's size and the steps taken.

    ``factor`` is ``L``, where ``L L^T = G[support, support]``, packed and with the reciprocals of
    its diagonal. ``spanned`` is ``L^-1 G[support, candidates]``, and ``own`` the squared length of
    the part of each candidate that the support does not span.
    """
    bound, limit, positive, noise = rules
    size = len(candidates)
    width = (size + 15) // 16 * 16
    spanned, scratch = np.zeros((active + size + 1, width)), np.empty((4, active + size))
    state = np.zeros((4, width))
    correlation, own, floor, gain = state[0], state[1], state[2], state[3]
    column, direction = scratch[2], scratch[3]
    for j in range(size):
        correlation[j], own[j] = target[candidates[j]], gram[candidates[j], candidates[j]]
        floor[j] = noise * own[j]
    for i in range(active):
        for j in range(size):
            spanned[i, j] = gram[support[i], np.uintp(candidates[j])]
        for j in range(width):
            correlation[j] -= x[i] * spanned[i, j]
        _eliminate(spanned, i, factor, _row(i))
        scale = factor[_row(i) + i]
        for j in range(width):
            spanned[i, j] *= scale
            own[j] -= spanned[i, j] ** 2

    steps = 0
    while steps < _MAX_STEPS:
        for j in range(width):
            excess = max((correlation[j] if positive else abs(correlation[j])) - limit, 0.0)
            gain[j] = excess * excess / (max(own[j], floor[j]) + 1e-300)
        new, best = 0, 0.0
        for j in range(size):
            if gain[j] > best:
                new, best = j, gain[j]
        if best == 0:
            break
        sign, value = np.sign(correlation[new]), 0.0
        while True:
            for j in range(size):
                spanned[active, j] = gram[candidates[new], np.uintp(candidates[j])]
            for i in range(active):
                column[i] = direction[i] = spanned[i, new]
            _eliminate(spanned, active, column, 0)
            _back_substitute(factor, active, direction)
            curvature = spanned[active, new]
            step, leaving = np.inf, -1
            if curvature > floor[new]:
                step = (sign * correlation[new] - bound) / curvature
            blocked = step == np.inf
            for i in range(active):
                blocked |= x[i] * (x[i] - sign * step * direction[i]) <= 0
            for i in range(active if blocked else 0):
                pull = sign * direction[i] * np.copysign(1.0, x[i])
                if (pull > noise) & (abs(x[i]) < step * pull):
                    step, leaving = abs(x[i]) / pull, i
            if step == np.inf:  # The support spans this atom: its excess is rounding error.
                floor[new] = np.inf
                break
            steps += 1
            value += sign * step
            for i in range(active):
                x[i] -= sign * step * direction[i]
            for j in range(width):
                correlation[j] -= sign * step * spanned[active, j]
            if leaving < 0:
                scale, start = 1 / np.sqrt(curvature), np.uintp(_row(active))
                for j in range(width):
                    spanned[active, j] *= scale
                    own[j] -= spanned[active, j] ** 2
                for k in range(np.uintp(active)):
                    factor[start + k] = column[k]
                factor[_row(active) + active] = scale
                # An infinite floor bars a member of the support from being chosen.
                support[active], x[active], floor[new] = candidates[new], value, np.inf
                active += 1
                break
            for j in range(size):
                if candidates[j] == support[leaving]:
                    floor[j] = noise * gram[candidates[j], candidates[j]]
            _remove(factor, spanned, active, leaving, scratch)
            active -= 1
            for i in range(leaving, active):
                support[i], x[i] = support[i + 1], x[i + 1]
            for j in range(width):
                own[j] += spanned[active, j] ** 2
    return active, steps
