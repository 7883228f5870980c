"""The numerical kernels that the methods run on: arrays in, arrays out.

All take float32 or float64, run on all cores, and compile once, when first called.
"""

from facerec.kernels.distances import (
    class_distances,
    mutual_neighbors,
    nearest_neighbors,
    pairwise_distances,
    squared_norms,
    unit_rows,
)
from facerec.kernels.filters import blur, gabor_magnitudes, relative_brightness, resize
from facerec.kernels.graphs import GRAPH_KINDS, GraphKind, heat_kernel_graph
from facerec.kernels.lasso import lasso
from facerec.kernels.marching import march
from facerec.kernels.patterns import PATTERN_BINS, pattern_histograms
from facerec.kernels.products import gram, product
from facerec.kernels.runtime import Array, kernel, map_blocks, serial_blas, thread_count
from facerec.kernels.subsets import residual_scores, subset_grams, subset_products

__all__ = [
    "GRAPH_KINDS",
    "PATTERN_BINS",
    "Array",
    "GraphKind",
    "blur",
    "class_distances",
    "gabor_magnitudes",
    "gram",
    "heat_kernel_graph",
    "kernel",
    "lasso",
    "map_blocks",
    "march",
    "mutual_neighbors",
    "nearest_neighbors",
    "pairwise_distances",
    "pattern_histograms",
    "product",
    "relative_brightness",
    "residual_scores",
    "resize",
    "serial_blas",
    "squared_norms",
    "subset_grams",
    "subset_products",
    "thread_count",
    "unit_rows",
]
