"""LFW's protocol."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import facerec
from facerec import DataError, Dataset, LeftOut
from facerec.evaluation.verification import best_threshold

FOLDS, EACH = 4, 6
SPY = """
import numpy as np
import facerec

SEEN = []

class Spy(facerec.FeatureExtractor):
    def fit(self, X, y):
        self.check_training(X, y)
        SEEN.append(set(X[:, 0]))
        return self
    def transform(self, X):
        return self.check_probes(X)

class Social(facerec.Classifier):
    def fit(self, X, y):
        self.samples_ = self.check_training(X, y, min_classes=2)[0]
        return self
    def class_scores(self, X):
        return -np.linalg.norm(X[:, None] - self.samples_, axis=2)

@facerec.hookimpl
def facerec_feature_extractors():
    return [facerec.Record("spy", "", "spying:Spy")]

@facerec.hookimpl
def facerec_classifiers():
    return [facerec.Record("social", "", "spying:Social")]
"""


@pytest.fixture
def data(rng):
    """Each person has photos 2 and 7, so their numbers are not their places."""
    people = np.repeat(np.arange(FOLDS * EACH), 2)
    samples = rng.normal(size=(FOLDS * EACH, 12))[people] + 0.8 * rng.normal(size=(len(people), 12))
    names = [f"P{p}/P{p}_{7 if row % 2 else 2:04d}.jpg" for row, p in enumerate(people)]
    return Dataset(samples, [f"P{p}" for p in people], names)


@pytest.fixture
def listed(tmp_path):
    """The file, and the two rows of each of its pairs."""
    lines, rows = [f"{FOLDS}\t{EACH}"], []
    for people in np.arange(FOLDS * EACH).reshape(FOLDS, EACH):
        strangers = list(zip(people, np.roll(people, 1), strict=True))
        lines += [f"P{p}\t2\t7" for p in people] + [f"P{p}\t2\tP{q}\t7" for p, q in strangers]
        rows += [(2 * p, 2 * p + 1) for p in people] + [(2 * p, 2 * q + 1) for p, q in strangers]
    (path := tmp_path / "pairs.txt").write_text("\r\n".join(lines))
    return path, np.array(rows)


def test_cosines_are_judged_by_a_threshold_from_the_other_folds(data, listed):
    path, rows = listed
    unit = data.X / np.linalg.norm(data.X, axis=1, keepdims=True)
    cosines = (unit[rows[:, 0]] * unit[rows[:, 1]]).sum(axis=1)
    same, folds = data.y[rows[:, 0]] == data.y[rows[:, 1]], np.repeat(range(FOLDS), 2 * EACH)
    result = facerec.evaluate(data, "nn", pairs=path).best
    assert result.scores == pytest.approx(cosines)
    assert result.auc == pytest.approx(roc_auc_score(same, cosines))
    for fold, threshold in enumerate(result.thresholds):
        assert threshold == pytest.approx(
            best_threshold(cosines[folds != fold], same[folds != fold])
        )
        assert result.accuracies[fold] == ((cosines > threshold) == same)[folds == fold].mean()
    assert 0.7 < result.accuracy < 1


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), min_size=1, max_size=20))
def test_no_threshold_beats_the_best(pairs):
    scores, same = map(np.array, zip(*pairs, strict=True))
    right = [
        ((scores > cut) == same).sum() for cut in (best_threshold(scores, same), *range(-1, 7))
    ]
    assert right[0] == max(right)


def test_any_chain_runs_and_learns_nothing_from_the_fold_it_judges(data, listed, install_plugin):
    install_plugin("spying", SPY)
    path, rows = listed
    methods = ["spy", "social", "unit + src", "pca(n_components=[8, 11])", "auto", "gabor"]
    verification = facerec.evaluate(data, methods, pairs=path)
    assert [result.auc > 0.75 for result in verification.finished] == [True] * 5
    assert "needs images" in verification.to_json()["results"][-1]["error"]
    seen = __import__("spying").SEEN
    for fitted, judged in zip(seen, rows.reshape(FOLDS, -1), strict=True):
        assert len(fitted) == 4 * EACH
        assert not fitted & set(data.X[judged, 0])


def test_a_pair_without_a_face_is_a_wrong_answer(data, listed):
    path, rows = listed
    rest, lost = data.take(slice(1, None)), [LeftOut(data.names[0], "no face", "P0")]
    verification = facerec.evaluate(
        Dataset(rest.X, rest.y, rest.names, None, lost), "nn", pairs=path
    )
    assert not verification.best.right[(rows == 0).any(axis=1)].any()
    assert "missing in 2 pairs" in verification.notes[0]
    with pytest.raises(DataError, match="lack 1 photo of the pairs: P0 2"):
        facerec.evaluate(rest, "nn", pairs=path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must begin"),
        ("1100\nA 1 2", "must begin"),
        ("999999999 999999999\nA 1 2", "and has 1"),
        ("2 1\nA 1 2\nA 1 B 1\nA x 2\nA 1 B 1", "Line 4"),
        ("2 1\nA 1 2\nA 1 3\nA 1 B 2\nA 1 B 1", "Each fold"),
    ],
)
def test_a_bad_list_is_refused_before_the_data_are_read(tmp_path, text, message):
    (path := tmp_path / "pairs.txt").write_text(text)
    with pytest.raises(DataError, match=message):
        facerec.evaluate("no such data", "nn", pairs=path)
