"""Images as people really have them, through train, identify, enroll and evaluate."""

import json
import unicodedata

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from facerec import Recognizer
from facerec_cli.main import main

METHOD = ["-m", "unit + nn"]


def run(*arguments, code=0):
    result = CliRunner().invoke(main, [str(argument) for argument in arguments])
    assert result.exit_code == code, result.output
    return result


def identify(*arguments, code=0):
    output = run("identify", *arguments, "--json", code=code).stdout
    return [json.loads(line) for line in output.splitlines()]


def deep(face):
    return Image.fromarray(np.asarray(face).astype(np.uint16) * 257)


def sideways(face, path):
    exif = Image.Exif()
    exif[0x0112] = 6
    face.rotate(90, expand=True).save(path, exif=exif, quality=95)


def palette(face, path):
    """Indices that run against brightness, so that only the palette gives the picture."""
    image = Image.fromarray(255 - np.asarray(face))
    image.putpalette([level for level in range(255, -1, -1) for _ in "rgb"])
    image.save(path)


def heic(face, path):
    pytest.importorskip("pillow_heif").from_pillow(face.convert("RGB")).save(path, quality=95)


# How each file is written, and by how many grey levels it may differ from the face on average.
FILES = {
    "16-bit.png": (lambda f, p: deep(f).save(p), 0),
    "16-bit.pgm": (lambda f, p: deep(f).save(p), 0),
    "16-bit.tif": (lambda f, p: deep(f).save(p), 0),
    "float.tiff": (lambda f, p: Image.fromarray(np.asarray(f, "f4") / 255).save(p), 0),
    "float-255.tiff": (lambda f, p: f.convert("F").save(p), 0),
    "palette.png": (palette, 0),
    "alpha.png": (lambda f, p: f.convert("RGBA").save(p), 0),
    "grey-alpha.png": (lambda f, p: f.convert("LA").save(p), 0),
    "cmyk.jpg": (lambda f, p: f.convert("CMYK").save(p, quality=95), 2),
    "animated.gif": (lambda f, p: f.save(p, save_all=True, append_images=[f.rotate(180)]), 0),
    "face.webp": (lambda f, p: f.save(p, lossless=True), 0),
    "face.avif": (lambda f, p: f.save(p, quality=95), 2),
    "face.bmp": (lambda f, p: f.save(p), 0),
    "sideways.jpg": (sideways, 2),
    "phone.HEIC": (heic, 2),
    "UPPER.JPG": (lambda f, p: f.save(p, quality=95), 2),
    "no extension": (lambda f, p: f.save(p, "PNG"), 0),
    "café 写真.png": (lambda f, p: f.save(p), 0),
    "larger colour.png": (lambda f, p: f.convert("RGB").resize((120, 140)).save(p), 2),
}


@pytest.fixture
def crops(crop, tmp_path):
    for name, person in {"Ann": 5, "Bob": 13, "Cy": 21}.items():
        (tmp_path / "faces" / name).mkdir(parents=True)
        for shot in 2, 3:
            crop(person, shot).save(tmp_path / "faces" / name / f"{shot}.png")
    return tmp_path / "faces"


@pytest.fixture
def model(tmp_path):
    return tmp_path / "model.facerec"


def stored(model, name):
    gallery = Recognizer.load(model).gallery
    [sample] = gallery.X[np.strings.endswith(gallery.names, name)]
    return sample * 255


@pytest.mark.parametrize("name", FILES)
def test_every_kind_of_file_gives_the_same_face(crops, crop, model, tmp_path, name):
    write, tolerance = FILES[name]
    file = tmp_path / "test" / "Bob" / name
    file.parent.mkdir(parents=True)
    write(crop(13), file)

    run("train", crops, "-o", model, *METHOD)
    for source in file, file.parent:
        [answer] = identify(model, source)
        assert answer["candidates"][0]["label"] == "Bob"
    report = json.loads(
        run("evaluate", crops, "--test", tmp_path / "test", *METHOD, "--json").stdout
    )
    assert report["results"][0]["accuracy"] == 1

    run("enroll", model, "Bob", file)
    assert np.abs(stored(model, name) - crop(13)).mean() <= tolerance + 1e-3
    file.rename(crops / "Bob" / name)
    run("train", crops, "-o", model, "--force", *METHOD)
    assert np.abs(stored(model, name) - crop(13)).mean() <= tolerance + 1e-3


def test_one_bit_and_all_black_images(crops, crop, model):
    bits = crop(13).convert("1")
    bits.save(crops / "Bob" / "bits.png")
    Image.new("L", (46, 56)).save(crops / "Bob" / "black.png")
    run("train", crops, "-o", model, *METHOD)
    np.testing.assert_array_equal(stored(model, "bits.png"), bits.convert("L"))
    assert all(0 <= answer["score"] <= 1 for answer in identify(model, crops / "Bob"))
    assert json.loads(run("evaluate", crops, *METHOD, "--json").stdout)["samples"] == 8


