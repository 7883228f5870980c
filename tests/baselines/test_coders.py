import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import nnls
from sklearn.linear_model import Lasso, Ridge, orthogonal_mp

from facerec.kernels import unit_rows
from facerec_baselines import CRC, CSRC, LCKSVD, LCLEDL, SRC, TSRC, WSRC
from facerec_baselines.pursuit import pursue


@pytest.fixture
def task(blobs):
    X, y = blobs(66, 80, 6)
    return X[:60], y[:60], X[60:]


def class_residuals(gallery, labels, probes, codes):
    parts = [probes - (codes * (labels == c)) @ gallery for c in np.unique(labels)]
    return np.linalg.norm(parts, axis=2).T


def ridge_codes(gallery, probes, alpha):
    return Ridge(alpha, fit_intercept=False).fit(gallery.T, probes.T).coef_


def lasso_codes(gallery, probes, alpha):
    oracle = Lasso(alpha / (2 * gallery.shape[1]), fit_intercept=False, tol=1e-12, max_iter=10**5)
    return oracle.fit(gallery.T, probes.T).coef_


def test_src_is_the_lasso_and_the_least_class_residual(task):
    gallery, labels, probes = task
    model, codes = SRC(8.0).fit(gallery, labels), lasso_codes(gallery, probes, 8.0)
    assert_allclose(model.encode(probes), codes, atol=1e-8)
    assert_array_equal(model.predict(probes), class_residuals(*task, codes).argmin(axis=1))


def test_crc_is_ridge_coding_with_the_regularised_residual(task):
    gallery, labels, probes = task
    model, codes = CRC(8.0).fit(gallery, labels), ridge_codes(gallery, probes, 8.0)
    lengths = np.sqrt(codes**2 @ np.eye(6)[labels]) * np.linalg.norm(probes, axis=1, keepdims=True)
    assert_allclose(model.encode(probes), codes, atol=1e-10)
    assert_allclose(model.class_scores(probes), lengths / class_residuals(*task, codes), rtol=1e-4)


def test_csrc_codes_again_over_the_best_classes(task):
    gallery, labels, probes = task
    model = CSRC(2, 8.0).fit(gallery, labels)
    coarse = class_residuals(*task, ridge_codes(gallery, probes, 8.0))
    for probe, code, best in zip(
        probes, model.encode(probes), coarse.argsort()[:, :2], strict=True
    ):
        kept = np.isin(labels, best)
        assert_allclose(code[kept], ridge_codes(gallery[kept], probe, 8.0), atol=1e-10)
        assert not code[~kept].any()
        assert model.predict(probe[None]) in best


def test_wsrc_runs_the_lasso_on_the_largest_least_squares_coefficients(task):
    gallery, labels, probes = task
    codes = WSRC(10, 8.0, ridge=1.0).fit(gallery, labels).encode(probes)
    for probe, code in zip(probes, codes, strict=True):
        kept = np.argsort(-np.abs(ridge_codes(gallery, probe, 1.0)))[:10]
        assert_allclose(code[kept], lasso_codes(gallery[kept], probe, 8.0), atol=1e-8)
        assert np.count_nonzero(code) == np.count_nonzero(code[kept]) > 0


def test_tsrc_is_weighted_non_negative_least_squares(task):
    gallery, labels, probes = task
    model = TSRC(n_passes=1, width=3).fit(gallery, labels)
    roots = np.sqrt(model.pixel_weights(probes))
    for probe, code, root in zip(probes, model.encode(probes), roots, strict=True):
        assert_allclose(code, nnls((gallery * root).T, probe * root)[0], atol=1e-8)


def test_tsrc_discounts_an_occlusion(orl):
    gallery, probes = orl.X[:200:2], orl.X[1:200:2].copy()
    probes[:, 20:42, 10:35] = 0
    robust, plain = (model.fit(gallery, orl.y[:200:2]) for model in (TSRC(), SRC()))
    weights = robust.pixel_weights(probes.reshape(100, -1)).reshape(probes.shape)
    assert weights[:, 20:42, 10:35].mean() < 0.1 * weights.mean()
    assert robust.score(probes, orl.y[1:200:2]) > plain.score(probes, orl.y[1:200:2]) + 0.2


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
