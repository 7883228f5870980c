"""From whatever a user hands over as probes to single images and vectors."""

import io
import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image

from facerec.errors import DataError, UsageError
from facerec.files import matrices, tables, variables
from facerec.files.images import MAX_BYTES, Source, is_image
from facerec.files.listing import File, LeftOut, members, open_zip, walk
from facerec.files.pixels import Order, fold, image_layout
from facerec.files.samples import as_samples
from facerec.kernels import Array
from facerec.validation import Size

Probe = str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | Array
Probes = Probe | Iterable[Probe]


@dataclass(frozen=True)
class Expected:
    """What a model knows of its samples, by which the rows of a table or an array are read."""

    sizes: tuple[Size, ...] = ()
    """The sizes that an image may have when it comes as a row. Empty for a model of vectors."""
    flat: bool = False
    """Whether images may come as rows at all."""
    pixel_order: Order | None = None
    features: int | None = None
    """The length of a vector."""
    headings: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Item:
    """One image, not yet decoded, or one vector."""

    name: str
    source: Source
    is_vector: bool = False


def is_single(probes: object) -> bool:
    """Whether this is one probe, and not an iterable of them."""
    kinds = str, os.PathLike, bytes, bytearray, memoryview, Image.Image, np.ndarray
    return isinstance(probes, kinds) or hasattr(probes, "read")


def expand(probes: Probes, expected: Expected) -> Iterator[Item | LeftOut]:
    """The images and vectors in files, folders, zips, bytes, PIL images and arrays, in order."""
    if not (is_single(probes) or isinstance(probes, Iterable)):
        raise UsageError(f"The probe is {_not_a_probe(probes)}.")
    each: Any = [probes] if is_single(probes) else probes
    return (
        item for number, one in enumerate(each, 1) for item in expand_one(one, number, expected)
    )


def expand_one(probe: Any, number: int, expected: Expected) -> Iterator[Item | LeftOut]:
    """``expand`` for the probe in place ``number``, which names it where it has no path."""
    name = os.fspath(probe) if isinstance(probe, str | os.PathLike) else f"image {number}"
    try:
        if isinstance(probe, Image.Image):
            yield Item(getattr(probe, "filename", "") or name, probe)
        elif isinstance(probe, str | os.PathLike):
            yield from _files(Path(probe), name, expected)
        elif isinstance(probe, bytes | bytearray | memoryview):
            yield Item(name, File(name, bytes(probe)))
        elif hasattr(probe, "read") and not isinstance(probe, io.TextIOBase):
            name = own if isinstance(own := getattr(probe, "name", None), str) else name
            if isinstance(probe, io.IOBase) and probe.seekable():
                probe.seek(0)  # As Pillow does: a buffer that was just written stands at its end.
            yield Item(name, File(name, probe.read(MAX_BYTES + 1)))
        elif (array := np.asarray(probe)).ndim:
            name = f"array {number}"
            yield from _rows(array, name, expected)
        else:
            raise DataError(_not_a_probe(probe))
    except DataError as error:
        yield LeftOut(name, str(error))
    except OSError as error:
        yield LeftOut(name, f"cannot be read: {error.strerror}")


def _not_a_probe(value: object) -> str:
    if value is None:
        return "None, which is what a failed read of a camera or a file gives, and not an image"
    return f"a {type(value).__name__}, not a path, an image, its bytes or an array"


def _files(path: Path, name: str, expected: Expected) -> Iterator[Item | LeftOut]:
    suffix = path.suffix.lower()
    if path.is_dir():
        yield from _images(walk(path), path)
    elif not path.is_file():
        raise DataError("not an ordinary file" if path.exists() else "no such file or folder")
    elif suffix == ".zip":
        # Threads may still be reading members when the listing ends; the last of them closes it.
        yield from _images(members(open_zip(path)), path)
    elif suffix in variables.SUFFIXES or suffix in tables.SUFFIXES:
        sizes = expected.sizes
        widths: list[int | None] = [math.prod(size) for size in sizes]
        widths = widths or [expected.features]
        if suffix in tables.SUFFIXES:
            rows = tables.read_rows(path, widths[0], expected.headings)
            if isinstance(rows, list):
                yield from (Item(str(file.place), file) for file in rows)
                return
        else:
            shapes = [(width,) for width in widths if width]
            rows = matrices.read_unlabelled(path, [*shapes, *sizes, *[(*s, 3) for s in sizes]])
        yield from _rows(rows, name, expected)
    else:
        yield Item(name, File(name, path))


def _images(listed: Iterable[File | LeftOut], root: Path) -> Iterator[Item | LeftOut]:
    empty = True
    for item in listed:
        if isinstance(item, LeftOut):
            yield LeftOut(str(root / item.path), item.reason)
        elif is_image(item):
            yield Item(str(root / item.name), item)
        else:
            continue
        empty = False
    if empty:
        raise DataError("holds no images")


def _rows(array: Array, name: str, expected: Expected) -> Iterator[Item]:
    """The samples in an array, which may be one vector or image, or a stack of them."""
    if not expected.sizes:
        rows, features = as_samples(np.atleast_2d(array)), expected.features
        if rows.ndim != 2 or rows.shape[1] != (features or rows.shape[1]):
            raise DataError(f"has shape {array.shape}, where vectors of {features} are expected")
        for number, row in enumerate(rows, 1):
            yield Item(f"{name} row {number}" if len(rows) > 1 else name, row, is_vector=True)
        return
    flat = [size for size in expected.sizes if array.shape[-1:] == (math.prod(size),)]
    if array.ndim <= 2 and flat and array.shape not in expected.sizes and expected.flat:
        rows = as_samples(np.atleast_2d(array))
        layout = image_layout(rows, "C", flat[0])
        array = as_samples(
            fold(rows, flat[0], expected.pixel_order or layout[1] if layout else "C")
        )
    if array.ndim <= 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4)):
        yield Item(name, array)
    else:
        for number, image in enumerate(array, 1):
            yield Item(f"{name} row {number}", image)
