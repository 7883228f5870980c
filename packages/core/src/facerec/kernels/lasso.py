"""The lasso on a Gram matrix: greedy coordinate descent, finished exactly at every step.

With ``G = D^T D`` and ``q = D^T y``, it minimises ``|y - D x|^2 + alpha |x|_1``. At the optimum
the correlation ``c = q - G x`` is ``sign(x) alpha / 2`` on the support and no larger elsewhere.

Faces are nearly collinear, so moving one coordinate alone crawls. Each step here moves the most
promising coordinate while an updated Cholesky factor keeps the support optimal, and drops any
coefficient that reaches zero on the way. Steps look only at a working set of atoms, which is
renewed from all correlations until none breaks the conditions.
"""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from facerec.kernels.arrays import float_matrices
from facerec.kernels.runtime import Array, kernel, map_blocks

_NEW_ATOMS = 48  # join the working set in each round
_MAX_ROUNDS = 1000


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
    noise = 8 * float(np.finfo(targets.dtype).eps)

    def solve(rows: slice) -> int:
        own = grams if shared else grams[rows]
        return _solve_all(own, targets[rows], alpha / 2, positive, noise, codes[rows])

    if unfinished := sum(map_blocks(solve, len(codes), 64 if atoms > 64 else 1024, 8)):
        warnings.warn(f"The lasso stopped early for {unfinished} probes.", stacklevel=2)
    return codes


@kernel
def _solve_all(
    grams: Array, targets: Array, bound: float, positive: bool, noise: float, codes: Array
) -> int:
    atoms = targets.shape[1]
    correlation, members = np.empty(atoms, targets.dtype), np.empty(atoms, np.intp)
    values = np.empty(atoms)
    unfinished = 0
    for probe in range(len(targets)):
        gram, target = grams[min(probe, len(grams) - 1)], targets[probe]
        largest = target.dtype.type(0)
        for j in range(atoms):
            largest = max(largest, abs(target[j]))
        limit = bound + max(noise, 1e-12) * largest
        active = 0
        unfinished += 1
        for _ in range(_MAX_ROUNDS):
            if atoms <= _NEW_ATOMS:
                size = atoms
                for j in range(atoms):
                    members[j] = j
            else:
                _correlate(gram, target, members, values, active, correlation)
                size = _recruit(correlation, limit, positive, members, active)
            steps = 0
            if size > active:
                active, steps = _descend(
                    gram, target, members, values, active, size, bound, limit, positive, noise
                )
            if steps == 0 or atoms <= _NEW_ATOMS:
                unfinished -= steps < _step_limit(size)
                break
        for i in range(active):
            codes[probe, members[i]] = values[i]
    return unfinished


@kernel
def _step_limit(size: int) -> int:
    return 100 + 20 * size


@kernel
def _correlate(
    gram: Array, target: Array, members: Array, values: Array, active: int, correlation: Array
) -> None:
    """``q - G x`` off the support, and zero on it."""
    real = target.dtype.type
    for j in range(len(target)):
        correlation[j] = target[j]
    for i in range(0, active - 3, 4):
        a, b, c, d = members[i], members[i + 1], members[i + 2], members[i + 3]
        p, q, r, s = real(values[i]), real(values[i + 1]), real(values[i + 2]), real(values[i + 3])
        for j in range(len(target)):
            correlation[j] -= p * gram[a, j] + q * gram[b, j] + r * gram[c, j] + s * gram[d, j]
    for i in range(active - active % 4, active):
        a, p = members[i], real(values[i])
        for j in range(len(target)):
            correlation[j] -= p * gram[a, j]
    for i in range(active):
        correlation[members[i]] = 0


@kernel
def _recruit(correlation: Array, limit: float, positive: bool, members: Array, active: int) -> int:
    """List the atoms that break the conditions most after the support; return the list's length."""
    if not positive:
        for j in range(len(correlation)):
            correlation[j] = abs(correlation[j])
    # Bisection with vectorised counts finds the cut sooner than a heap or a sort.
    low, high = correlation.dtype.type(limit), correlation.max()
    cut = low
    for _ in range(24):
        above = np.int32(0)
        for j in range(len(correlation)):
            above = np.int32(above + np.int32(correlation[j] > cut))
        if above > _NEW_ATOMS:
            low = cut
        elif cut == low or 4 * above >= 3 * _NEW_ATOMS:
            low = cut
            break
        else:
            high = cut
        cut = correlation.dtype.type((low + high) / 2)
    size = active
    for j in range(len(correlation)):
        if correlation[j] > low and size < active + _NEW_ATOMS:
            members[size] = j
            size += 1
    return size


