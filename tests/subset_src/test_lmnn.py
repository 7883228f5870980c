import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime, minimize
from scipy.spatial.distance import cdist

from facerec.kernels import mutual_neighbors
from facerec_subset_src import LMNN, margin


def triplet_loss(L, X, y, targets, push=1.0):
    distances = cdist(X @ L.T, X @ L.T, "sqeuclidean")
    return sum(
        distances[i, j] + push * (1 + distances[i, j] - distances[i, y != y[i]]).clip(0).sum()
        for i, row in enumerate(targets)
        for j in row[row >= 0]
    )


@pytest.mark.parametrize("n", [9, 600])
def test_loss_is_the_sum_over_triplets_and_its_gradient_matches_finite_differences(blobs, rng, n):
    X, y = blobs(n, 4)
    targets = mutual_neighbors(X, 2, y)[1]
    L = rng.normal(size=(3, 4))
    loss = margin.MarginLoss(X, y, targets, push=0.7)
    value, gradient = loss(L)
    assert value == pytest.approx(triplet_loss(L, X, y, targets, 0.7))
    numeric = approx_fprime(L.ravel(), lambda flat: loss(flat.reshape(3, 4))[0], 1e-8)
    assert_allclose(gradient.ravel(), numeric, atol=1e-3 * np.abs(numeric).max())


def test_pooled_loss_estimates_the_exact_one(blobs, rng):
    X, y = blobs(margin.EXACT_UP_TO + 1, 4, 7)
    L = rng.normal(size=(2, 4))
    targets = mutual_neighbors(X, 1, y)[1]
    loss = margin.MarginLoss(X, y, targets, push=1.0)
    value, gradient = loss(L)
    assert loss.pools > 1
    assert value == pytest.approx(triplet_loss(L, X, y, targets), rel=0.03)
    assert (loss(L * (1 + 1e-7))[0] - value) / 1e-7 == pytest.approx(np.vdot(gradient, L), rel=1e-3)


def test_run_to_the_end_no_other_search_finds_a_lower_loss(blobs):
    X, y = blobs(40, 3)
    model = LMNN(3, None, max_iter=500, tol=1e-9).fit(X, y)
    targets = mutual_neighbors(X, 3, y)[1]
    reached = triplet_loss(model.components_, X, y, targets)
    assert model.components_.shape == (3, 3)
    assert model.loss_history_[-1] == pytest.approx(reached, rel=1e-4)
    assert (np.diff(model.loss_history_) <= 0).all()
    other = minimize(
        lambda flat: triplet_loss(flat.reshape(3, 3), X, y, targets), np.eye(3).ravel()
    )
    assert reached <= other.fun * 1.002


def test_classes_with_no_impostors_only_shrink(blobs):
    X, y = blobs()
    X += 1000 * np.eye(12)[y]
    model = LMNN().fit(X, y)
    assert model.loss_history_[-1] < model.loss_history_[0]
    assert (y[mutual_neighbors(model.transform(X), 1)[1][:, 0]] == y).all()


@pytest.mark.parametrize(("n", "d"), [(60, 8), (24, 40)], ids=["tall", "behind PCA"])
def test_the_loss_that_is_lowered_is_that_of_the_features(blobs, n, d):
    X, y = blobs(n, d)
    model = LMNN(3, 2, push=0.3, max_iter=3).fit(X, y)
    reached = triplet_loss(model.components_, X, y, mutual_neighbors(X, 3, y)[1], 0.3)
    assert model.loss_history_[-1] == pytest.approx(reached, rel=1e-4)


def test_the_start_whitens_targets_a_margin_apart_and_keeps_what_tells_classes_apart(blobs):
    X, y = blobs(200)
    X *= np.linspace(1, 3, 12)
    L = LMNN(3, 3, shrinkage=0.5, max_iter=0).fit(X, y).components_
    differences = (X[:, None] - X[mutual_neighbors(X, 3, y)[1]]).reshape(-1, 12)
    within = differences.T @ differences / 600
    whitened = L @ (within + 0.5 * np.trace(within) / 12 * np.eye(12)) @ L.T
    assert_allclose(whitened / whitened[0, 0], np.eye(3), atol=1e-6)
    assert np.trace(L @ within @ L.T) == pytest.approx(1, rel=1e-4)
    assert (y[mutual_neighbors(X @ L.T, 1)[1][:, 0]] == y).mean() > 0.8
