"""Orthogonal matching pursuit on a Gram matrix."""

import numpy as np

from facerec.kernels import Array, gram, kernel, map_blocks, product


def pursue(signals: Array, atoms: Array, sparsity: int) -> Array:
    """Codes (signals, atoms) with at most ``sparsity`` entries each. Atoms have unit length.

    Each step takes the atom that correlates most with the residual, and refits all taken so far.
    """
    signals, atoms = signals.astype(np.float64, copy=False), atoms.astype(np.float64, copy=False)
    matrix, correlations = gram(atoms), product(signals, atoms.T)
    codes, steps = np.zeros_like(correlations), min(sparsity, *atoms.shape)
    map_blocks(lambda s: _pursue(matrix, correlations[s], steps, codes[s]), len(codes), 256, 16)
    return codes


@kernel
def _pursue(matrix: Array, correlations: Array, steps: int, codes: Array) -> None:
    # Row i of `basis` is every atom's component along the i-th orthonormalised choice.
    width = len(matrix)
    basis, chosen, along = np.empty((steps, width)), np.empty(steps, np.intp), np.empty(steps)
    for signal in range(len(codes)):
        left = correlations[signal]
        count, first = 0, 0.0
        while count < steps:
            new, best = 0, 0.0
            for j in range(width):
                if abs(left[j]) > best:
                    new, best = j, abs(left[j])
            first = max(first, best)
            for j in range(width):
                basis[count, j] = matrix[new, j]
            for i in range(count):
                overlap = basis[i, new]
                for j in range(width):
                    basis[count, j] -= overlap * basis[i, j]
            if best <= 1e-9 * first or basis[count, new] <= 1e-10:
                break
            scale = 1 / np.sqrt(basis[count, new])
            chosen[count], along[count] = new, left[new] * scale
            for j in range(width):
                basis[count, j] *= scale
                left[j] -= along[count] * basis[count, j]
            count += 1
        for i in range(count - 1, -1, -1):
            total = along[i]
            for later in range(i + 1, count):
                total -= basis[i, chosen[later]] * codes[signal, chosen[later]]
            codes[signal, chosen[i]] = total / basis[i, chosen[i]]
