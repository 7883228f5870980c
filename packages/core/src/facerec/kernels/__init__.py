"""The numerical kernels that the methods run on: arrays in, arrays out.

All take float32 or float64, run on all cores, and compile once, when first called.
"""

from facerec.kernels.products import gram, product
from facerec.kernels.runtime import Array, kernel, map_blocks, serial_blas, thread_count

__all__ = [
    "Array",
    "gram",
    "kernel",
    "map_blocks",
    "product",
    "serial_blas",
    "thread_count",
]
