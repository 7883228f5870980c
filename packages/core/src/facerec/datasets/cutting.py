"""From labelled images to a data set of faces."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facerec import memory, progress
from facerec.datasets.dataset import Dataset
from facerec.datasets.names import unify
from facerec.errors import DataError, some_of
from facerec.faces.crops import Crops, compress
from facerec.faces.cutting import Faces, Framer, NoFaceError
from facerec.faces.finding import Finder
from facerec.faces.framing import Framing
from facerec.faces.survey import choose_framing
from facerec.files.images import Source
from facerec.files.listing import LeftOut
from facerec.files.parallel import in_order
from facerec.hooks import Cut
from facerec.kernels import Array
from facerec.validation import Size

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    """How the caller wants images read."""

    finder: Finder
    faces: Faces
    size: Size | None
    colour: bool
    framing: Framing | None
    cut: Cut | None = None
    """A second cut of faces from photos, which the method asks for."""


def from_images(
    sources: Sequence[Source],
    y: Array,
    names: Array,
    is_test: Array | None,
    left_out: list[LeftOut],
    request: Request,
) -> Dataset:
    y = unify(y) if y.dtype.kind == "U" and len(y) else y
    framing = request.framing or choose_framing(
        sources, request.finder, request.faces, request.size, request.colour
    )
    if framing.size is None or request.faces == "vectors":
        raise DataError("These data are images, where vectors of features are expected.")
    framer = Framer(framing, request.finder, request.faces)
    if framing.kind == "photos":
        request.finder.detector  # noqa: B018  A missing detector is not each file's error.

    second = None
    if framing.kind == "photos" and request.cut and request.cut != framing.cut:
        second = Framer(framing.with_cut(request.cut), request.finder)
        if request.size and not request.framing:
            _log.info(
                "A network cuts faces at its own size, so the size given is for other methods."
            )

    def read(source: Source) -> tuple[Array, Array | bytes] | DataError:
        try:
            if second is None:
                return framer.frame("", source, every_face=False)[0].sample, b""
            scene = framer.look(source, every_face=False)
            usual, asked = (each.cut("", scene, scene.faces[0]) for each in (framer, second))
            return usual.sample, compress(
                asked.pixels
            ) if second.framing.landmarks else asked.pixels
        except DataError as error:
            return error

    recut = []
    X = allocate(len(sources), framing.size, framing.colour)
    kept: list[int] = []
    doing = "Finding faces" if framing.kind == "photos" else "Reading images"
    with progress.task(doing, len(sources)) as advance:
        for row, sample in enumerate(in_order(read, sources, framing.kind == "photos")):
            if isinstance(sample, DataError):
                label = y[row].item() if isinstance(sample, NoFaceError) else None
                side = None if is_test is None else bool(is_test[row])
                left_out.append(LeftOut(str(names[row]), str(sample), label, side))
            else:
                X[len(kept)] = sample[0]
                recut.append(sample[1])
                kept.append(row)
            advance(1)
    if not kept:
        reasons = some_of([f"{item.path} ({item.reason})" for item in left_out])
        raise DataError(f"No image could be used: {reasons}.")
    if lost := sorted(set(map(str, y)) - set(map(str, y[kept]))):
        _log.warning("No image is left of %s.", some_of(lost))
    is_test = None if is_test is None else is_test[kept]
    crops = Crops.of(recut, second.framing) if second else None
    return Dataset(X[: len(kept)], y[kept], names[kept], framing, left_out, is_test, crops)


def allocate(count: int, size: Size, colour: bool) -> Array:
    shape = (count, *size, 3) if colour else (count, *size)
    what = f"Holding {count:,} images of {size[0]}x{size[1]}"
    memory.require(4 * np.prod(shape, dtype=float), what, "Pass a smaller --image-size.")
    return np.empty(shape, np.float32)
