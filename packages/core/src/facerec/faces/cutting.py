"""Turning one image into faces, cut as a ``Framing`` says."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from facerec.errors import DataError, UsageError, suggest
from facerec.faces.alignment import align, landmarks_of, similarity
from facerec.faces.crops import as_floats
from facerec.faces.detection import Box, Detection, main_face
from facerec.faces.finding import Finder, Scene
from facerec.faces.framing import Framing
from facerec.files.images import Picture, Source, as_pixels, decode, to_sample
from facerec.kernels import Array
from facerec.validation import Size

Faces = Literal["auto", "crops", "photos", "vectors"]

SMALLEST_PHOTO = 100  # A smaller image is taken for a crop without a look.
LARGEST_CROP = 400
# The side of the face over that of the image is 0.7 or more in crops and under 0.6 in portraits.
FILLS_FRAME = 0.64

NO_FACE = "no face found"


class NoFaceError(DataError):
    """A sound image that gives no face."""


@dataclass(frozen=True, eq=False)
class Face:
    """A face, and where it came from."""

    path: str
    pixels: Array = field(repr=False)
    """The cut as bytes or as floats, or a vector."""
    box: Box | None = None
    """Where the face is in the upright photo: the whole of a ready crop, and None for a vector."""
    landmarks: Array | None = field(default=None, repr=False)
    """(5, 2) x and y in the upright photo: two eyes, the nose's tip and the mouth's corners."""
    is_main: bool = True
    """Whether it is the face that the photo is of, being large and central."""

    @property
    def sample(self) -> Array:
        """The face as a ``Dataset`` would hold it."""
        return as_floats(self.pixels)


@dataclass(frozen=True)
class Framer:
    """Makes faces of images."""

    framing: Framing
    finder: Finder
    faces: Faces = "auto"
    """With "crops", an image is taken for a ready crop without a look."""

    def frame(self, path: str, source: Source, every_face: bool) -> list[Face]:
        """The faces of an image, or its main one. A ``DataError`` says why there is none."""
        if self.framing.size is None:
            raise DataError("an image, where vectors of features are expected")
        if self.framing.kind == "crops":
            return [self._crop(path, source, self.framing.size)]
        scene = self.look(source, every_face)
        main = main_face(scene.faces, scene.picture.image.size[::-1])
        return [replace(self.cut(path, scene, f), is_main=f is main) for f in scene.faces]

    def look(self, source: Source, every_face: bool) -> Scene:
        """A photo with its faces, or with only its main one."""
        scene = self.finder.look(source)
        if not scene.faces:
            raise NoFaceError(NO_FACE)
        if every_face:
            return scene
        if (main := main_face(scene.faces, scene.picture.image.size[::-1])) is None:
            raise NoFaceError("several faces, and none is clearly the main one")
        return replace(scene, faces=[main])

    def cut(self, path: str, scene: Scene, face: Detection) -> Face:
        """One face of a photo."""
        cut, pixels = self.framing.cut, None
        if cut.landmarks and cut.colour and cut.size[0] == cut.size[1]:
            usual = (np.array(cut.landmarks) * cut.size[0] - 0.5) @ [1, 1j]
            pose = similarity(usual, landmarks_of(face) @ [1, 1j])
            pixels = self.finder.detector.warp(scene.pixels, *pose, cut.size[0])
        if pixels is None:
            pixels = np.asarray(align(scene.picture.image, face, cut))
        original = face.scaled(scene.zoom)
        return Face(path, pixels, original.box_within(scene.picture.size), landmarks_of(original))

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
