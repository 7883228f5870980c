"""Video files, streams and cameras, through OpenCV."""

import logging
import os
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2

from facerec import DataError, Video, replacing
from facerec.kernels import Array

_PATIENCE_MS = 10_000
_USUAL_RATE = 25.0

_log = logging.getLogger(__name__)


class OpenCVVideo(Video):
    """FFmpeg reads files and streams, and the system's own driver a camera."""

    def __init__(self, source: str | int) -> None:
        super().__init__(source)
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # Faults are raised, not printed.
        if isinstance(source, int):
            arguments: tuple[Any, ...] = (source,)
        else:
            waits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, _PATIENCE_MS]
            waits += [cv2.CAP_PROP_READ_TIMEOUT_MSEC, _PATIENCE_MS]
            if self.is_file and not Path(source).is_file():
                raise DataError("no such file or folder")
            # FFmpeg would take the start of a name such as "tcp:x.mp4" for a protocol.
            place = str(Path(source).absolute()) if self.is_file else source
            arguments = place, cv2.CAP_FFMPEG, waits
        with _quiet():
            self._capture = cv2.VideoCapture(*arguments)
        if not self._capture.isOpened():
            if isinstance(source, int):
                raise DataError("no such camera, or it is in use or not allowed")
            cause = "a damaged or truncated video" if self.is_file else "no stream answers there"
            raise DataError(cause)
        rate, count = map(self._capture.get, (cv2.CAP_PROP_FPS, cv2.CAP_PROP_FRAME_COUNT))
        self._rate = rate if 0.1 <= rate <= 1000 else _USUAL_RATE
        self._is_live = isinstance(source, int) or (not self.is_file and count < 1)
        self.frame_count = int(count) if count >= 1 and not self._is_live else None

    def frames(self) -> Generator[tuple[int, float, Array]]:
        number = -1
        for number, seconds, frame in self._newest() if self._is_live else self._every():
            yield number, seconds, cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
        if number < 0:
            raise DataError("a video with no frame that can be read")
        if self._is_live:
            _log.warning("%s stopped after %s frames.", self.name, f"{number + 1:,}")
        # Some containers only estimate their number of frames.
        elif self.frame_count and number + 3 < 0.97 * self.frame_count:
            counts = f"{number + 1:,}", f"{self.frame_count:,}"
            _log.warning(
                "%s is cut short or damaged after %s of its %s frames.", self.name, *counts
            )

    @contextmanager
    def recording(self, path: Path) -> Iterator[Callable[[float, Array], None]]:
        writer, written, size = cv2.VideoWriter(), 0, None
        with replacing(path) as partial:

            def add(seconds: float, frame: Array) -> None:
                nonlocal written, size
                if size is None:
                    size = max(frame.shape[1] // 2 * 2, 2), max(frame.shape[0] // 2 * 2, 2)
                    codec = cv2.VideoWriter.fourcc(*"mp4v")
                    if not writer.open(str(partial), cv2.CAP_FFMPEG, codec, self._rate, size):
                        raise DataError(f"{path} cannot be written as a video.")
                pixels = cv2.cvtColor(cv2.resize(frame, size), cv2.COLOR_RGB2BGR)
                # A frame is repeated over those that a live source dropped, to keep the pace.
                due = round(seconds * self._rate) + 1 if self._is_live else written + 1
                for _ in range(due - written):
                    writer.write(pixels)
                written = max(due, written)

            try:
                yield add
            finally:
                writer.release()

    def _every(self) -> Iterator[tuple[int, float, Array]]:
        number, seconds = 0, -1.0
        try:
            while (read := self._capture.read())[0]:
                stamp = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                seconds = stamp if stamp > seconds else seconds + 1 / self._rate
                yield number, round(seconds, 3), read[1]
                number += 1
        finally:
            self._capture.release()

    def _newest(self) -> Iterator[tuple[int, float, Array]]:
        waiting: list[tuple[int, float, Array]] = []
        changed, ended, start = threading.Condition(), threading.Event(), time.monotonic()

        def read() -> None:
            try:
                for number, _, frame in self._every():
                    if ended.is_set():
                        break
                    with changed:
                        waiting[:] = [(number, round(time.monotonic() - start, 3), frame)]
                        changed.notify()
            finally:
                with changed:
                    ended.set()
                    changed.notify()

        reader = threading.Thread(target=read, name="facerec-video", daemon=True)
        reader.start()
        try:
            while True:
                with changed:
                    changed.wait_for(lambda: waiting or ended.is_set())
                    if not waiting:
                        return
                    newest = waiting.pop()
                yield newest
        finally:
            ended.set()
            reader.join(_PATIENCE_MS / 1000)  # Exiting in the middle of a read can crash.


@contextmanager
def _quiet() -> Iterator[None]:
    """Keep OpenCV's remarks on its back ends off standard error."""
    logs: Any = getattr(cv2.utils, "logging", cv2)  # OpenCV 5 moved the function.
    level = logs.setLogLevel(0)
    try:
        yield
    finally:
        logs.setLogLevel(level)
