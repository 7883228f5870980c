"""Probes to encoded faces, in order: as they come, on all cores, or on other machines."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from facerec import progress
from facerec.faces.cutting import Face
from facerec.faces.reading import Reader
from facerec.files.images import MAX_BYTES
from facerec.files.listing import File, LeftOut
from facerec.files.parallel import in_order
from facerec.files.probes import Item, Probes, expand, expand_one, is_single
from facerec.kernels import Array
from facerec.recognition.method import Encoder

_IMAGES_AT_ONCE = 256
_PHOTOS_AT_ONCE = 16  # Photos take long enough for a user to see each batch arrive.
_REMOTE_BYTES = 2**24


@dataclass(frozen=True)
class Seen:
    """The faces of one image, or a row of features."""

    faces: list[Face]
    encodings: Array | None = field(default=None, repr=False)


Batch = list[Seen | LeftOut]


@dataclass(frozen=True)
class Flow:
    """Reads and encodes. It holds no gallery, so it is cheap to send to a worker."""

    reader: Reader
    encoder: Encoder

    def batches(
        self, probes: Probes, jobs: int = 1, scheduler: str | None = None, skip: int = 0
    ) -> Iterator[Batch]:
        """A result for each image after the first ``skip``.

        An iterator of probes may be live, as a camera or a pipe is, so it is never read ahead.
        """
        expected = self.reader.expected
        items = itertools.islice(expand(probes, expected), skip, None)
        if jobs != 1 or scheduler:
            from facerec.cluster import map_in_order

            return map_in_order(Flow.see_all, self, _parcels(items), jobs, scheduler)
        if is_single(probes) or not isinstance(probes, Iterator) or skip:
            return self._local(items)
        each = (expand_one(probe, n, expected) for n, probe in enumerate(probes, 1))
        return itertools.chain.from_iterable(map(self._local, each))

    def see_all(self, items: Iterable[Item | LeftOut]) -> Batch:
        """The results for a few images."""
        return self._encoded(list(map(self._see, items)))

    def _local(self, items: Iterable[Item | LeftOut]) -> Iterator[Batch]:
        results = in_order(self._see, items)
        size = _PHOTOS_AT_ONCE if self.reader.framer.framing.kind == "photos" else _IMAGES_AT_ONCE
        while batch := list(itertools.islice(results, size)):
            yield self._encoded(batch)

    def _see(self, item: Item | LeftOut) -> Seen | LeftOut:
        faces = self.reader(item)
        if isinstance(faces, LeftOut):
            return faces
        # A network runs on the thread that read the photo. Other encoders want a whole batch.
        return Seen(faces, self.encoder.glance(pixels_of(faces)) if self.encoder.is_plain else None)

    def _encoded(self, batch: Batch) -> Batch:
        faces = [face for seen in batch if isinstance(seen, Seen) for face in seen.faces]
        if self.encoder.is_plain or not faces:
            return batch
        with progress.reporting(None):
            rows = iter(self.encoder.glance(pixels_of(faces)))
        return [
            Seen(seen.faces, np.array([next(rows) for _ in seen.faces]))
            if isinstance(seen, Seen)
            else seen
            for seen in batch
        ]


def pixels_of(faces: Iterable[Face]) -> Array:
    """The faces as one array."""
    return np.array([face.pixels for face in faces])


def _parcels(items: Iterable[Item | LeftOut]) -> Iterator[list[Item | LeftOut]]:
    """Batches that carry their files' bytes, so that a worker needs no access to the files."""
    parcel: list[Item | LeftOut] = []
    size = 0
    for item in items:
        if isinstance(item, Item) and isinstance(file := item.source, File):
            content = None
            with suppress(Exception), file.open() as stream:
                content = stream.read(MAX_BYTES + 1)
            if content is None:
                item = LeftOut(item.name, "cannot be read")
            else:
                item, size = replace(item, source=File(file.name, content)), size + len(content)
        parcel.append(item)
        if len(parcel) == 2 * _PHOTOS_AT_ONCE or size > _REMOTE_BYTES:
            yield parcel
            parcel, size = [], 0
    if parcel:
        yield parcel
