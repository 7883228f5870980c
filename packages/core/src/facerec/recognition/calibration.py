"""Turning any chain's scores into the share of strangers whose best match is worse."""

import logging
from collections.abc import Callable, Iterator
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtr, stdtrit
from sklearn.base import BaseEstimator, clone

from facerec.chains.chain import Chain
from facerec.kernels import Array
from facerec.linalg import canonical_order
from facerec.recognition.background import background, could_be_faces, mean_face

_REFITTED_SAMPLES = 2000  # in all folds together, or two folds where that is too few
_MAX_FOLDS = 5
_MAX_PROBES = 400  # of a fold
_ENOUGH_PEOPLE = 100
_TINY_GALLERY = 4

# Spreads are in units of the logarithm of the gap to a perfect match.
_PRIOR_PEOPLE = 5
_OVER_BACKGROUND = 1.6
_LEAST_SPREAD = 0.035
_LEAST_PRIOR = 0.045  # Three people may all be unalike, and hide how close a stranger can come.
_VECTOR_SPREAD = 0.26
_CAUTION = 1.1  # Naming a stranger is the worse error.
_DEGREES_OF_FREEDOM = 10
# How many spreads strangers from a gallery's own source score above the background.
_ABOVE_BACKGROUND = 5
_ABOVE_BACKGROUND_ONE_PHOTO = 8

_TRACE = 1e-6


