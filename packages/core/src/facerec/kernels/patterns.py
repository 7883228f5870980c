"""Histograms of local binary patterns."""

import numpy as np

from facerec.kernels.compiling import kernel
from facerec.kernels.types import Array

PATTERN_BINS = 59
_NEIGHBOURS = ((-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1))


def pattern_histograms(images: Array, grid: tuple[int, int], radius: int) -> Array:
    """(n, *grid, 59): how many pixels of each cell show each uniform pattern, or any other.

    A pattern says which of the eight pixels on the square of ``radius`` around a pixel are
    brighter than it. It is uniform where those form one arc. Borders repeat their last pixel.
    """
    if images.ndim != 3 or min(*grid, radius) < 1:
        raise ValueError("Expected (n, h, w) images, and a grid and a radius of at least 1.")
    codes = np.arange(256, dtype=np.uint8)
    uniform = np.bitwise_count(codes ^ (codes << 1 | codes >> 7)) <= 2
    bins = np.where(uniform, np.cumsum(uniform) - 1, PATTERN_BINS - 1)
    padded = np.pad(images, ((0, 0), (radius, radius), (radius, radius)), mode="edge")
    counts = np.zeros((len(images), *grid, PATTERN_BINS), images.dtype)
    _count(np.ascontiguousarray(padded), radius, bins, counts)
    return counts


@kernel
def _count(padded: Array, radius: int, bins: Array, counts: Array) -> None:
    height, width = padded.shape[1] - 2 * radius, padded.shape[2] - 2 * radius
    cell_of = np.arange(width) * counts.shape[2] // width
    codes = np.empty(width, np.int32)
    for i in range(len(padded)):
        for y in range(height):
            centres = padded[i, y + radius, radius:]
            for x in range(width):
                codes[x] = 0
            for bit, (down, across) in enumerate(_NEIGHBOURS):
                others = padded[i, y + radius * (1 + down), radius * (1 + across) :]
                for x in range(width):
                    codes[x] |= (others[x] > centres[x]) << bit
            row = y * counts.shape[1] // height
            for x in range(width):
                counts[i, row, cell_of[x], bins[codes[x]]] += 1
