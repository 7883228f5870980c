"""Turning one image into samples, and choosing how a collection of images is to be read."""

import logging
import math
import threading
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from facerec import registry
from facerec.data.dataset import Array
from facerec.data.detection import (
    CLASSIC_SIZE,
    NETWORK_SIZE,
    Box,
    Detection,
    FaceDetector,
    align,
    main_face,
)
from facerec.data.framing import Framing, Size
from facerec.data.images import Picture, Source, as_pixels, decode, to_sample
from facerec.errors import DataError, UsageError, suggest

Faces = Literal["auto", "crops", "photos", "vectors"]

DEFAULT_DETECTOR = "haar"
PHOTO_SIDE = 960
"""A photo is reduced while its shorter side stays at least this long."""
_SMALLEST_PHOTO = 100  # A smaller image is taken for a crop without a look.
_LARGEST_CROP = 400
_LARGEST_SAMPLE = 200 * 200
# The side of the face over that of the image is 0.7 or more in crops and under 0.6 in portraits.
_FILLS_FRAME = 0.64
_SIZES_SURVEYED = 48
_FACES_SURVEYED = 12

_log = logging.getLogger(__name__)


class NoFaceError(DataError):
    """A sound image that gives no face."""


@dataclass(frozen=True)
class Face:
    """A sample, and where it came from."""

    path: str
    sample: Array = field(repr=False)
    box: Box | None = None
    """Where the face is in the upright photo: the whole of a ready crop, and None for a vector."""


class Finder:
    """A detector that is loaded when first needed, which on ready crops is never."""

    def __init__(
        self, name: str | None, file: str | Path | None = None, sha256: str | None = None
    ) -> None:
        self.name = name or ("yunet" if file else DEFAULT_DETECTOR)
        self._weights = (Path(file) if file else None, sha256)
        self._loaded: FaceDetector | None = None
        self._lock = threading.Lock()

    @property
    def installed(self) -> bool:
        """Whether a plugin offers the detector."""
        return any(entry.record.name == self.name for entry in registry.installed("detector"))

    @property
    def detector(self) -> FaceDetector:
        """The detector, or an error that says what to install."""
        with self._lock:
            if self._loaded is None:
                self._loaded = registry.find(self.name, "detector").load()(*self._weights)
            return self._loaded

    def find(self, picture: Picture) -> list[Detection]:
        """The faces of a picture, from left to right."""
        found = self.detector.detect(np.asarray(picture.image.convert("RGB")))
        return sorted(found, key=lambda face: face.box)

    def fill(self, picture: Picture) -> float | None:
        """The side of the largest face as a share of the picture's; None where there is no face."""
        areas = [face.box[2] * face.box[3] for face in self.find(picture)]
        return math.sqrt(max(areas) / math.prod(picture.image.size)) if areas else None


@dataclass(frozen=True)
class Framer:
    """Makes samples of images as a ``Framing`` says."""

    framing: Framing
    finder: Finder
    faces: Faces = "auto"
    """With "crops", an image is taken for a ready crop without a look."""

    def frame(self, path: str, source: Source, every_face: bool) -> list[Face]:
        """The faces of an image, or its main one. A ``DataError`` says why there is none."""
        size, colour = self.framing.size, self.framing.colour
        if size is None:
            raise DataError("an image, where vectors of features are expected")
        if self.framing.kind == "crops":
            return [self._crop(path, source, size)]
        picture = decode(source, PHOTO_SIDE)
        found = self.finder.find(picture)
        if not found:
            raise NoFaceError("no face found")
        if not every_face:
            main = main_face(found, (picture.image.height, picture.image.width))
            if main is None:
                raise NoFaceError("several faces, and none is clearly the main one")
            found = [main]
        image = picture.image.convert("RGB" if colour else "L")
        return [
            Face(path, to_sample(align(image, f, size, colour), size, colour), _box(f, picture))
            for f in found
        ]

    def _crop(self, path: str, source: Source, size: Size) -> Face:
        picture = decode(source, max(*size, _LARGEST_CROP))
        if self.faces != "crops" and (doubt := self._doubt(picture, size)):
            raise NoFaceError(
                f"{doubt}, where ready crops are expected; crop it like the training images, "
                "train with --faces photos, or pass --faces crops to take it as it is"
            )
        # An array keeps its precision, so that a sample read again stays the same.
        pixels = as_pixels(source) if isinstance(source, np.ndarray) else picture.image
        return Face(path, to_sample(pixels, size, self.framing.colour), (0, 0, *picture.size[::-1]))

    def _doubt(self, picture: Picture, size: Size) -> str | None:
        """Why a picture cannot pass for a crop like the training images, if it cannot."""
        usual = self.framing.source_size or size
        height, width = picture.size
        stretch = abs(math.log(height / width * usual[1] / usual[0]))
        if picture.size in (size, usual) or (
            min(height, width) < _SMALLEST_PHOTO and stretch < 0.1
        ):
            return None
        fill = self.finder.fill(picture) if self.finder.installed else None
        if fill is not None:
            return "a full photo" if fill < _FILLS_FRAME else None
        if stretch > math.log(1.5) or min(height, width) > max(_LARGEST_CROP, 2 * min(usual)):
            return "a full photo, by its size"
        return None


