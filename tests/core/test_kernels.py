import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from facerec import kernels

seeds = st.integers(0, 2**32 - 1)
both_types = pytest.mark.parametrize("dtype", [np.float32, np.float64])


@both_types
@given(seeds, st.integers(1, 700), st.integers(1, 1500), st.sampled_from([0, 1000]))
def test_distances_and_neighbours_agree_with_scipy(dtype, seed, m, n, offset):
    rng = np.random.default_rng(seed)
    queries, gallery = ((rng.normal(size=(rows, 7)) + offset).astype(dtype) for rows in (m, n))
    queries[0] = gallery[0] = offset
    expected = cdist(queries, gallery, "sqeuclidean")
    assert_allclose(kernels.pairwise_distances(queries, gallery), expected, atol=1e-4)
    k = int(rng.integers(1, min(n, 130) + 1))
    distances, indices = kernels.nearest_neighbors(queries, gallery, k)
    assert distances.dtype == dtype
    assert_allclose(distances, np.sort(expected)[:, :k], atol=1e-4)
    assert_allclose(distances, np.take_along_axis(expected, indices, 1), atol=1e-4)


def test_bytes_do_not_wrap_and_ties_go_to_the_lower_index(rng):
    gallery = (rng.integers(0, 2, (200, 3)) * 255).astype(np.uint8)
    expected = cdist(gallery, gallery, "sqeuclidean")
    distances, indices = kernels.nearest_neighbors(gallery, gallery, 60)
    assert_array_equal(indices, np.argsort(expected, kind="stable")[:, :60])
    assert_array_equal(distances, np.sort(expected)[:, :60])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: kernels.nearest_neighbors(x, x, 5), "from 1 to"),
        (lambda x: kernels.nearest_neighbors(x, x[:, :2], 1), "columns differ"),
        (lambda x: kernels.nearest_neighbors(x * np.nan, x, 1), "NaN"),
        (lambda x: kernels.subset_products(x, x, np.full((4, 2), -1)), "from 0 to 3"),
        (lambda x: kernels.lasso(x, x, -1), "at least 0"),
        (lambda x: kernels.march(x, np.full((4, 4), -1), x, np.zeros((4, 4)), 1), "repeats"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call(np.eye(4))


@both_types
@pytest.mark.parametrize("kind", kernels.GRAPH_KINDS)
def test_heat_kernel_weights_match_the_formula(rng, dtype, kind):
    samples = rng.normal(size=(300, 4)).astype(dtype)
    labels = rng.integers(0, 70, 300)
    squared = cdist(samples, samples, "sqeuclidean")
    allowed = ~np.eye(300, dtype=bool) & ((labels[:, None] == labels) | (kind != "class"))
    masked = np.where(allowed, squared, np.inf)
    joined = allowed & (masked < 1 if kind == "radius" else masked <= np.sort(masked)[:, [2]])
    graph = kernels.heat_kernel_graph(
        samples, kind, labels=labels, n_neighbors=3, radius=1, width=2
    )
    assert_allclose(graph.toarray(), np.exp(-squared / 2) * (joined | joined.T), atol=1e-5)


def test_duplicates_are_neighbours_but_no_point_is_its_own():
    distances, indices = kernels.mutual_neighbors(np.ones((3, 2)), 3)
    assert_array_equal(indices, [[1, 2, -1], [0, 2, -1], [0, 1, -1]])
    assert_array_equal(distances, [[0, 0, np.inf]] * 3)


@both_types
@given(seeds, st.integers(1, 6), st.integers(1, 8))
def test_marching_is_dijkstra_from_the_probe(dtype, seed, n_starts, degree):
    rng = np.random.default_rng(seed)
    n, size = 80, 25
    gallery, probes = rng.normal(size=(n, 3)).astype(dtype), rng.normal(size=(3, 3)).astype(dtype)
    lengths, ends = kernels.mutual_neighbors(gallery, degree)
    distances, nearest = kernels.nearest_neighbors(probes, gallery, size)
    paths, nodes = kernels.march(lengths, ends, distances, nearest, n_starts)
    for i in range(len(probes)):
        graph = np.zeros((n + 1, n + 1))
        np.put_along_axis(graph[:n], ends, lengths, axis=1)
        graph[n, nearest[i, :n_starts]] = distances[i, :n_starts]
        expected = dijkstra(sparse.csr_array(graph), indices=n)[:n]
        reached = min(size, np.isfinite(expected).sum())
        assert len(set(nodes[i])) == size
        assert_allclose(paths[i, :reached], np.sort(expected)[:reached], rtol=1e-5)
        assert_allclose(paths[i, :reached], expected[nodes[i, :reached]], rtol=1e-5)
        if reached < size:
            assert nodes[i, reached] == next(j for j in nearest[i] if np.isinf(expected[j]))


def test_a_march_that_cannot_run_dry_needs_only_its_starts(rng):
    gallery, probes = rng.normal(size=(60, 3)), rng.normal(size=(20, 3))
    graph = kernels.mutual_neighbors(gallery, 11)
    few, all_ = (kernels.nearest_neighbors(probes, gallery, k) for k in (3, 12))
    assert_array_equal(kernels.march(*graph, *few, 3, 12), kernels.march(*graph, *all_, 3))
    with pytest.raises(ValueError, match="ran dry"):
        kernels.march(*kernels.mutual_neighbors(gallery, 1), *few, 3, 40)


def test_a_marched_gallery_refuses_arrays_that_do_not_fit(rng):
    samples, classes = rng.normal(size=(9, 4)), np.arange(9) // 3
    gram, graph = samples @ samples.T, kernels.mutual_neighbors(samples, 4)
    with pytest.raises(ValueError, match="disagree"):
        kernels.MarchedGallery(samples, gram[:8, :8], classes, samples, graph)
    gallery = kernels.MarchedGallery(samples, gram, classes, samples, graph)
    for points, size, cause in (
        (samples[:2], 4, "fit"),
        (samples, 10, "fit"),
        (samples * np.nan, 4, "finite"),
    ):
        with pytest.raises(ValueError, match=cause):
            gallery.scores(samples, points, 2, 2, size, 0.1)


@both_types
def test_subset_products_and_grams(rng, dtype):
    gallery, probes = (rng.normal(size=(n, 1100)).astype(dtype) for n in (50, 90))
    subsets = rng.integers(0, 50, (90, 7))
    atoms = gallery[subsets].astype(float)
    products = kernels.subset_products(probes, gallery, subsets)
    assert_allclose(products, np.einsum("pad,pd->pa", atoms, probes), atol=1e-3)
    grams = kernels.subset_grams(kernels.gram(gallery), subsets)
    assert_allclose(grams, atoms @ atoms.mT, atol=2e-3)


def test_residual_scores_are_the_share_that_each_class_explains(rng):
    atoms, probes = rng.normal(size=(9, 20)), rng.normal(size=(4, 20))
    codes, classes = rng.normal(size=(4, 9)), np.arange(9) % 3
    energies = (probes**2).sum(axis=1)
    scores = kernels.residual_scores(atoms @ atoms.T, probes @ atoms.T, codes, energies, classes, 4)
    for c in range(3):
        residuals = ((probes - (codes * (classes == c)) @ atoms) ** 2).sum(axis=1)
        assert_allclose(scores[:, c], 1 - residuals / energies, atol=1e-5)
    assert (scores.argmin(axis=1) == 3).all()


def search(seed):
    samples = np.random.default_rng(seed).normal(size=(1500, 16))
    return kernels.nearest_neighbors(samples, samples, 2)[1].sum()


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def test_several_callers_at_once_agree_and_leave_blas_as_it_was():
    before = blas_threads()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(search, range(8))) == list(map(search, range(8)))
    assert blas_threads() == before


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_kernels_run_after_a_fork():
    expected = search(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(search, [0]).get(timeout=60) == expected


def test_threads_never_multiply():
    inside = kernels.map_blocks(lambda _: (kernels.thread_count(), max(blas_threads())), 8, 1)
    assert set(inside) == {(1, 1)}
    with threadpool_limits(1):
        assert kernels.thread_count() == 1


def test_an_error_in_a_block_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        kernels.map_blocks(lambda rows: 1 // (rows.start - 5), 8, 1)


def test_one_librarys_lone_thread_does_not_slow_the_rest():
    usual, libraries = kernels.thread_count(), ThreadpoolController().select(user_api="blas")
    numpys = [blas.filepath for blas in libraries.lib_controllers if "numpy" in blas.filepath]
    others = [blas.filepath for blas in libraries.lib_controllers if blas.filepath not in numpys]
    if not numpys or not others:
        pytest.skip("NumPy has no BLAS of its own here")
    with libraries.select(filepath=others).limit(limits=1):
        assert kernels.thread_count() == usual
