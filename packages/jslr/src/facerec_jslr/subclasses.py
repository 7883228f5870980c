"""Sub-class targets, which give JSLR more real projections than there are classes."""

import numpy as np
from threadpoolctl import threadpool_limits

from facerec.kernels import Array
from facerec.linalg import canonical_order

SAMPLES_A_SUBCLASS = 10


def split_classes(samples: Array, classes: Array, parts: int) -> Array:
    """A sub-class index for each sample: up to ``parts`` k-means clusters of each class."""
    from sklearn.cluster import KMeans  # slow to import, and seldom needed

    subclasses, used = np.empty_like(classes), 0
    order = canonical_order(samples, classes)
    # OpenMP's threads gain nothing on one class, and hang in a forked process.
    with threadpool_limits(1, "openmp"):
        for members in np.split(order, np.cumsum(np.bincount(classes))[:-1]):
            rows = samples[members]
            count = min(parts, len(np.unique(rows, axis=0)) // SAMPLES_A_SUBCLASS)
            clusters = np.zeros(len(rows), np.intp)
            if count > 1:
                clusters = KMeans(count, n_init=1, random_state=0).fit_predict(rows)
            subclasses[members] = used + np.unique(clusters, return_inverse=True)[1]
            used = subclasses[members].max() + 1
    return subclasses
