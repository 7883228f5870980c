"""Sparse LDA and sparse LPP: a generalised eigenproblem as a regression with a lasso penalty."""

from typing import Literal

import numpy as np
import scipy.linalg

from facerec import memory
from facerec.kernels import Array, GraphKind, gram, lasso
from facerec.validation import require_count, require_number
from facerec_baselines.lda import LDA, class_scatter
from facerec_baselines.lpp import LPP
from facerec_baselines.subspace import shrunk


def sparsify(
    wanted: Array, unwanted: Array, start: Array, alpha: float, tol: float, max_iter: int
) -> tuple[Array, Array]:
    """Sparse rows near the generalised eigenvectors ``start``, and the objective after each step.

    With ``wanted = H^T H`` and ``unwanted = R^T R``, it minimises over B and orthonormal A

        |H R^-1 - H B A^T|^2 + tr(B^T R^T R B) + sum_j penalty_j |b_j|_1,

    by turns: a lasso for each column of B, and a Procrustes rotation for A. Each penalty is
    ``alpha`` times the one that would zero its column at the start. With ``alpha = 0`` the
    eigenvectors are the solution.
    """
    require_number("alpha", alpha)
    require_number("tol", tol)
    require_count("max_iter", max_iter)
    memory.require(64 * wanted.size, f"A sparse projection of {len(wanted):,} features", "Set pca.")
    root = scipy.linalg.cholesky(unwanted)
    pull = scipy.linalg.solve_triangular(root, wanted, trans="T")
    total = float(np.trace(scipy.linalg.solve_triangular(root, pull.T, trans="T")))
    quadratic = wanted + unwanted
    correlations = start @ wanted
    scales = np.maximum(np.abs(correlations).max(axis=1, keepdims=True), 1e-300)
    history: list[float] = []
    while len(history) < max_iter:
        # Dividing each problem by its scale lets one call, with one penalty, solve them all.
        rows = lasso(quadratic, correlations / scales, 2 * alpha) * scales
        left, _, right = scipy.linalg.svd(rows @ pull.T, full_matrices=False)
        correlations = left @ right @ pull
        smooth = np.vdot(rows, rows @ quadratic - 2 * correlations)
        history.append(total + float(smooth + 2 * alpha * np.abs(rows * scales).sum()))
        if len(history) > 1 and history[-2] - history[-1] <= tol * (total - history[-1]):
            break
    # The scale of the dense methods: each row has unit unwanted variance.
    lengths = np.sqrt(np.vecdot(rows, rows @ unwanted))[:, None]
    return rows / np.where(lengths > 0, lengths, 1), np.array(history)


class SparseLDA(LDA):
    """LDA with sparse directions (Qiao, Zhou and Huang 2009).

    Minimises ``|H_b R^-1 - H_b B A^T|^2 + tr(B^T S_w B) + sum_j lambda_j |b_j|_1`` over B and
    orthonormal A, where ``H_b^T H_b`` is the between-class scatter and ``R^T R = S_w`` the shrunk
    within-class one. The source leaves the weights open: here the middle term's is 1, and the
    shrinkage and the number of columns are those that dense LDA chooses.

    Parameters
    ----------
    n_components, shrinkage
        As for ``lda``.
    alpha : float
        Each lambda_j, as a share of the one that would zero its column.
    pca : int, "auto" or None
        The principal components to work on. None works on the raw features.
    tol : float
        Stop when a step adds less than this share to what has been gained.
    max_iter : int
        The most steps to take.
    """

    def __init__(
        self,
        n_components: int | None = None,
        shrinkage: float | Literal["auto"] = "auto",
        alpha: float = 0.002,
        pca: int | Literal["auto"] | None = "auto",
        tol: float = 1e-2,
        max_iter: int = 30,
    ) -> None:
        super().__init__(n_components, shrinkage, pca)
        self.alpha = alpha
        self.tol = tol
        self.max_iter = max_iter

    def ignores_rotation(self) -> bool:
        return False

    def learn(self, samples: Array, classes: Array, share: float) -> Array:
        start = super().learn(samples, classes, share)
        between, within = class_scatter(samples, classes)
        scatters = gram(between.T), shrunk(within, self.strength_)
        rows, history = sparsify(*scatters, start, self.alpha, self.tol, self.max_iter)
        self.objective_history_, self.n_iter_ = history, len(history)
        return rows


class SparseLPP(LPP):
    """LPP with sparse directions, as a regression (Zheng et al. 2015).

    The objective is that of ``slda``, with ``X^T D X`` in place of the between-class scatter and
    the shrunk ``X^T L X`` in place of the within-class one. That split of LPP's eigenproblem is a
    choice made here; like any other, it has LPP's directions as its unpenalised solution.

    Parameters
    ----------
    n_components, graph, n_neighbors, width, shrinkage
        As for ``lpp``.
    alpha, pca, tol, max_iter
        As for ``slda``.
    """

    def __init__(
        self,
        n_components: int | None = None,
        graph: GraphKind = "class",
        n_neighbors: int = 10,
        width: float | None = None,
        shrinkage: float | Literal["auto"] = "auto",
        alpha: float = 0.002,
        pca: int | Literal["auto"] | None = "auto",
        tol: float = 1e-2,
        max_iter: int = 30,
    ) -> None:
        super().__init__(n_components, graph, n_neighbors, width, shrinkage, pca)
        self.alpha = alpha
        self.tol = tol
        self.max_iter = max_iter

    def ignores_rotation(self) -> bool:
        return False

    def learn(self, samples: Array, classes: Array, share: float) -> Array:
        start = super().learn(samples, classes, share)
        spread, local = self.scatters(samples, classes)
        scatters = spread, shrunk(local, self.strength_)
        rows, history = sparsify(*scatters, start, self.alpha, self.tol, self.max_iter)
        self.objective_history_, self.n_iter_ = history, len(history)
        return rows
