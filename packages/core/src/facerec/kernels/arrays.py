"""The checks that stand between a caller and a compiled loop, which checks no bounds."""

import numpy as np
from numpy.typing import ArrayLike

from facerec.kernels.compiling import kernel
from facerec.kernels.types import Array

_FLOATS = np.dtype(np.float32), np.dtype(np.float64)


def float_matrices(*arrays: ArrayLike) -> list[Array]:
    """C-ordered matrices of one type: float32 where that holds them all, else float64."""
    matrices = list(map(np.asarray, arrays))
    first = matrices[0]
    # A single probe meets this check many times, so matrices that are ready pass at once.
    if first.ndim == 2 and first.dtype in _FLOATS:
        for matrix in matrices:
            alike = matrix.dtype == first.dtype and matrix.shape[1:] == first.shape[1:]
            if not (alike and matrix.flags.c_contiguous):
                break
        else:
            return matrices
    if any(matrix.ndim != 2 or matrix.dtype.kind not in "buif" for matrix in matrices):
        raise ValueError(f"Expected matrices of numbers, got shapes {[m.shape for m in matrices]}.")
    if len({matrix.shape[1] for matrix in matrices}) > 1:
        raise ValueError(f"The numbers of columns differ: {[m.shape[1] for m in matrices]}.")
    dtype = np.float32 if np.result_type(np.float32, *matrices) == np.float32 else np.float64
    return [np.ascontiguousarray(matrix, dtype) for matrix in matrices]


def index_array(indices: ArrayLike, bound: int, name: str) -> Array:
    """C-ordered indices, each from 0 to ``bound - 1``."""
    checked = np.ascontiguousarray(indices, np.intp)
    if not _all_below(checked.ravel(), bound):
        raise ValueError(f"{name} must lie from 0 to {bound - 1}.")
    return checked


@kernel
def _all_below(indices: Array, bound: int) -> bool:
    inside = True
    for index in indices:
        inside &= 0 <= index < bound
    return inside
