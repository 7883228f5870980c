"""Telling whether the rows of a matrix are images, and of which shape."""

from typing import Literal

import numpy as np

from facerec.kernels import Array
from facerec.validation import Size

Order = Literal["C", "F"]

_ROWS_SURVEYED = 256
_SHORTEST_SIDE = 8
_NEIGHBOURS_AGREE = 0.4


def fold(rows: Array, size: Size, order: Order) -> Array:
    """Rows of pixels as (n, h, w) images."""
    if order == "C":
        return rows.reshape(len(rows), *size)
    return rows.reshape(len(rows), *size[::-1]).transpose(0, 2, 1)


def image_layout(rows: Array, usual: Order, size: Size | None = None) -> tuple[Size, Order] | None:
    """The size and pixel order of the images in these rows; None where they are not images.

    In an image a pixel varies with the next one, and again with the one a whole line further on.
    Embeddings do neither, and smooth signals only the first. A ``size`` with as many pixels as a
    row has is taken at its word.
    """
    width = rows.shape[1]
    surveyed = rows[:: -(-len(rows) // _ROWS_SURVEYED)].astype(np.float64)
    other: Order = "C" if usual == "F" else "F"
    if size and size[0] * size[1] == width:
        layouts = [(size, usual), (size, other)]
        if size[0] != size[1]:
            lines = {"C": size[1], "F": size[0]}
            return max(layouts, key=lambda layout: _agreement(surveyed, lines[layout[1]]))
    else:
        line = _line_length(surveyed)
        if line is None:
            return None
        sizes = {"C": (width // line, line), "F": (line, width // line)}
        layouts = [(sizes[usual], usual), (sizes[other], other)]
    # The two differ by a transposition, and the mean face is symmetric only when upright.
    expected, transposed = (_asymmetry(fold(surveyed, *layout).mean(axis=0)) for layout in layouts)
    return layouts[1] if transposed < 0.25 * expected else layouts[0]


def _line_length(rows: Array) -> int | None:
    width = rows.shape[1]
    lines = [
        line
        for line in range(_SHORTEST_SIDE, int((2.5 * width) ** 0.5) + 1)
        if width % line == 0 and _SHORTEST_SIDE <= width // line <= 2.5 * line
    ]
    if not lines or not np.isfinite(rows).all():
        return None
    low, high = rows.min(), rows.max()
    if low < -0.1 * high and max(-low, high) > 1.01:  # Standardised values are features.
        return None
    if len(rows) >= 8:
        rows = rows - rows.mean(axis=0)
    agreement = {line: _agreement(rows, line) for line in lines}
    line = max(lines, key=agreement.__getitem__)
    if min(_agreement(rows, 1), agreement[line]) < _NEIGHBOURS_AGREE:
        return None
    beside = max(_agreement(rows, lag) for lag in (line // 2, line - 2, line + 2))
    return line if agreement[line] > beside else None


def _agreement(rows: Array, lag: int) -> float:
    """The correlation of values that lie ``lag`` apart in a row."""
    rows = rows - rows.mean(axis=1, keepdims=True)
    before, after = rows[:, :-lag], rows[:, lag:]
    scale = np.sqrt(np.einsum("ij,ij", before, before) * np.einsum("ij,ij", after, after))
    return float(np.einsum("ij,ij", before, after) / scale) if scale else 0.0


def _asymmetry(image: Array) -> float:
    """How much left differs from right, by two measures that light from one side upsets little."""
    from scipy.ndimage import gaussian_filter

    across = np.arange(image.shape[1])
    level = image - np.polyval(np.polyfit(across, image.mean(axis=0), 1), across)
    edges = np.diff(gaussian_filter(image, min(image.shape) / 16), axis=0)
    shares = [np.square(m - m[:, ::-1]).sum() / (np.square(m).sum() or 1) for m in (level, edges)]
    return float(shares[0] * shares[1])
