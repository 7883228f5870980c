"""What ``auto`` stands for."""

import numpy as np

from facerec.base import Step
from facerec.kernels import Array, unit_rows
from facerec.linalg import canonical_order, indicator

_ONE_PHOTO_EACH = "region_src(descriptor=gabor())"
_IMAGES = "region_src(descriptor=gabor(), metric=jslr(alpha1=0.01, alpha2=10, pca=600))"

_MAX_PROBES = 1000
_TOLERATED_ERRORS = 0.05
_FEW_CLASSES = 10
_SUBCLASSES = 100


def auto_chain(samples: Array, labels: Array) -> str:
    """Images get region_src on Gabor magnitudes, with JSLR as its metric.

    Vectors get centroid where class means suffice, as in deep features, and otherwise jslr, or
    subset_src for a few classes. With one sample a class, no metric is learned.
    """
    names, classes = np.unique(labels, return_inverse=True)
    # A metric is learned from how one person's photos differ.
    single = len(names) == classes.size
    if samples.ndim > 2:
        return _ONE_PHOTO_EACH if single else _IMAGES
    if single or len(names) == 1:
        return "nn" if single else "centroid"
    if _means_suffice(*Step().check_training(samples, labels)):
        return "centroid"
    # JSLR has a projection for each class, and a few of those cannot tell a stranger.
    if len(names) < _FEW_CLASSES:
        return "unit + subset_src"
    if len(names) < _SUBCLASSES / 2 and len(samples) >= _SUBCLASSES * len(names):
        return f"unit + jslr(n_components={_SUBCLASSES})"
    return "unit + jslr"


def _means_suffice(samples: Array, classes: Array) -> bool:
    """Whether nearly every sample lies nearest to the mean of the rest of its class.

    That is the mark of deep features, to which a metric from a few photos adds only noise.
    """
    order = canonical_order(samples, classes)
    order = order[np.bincount(classes)[classes[order]] > 1]
    rows = order[:: -(-len(order) // _MAX_PROBES)]
    samples = unit_rows(samples)
    sums = indicator(classes, samples.dtype).T @ samples
    probes, own = samples[rows], classes[rows]
    cosines = probes @ unit_rows(sums).T
    cosines[np.arange(len(rows)), own] = np.vecdot(probes, unit_rows(sums[own] - probes))
    return bool((cosines.argmax(axis=1) != own).sum() <= 1 + _TOLERATED_ERRORS * len(rows))
