"""The network and its matcher, on real photos and on made-up features."""

import bz2
import io
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image, ImageDraw

import facerec
from facerec import Dataset, Recognizer, UsageError
from facerec.testing import checks
from facerec_photos import cohort, dlib_file, graphs, resnet, weights
from facerec_photos.runtime import open_session


def by_numpy(layers, matrix, pixels):
    """The network as its description gives it, in double precision and with no ONNX."""

    def windows(x, size, stride):
        return sliding_window_view(x, (size, size), (1, 2))[:, ::stride, ::stride]

    def convolve(x, layer, stride):
        x = np.pad(x, [(0, 0), (1, 1), (1, 1)]) if stride == 1 else x
        patches = windows(x, layer.filters.shape[-1], stride)
        products = np.tensordot(layer.filters, patches, [(1, 2, 3), (0, 3, 4)])
        return products + layer.biases[:, None, None]

    x = ((pixels - [122.782, 117.001, 104.298]) / 256).transpose(2, 0, 1)
    x = windows(convolve(x, layers[0], 2).clip(0), 3, 2).max(axis=(3, 4))
    for block in range(14):
        halves = block in (3, 7, 10, 13)
        y = convolve(
            convolve(x, layers[1 + 2 * block], 1 + halves).clip(0), layers[2 + 2 * block], 1
        )
        x = windows(x, 2, 2).mean(axis=(3, 4)) if halves else x
        shape = np.maximum(x.shape, y.shape)
        x = sum(np.pad(part, [(0, more) for more in shape - part.shape]) for part in (x, y)).clip(0)
    return x.mean(axis=(1, 2)) @ matrix


def test_the_graphs_agree_with_the_networks_description(network, lfw):
    layers, matrix = dlib_file.read_layers(bz2.decompress(weights.RESNET.fetch().read_bytes()))
    pixels = facerec.find_faces(lfw[0][0])[0].pixels
    expected = by_numpy(layers, matrix, pixels)
    for ranges, error in (None, 1e-4), (resnet.statistics()["ranges"], 0.07):
        session = open_session(graphs.resnet_graph(layers, matrix, ranges))
        assert (
            np.linalg.norm(
                session.run(None, {"pixels": resnet.with_mirror(pixels)})[0][0] - expected
            )
            < error
        )


def test_contract(network):
    for check in checks("resnet"):
        check()


def made_up(rng, people, each, centre=0, apart=1.0):
    """Features where the network puts them: a cohort's strangers, with noise for each photo."""
    view = cohort.views()[0]
    own = cohort.unit(centre + apart * view.probe_cohort[:1500][rng.permutation(1500)[:people]])
    noise = rng.normal(size=(people * each, 128)) * (np.arange(128) >= 40)
    points = cohort.unit(own.repeat(each, axis=0) + 0.05 * noise)
    length = 0.57 * np.linalg.norm(view.probe_map[:-1], axis=0).mean()
    return (length * points - view.probe_map[-1]) @ np.linalg.inv(view.probe_map[:-1])


def test_the_likeness_is_the_formula(rng):
    X, view = made_up(rng, 8, 1), cohort.views()[0]
    points = cohort.unit(X @ view.probe_map[:-1] + view.probe_map[-1])
    nearest = np.sort(points @ view.probe_cohort.T)[:, -50:].mean(axis=1)
    expected = points[5:] @ points[:5].T - 0.4 * (nearest[5:, None] + nearest[:5])
    scores = facerec.build("cohort").fit(X[:5], range(5)).class_scores(X[5:])
    np.testing.assert_allclose(scores, expected, atol=1e-4)


def test_auto_takes_cohort_only_for_the_networks_own_features(rng):
    X, y = made_up(rng, 6, 3), np.arange(18) // 3
    variants = X, X + 0.01, X * 2, X[:, ::-1], X - X.mean(axis=0)
    assert [Recognizer.train(Dataset(x, y)).chain for x in variants] == ["cohort"] + [
        "centroid"
    ] * 4


def named(recognizer, probes):
    return np.array([match.label for match in recognizer.identify(probes)], object)


