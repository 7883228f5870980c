"""How rarely a stranger matches as well as a probe does, judged from one fit of ``region_src``.

How high strangers score depends on the gallery, on the person matched and on the probe. A few
clues tell of that, and the evidence is their weighted sum. ``benchmarks/fit_evidence.py`` fits the
weights on galleries of many kinds, so that about 1% of strangers pass 0 in each kind.
"""

from typing import NamedTuple

import numpy as np

from facerec.kernels import Array
from facerec_subset_src.regions import normalise

_AGREEING = 0.65  # Regions above this quantile count as if they were at it.
_FALL = 8  # of the evidence for each unit of score, among the classes that are no candidates
# Taken off the sum as a gallery grows past ten people. Such a gallery has known faces to spare, and
# covered faces, or people more alike than those of the fit, would else be named too often.
_CAUTION = 4
_RIVALS = slice(2, 7)  # The runner-up may be the same person under another name.


class Clues(NamedTuple):
    """Each is a number, or an array that broadcasts to (probes, candidates)."""

    agreement: Array | float
    """The mean cosine of the whitened regions with the person's nearest photo."""
    coded: Array | float
    """The person's score from coding the regions, less what ``agreement`` cut off the best ones."""
    visible: Array | float
    """The mean weight of the regions. A covered face scores lower, a stranger's too."""
    metric: Array | float
    """The cosine in the learned metric, times the trust that ``region_src`` puts in it."""
    trust: Array | float
    """That trust, from 0 to 1."""
    trust_squared: Array | float
    chance: Array | float
    """The trust, times the best cosine that as many unrelated directions would reach."""
    novelty: Array | float
    """The share of the probe that whitening leaves. Where the gallery has shown few ways in which
    a face varies, light and expression are still in the cosines, and strangers share those."""
    novelty_in_company: Array | float
    outline_in_company: Array | float
    """The correlation of the probe's coarse features with the person's, before any whitening."""
    outline_by_novelty: Array | float
    smoothness: Array | float
    """The share of the probe's variance that is coarse. Blurred faces are more alike."""
    symmetry: Array | float
    """That of the person's photos. Faces that look straight ahead are more alike."""
    typicality: Array | float
    """The correlation of the person with the gallery's mean. Someone unlike the rest is matched
    by every stranger who is unlike them in the same way."""
    rivals: Array | float
    """How well the probe matches the people who rank third to seventh."""
    company: Array | float
    """0 for one person, a half for four, and nearly 1 for many."""
    people: Array | float
    """The logarithm of their number."""


WEIGHTS = Clues(
    agreement=29.92,
    coded=105.13,
    visible=-7.39,
    metric=48.86,
    trust=-7.22,
    trust_squared=-2.98,
    chance=-31.96,
    novelty=-86.36,
    novelty_in_company=85.90,
    outline_in_company=-23.63,
    outline_by_novelty=-9.51,
    smoothness=-56.25,
    symmetry=-17.22,
    typicality=50.08,
    rivals=-45.22,
    company=-6.90,
    people=3.72,
)
OFFSET = -7.54
# The sum's spread among strangers is exp(a + b novelty). Then (share of strangers, evidence).
SPREAD = 2.666, 0.558
QUANTILES = (
    (0.05, -1.669),
    (0.5, -1.006),
    (0.8, -0.692),
    (0.95, -0.381),
    (0.99, 0.0),
    (0.997, 0.108),
    (0.999, 0.28),
)


def describe_people(features: Array, classes: Array, mirror_order: Array) -> tuple[Array, Array]:
    """From (n, rows, columns, channels): each person's outline, symmetry and typicality."""
    means = np.empty((classes.max() + 1, features[0].size), features.dtype)
    symmetry = np.empty(len(means), features.dtype)
    for person in range(len(means)):  # one at a time, so that the gallery is never copied whole
        faces = _standardised(features[classes == person])
        means[person] = faces.mean(axis=0)
        symmetry[person] = np.vecdot(faces, faces.take(mirror_order, axis=1)).mean()
    typicality = normalise(means.copy()) @ normalise(means.mean(axis=0))
    outlines = _standardised(_coarse(means.reshape(-1, *features.shape[1:])))
    return outlines, np.stack([symmetry, typicality])


