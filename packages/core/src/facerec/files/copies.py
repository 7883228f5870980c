"""Adding files to a folder under harmless names, with nothing replaced and nothing twice."""

import hashlib
import io
import itertools
import os
import re
from pathlib import Path

from PIL import Image

from facerec.errors import DataError
from facerec.files.outputs import writing

_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*\ud800-\udfff\u202a-\u202e]|^[-. ]+|[. ]+$')
_RESERVED = re.compile(r"(?i)(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\..*)?")
_LONGEST_BYTES = 120


def safe_name(text: object) -> str:
    """A harmless name for a file or a folder on any system. Different texts stay different."""
    name = str(text)
    safe = _UNSAFE.sub("_", name).encode()[:_LONGEST_BYTES].decode(errors="ignore")
    if safe == name and name and not _RESERVED.fullmatch(name):
        return name
    mark = hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()[:6]
    stem, dot, suffix = safe.partition(".") if _RESERVED.fullmatch(name) else (safe, "", "")
    return f"{stem}-{mark}{dot}{suffix}"


def add_file(folder: Path, stem: str, suffix: str, content: bytes) -> Path:
    """Write under the first free name, unless the folder has this file already."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DataError(f"The folder {folder} cannot be made: {error.strerror}.") from None
    if not re.fullmatch(r"\.\w{1,10}", suffix):
        stem, suffix = stem + suffix, ""
    digest = hashlib.sha256(content).hexdigest()
    # Thousands of files may share a name, and a mark of the content finds each one's in one step.
    marks = itertools.chain(["", "-2", f"-{digest[:8]}"], (f"-{digest[:8]}-{n}" for n in range(99)))
    for mark in marks:
        path = folder / f"{safe_name(stem)}{mark}{suffix}"
        if not os.path.lexists(path):
            with writing(path) as stream:
                stream.write(content)
            return path
        if path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content:
            return path
    raise DataError(f"{folder} has no free name for {stem}{suffix}.")


def add_image(folder: Path, stem: str, image: Image.Image, suffix: str = ".jpg") -> Path:
    """``add_file`` for a picture, without the metadata of the photo that it came from."""
    stream = io.BytesIO()
    image.info.clear()
    image.save(stream, Image.registered_extensions()[suffix], quality=92)
    return add_file(folder, stem, suffix, stream.getvalue())
