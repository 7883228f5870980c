"""Separable image filters, each applied as two small matrix products.

A filter along one axis is an (outputs, pixels) matrix, so only the wanted outputs are computed,
and at the size of a face BLAS is several times faster than a convolution or an FFT.
"""

from functools import lru_cache

import numpy as np

from facerec.kernels.types import Array

_IMAGES_IN_CACHE = 4


def _taps(length: int, centres: Array, radius: float) -> tuple[Array, Array]:
    """The offsets of the pixels around each centre, and a fold that mirrors them into the image."""
    reach = int(radius) + 1
    positions = np.arange(-reach, length + reach)
    sources = np.pad(np.arange(length), reach, mode="symmetric")
    return positions - centres[:, None], np.eye(length)[sources]


def _centres(length: int, count: int) -> Array:
    return (np.arange(count) + 0.5) * length / count - 0.5


def _waves(length: int, count: int, sigma: float, frequencies: Array) -> Array:
    """(frequencies, count, length): complex waves under a Gaussian, at evenly spaced places."""
    offsets, fold = _taps(length, _centres(length, count), 4 * sigma)
    envelope = np.exp(-0.5 * (offsets / sigma) ** 2)
    envelope /= envelope.sum(axis=1, keepdims=True)
    return np.asarray((envelope * np.exp(1j * frequencies[:, None, None] * offsets)) @ fold)


@lru_cache(64)
def _gaussian(length: int, sigma: float, dtype: np.dtype) -> Array:
    return _flushed(_waves(length, length, sigma, np.zeros(1))[0].real, dtype)


@lru_cache(64)
def _cubic(length: int, count: int, dtype: np.dtype) -> Array:
    width = max(length / count, 1)
    x = np.abs(np.arange(length) - _centres(length, count)[:, None]) / width
    weights = np.where(x < 1, (1.5 * x - 2.5) * x * x + 1, ((2.5 - 0.5 * x) * x - 4) * x + 2)
    weights[x >= 2] = 0
    return _flushed(weights / weights.sum(axis=1, keepdims=True), dtype)


def _flushed(matrix: Array, dtype: np.dtype) -> Array:
    """Without the Gaussian's far tails, whose products are subnormal numbers and slow."""
    return np.ascontiguousarray(np.where(np.abs(matrix) < 1e-10, 0, matrix), dtype)


def _separable(images: Array, down: Array, across: Array) -> Array:
    # Image by image, so that no digit of one depends on which others came with it.
    return np.asarray(down @ (images @ across.T))


def resize(images: Array, height: int, width: int) -> Array:
    """(n, h, w) float images at another size: bicubic, and free of aliasing."""
    _, h, w = images.shape
    if (h, w) == (height, width):
        return images
    return _separable(images, _cubic(h, height, images.dtype), _cubic(w, width, images.dtype))


def blur(images: Array, sigma: float) -> Array:
    """(n, h, w) float images under a Gaussian, mirrored at the borders."""
    _, h, w = images.shape
    return _separable(images, _gaussian(h, sigma, images.dtype), _gaussian(w, sigma, images.dtype))


def relative_brightness(images: Array) -> Array:
    """Each image over its mean, which removes the pixel scale. Negative images are lifted first.

    A blank image becomes zero, so that filters find no rounding error in it to magnify.
    """
    lowest, highest = (end(images, axis=(1, 2), keepdims=True) for end in (np.min, np.max))
    lifted = images - np.where(lowest < highest, np.minimum(lowest, 0), lowest)
    means = lifted.mean(axis=(1, 2), keepdims=True)
    return np.asarray(lifted / np.where(means > 0, means, 1))


@lru_cache(8)
def _bank(
    shape: tuple[int, int],
    grid: tuple[int, int],
    wavelengths: tuple[float, ...],
    orientations: int,
    spread: float,
    dtype: np.dtype,
) -> tuple[Array, Array]:
    """The real and imaginary parts of the filters down and across, for angles up to 90 degrees."""
    angles = np.pi * np.arange(orientations // 2 + 1) / orientations
    axes = []
    for length, count, share in zip(shape, grid, (np.sin(angles), np.cos(angles)), strict=True):
        waves = np.concatenate(
            [_waves(length, count, spread * w, 2 * np.pi / w * share) for w in wavelengths]
        )
        axes.append(np.concatenate([waves.real, waves.imag], axis=1))
    return _flushed(axes[0].reshape(-1, shape[0]), dtype), _flushed(axes[1].mT, dtype)


def gabor_magnitudes(
    images: Array,
    grid: tuple[int, int],
    wavelengths: tuple[float, ...],
    orientations: int,
    spread: float,
) -> Array:
    """(n, wavelengths, orientations, *grid): Gabor magnitudes at the centres of a grid's cells.

    A filter is ``exp(-|p|^2 / 2 s^2 + 2 pi i (x cos a + y sin a) / w)`` over the sum of its
    envelope, with ``s = spread * w`` and ``a`` a multiple of ``pi / orientations``.
    """
    n, h, w = images.shape
    down, across = _bank((h, w), grid, wavelengths, orientations, spread, images.dtype)
    (rows, columns), scales, computed = grid, len(wavelengths), orientations // 2 + 1
    mirrored = slice(orientations - computed, 0, -1)
    result = np.empty((n, scales, orientations, rows, columns), images.dtype)
    for start in range(0, n, _IMAGES_IN_CACHE):
        block = slice(start, start + _IMAGES_IN_CACHE)
        parts = (down @ images[block]).reshape(-1, len(across), 2 * rows, w) @ across
        parts = parts.reshape(-1, scales, computed, 2, rows, 2, columns)
        (rr, ri), (ir, ii) = np.ascontiguousarray(parts.transpose(3, 5, 0, 1, 2, 4, 6))
        # The filter at pi - a is that at a with one factor conjugated: the same four products.
        result[block, :, :computed] = (rr - ii) ** 2 + (ri + ir) ** 2
        result[block, :, computed:] = ((rr + ii) ** 2 + (ri - ir) ** 2)[:, :, mirrored]
    return np.sqrt(result, out=result)
