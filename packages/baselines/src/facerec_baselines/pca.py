"""Principal component analysis: eigenfaces."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from facerec import Projection
from facerec.linalg import principal_components
from facerec.validation import require_count


class PCA(Projection):
    """The orthonormal directions of largest variance. Those of no variance are dropped.

    Parameters
    ----------
    n_components : int or None
        The most to keep. None keeps all.
    whiten : bool
        Scale each to unit variance, so that lighting, which fills the first few, counts for less.

    Attributes
    ----------
    components_ : (k, d)
    explained_variance_ : (k,)
    """

    def __init__(self, n_components: int | None = 200, whiten: bool = False) -> None:
        self.n_components = n_components
        self.whiten = whiten

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        require_count("n_components", self.n_components, None)
        samples = self.check_samples(X)
        principal = principal_components(samples, self.n_components)
        self.mean_ = principal.mean
        self.explained_variance_ = principal.energies / max(len(samples) - 1, 1)
        self.components_ = principal.axes()
        if self.whiten and self.explained_variance_.all():
            self.components_ /= np.sqrt(self.explained_variance_)[:, None]
        return self
