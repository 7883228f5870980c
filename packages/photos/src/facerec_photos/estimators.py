"""``resnet`` and ``cohort`` as scikit-learn estimators, for chains and evaluations."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from facerec import Classifier, FeatureExtractor
from facerec.kernels import Array, map_blocks, unit_rows
from facerec.linalg import class_means
from facerec_photos.cohort import PlainCohort, are_network_features
from facerec_photos.resnet import PlainResNet


class ResNet(PlainResNet, FeatureExtractor):
    __doc__ = PlainResNet.__doc__

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        return super().fit(self.check_samples(X))

    def transform(self, X: ArrayLike) -> Array:
        faces, describe = self.check_probes(X), super().transform
        blocks = map_blocks(lambda rows: describe(faces[rows]), len(faces), 16)
        return np.concatenate(blocks, dtype=faces.dtype)


class Cohort(PlainCohort, Classifier):
    __doc__ = PlainCohort.__doc__

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        samples, classes = self.check_training(X, y)
        labels = self.classes_
        if are_network_features(samples):
            super().fit(samples, classes)
        else:
            self.means_ = unit_rows(class_means(unit_rows(samples), classes))
            self.knows_strangers_ = False
        self.classes_ = labels
        return self

    def class_scores(self, X: ArrayLike) -> Array:
        probes = self.check_probes(X)
        if self.knows_strangers_:
            return super().class_scores(probes)
        return np.asarray(unit_rows(probes) @ self.means_.T)
