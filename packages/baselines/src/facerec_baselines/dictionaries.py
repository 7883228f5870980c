"""Discriminative dictionary learning: LC-KSVD2 and LCLE-DL."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from facerec import Classifier, memory
from facerec.kernels import Array, gram, heat_kernel_graph, product, serial_blas, unit_rows
from facerec.linalg import canonical_order, indicator, laplacian, pca_front
from facerec.validation import require_count, require_number
from facerec_baselines.pursuit import pursue
from facerec_baselines.rr import ridge_solve


class DictionaryClassifier(Classifier):
    """Codes a probe over learned ``atoms_`` and scores the code with the linear ``weights_``.

    Signals are the samples' principal components at unit length, so the weights in the objectives
    mean the same on any data. The first atoms are training samples, a few from each class.
    """

    needs_many_features = True
    version = 2
    atoms_per_class: int
    alpha: float
    beta: float
    pca: Any
    max_iter: int
    center: bool
    atoms_: Array
    weights_: Array

    def learn(self, signals: Array, classes: Array, seeds: Array) -> list[float]:
        """Set ``atoms_`` and ``weights_``, starting from ``signals[seeds]``; return the history."""
        raise NotImplementedError

    def code(self, signals: Array) -> Array:
        raise NotImplementedError

    @serial_blas()
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        require_count("atoms_per_class", self.atoms_per_class)
        require_number("alpha", self.alpha, positive=True)
        require_number("beta", self.beta, positive=True)
        require_count("max_iter", self.max_iter, most=100_000)
        samples, classes = self.check_training(X, y)
        order = canonical_order(samples, classes)
        front, classes = pca_front(samples[order], self.pca, len(self.classes_)), classes[order]
        self.axes_ = front.axes() if front.factors else None
        self.mean_ = front.mean if self.center else np.zeros_like(front.mean)
        places = np.arange(len(classes)) - np.searchsorted(classes, classes)
        seeds = np.flatnonzero(places < self.atoms_per_class)
        what = f"A dictionary of {len(seeds):,} atoms for {len(classes):,} samples"
        memory.require(80 * len(seeds) * len(classes), what, "Lower atoms_per_class.")
        history = self.learn(self._signals(samples[order]).astype(np.float64), classes, seeds)
        self.objective_history_, self.n_iter_ = np.array(history), len(history)
        return self

    def _signals(self, samples: Array) -> Array:
        centred = samples - self.mean_
        return unit_rows(centred if self.axes_ is None else product(centred, self.axes_.T))

    def class_scores(self, X: ArrayLike) -> Array:
        return product(self.code(self._signals(self.check_probes(X))), self.weights_)


class LCKSVD(DictionaryClassifier):
    """Label consistent K-SVD, the second form (Jiang, Lin and Davis 2011).

    Minimises ``|Y - X D|^2 + alpha |Q - X A|^2 + beta |H - X W|^2`` with sparse codes X, where Q
    marks the atoms of each sample's class and H is its one-hot label, by K-SVD on the three parts
    side by side. Each atom is refitted by one power step, and a sample keeps its old code where
    the greedy coder finds a worse one, so the objective never rises.

    Parameters
    ----------
    atoms_per_class : int
        At most this many.
    sparsity : int
        The most atoms in a code.
    alpha, beta : float
        The weights of label consistency and of classification.
    pca : int, "auto" or None
        The principal components to work on. None works on the raw features.
    max_iter : int
        The rounds of K-SVD.
    center : bool
        Subtract the mean sample before projecting on the principal components. Keeping it tends
        to help under changes of light, and to hurt under changes of pose.
    """

    def __init__(
        self,
        atoms_per_class: int = 50,
        sparsity: int = 25,
        alpha: float = 0.3,
        beta: float = 0.3,
        pca: int | Literal["auto"] | None = "auto",
        max_iter: int = 5,
        center: bool = True,
    ) -> None:
        self.atoms_per_class = atoms_per_class
        self.sparsity = sparsity
        self.alpha = alpha
        self.beta = beta
        self.pca = pca
        self.max_iter = max_iter
        self.center = center

    def learn(self, signals: Array, classes: Array, seeds: Array) -> list[float]:
        require_count("sparsity", self.sparsity)
        # The columns of Q are copies of those of H, so both terms are H with weighted columns.
        label_weights = np.sqrt(self.alpha * np.bincount(classes[seeds]) + self.beta)
        stacked = np.hstack([signals, indicator(classes).toarray() * label_weights])
        atoms = unit_rows(stacked[seeds])
        codes, residuals = np.zeros((len(stacked), len(atoms))), stacked.copy()
        history = []
        for _ in range(self.max_iter):
            fresh = pursue(stacked, atoms, self.sparsity)
            errors = stacked - product(fresh, atoms)
            better = np.vecdot(errors, errors) <= np.vecdot(residuals, residuals)
            codes[better], residuals[better] = fresh[better], errors[better]
            for j, atom in enumerate(atoms):
                users = np.flatnonzero(codes[:, j])
                without = residuals[users] + codes[users, j, None] * atom
                direction = codes[users, j] @ without
                if length := np.linalg.norm(direction):
                    atom[:] = direction / length
                    codes[users, j] = without @ atom
                    residuals[users] = without - codes[users, j, None] * atom
            history.append(float(np.vdot(residuals, residuals)))
        d = signals.shape[1]
        lengths = np.maximum(np.linalg.norm(atoms[:, :d], axis=1, keepdims=True), 1e-12)
        self.atoms_, self.weights_ = atoms[:, :d] / lengths, atoms[:, d:] / label_weights / lengths
        return history

    def code(self, signals: Array) -> Array:
        return pursue(signals, self.atoms_, self.sparsity)


class LCLEDL(DictionaryClassifier):
    """Locality-constrained and label embedding dictionary learning (Li et al. 2017).

    Minimises, over unit atoms D and two codes X and V, by turns,

        |Y - X D|^2 + alpha tr(X L X^T) + |Y - V D|^2 + beta tr(V U V^T) + gamma |X - V|^2,

    where L is the Laplacian of the atoms' neighbour graph and U the label embedding: blocks of
    1 / (atoms in the class). A linear classifier is fitted to V, and probes are coded by
    orthogonal matching pursuit, as in public versions of the method. Choices made here: atoms are
    updated one at a time, and the graph is renewed only when that lowers the objective.

    Parameters
    ----------
    atoms_per_class : int
        At most this many.
    alpha, beta, gamma : float
        The weights of locality, of the label embedding, and of agreement between the codes.
    n_neighbors : int
        The neighbours of each atom.
    pca : int, "auto" or None
        The principal components to work on. None works on the raw features.
    max_iter : int
        The rounds of updates.
    center : bool
        As for ``lc_ksvd``.
    sparsity : int or None
        The most atoms in a probe's code. None gives probes ridge codes of penalty gamma.
    """

    def __init__(
        self,
        atoms_per_class: int = 20,
        alpha: float = 0.01,
        beta: float = 0.01,
        gamma: float = 0.1,
        n_neighbors: int = 1,
        pca: int | Literal["auto"] | None = "auto",
        max_iter: int = 5,
        center: bool = True,
        sparsity: int | None = 30,
    ) -> None:
        self.atoms_per_class = atoms_per_class
        self.sparsity = sparsity
        self.alpha = alpha
        self.beta = beta
        self.gamma = gamma
        self.n_neighbors = n_neighbors
        self.pca = pca
        self.max_iter = max_iter
        self.center = center

    def learn(self, signals: Array, classes: Array, seeds: Array) -> list[float]:
        require_number("gamma", self.gamma, positive=True)
        require_count("n_neighbors", self.n_neighbors)
        require_count("sparsity", self.sparsity, None)
        atoms, owners = signals[seeds], classes[seeds]
        embedding = self.beta * (owners[:, None] == owners) / np.bincount(owners)[owners]
        locality = self._locality(atoms)
        # Codes are columns here, as the solves return them.
        local = labelled = ridge_solve(gram(atoms), self.gamma, product(atoms, signals.T))
        history = []
        for _ in range(self.max_iter):
            matrix, pull = gram(atoms), product(atoms, signals.T)
            local = ridge_solve(matrix + locality, self.gamma, pull + self.gamma * labelled)
            labelled = ridge_solve(matrix + embedding, self.gamma, pull + self.gamma * local)
            moments = gram(local), gram(labelled)
            usage, sums = moments[0] + moments[1], product(local + labelled, signals)
            for j, atom in enumerate(atoms):
                direction = sums[j] - usage[j] @ atoms + usage[j, j] * atom
                if length := np.linalg.norm(direction):
                    atom[:] = direction / length
            locality = min(locality, self._locality(atoms), key=lambda m: np.vdot(m, moments[0]))
            misfit = 2 * np.vdot(signals, signals) + np.vdot(atoms, usage @ atoms - 2 * sums)
            penalties = np.vdot(locality, moments[0]) + np.vdot(embedding, moments[1])
            history.append(float(misfit + penalties + self.gamma * np.sum((local - labelled) ** 2)))
        self.atoms_, self.coder_ = atoms, ridge_solve(gram(atoms), self.gamma, atoms).T
        self.weights_ = ridge_solve(gram(labelled), 1.0, (indicator(classes).T @ labelled.T).T)
        return history

    def _locality(self, atoms: Array) -> Array:
        weights = heat_kernel_graph(atoms, "knn", n_neighbors=self.n_neighbors)
        return np.asarray(self.alpha * laplacian(weights).toarray())

    def code(self, signals: Array) -> Array:
        if self.sparsity is None:
            return product(signals, self.coder_)
        return pursue(signals, self.atoms_, self.sparsity)
