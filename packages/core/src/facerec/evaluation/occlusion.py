"""Spoiling probes as the subset SRC paper does."""

import numpy as np

from facerec.errors import UsageError
from facerec.kernels import Array


def occluded(images: Array, digests: Array, side: float, seed: int) -> Array:
    """Copies, each with a black block of ``side`` times its height and width.

    Where the block lies follows from the seed and the image's digest.
    """
    if images.ndim < 3:
        raise UsageError("Only images can be occluded, and these samples are vectors.")
    size = np.array(images.shape[1:3])
    block = np.rint(side * size).astype(int)
    result = images.copy()
    for image, digest in zip(result, digests, strict=True):
        place = np.random.default_rng([seed, int(digest, 16)]).random(2)
        top, left = (place * (size - block + 1)).astype(int)
        image[top : top + block[0], left : left + block[1]] = 0
    return result
