import struct
import sys
import zipfile
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from facerec import Framing, read_faces, read_image
from facerec.files import images

CROPS = Framing("crops", (56, 46))


@pytest.fixture
def face(orl):
    return np.rint(orl.X[0] * 255).astype(np.uint8)


def read(source, framing=CROPS):
    [item] = read_faces(source, framing, every_face=True)
    return item


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_agrees_with_pillow(tmp_path, face, orientation, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = tmp_path / f"face.{suffix}"
    Image.fromarray(face).save(path, exif=exif)
    with path.open("rb") as stream:
        expected = ImageOps.exif_transpose(Image.open(stream)).convert("L")
    found = read(path, Framing("crops", expected.size[::-1]))
    np.testing.assert_allclose(found.sample * 255, expected, atol=1e-3)
    assert found.box == (0, 0, *expected.size)


@pytest.mark.parametrize("gain", [257, 256, 16, 1])
def test_deep_images_that_use_some_of_their_bits(tmp_path, face, gain):
    Image.fromarray(face.astype(np.uint16) * gain).save(tmp_path / "face.png")
    np.testing.assert_allclose(read(tmp_path / "face.png").sample * 255, face, atol=1.01)


def test_a_dark_16_bit_image_stays_dark(tmp_path, face):
    Image.fromarray((face // 20).astype(np.uint16) * 257).save(tmp_path / "face.png")
    np.testing.assert_allclose(read(tmp_path / "face.png").sample * 255, face // 20, atol=1e-3)


def test_what_is_transparent_is_white(face):
    alpha = np.where(np.arange(46) < 20, 0, 255).astype(np.uint8) * np.ones_like(face)
    pixels = np.dstack([face, face, face, alpha])
    for source in pixels, Image.fromarray(pixels):
        np.testing.assert_allclose(read(source).sample * 255, np.where(alpha, face, 255), atol=1e-3)


def test_colour_is_kept_in_rgb_order():
    sample = read(Image.new("RGB", (46, 56), (255, 51, 0)), Framing("crops", (56, 46), True)).sample
    np.testing.assert_allclose(sample[9, 9], [1, 0.2, 0])


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [9000, 10_000, 30_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, face, side):
    path = tmp_path / "huge.png"
    Image.fromarray(face).save(path)
    content = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    path.write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    assert read(path).reason == "more than 80 megapixels"


def test_too_many_bytes(tmp_path, face, monkeypatch):
    monkeypatch.setattr(images, "MAX_BYTES", 1000)
    Image.fromarray(face).save(tmp_path / "face.bmp")
    assert "larger than" in read(tmp_path / "face.bmp").reason


def test_postscript_is_not_run(tmp_path, face):
    Image.fromarray(face).save(tmp_path / "face.jpg", "EPS")
    assert "not an image" in read(tmp_path / "face.jpg").reason


def test_heic_without_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    images._enable_heif.cache_clear()
    (tmp_path / "IMG.HEIC").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")
    assert "extra heic" in read(tmp_path).reason


def test_probes_in_a_zip(tmp_path, face):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive, archive.open("x/1.png", "w") as file:
        Image.fromarray(face).save(file, "PNG")
    found = read(tmp_path / "a.zip")
    np.testing.assert_allclose(found.sample * 255, face, atol=1e-3)
    np.testing.assert_array_equal(read_image(found.path), face)
