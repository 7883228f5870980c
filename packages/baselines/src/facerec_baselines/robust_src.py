"""SRC with an identity dictionary, for occlusion (Wright, Yang, Ganesh, Sastry and Ma 2009)."""

import warnings
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from facerec.coding import Coder, Coding
from facerec.kernels import Array, kernel, squared_norms
from facerec.validation import require_count, require_number
from facerec_baselines.rr import ridge_inverse

# These three set the solver's pace, and not where it ends.
_RELAXATION = 1.85
_TIE = 0.2  # the weight of x = z beside that of D x + r = y
_PIXEL_STEP = 0.12  # how far a step may move a residual, as a share of a typical pixel


class RobustSRC(Coder):
    """Explains a probe y by the training samples D and by a few wrong pixels e.

        min |y - D x - e|^2 + alpha (|x|_1 + |e|_1 / s)

    This is the lasso over D beside an identity matrix whose atoms have the samples' typical
    length s. The probe goes to the class of least ``|y - e - D x_c|``. The errors are sparse only
    among pixels, so put no projection in front. The solver is ADMM, the alternating direction
    method of multipliers, which codes many probes at once and never forms the identity.

    Parameters
    ----------
    alpha : float or "auto"
        The penalty. "auto" is 0.001 of the samples' mean squared length.
    tol : float
        Stop when a step moves the solver's state by less than this share of its size.
    max_steps : int
        The most steps to take.
    """

    def __init__(
        self, alpha: float | Literal["auto"] = "auto", tol: float = 1e-3, max_steps: int = 500
    ) -> None:
        self.alpha = alpha
        self.tol = tol
        self.max_steps = max_steps

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        require_number("alpha", self.alpha, "auto", positive=True)
        require_number("tol", self.tol)
        require_count("max_steps", self.max_steps)
        gallery, _ = self.fit_gallery(X, y, whole=True)
        assert self.gram_ is not None
        self.alpha_, self.energy_ = self.penalty(self.alpha, 0.001), self.penalty("auto", 1)
        self.inverse_ = ridge_inverse(self.gram_, _TIE * self.energy_, gallery.dtype)
        return self

    def footprint(self) -> int:
        return 2 * int(sum(self.gallery_.shape))

    def _threshold(self) -> float:
        """Whatever a pixel's residual has beyond this is an error."""
        return float(self.alpha_ / (2 * self.energy_**0.5))

    def code(self, probes: Array) -> tuple[Coding, Array]:
        codes = self._solve(probes)
        fits, threshold = codes @ self.gallery_, self._threshold()
        return self.whole_gallery(fits + np.clip(probes - fits, -threshold, threshold)), codes

    def _solve(self, probes: Array) -> Array:
        """With e eliminated, the residual r pays Huber's loss. ADMM splits x from r and z = x."""
        gallery, real, threshold = self.gallery_, probes.dtype.type, self._threshold()
        reach = _PIXEL_STEP * (self.energy_ / gallery.shape[1]) ** 0.5
        rho, tie = min(threshold / reach, 1), _TIE * self.energy_
        pixel_rule = real(1 / (1 + rho)), real(threshold / rho)
        atom_rule = real(1), real(self.alpha_ / (2 * rho * tie))

        codes, waiting = np.zeros((len(probes), len(gallery)), real), np.arange(len(probes))
        # A state is a variable plus its multiplier, and an aim is that variable less it.
        pixels, atoms = np.zeros_like(probes), np.zeros_like(codes)
        pixel_aims, atom_aims = np.zeros_like(pixels), np.zeros_like(atoms)
        for _ in range(self.max_steps):
            x = ((probes - pixel_aims) @ gallery.T + tie * atom_aims) @ self.inverse_
            moved = _advance(probes - x @ gallery, *pixel_rule, pixels, pixel_aims)
            moved += tie * _advance(x, *atom_rule, atoms, atom_aims)
            codes[waiting] = (atoms + atom_aims) / 2
            going = moved > self.tol**2 * (squared_norms(pixels) + tie * squared_norms(atoms))
            if not going.any():
                return codes
            if not going.all():
                waiting, probes, pixels, atoms, pixel_aims, atom_aims = (
                    rows[going] for rows in (waiting, probes, pixels, atoms, pixel_aims, atom_aims)
                )
        warnings.warn(f"RobustSRC stopped at max_steps={self.max_steps}.", ConvergenceWarning, 2)
        return codes


@kernel
def _advance(values: Array, slope: float, limit: float, states: Array, aims: Array) -> Array:
    """One relaxed step of ADMM, in place. Returns the squared length of each row's move.

    The multiplier is the state times ``slope``, clipped at ``limit``. That is the proximal step
    of Huber's loss, and with a slope of 1 that of the L1 norm.
    """
    real = values.dtype.type
    moves = np.empty(len(values))
    for i in range(len(values)):
        total = real(0)
        for j in range(values.shape[1]):
            move = values[i, j] - real(0.5) * (states[i, j] + aims[i, j])
            state = states[i, j] + real(_RELAXATION) * move
            multiplier = min(max(slope * state, -limit), limit)
            states[i, j], aims[i, j] = state, state - real(2) * multiplier
            total += move * move
        moves[i] = total
    return moves
