"""Arrays as samples: finite floats, and pixels from 0 to 1."""

from typing import Any

import numpy as np

from facerec.errors import DataError
from facerec.kernels import Array


def as_samples(X: Any) -> Array:
    """Finite floats, a sample a row. Images become float32 from 0 to 1."""
    try:
        samples = np.asarray(X.toarray() if hasattr(X, "toarray") else X)
        if samples.dtype.kind not in "buifc":
            samples = samples.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise DataError(f"The samples must be numbers, all of one shape: {error}") from None
    if samples.dtype.kind == "c":
        raise DataError("The samples are complex numbers.")
    if samples.size == 0:
        raise DataError("There are no samples.")
    if samples.ndim == 4 and samples.shape[3] == 1:
        samples = samples[..., 0]
    if samples.ndim not in (2, 3) and samples.shape[3:] != (3,):
        raise DataError(
            "Samples are (n, d) vectors, (n, h, w) images or (n, h, w, 3) colour images, "
            f"and these have shape {samples.shape}."
        )
    if not np.isfinite([samples.min(), samples.max()]).all():
        row, feature = divmod(int(np.isfinite(samples).argmin()), samples[0].size)
        what = "NaN" if np.isnan(samples[row].flat[feature]) else "infinity"
        raise DataError(f"The data hold {what} at sample {row}, feature {feature} (from 0).")
    if samples.ndim > 2:
        return unit_range(samples)
    return np.ascontiguousarray(samples, np.result_type(samples.dtype, np.float32))


def unit_range(pixels: Array) -> Array:
    """Pixels as float32 from 0 to 1, whether white was 1, 255, or that of 10 to 16 bits."""
    low, high = min(float(pixels.min()), 0), float(pixels.max())
    if pixels.dtype == np.uint8:
        white = 255.0
    else:
        # Resampling overshoots a little, which must not move an image to the next scale.
        slack = 1 if pixels.dtype.kind == "u" else 1.25
        whites = 1, 255, 1023, 4095, 16383, 65535
        white = next((top for top in whites if high <= slack * top), high)
    if low == 0 and high <= white == 1:
        return np.ascontiguousarray(pixels, np.float32)
    if low < -0.25 * high:  # Centred data: the darkest value is black.
        white = high
    else:
        low = 0
    scaled = np.subtract(pixels, low, dtype=np.float32, order="C")
    scaled /= white - low or 1
    return np.clip(scaled, 0, 1, out=scaled)