def check_faces(faces: str) -> None:
    """Refuse a value that the option ``faces`` cannot have."""
    choices = ("auto", "crops", "photos", "vectors")
    if faces not in choices:
        raise UsageError(f"faces cannot be {faces!r}. {suggest(str(faces), choices)}")


def choose_framing(
    sources: Sequence[Source], finder: Finder, faces: Faces, size: Size | None, colour: bool
) -> Framing:
    """Look at a few of the images, and decide whether they are crops or photos, and on a size."""
    if faces != "photos":
        sizes = _survey_sizes(sources)
        usual = Counter(sizes).most_common(1)[0][0] if sizes else CLASSIC_SIZE
        if faces == "crops" or not _are_photos(sources, sizes, finder):
            shrink = min(math.sqrt(_LARGEST_SAMPLE / math.prod(usual)), 1024 / max(usual), 1)
            size = size or (max(round(usual[0] * shrink), 1), max(round(usual[1] * shrink), 1))
            return Framing("crops", size, colour, source_size=usual)
    size = size or (NETWORK_SIZE if colour else CLASSIC_SIZE)
    return Framing("photos", size, colour, finder.name, finder.detector.sha256)


def _spread(sources: Sequence[Source], count: int) -> list[Source]:
    """A few sources from all over. Even steps could hit the same pose of every person."""
    if len(sources) <= count:
        return list(sources)
    golden_ratio = (math.sqrt(5) - 1) / 2
    return [sources[int(step * golden_ratio % 1 * len(sources))] for step in range(count)]


def _survey_sizes(sources: Sequence[Source]) -> list[Size]:
    sizes: list[Size] = []
    for source in _spread(sources, _SIZES_SURVEYED):
        with suppress(DataError):
            sizes.append(decode(source, 1).size)
        if sum(map(math.prod, sizes)) > 3e7:  # Large photos are slow, and their size is not used.
            break
    return sizes


def _are_photos(sources: Sequence[Source], sizes: list[Size], finder: Finder) -> bool:
    if not sizes or 4 * sum(min(size) >= _SMALLEST_PHOTO for size in sizes) < len(sizes):
        return False
    large = np.median([min(size) for size in sizes]) > _LARGEST_CROP / 3
    if not finder.installed:
        if large:
            _log.warning(
                "These images are taken for ready crops. To find faces in photos, a detector is "
                "needed. %s",
                registry.how_to_install("photos"),
            )
        return False
    surveyed = _spread(sources, _FACES_SURVEYED)
    photos = faces = 0
    for source in surveyed:
        try:
            picture = decode(source, _LARGEST_CROP)
        except DataError:
            continue
        if (fill := finder.fill(picture)) is not None:
            faces += 1
            photos += fill < _FILLS_FRAME or min(picture.size) > _LARGEST_CROP
        if 4 * photos > len(surveyed):
            return True
    if large and 2 * faces < len(surveyed):
        _log.warning(
            "Few faces were found in these images, so they are used whole. "
            "If they are photos, pass --faces photos."
        )
    return False


def _box(face: Detection, picture: Picture) -> Box:
    """A face's box in the pixels of the original, and within them."""
    left, top, width, height = face.box
    corners = np.array([[left, top], [left + width, top + height]]) / picture.image.size
    near, far = np.rint(corners.clip(0, 1) * picture.size[::-1]).astype(int).tolist()
    return near[0], near[1], far[0] - near[0], far[1] - near[1]
