"""Reading probes the way a model's training images were read."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from facerec.errors import DataError, UsageError
from facerec.faces.cutting import Face, Faces, Framer, check_faces
from facerec.faces.finding import Finder
from facerec.faces.framing import Framing
from facerec.files.images import decode
from facerec.files.listing import LeftOut, locate
from facerec.files.parallel import in_order
from facerec.files.probes import Expected, Item, Probes, expand


@dataclass(frozen=True)
class Reader:
    """Turns an image or a row into its faces, or into the reason why it has none."""

    framer: Framer
    every_face: bool
    features: int | None = None

    @classmethod
    def of(
        cls,
        framing: Framing,
        every_face: bool,
        faces: Faces = "auto",
        detector_file: str | Path | None = None,
        features: int | None = None,
    ) -> "Reader":
        """A reader for a model's ``framing``. The other parameters are those of ``read_faces``."""
        check_faces(faces)
        if faces not in ("auto", framing.kind):
            raise UsageError(f"The model was trained on {framing}, so it cannot read {faces}.")
        if framing.kind != "photos":  # Telling a photo from a crop is worth no download.
            finder = Finder(None, offline=True)
        else:
            load = _finder.__wrapped__ if detector_file else _finder
            finder = load(framing.detector, detector_file, framing.detector_sha256)
        return cls(Framer(framing, finder, faces), every_face, features)

    @property
    def expected(self) -> Expected:
        """What tells the rows of a table or an array apart."""
        framing = self.framer.framing
        sizes = tuple(dict.fromkeys(filter(None, [framing.source_size, framing.size])))
        flat = framing.kind == "crops"
        return Expected(sizes, flat, framing.pixel_order, self.features, framing.headings)

    def __call__(self, item: Item | LeftOut) -> list[Face] | LeftOut:
        if isinstance(item, LeftOut):
            return item
        if item.is_vector:
            return [Face(item.name, np.asarray(item.source))]
        try:
            return self.framer.frame(item.name, item.source, self.every_face)
        except DataError as error:
            return LeftOut(item.name, str(error))


@lru_cache(4)
def _finder(name: str | None, file: str | Path | None, sha256: str | None) -> Finder:
    finder = Finder(name, file, sha256)
    finder.detector  # noqa: B018  A missing detector is the job's error, not each file's.
    return finder


def read_faces(
    sources: Probes,
    framing: Framing,
    *,
    every_face: bool,
    faces: Faces = "auto",
    detector_file: str | Path | None = None,
    features: int | None = None,
) -> Iterator[Face | LeftOut]:
    """The faces in files, folders, zips, bytes, PIL images and arrays, in order, as they are read.

    Each image gives at least one item: every face, or only the main one, or else why it gave none.
    ``faces="crops"`` has a model of crops take every image for one. ``features`` is the length of
    a sample, for a model of vectors.
    """
    reader = Reader.of(framing, every_face, faces, detector_file, features)
    results = in_order(reader, expand(sources, reader.expected))
    return (face for found in results for face in (found if isinstance(found, list) else [found]))


def read_image(path: str | os.PathLike[str]) -> Image.Image:
    """The upright image that a ``Face``'s ``path`` and ``box`` refer to, also inside a zip."""
    file = Path(path)
    try:
        return decode(locate(file)).image
    except DataError as error:
        raise DataError(f"{file}: {error}.") from None
