"""How a face that was found becomes an aligned crop."""

import math

import numpy as np
from PIL import Image

from facerec.faces.detection import Detection
from facerec.validation import Size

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


def align(image: Image.Image, face: Detection, size: Size, for_network: bool) -> Image.Image:
    """Cut a face out, turned and scaled so that its landmarks lie nearest to their usual places."""
    left, top, width, height = face.box
    points = face.landmarks
    if points is None:
        points = (_LANDMARKS - (56, 64)) / 92 * math.sqrt(width * height)
        points = points + np.array([left + width / 2, top + height / 2])
    # With points as complex numbers, a rotation with scaling is one factor: found = turn * usual.
    found, usual = points @ [1, 1j], _LANDMARKS @ [1, 1j]
    if not for_network:
        # The line from between the eyes to the mouth keeps its length when a head turns.
        found, usual = (np.array([ends[:2].mean(), ends[3:].mean()]) for ends in (found, usual))
    centred = usual - usual.mean()
    turn = np.vdot(centred, found) / np.vdot(centred, centred)
    left, top, width, height = _NETWORK_VIEW if for_network else _CLASSIC_VIEW
    # Landmarks count from the first pixel's centre, and Pillow from its corner.
    origin = found.mean() + turn * (complex(left - 0.5, top - 0.5) - usual.mean()) + (0.5 + 0.5j)
    right, down = turn * width, turn * height * 1j

    # Indices are clipped, so that a face at the border continues with the border's pixels.
    corners = origin + np.array([0, right, down, right + down])
    columns, rows = (
        np.arange(math.floor(side.min()) - 2, math.ceil(side.max()) + 2)
        for side in (corners.real, corners.imag)
    )
    region = np.asarray(image).take(rows, 0, mode="clip").take(columns, 1, mode="clip")
    origin -= complex(columns[0], rows[0])

    # Pillow's transform does not filter, so sample as finely as the photo and then average.
    fine = max(round(abs(right) / size[1]), 1)
    right, down = right / (size[1] * fine), down / (size[0] * fine)
    crop = Image.fromarray(region).transform(
        (size[1] * fine, size[0] * fine),
        Image.Transform.AFFINE,
        (right.real, down.real, origin.real, right.imag, down.imag, origin.imag),
        Image.Resampling.BICUBIC,
    )
    return crop.reduce(fine)
