"""What a source of moving pictures is. A plugin supplies the decoding."""

import os
import re
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager
from pathlib import Path

from facerec import registry
from facerec.errors import UsageError
from facerec.kernels import Array

_FILE = re.compile(r"(?i).*\.(mp4|m4v|mov|avi|mkv|webm|mpe?g|wmv|flv|3gp|m?2?ts|ogv|mjpe?g)", re.S)
_URL = re.compile(r"(?i)(rtsps?|rtmps?|https?|udp|tcp|srt)://")


class Video:
    """A file, a stream's URL or a camera's number."""

    frame_count: int | None = None
    """None for a live source."""

    def __init__(self, source: str | int) -> None:
        """Open the source, or raise a ``DataError`` with the reason."""
        self.name = shown_name(source)
        self.is_file = isinstance(source, str) and not is_url(source)

    def frames(self) -> Generator[tuple[int, float, Array]]:
        """Each frame's number, its time in seconds and its (h, w, 3) RGB bytes.

        A live source gives its newest frame, and drops those that the caller was too slow for.
        """
        raise NotImplementedError

    def recording(self, path: Path) -> AbstractContextManager[Callable[[float, Array], None]]:
        """A function that adds a frame, at its time, to a new ``.mp4`` file."""
        raise NotImplementedError


def is_video(source: object) -> bool:
    """Whether a probe is a stream's URL, or a file that is named like a video."""
    if not isinstance(source, str | os.PathLike):
        return False
    text = os.fspath(source)
    return bool(_URL.match(text) or (_FILE.fullmatch(text) and not Path(text).is_dir()))


def is_url(source: object) -> bool:
    """Whether a source is the address of a stream."""
    return isinstance(source, str) and bool(_URL.match(source))


def shown_name(source: str | os.PathLike[str] | int) -> str:
    """What to call a source in results: a URL loses its password and its query."""
    if isinstance(source, int):
        return f"camera {source}"
    text = os.fspath(source)
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", text) if is_url(text) else text


def open_video(source: str | os.PathLike[str] | int) -> Video:
    """Open a source with the installed plugin."""
    if not (readers := registry.installed("video")):
        raise UsageError(f"Video needs a decoder. {registry.how_to_install('photos')}")
    best = max(readers, key=lambda entry: entry.record.preference)
    video: Video = best.load()(source if isinstance(source, int) else os.fspath(source))
    return video
