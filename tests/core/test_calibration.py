import numpy as np
import pytest

import facerec
from facerec.kernels import blur, resize
from facerec.recognition.background import background


def calibrated(text, X, y):
    state = facerec.Recognizer.train(facerec.Dataset(X, y), text)._state
    order = np.argsort(state.gallery.labels)
    chain = facerec.build(text).fit(X, y)
    return chain, lambda probes: state.scores(state.encoder(probes), probes)[:, order]


def embeddings(rng, people, each):
    """Like deep features: a part common to all, a person's own, and noise."""
    labels = np.arange(people).repeat(each)
    return 1.5 + rng.normal(size=(people, 32))[labels] + 0.4 * rng.normal(
        size=(len(labels), 32)
    ), labels


@pytest.mark.parametrize("text", ["auto", "nn(metric='euclidean')", "unit + pca"])
def test_a_score_is_the_share_of_strangers_who_match_worse(rng, text):
    chain, scores = calibrated(text, *embeddings(rng, 60, 4))
    strangers = embeddings(rng, 1000, 1)[0]
    found = scores(strangers)
    assert 0 <= found.min() <= found.max() <= 1
    ranked = np.take_along_axis(found, chain.class_scores(strangers).argsort(axis=1), axis=1)
    assert (np.diff(ranked, axis=1) >= 0).all()
    assert 0.25 <= np.mean(found.max(axis=1) >= 0.5) <= 0.65
    assert np.mean(found.max(axis=1) >= 0.99) <= 0.02


@pytest.mark.parametrize(("people", "least_named"), [(1, 0.4), (2, 0.7), (3, 0.8)])
def test_tiny_galleries_of_vectors(rng, people, least_named):
    named, accepted = [], []
    for _ in range(20):
        X, y = embeddings(rng, people, 10)
        scores = calibrated("auto", X[::2], y[::2])[1]
        named.append(scores(X[1::2]).max(axis=1) >= 0.99)
        accepted.append(scores(embeddings(rng, 100, 1)[0]).max(axis=1) >= 0.99)
    assert np.mean(accepted) <= 0.02
    assert np.mean(named) >= least_named


@pytest.mark.parametrize("text", ["auto", "nn(metric='euclidean')"])
def test_one_vector_matches_only_itself(rng, text):
    X = embeddings(rng, 50, 1)[0]
    best = calibrated(text, X[:1], ["a"])[1](X)[:, 0]
    assert best[0] >= 0.99 > best[1:].max()


@pytest.mark.parametrize(("people", "least_named"), [(1, 0.4), (2, 0.7), (6, 0.8)])
def test_known_faces_are_named_and_strangers_are_not(orl, people, least_named):
    named, accepted = [], []
    for start in (0, 13, 26):
        enrolled = np.isin(orl.y, np.unique(orl.y)[start : start + people])
        own = orl.take(enrolled)
        chain, scores = calibrated("auto", own.X[::2], own.y[::2])
        found = scores(own.X[1::2])
        right = chain.classes_[found.argmax(axis=1)] == own.y[1::2]
        named.append(right & (found.max(axis=1) >= 0.99))
        accepted.append(scores(orl.X[~enrolled][::6]).max(axis=1) >= 0.99)
    assert np.mean(np.concatenate(accepted)) <= 0.02
    assert np.mean(np.concatenate(named)) >= least_named


@pytest.mark.parametrize(
    "text", ["auto", "unit + jslr", "unit + lda", "lbp", "nn(metric=['cosine', 'euclidean'])"]
)
def test_noise_and_blanks_are_unknown_with_any_chain(orl, rng, text):
    scores = calibrated(text, orl.X[:60:2], orl.y[:60:2])[1]
    noise = rng.random((20, 56, 46), np.float32)
    blanks = np.ones_like(noise[:3]) * np.float32([0, 0.5, 1])[:, None, None]
    assert scores(np.concatenate([noise, blur(noise, 2.0), blanks])).max() < 0.01
    assert np.median(scores(orl.X[1:60:2]).max(axis=1)) > 0.5


@pytest.mark.parametrize("size", [(56, 46), (112, 92), (24, 24)])
def test_the_background_holds_nobody_from_orl_when_the_gallery_does(orl, size):
    everybody = resize(orl.X, *size)

    def closest(gallery):
        rows = [images.reshape(len(images), -1) for images in (background(gallery), everybody)]
        return np.corrcoef(*rows)[: -len(everybody), -len(everybody) :].max()

    assert closest(everybody[:3]) < 0.9
    assert closest(everybody[:3, ::-1]) > 0.99


def test_a_chain_that_cannot_refuse_strangers_says_so(orl, caplog):
    scores = calibrated("unit + jslr", orl.X[:30], orl.y[:30])[1]
    assert "nearly every face will be unknown" in caplog.text
    assert scores(orl.X[30:]).max() < 0.99
