import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

import facerec


def test_the_class_that_most_blocks_name_wins(rng):
    gallery, probes = rng.random((5, 9, 7)), rng.random((200, 9, 7))
    chain = facerec.build("blocks(classifier=nn(metric=euclidean), grid=(3, 2))")
    scores = chain.fit(gallery, np.arange(5)).class_scores(probes)
    votes = np.zeros((200, 5))
    for rows in slice(0, 3), slice(3, 6), slice(6, 9):
        for columns in slice(0, 3), slice(3, 7):
            parts = (x[:, rows, columns].reshape(len(x), -1) for x in (probes, gallery))
            votes += np.eye(5)[cdist(*parts).argmin(axis=1)]
    assert_array_equal(np.floor(scores * 6.5 + 1e-9), votes)


def test_a_tied_vote_goes_to_the_nearer_class_and_a_black_block_abstains():
    gallery = np.array([[[0, 0]], [[1, 1]], [[5, 5]]], float)
    chain = facerec.build("blocks(classifier=nn(metric=euclidean), grid=(1, 2))")
    chain.fit(gallery, [0, 1, 2])
    assert_array_equal(chain.predict(np.array([[[0.4, 1]], [[0, 0.6]]])), [1, 0])
    gallery = np.tile(np.eye(2)[:, :, None], 3)
    chain = facerec.build("blocks(classifier=nn, grid=(1, 3))").fit(gallery, [0, 1])
    assert chain.predict(gallery[1:] * [0, 0, 1]) == [1]


@pytest.mark.parametrize("voter", ["unit + crc", "pca(n_components=30)", "lbp + nn"])
def test_an_occlusion_costs_only_the_blocks_that_it_covers(orl, rng, voter):
    gallery, labels, probes = orl.X[:200:2], orl.y[:200:2], orl.X[1:200:2].copy()
    probes[:, 14:28] = rng.random((100, 14, 46)) * 4
    assert (
        facerec.build(f"blocks(classifier={voter})").fit(gallery, labels).score(probes, labels)
        > 0.8
    )
    assert facerec.build("unit + crc").fit(gallery, labels).score(probes, labels) < 0.5


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("grid=4", "rows and columns"),
        ("grid=(0, 2)", "at least 1"),
        ("grid=(57, 2)", "too small"),
        ("classifier=3", "must be a chain"),
        ("classifier=srx", "no method named"),
    ],
)
def test_bad_settings_are_refused(orl, setting, cause):
    with pytest.raises(facerec.UsageError, match=cause):
        facerec.build(f"blocks({setting})").fit(orl.X[:20], orl.y[:20])
