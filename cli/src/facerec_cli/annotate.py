"""Copies of photos with a box and a name on each face."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFont

from facerec import DataError, read_image

Mark = tuple[Sequence[int], str | None]
"""A face's box, and its name or None for a stranger."""

_KNOWN, _UNKNOWN = "#0b7a3b", "#b3401a"
_SMALLEST_SIDE = 320
# Pillow's own font has no accented letters.
_FONT = Path(get_data_path()) / "fonts" / "ttf" / "DejaVuSans.ttf"


def annotate(folder: Path, path: str, marks: Sequence[Mark]) -> Path:
    """Draw on a copy of the image at ``path``, and return the new file. No file is overwritten."""
    original = read_image(path).convert("RGB")
    zoom = -(-_SMALLEST_SIDE // max(original.size))
    image = original.resize((original.width * zoom, original.height * zoom))
    for box, name in marks:
        _draw(image, [zoom * value for value in box], name)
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


def _draw(image: Image.Image, box: Sequence[int], name: str | None) -> None:
    left, top, width, height = box
    colour = _UNKNOWN if name is None else _KNOWN
    text = "unknown" if name is None else " ".join(name.split())
    size = max(min(width // 7, max(image.size) // 25), max(image.size) // 70, 11)
    font, pad = ImageFont.truetype(_FONT, size), size // 4
    canvas = ImageDraw.Draw(image)
    canvas.rectangle((left, top, left + width, top + height), outline=colour, width=size // 5)
    wide, high = font.getlength(text) + 2 * pad, size + 2 * pad
    x, y = max(min(left, image.width - wide), 0), min(top + height, image.height - high)
    canvas.rectangle((x, y, x + wide, y + high), fill=colour)
    canvas.text((x + pad, y + high / 2), text, "white", font, anchor="lm")
