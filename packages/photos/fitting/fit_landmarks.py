"""Fit ``landmarks.npy``, with which the detectors align the faces that they find.

    python packages/photos/fitting/fit_landmarks.py face_detection_yunet_2023mar.onnx

It learns from the ORL faces that ship with facerec. Their landmarks are model-labelled, by YuNet.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from facerec.datasets.orl import load_orl
from facerec_photos import landmarks
from facerec_photos.landmarks import Array, mirror
from facerec_photos.yunet import YuNet

STAGES = 5
COPIES = 20
RIDGE = 0.01
MARGIN = 14


def label(image: Array, detector: YuNet) -> Array:
    """The median of YuNet's landmarks over several sizes of the image and of its mirror image."""
    found = []
    for zoom in 2, 2.5, 3:
        large = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        for flipped in False, True:
            view = np.dstack([large[:, ::-1] if flipped else large] * 3)
            for face in detector.detect(view):
                assert face.landmarks is not None
                points = (face.landmarks + 0.5) @ [1, 1j] / zoom - (0.5 + 0.5j)
                found.append(mirror(image, points)[1] if flipped else points)
    return np.median(np.real(found), axis=0) + 1j * np.median(np.imag(found), axis=0)


def vary(image: Array, points: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """The face as a photo might show it: other proportions, surroundings, light and noise."""
    if rng.random() < 0.5:
        image, points = mirror(image, points)
    height, width = image.shape

    def blotches(cells: int) -> Array:
        return cv2.resize(rng.normal(size=(cells, cells)), (width, height), interpolation=2)

    rows, columns = np.mgrid[:height, :width]
    centre = points.mean()
    reach = np.hypot((columns - centre.real) / 19, (rows - centre.imag + 3) / 26)
    outside = np.clip((reach - rng.uniform(0.9, 1.3)) * 8, 0, 1)
    scene = rng.uniform(0, 1) + 0.2 * blotches(rng.integers(3, 16))
    varied = (image / 255 * (1 - outside) + scene * outside).clip(0, 1) ** rng.lognormal(0, 0.3)
    varied *= np.exp(rng.uniform(0, 0.45) * blotches(rng.integers(2, 9)))
    varied += rng.uniform(0, 0.025) * rng.normal(size=image.shape)

    linear = np.eye(2) + rng.normal(size=(2, 2)) * [[0.06, 0.05], [0.02, 0.04]]
    middle = np.array([width, height]) / 2
    matrix = np.column_stack([linear, middle - linear @ middle])
    varied = cv2.warpAffine(varied, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
    moved = np.column_stack([points.real, points.imag, np.ones(5)]) @ matrix.T
    return (varied.clip(0, 1) * 255).astype(np.uint8), moved @ [1, 1j]


def rough(points: Array, spread: float, rng: np.random.Generator) -> Array:
    """Landmarks as far off as those that a box implies, times ``spread``."""
    turn = np.exp(spread * complex(rng.normal(0, 0.09), rng.normal(0, 0.15)))
    shift = spread * complex(*rng.normal(0, 2.2, 2))
    return np.asarray((points - points.mean()) * turn + points.mean() + shift)


def main(weights: Path) -> None:
    rng = np.random.default_rng(0)
    detector = YuNet(weights)
    pixels = np.rint(load_orl().X * 255).astype(np.uint8)
    faces = [
        (image, label(image, detector)) for image in (np.pad(p, MARGIN, "edge") for p in pixels)
    ]
    stages: list[Array] = []
    for spread in np.geomspace(1, 0.3, STAGES):
        # Fresh variations for each stage, each stage starting nearer than the last.
        features, targets = [], []
        for face in faces * COPIES:
            image, truth = vary(*face, rng)
            start = rough(truth, spread, rng)
            features.append(landmarks.describe(image, start))
            targets.append(landmarks.offsets(start, truth))
        X = np.array(features, np.float64)
        penalty = RIDGE * len(X) * np.diag([1.0] * (X.shape[1] - 1) + [0])
        stages.append(np.linalg.solve(X.T @ X + penalty, X.T @ np.array(targets)))
        print(f"Stage {len(stages)}: {np.abs(X @ stages[-1] - targets).mean():.2f} pixels off")
    np.save(Path(landmarks.__file__).with_suffix(".npy"), np.array(stages, np.complex64))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
