import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn import decomposition, discriminant_analysis, linear_model

import facerec
from facerec import linalg, registry
from facerec.kernels import heat_kernel_graph
from facerec_baselines import DLSR, LDA, LPP, PCA, RFS, RR, UDFS, SparseLDA, SparseLPP
from facerec_baselines.sparse_eigen import sparsify

tall_and_wide = pytest.mark.parametrize(("n", "d"), [(60, 12), (24, 50)])


def angle(rows, other_rows):
    return scipy.linalg.subspace_angles(rows.T, other_rows.T).max()


def never_rises(history):
    return len(history) > 1 and (np.diff(history) <= 1e-9 * abs(history[0])).all()


@tall_and_wide
def test_pca_agrees_with_scikit_learn(blobs, n, d):
    X, _ = blobs(n, d)
    ours, theirs = PCA(5).fit(X), decomposition.PCA(5, svd_solver="full").fit(X)
    assert_allclose(np.abs(ours.transform(X)), np.abs(theirs.transform(X)), atol=1e-8)
    assert_allclose(ours.explained_variance_, theirs.explained_variance_)
    assert len(PCA(None).fit(X).components_) == min(n - 1, d)


@pytest.mark.parametrize("limit", ["_SMALL", "_GRAM_UP_TO"])
@pytest.mark.parametrize("n", [150, 300])
def test_pca_by_iteration_finds_the_leading_components(rng, monkeypatch, limit, n):
    X = rng.normal(size=(n, 200)) * 0.9 ** np.arange(200) + 5
    exact = PCA(10).fit(X)
    monkeypatch.setattr(linalg, limit, 100)
    iterated = PCA(10).fit(X)
    assert 0 < np.abs(iterated.components_ - exact.components_).max() < 1e-3


def test_lda_without_shrinkage_is_fishers(blobs):
    X, y = blobs()
    oracle = discriminant_analysis.LinearDiscriminantAnalysis().fit(X, y).scalings_.T
    for ours, theirs in zip(LDA(shrinkage=0).fit(X, y).components_, oracle, strict=True):
        assert angle(ours[None], theirs[None]) < 1e-6


def test_lpp_without_shrinkage_solves_its_eigenproblem(blobs):
    X, _ = blobs()
    X -= X.mean(axis=0)
    W = heat_kernel_graph(X, "knn", n_neighbors=10).toarray()
    D = np.diag(W.sum(axis=1))
    oracle = scipy.linalg.eigh(X.T @ (D - W) @ X, X.T @ D @ X)[1][:, :3].T
    assert angle(LPP(3, shrinkage=0).fit(X).components_, oracle) < 1e-6


@tall_and_wide
def test_rr_is_ridge_regression(blobs, n, d):
    X, y = blobs(n, d)
    oracle = linear_model.Ridge(3.0).fit(X, np.eye(4)[y])
    assert_allclose(RR(3.0).fit(X, y).components_, oracle.coef_, atol=1e-10)


@pytest.mark.parametrize(("n", "d"), [(40, 6), (12, 15)])
def test_rfs_falls_to_the_optimum_of_a_general_solver(blobs, n, d):
    X, y = blobs(n, d, 3)

    def objective(flat, smoothing=1e-10):
        W = flat.reshape(d, 3)
        errors, rows = ((X @ W - np.eye(3)[y]) ** 2).sum(axis=1), (W**2).sum(axis=1)
        return np.sqrt(errors + smoothing).sum() + 3 * np.sqrt(rows + smoothing).sum()

    model = RFS(3.0, pca=None, tol=1e-9, max_iter=5000).fit(X, y)
    assert never_rises(model.objective_history_)
    reached = objective(model.components_.T, 0)
    assert reached == pytest.approx(model.objective_history_[-1])
    assert reached == pytest.approx(minimize(objective, np.zeros(3 * d)).fun, rel=1e-3)


