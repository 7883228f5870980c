"""Ridge regression on the labels."""

from collections.abc import Callable
from typing import Literal, Self

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike

from facerec import Projection, memory
from facerec.kernels import Array, gram, product, serial_blas
from facerec.linalg import centre, indicator
from facerec.tuning import choose
from facerec_baselines.subspace import strengths

_SHARES = (1e-4, 1e-3, 0.004, 0.015, 0.05, 0.15, 0.5, 1.5, 5.0, 15.0, 50.0)


def ridge_solve(matrix: Array, ridge: float | Array, right: Array) -> Array:
    """``(matrix + diag(ridge))^-1 right`` for a positive semidefinite matrix."""
    factor = _ridge_factor(matrix, ridge)
    return np.asarray(scipy.linalg.cho_solve((factor, True), right, check_finite=False))


def ridge_inverse(matrix: Array, ridge: float, dtype: np.typing.DTypeLike) -> Array:
    """``(matrix + ridge I)^-1``, worked out in double precision and returned as ``dtype``."""
    factor = _ridge_factor(matrix.astype(np.float64, copy=False), ridge)
    # LAPACK fills one triangle of the inverse.
    upper = scipy.linalg.lapack.dpotri(factor, lower=True, overwrite_c=True)[0].T.astype(dtype)
    return np.asarray(np.triu(upper) + np.triu(upper, 1).T, order="C")


def _ridge_factor(matrix: Array, ridge: float | Array) -> Array:
    system = matrix.copy()
    # Rounding leaves a singular Gram matrix with eigenvalues just below zero.
    floor = np.finfo(system.dtype).eps * np.trace(system) + np.finfo(system.dtype).tiny
    system.flat[:: len(system) + 1] += np.maximum(ridge, floor)
    factor = scipy.linalg.cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
    return np.asarray(factor[0])


class RR(Projection):
    """Minimises ``|Y - X P|^2 + alpha |P|^2`` for one-hot labels Y and centred samples X.

    The c columns of P are the projections (the JSLR paper's eq. 3).

    Parameters
    ----------
    alpha : float or "auto"
        The penalty. "auto" is chosen on held-out training samples.
    """

    supervised = True

    def __init__(self, alpha: float | Literal["auto"] = "auto") -> None:
        self.alpha = alpha

    @serial_blas()
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        samples, classes = self.check_training(X, y, min_classes=2)
        n, d = samples.shape
        size = n * d + 3 * min(n, d) ** 2 + 2 * n * len(self.classes_)
        memory.require(size * samples.itemsize, f"Ridge regression on {n:,} x {d:,}")
        self.mean_, centred = centre(samples)
        labels = indicator(classes, samples.dtype)
        matrix = gram(centred if n < d else centred.T)

        def prepare(rows: Array) -> Callable[[float], Array]:
            if n < d:
                targets = labels[rows].toarray()
                targets -= targets.mean(axis=0)
                basis, part = matrix[:, rows], matrix[np.ix_(rows, rows)]
            else:
                basis, part = centred, gram(centred[rows].T)
                targets = (labels[rows].T @ centred[rows]).T
            return lambda alpha: product(basis, ridge_solve(part, alpha, targets))

        level = float(np.trace(matrix)) / len(matrix)
        alphas = strengths("alpha", self.alpha, [share * level for share in _SHARES])
        (self.alpha_,) = choose([alphas], samples, classes, prepare)
        if n < d:
            dual = ridge_solve(matrix, self.alpha_, labels.toarray() - labels.mean(axis=0))
            self.components_ = product(centred.T, dual.astype(samples.dtype)).T.copy()
        else:
            self.components_ = ridge_solve(matrix, self.alpha_, (labels.T @ centred).T).T
        return self
