import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge, orthogonal_mp

from facerec.kernels import heat_kernel_graph, unit_rows
from facerec.linalg import canonical_order
from facerec_baselines import LCKSVD, LCLEDL
from facerec_baselines.pursuit import pursue


@pytest.fixture
def task(blobs):
    """Unit samples in classes of 2, 9 and 9, in the order that a fit gives them, and probes."""
    X, y = blobs(33, 15, 3, seed=5)  # one for which LCLE-DL renews its graph
    X, kept = unit_rows(X), np.flatnonzero((y[:27] > 0) | (np.arange(27) < 6))
    order = kept[canonical_order(X[kept], y[kept])]
    return X[order], y[order], X[27:]


SEEDS = [0, 1, 2, 3, 4, 5, 11, 12, 13, 14]  # up to four of each class


def omp(signals, atoms, sparsity):
    return orthogonal_mp(atoms.T, signals.T, n_nonzero_coefs=sparsity).T


def test_pursuit_agrees_with_scikit_learn(task):
    atoms, probes = unit_rows(task[0]), task[2]
    expected = orthogonal_mp(atoms.T, probes.T, n_nonzero_coefs=7).T
    assert_allclose(pursue(probes, atoms, 7), expected, atol=1e-9)


@pytest.mark.parametrize("model", [LCKSVD(4, 3, max_iter=12), LCLEDL(4, max_iter=12)], ids=str)
def test_dictionary_learning_lowers_its_objective_with_unit_atoms(blobs, model):
    X, y = blobs(160, 20)
    history = model.fit(X[:120], y[:120]).objective_history_
    assert (np.diff(history) <= 1e-9).all()
    assert history[-1] < 0.95 * history[0]
    assert model.atoms_.shape == (16, 20)
    assert_allclose(np.linalg.norm(model.atoms_, axis=1), 1)
    assert model.score(X[120:], y[120:]) > 0.8


@pytest.mark.filterwarnings("ignore:Orthogonal matching pursuit ended")
def test_lc_ksvd_is_k_svd_on_the_samples_beside_q_and_h(task):
    X, y, probes = task
    stacked = np.hstack([X, 0.2**0.5 * (y[:, None] == y[SEEDS]), 0.7**0.5 * np.eye(3)[y]])
    atoms = unit_rows(stacked[SEEDS])
    codes = omp(stacked, atoms, 3)
    for j in range(10):
        users = np.abs(codes[:, j]) > 1e-9
        rest = stacked[users] - codes[users] @ atoms + np.outer(codes[users, j], atoms[j])
        atoms[j] = unit_rows(codes[None, users, j] @ rest)
        codes[users, j] = rest @ atoms[j]
    model = LCKSVD(4, 3, 0.2, 0.7, pca=None, max_iter=1).fit(X, y)
    assert model.objective_history_[0] == pytest.approx(np.sum((stacked - codes @ atoms) ** 2))
    atoms /= np.linalg.norm(atoms[:, :15], axis=1, keepdims=True)
    expected = omp(probes, atoms[:, :15], 3) @ atoms[:, -3:] / 0.7**0.5
    assert_allclose(model.class_scores(probes), expected, atol=1e-8)


@pytest.mark.parametrize("sparsity", [3, None])
def test_lcle_dl_minimises_over_each_part_in_turn_and_classifies_by_v(task, sparsity):
    X, y, probes = task
    D, same, tie = X[SEEDS], y[SEEDS, None] == y[SEEDS], 0.2 * np.eye(10)
    U = same / same.sum(axis=0)

    def graph():
        weights = heat_kernel_graph(D, n_neighbors=1).toarray()
        return np.diag(weights.sum(axis=1)) - weights

    L, labelled = graph(), X @ D.T @ np.linalg.inv(D @ D.T + tie)
    for _ in range(4):
        local = (X @ D.T + 0.2 * labelled) @ np.linalg.inv(D @ D.T + 0.05 * L + tie)
        labelled = (X @ D.T + 0.2 * local) @ np.linalg.inv(D @ D.T + 0.3 * U + tie)
        both = np.vstack([local, labelled])
        for j in range(10):
            D[j] = 0
            D[j] = unit_rows(both[None, :, j] @ (np.vstack([X, X]) - both @ D))
        L = min(L, graph(), key=lambda L, local=local: np.trace(local @ L @ local.T))
    objective = np.sum((np.vstack([X, X]) - both @ D) ** 2) + 0.2 * np.sum((local - labelled) ** 2)
    objective += 0.05 * np.trace(local @ L @ local.T) + 0.3 * np.trace(labelled @ U @ labelled.T)
    model = LCLEDL(4, 0.05, 0.3, 0.2, pca=None, max_iter=4, sparsity=sparsity).fit(X, y)
    assert model.objective_history_[-1] == pytest.approx(objective)
    codes = (
        omp(probes, D, 3) if sparsity else Ridge(0.2, fit_intercept=False).fit(D.T, probes.T).coef_
    )
    classifier = Ridge(1, fit_intercept=False).fit(labelled, np.eye(3)[y])
    assert_allclose(model.class_scores(probes), classifier.predict(codes), atol=1e-8)


@pytest.mark.parametrize("method", [LCKSVD, LCLEDL])
def test_uncentred_dictionaries_ignore_brightness(task, method):
    X, y, probes = task
    for center in False, True:
        model = method(center=center).fit(X + 1, y)
        dim, bright = (model.class_scores(gain * (probes + 1)) for gain in (1, 4))
        assert np.allclose(dim, bright) != center