def test_the_bar_rises_where_everybody_is_alike(rng):
    kind = cohort.views()[0].probe_cohort[1600]
    X = made_up(rng, 220, 4, kind, apart=1.5).reshape(220, 4, -1)
    recognizer = Recognizer.train(Dataset(X[:20, :3].reshape(60, -1), np.arange(60) // 3), "cohort")
    assert np.mean(named(recognizer, X[:20, 3]) == np.arange(20)) >= 0.9
    assert np.mean(named(recognizer, X[20:, 0]) != None) <= 0.02  # noqa: E711
    unaware = recognizer._state.matcher.class_scores(X[20:, 0]).max(axis=1)
    assert np.mean(unaware > cohort.views()[0].level(0.01 / 20)) > 0.1


def test_slips_spoil_nobody(rng):
    X = made_up(rng, 110, 6).reshape(110, 6, -1)
    gallery = np.vstack([X[:10, :3].reshape(30, -1), X[0, 3:5], X[1, 4], X[10, 0]])
    labels = [*np.arange(30) // 3, 50, 50, 2, 3]
    recognizer = Recognizer.train(Dataset(gallery, labels), "cohort")
    first, *others = named(recognizer, X[:11, 5])
    assert first in (0, 50)
    assert others == [*range(1, 10), None]
    assert np.mean(named(recognizer, X[11:, 0]) != None) <= 0.02  # noqa: E711
    found = {(finding.kind, *finding.people) for finding in recognizer.check()}
    assert found == {("same_person", 50, 0), ("wrong_person", 2, 1), ("odd_photo", 3)}


def test_the_statistics_are_small():
    assert sum(array.nbytes for array in resnet.statistics().values()) < 2e6


def answers(recognizer, images):
    """The name of the face in the middle of each image."""
    found = (recognizer.identify(image) for image in images)
    return [min(own, key=off_centre).label for own in found]


def off_centre(match):
    left, top, width, height = match.box or (0, 0, 0, 0)
    return np.hypot(left + width / 2 - 75, top + height / 2 - 75)


def with_mask(image):
    covered = image.copy()
    ImageDraw.Draw(covered).ellipse((44, 76, 106, 122), "#9fc5e8")
    return covered


@pytest.mark.parametrize(
    ("change", "least"),
    [
        (lambda image: image, 15),
        (lambda image: image.point(lambda level: level * 0.12), 15),
        (lambda image: image.rotate(-90), 15),
        (lambda image: image.rotate(180), 15),
        (lambda image: image.rotate(35, Image.Resampling.BICUBIC), 15),
        (with_mask, 9),
    ],
    ids=["plain", "dark", "sideways", "upside-down", "tilted", "masked"],
)
def test_photos_as_they_come(team, lfw, change, least):
    assert team.chain == "resnet(covered=True) + cohort"
    photos = [photo for own in lfw[:10] for photo in own[3:5]]
    got = answers(team, (change(Image.open(photo)) for photo in photos))
    assert (
        sum(label == photo.parent.name for label, photo in zip(got, photos, strict=True)) >= least
    )
    assert all(label in (None, p.parent.name) for label, p in zip(got, photos, strict=True))


def test_strangers_and_pictures_of_nothing_get_no_name(team, lfw, rng):
    assert sum(map(bool, answers(team, (own[0] for own in lfw[10:])))) <= 3
    blots = [
        Image.fromarray(rng.integers(256, size=(n, n, 3), dtype=np.uint8)) for n in range(1, 40)
    ]
    assert {m.error for m in team.identify([b.resize((200, 200)) for b in blots])} == {
        "no face found"
    }


def test_small_faces_in_24_megapixels(team, lfw, tmp_path):
    crowd = Image.new("RGB", (6000, 4000), "grey")
    for place, own in enumerate(lfw[:10]):
        crowd.paste(Image.open(own[5]).resize((240, 240)), (200 + 570 * place, 300 + 340 * place))
    crowd.save(tmp_path / "crowd.jpg")
    matches = team.identify(tmp_path / "crowd.jpg")
    assert len({match.box[0] // 570 for match in matches}) == 10
    labels = [match.label for match in matches if match.label]
    assert len(labels) >= 8
    assert labels == [name for own in lfw[:10] if (name := own[0].parent.name) in labels]


def test_bytes_files_and_nothing(team, lfw):
    photo = lfw[1][3]
    with photo.open("rb") as file:
        given = [photo.read_bytes(), io.BytesIO(photo.read_bytes()), file]
        scores = [[match.score for match in team.identify(probe)] for probe in [photo, *given]]
    assert scores[1:] == scores[:1] * 3
    with pytest.raises(UsageError, match="None, which is what a failed read"):
        team.identify(None)
    assert "failed read" in team.identify([None, photo])[0].error


def test_it_explains_retrains_and_survives_its_file(team, lfw, tmp_path):
    [match] = [match for match in team.identify(lfw[2][4]) if match.label]
    assert set(team.gallery.y[team.explain(match).rows[:3]]) == {match.label}
    team.save(tmp_path / "m")
    again = Recognizer.load(tmp_path / "m")
    again.retrain()
    assert again.identify(lfw[2][4]) == team.identify(lfw[2][4])
    with pytest.raises(UsageError, match="original photos"):
        again.retrain("onnx(model='absent.onnx')")
    again.retrain("resnet + nn")
    assert again.identify(lfw[2][:1])[0].candidates[0].label in again.people


def test_a_model_of_the_built_in_chain_says_how_to_get_the_network(network, album, caplog):
    recognizer = Recognizer.train(facerec.load_dataset(album, method="gabor + nn"), "gabor + nn")
    with pytest.raises(UsageError, match=r"another cut.*original photos"):
        recognizer.retrain("resnet + cohort")
    recognizer.retrain("auto")
    assert "original photos" in caplog.text


def test_evaluate_gives_each_chain_its_cut(network, team_folder):
    methods = ["auto", "resnet + nn", "gabor + nn"]
    results = facerec.evaluate(team_folder, methods, train_per_class=1, repeats=1, resume=False)
    assert list(results["auto"].chosen) == ["resnet(covered=True) + cohort"]
    assert min(results[name].accuracy for name in methods[:2]) > results[methods[2]].accuracy


def test_naming_a_photo_imports_nothing_slow(team, lfw, tmp_path):
    team.save(tmp_path / "m")
    script = (
        "import sys; from facerec_cli.main import main\n"
        "main(sys.argv[1:], standalone_mode=False)\n"
        "print({'numba', 'sklearn', 'scipy', 'onnx', 'matplotlib'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, "identify", tmp_path / "m", lfw[0][3]]
    assert subprocess.check_output(command).splitlines()[-1] == b"set()"


def test_a_hundred_photos_of_one_person_spoil_nobody(network, data_dir, lfw, tmp_path):
    with zipfile.ZipFile(data_dir / "lfw_one_person.zip") as archive:
        archive.extractall(tmp_path, archive.namelist()[:100])
        more = [archive.read(name) for name in archive.namelist()[100:110]]
    recognizer = Recognizer.train(facerec.load_dataset(tmp_path))
    [many], few = recognizer.people, [lfw[person] for person in (15, 25, 35, 45)]
    for own in few:
        recognizer.enroll(own[0].parent.name, own[:2])
    probes = [photo for own in few for photo in own[2:]]
    right = np.array(answers(recognizer, probes)) == np.array(
        [photo.parent.name for photo in probes]
    )
    assert right.sum() >= 29
    assert answers(recognizer, more).count(many) >= 9


def test_a_woman_among_men_does_not_stand_for_all_women(network, data_dir, tmp_path):
    def photos(names):
        return [photo for name in names for photo in sorted(data_dir.glob(f"lfw/{name}*/*"))]

    for photo in photos(["Bill_Clinton", "Colin", "Gerhard", "Vladimir", "Laura_Bush"])[::2]:
        (tmp_path / photo.name).write_bytes(photo.read_bytes())
    recognizer = Recognizer.train(facerec.load_dataset(tmp_path))
    women = photos(["Ann_", "Catherine", "Gloria", "Hillary", "Julianne", "Meryl", "Nancy"])
    assert (len(recognizer.people), len(women)) == (5, 70)
    assert sum(map(bool, answers(recognizer, women))) <= 1
