"""Probabilistic collaborative representation (Cai, Zhang, Zuo and Feng 2016)."""

from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from facerec.coding import Coding
from facerec.kernels import Array, residual_scores
from facerec.validation import require_number
from facerec_baselines.collaborative import LeastSquaresCoder


class ProCRC(LeastSquaresCoder):
    """Ridge coding that also asks each of the K classes to rebuild the probe alone.

        min |y - D x|^2 + alpha |x|^2 + gamma / K sum_c |D x - D x_c|^2

    The probe goes to the class of least ``|D x - D x_c|``. Its score is the share of ``|D x|^2``
    that it explains.

    Parameters
    ----------
    alpha : float or "auto"
        The source's lambda. "auto" is 0.005 of the samples' mean squared length.
    gamma : float
        The weight of the classes' own reconstructions. With 0 the codes are those of ``crc``.
    """

    def __init__(self, alpha: float | Literal["auto"] = "auto", gamma: float = 1.0) -> None:
        self.alpha = alpha
        self.gamma = gamma

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        require_number("gamma", self.gamma)
        self.fit_inverse(X, y, self.alpha)
        return self

    def quadratic(self, gram: Array) -> Array:
        # Two atoms meet in the terms of all classes but their own: K - 1 of them, or K - 2.
        count = len(self.classes_)
        terms = count - 2 + (self.labels_[:, None] == self.labels_)
        return np.asarray(gram * (1 + self.gamma / count * terms))

    def score_codes(self, coding: Coding, codes: Array) -> Array:
        correlations = codes @ coding.gram
        energies = np.vecdot(codes, correlations)
        return residual_scores(
            coding.gram, correlations, codes, energies, self.labels_, len(self.classes_)
        )
