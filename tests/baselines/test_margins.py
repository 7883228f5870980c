import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC, LinearSVC

from facerec_baselines import DLSR, SVM


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_svm_is_a_machine_for_each_class_against_the_rest(blobs, kernel):
    X, y = blobs(80)
    X += 3
    oracle = OneVsRestClassifier(SVC(C=0.3, kernel=kernel, gamma=0.05)).fit(X[:60], y[:60])
    model = SVM(0.3, kernel, 0.05).fit(X[:60], y[:60])
    assert_allclose(model.class_scores(X[60:]), oracle.decision_function(X[60:]), atol=0.01)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_svm_keeps_separable_samples_outside_the_margin_at_any_scale(blobs, kernel):
    X, y = blobs(24, 50)
    small, large = (SVM(kernel=kernel).fit(X * s, y).class_scores(X * s) for s in (0.01, 100))
    assert_allclose((small * (2 * np.eye(4)[y] - 1)).min(axis=0), 1, atol=0.01)
    assert_allclose(small, large, atol=0.01)


@pytest.mark.parametrize(("n", "d"), [(60, 12), (24, 50)])
def test_dlsr_takes_the_steps_of_its_source(blobs, n, d):
    X, y = blobs(n, d)
    labels, dragging = np.eye(4)[y], np.zeros((n, 4))
    signs = 2 * labels - 1
    for _ in range(30):
        oracle = Ridge(3.0).fit(X, labels + signs * dragging)
        dragging = np.maximum(signs * (oracle.predict(X) - labels), 0)
    model = DLSR(3.0).fit(X, y)
    assert_allclose(model.components_, oracle.coef_, atol=1e-9)
    misfit = np.sum((oracle.predict(X) - labels - signs * dragging) ** 2)
    assert model.objective_history_[-1] == pytest.approx(misfit + 3 * np.sum(oracle.coef_**2))
    assert (np.diff(model.objective_history_) < 0).all()


def test_dlsr_ends_at_the_optimum_of_the_squared_hinge(blobs):
    X, y = blobs()
    # Targets of 0 and 1 are half as far apart as an SVM's, and its intercept must be left free.
    oracle = LinearSVC(C=1 / 6, intercept_scaling=1e3, tol=1e-12, dual=False).fit(X, y)
    assert_allclose(DLSR(3.0, n_steps=3000).fit(X, y).components_, oracle.coef_ / 2, atol=1e-4)