def test_udfs_minimises_its_local_scatter_over_orthonormal_columns(blobs):
    X, _ = blobs()
    distances, neighbours = facerec.kernels.mutual_neighbors(X, 5)
    M = np.zeros((12, 12))
    for i, row in enumerate(neighbours):
        local = X[[i, *row]] - X[[i, *row]].mean(axis=0)
        M += local.T @ np.linalg.solve(local @ local.T + 1e-3 * distances.mean() * np.eye(6), local)
    dense, sparse = (UDFS(3, gamma, pca=None, tol=1e-9).fit(X) for gamma in (0, 1))
    assert angle(dense.components_, np.linalg.eigh(M)[1][:, :3].T) < 1e-6
    assert never_rises(sparse.objective_history_)
    assert_allclose(sparse.components_ @ sparse.components_.T, np.eye(3), atol=1e-9)
    assert (np.linalg.norm(sparse.components_, axis=0) < 1e-3).sum() >= 6


@pytest.mark.parametrize(("sparse", "dense"), [(SparseLDA, LDA), (SparseLPP, LPP)])
def test_sparse_projections_reduce_to_the_dense_ones(blobs, sparse, dense):
    X, y = blobs(80, 20)
    X -= X.mean(axis=0)
    unpenalised = sparse(shrinkage=0.1, alpha=0, pca=None).fit(X, y)
    assert_allclose(
        np.abs(unpenalised.components_),
        np.abs(dense(shrinkage=0.1).fit(X, y).components_),
        atol=1e-8,
    )
    penalised = sparse(shrinkage=0.1, alpha=0.2, pca=None, tol=1e-6).fit(X, y)
    assert never_rises(penalised.objective_history_)
    assert penalised.components_.any(axis=1).all()
    assert (penalised.components_[:, 6:] == 0).mean() > 0.7


@pytest.mark.parametrize(
    "name", [e.record.name for e in registry.installed() if e.load().takes == "vectors"]
)
def test_defaults_recognise_real_faces(orl, name):
    X, y = orl.X[:200, ::2, ::2], orl.y[:200]
    chain = facerec.build(f"unit + {name}").fit(X[::2], y[::2])
    assert chain.score(X[1::2], y[1::2]) > 0.88


def test_uncentred_pca_has_the_same_axes_and_keeps_zero_at_zero(blobs):
    X = blobs()[0] + 5
    centred, uncentred = PCA(5).fit(X), PCA(5, center=False).fit(X)
    assert_allclose(uncentred.transform(X), X @ centred.components_.T)
    with pytest.raises(facerec.UsageError, match="center"):
        PCA(center="no").fit(X)


@pytest.mark.parametrize(
    ("chain", "centred"),
    [
        ("pca + unit + src", False),
        ("pca + crc", False),
        ("pca(center=True) + src", True),
        ("pca + unit + nn", True),
        ("pca + lda + src", True),
        ("pca", True),
    ],
)
def test_pca_keeps_the_origin_only_before_a_coder(blobs, chain, centred):
    X, y = blobs()
    assert facerec.build(chain).fit(X, y).steps[0][1].mean_.any() == centred


def test_whitened_components_have_unit_variance(blobs):
    assert_allclose(PCA(5, whiten=True).fit_transform(blobs()[0]).var(axis=0, ddof=1), 1)


def scatters(X, y):
    means = np.array([X[y == c].mean(axis=0) for c in np.unique(y)])[y]
    between, within = means - X.mean(axis=0), X - means
    return between.T @ between, within.T @ within


def shrunk(scatter, shrinkage):
    return scatter + shrinkage * np.linalg.eigvalsh(scatter).mean() * np.eye(len(scatter))


def graph_scatters(X, y):
    W = heat_kernel_graph(X, "class", labels=y, n_neighbors=10, width=9.0).toarray()
    D = np.diag(W.sum(axis=1))
    return X.T @ D @ X, X.T @ (D - W) @ X


@pytest.mark.parametrize(
    ("model", "pair"), [(LDA(3, 0.5), scatters), (LPP(3, width=9.0, shrinkage=0.5), graph_scatters)]
)
def test_shrunk_methods_solve_their_eigenproblems(blobs, model, pair):
    X, y = blobs(62)
    wanted, unwanted = pair(X - X.mean(axis=0), y)
    oracle = scipy.linalg.eigh(wanted, shrunk(unwanted, 0.5))[1][:, :-4:-1].T
    assert_allclose(np.abs(model.fit(X, y).components_), np.abs(oracle), atol=1e-9)


