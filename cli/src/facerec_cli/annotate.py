"""Copies of photos with a box and a name on each face."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path

from matplotlib import get_data_path
from matplotlib.ft2font import FT2Font
from PIL import Image, ImageDraw, ImageFont

from facerec import DataError, read_image

Mark = tuple[Sequence[int], str | None]
"""A face's box, and its name or None for a stranger."""

_KNOWN, _UNKNOWN = "#0b7a3b", "#b3401a"
_SMALLEST_SIDE = 320
# Pillow's own font has no accented letters.
_FONT = str(Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))


def annotate(folder: Path, path: str, marks: Sequence[Mark]) -> Path:
    """Draw on a copy of the image at ``path``, and return the new file. No file is overwritten."""
    original = read_image(path).convert("RGB")
    zoom = -(-_SMALLEST_SIDE // max(original.size))
    image = original.resize((original.width * zoom, original.height * zoom))
    _draw(image, [([zoom * value for value in box], name) for box, name in marks])
    # The original's metadata, with its place and its turn, is not copied.
    image.info.clear()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        target = _claim(folder, Path(path))
        image.save(target, quality=92)
    except OSError as error:
        raise DataError(f"The copy of {path} cannot be written to {folder}: {error}") from None
    return target


def _claim(folder: Path, original: Path) -> Path:
    """Create an empty file under the first free name."""
    stem = original.name.removesuffix(".jpg")[:60]
    for number in count(1):
        target = folder / (f"{stem}.jpg" if number == 1 else f"{stem}-{number}.jpg")
        try:
            target.touch(exist_ok=False)
        except FileExistsError:
            continue
        break
    return target


def _draw(image: Image.Image, marks: Sequence[Mark]) -> None:
    canvas = ImageDraw.Draw(image)
    tags = []
    for (left, top, width, height), name in marks:
        colour = _UNKNOWN if name is None else _KNOWN
        size = max(min(width // 7, max(image.size) // 25), max(image.size) // 80, 11)
        canvas.rectangle((left, top, left + width, top + height), outline=colour, width=size // 5)
        tags.append((left, top + height, size, colour, "unknown" if name is None else name))
    # Names come last, so that no box crosses one.
    for left, top, size, colour, name in tags:
        text, file = _printable(" ".join(name.split()))
        font, pad = ImageFont.truetype(file, size), size // 4
        wide, high = font.getlength(text) + 2 * pad, size + 2 * pad
        x, y = max(min(left, image.width - wide), 0), min(top, image.height - high)
        canvas.rectangle((x, y, x + wide, y + high), fill=colour)
        canvas.text((x + pad, y + high / 2), text, "white", font, anchor="lm")


@cache
def _printable(name: str) -> tuple[str, str]:
    """A name and a font that has its letters. With no such font, the letters' codes stand in."""

    def covers(file: str) -> bool:
        with suppress(OSError, RuntimeError):
            ImageFont.truetype(file, 11)
            font = FT2Font(file)
            return all(font.get_char_index(ord(letter)) for letter in name)
        return False

    if covers(_FONT):
        return name, _FONT
    from matplotlib.font_manager import findSystemFonts

    other = next(filter(covers, sorted(findSystemFonts())), None)
    return (name, other) if other else (name.encode("ascii", "backslashreplace").decode(), _FONT)
