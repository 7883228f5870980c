"""The one way that facerec writes a file: whole or not at all, and over nothing of the user's."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from facerec.errors import DataError, UsageError

_PATIENCE_SECONDS = 10.0
_WINDOWS_SHARING_ERRORS = (5, 32)


def check_output(
    path: Path,
    is_ours: Callable[[Path], bool],
    inputs: Iterable[str | os.PathLike[str] | None] = (),
    force: bool = False,
) -> None:
    """Refuse now what would fail after the long work, or would destroy a file of the user's.

    ``is_ours`` says whether an existing file is an earlier output of the same kind. ``force``
    allows any file to be replaced, but for the ``inputs``.
    """
    if not path.parent.is_dir():
        raise UsageError(f"{path} cannot be written: there is no folder {path.parent}.")
    if reason := _obstacle(path):
        raise UsageError(f"{path} cannot be written: {reason}.")
    if not path.exists():
        return
    for source in filter(None, inputs):
        with suppress(OSError):
            if path.samefile(Path(source).expanduser()):
                raise UsageError(f"Writing {path} would overwrite an input. Pick another name.")
    if path.stat().st_size and not force and not is_ours(path):
        raise UsageError(
            f"Writing {path} would overwrite a file that is not an earlier result of this kind. "
            "Pick another name, or pass --force."
        )


@contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[Path]:
    """The path of an empty file beside ``path``, which takes its place if the block succeeds.

    Only its owner can read a ``private`` file. A link is followed, and stays a link.
    """
    target = path.resolve()
    if reason := _obstacle(target):
        raise DataError(f"{path} cannot be written: {reason}.")
    # A fixed name lets each write clear away what a killed one left behind.
    partial = target.with_name(f".{target.stem[:100]}.partial{target.suffix[:20]}")
    try:
        partial.unlink(missing_ok=True)
        partial.touch(0o600 if private else 0o666, exist_ok=False)
        yield partial
        with partial.open("rb+") as stream:
            os.fsync(stream.fileno())
        _replace(partial, target)
    except OSError as error:
        if isinstance(error, BrokenPipeError):
            raise
        raise DataError(f"{path} cannot be written: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            partial.unlink(missing_ok=True)


@contextmanager
def writing(path: Path, private: bool = False) -> Iterator[IO[bytes]]:
    """``replacing``, as an open stream."""
    with replacing(path, private) as partial, partial.open("wb") as stream:
        yield stream


def _obstacle(path: Path) -> str | None:
    if not os.access(path.parent, os.W_OK) and path.parent.is_dir():
        return "you may not write to its folder"
    if not path.exists():
        return None
    if not path.is_file():
        return "it is not an ordinary file"
    # A rename would replace a read-only file, and an administrator has access to any.
    if not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        return "it is read-only"
    return None


def _replace(partial: Path, target: Path) -> None:
    """Windows refuses while any program has the target open, so wait for readers to finish."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            partial.replace(target)
        except PermissionError as error:
            busy = getattr(error, "winerror", None) in _WINDOWS_SHARING_ERRORS
            if not busy or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
        else:
            return
