"""Decoding an image to what a viewer shows: upright, 8 bits deep, grey or RGB."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath
from typing import IO

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from facerec.errors import DataError
from facerec.files.listing import File
from facerec.files.samples import as_samples, unit_range
from facerec.kernels import Array
from facerec.validation import Size

MAX_PIXELS = 80_000_000
MAX_BYTES = 256_000_000

# Pillow also opens formats that it hands to other programs, such as EPS. Those it loads by
# default come first, so that the rest are imported only when needed.
_FORMATS = ["JPEG", "PNG", "PPM", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "JPEG2000", "SUN", "SGI"]
_HEIF_BRANDS = (b"ftyphei", b"ftyphev", b"ftypmif1", b"ftypmsf1")
IMAGE_SUFFIX = (
    r"(?i:\.(?:jpe?g?|jfif|a?png|p[bgpn]m|bmp|gif|tiff?|webp|avif|hei[cf]|jp2|j2k|ras|sgi"
    r"|jxl|psd|tga|dng|cr[23]|nef|arw))"
)
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_TOO_LARGE = f"more than {MAX_PIXELS // 10**6} megapixels"

Source = File | Image.Image | Array


@dataclass(frozen=True)
class Picture:
    """A decoded image."""

    image: Image.Image
    """Of mode L or RGB, and perhaps smaller than ``size``."""
    size: Size
    """The height and width of the upright original."""


def is_image(file: File) -> bool:
    """Whether a file is an image by its name or, where that does not tell, by its content."""
    if re.fullmatch(IMAGE_SUFFIX, PurePosixPath(file.name).suffix):
        return True
    try:
        with file.open() as stream:
            _identify(stream)
    except (DataError, Image.DecompressionBombError, PermissionError):
        return True  # Reading it will report why it cannot be used.
    except Exception:
        return False
    return True


def decode(source: Source, least: int | None = None) -> Picture:
    """Decode an image, or raise a ``DataError`` with the reason.

    A large one may come out smaller, but with no side under ``least``.
    """
    if isinstance(source, np.ndarray):
        image = Image.fromarray(_bytes_of(as_pixels(source)))
        return Picture(image, (image.height, image.width))
    with _opened(source) as image:
        if image.width * image.height > MAX_PIXELS:
            raise DataError(_TOO_LARGE)
        stored = image.size
        if least and isinstance(source, File) and image.format in ("JPEG", "MPO"):
            image.draft(None, (least, least))
        else:
            image.load()  # TIFF turns itself upright here, and drops the tag.
            stored = image.size
        orientation = image.getexif().get(ExifTags.Base.Orientation)
        shown = _eight_bits(image)
    if least and (factor := min(shown.size) // least) > 1:
        shown = shown.reduce(factor)
    if orientation in _TURNS:
        shown = shown.transpose(_TURNS[orientation])
    return Picture(shown, stored if orientation in (5, 6, 7, 8) else stored[::-1])


def as_pixels(array: Array) -> Array:
    """One grey, RGB or RGBA image as float32 from 0 to 1, without alpha."""
    if array.ndim == 3 and array.shape[2] == 4:
        colour, alpha = np.split(unit_range(array), [3], axis=2)
        array = colour * alpha + (1 - alpha)
    if array.ndim != 2 and array.shape[2:] not in ((1,), (3,)):
        raise DataError(f"an array of shape {array.shape} is not an image")
    return np.asarray(as_samples(array[None])[0])


def to_sample(image: Image.Image | Array, size: Size, colour: bool) -> Array:
    """A decoded image, or pixels from 0 to 1, as a float32 sample of this size."""
    if isinstance(image, Image.Image):
        resized = image.convert("RGB" if colour else "L").resize(size[::-1])
        return np.asarray(resized, np.float32) / np.float32(255)
    if image.ndim == 3 and not colour:
        image = image @ np.array([0.299, 0.587, 0.114], np.float32)
    if image.shape[:2] != size:
        planes = np.moveaxis(np.atleast_3d(image), 2, 0)
        image = np.dstack([np.asarray(Image.fromarray(p).resize(size[::-1])) for p in planes])
    image = np.atleast_3d(image.clip(0, 1))
    return np.broadcast_to(image, (*size, 3)).copy() if colour else image[..., 0]


@contextmanager
def _opened(source: File | Image.Image) -> Iterator[Image.Image]:
    try:
        if isinstance(source, Image.Image):
            yield source
            return
        if not 0 < (size := source.size) <= MAX_BYTES:
            raise DataError(f"larger than {MAX_BYTES // 10**6} MB" if size else "an empty file")
        with source.open() as stream:
            yield _identify(stream)
    except DataError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise DataError(_TOO_LARGE) from None
    except UnidentifiedImageError:
        raise DataError("not an image in a format that facerec reads") from None
    except Exception as error:  # Decoders raise errors of many types on damaged files.
        if isinstance(error, OSError) and error.strerror:
            raise DataError(f"cannot be read: {error.strerror}") from None
        if "encrypted" in str(error):
            raise DataError("needs a password; unpack the zip first") from None
        raise DataError("a damaged or truncated image") from error


def _identify(stream: IO[bytes]) -> Image.Image:
    header = stream.read(32)
    if header[4:].startswith(_HEIF_BRANDS) and b"avif" not in header:
        _enable_heif()
        return Image.open(stream, formats=["HEIF"])
    return Image.open(stream, formats=_FORMATS)


@cache
def _enable_heif() -> None:
    try:
        import pillow_heif
    except ImportError:
        raise DataError(
            "HEIC needs the extra heic: in a clone of facerec, run `pip install '.[heic]'`"
        ) from None
    pillow_heif.register_heif_opener()


def _eight_bits(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        pixels = np.asarray(image)
        if not np.isfinite(pixels).all():
            raise DataError("its pixels hold NaN or infinity")
        # The brightest pixel tells how many bits are in use, except in a dark image widened from 8.
        if image.mode != "F" and pixels.max() <= 65535 and not (pixels % 257).any():
            pixels = (pixels // 257).astype(np.uint8)
        return Image.fromarray(_bytes_of(unit_range(pixels)))
    if image.has_transparency_data:
        page = Image.new("RGBA", image.size, "white")
        return Image.alpha_composite(page, image.convert("RGBA")).convert("RGB")
    image.load()
    return image if image.mode in ("L", "RGB") else image.convert("RGB")


def _bytes_of(pixels: Array) -> Array:
    return np.asarray(np.rint(pixels * 255), np.uint8)
