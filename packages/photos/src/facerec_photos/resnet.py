"""dlib's face network (Davis King; public domain), run in 8 bits and without dlib."""

import bz2
import hashlib
import os
import threading
from functools import cache
from importlib.resources import files
from typing import Any, Self

import cv2
import numpy as np

from facerec import UsageError
from facerec.kernels import Array
from facerec_photos import weights
from facerec_photos.dlib_file import FEATURES, read_layers
from facerec_photos.runtime import Session, open_session
from facerec_photos.search import brighten

SIDE = 150
CLEAR, MASK, SUNGLASSES = range(3)
"""What may cover a face."""
WITH_COVER = 2 * FEATURES + 1
"""The length of a face's features, those of its upper part, and what covers it."""

_GRAPH_VERSION = 3
_UPPER_ROWS = 66
_BLANK = (123, 117, 104)  # The network's mean pixel, which it takes for zero.

_lock = threading.Lock()


class PlainResNet:
    """128 numbers for a face: the mean of the network's output for it and its mirror image.

    The network is a ResNet of 29 layers. Its weights are fetched on first use. Faces from photos
    are aligned for it at 150x150, and ready crops are only resized.

    Parameters
    ----------
    covered : bool
        Also describe the face with its lower part blanked, and say whether a mask or sunglasses
        cover it, in 129 more numbers. ``cohort`` uses those to name covered faces.
    """

    takes: Any = "colour"
    learns: Any = False
    version: Any = 1
    precision = 0.04
    """Processors round 8-bit sums differently, which moves the features by up to this share."""

    def __init__(self, covered: bool = False) -> None:
        self.covered = covered

    def fit(self, X: Any, y: Any = None) -> Self:
        """Make sure that the network can be had."""
        if not isinstance(self.covered, bool):
            raise UsageError(f"covered must be True or False, not {self.covered!r}.")
        _session()
        return self

    def transform(self, X: Any) -> Array:
        """The features of faces, which are bytes or floats from 0 to 1."""
        return np.array([self._describe(face, whole=True) for face in X])

    def glance(self, X: Array) -> Array:
        """``transform`` for probes, whose upper part is described only if they wear a mask."""
        return np.array([self._describe(face, whole=False) for face in X])

    def _describe(self, face: Array, whole: bool) -> Array:
        pixels = prepare(face)
        features, parts = run(_session(), pixels)
        if not self.covered:
            return features
        described = np.zeros(WITH_COVER, np.float32)
        fitted = statistics()
        described[:FEATURES] = features
        described[-1] = np.argmax(fitted["cover_weights"] @ parts + fitted["cover_biases"])
        if whole or described[-1] == MASK:
            described[FEATURES:-1] = run(_session(), upper_part(pixels))[0]
        return described


def prepare(face: Array) -> Array:
    """Any image as the network takes it: (150, 150, 3) bytes, and not dark."""
    if face.dtype != np.uint8:
        white = 255 if face.max() <= 2 else 1
        face = np.rint(face * white).clip(0, 255).astype(np.uint8)
    if face.shape[:2] != (SIDE, SIDE):
        method = cv2.INTER_AREA if min(face.shape[:2]) > SIDE else cv2.INTER_LINEAR
        face = cv2.resize(face, (SIDE, SIDE), interpolation=method)
    return brighten(face if face.ndim == 3 else cv2.cvtColor(face, cv2.COLOR_GRAY2RGB))


def upper_part(pixels: Array) -> Array:
    """The face with all that a mask could hide blanked, so that one with a mask looks the same."""
    blanked = pixels.copy()
    blanked[_UPPER_ROWS:] = _BLANK
    return blanked


def with_mirror(pixels: Array) -> Array:
    """A face and its mirror image, as the graph takes them."""
    both = np.empty((2, SIDE, SIDE, 4), np.uint8)
    cv2.flip(cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA, both[0]), 1, both[1])
    pairs = both.reshape(2, SIDE // 2, 2, -1).view(np.uint64)
    return np.stack([pairs[:, :, 0], pairs[:, :, 1]], axis=3).view(np.uint8)


def run(session: Session, pixels: Array) -> tuple[Array, Array]:
    """A face's features, and what a middle layer sees in each band across it."""
    features, middle = session.run(None, {"pixels": with_mirror(pixels)})[:2]
    return (features[0] + features[1]) / 2, (middle[0] + middle[1]).ravel() / 2


@cache
def statistics() -> dict[str, Array]:
    """What ``fitting/fit_statistics.py`` measured. STATISTICS.md credits its data."""
    with (
        files("facerec_photos").joinpath("statistics.npz").open("rb") as file,
        np.load(file) as all_,
    ):
        return dict(all_)


def published_graph(ranges: Array | None) -> bytes:
    """The published weights as an ONNX graph: see ``graphs.resnet_graph``."""
    content = weights.RESNET.fetch().read_bytes()
    from facerec_photos.graphs import resnet_graph

    return resnet_graph(*read_layers(bz2.decompress(content)), ranges)


def fetch() -> object:
    """Fetch the weights, and build the graph that later runs start from."""
    return _session()


def _session() -> Session:
    with _lock:
        return _open(os.environ.get("FACEREC_CACHE"))


@cache
def _open(cache_folder: str | None) -> Session:
    ranges = statistics()["ranges"]
    name = f"resnet-{_GRAPH_VERSION}-{hashlib.sha256(ranges.tobytes()).hexdigest()[:16]}"
    return open_session(weights.prepared(name, lambda: published_graph(ranges)))
