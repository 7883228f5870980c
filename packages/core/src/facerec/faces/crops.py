"""Many faces of one cut, kept small."""

import hashlib
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image

from facerec import memory
from facerec.faces.framing import Framing
from facerec.kernels import Array

_QUALITY = 95


@dataclass(frozen=True, eq=False)
class Crops:
    """Vectors as they are; images as bytes where that loses nothing; a network's cut as JPEG."""

    framing: Framing
    stored: Array = field(repr=False)
    """A sample a row, or an array of the bytes of one JPEG file for each."""

    @classmethod
    def of(cls, samples: Array | Sequence[Array | bytes], framing: Framing) -> "Crops":
        """From samples as floats or bytes, or from what ``compress`` made of them."""
        if framing.landmarks:
            files = (each if isinstance(each, bytes) else compress(each) for each in samples)
            return cls(framing, np.fromiter(files, object, len(samples)))
        if framing.size is None:
            return cls(framing, np.array(samples))
        compact = np.empty((len(samples), *np.shape(samples[0])), np.uint8)
        for sample, pixels in zip(map(np.asarray, samples), compact, strict=True):
            pixels[:] = as_bytes(sample)
            if sample.dtype != np.uint8 and not np.array_equal(as_floats(pixels), sample):
                return cls(framing, np.array([as_floats(np.asarray(each)) for each in samples]))
        return cls(framing, compact)

    def __len__(self) -> int:
        return len(self.stored)

    def take(self, rows: Array | slice) -> "Crops":
        """The faces at these positions, or under this mask."""
        return Crops(self.framing, self.stored[rows])

    def joined(self, other: "Crops") -> "Crops":
        """These faces, and then the others."""
        parts = [self.stored, other.stored]
        if self.framing.size is None:
            return Crops(self.framing, np.concatenate(parts, dtype=self.stored.dtype))
        alike = self.stored.dtype == other.stored.dtype
        return Crops(self.framing, np.concatenate(parts if alike else list(map(as_floats, parts))))

    def pixels(self, rows: Array | slice = slice(None)) -> Array:
        """The faces as an array, of bytes or of floats."""
        stored = self.stored[rows]
        if stored.dtype != object:
            return stored
        assert self.framing.size is not None
        shape = (len(stored), *self.framing.size, *[3] * self.framing.colour)
        memory.require(5 * np.prod(shape, dtype=float), f"Unpacking {len(stored):,} faces")
        pixels = np.empty(shape, np.uint8)
        for file, face in zip(stored, pixels, strict=True):
            image = Image.open(io.BytesIO(file), formats=["JPEG"])
            if image.size[::-1] != self.framing.size:
                raise ValueError("A stored face is not of the model's size.")
            face[:] = np.asarray(image)
        return pixels

    def samples(self, rows: Array | slice = slice(None)) -> Array:
        """The faces as a ``Dataset`` holds them: images are float32 from 0 to 1."""
        return as_floats(self.pixels(rows))

    def digests(self) -> Array:
        """A number for each face that depends on its content alone."""
        # Adding zero turns -0.0 into 0.0.
        contents: Iterable[Any] = (
            row if isinstance(row, bytes) else as_floats(row) + 0 for row in self.stored
        )
        return np.frombuffer(b"".join(hashlib.sha256(c).digest()[:8] for c in contents), "<u8")


def compress(sample: Array) -> bytes:
    """A face as a JPEG file, an eighth of its size."""
    stream = io.BytesIO()
    Image.fromarray(as_bytes(sample)).save(stream, "JPEG", quality=_QUALITY)
    return stream.getvalue()


def as_floats(pixels: Array) -> Array:
    """Bytes as float32 from 0 to 1. Floats stay as they are."""
    return np.divide(pixels, np.float32(255)) if pixels.dtype == np.uint8 else pixels


def as_bytes(pixels: Array) -> Array:
    """Floats from 0 to 1 as bytes. Bytes stay as they are."""
    if pixels.dtype == np.uint8:
        return pixels
    return np.asarray(np.rint(pixels * 255).clip(0, 255), np.uint8)
