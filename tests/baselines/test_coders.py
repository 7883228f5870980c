import numpy as np
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import nnls
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso, Ridge

import facerec
from facerec import DataError
from facerec.kernels import unit_rows
from facerec_baselines import (
    CRC,
    CSRC,
    ESRC,
    LRC,
    NRC,
    SRC,
    TSRC,
    WSRC,
    ProCRC,
    RobustSRC,
)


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


def test_csrc_never_ranks_a_dropped_class_above_a_candidate(task):
    gallery, labels, probes = task[0][:, :20] + 3, task[1], task[2][:, :20] + 3
    model = CSRC(3, 0.01).fit(gallery, labels)
    candidates, scores = (
        model.encode(probes).reshape(6, 10, 6).any(axis=1),
        model.class_scores(probes),
    )
    assert scores[candidates].min() < 0
    assert (
        scores.max(1, where=~candidates, initial=-np.inf)
        < scores.min(1, where=candidates, initial=np.inf)
    ).all()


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


def test_tsrc_weighs_selects_and_codes_again_from_its_own_errors(task):
    gallery, labels, probes = task[0] + 2, task[1], 3 * (task[2] + 2)
    model, mean = TSRC(10, 1.5, n_passes=2).fit(gallery, labels), gallery.mean(axis=0)
    for probe, scores in zip(probes, model.class_scores(probes), strict=True):

        def weigh(fit, probe=probe):
            return np.exp(-((probe - fit) ** 2) / (1.5 * np.mean((probe - fit) ** 2)))

        weights = np.ones(80)
        for _ in range(5):
            weights = weigh(mean * (weights @ (probe * mean)) / (weights @ mean**2))
        for _ in range(2):
            atoms, target = gallery * weights**0.5, probe * weights**0.5
            kept, code = np.argsort(-unit_rows(atoms) @ target)[:10], np.zeros(60)
            code[kept] = nnls(atoms[kept].T, target)[0]
            weights = weigh(code @ gallery)
        expected = explained(atoms, labels, target[None], code[None])[0]
        assert_allclose(scores, expected, atol=1e-4)


def test_tsrc_discounts_an_occlusion(orl):
    gallery, probes = orl.X[:200:2], orl.X[1:200:2].copy()
    probes[:, 20:42, 10:35] = 0
    robust, plain = (model.fit(gallery, orl.y[:200:2]) for model in (TSRC(), SRC()))
    weights = robust.pixel_weights(probes.reshape(100, -1)).reshape(probes.shape)
    assert weights[:, 20:42, 10:35].mean() < 0.1 * weights.mean()
    assert robust.score(probes, orl.y[1:200:2]) > plain.score(probes, orl.y[1:200:2]) + 0.2


def explained(gallery, labels, probes, codes):
    residuals = class_residuals(gallery, labels, probes, codes)
    return 1 - (residuals / np.linalg.norm(probes, axis=1, keepdims=True)) ** 2


@pytest.mark.parametrize("alpha", [0, 8.0])
def test_lrc_regresses_on_each_class_alone(task, alpha):
    gallery, labels, probes = task
    codes = np.zeros((6, 60))
    for c in range(6):
        codes[:, labels == c] = ridge_codes(gallery[labels == c], probes, alpha)
    model = LRC(alpha).fit(gallery, labels)
    assert_allclose(model.class_scores(probes), explained(*task, codes), atol=1e-10)


def test_lrc_tells_apart_classes_that_each_span_everything(rng):
    labels = np.arange(400) % 2
    samples = rng.normal(size=(400, 4)) * np.array([[1, 1, 0.02, 0.02], [0.02, 0.02, 1, 1]])[labels]
    assert LRC().fit(samples[:200], labels[:200]).score(samples[200:], labels[200:]) > 0.95


def test_procrc_solves_its_objective_and_compares_classes_with_the_whole(task):
    gallery, labels, probes = task
    others = [(3.0 / 6) ** 0.5 * gallery * (labels != c)[:, None] for c in range(6)]
    codes = ridge_codes(np.hstack([gallery, *others]), np.pad(probes, [(0, 0), (0, 480)]), 8.0)
    model = ProCRC(8.0, 3.0).fit(gallery, labels)
    assert_allclose(model.encode(probes), codes, atol=1e-10)
    expected = explained(gallery, labels, codes @ gallery, codes)
    assert_allclose(model.class_scores(probes), expected, atol=1e-5)


