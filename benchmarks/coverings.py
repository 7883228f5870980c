"""Masks and sunglasses, drawn on a photo. They share no code or shape with those of the fit."""

import io

import numpy as np
from PIL import Image, ImageDraw

_ZOOM = 4
_CLOTH = ["#a9cfe8", "#f4f4f2", "#15151a", "#7fbf9f", "#c8324b", "#2b3f78", "#d9b38c", "#8a8a8a"]
_LENSES = ["#050505", "#1d1410", "#101c18", "#15182b"]
# The right half of each outline, in eye distances across and in eye-to-mouth lengths down.
_MASKS = [
    [(0, 0.25), (0.3, 0.35), (1.05, 0.5), (1.0, 1.2), (0.6, 1.7), (0, 1.85)],  # surgical
    [(0, 0.15), (0.35, 0.45), (0.9, 0.75), (0.85, 1.3), (0.4, 1.8), (0, 1.9)],  # respirator
    [(0, 0.35), (1.15, 0.4), (1.1, 1.2), (0, 2.6)],  # bandana
    [(0, 0.4), (0.95, 0.45), (0.95, 1.65), (0, 1.7)],  # a plain rectangle
]


def _canvas(content, landmarks):
    photo = Image.open(io.BytesIO(content)).convert("RGB")
    layer = Image.new("RGBA", (photo.width * _ZOOM, photo.height * _ZOOM))
    points = (landmarks + 0.5) @ [1, 1j] * _ZOOM
    middle, across = points[:2].mean(), points[1] - points[0]
    down = points[3:].mean() - middle

    def place(outline):
        return [((at := middle + x * across + y * down).real, at.imag) for x, y in outline]

    def finish():
        small = layer.resize(photo.size, Image.Resampling.BOX)
        photo.paste(small, mask=small)
        photo.save(stream := io.BytesIO(), "JPEG", quality=92)
        return stream.getvalue()

    return ImageDraw.Draw(layer), place, finish


def mask(content, landmarks, rng):
    pen, place, finish = _canvas(content, landmarks)
    half, colour = _MASKS[rng.integers(len(_MASKS))], rng.choice(_CLOTH)
    pen.polygon(place(half + [(-x, y) for x, y in half[::-1]]), colour)
    for side in -1, 1:
        pen.line(place([(0.95 * side, 0.55), (1.25 * side, 0.2)]), "#eeeeee", 3)
    for y in (0.8, 1.05, 1.3) if rng.random() < 0.5 else ():
        pen.line(place([(-0.7, y), (0, y + 0.05), (0.7, y)]), rng.choice(_CLOTH), 3)
    return finish()


def sunglasses(content, landmarks, rng):
    pen, place, finish = _canvas(content, landmarks)
    turn, colour = np.linspace(0, 2 * np.pi, 40), rng.choice(_LENSES)
    lenses = [
        list(zip(0.42 * np.cos(turn), 0.03 + 0.33 * np.sin(turn), strict=True)),
        [(-0.42, -0.25), (0.48, -0.28), (0.42, 0.3), (-0.32, 0.3)],
    ]
    lens = lenses[rng.integers(2)]
    for side in -1, 1:
        pen.polygon(place([(side * (0.53 + x), y) for x, y in lens]), colour)
    pen.line(place([(-1.15, -0.12), (1.15, -0.12)]), colour, 6)
    return finish()
