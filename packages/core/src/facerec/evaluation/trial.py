"""One method on one split."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone

from facerec.base import Projection
from facerec.chains.assembly import Chooser
from facerec.chains.building import build
from facerec.chains.chain import Chain
from facerec.chains.feeding import feed
from facerec.chains.notation import Spec, parse
from facerec.chains.stages import Stage, Stages
from facerec.errors import DataError, FacerecError, UsageError
from facerec.evaluation.splits import Split
from facerec.kernels import Array
from facerec.kernels.sharing import sharing, work_clock

_SCORES_AT_ONCE = 2**22
_FEATURES_AT_ONCE = 2**25
_PICTURES = 8


@dataclass(frozen=True)
class Trial:
    """What is kept of a method's scores: a few numbers a probe, in the order of ``Split.test``."""

    ranks: Array
    """The place of the true class, behind all that tie with it; 0 for a stranger."""
    rivals: Array
    """The best wrong class."""
    scores: Array
    """The best class's score."""
    fit_seconds: float
    predict_seconds: float
    chosen: str
    """The chain, with its lists or ``auto`` decided."""
    searched: dict[str, float] = field(default_factory=dict)
    """The accuracy of each combination of the lists, on held-out training samples."""
    by_dimension: Array | None = None
    """(d, 2): a number of leading projections, and the probes named rightly with only those."""
    projections: Array | None = None
    """(k, h, w): the first few, where they act on pixels."""
    selected: Array | None = None
    """(h, w): the pixels that they use, where they drop some."""


@dataclass(frozen=True)
class Failure:
    """Why a method gave no result."""

    message: str
    is_usage: bool = False

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        known = isinstance(error, FacerecError)
        message = str(error) if known else f"{type(error).__name__}: {error}"
        return cls(message, isinstance(error, UsageError))


@dataclass(frozen=True)
class Bench:
    """Everything that a worker needs for any trial."""

    stages: dict[bool, Stages]
    """The samples, by whether they are in colour for a network."""
    classes: Array
    image_size: tuple[int, ...]
    dimensions: tuple[int, ...]

    def stage(self, spec: Spec) -> Stage:
        colour = build(str(spec)).takes == "colour"
        return self.stages[colour and colour in self.stages].of(spec)

    def run(self, methods: list[str], split: Split) -> Iterator[Trial | Failure]:
        """A trial of each method. Call it inside ``sharing`` for them to share their work."""
        for method in methods:
            outcome: Trial | Failure
            try:
                with sharing():
                    outcome = self._trial(parse(method), split)
            except (Exception, SystemExit) as error:
                outcome = Failure.of(error)
            yield outcome

    def _trial(self, spec: Spec, split: Split) -> Trial:
        labels, choosing = self.classes[split.train], 0.0
        searched: dict[str, float] = {}
        stage = self.stage(spec)
        if rest := spec.links[len(stage.links) :]:
            chooser = build(str(Spec(rest))).steps[0][1]
            if isinstance(chooser, Chooser):
                start = work_clock()
                chosen = chooser.choose(feed(chooser, stage.features[split.train]), labels)
                choosing, searched = work_clock() - start, getattr(chooser, "accuracies_", {})
                spec = Spec(stage.links + chosen.links)
                stage = self.stage(spec)

        start = work_clock()
        chain = stage.fit_rest(spec, split.train, labels)
        fitted = work_clock()
        ranks, rivals, scores, scoring = self._probe(chain, stage.features, split.test)
        return Trial(
            ranks,
            rivals,
            scores,
            fitted - start + choosing + stage.setup_seconds + stage.seconds_each * len(labels),
            scoring + stage.seconds_each * len(ranks),
            str(spec),
            searched,
            self._by_dimension(chain, stage.features, split),
            *self._pictures(chain),
        )

    def _probe(
        self, chain: Chain, features: Array, rows: Array
    ) -> tuple[Array, Array, Array, float]:
        enrolled, parts, seconds = chain.classes_, [], 0.0
        at_once = max(
            min(_SCORES_AT_ONCE // len(enrolled), _FEATURES_AT_ONCE // features[0].size), 1
        )
        for block in np.array_split(rows, -(-len(rows) // at_once)):
            probes, start = features[block], work_clock()
            scores = chain.class_scores(probes)
            seconds += work_clock() - start
            parts.append(rank(scores, enrolled, self.classes[block]))
        ranks, rivals, best = map(np.concatenate, zip(*parts, strict=True))
        return ranks, rivals, best, seconds

    def _by_dimension(self, chain: Chain, features: Array, split: Split) -> Array | None:
        if not self.dimensions or len(chain) < 2 or not isinstance(chain[-2], Projection):
            return None
        gallery, probes = (chain.transform(features[rows]) for rows in (split.train, split.test))
        projected = np.empty((len(features), gallery.shape[1]), gallery.dtype)
        projected[split.test], rows = probes, []
        for count in sorted({min(count, gallery.shape[1]) for count in self.dimensions}):
            last = Chain([("last", clone(chain.classifier))])
            last.fit(gallery[:, :count], self.classes[split.train])
            rows.append(
                (count, (self._probe(last, projected[:, :count], split.test)[0] == 1).sum())
            )
        return np.array(rows)

    def _pictures(self, chain: Chain) -> tuple[Array | None, Array | None]:
        first: Any = chain[0]
        steps = [first, *vars(first).values()]  # Such as the metric inside a classifier.
        fitted = (step for step in steps if hasattr(step, "components_"))
        projection = next((step for step in fitted if isinstance(step, Projection)), None)
        if projection is None or len(self.image_size) != 2:
            return None, None
        if projection.components_.shape[1] != np.prod(self.image_size):
            return None, None
        faces = projection.components_.reshape(-1, *self.image_size)
        used = np.asarray(faces.any(axis=0))
        return faces[:_PICTURES].astype(np.float32), None if used.all() else used


def rank(scores: Array, enrolled: Array, truth: Array) -> tuple[Array, Array, Array]:
    """``Trial``'s ranks, rivals and scores, from the scores of the ``enrolled`` classes."""
    if scores.shape != (len(truth), len(enrolled)) or np.isnan(scores).any():
        raise DataError("The classifier did not give a number for each probe and each class.")
    right = truth[:, None] == enrolled
    scores = scores.astype(np.float64)
    own = scores.max(axis=1, where=right, initial=-np.inf)
    ranks = (scores >= own[:, None]).sum(axis=1) * right.any(axis=1)
    rivals = enrolled[np.where(right, -np.inf, scores).argmax(axis=1)]
    return ranks, rivals, scores.max(axis=1)
