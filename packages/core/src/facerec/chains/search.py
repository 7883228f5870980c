"""Classifiers that pick a chain when they see the training data: lists, and ``auto``."""

import itertools
import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from facerec import progress
from facerec.base import Classifier, Explanation, Takes
from facerec.chains.auto import auto_chain
from facerec.chains.chain import Chain
from facerec.chains.notation import Link, Spec, parse
from facerec.errors import DataError, UsageError
from facerec.kernels import Array

MAX_ALTERNATIVES = 1000


def alternatives(value: Any) -> list[Any]:
    """Every way of picking one value from each list in a specification."""
    if isinstance(value, list):
        return [choice for item in value for choice in alternatives(item)]
    if isinstance(value, Spec):
        return [Spec(links) for links in alternatives(value.links)]
    if isinstance(value, Link):
        return [Link(value.name, parameters) for parameters in alternatives(value.parameters)]
    if isinstance(value, tuple):
        choices = [alternatives(item) for item in value]
        if math.prod(map(len, choices)) > MAX_ALTERNATIVES:
            raise UsageError(f"The lists make over {MAX_ALTERNATIVES} combinations to search.")
        return list(itertools.product(*choices))
    return [value]


def _assemble(spec: Spec) -> Chain:
    from facerec.chains.building import assemble  # which imports this module

    return assemble(spec)


class Chooser(Classifier):
    """Picks a chain in ``fit``, keeps its text in ``chosen_`` and itself in ``chain_``."""

    def choose(self, samples: Array, labels: Array) -> Spec:
        """The chain for these training data."""
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        samples = np.asarray(X)
        spec = self.choose(samples, np.asarray(y))
        self.chosen_ = str(spec)
        self.chain_ = _assemble(spec).fit(samples, y)
        self.classes_, self.sample_shape_ = self.chain_.classes_, samples.shape[1:]
        return self

    def class_scores(self, X: ArrayLike) -> Array:
        return np.asarray(self.chain_.class_scores(X))

    def explain(self, X: ArrayLike) -> list[Explanation] | None:
        explanations: list[Explanation] | None = self.chain_.explain(X)
        return explanations


class Auto(Chooser):
    """The best chain for the kind of data: images or vectors."""

    takes = "images"

    def choose(self, samples: Array, labels: Array) -> Spec:
        return parse(auto_chain(samples, labels))


class Search(Chooser):
    """Cross-validates every combination of the lists in ``chain``, on the training data.

    ``accuracies_`` maps each combination to the share of held-out samples that it named rightly.
    """

    def __init__(self, chain: str) -> None:
        self.chain = chain

    @property
    def takes(self) -> Takes:  # type: ignore[override]
        return _assemble(alternatives(parse(self.chain))[0]).takes

    def choose(self, samples: Array, labels: Array) -> Spec:
        from facerec.tuning import folds

        if len(labels) != len(samples):
            raise DataError(f"There are {len(samples)} samples but {len(labels)} labels.")
        candidates: list[Spec] = alternatives(parse(self.chain))
        splits = folds(samples, np.unique(labels, return_inverse=True)[1], enough=2000)
        if not splits:
            raise DataError("Searching a list needs two classes, and one with two samples.")
        hits = np.zeros(len(candidates))
        with progress.task("Searching", len(splits) * len(candidates)) as advance:
            for fold in splits:
                gallery, probes = samples[fold.fitting], samples[fold.held_out]
                for place, spec in enumerate(candidates):
                    chain = _assemble(spec).fit(gallery, labels[fold.fitting])
                    hits[place] += (chain.predict(probes) == labels[fold.held_out]).sum()
                    advance(1)
        hits /= sum(len(fold.held_out) for fold in splits)
        self.accuracies_ = dict(zip(map(str, candidates), hits.tolist(), strict=True))
        return candidates[int(hits.argmax())]
