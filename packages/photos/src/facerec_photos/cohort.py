"""Matching the network's features against people, measured against a cohort of strangers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from facerec.kernels import Array
from facerec_photos.dlib_file import FEATURES
from facerec_photos.resnet import CLEAR, WITH_COVER, statistics

TAILS = 1 / (1 + 10.0 ** np.linspace(-3, 4, 29))
"""The shares of strangers for which the statistics give the likeness that they exceed."""

_LOG_TAILS = np.log(TAILS)
_NEAREST_SHARE = 80  # A face is measured against the nearest 1 in so many of the cohort.
_COHORT_WEIGHT = 0.4
_SPREAD_POWER = 0.7
_UNLIKE = 0.1  # likeness under which two photos are hardly of one person
_COVER_LIKENESS = 0.04
_TWINS = 0.4  # likeness over which two people are one, and say nothing of strangers

# How much more alike than the cohort strangers are taken to be, where the gallery cannot tell:
# as those are who share a camera, a light and looks with the person.
_KINDRED = 0.138
_KINDRED_PEOPLE = 1.0  # the weight of that assumption, in people
# How far the best strangers move when the nearest enrolled people exceed their usual likeness by
# so much. A small excess is chance, and a large one crowds strangers together.
_EXCESSES, _SHIFTS = (0.05, 0.15, 0.3, 1.0), (0.0, 0.11, 0.145, 0.5)
_NEIGHBOURS = 4
_SURVEYED_PEOPLE = 200
_EMPTY_DIRECTIONS = 40
_BLOCK = 1024


@dataclass(frozen=True)
class View:
    """How probes under one kind of cover are compared with enrolled faces."""

    probe_map: Array
    """(features + 1, 128): whitening, with the centring in its last row."""
    gallery_map: Array
    probe_cohort: Array
    """Made-up strangers as probes of this kind, at unit length."""
    gallery_cohort: Array
    quantiles: Array
    """The likeness that each of ``TAILS`` of strangers exceed."""

    def probes(self, encodings: Array) -> tuple[Array, Array]:
        """Probes as unit vectors, and how much of a cosine each owes to looking like many."""
        points = project(encodings, self.probe_map)
        return points, commonness(points, self.gallery_cohort)

    @cached_property
    def slope(self) -> float:
        """How fast the logarithm of the share falls in its last decade, and is taken to go on."""
        return float(np.log(TAILS[-1] / TAILS[-5]) / (self.quantiles[-1] - self.quantiles[-5]))

    def log_tail(self, likeness: Array) -> Array:
        """The logarithm of the share of strangers who are more like a person than this."""
        beyond = self.slope * np.maximum(likeness - self.quantiles[-1], 0)
        return np.asarray(np.interp(likeness, self.quantiles, _LOG_TAILS) + beyond)

    def level(self, share: Any) -> Any:
        """The reverse: the likeness that this share of strangers exceed."""
        beyond = np.minimum(np.log(share) - _LOG_TAILS[-1], 0) / self.slope
        return np.interp(-np.log(share), -_LOG_TAILS, self.quantiles) + beyond


class PlainCohort:
    """Scores a person by the cosine with the mean of their photos, less what strangers reach.

    1. The features are centred and whitened gently against the way one person's photos differ.
    2. The likeness of a probe ``p`` and a person ``g`` is ``p . g - 0.4 (m(p) + m(g))``, where
       ``m`` is the mean cosine with the nearest of a cohort of made-up strangers. A face that is
       like many must come closer (adaptive score normalisation).
    3. A probe with a mask or sunglasses has a whitening and a cohort of its own, and is compared
       with the enrolled faces as they would look under that cover.
    4. The share of strangers who reach a likeness is known from LFW. It is raised as far as the
       enrolled people, and the probe, are more like one another than LFW's people are.

    The statistics are for the features of ``resnet``. On any others this is ``centroid``.
    """

    takes: Any = "vectors"
    version: Any = 1

    def fit(self, X: Any, y: Any) -> Self:
        """Learn each person's mean. ``y`` counts the classes from 0."""
        self.classes_, self.knows_strangers_ = np.arange(y.max() + 1), True
        kinds = views()[: None if X.shape[1] == WITH_COVER else 1]
        weights = _agreeing(X, y).astype(np.float32)[:, None]
        self.means_ = np.empty((len(kinds), len(self.classes_), FEATURES), np.float32)
        self.commonness_ = np.empty(self.means_.shape[:2], np.float32)
        for kind, view in enumerate(kinds):
            sums = _sums(project(X, view.gallery_map) * weights, y)
            self.means_[kind], self.commonness_[kind] = _people(sums, _sums(weights, y), view)
        self.commonness_ += (_sums(_cover_likeness(X)[:, None] * weights, y) / _sums(weights, y))[
            :, 0
        ]
        self.excess_ = self._gallery_excess()
        return self

    def class_scores(self, X: Any) -> Array:
        """(probes, classes): the likeness."""
        likeness = np.empty((len(X), len(self.classes_)), np.float32)
        for kind, rows in self._by_cover(X):
            points, common = views()[kind].probes(X[rows])
            likeness[rows] = points @ self.means_[kind].T - self.commonness_[kind] - common[:, None]
        return likeness

    def stranger_scores(self, X: Array) -> Array:
        """(probes, classes): the share of strangers whose best match is worse."""
        likeness = PlainCohort.class_scores(self, X)
        scores = np.empty(likeness.shape)
        for kind, rows in self._by_cover(X):
            scores[rows] = self._scores(likeness[rows], views()[kind])
        return scores

    def nearest(self, probes: Array, gallery: Array) -> list[tuple[Array, Array]]:
        """For each probe, the five nearest enrolled faces and their cosines."""
        found: dict[int, tuple[Array, Array]] = {}
        for kind, rows in self._by_cover(probes):
            view = views()[kind]
            cosines = project(probes[rows], view.probe_map) @ project(gallery, view.gallery_map).T
            for row, own in zip(rows.tolist(), cosines, strict=True):
                best = np.argsort(-own, kind="stable")[:5]
                found[row] = best, own[best]
        return [found[row] for row in range(len(probes))]

    def space(self, X: Array) -> tuple[Array, Array, Callable[[float], float]]:
        """For comparing faces with one another: points, their commonness, and ``View.level``."""
        view = views()[CLEAR]
        points, common = view.probes(X)
        return points, common + _cover_likeness(X), view.level

    def _by_cover(self, X: Array) -> list[tuple[int, Array]]:
        covers = X[:, -1].astype(int) if X.shape[1] == WITH_COVER else np.full(len(X), CLEAR)
        covers = covers.clip(0, len(self.means_) - 1)
        return [(kind, np.flatnonzero(covers == kind)) for kind in set(covers.tolist())]

    def _scores(self, likeness: Array, view: View) -> Array:
        people = likeness.shape[1]
        # The best match may be the probe's own person, so the next ones stand for strangers.
        own = _excess(_best(likeness, _NEIGHBOURS + 1)[:, 1:], people - 1, view)
        seen = np.fmax(self.excess_, own)
        trust = (people - 1) / (people - 1 + _KINDRED_PEOPLE)
        shift = trust * np.interp(seen, _EXCESSES, _SHIFTS) + (1 - trust) * _KINDRED
        shift[np.isnan(shift)] = _KINDRED
        # The shares round to 0 and 1 in their tails, where this trace keeps the order.
        scores = 2.5e-10 * np.add(likeness, 2, dtype=float)
        # Under this likeness, nearly all strangers match better.
        rows, columns = np.nonzero(likeness > view.level(min(20 / people, 0.999)))
        near = likeness[rows, columns]
        anybody = people * np.log1p(-np.exp(view.log_tail(near - shift[rows])))
        # However unalike the enrolled people are, each may have strangers of their own kind.
        kindred = -np.expm1(view.log_tail(near - _KINDRED))
        scores[rows, columns] += (1 - 1e-9) * np.minimum(np.exp(anybody), kindred)
        return np.asarray(scores)

    def _gallery_excess(self) -> float:
        """How much more like their neighbours the enrolled people are than LFW's would be."""
        means, common, people = self.means_[CLEAR], self.commonness_[CLEAR], len(self.classes_)
        some = np.arange(0, people, -(-people // _SURVEYED_PEOPLE))
        likeness = unit(means[some]) @ means.T - common - common[some, None]
        likeness[np.arange(len(some)), some] = -np.inf
        excess = _excess(_best(likeness, min(_NEIGHBOURS, people - 1)), people - 1, views()[CLEAR])
        return float("nan" if np.isnan(excess).all() else np.nanmedian(excess))


@cache
def views() -> list[View]:
    """The shipped statistics for clear faces, for masks and for sunglasses."""
    stored = statistics()

    def cohort(name: str) -> Array:
        return unit(stored.get(name, stored["probe_cohort_0"]).astype(np.float32))

    return [
        View(
            stored[f"probe_map_{kind}"].astype(np.float32),
            stored[f"gallery_map_{kind}"].astype(np.float32),
            cohort(f"probe_cohort_{kind}"),
            cohort(f"gallery_cohort_{kind}"),
            stored[f"quantiles_{kind}"],
        )
        for kind in range(3)
    ]


def are_network_features(samples: Array, classes: Array | None = None) -> bool:
    """Whether vectors are the network's features as it gave them, here or through dlib itself."""
    if samples.shape[1] not in (FEATURES, WITH_COVER):
        return False
    features, whitening = samples[:1000, :FEATURES], views()[CLEAR].probe_map
    # The network's last matrix has a low rank, so its features leave some directions empty.
    stray = np.linalg.norm(project(features, whitening)[:, :_EMPTY_DIRECTIONS], axis=1)
    centre = np.linalg.solve(whitening[:-1].T, -whitening[-1])
    scale = np.median(np.linalg.norm(features, axis=1)) / np.linalg.norm(centre)
    return bool(np.median(stray) < 0.03 and 0.9 < scale < 1.3)


def unit(rows: Array) -> Array:
    """Each row at length 1."""
    return np.asarray(rows / np.sqrt(np.vecdot(rows, rows) + np.float32(1e-20))[:, None])


def project(encodings: Array, whitening: Array) -> Array:
    """Features as whitened unit vectors."""
    features = encodings[:, : len(whitening) - 1].astype(np.float32, copy=False)
    return unit(features @ whitening[:-1] + whitening[-1])


def commonness(points: Array, cohort: Array) -> Array:
    """``0.4 m``: what a cosine loses for a face that comes close to many strangers."""
    count = max(len(cohort) // _NEAREST_SHARE, 1)
    blocks = (points[start : start + _BLOCK] @ cohort.T for start in range(0, len(points), _BLOCK))
    nearest = [np.partition(block, -count, axis=1)[:, -count:].mean(axis=1) for block in blocks]
    return np.asarray(_COHORT_WEIGHT * np.concatenate(nearest))


def _cover_likeness(encodings: Array) -> Array:
    """What each face owes to its cover: two faces under the same one are alike for that alone."""
    if encodings.shape[1] != WITH_COVER:
        return np.zeros(len(encodings), np.float32)
    return np.asarray(np.float32(_COVER_LIKENESS) * (encodings[:, -1] != CLEAR))


def _sums(rows: Array, classes: Array) -> Array:
    order = np.argsort(classes, kind="stable")
    return np.asarray(
        np.add.reduceat(rows[order], np.flatnonzero(np.diff(classes[order], prepend=-1)))
    )


def _people(sums: Array, counts: Array, view: View) -> tuple[Array, Array]:
    """Each person's mean and its commonness.

    A mean of varied photos is nearer to everybody than one photo is. Leaving it a little short of
    unit length undoes that for strangers, and leaves near-copies counting as the one that they are.
    """
    directions = unit(sums)
    agreement = np.vecdot(directions, sums)[:, None] / counts
    return directions * agreement ** (1 - _SPREAD_POWER), commonness(directions, view.probe_cohort)


def _agreeing(encodings: Array, classes: Array) -> Array:
    """False for a photo that is like none of its person's others, while most of those agree."""
    points, kept = project(encodings, views()[CLEAR].gallery_map), np.ones(len(classes), bool)
    sums, counts = _sums(points, classes), np.bincount(classes)
    # Only a photo that is far from the mean of the rest can be such a one.
    doubtful = np.vecdot(points, unit(sums[classes] - points)) < _UNLIKE + 0.3
    for person in np.unique(classes[doubtful & (counts[classes] > 2)]):
        rows = np.flatnonzero(classes == person)
        cosines = points[rows[doubtful[rows]]] @ points[rows].T
        alone = rows[doubtful[rows]][np.sort(cosines, axis=1)[:, -2] < _UNLIKE + 0.3]
        kept[alone] = 2 * len(alone) >= len(rows)
    return kept


def _best(likeness: Array, count: int) -> Array:
    """The highest few of each row, falling."""
    if 0 < count < likeness.shape[1]:
        likeness = np.partition(likeness, -count, axis=1)[:, -count:]
    return np.sort(likeness, axis=1)[:, ::-1][:, :count]


def _excess(best: Array, count: int, view: View) -> Array:
    """How far the ``best`` likenesses among ``count`` people exceed the usual. NaN for unknown."""
    strangers = best < _TWINS
    ranks = np.maximum(strangers.cumsum(axis=1) - 1, 0)
    excess = np.where(strangers, best - view.level((ranks + 0.7) / (count + 0.4)), 0).sum(axis=1)
    return np.asarray(excess / np.where(strangers.any(axis=1), strangers.sum(axis=1), np.nan))
