"""Reading probes the way a model's training images were read."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from facerec.data import matrices, tables, variables
from facerec.data.dataset import Array, LeftOut, as_samples
from facerec.data.files import File, members, open_zip, walk
from facerec.data.framer import Face, Faces, Finder, Framer, check_faces
from facerec.data.framing import Framing
from facerec.data.images import decode, is_image
from facerec.data.parallel import in_order
from facerec.data.pixels import fold, image_layout
from facerec.errors import DataError, UsageError

__all__ = ["Face", "Probe", "read_faces", "read_image"]

Probe = str | os.PathLike[str] | Image.Image | Array


@dataclass(frozen=True)
class _InMemory:
    name: str
    image: Image.Image | Array


_Item = File | _InMemory | Face | LeftOut


def read_faces(
    sources: Probe | Iterable[Probe],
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

    def read(item: _Item) -> list[Face] | list[LeftOut]:
        if isinstance(item, Face):
            return [item]
        if isinstance(item, LeftOut):
            return [item]
        try:
            source = item if isinstance(item, File) else item.image
            return framer.frame(item.name, source, every_face)
        except DataError as error:
            return [LeftOut(item.name, str(error))]

    single = isinstance(sources, str | os.PathLike | Image.Image | np.ndarray)
    probes: Iterable[Probe] = [sources] if single else sources  # type: ignore[assignment,list-item]
    items = (
        item
        for number, probe in enumerate(probes, 1)
        for item in _expand(probe, number, framing, features)
    )
    return (face for found in in_order(read, items) for face in found)


def read_image(path: str | os.PathLike[str]) -> Image.Image:
    """The upright image that a ``Face``'s ``path`` and ``box`` refer to, also inside a zip."""
    file = Path(path)
    try:
        for parent in file.parents:
            if parent.is_file():
                with open_zip(parent) as archive:
                    inside = {member.name: member for member in members(archive)}
                    if member := inside.get(file.relative_to(parent).as_posix()):
                        return decode(member).image
        return decode(File(file.name, file)).image
    except DataError as error:
        raise DataError(f"{file}: {error}.") from None


def _expand(probe: Probe, number: int, framing: Framing, features: int | None) -> Iterator[_Item]:
    name = os.fspath(probe) if isinstance(probe, str | os.PathLike) else f"image {number}"
    try:
        if isinstance(probe, Image.Image):
            yield _InMemory(getattr(probe, "filename", "") or name, probe)
        elif isinstance(probe, str | os.PathLike):
            yield from _files(Path(probe), name, framing, features)
        else:
            name = f"array {number}"
            yield from _rows(np.asarray(probe), name, framing, features)
    except DataError as error:
        yield LeftOut(name, str(error))
    except OSError as error:
        yield LeftOut(name, f"cannot be read: {error.strerror}")


def _files(path: Path, name: str, framing: Framing, features: int | None) -> Iterator[_Item]:
    suffix = path.suffix.lower()
    if path.is_dir():
        yield from _images(walk(path), path)
    elif not path.is_file():
        raise DataError("not an ordinary file" if path.exists() else "no such file or folder")
    elif suffix == ".zip":
        # Threads may still be reading members when the listing ends; the last of them closes it.
        yield from _images(members(open_zip(path)), path)
    elif suffix in variables.SUFFIXES or suffix in tables.SUFFIXES:
        sizes = list(dict.fromkeys(filter(None, [framing.source_size, framing.size])))
        widths: list[int | None] = [math.prod(size) for size in sizes]
        widths = widths or [features]
        if suffix in tables.SUFFIXES:
            rows = tables.read_rows(path, widths[0])
        else:
            shapes = [(width,) for width in widths if width]
            rows = matrices.read_unlabelled(path, [*shapes, *sizes, *[(*s, 3) for s in sizes]])
        yield from _rows(rows, name, framing, features)
    else:
        yield File(name, path)


def _images(listed: Iterable[File | LeftOut], root: Path) -> Iterator[_Item]:
    empty = True
    for item in listed:
        if isinstance(item, LeftOut):
            yield LeftOut(str(root / item.path), item.reason)
        elif is_image(item):
            yield File(str(root / item.name), item.place, item.archive)
        else:
            continue
        empty = False
    if empty:
        raise DataError("holds no images")


def _rows(array: Array, name: str, framing: Framing, features: int | None) -> Iterator[_Item]:
    """The samples in an array, which may be one vector or image, or a stack of them."""
    if framing.size is None:
        rows = as_samples(np.atleast_2d(array))
        if rows.ndim != 2 or rows.shape[1] != (features or rows.shape[1]):
            raise DataError(f"has shape {array.shape}, where vectors of {features} are expected")
        for number, row in enumerate(rows, 1):
            yield Face(f"{name} row {number}" if len(rows) > 1 else name, row)
        return
    sizes = [size for size in (framing.source_size, framing.size) if size]
    flat = [size for size in sizes if array.shape[-1:] == (math.prod(size),)]
    if array.ndim <= 2 and flat and array.shape not in sizes and framing.kind == "crops":
        rows = as_samples(np.atleast_2d(array))
        layout = image_layout(rows, "C", flat[0])
        array = as_samples(fold(rows, flat[0], framing.pixel_order or layout[1] if layout else "C"))
    if array.ndim <= 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4)):
        yield _InMemory(name, array)
    else:
        for number, image in enumerate(array, 1):
            yield _InMemory(f"{name} row {number}", image)
