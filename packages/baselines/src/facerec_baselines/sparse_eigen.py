"""A generalised eigenproblem as a regression with a lasso penalty."""

import numpy as np
import scipy.linalg

from facerec import memory
from facerec.kernels import Array, kernel

_SWEEPS = 5  # in one step


def sparsify(
    wanted: Array, unwanted: Array, start: Array, alpha: float, tol: float, max_iter: int
) -> tuple[Array, Array, bool]:
    """Sparse rows near the generalised eigenvectors ``start``, the history, and if it converged.

    With ``wanted = H^T H`` and ``unwanted = R^T R``, it minimises over B and orthonormal A

        |H R^-1 - H B A^T|^2 + tr(B^T R^T R B) + penalty |B|_1,

    by turns: a lasso for each column of B, and a Procrustes rotation for A. The penalty is
    ``alpha`` times the least that would zero a column at the start. With ``alpha = 0`` the
    eigenvectors are the solution. It has converged when a step moves B by less than the share
    ``tol`` of its distance from the eigenvectors, so a small penalty does not end it early.
    """
    memory.require(64 * wanted.size, f"A sparse projection of {len(wanted):,} features", "Set pca.")
    root = scipy.linalg.cholesky(unwanted)
    pull = scipy.linalg.solve_triangular(root, wanted, trans="T")
    total = float(np.trace(scipy.linalg.solve_triangular(root, pull.T, trans="T")))
    quadratic = wanted + unwanted
    correlations = start @ wanted
    # With a penalty for each column, the rotation would hand the dearest one the weakest
    # direction, and zero it.
    bound = alpha * float(np.min(np.abs(correlations).max(axis=1)))
    rows = np.ascontiguousarray(np.linalg.solve(quadratic, correlations.T).T)
    dense, rounding = rows.copy(), 1e-9 * np.linalg.norm(rows)
    history: list[float] = []
    converged = False
    while len(history) < max_iter and not converged:
        before = rows.copy()
        _sweep(quadratic, correlations - rows @ quadratic, bound, tol / 100, rows)
        left, _, right = scipy.linalg.svd(rows @ pull.T, full_matrices=False)
        correlations = left @ right @ pull
        smooth = np.vdot(rows, rows @ quadratic - 2 * correlations)
        history.append(total + float(smooth + 2 * bound * np.abs(rows).sum()))
        step, way = np.linalg.norm(rows - before), np.linalg.norm(rows - dense)
        converged = bool(step <= tol * way + rounding)
    # The scale of the dense methods: each row has unit unwanted variance.
    lengths = np.sqrt(np.vecdot(rows, rows @ unwanted))[:, None]
    return rows / np.where(lengths > 0, lengths, 1), np.array(history), converged


@kernel
def _sweep(quadratic: Array, slopes: Array, bound: float, tol: float, rows: Array) -> None:
    """Coordinate descent on each row's lasso, from where it stands.

    Behind PCA the quadratic is nearly diagonal, so that a sweep or two solve it.
    """
    for i in range(len(rows)):
        for _ in range(_SWEEPS):
            moved = size = 0.0
            for j in range(len(quadratic)):
                free = slopes[i, j] + quadratic[j, j] * rows[i, j]
                value = np.sign(free) * max(abs(free) - bound, 0.0) / quadratic[j, j]
                step, rows[i, j] = value - rows[i, j], value
                moved, size = moved + step * step, size + value * value
                if step != 0:
                    for k in range(len(quadratic)):
                        slopes[i, k] -= step * quadratic[j, k]
            if moved <= tol * tol * size:
                break
