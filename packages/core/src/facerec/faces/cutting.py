"""Turning one image into samples."""

import math
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from facerec import registry
from facerec.errors import DataError, UsageError, suggest
from facerec.faces.alignment import align
from facerec.faces.detection import Box, Detection, FaceDetector, main_face
from facerec.faces.framing import Framing
from facerec.files.images import Picture, Source, as_pixels, decode, to_sample
from facerec.kernels import Array
from facerec.validation import Size

Faces = Literal["auto", "crops", "photos", "vectors"]

DEFAULT_DETECTOR = "haar"
PHOTO_SIDE = 960
"""A photo is reduced while its shorter side stays at least this long."""
SMALLEST_PHOTO = 100  # A smaller image is taken for a crop without a look.
LARGEST_CROP = 400
# The side of the face over that of the image is 0.7 or more in crops and under 0.6 in portraits.
FILLS_FRAME = 0.64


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
        picture = decode(source, max(*size, LARGEST_CROP))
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
        if picture.size in (size, usual) or (min(height, width) < SMALLEST_PHOTO and stretch < 0.1):
            return None
        fill = self.finder.fill(picture) if self.finder.installed else None
        if fill is not None:
            return "a full photo" if fill < FILLS_FRAME else None
        if stretch > math.log(1.5) or min(height, width) > max(LARGEST_CROP, 2 * min(usual)):
            return "a full photo, by its size"
        return None


def check_faces(faces: str) -> None:
    """Refuse a value that the option ``faces`` cannot have."""
    choices = ("auto", "crops", "photos", "vectors")
    if faces not in choices:
        raise UsageError(f"faces cannot be {faces!r}. {suggest(str(faces), choices)}")


def _box(face: Detection, picture: Picture) -> Box:
    """A face's box in the pixels of the original, and within them."""
    left, top, width, height = face.box
    corners = np.array([[left, top], [left + width, top + height]]) / picture.image.size
    near, far = np.rint(corners.clip(0, 1) * picture.size[::-1]).astype(int).tolist()
    return near[0], near[1], far[0] - near[0], far[1] - near[1]
