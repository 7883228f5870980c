"""Listing the files of a folder or a zip, in an order that no file system decides."""

import io
import os
import re
import unicodedata
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from facerec.errors import DataError

_SYSTEM_NAMES = {"__macosx", "__pycache__", "@eadir", "$recycle.bin", "thumbs.db", "desktop.ini"}


@dataclass(frozen=True)
class LeftOut:
    """A file that gave no sample."""

    path: str
    reason: str
    label: Any = None
    """Set for a labelled photo that gave no face, which evaluation counts as a wrong answer."""
    is_test: bool | None = None
    """Its side, where the source held a training and a test set."""


@dataclass(frozen=True)
class File:
    """A file on disk, in a zip, or as bytes in memory."""

    name: str
    """What to call it: a path with forward slashes, from the folder or zip that holds it."""
    place: Path | zipfile.ZipInfo | bytes
    archive: zipfile.ZipFile | None = None

    @property
    def size(self) -> int:
        """Its length in bytes."""
        if isinstance(self.place, bytes):
            return len(self.place)
        return self.place.stat().st_size if isinstance(self.place, Path) else self.place.file_size

    def open(self) -> IO[bytes]:
        """Open it for reading."""
        if isinstance(self.place, Path):
            return self.place.open("rb")
        if isinstance(self.place, bytes):
            return io.BytesIO(self.place)
        assert self.archive is not None
        return self.archive.open(self.place)


def clean(name: str) -> str:
    """One spelling for a name, whether its accents were composed or not, that can be printed."""
    return unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key under which ``2.pgm`` comes before ``10.pgm``."""
    pieces = re.split(r"([0-9]+)", clean(name))
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], name


def _hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in _SYSTEM_NAMES


def walk(folder: Path) -> Iterator[File | LeftOut]:
    """Every file below a folder, once, but for hidden ones and those of the operating system."""
    entered = [folder.resolve()]

    def below(current: Path, prefix: str) -> Iterator[File | LeftOut]:
        try:
            entries = sorted(os.scandir(current), key=lambda entry: natural_order(entry.name))
        except OSError as error:
            yield LeftOut(clean(prefix) or str(folder), f"cannot be listed: {error.strerror}")
            return
        for entry in entries:
            path, name = Path(entry.path), prefix + entry.name
            if _hidden(entry.name):
                continue
            if entry.is_symlink():
                if not os.path.exists(path):  # noqa: PTH110  Unlike Path's, it never raises.
                    yield LeftOut(clean(name), "a link that leads nowhere")
                    continue
                if path.is_dir():
                    target = path.resolve()
                    if any(target.is_relative_to(e) or e.is_relative_to(target) for e in entered):
                        continue
                    entered.append(target)
            if entry.is_dir():
                yield from below(path, name + "/")
            elif entry.is_file():
                yield File(name, path)

    return below(folder, "")


def open_zip(path: Path) -> zipfile.ZipFile:
    """Open a zip. Nothing is ever unpacked to disk."""
    try:
        try:
            # macOS writes names in UTF-8 without saying so, and Windows in the zip default.
            return zipfile.ZipFile(path, metadata_encoding="utf-8")
        except UnicodeDecodeError:
            return zipfile.ZipFile(path)
    except (OSError, zipfile.BadZipFile) as error:
        raise DataError(f"{path} cannot be read as a zip: {error}") from None


def members(archive: zipfile.ZipFile) -> list[File]:
    """The files of a zip, as ``walk`` would give them once unpacked."""
    found = {
        PurePosixPath(info.filename.replace("\\", "/").lstrip("/")).parts: info
        for info in archive.infolist()
        if not info.filename.endswith(("/", "\\"))
    }
    return [
        File("/".join(parts), found[parts], archive)
        for parts in sorted(found, key=lambda parts: [natural_order(part) for part in parts])
        if parts and not any(map(_hidden, parts))
    ]
