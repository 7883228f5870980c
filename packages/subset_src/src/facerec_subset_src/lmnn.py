"""Large margin nearest neighbour metric learning (Weinberger and Saul 2009)."""

from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize

from facerec import Projection
from facerec.kernels import Array, gram, mutual_neighbors, product, serial_blas
from facerec.linalg import (
    canonical_order,
    class_means,
    discriminants,
    mean_row,
    principal_components,
)
from facerec.validation import require_count, require_number
from facerec_subset_src.margin import MarginLoss


class LMNN(Projection):
    """A linear map L under which each sample's classmates are nearer than all others, by a margin.

    With ``d_ij = |L (x_i - x_j)|^2``, it minimises by L-BFGS (the subset SRC paper's eq. 7)

        sum_ij d_ij + push * sum_ijl max(0, 1 + d_ij - d_il),

    where j runs over the nearest classmates of i, and l over the samples of other classes.

    Parameters
    ----------
    n_neighbors : int
        The paper's k': how many classmates each sample is drawn to.
    n_components : int, "auto" or None
        The rows of L. None keeps every dimension. "auto" is 32 to 128, by the number of classes.
    pca : int, "auto" or None
        The principal components to work on. "auto" is up to 400, or all with n_components=None.
    push : float
        The paper's lambda.
    shrinkage : float
        The search starts from whitening the targets' differences. This multiple of their mean
        variance is first added to each direction.
    max_iter : int
        The most steps. A few faces a person can be fitted perfectly, and the metric then fails on
        new ones, so stopping early is the regulariser.
    tol : float
        Stop when a step lowers the loss by less than this share.

    Attributes
    ----------
    components_ : (k, d), L
    loss_history_ : the loss at the start and after each step
    """

    supervised = True
    default_metric = "euclidean"

    def __init__(
        self,
        n_neighbors: int = 5,
        n_components: int | Literal["auto"] | None = "auto",
        pca: int | Literal["auto"] | None = "auto",
        push: float = 1.0,
        shrinkage: float = 2.0,
        max_iter: int = 15,
        tol: float = 1e-4,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.n_components = n_components
        self.pca = pca
        self.push = push
        self.shrinkage = shrinkage
        self.max_iter = max_iter
        self.tol = tol

    @serial_blas()
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        require_count("n_neighbors", self.n_neighbors)
        require_count("n_components", self.n_components, "auto", None)
        require_count("pca", self.pca, "auto", None)
        require_number("push", self.push, positive=True)
        require_number("shrinkage", self.shrinkage)
        require_count("max_iter", self.max_iter, least=0)
        require_number("tol", self.tol)
        samples, classes = self.check_training(X, y)
        n, d = samples.shape
        k = self.n_components or d
        if k == "auto":
            k = int(np.interp(len(self.classes_), [32, 64, 200, 500], [32, 64, 64, 128]))
        kept = (max(k, 400) if self.pca == "auto" else self.pca) or d

        order = canonical_order(samples, classes)
        points, classes, principal = samples[order], classes[order], None
        self.mean_ = mean_row(points)
        if d > min(kept, n):
            principal = principal_components(points, kept)
        points = principal.scores if principal else points - self.mean_
        most = min(self.n_neighbors, int(np.bincount(classes).max()))
        targets = mutual_neighbors(points, most, classes)[1]
        whitening = _whitening(points, classes, targets, self.shrinkage)
        whitened = product(points, whitening.T.astype(points.dtype)).astype(np.float32)
        transformation = self._minimise(whitened, classes, targets, min(k, len(whitening)))
        components = transformation @ whitening
        self.components_ = (
            principal.combine(components) if principal else components.astype(samples.dtype)
        )
        return self

    def _minimise(self, points: Array, classes: Array, targets: Array, k: int) -> Array:
        loss = MarginLoss(points, classes, targets, self.push)
        start = np.eye(k, points.shape[1])
        start *= _unit_margin(points[:, :k], targets)
        self.loss_history_: list[float] = []
        # L-BFGS opens with a step of length 1, which in these units changes L by a tenth.
        unit = 0.1 * float(np.linalg.norm(start))

        def evaluate(flat: Array) -> tuple[float, Array]:
            value, gradient = loss(flat.reshape(start.shape) * unit)
            if not self.loss_history_:
                self.loss_history_.append(value)
            return value, gradient.ravel().astype(np.float64) * unit

        self.n_iter_ = 0
        if not self.max_iter:
            return start
        result = minimize(
            evaluate,
            start.ravel() / unit,
            jac=True,
            method="L-BFGS-B",
            callback=lambda intermediate_result: self.loss_history_.append(intermediate_result.fun),
            options={"maxiter": self.max_iter, "ftol": self.tol, "gtol": 0, "maxcor": 6},
        )
        self.n_iter_ = max(int(result.nit), 1)
        return np.asarray(result.x.reshape(start.shape) * unit)


def _differences(points: Array, targets: Array) -> Array:
    rows, places = np.nonzero(targets >= 0)
    step = len(rows) // 50_000 + 1  # That many pairs settle a covariance.
    return np.asarray(points[rows[::step]] - points[targets[rows, places][::step]])


def _whitening(points: Array, classes: Array, targets: Array, shrinkage: float) -> Array:
    """Axes along which targets differ equally, those that spread the classes most first."""
    within = gram(_differences(points, targets).T).astype(np.float64)
    level = np.trace(within) / len(within) or 1.0
    within.flat[:: len(within) + 1] += max(shrinkage, 1e-6) * level
    # A trace of all variance orders the axes that the class means do not span.
    spread = gram(class_means(points, classes).T) + 1e-2 * gram(points.T) * (classes[-1] + 1) / len(
        points
    )
    return discriminants(spread.astype(np.float64), within)[1]


def _unit_margin(points: Array, targets: Array) -> float:
    """The scale at which a target lies, on average, one margin away."""
    differences = _differences(points, targets)
    if not differences.any():
        differences = points
    energy = float(np.vdot(differences, differences)) / len(differences)
    return float(energy**-0.5) if energy else 1.0