class Calibration(BaseEstimator):
    """A model of the best score that a stranger gets from a fitted chain.

    People are left out in turn, the chain is fitted again without them, and their best scores are
    kept. A score ``s`` is measured as ``-asinh((ceiling - s) / softness)``: minus the logarithm of
    its gap to a perfect match, continued smoothly past zero. On that scale strangers follow
    Student's t, with the median and the upper spread of the people left out. With few of those,
    the spread leans on a prior, which for images comes from a background set.
    """

    version = 2

    def fit(
        self,
        chain: Chain,
        samples: Array,
        classes: Array,
        images: Callable[[Array], Array] | None,
        encode: Callable[[Array], Array],
    ) -> Self:
        """Calibrate a matcher, which was fitted on these encodings and is left as it is."""
        order, people = canonical_order(samples, classes), int(classes.max()) + 1
        perfect = _best(chain, samples[_spaced(order, 16)])
        others, outsiders, self.mean_face_, self.least_likeness_ = None, None, None, 0.0
        if images is not None:
            gallery = images(_spaced(order, 200))
            self.mean_face_, self.least_likeness_ = mean_face(gallery)
            others = encode(background(gallery))
            outsiders = _best(chain, others)

        self.degrees_, self.exponent_ = min(3 * max(people, 2), _DEGREES_OF_FREEDOM), 1.0
        count = min(people, max(2, min(_REFITTED_SAMPLES // len(order) + 1, _MAX_FOLDS)))
        turns = range(1 if people >= count * _ENOUGH_PEOPLE else count)
        folds = [classes[order] % count == turn for turn in turns]
        watched = others if people <= _TINY_GALLERY else None
        if results := list(_held_out_scores(chain, samples, classes, order, folds, watched)):
            strangers, in_folds = map(np.concatenate, zip(*results, strict=True))
            self._fit_strangers(strangers, people, perfect, outsiders)
            if outsiders is not None and len(in_folds):
                # One person less changes a tiny gallery's scores, and the background shows how.
                drift = self._closeness(outsiders).mean() - self._closeness(in_folds).mean()
                self.location_ += float(drift) / (people - 1)
            # The whole gallery offers a stranger more people to resemble than a fold's does.
            self.exponent_ = count / (count - 1)
        elif outsiders is not None:
            self._fit_background(outsiders, perfect, single=len(order) == people)
        else:
            folds = [np.arange(len(order)) % _MAX_FOLDS == turn for turn in range(_MAX_FOLDS)]
            held_out = _held_out_scores(chain, samples, classes, order, folds, None)
            self._fit_own([own for own, _ in held_out], perfect)

        if self._shares(perfect).max() < 0.99:
            logging.getLogger(__name__).warning(
                "Under this chain, strangers match these %d people as well as their own samples "
                "do, so nearly every face will be unknown. Enroll more people, or use auto.",
                people,
            )
        return self

    def scores(self, chain: Chain, samples: Array, images: Array | None) -> Array:
        """(probes, classes), from 0 to 1 and in the chain's order. Noise and blanks get about 0."""
        shares = self._shares(chain.class_scores(samples))
        if self.mean_face_ is None or images is None:
            usable = samples.any(axis=1)
        else:
            usable = could_be_faces(images, self.mean_face_, self.least_likeness_)
        return np.asarray(shares * np.where(usable, 1, _TRACE)[:, None])

    def _fit_strangers(
        self, strangers: Array, people: int, perfect: Array, outsiders: Array | None
    ) -> None:
        self._set_scale(strangers, perfect)
        median, high = np.quantile(self._closeness(strangers), [0.5, 0.95])
        seen = people * ((high - median) / ndtri(0.95)) ** 2
        prior = _PRIOR_PEOPLE * max(self._prior_spread(outsiders), _LEAST_PRIOR) ** 2
        self.location_ = float(median)
        self.spread_ = _CAUTION * float(np.sqrt((seen + prior) / (people - 1 + _PRIOR_PEOPLE)))

    def _fit_background(self, outsiders: Array, perfect: Array, single: bool) -> None:
        """Nobody can be left out. The background is easier to refuse than real strangers are."""
        self._set_scale(outsiders, perfect)
        self.spread_, self.degrees_ = self._prior_spread(outsiders), _DEGREES_OF_FREEDOM
        above = _ABOVE_BACKGROUND_ONE_PHOTO if single else _ABOVE_BACKGROUND
        self.location_ = float(np.median(self._closeness(outsiders))) + above * self.spread_

    def _fit_own(self, held_out: list[Array], perfect: Array) -> None:
        """No stranger is known at all: 0.99 goes to the median match of a person's own samples."""
        own = np.concatenate(held_out or [perfect])
        self._set_scale(own, perfect)
        self.spread_ = _VECTOR_SPREAD
        bar = float(self._closeness(np.median(own) - self.softness_))
        self.location_ = bar - self.spread_ * float(stdtrit(self.degrees_, 0.99))

    def _set_scale(self, scores: Array, perfect: Array) -> None:
        self.ceiling_ = float(max(perfect.max(), scores.max()))
        rounding = 1e-5 * abs(self.ceiling_) + 1e-12
        self.softness_ = 0.02 * (self.ceiling_ - float(np.median(scores))) + rounding

    def _prior_spread(self, outsiders: Array | None) -> float:
        if outsiders is None:
            return _VECTOR_SPREAD
        return max(_OVER_BACKGROUND * float(self._closeness(outsiders).std()), _LEAST_SPREAD)

    def _closeness(self, scores: ArrayLike) -> Array:
        gaps = self.ceiling_ - np.asarray(scores, np.float64)
        return np.asarray(-np.arcsinh(gaps / self.softness_))

    def _shares(self, scores: Array) -> Array:
        standard = (self._closeness(scores) - self.location_) / self.spread_
        shares = stdtr(self.degrees_, standard) ** self.exponent_
        # The distribution rounds to 0 and 1 in its tails, where this trace keeps the order.
        return np.asarray((1 - _TRACE) * shares + _TRACE * (np.arctan(standard) / np.pi + 0.5))


def _spaced(rows: Array, most: int) -> Array:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(np.intp)]


def _best(chain: Chain, samples: Array) -> Array:
    return np.asarray(chain.class_scores(samples).max(axis=1), np.float64)


def _held_out_scores(
    chain: Chain,
    samples: Array,
    classes: Array,
    order: Array,
    folds: list[Array],
    extra: Array | None,
) -> Iterator[tuple[Array, Array]]:
    """Refit without each mask over ``order``; score its samples, and ``extra``."""
    steps = list(chain.steps)
    if extra is not None:
        samples = np.concatenate([samples, extra])
    for out in folds:
        if out.all() or not out.any():
            continue
        smaller = Chain([(str(place), clone(step)) for place, (_, step) in enumerate(steps)])
        try:
            smaller.fit(samples[order[~out]], classes[order[~out]])
        except ValueError:  # The chain needs more people or samples than a fold leaves it.
            continue
        probes = _spaced(order[out], _MAX_PROBES)
        best = _best(smaller, samples[np.r_[probes, len(order) : len(samples)]])
        yield best[: len(probes)], best[len(probes) :]