@pytest.mark.parametrize(
    ("name", "reason"),
    [("cut.jpg", "truncated"), ("empty.png", "an empty file"), ("huge.pgm", "megapixels")],
)
def test_a_bad_file_is_named_and_the_rest_go_on(crops, crop, model, name, reason):
    bad = crops / "Ann" / name
    crop(5).save(bad)
    content = {"cut.jpg": bad.read_bytes()[:500], "huge.pgm": b"P5 10000 10000 255 \0"}
    bad.write_bytes(content.get(name, b""))
    (crops / "Ann" / ".DS_Store").write_bytes(b"\0\0\0\1Bud1")
    (crops / "Ann" / "README").write_text("Taken in May.")
    (crops / "Nobody").mkdir()

    for command in (
        ["train", crops, "-o", model, *METHOD],
        ["evaluate", crops, *METHOD],
        ["enroll", model, "Ann", crops / "Ann"],
    ):
        notes = " ".join(run(*command).stderr.split())
        assert name in notes
        assert reason in notes
    assert Recognizer.load(model).people == {"Ann": 2, "Bob": 2, "Cy": 2}
    *good, last = identify(model, crops / "Ann")
    assert [answer["candidates"][0]["label"] for answer in good] == ["Ann", "Ann"]
    assert reason in last["error"]


def test_one_person_stays_one_label(crops, crop, model, tmp_path):
    composed, decomposed = (unicodedata.normalize(form, "Zoë 李") for form in ("NFC", "NFD"))
    (crops / "Cy").rename(crops / decomposed)
    (tmp_path / "test" / composed).mkdir(parents=True)
    crop(21).save(probe := tmp_path / "test" / composed / "1.png")
    report = json.loads(
        run("evaluate", crops, "--test", tmp_path / "test", *METHOD, "--json").stdout
    )
    assert report["results"][0]["accuracy"] == 1
    run("train", crops, "-o", model, *METHOD)
    run("enroll", model, decomposed, probe)
    assert Recognizer.load(model).people == {"Ann": 2, "Bob": 2, composed: 3}
    assert identify(model, probe)[0]["candidates"][0]["label"] == composed


def test_a_copy_under_two_names_is_reported(crops, model):
    (crops / "Bob" / "copy.png").write_bytes((crops / "Ann" / "2.png").read_bytes())
    for command in ["train", crops, "-o", model], ["evaluate", crops]:
        assert "Bob/copy.png = Ann/2.png" in " ".join(run(*command, *METHOD).stderr.split())
    assert "Ann" in run("enroll", model, "Cy", crops / "Ann" / "3.png", code=1).stderr


def test_a_full_photo_gets_a_message_from_a_model_of_crops(crops, album, model):
    run("train", crops, "-o", model, *METHOD)
    assert "a full photo" in identify(model, album / "Ann" / "1.jpg", code=1)[0]["error"]
    assert "a full photo" in run("enroll", model, "Ann", album / "Ann", code=1).stderr
    assert "a full photo" in run("evaluate", crops, "--test", album, *METHOD, code=1).stderr


def test_photos_from_training_to_annotated_copies(album, photo, crop, model, tmp_path):
    assert "found in photos by haar" in run("train", album, "-o", model).stderr
    tests = tmp_path / "test"
    (tests / "Bob").mkdir(parents=True)
    sideways(crop(13, 4).resize((2000, 2435)), tests / "Bob" / "close-up.jpg")
    photo().save(tests / "Bob" / "wall.png")
    report = json.loads(run("evaluate", album, "--test", tests, "--json").stdout)
    assert report["results"][0]["accuracy"] == 0.5
    close_up, wall = identify(model, tests)
    assert (close_up["candidates"][0]["label"], wall["error"]) == ("Bob", "no face found")
    run("enroll", model, "Bob", tests)
    assert Recognizer.load(model).people["Bob"] == 4

    group = tmp_path / "group.jpg"
    photo((21, 4, 30, 40, 2), (5, 4, 250, 90, 2.5), size=(420, 300)).save(group)
    original = group.read_bytes()
    faces = identify(model, group, "--annotate", tmp_path)
    assert [face["candidates"][0]["label"] for face in faces] == ["Zoë", "Ann"]
    assert group.read_bytes() == original
    drawn = np.ptp(Image.open(tmp_path / "group-2.jpg"), axis=2) > 40
    for left, top, width, _ in (face["box"] for face in faces):
        assert drawn[top, left : left + width].mean() > 0.9
    assert not drawn[:20].any()
