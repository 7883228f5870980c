"""Pretrained weights: known by checksum, and fetched from their makers at most once."""

import hashlib
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from facerec import DataError, WeightsError, progress, writing

_TIMEOUT_SECONDS = 20

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Weights:
    """A published file."""

    title: str
    url: str
    sha256: str
    size: int

    @property
    def name(self) -> str:
        """The file's published name."""
        return self.url.rpartition("/")[2]

    def fetch(self) -> Path:
        """The file, checked: from ``FACEREC_WEIGHTS``, else the cache, else its makers."""
        if folder := os.environ.get("FACEREC_WEIGHTS"):
            if self._is_at(given := Path(folder).expanduser() / self.name):
                return given
            if given.exists():
                _log.warning("%s is passed over: its checksum is not the published one.", given)
        # The first release kept YuNet under its checksum.
        for cached in cache_folder() / self.name, cache_folder() / f"yunet-{self.sha256}.onnx":
            if self._is_at(cached):
                return cached
        if os.environ.get("FACEREC_OFFLINE", "").lower() not in ("", "0", "false", "no"):
            raise self._missing("FACEREC_OFFLINE forbids the download")
        return self._download(cache_folder() / self.name)

    def _is_at(self, path: Path) -> bool:
        with suppress(OSError):
            return path.stat().st_size == self.size and _digest(path.read_bytes()) == self.sha256
        return False

    def _download(self, target: Path) -> Path:
        from http.client import HTTPException
        from urllib.request import urlopen

        content = bytearray()
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with urlopen(self.url, timeout=_TIMEOUT_SECONDS) as response:
                _log.info("Downloading %s (%.1f MB) from %s", self.title, self.size / 1e6, self.url)
                with progress.task(f"Downloading {self.title}", self.size) as advance:
                    while len(content) <= self.size and (block := response.read(2**16)):
                        content += block
                        advance(len(block))
            if _digest(content) != self.sha256:
                cut = len(content) < self.size
                raise self._missing(f"the download {'was cut short' if cut else 'is damaged'}")
            with writing(target) as stream:
                stream.write(content)
        except (OSError, HTTPException, DataError) as error:
            raise self._missing(
                f"the download failed ({getattr(error, 'reason', error)})"
            ) from None
        return target

    def _missing(self, cause: str) -> WeightsError:
        return WeightsError(
            f"The weights of {self.title} are not on this machine, and {cause}. Run "
            f"`facerec download` where there is a connection, or put {self.url} in a folder "
            "and name that in FACEREC_WEIGHTS."
        )


YUNET = Weights(
    "the YuNet detector",
    "https://huggingface.co/opencv/face_detection_yunet/resolve/main/"
    "face_detection_yunet_2023mar.onnx",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    232_589,
)
RESNET = Weights(
    "dlib's face network",
    "https://github.com/davisking/dlib-models/raw/fd81b6308a6a73d4ce08859eb2f4b628a21e27a2/"
    "dlib_face_recognition_resnet_model_v1.dat.bz2",
    "abb1f61041e434465855ce81c2bd546e830d28bcbed8d27ffbe5bb408b11553a",
    21_428_389,
)


def cache_folder() -> Path:
    """Where downloads and prepared networks are kept."""
    return Path(os.environ.get("FACEREC_CACHE") or platformdirs.user_cache_dir("facerec"))


def prepared(name: str, make: Callable[[], bytes]) -> bytes:
    """What ``make`` gives, kept in the cache. A damaged or unwritable cache costs only time."""
    path = cache_folder() / f"{name}.prepared"
    with suppress(OSError):
        stored = path.read_bytes()
        if _digest(content := stored[64:]).encode() == stored[:64]:
            return content
    content = make()
    with suppress(OSError, DataError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with writing(path) as stream:
            stream.write(_digest(content).encode() + content)
    return content


def _digest(content: bytes | bytearray) -> str:
    return hashlib.sha256(content).hexdigest()