def test_nrc_takes_the_steps_of_its_source(task):
    gallery, labels, probes = task
    rho, z, delta = 16.0, np.zeros((60, 6)), np.zeros((60, 6))
    for _ in range(5):
        right = gallery @ probes.T + rho / 2 * z + delta / 2
        c = np.linalg.solve(gallery @ gallery.T + rho / 2 * np.eye(60), right)
        z = np.maximum(c - delta / rho, 0)
        delta += rho * (z - c)
    assert_allclose(NRC(rho / 2).fit(gallery, labels).encode(probes), z.T, atol=1e-10)


@pytest.mark.parametrize("n_steps", [None, 1000])
def test_nrc_ends_at_non_negative_least_squares(task, n_steps):
    gallery, labels, probes = task
    codes = NRC(30.0, n_steps).fit(gallery, labels).encode(probes)
    assert_allclose(codes, [nnls(gallery.T, probe)[0] for probe in probes], atol=1e-7)


@given(st.integers(0, 10**6), st.sampled_from([0.5, 4.0, 30.0]))
@settings(max_examples=8)
def test_robust_src_is_the_lasso_beside_an_identity(blobs, seed, alpha):
    X, y = blobs(24, 50, 4, seed)
    gallery, labels, probes = X[:20], y[:20], X[20:]
    probes[:, 10:14] += 9
    identity = np.sqrt((gallery**2).sum(axis=1).mean()) * np.eye(50)
    codes, errors = np.hsplit(lasso_codes(np.vstack([gallery, identity]), probes, alpha), [20])
    model = RobustSRC(alpha, tol=1e-9, max_steps=10**5).fit(gallery, labels)
    assert_allclose(model.encode(probes), codes, atol=1e-5)
    expected = explained(gallery, labels, probes - errors @ identity, codes)
    assert_allclose(model.class_scores(probes), expected, atol=1e-4)


def test_robust_src_warns_when_it_stops_early(task):
    with pytest.warns(ConvergenceWarning):
        RobustSRC(max_steps=2).fit(*task[:2]).predict(task[2])


def test_robust_src_sees_through_corrupted_pixels(orl, rng):
    X, y = orl.X[:200, ::2, ::2].reshape(200, -1), orl.y[:200]
    probes = np.where(rng.random((100, 644)) < 0.5, rng.random((100, 644)), X[1::2])
    robust, plain = (m.fit(X[::2], y[::2]).score(probes, y[1::2]) for m in (RobustSRC(), SRC()))
    assert robust > 0.85 > 0.7 > plain


def test_esrc_is_the_lasso_over_samples_and_their_variations(blobs):
    X, y = blobs(36, 90, 6)
    gallery, labels, probes = X[:18], y[:18], X[30:]
    variations = gallery - np.tile(gallery.reshape(3, 6, 90).mean(axis=0), (3, 1))
    variations = unit_rows(variations) * np.sqrt((gallery**2).sum(axis=1).mean())
    codes, shared = np.hsplit(lasso_codes(np.vstack([gallery, variations]), probes, 20.0), [18])
    model = ESRC(20.0).fit(gallery, labels)
    assert shared.any()
    assert_allclose(model.encode(probes), codes, atol=1e-7)
    expected = explained(gallery, labels, probes - shared @ variations, codes)
    assert_allclose(model.class_scores(probes), expected, atol=1e-5)


def test_esrc_names_people_of_one_photo_by_the_variations_of_others(rng):
    people, lights = rng.normal(size=(30, 40)), 3 * rng.normal(size=(4, 40))

    def photos(who):
        return people[who] + rng.normal(size=(len(who), 4)) @ lights

    enrolled, others = np.arange(20), np.repeat(np.arange(20, 30), 3)
    gallery, probes, generic = people[enrolled], photos(enrolled), (photos(others), others)
    assert ESRC(generic=generic).fit(gallery, enrolled).score(probes, enrolled) == 1
    with pytest.warns(UserWarning, match="equals src"):
        alone = ESRC().fit(gallery, enrolled)
    assert_array_equal(alone.predict(probes), SRC().fit(gallery, enrolled).predict(probes))
    assert alone.score(probes, enrolled) < 0.7
    with pytest.raises(DataError, match="30 samples but 29 labels"):
        ESRC(generic=(generic[0], others[1:])).fit(gallery, enrolled)


@pytest.mark.parametrize(("method", "published"), [("crc", 0.937), ("src", 0.933)])
def test_eigenfaces_reach_the_published_accuracy_on_ar(data_dir, method, published):
    data = scipy.io.loadmat(data_dir / "AR_DAT.mat")
    chain = facerec.build(f"pca(n_components=300) + unit + {method}")
    chain.fit(data["NewTrain_DAT"].T, data["trainlabels"][0])
    accuracy = chain.score(data["NewTest_DAT"].T, data["testlabels"][0])
    assert accuracy == pytest.approx(published, abs=0.005)