@kernel
def _eliminate(factor: Array, rank: int, column: int, first: int) -> None:
    """Take from row ``rank``, a row of the Gram matrix, what the rows above it account for."""
    start, stop = np.uintp(first), np.uintp(factor.shape[1])
    for i in range(0, rank - 3, 4):
        p, q = factor[i, column], factor[i + 1, column]
        r, s = factor[i + 2, column], factor[i + 3, column]
        for j in range(start, stop):
            factor[rank, j] -= (
                p * factor[i, j]
                + q * factor[i + 1, j]
                + r * factor[i + 2, j]
                + s * factor[i + 3, j]
            )
    for i in range(rank - rank % 4, rank):
        p = factor[i, column]
        for j in range(start, stop):
            factor[rank, j] -= p * factor[i, j]


@kernel
def _remove(factor: Array, support: Array, x: Array, active: int, place: int, own: Array) -> None:
    """Drop a member of the support. Givens rotations make the factor triangular again."""
    for i in range(place, active - 1):
        support[i], x[i] = support[i + 1], x[i + 1]
        p, q = factor[i, support[i]], factor[i + 1, support[i]]
        scale = 1 / np.sqrt(p * p + q * q)
        cosine, sine = p * scale, q * scale
        for j in range(factor.shape[1]):
            p, q = factor[i, j], factor[i + 1, j]
            factor[i, j], factor[i + 1, j] = cosine * p + sine * q, cosine * q - sine * p
    for j in range(factor.shape[1]):
        own[j] += factor[active - 1, j] ** 2


@kernel
def _descend(
    gram: Array,
    target: Array,
    members: Array,
    x: Array,
    active: int,
    size: int,
    bound: float,
    limit: float,
    positive: bool,
    noise: float,
) -> tuple[int, int]:
    """Solve on ``members[:size]``, from the optimum ``x`` on the first ``active`` of them.

    Leaves the new support and its values at the front; returns its size and the steps taken.
    ``factor`` is ``L^-1 G[support, members]``, where ``L L^T = G[support, support]``, and ``own``
    is the squared length of the part of each atom that the support does not span.
    """
    width = (size + 7) // 8 * 8
    factor = np.zeros((size + 1, width))
    state = np.zeros((5, width))
    correlation, own, floor, gain, direction = state[0], state[1], state[2], state[3], state[4]
    support = np.arange(size)
    for j in range(size):
        correlation[j], own[j] = target[members[j]], gram[members[j], members[j]]
        floor[j] = noise * own[j]
    for i in range(active):
        for j in range(size):
            factor[i, j] = gram[members[i], members[j]]
        for j in range(width):
            correlation[j] -= x[i] * factor[i, j]
        first = i // 8 * 8
        _eliminate(factor, i, i, first)
        scale = 1 / np.sqrt(max(factor[i, i], floor[i]))
        for j in range(width):
            factor[i, j] = factor[i, j] * scale if j >= i else 0.0
            own[j] -= factor[i, j] ** 2
        floor[i] = np.inf  # Bars the support from being chosen.

    steps = 0
    while steps < _step_limit(size):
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
                factor[active, j] = gram[members[new], members[j]]
            _eliminate(factor, active, new, 0)
            curvature = factor[active, new]
            step = np.inf
            if curvature > floor[new]:
                step = (sign * correlation[new] - bound) / curvature
            leaving = -1
            for i in range(active - 1, -1, -1):
                total = factor[i, new]
                for j in range(np.uintp(i + 1), np.uintp(active)):
                    total -= factor[i, np.uintp(support[j])] * direction[j]
                direction[i] = total / factor[i, support[i]]
                pull = sign * direction[i] * np.sign(x[i])
                if pull > noise and abs(x[i]) < step * pull:
                    step, leaving = abs(x[i]) / pull, i
            if step == np.inf:  # The support spans this atom: its excess is rounding error.
                floor[new] = np.inf
                break
            steps += 1
            value += sign * step
            for i in range(active):
                x[i] -= sign * step * direction[i]
            for j in range(width):
                correlation[j] -= sign * step * factor[active, j]
            if leaving < 0:
                scale = 1 / np.sqrt(curvature)
                for j in range(width):
                    factor[active, j] *= scale
                    own[j] -= factor[active, j] ** 2
                support[active], x[active], floor[new] = new, value, np.inf
                active += 1
                break
            gone = support[leaving]
            floor[gone] = noise * gram[members[gone], members[gone]]
            _remove(factor, support, x, active, leaving, own)
            active -= 1
    for i in range(active):
        support[i] = members[support[i]]
    for i in range(active):
        members[i] = support[i]
    return active, steps
