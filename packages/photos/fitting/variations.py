"""Drawing on photos what real ones suffer: coverings, poor light, poor cameras and tight crops."""

import cv2
import numpy as np

from facerec.kernels import Array


def cover_mouth(photo: Array, landmarks: Array, rng: np.random.Generator) -> Array:
    """Something of any colour and texture over the lower face: a mask, a scarf, a hand."""
    top, width = rng.uniform(0.2, 0.75), rng.uniform(0.85, 1.4)
    sag, chin = rng.uniform(0, 0.35), rng.uniform(1.6, 2.4)
    half = [0.2 + top * 1j, width + (top + sag) * 1j, width * 0.9 + 1.3j, 0.45 + chin * 1j]
    outline = np.array(half + [-point.conjugate() for point in half[::-1]])
    return _paint(photo, landmarks, [outline], _cloth(photo.shape, rng), 1.0, rng)


def cover_eyes(photo: Array, landmarks: Array, rng: np.random.Generator) -> Array:
    """Dark lenses of many shapes and tints, on a bridge."""
    angles, squareness = np.linspace(0, 2 * np.pi, 24), rng.uniform(0.5, 1)
    across, down = (np.sign(f(angles)) * np.abs(f(angles)) ** squareness for f in (np.cos, np.sin))
    lens = rng.uniform(0.35, 0.5) * across + 1j * rng.uniform(0.22, 0.4) * down
    lens += 1j * rng.uniform(0, 0.1)
    bridge = np.array([-1.05 - 0.12j, 1.05 - 0.12j, 1.05 - 0.04j, -1.05 - 0.04j])
    tint = _cloth(photo.shape, rng) * rng.uniform(0.02, 0.35)
    shapes = [lens - 0.53, lens + 0.53, bridge]
    return _paint(photo, landmarks, shapes, tint, min(rng.uniform(0.8, 1.2), 1), rng)


def degrade(photo: Array, landmarks: Array, rng: np.random.Generator) -> Array:
    """A few of: a tight crop, side light, no colour, another contrast, blur and noise."""
    pixels, (middle, eyes) = photo.astype(np.float32), _frame(landmarks)
    rows, columns = (np.arange(side) for side in photo.shape[:2])
    if rng.random() < 0.4:
        side, above, below = abs(eyes) * rng.uniform([0.9, 0.7, 1.5], [1.3, 1.4, 2])
        inside = rows.clip(int(middle.imag - above), int(middle.imag + below)).clip(0, rows[-1])
        beside = columns.clip(int(middle.real - side), int(middle.real + side)).clip(0, columns[-1])
        pixels = pixels[inside][:, beside]
    if rng.random() < 0.4:
        ramp = np.tanh((columns - middle.real) / abs(eyes) * rng.uniform(0.5, 3))
        pixels *= (1 + rng.uniform(-0.7, 0.7) * ramp)[:, None]
    if rng.random() < 0.6:
        pixels[:] = pixels @ np.array([[0.299], [0.587], [0.114]])
    pixels = 255 * (pixels / 255) ** np.exp(rng.normal(0, 0.25)) * rng.uniform(0.8, 1.25)
    if rng.random() < 0.5:
        pixels = cv2.GaussianBlur(pixels, (0, 0), abs(eyes) * rng.uniform(0.01, 0.05))
    pixels += rng.normal(0, rng.uniform(0, 3), (*photo.shape[:2], 1))
    return pixels.clip(0, 255).astype(np.uint8)


def _frame(landmarks: Array) -> tuple[complex, complex]:
    """The point between the eyes, and the step from one eye to the other in a frontal view."""
    points = landmarks @ [1, 1j]
    return points[:2].mean(), (points[3:].mean() - points[:2].mean()) / 1.05j


def _cloth(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    colour = rng.uniform(0, 255) + rng.uniform(0, 60) * rng.normal(size=3)
    cells = rng.integers(4, 80, 2)
    folds = cv2.resize(rng.normal(size=cells), shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return np.asarray((colour + rng.uniform(0, 5.5) ** 2 * folds[..., None]).clip(0, 255))


def _paint(
    photo: Array,
    landmarks: Array,
    shapes: list[Array],
    fill: Array,
    opacity: float,
    rng: np.random.Generator,
) -> Array:
    (middle, eyes), cover = _frame(landmarks), np.zeros(photo.shape[:2], np.uint8)
    for shape in shapes:
        outline = 16 * (
            middle + eyes * (shape + 0.015 * rng.normal(size=(len(shape), 2)) @ [1, 1j])
        )
        corners = np.column_stack([outline.real, outline.imag]).astype(np.int32)
        cv2.fillPoly(cover, [corners], 255, cv2.LINE_AA, 4)
    share = opacity / 255 * cover[..., None]
    painted = (photo * (1 - share) + fill * share).astype(np.uint8)
    grey = cv2.cvtColor(cv2.cvtColor(painted, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return grey if rng.random() < 0.15 else painted