@pytest.mark.parametrize(
    ("model", "pair"),
    [(SparseLDA(3), scatters), (SparseLPP(3, width=9.0), graph_scatters)],
)
def test_sparse_projections_end_optimal(blobs, model, pair):
    X, y = blobs(62)
    X += 0.5
    model.set_params(shrinkage=0.5, alpha=0.2, pca=None, tol=1e-7, max_iter=10**4).fit(X, y)
    wanted, unwanted = pair(X, y)
    unwanted = shrunk(unwanted, 0.5)
    dense = scipy.linalg.eigh(wanted, unwanted)[1][:, :-4:-1].T
    bound = 0.2 * np.abs(dense @ wanted).max(axis=1).min()
    B = sparsify(wanted, unwanted, dense, 0.2, 1e-7, 10**4)[0]
    assert_allclose(np.abs(model.components_), np.abs(B), atol=1e-5)
    # The rows come back rescaled, so the best lengths and the best A are found again first.
    pull = np.linalg.solve(np.linalg.cholesky(unwanted), wanted)
    for _ in range(200):
        targets = scipy.linalg.polar(B @ pull.T)[0] @ pull
        fitted = B @ (wanted + unwanted)
        B *= ((np.vecdot(B, targets) - bound * np.abs(B).sum(1)) / np.vecdot(B, fitted))[:, None]
    slopes = targets - fitted
    assert 0.2 < np.mean(B == 0) < 0.9
    assert_allclose(slopes[B != 0], bound * np.sign(B[B != 0]), rtol=1e-3)
    assert np.abs(slopes).max() < 1.001 * bound


def test_udfs_ends_where_its_objective_is_flat(blobs):
    X, _ = blobs()
    model = UDFS(3, 0.02, pca=None, tol=1e-13, max_iter=2000).fit(X)
    W, M = model.components_.T, model.local_scatter(X)
    lengths = np.linalg.norm(W, axis=1, keepdims=True)
    gradient = 2 * M @ W + 0.02 * np.trace(M) / 12 * W / lengths
    kept = lengths[:, 0] > 1e-3
    assert kept.sum() > 3
    assert_allclose(gradient[kept], (W @ W.T @ gradient)[kept], atol=1e-3)


@pytest.mark.parametrize(
    ("method", "chosen", "power"), [(RFS, "gamma_", 1), (DLSR, "alpha_", 2), (RR, "alpha_", 2)]
)
def test_automatic_penalties_follow_the_scale_of_the_data(blobs, method, chosen, power):
    X, y = blobs()
    small, large = (getattr(method().fit(X * scale, y), chosen) for scale in (1, 256))
    assert large == pytest.approx(256**power * small)


@pytest.mark.parametrize(("method", "chosen"), [(LDA, "strength_"), (RR, "alpha_")])
def test_the_search_regularises_noise_more_than_structure(rng, method, chosen):
    labels = np.arange(80) % 4
    noisy = rng.normal(size=(80, 60)) + 0.6 * rng.normal(size=(4, 60))[labels]
    structured = noisy * np.geomspace(0.01, 1, 60)
    structured[:, 30:] = rng.normal(size=(80, 30))
    weak, strong = (getattr(method().fit(X / X.std(), labels), chosen) for X in (structured, noisy))
    assert strong > 3 * weak


def test_the_search_makes_directions_sparse_where_few_features_matter(rng):
    labels, noise = np.arange(80) % 4, rng.normal(size=(80, 150))
    few, all_ = noise + 2.5 * np.eye(150)[labels], noise + 0.25 * rng.normal(size=(4, 150))[labels]
    sparse, dense = (SparseLDA(3, 5.0, pca=None).fit(X, labels).alpha_ for X in (few, all_))
    assert sparse > 0.2 > dense
