import io
import struct
import sys
import zipfile
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from facerec import DataError, Framing, read_faces, read_image
from facerec.files import images, listing
from facerec.files.listing import File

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


@pytest.mark.parametrize("gain", [257, 256, 64, 16, 1])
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


def test_a_jpeg_has_its_own_limit_and_leaves_pillows_alone(face):
    content, usual = bytearray(encoded(face, "JPEG")), Image.MAX_IMAGE_PIXELS
    size = content.index(b"\xff\xc0") + 5
    content[size : size + 4] = struct.pack(">HH", 30_000, 30_000)
    assert read(bytes(content)).reason == "more than 260 megapixels"
    assert usual == Image.MAX_IMAGE_PIXELS


def test_too_many_bytes(tmp_path, face, monkeypatch):
    monkeypatch.setattr(images, "MAX_BYTES", 1000)
    Image.fromarray(face).save(tmp_path / "face.bmp")
    assert "larger than" in read(tmp_path / "face.bmp").reason


def test_postscript_is_not_run(tmp_path, face):
    Image.fromarray(face).save(tmp_path / "face.jpg", "EPS")
    assert "not an image" in read(tmp_path / "face.jpg").reason


def test_heic_without_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    (tmp_path / "IMG.HEIC").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")
    assert "extra heic" in read(tmp_path).reason


def test_probes_in_a_zip(tmp_path, face):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive, archive.open("x/1.png", "w") as file:
        Image.fromarray(face).save(file, "PNG")
    found = read(tmp_path / "a.zip")
    np.testing.assert_allclose(found.sample * 255, face, atol=1e-3)
    np.testing.assert_array_equal(read_image(found.path), face)


def encoded(pixels, kind, **options):
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, kind, **options)
    return stream.getvalue()


def decoded(content, least=None):
    return np.asarray(images.decode(File("x", content), least).image)


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "JPEG"])
@pytest.mark.parametrize("exif", [b"Exif\0\0nonsense", b"Exif\0\0II*\0"])
def test_malformed_exif_is_ignored(face, kind, exif):
    expected = decoded(encoded(face, kind))
    np.testing.assert_array_equal(decoded(encoded(face, kind, exif=exif)), expected)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_blocks": 2}])
def test_a_jpeg_may_lack_its_end_marker_but_no_more(orl, options):
    for face in np.rint(orl.X[:8] * 255).astype(np.uint8):
        whole = encoded(face, "JPEG", **options)
        for cut, least in (1, None), (2, None), (2, 20):
            np.testing.assert_array_equal(decoded(whole[:-cut], least), decoded(whole, least))
        with pytest.raises(DataError, match="truncated"):
            decoded(whole[:-60])


def test_a_16_bit_tiff_in_which_zero_is_white(face):
    content = encoded((255 - face).astype(np.uint16) * 257, "TIFF")
    black, white = (struct.pack("<HHII", 262, 3, 1, value) for value in (1, 0))
    np.testing.assert_array_equal(decoded(content.replace(black, white)), face)


@pytest.mark.parametrize(("field", "value", "reason"), [(10, 9, "Deflate64"), (8, 1, "password")])
def test_a_zip_that_python_cannot_unpack_says_why(tmp_path, face, field, value, reason):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("1.png", encoded(face, "PNG"))
    content = bytearray(path.read_bytes())
    content[content.rindex(b"PK\1\2") + field] = value
    path.write_bytes(content)
    assert reason in read(path).reason


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_zip_is_listed_once_until_it_changes(tmp_path, face, method, monkeypatch):
    opened, real = [], listing.open_zip
    monkeypatch.setattr(listing, "open_zip", lambda path: opened.append(path) or real(path))
    for pixels in face, face[:30]:
        with zipfile.ZipFile(tmp_path / "a.zip", "w", method) as archive:
            for number in range(3):
                archive.writestr(f"{number}.tif", encoded(pixels + number, "TIFF"))
        for number in range(3):
            found = read_image(tmp_path / f"a.zip/{number}.tif")
            np.testing.assert_array_equal(found, pixels + number)
    assert len(opened) == 2
