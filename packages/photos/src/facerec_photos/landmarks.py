"""Five landmarks from a rough box, by cascaded regression (Xiong and De la Torre, 2013).

Each stage cuts the face out by the present estimate, describes the cut by histograms of gradients,
and maps those linearly to a better estimate. Points are complex numbers, x + iy, so that a rotation
with scaling is one factor. ``fitting/fit_landmarks.py`` fits the maps.
"""

from functools import cache
from importlib.resources import files

import cv2
import numpy as np

from facerec import similarity
from facerec.kernels import Array
from facerec_photos.search import warp

_SIDE = 48
_CELL = 4
_ORIENTATIONS = 8
_HALF_PIXEL = 0.5 + 0.5j
IN_BOX = np.array([[0.31, 0.39], [0.69, 0.39], [0.5, 0.6], [0.345, 0.78], [0.655, 0.78]])
"""Where the eyes, the nose and the corners of the mouth usually are in a box of side 1."""
_IN_CUT = (IN_BOX @ [1, 1j] - 0.04j) * _SIDE - _HALF_PIXEL


def pose(points: Array) -> tuple[complex, complex]:
    """The ``turn`` and ``shift`` that take the cut's usual landmarks nearest to these points."""
    return similarity(_IN_CUT, points)


def box_around(landmarks: Array) -> tuple[float, float, float, float]:
    """The square that (5, 2) landmarks imply, which is steadier than a cascade's own box."""
    side = abs(pose(landmarks @ [1, 1j])[0]) * _SIDE
    left, top = landmarks.mean(axis=0) - side * IN_BOX.mean(axis=0)
    return left, top, side, side


def cut(grey: Array, points: Array, margin: int = 0) -> Array:
    """The face that these points outline, upright and 48 pixels wide, with a margin around it."""
    turn, shift = pose(points)
    shift -= turn * complex(margin, margin)
    return warp(grey, turn, shift, _SIDE + 2 * margin)


def describe(grey: Array, points: Array) -> Array:
    """The features of the face that these points outline, and a constant 1."""
    face = cut(grey, points)
    down, across = np.gradient(cv2.GaussianBlur(np.sqrt(face, dtype=np.float32), (0, 0), 0.7))
    angles = np.arange(_ORIENTATIONS) * 2 * np.pi / _ORIENTATIONS
    directions = np.array([np.cos(angles), np.sin(angles)], np.float32)
    along = np.dstack([across, down]) @ directions
    # Only gradients within 45 degrees of a direction count towards it.
    votes = np.maximum(along - np.float32(0.7) * np.hypot(across, down)[..., None], 0)
    cells = _SIDE // _CELL
    smooth = cv2.GaussianBlur(votes, (0, 0), _CELL / 3)
    histograms = cv2.resize(smooth, (cells, cells), interpolation=cv2.INTER_AREA)
    energy = cv2.GaussianBlur(np.square(histograms).sum(axis=2), (0, 0), 1.5)
    contrast = np.sqrt(energy + 0.1 * energy.mean() + 1e-12)
    return np.append(np.sqrt(histograms / contrast[..., None]), np.float32(1))


def advance(points: Array, features: Array, stage: Array) -> Array:
    """The next estimate. ``stage`` maps features to offsets from the usual places."""
    turn, shift = pose(points)
    return np.asarray(turn * (_IN_CUT + features @ stage) + shift)


def offsets(points: Array, truth: Array) -> Array:
    """What a stage should give for ``advance`` to go from ``points`` to ``truth``."""
    turn, shift = pose(points)
    return np.asarray((truth - shift) / turn - _IN_CUT)


@cache
def _stages() -> Array:
    with files("facerec_photos").joinpath("landmarks.npy").open("rb") as stream:
        return np.asarray(np.load(stream))


def mirror(image: Array, points: Array) -> tuple[Array, Array]:
    """An image and its landmarks, flipped from left to right."""
    return image[:, ::-1], (image.shape[1] - 1 - points.conj())[[1, 0, 2, 4, 3]]


def locate(grey: Array, start: Array) -> Array:
    """The (5, 2) landmarks of a face in a grey image, from a first guess at them.

    They are found twice, the second time in the mirror image. The two answers are averaged.
    """
    # A large face is averaged down first, or the cut would sample it too sparsely.
    guess = start @ [1, 1j]
    turn, _ = pose(guess)
    centre, reach = guess.mean(), abs(turn) * _SIDE
    left, top = (max(int(middle - reach), 0) for middle in (centre.real, centre.imag))
    region = grey[top : int(centre.imag + reach) + 1, left : int(centre.real + reach) + 1]
    if min(region.shape) <= 2 * abs(turn):
        return start
    scale = min(1 / abs(turn), 1)
    region = cv2.resize(region, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    corner = complex(left, top) - _HALF_PIXEL
    guess = (guess - corner) * scale - _HALF_PIXEL
    direct = _descend(region, guess)
    _, mirrored = mirror(region, _descend(*mirror(region, guess)))
    points = ((direct + mirrored) / 2 + _HALF_PIXEL) / scale + corner
    return np.column_stack([points.real, points.imag])


def _descend(grey: Array, points: Array) -> Array:
    for stage in _stages():
        points = advance(points, describe(grey, points), stage)
    return points
