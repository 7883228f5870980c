"""Untidy galleries of real faces, each of a kind that once named strangers or named nobody."""

import numpy as np
import pytest

import facerec
from facerec.kernels import resize


@pytest.fixture(scope="module")
def ar(data_dir):
    """The men's faces, as (person, shot, height, width), each numbered from 1."""
    data = facerec.load_dataset(data_dir / "ar", faces="crops", exclude="W-*")
    faces = data.X[np.argsort(data.names)].reshape(50, 26, *data.X.shape[1:])
    return np.pad(faces, ((1, 0), (1, 0), (0, 0), (0, 0)))


@pytest.fixture(scope="module")
def lfw(data_dir):
    """Each person's deep features."""
    stored = np.load(data_dir / "lfw_embeddings.npz")
    X, y = stored["X"], stored["y"]
    return {str(name): X[y == name] for name in np.unique(y)}


def train(gallery, text="auto"):
    labels = [name for name, faces in gallery.items() for _ in faces]
    return facerec.Recognizer.train(
        facerec.Dataset(np.concatenate([*gallery.values()]), labels), text
    )


def names(recognizer, faces):
    return [match.label for match in recognizer.identify(faces)]


def named(recognizer, faces):
    return np.mean([name is not None for name in names(recognizer, faces)])


def rightly_named(recognizer, known):
    return sum(names(recognizer, faces).count(name) for name, faces in known.items())


def flat(faces):
    return faces.reshape(-1, *faces.shape[2:])


CONDITIONS = [1, 2, 5, 8, 11]


@pytest.mark.parametrize("text", ["auto", "lbp"])
def test_one_photo_each_in_different_conditions(ar, text):
    recognizer = train({f"p{p}": ar[p, [shot]] for p, shot in enumerate(CONDITIONS, 6)}, text)
    assert named(recognizer, flat(ar[31:51, CONDITIONS])) <= 0.02
    assert names(recognizer, ar[6, [14]]) == ["p6"]


def test_bursts_of_near_copies(ar, rng):
    def burst(face):
        return (face + rng.normal(0, 0.01, (5, *face.shape))).clip(0, 1).astype(np.float32)

    recognizer = train({f"p{p}": burst(ar[p, shot]) for p, shot in enumerate(CONDITIONS, 6)})
    assert named(recognizer, flat(ar[31:51, CONDITIONS])) <= 0.02
    assert names(recognizer, ar[6, [14]]) == ["p6"]


@pytest.mark.parametrize("text", ["auto", "unit + nn"])
def test_two_sources(ar, orl, text):
    other = resize(orl.X[orl.y == "s6"][:5], 80, 60).clip(0, 1)
    recognizer = train({"a": ar[6, 1:6], "b": other}, text)
    assert named(recognizer, flat(ar[11:51, 1:3])) <= 0.025
    assert names(recognizer, ar[6, 14:16]) == ["a", "a"]


def test_a_strip_of_someones_eyes_is_no_match(ar):
    recognizer = train({f"p{p}": ar[p, 1:6] for p in range(1, 6)})
    strangers = flat(ar[6:51, [1, 2]]).copy()
    strangers[:, 22:38] = ar[1 + np.arange(90) % 5, 1, 22:38]
    assert named(recognizer, strangers) <= 0.025


def test_two_people_of_raw_pixels(ar):
    pixels = ar.reshape(*ar.shape[:2], -1)
    recognizers = [train({"a": pixels[p, [1]], "b": pixels[p + 1, [p]]}) for p in range(1, 9)]
    assert np.mean([named(each, flat(pixels[31:51, 1:9])) for each in recognizers]) <= 0.02


@pytest.mark.parametrize("offset", [10, 100])
def test_one_person_of_shifted_embeddings(lfw, offset):
    own, *others = (faces + offset for faces in lfw.values())
    recognizer = train({"a": own[:5]})
    assert named(recognizer, np.concatenate([faces[:2] for faces in others])) <= 0.01
    assert named(recognizer, own[5:]) >= 0.3


def test_a_woman_among_men(lfw):
    people = "Andre_Agassi Bill_Gates Hugo_Chavez Jacques_Chirac Tony_Blair Meryl_Streep"
    women = "Angelina Ann Anna Britney Catherine Halle Hillary Jennifer Julianne Laura Naomi Nicole"
    strangers = [faces[:6] for name, faces in lfw.items() if name.split("_")[0] in women.split()]
    recognizer = train({name: lfw[name][:6] for name in people.split()})
    assert named(recognizer, np.concatenate(strangers)) <= 0.025
    assert named(recognizer, lfw["Meryl_Streep"][6:]) >= 0.8


@pytest.mark.parametrize("second_name", ["P01 Smith", "Zed"])
def test_one_person_under_two_names(ar, second_name):
    gallery = {f"P{p:02}": ar[p, 1:6] for p in range(1, 21)}
    known = {f"P{p:02}": ar[p, 19:21] for p in range(2, 21)}
    spoiled = train({**gallery, second_name: ar[1, 14:19]})
    assert rightly_named(spoiled, known) >= max(rightly_named(train(gallery), known) - 1, 30)
    assert set(names(spoiled, ar[1, 19:21])) <= {"P01", second_name}


def test_one_photo_in_the_wrong_folder(ar):
    gallery = {f"p{p}": ar[p, 1:8] for p in range(1, 6)}
    gallery["p1"], gallery["p2"] = ar[1, 2:8], np.concatenate([ar[2, 1:8], ar[1, [1]]])
    assert rightly_named(train(gallery), {f"p{p}": ar[p, 14:21] for p in range(1, 6)}) >= 34


def test_enrolling_a_known_person_under_another_spelling(lfw):
    people = [name for name, faces in lfw.items() if len(faces) >= 30][:8]
    recognizer = train({name: lfw[name][:5] for name in people})
    known = {name: lfw[name][10:30] for name in people[1:]}
    before = rightly_named(recognizer, known)
    recognizer.enroll("The same again", lfw[people[0]][5:10])
    assert rightly_named(recognizer, known) >= max(before - 4, 126)
    assert named(recognizer, lfw[people[0]][10:30]) >= 0.9


def test_many_photos_of_one_person_harm_nobody(ar):
    gallery = {f"p{p}": ar[p, 1:3] for p in range(1, 6)}
    known = {f"p{p}": ar[p, 14:17] for p in range(1, 6)}
    shots = np.r_[1:14, 17:27]
    many = np.concatenate([np.roll(ar[1, shots], shift, axis=2) for shift in (-1, 0, 1, 2)])
    recognizer = train({**gallery, "p1": many})
    assert rightly_named(recognizer, known) >= max(rightly_named(train(gallery), known), 12)
    assert named(recognizer, flat(ar[11:51, 1:3])) <= 0.025
