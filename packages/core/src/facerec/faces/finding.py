"""Choosing a detector, and finding the faces of a photo at no larger a size than they need."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from facerec import registry
from facerec.errors import PluginError, UsageError, WeightsError
from facerec.faces.detection import Detection, FaceDetector
from facerec.files.images import Picture, Source, decode
from facerec.kernels import Array

_PHOTO_SIDE = 720
"""A photo is first read at a reduced size, whose shorter side stays at least this long."""
_SHARP_FACE = 64
"""It is read again, larger, where that leaves a face narrower than this."""
_LARGEST_SIDE = 3000


@dataclass(frozen=True)
class Scene:
    """A decoded photo, and its faces from left to right, in the pixels of ``picture.image``."""

    picture: Picture
    faces: Sequence[Detection]
    pixels: Array
    """The picture as RGB bytes."""

    @property
    def zoom(self) -> float:
        """The original's size over the decoded picture's."""
        return self.picture.size[1] / self.picture.image.width


class Finder:
    """A detector that is loaded when first needed, which on ready crops is never.

    With no ``name`` it is the most preferred one that can be had, or with ``offline`` the most
    preferred one that needs no download.
    """

    def __init__(
        self,
        name: str | None,
        file: str | Path | None = None,
        sha256: str | None = None,
        offline: bool = False,
    ) -> None:
        self._request = name, Path(file) if file else None, sha256, offline
        self._loaded: tuple[str, FaceDetector] | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Finder, self._request

    @property
    def installed(self) -> bool:
        """Whether a plugin offers such a detector."""
        return bool(self._candidates())

    @property
    def name(self) -> str:
        """The name of the detector in use."""
        return self._load()[0]

    @property
    def detector(self) -> FaceDetector:
        """The detector, or an error that says what to install or fetch."""
        return self._load()[1]

    def look(self, source: Source) -> Scene:
        """The faces of a photo. Only one with small faces, or none, is read at a larger size."""
        scene = self._scene(decode(source, _PHOTO_SIDE))
        shorter = min(scene.picture.image.size)
        if not scene.faces and shorter < _PHOTO_SIDE * 1.3 and scene.zoom > 6:
            scene = self._scene(decode(source, 2 * shorter))
        narrowest = min((min(face.box[2:]) for face in scene.faces), default=math.inf)
        if narrowest >= _SHARP_FACE or scene.zoom < 1.5:
            return scene
        wanted = min(scene.picture.image.size) * _SHARP_FACE / max(narrowest, 1)
        larger = decode(source, round(min(wanted, _LARGEST_SIDE)))
        moved = [
            face.scaled(larger.image.width / scene.picture.image.width) for face in scene.faces
        ]
        refined = self.detector.refine(pixels := rgb(larger.image), moved)
        return Scene(larger, [new or old for new, old in zip(refined, moved, strict=True)], pixels)

    def fill(self, picture: Picture) -> float | None:
        """The side of the largest face as a share of the picture's; None where there is no face."""
        areas = [face.box[2] * face.box[3] for face in self._scene(picture).faces]
        return math.sqrt(max(areas) / math.prod(picture.image.size)) if areas else None

    def _scene(self, picture: Picture) -> Scene:
        pixels = rgb(picture.image)
        return Scene(picture, sorted(self.detector.detect(pixels), key=lambda f: f.box), pixels)

    def _candidates(self) -> list[str]:
        name, file, _, offline = self._request
        records = [entry.record for entry in registry.installed("detector")]
        if name:
            return [name] * any(record.name == name for record in records)
        if file or offline:
            records = [record for record in records if bool(record.weights) == bool(file)]
        return [r.name for r in sorted(records, key=lambda r: -r.preference) if r.preference]

    def _load(self) -> tuple[str, FaceDetector]:
        with self._lock:
            if self._loaded is None:
                self._loaded = self._first_that_loads()
            return self._loaded

    def _first_that_loads(self) -> tuple[str, FaceDetector]:
        name, file, sha256, _ = self._request
        failures: list[Exception] = []
        for candidate in [name] if name else self._candidates():
            try:
                return candidate, registry.find(candidate, "detector").load()(file, sha256)
            except (WeightsError, PluginError) as error:
                failures.append(error)
        advice = registry.how_to_install("photos")
        raise failures[0] if failures else UsageError(f"Photos need a face detector. {advice}")


def rgb(image: Image.Image) -> Array:
    """A decoded image as detectors take it."""
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
