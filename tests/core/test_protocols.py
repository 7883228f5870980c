"""Shots, folds, corruptions, and several settings in one call."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import facerec
from facerec import Dataset, LeftOut, UsageError
from facerec.evaluation.corruption import Corruption, unrelated_picture
from facerec.evaluation.splits import Splitter, digests
from facerec.evaluation.trial import Bench


def evaluate(*args, **options):
    return facerec.evaluate(*args, resume=False, **options)


@pytest.fixture(scope="module")
def faces(orl):
    """Six people with ten shots each, named "s1/1" to "s6/10", in a shuffled order."""
    few = orl.take(np.random.default_rng(0).permutation(60))
    return Dataset(few.X[:, ::2, ::2], few.y, few.names)


def shots_of(data, rows):
    """The distinct sets of shots that the people have in these rows."""
    numbers = np.array([int(name.partition("/")[2]) for name in data.names[rows]])
    return {tuple(sorted(numbers[data.y[rows] == person])) for person in set(data.y)}


@pytest.mark.parametrize(
    ("shots", "train", "test"),
    [("1-3:9-10", (1, 2, 3), (9, 10)), ("2, 4-10", (2, *range(4, 11)), (1, 3))],
)
def test_shots_follow_the_names_and_not_the_rows(faces, shots, train, test):
    [split] = evaluate(faces, "nn", shots=shots).best.splits
    assert (shots_of(faces, split.train), shots_of(faces, split.test)) == ({train}, {test})


def test_a_photo_without_a_face_keeps_its_place_among_the_shots(faces):
    kept = faces.take(~np.isin(faces.names, ["s1/1", "s1/3"]))
    lost = [LeftOut(name, "no face", "s1") for name in ("s1/1", "s1/3")]
    evaluation = evaluate(Dataset(kept.X, kept.y, kept.names, left_out=lost), "nn", shots="1-2:3-4")
    [split] = evaluation.best.splits
    assert shots_of(kept, split.train) == {(2,), (1, 2)}
    assert (shots_of(kept, split.test), len(split.missed)) == ({(4,), (3, 4)}, 1)
    answers = list(evaluation.answer_records())
    assert (len(answers), answers[-1]["label"], answers[-1]["rank"]) == (12, "s1", None)


def test_the_same_shots_are_drawn_for_everyone(faces):
    splits = evaluate(faces, "nn", shots="same", train_per_class=3, repeats=5).best.splits
    drawn = [shots_of(faces, split.train) for split in splits]
    assert [len(one) for one in drawn] == [1] * 5
    assert len(set.union(*drawn)) > 3


@given(st.lists(st.integers(1, 7), min_size=1, max_size=5), st.integers(2, 5), st.integers(0, 99))
def test_folds_are_stratified_and_probe_each_image_once(sizes, count, seed):
    rng = np.random.default_rng(seed)
    sizes = np.array([*sizes, 5])
    labels = np.repeat(np.arange(len(sizes)), sizes)
    rows = np.append(np.arange(len(labels)), len(labels) - 1)
    data = Dataset(rng.normal(size=(len(labels), 3))[rows], labels[rows])
    splits = Splitter(data).folds(count, 1, seed)
    probed = np.concatenate([split.test for split in splits])
    assert sorted(probed) == np.flatnonzero(sizes[data.y] > 1).tolist()
    for split in splits:
        assert set(data.y[split.train]) == set(labels)
        assert not set(data.groups[split.train]) & set(data.groups[split.test])
        each = np.bincount(data.y[np.unique(data.groups[split.test])], minlength=len(sizes))
        assert (abs(each - sizes / count) < 1).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shots": "1-5:5-9"}, "on shot 5"),
        ({"shots": "3-1"}, "counted from 1"),
        ({"shots": "0"}, "counted from 1"),
        ({"shots": "1-" + "9" * 5000}, "counted from 1"),
        ({"shots": "1-999999999"}, "nothing to test on"),
        ({"shots": "1", "folds": 2}, "together"),
        ({"folds": 2, "train_per_class": [2]}, "together"),
        ({"folds": 61}, "60 at most"),
        ({"pairs": "pairs.txt", "noise": 0.5}, "together"),
        ({"picture": "x.png"}, "--paste"),
        ({"noise": [0.5, 2]}, "from 0 to 1"),
        ({"train_per_class": [2, 10]}, "9 at most"),
        ({"train_per_class": 10**30}, "at most 1,000,000,000"),
        ({"methods": ["A=nn", "A=lda"]}, "Two methods"),
    ],
)
def test_bad_settings_are_refused_before_any_fit(faces, monkeypatch, options, message):
    monkeypatch.delattr(Bench, "run")
    with pytest.raises(UsageError, match=message):
        evaluate(faces, **{"methods": "nn"} | options)


@pytest.mark.parametrize("shape", [(3, 20, 10), (3, 20, 10, 3)])
def test_each_corruption_changes_its_share_of_the_pixels(shape, tmp_path, rng):
    images = (0.1 + 0.1 * rng.random(shape)).astype(np.float32)
    Image.new("RGB", (7, 9), "white").save(tmp_path / "white.png")
    for picture in unrelated_picture(None), unrelated_picture(tmp_path / "white.png"):
        for kind, pixels in ("occlude", 8), ("noise", 40), ("paste", 36):
            spoiled = Corruption(kind, 0.2).apply(images, digests(images), 0, picture)
            changed = (spoiled != images).reshape(3, 200, -1).any(axis=2)
            assert changed.sum(axis=1).tolist() == [pixels] * 3
            assert 0 <= spoiled.min() < spoiled.max() <= 1
    assert spoiled[spoiled != images] == pytest.approx(1)


def test_a_study_equals_its_settings_run_alone_and_fits_once_for_all_levels(faces, monkeypatch):
    fits, original = [], Bench._trial
    monkeypatch.setattr(Bench, "_trial", lambda *args: fits.append(1) or original(*args))
    data, options = {"a": faces, "b": faces.take(slice(45))}, {"repeats": 2, "dimensions": [2]}
    levels = {"noise": [0, 0.5], "paste": 0.3, "occlude": [0.4]}
    study = evaluate(data, {"P": "pca"}, train_per_class=[1, 3], **levels, **options)
    assert (len(study), len(fits)) == (16, 8)
    for evaluation in study:
        setting = evaluation.setting
        assert study.at(**setting) is evaluation
        alone = evaluate(data[setting.pop("data")], "pca", **setting, **options).best
        for one, other in zip(evaluation["P"].trials, alone.trials, strict=True):
            assert np.array_equal(one.ranks, other.ranks)
            assert np.array_equal(one.hits, other.hits)
    assert len({result.accuracy for result in study.results}) > 8
    assert study.to_json()["protocol"]["train_per_class"] is None
    with pytest.raises(UsageError, match="8 of the 16"):
        study.at(data="a")


def test_a_method_that_fails_at_one_size_finishes_at_the_others(faces):
    small, large = evaluate(faces, "pca(n_components=[2, 3])", train_per_class=[1, 3], repeats=2)
    assert small.best is None
    assert large.best.accuracy > 0.5


def test_saved_splits_let_another_tool_give_the_saved_answers(faces):
    evaluation = evaluate(faces, "Near=nn", train_per_class=1, repeats=2)
    splits, answers = list(evaluation.split_records()), list(evaluation.answer_records())
    for number in 1, 2:
        train, test = (
            [r["row"] - 1 for r in splits if (r["split"], r["side"]) == (number, side)]
            for side in ("train", "test")
        )
        named = facerec.build("nn").fit(faces.X[train], faces.y[train]).predict(faces.X[test])
        own = [record for record in answers if record["split"] == number]
        assert [record["answer"] for record in own] == named.tolist() != faces.y[test].tolist()
        assert [record["sample"] for record in own] == faces.names[test].tolist()
