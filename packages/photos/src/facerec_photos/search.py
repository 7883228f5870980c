"""What both detectors share: looking at a photo at a few sizes, and merging what is found."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

import cv2
import numpy as np

from facerec import Detection
from facerec_photos.landmarks import Array

Model = TypeVar("Model")


class Pool(Generic[Model]):
    """Copies of an OpenCV model, because one copy cannot serve two threads at once."""

    def __init__(self, load: Callable[[], Model]) -> None:
        self._load = load
        self._lock = threading.Lock()
        self._idle = [load()]

    @contextmanager
    def borrow(self) -> Iterator[Model]:
        """A copy that no other thread is using."""
        with self._lock:
            model = self._idle.pop() if self._idle else self._load()
        try:
            yield model
        finally:
            self._idle.append(model)


@contextmanager
def quiet_opencv() -> Iterator[None]:
    """Keep OpenCV's remarks on its back ends off standard error. Its errors are still raised."""
    logs: Any = getattr(cv2.utils, "logging", cv2)  # OpenCV 5 moved the function.
    level = logs.setLogLevel(0)
    try:
        yield
    finally:
        logs.setLogLevel(level)


def view(image: Array, side: int, margin: float = 0) -> tuple[Array, Callable[[Array], Array]]:
    """The image with its longer side scaled to ``side``, and a map from its (x, y) points back.

    The ``margin``, a share of that side, makes room for a face that touches the edges.
    """
    height, width = image.shape[:2]
    scale = side / max(height, width)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    scaled = cv2.resize(
        image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    )
    pad = round(margin * side)
    padded = cv2.copyMakeBorder(scaled, pad, pad, pad, pad, cv2.BORDER_REPLICATE)
    return padded, lambda points: (points - pad) * np.array([width, height]) / size


def distinct(faces: Sequence[Detection]) -> list[Detection]:
    """Faces in order of preference, without those that mostly cover, or lie in, an earlier one."""
    kept: list[Detection] = []
    for face in faces:
        if all(_overlap(face, other) < 0.4 for other in kept):
            kept.append(face)
    return kept


def _overlap(first: Detection, second: Detection) -> float:
    boxes = np.array([first.box, second.box])
    corners, sides = boxes[:, :2], boxes[:, 2:]
    shared = (corners + sides).min(axis=0) - corners.max(axis=0)
    return float(shared.clip(0).prod() / sides.prod(axis=1).min())
