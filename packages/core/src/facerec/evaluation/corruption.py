"""Spoiling probes: with a black block, with random pixels, or with an unrelated picture."""

import os
from dataclasses import dataclass
from typing import Literal

import numpy as np

from facerec.errors import UsageError
from facerec.files.images import to_sample
from facerec.kernels import Array

Kind = Literal["occlude", "noise", "paste"]
Picture = str | os.PathLike[str]

_PICTURE_SIZE = 256, 256
LEVELS: dict[Kind, str] = {
    "occlude": "of each side under a black block",
    "noise": "of the pixels made random",
    "paste": "of the area under an unrelated picture",
}
"""What the level of each kind is a share of."""


@dataclass(frozen=True)
class Corruption:
    """One way to spoil probes, at a level from 0 to 1. The default leaves them clear."""

    kind: Kind | None = None
    level: float = 0

    @property
    def meaning(self) -> str:
        """What the level is a share of."""
        return LEVELS[self.kind] if self.kind else "spoiled"

    def __str__(self) -> str:
        return f"{100 * self.level:g}% {self.meaning}"

    def levels(self) -> dict[str, float]:
        """The level of every kind, under the names of ``evaluate``'s keywords."""
        return {kind: self.level if kind == self.kind else 0 for kind in LEVELS}

    def apply(self, images: Array, digests: Array, seed: int, picture: Array | None) -> Array:
        """Spoiled copies. What happens to an image follows from the seed and its digest."""
        if self.kind is None:
            return images
        if images.ndim < 3:
            raise UsageError(f"--{self.kind} spoils images, and these samples are vectors.")
        size = np.array(images.shape[1:3])
        side = np.sqrt(self.level) if self.kind == "paste" else self.level
        height, width = np.rint(side * size).astype(int).tolist()
        cover: Array | int = 0
        if self.kind == "paste" and height and width:
            assert picture is not None
            cover = to_sample(picture, (height, width), images.ndim == 4)
        result = images.copy()
        for image, digest in zip(result, digests, strict=True):
            rng = np.random.default_rng([seed, int(digest, 16)])
            if self.kind == "noise":
                pixels = image.reshape(size.prod(), -1)
                places = rng.permutation(len(pixels))[: round(self.level * len(pixels))]
                pixels[places] = rng.random((len(places), 1))
            else:
                top, left = (rng.random(2) * (size - (height, width) + 1)).astype(int)
                image[top : top + height, left : left + width] = cover
        return result


def unrelated_picture(file: Picture | None) -> Array:
    """The picture in ``file``, or else a square of scikit-learn's photo of a temple."""
    if file is not None:
        from facerec.faces.reading import read_image

        return to_sample(read_image(file), _PICTURE_SIZE, True)
    from sklearn.datasets import load_sample_image

    photo = load_sample_image("china.jpg")
    return np.asarray(photo[:, : len(photo)] / np.float32(255))
