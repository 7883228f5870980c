"""Intervals, tests and open-set rates.

Splits reuse the same images, so they are not independent, and more of them must not buy
certainty. The independent unit here is the person: each one's answers are pooled over all splits.
"""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from facerec.kernels import Array

CONFIDENCE = 0.95
SIGNIFICANCE = 0.05
"""At a greater p, the data do not tell two methods apart."""
DET_RATES = np.geomspace(0.001, 1, 46)
"""The false-accept rates at which a DET curve is given."""


def _among_splits(hits: Array, asked: Array) -> float:
    """The variance of a mean that comes from having drawn only so many splits."""
    rates = hits.sum(axis=1) / asked.sum(axis=1)
    return float(rates.var(ddof=1) / len(rates)) if len(rates) > 1 else 0.0


def interval(hits: Array, asked: Array, distinct: int) -> tuple[float, float]:
    """A confidence interval of accuracy, from (splits, people) counts and the distinct probes.

    It is Clopper and Pearson's, at the number of independent probes that would vary as much.
    """
    total, people = asked.sum(), int(asked.any(axis=0).sum())
    accuracy = hits.sum() / total
    if people < 2:
        return 0.0, 1.0
    residuals = (hits - accuracy * asked).sum(axis=0) / total
    variance = people / (people - 1) * (residuals @ residuals) + _among_splits(hits, asked)
    tail = (1 - CONFIDENCE) / 2
    effective = float(distinct)
    if variance > 1e-15:
        widening = (stats.t.isf(tail, people - 1) / stats.norm.isf(tail)) ** 2
        effective = min(accuracy * (1 - accuracy) / (variance * widening), effective)
    right, wrong = effective * accuracy, effective * (1 - accuracy)
    return (
        float(stats.beta.ppf(tail, right, wrong + 1)) if right else 0.0,
        float(stats.beta.isf(tail, right + 1, wrong)) if wrong else 1.0,
    )


def paired_p(gains: Array, asked: Array, n_methods: int = 2) -> float:
    """The two-sided p of equal accuracy, where ``gains`` is one method's hits less another's.

    This is McNemar's test with people as clusters. It is read against the range of ``n_methods``
    normal variables, as in Tukey's test, because the best method was picked after the fact.
    """
    people = gains.sum(axis=0) / asked.sum()
    variance = people @ people + _among_splits(gains, asked)
    if not variance:
        return 1.0
    spread = abs(people.sum()) * np.sqrt(2 / variance)
    return float(stats.studentized_range.sf(spread, n_methods, np.inf))


@dataclass(frozen=True)
class OpenSet:
    """How well a threshold on the best score tells enrolled people from strangers."""

    equal_error_rate: float
    """Where as many strangers are named as known probes are not named rightly, in shares."""
    named_at_far: float
    """The share of known probes named rightly while at most ``far`` of strangers are named."""
    far: float
    det: list[float]
    """The share of known probes not named rightly, at each of ``DET_RATES``."""


def open_set(splits: list[tuple[Array, Array]], far: float) -> OpenSet:
    """The mean over splits, each given as the scores of known probes and of strangers.

    A known probe that is named wrongly has the score minus infinity.
    """
    equal, missed = [], []
    for known, strangers in splits:
        # Naming k strangers at most means passing the (k + 1)th best of their scores.
        thresholds = np.append(np.sort(strangers)[::-1], -np.inf)
        misses = np.searchsorted(np.sort(known), thresholds, side="right") / len(known)
        accepts = np.arange(len(thresholds)) / len(strangers)
        equal.append(np.interp(0, accepts - misses, accepts))
        missed.append(misses[(np.append(DET_RATES, far) * len(strangers) + 1e-9).astype(int)])
    *det, at_far = np.mean(missed, axis=0).tolist()
    return OpenSet(float(np.mean(equal)), 1 - at_far, far, det)
