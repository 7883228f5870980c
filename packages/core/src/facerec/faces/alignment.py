"""How a face that was found becomes an aligned crop."""

import math

import numpy as np
from PIL import Image

from facerec.faces.detection import Detection
from facerec.hooks import Cut
from facerec.kernels import Array

# Where ArcFace and SFace expect the five landmarks in their 112x112 input.
_LANDMARKS = np.array(
    [
        [38.2946, 51.6963],
        [73.5318, 51.5014],
        [56.0252, 71.7366],
        [41.5493, 92.3655],
        [70.7299, 92.2041],
    ]
)
# The part of that square which a sample shows: left, top, width, height.
_NETWORK_VIEW = (0.0, 0.0, 112.0, 112.0)
_CLASSIC_VIEW = (18.0, 12.0, 76.0, 100.0)
NETWORK_SIZE = (112, 112)
CLASSIC_SIZE = (80, 64)


def similarity(usual: Array, found: Array) -> tuple[complex, complex]:
    """The ``turn`` and ``shift`` that bring ``turn * usual + shift`` nearest to ``found``.

    Points are complex numbers, x + iy, so that a rotation with scaling is one factor.
    """
    middle = complex(usual.sum()) / len(usual)
    centred = usual - middle
    turn = complex(np.vdot(centred, found) / np.vdot(centred, centred))
    return turn, complex(found.sum()) / len(found) - turn * middle


def landmarks_of(face: Detection) -> Array:
    """A face's (5, 2) landmarks or, where its detector gives none, their usual places."""
    if face.landmarks is not None:
        return face.landmarks
    left, top, width, height = face.box
    points = (_LANDMARKS - (56, 64)) / 92 * math.sqrt(width * height)
    return np.asarray(points + np.array([left + width / 2, top + height / 2]))


def align(image: Image.Image, face: Detection, cut: Cut) -> Image.Image:
    """Cut a face out, turned and scaled so that its landmarks lie nearest to their usual places."""
    # With 0.5 added, points count from the first pixel's corner, as Pillow's do.
    found, usual = (landmarks_of(face) + 0.5) @ [1, 1j], (_LANDMARKS + 0.5) @ [1, 1j]
    left, top, width, height = _NETWORK_VIEW if cut.colour else _CLASSIC_VIEW
    if cut.landmarks:
        usual, (left, top, width, height) = np.array(cut.landmarks) @ [1, 1j], (0, 0, 1, 1)
    elif not cut.colour:
        # The line from between the eyes to the mouth keeps its length when a head turns.
        found, usual = (np.array([ends[:2].mean(), ends[3:].mean()]) for ends in (found, usual))
    turn, shift = similarity(usual, found)
    origin, right, down = turn * complex(left, top) + shift, turn * width, turn * height * 1j

    corners = origin + np.array([0, right, down, right + down])
    first_x, first_y = (math.floor(side.min()) - 2 for side in (corners.real, corners.imag))
    last_x, last_y = (math.ceil(side.max()) + 2 for side in (corners.real, corners.imag))
    region = _region(image, first_x, first_y, last_x, last_y)
    if region.mode != (mode := "RGB" if cut.colour else "L"):
        region = region.convert(mode)
    origin -= complex(first_x, first_y)
    # Pillow's transform does not filter, so a large face is averaged down first.
    rows, columns = cut.size
    coarse = max(int(abs(right) / columns + 0.4), 1)
    origin, right, down = origin / coarse, right / (columns * coarse), down / (rows * coarse)
    return (region.reduce(coarse) if coarse > 1 else region).transform(
        (columns, rows),
        Image.Transform.AFFINE,
        (right.real, down.real, origin.real, right.imag, down.imag, origin.imag),
        Image.Resampling.BILINEAR if cut.landmarks else Image.Resampling.BICUBIC,
    )


def _region(image: Image.Image, left: int, top: int, right: int, bottom: int) -> Image.Image:
    """A part of the image, which beyond a border continues with the border's pixels."""
    if left >= 0 <= top and right <= image.width and bottom <= image.height:
        return image.crop((left, top, right, bottom))
    columns = np.arange(left, right).clip(0, image.width - 1)
    rows = np.arange(top, bottom).clip(0, image.height - 1)
    (left, right), (top, bottom) = columns[[0, -1]].tolist(), rows[[0, -1]].tolist()
    inside = np.asarray(image.crop((left, top, right + 1, bottom + 1)))
    return Image.fromarray(inside.take(rows - top, 0).take(columns - left, 1))
