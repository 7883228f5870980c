"""Reading probes the way a model's training images were read."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from facerec.errors import DataError, UsageError
from facerec.faces.cutting import Face, Faces, Finder, Framer, check_faces
from facerec.faces.framing import Framing
from facerec.files.images import decode
from facerec.files.listing import LeftOut, locate
from facerec.files.parallel import in_order
from facerec.files.probes import Expected, Item, Probes, expand


def read_faces(
    sources: Probes,
    framing: Framing,
    *,
    every_face: bool,
    faces: Faces = "auto",
    detector_file: str | Path | None = None,
    features: int | None = None,
) -> Iterator[Face | LeftOut]:
    """The faces in files, folders, zips, PIL images and arrays, in order, as they are read.

    Each image gives at least one item: every face, or only the main one, or else why it gave none.
    ``faces="crops"`` has a model of crops take every image for one. ``features`` is the length of
    a sample, for a model of vectors.
    """
    check_faces(faces)
    if faces not in ("auto", framing.kind):
        raise UsageError(f"The model was trained on {framing}, so it cannot read {faces}.")
    finder = Finder(framing.detector, detector_file, framing.detector_sha256)
    if framing.kind == "photos":
        finder.detector  # noqa: B018  A missing detector is the job's error, not each file's.
    framer = Framer(framing, finder, faces)

    def read(item: Item | LeftOut) -> list[Face] | list[LeftOut]:
        if isinstance(item, LeftOut):
            return [item]
        if item.is_vector:
            return [Face(item.name, np.asarray(item.source))]
        try:
            return framer.frame(item.name, item.source, every_face)
        except DataError as error:
            return [LeftOut(item.name, str(error))]

    sizes = tuple(dict.fromkeys(filter(None, [framing.source_size, framing.size])))
    flat = framing.kind == "crops"
    items = expand(sources, Expected(sizes, flat, framing.pixel_order, features, framing.headings))
    return (face for found in in_order(read, items) for face in found)


def read_image(path: str | os.PathLike[str]) -> Image.Image:
    """The upright image that a ``Face``'s ``path`` and ``box`` refer to, also inside a zip."""
    file = Path(path)
    try:
        return decode(locate(file)).image
    except DataError as error:
        raise DataError(f"{file}: {error}.") from None