def agreement(cosines: Array, shares: Array) -> Array:
    """The mean of (probes, regions, candidates) under each probe's ``shares`` of the regions.

    The best third is cut down to the level of the rest, so that the eyes alone are no match.
    """
    order = np.argsort(cosines, axis=1)
    passed = np.take_along_axis(shares[..., None], order, axis=1).cumsum(axis=1) >= _AGREEING
    level = np.take_along_axis(order, passed.argmax(axis=1, keepdims=True), axis=1)
    capped = np.minimum(cosines, np.take_along_axis(cosines, level, axis=1))
    return np.asarray(np.einsum("nrk,nr->nk", capped, shares))


def outline_clues(features: Array, outlines: Array) -> tuple[Array, Array]:
    """Each probe's correlation with its (candidates, d) ``outlines``, and its smoothness."""
    coarse = _coarse(features).reshape(len(features), -1)
    whole = features.reshape(len(features), -1)
    variances = [np.vecdot(x, x) / x.shape[1] - x.mean(axis=1) ** 2 for x in (coarse, whole)]
    likeness = np.vecdot(outlines, _standardised(coarse)[:, None])
    return likeness, (variances[0] / np.maximum(variances[1], 1e-12))[:, None]


def rival_level(scores: Array) -> Array | float:
    """From (probes, classes) scores by region. It counts for more as the gallery grows."""
    count = scores.shape[1]
    if count <= _RIVALS.start:
        return 0.0
    best = -np.partition(-scores, min(_RIVALS.stop, count - 1), axis=1)[:, : _RIVALS.stop]
    level = -np.sort(-best, axis=1)[:, _RIVALS].mean(axis=1, keepdims=True)
    return np.asarray(level * (count - 2) / (count + 6))


def rate(scores: Array, candidates: Array, clues: Clues) -> Array:
    """(probes, classes): the share of strangers who match worse, in the order of ``scores``."""
    best = np.take_along_axis(scores, candidates, axis=1)
    order = np.argsort(-best, axis=1, kind="stable")
    found = np.take_along_axis(evidence(clues), order, axis=1)
    found = np.minimum.accumulate(found, axis=1) - 1e-4 * np.arange(order.shape[1])
    every = found[:, -1:] - _FALL * (best.min(axis=1, keepdims=True) - scores)
    np.put_along_axis(every, np.take_along_axis(candidates, order, axis=1), found, axis=1)
    return stranger_shares(every)


def evidence(clues: Clues) -> Array:
    """The weighted sum of the clues, in units of how widely it varies among strangers."""
    total = OFFSET + sum(weight * clue for weight, clue in zip(WEIGHTS, clues, strict=True))
    total = total - _CAUTION * np.maximum(2 * clues.trust - 1, 0)
    return np.asarray(total / np.exp(SPREAD[0] + SPREAD[1] * clues.novelty), np.float64)


def stranger_shares(evidence: Array) -> Array:
    """The share of strangers with less evidence: ``QUANTILES``, joined by logistic curves."""
    shares, levels = np.transpose(QUANTILES)
    odds = np.log(shares / (1 - shares))
    slopes = np.diff(odds) / np.diff(levels)
    below, above = np.minimum(evidence - levels[0], 0), np.maximum(evidence - levels[-1], 0)
    # Past the last quantile the odds grow ever more slowly, so that no score rounds to 0 or 1.
    beyond = 4 * (np.arcsinh(slopes[0] * below / 4) + np.arcsinh(slopes[-1] * above / 4))
    return np.asarray(1 / (1 + np.exp(-np.interp(evidence, levels, odds) - beyond)))


def _coarse(features: Array) -> Array:
    """The means of blocks of 2 x 2 cells."""
    pairs = features[:, ::2] + features[:, 1::2]
    return np.asarray((pairs[:, :, ::2] + pairs[:, :, 1::2]) / 4)


def _standardised(features: Array) -> Array:
    rows = features.reshape(len(features), -1)
    return normalise(rows - rows.mean(axis=1, keepdims=True))
