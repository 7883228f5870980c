"""The one way that facerec writes a file: whole or not at all, and over nothing of the user's."""

import hashlib
import os
import re
import secrets
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from facerec.errors import DataError, UsageError
from facerec.files.images import IMAGE_SUFFIX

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
    try:
        reason = _obstacle(Path(os.path.realpath(path)))
    except OSError as error:
        reason = error.strerror
    if reason:
        raise UsageError(f"{path} cannot be written: {reason}.")
    if not path.exists():
        return
    ours = not path.stat().st_size
    with suppress(OSError, ValueError):  # What cannot be read is not known to be ours.
        ours = ours or is_ours(path)
    is_photo = not ours and re.fullmatch(IMAGE_SUFFIX, path.suffix)
    for source in filter(None, inputs):
        with suppress(OSError, ValueError):
            given = Path(source).expanduser().resolve()
            if path.samefile(given) or (is_photo and path.resolve().is_relative_to(given)):
                break
    else:
        if ours or force:
            return
        raise UsageError(
            f"Writing {path} would overwrite a file that is not an earlier result of this kind. "
            "Pick another name, or pass --force."
        )
    raise UsageError(f"Writing {path} would overwrite an input. Pick another name.")


@contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[Path]:
    """The path of an empty file, which takes the place of ``path`` if the block succeeds.

    Only its owner can read a ``private`` file; another keeps the permissions of the one that it
    replaces. A link is followed, and stays a link. Of several writers, the last to finish wins.
    """
    target = Path(os.path.realpath(path))
    try:
        if reason := _obstacle(target):
            raise DataError(f"{path} cannot be written: {reason}.")
        with _scratch(target, private) as partial:
            if not private and target.exists():
                with suppress(OSError):  # Not every file system has permissions.
                    shutil.copymode(target, partial)
            yield partial
            with partial.open("rb+") as stream:
                os.fsync(stream.fileno())
            _replace(partial, target)
    except BrokenPipeError:
        raise
    except OSError as error:
        if error.filename and not any(x in str(error.filename) for x in (".partial", str(target))):
            raise  # The block failed on some other file.
        raise DataError(f"{path} cannot be written: {error.strerror or error}.") from error


@contextmanager
def writing(path: Path, private: bool = False) -> Iterator[IO[bytes]]:
    """``replacing``, as an open stream."""
    with replacing(path, private) as partial, partial.open("wb") as stream:
        yield stream


@contextmanager
def _scratch(target: Path, private: bool) -> Iterator[Path]:
    """A new file in a hidden folder beside the target, which all of one user's writers share.

    There, what a killed writer left can be found without listing the target's own folder.
    """
    user = os.getuid() if hasattr(os, "getuid") else 0
    key = hashlib.sha256(os.fsencode(f"{user} {target.name}")).hexdigest()[:12]
    folder = target.with_name(f".{key}.partial")
    partial = folder / f"{os.getpid()}-{secrets.token_hex(4)}{target.suffix[:20]}"
    try:
        for attempts_left in reversed(range(100)):
            try:
                folder.mkdir(exist_ok=True)
                partial.touch(0o600 if private else 0o666, exist_ok=False)
                break
            except (FileNotFoundError, FileExistsError):  # Another writer just removed the folder.
                if not attempts_left:
                    raise
        yield partial
    finally:
        with suppress(OSError):
            partial.unlink(missing_ok=True)
            for other in folder.iterdir():
                import psutil

                if (pid := re.match(r"(\d{1,9})-", other.name)) and not psutil.pid_exists(
                    int(pid[1])
                ):
                    other.unlink(missing_ok=True)
            folder.rmdir()


def _obstacle(path: Path) -> str | None:
    if not path.parent.is_dir():
        return f"there is no folder {path.parent}"
    if not os.access(path.parent, os.W_OK):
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
