"""What ``evaluate`` returns."""

import importlib.metadata
import platform
from collections import Counter
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import joblib
import numpy as np

from facerec import registry
from facerec.datasets.dataset import Dataset
from facerec.errors import FacerecError
from facerec.evaluation import statistics
from facerec.evaluation.splits import Split
from facerec.evaluation.trial import Failure, Trial
from facerec.kernels import Array, thread_count


@dataclass(frozen=True)
class Protocol:
    """The settings that repeat a run."""

    train_per_class: int | None
    repeats: int
    seed: int
    fixed_test_set: bool
    occlude: float
    max_probes: int | None
    ranks: tuple[int, ...]
    far: float

    def __str__(self) -> str:
        whole = "the whole training set" if self.fixed_test_set else "half of each class"
        trains = f"{self.train_per_class} of each class" if self.train_per_class else whole
        text = f"trained on {trains}" + ", with a fixed test set" * self.fixed_test_set
        if self.occlude:
            text += f", probes under a black block of {self.occlude:.0%} of each side"
        if self.max_probes:
            text += f", at most {self.max_probes:,} probes"
        return f"{text}; {self.repeats} split{'s' * (self.repeats > 1)}, seed {self.seed}"


@dataclass(frozen=True, eq=False)
class Result:
    """One method's figures. Rates run from 0 to 1. Where it failed, only ``failure`` is of use."""

    method: str
    trials: list[Trial] = field(repr=False)
    splits: list[Split] = field(repr=False)
    classes: Array = field(repr=False)
    """The class index of each sample."""
    open_set: statistics.OpenSet | None = field(default=None, repr=False)
    failure: Failure | None = None

    @cached_property
    def counts(self) -> tuple[Array, Array]:
        """How often each person was named rightly, and was asked for: each (splits, people)."""
        if self.failure:
            raise FacerecError(f"{self.method} failed: {self.failure.message}")
        people = 1 + max(self.classes.max(), *(s.missed.max(initial=0) for s in self.splits))
        hits, asked = [], []
        for trial, split in zip(self.trials, self.splits, strict=True):
            truth = self.classes[split.test]
            hits.append(np.bincount(truth[trial.ranks == 1], minlength=people))
            asked.append(np.bincount([*truth[trial.ranks > 0], *split.missed], minlength=people))
        return np.array(hits), np.array(asked)

    @property
    def accuracies(self) -> Array:
        """Rank-1 accuracy on each split."""
        return np.asarray(self.counts[0].sum(axis=1) / self._asked)

    @property
    def accuracy(self) -> float:
        return float(self.accuracies.mean())

    @property
    def std(self) -> float:
        """The sample standard deviation over splits; 0 for a single split."""
        return float(self.accuracies.std(ddof=1)) if len(self.trials) > 1 else 0.0

    @property
    def interval(self) -> tuple[float, float]:
        """A 95% confidence interval of the accuracy."""
        probed = [s.test[t.ranks > 0] for t, s in zip(self.trials, self.splits, strict=True)]
        distinct = len(np.unique(np.concatenate(probed))) + len(self.splits[0].missed)
        return statistics.interval(*self.counts, distinct)

    @property
    def fit_seconds(self) -> float:
        """For one split, with any search, and with shared work charged in full."""
        return float(np.mean([trial.fit_seconds for trial in self.trials]))

    @property
    def predict_seconds(self) -> float:
        """For all the probes of one split."""
        return float(np.mean([trial.predict_seconds for trial in self.trials]))

    @property
    def probes(self) -> float:
        """How many a split has."""
        return float(np.mean([len(split.test) for split in self.splits]))

    @property
    def chosen(self) -> dict[str, int]:
        """What ``auto`` or the lists came to, and in how many splits."""
        return dict(Counter(trial.chosen for trial in self.trials).most_common())

    @property
    def searched(self) -> dict[str, float]:
        """The mean accuracy of each combination of the lists, on held-out training samples."""
        tables = [trial.searched for trial in self.trials]
        names = [name for name in tables[0] if all(name in table for table in tables)]
        return {name: float(np.mean([table[name] for table in tables])) for name in names}

    def rank_accuracy(self, k: int) -> float:
        """The share of probes whose class is among the best ``k``. A tie counts against it."""
        within = [((trial.ranks > 0) & (trial.ranks <= k)).sum() for trial in self.trials]
        return float((within / self._asked).mean())

    def dimension_accuracies(self, dimension: int) -> Array | None:
        """The accuracy on each split with at most that many projections, one of ``dimensions``."""
        hits = []
        for trial in self.trials:
            if trial.by_dimension is None:
                return None
            counts, right = trial.by_dimension.T
            hits.append(right[min(np.searchsorted(counts, dimension), len(counts) - 1)])
        return np.asarray(hits / self._asked)

    def confusions(self, count: int) -> list[tuple[int, int, int]]:
        """The commonest mistakes: a probe, a training row of its rival, and how often."""
        times: Counter[tuple[int, int]] = Counter()
        examples = {}
        for trial, split in zip(self.trials, self.splits, strict=True):
            wrong = trial.ranks > 1
            for row, rival in zip(split.test[wrong], trial.rivals[wrong], strict=True):
                times[self.classes[row], rival] += 1
                examples[self.classes[row], rival] = row, split.train
        found = []
        for pair, often in times.most_common(count):
            row, train = examples[pair]
            found.append((int(row), int(train[self.classes[train] == pair[1]][0]), often))
        return found

    @property
    def _asked(self) -> Array:
        return np.asarray(self.counts[1].sum(axis=1))


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The results in the order of the methods. ``evaluation["unit + lda"]`` finds one."""

    data: Dataset = field(repr=False)
    """With any test set appended. Splits name its rows."""
    protocol: Protocol
    results: list[Result]
    notes: list[str]

    def __getitem__(self, method: str) -> Result:
        return {result.method: result for result in self.results}[method]

    @property
    def finished(self) -> list[Result]:
        """The results of the methods that did not fail."""
        return [result for result in self.results if not result.failure]

    @property
    def best(self) -> Result | None:
        return max(self.finished, key=lambda result: result.accuracy, default=None)

    def p_value(self, result: Result) -> float | None:
        """Of a paired test against the best method; None for that method itself."""
        if self.best is None or result is self.best:
            return None
        hits, asked = result.counts
        return statistics.paired_p(self.best.counts[0] - hits, asked, len(self.finished))

    def to_json(self) -> dict[str, Any]:
        """What ``facerec evaluate --json`` prints."""
        return {
            "samples": len(self.data),
            "classes": len(np.unique(self.data.y)),
            "results": list(map(self._figures, self.results)),
            "protocol": asdict(self.protocol),
            "notes": self.notes,
            "environment": environment(),
        }

    def _figures(self, result: Result) -> dict[str, Any]:
        names = "accuracy", "std", "fit_seconds", "predict_seconds"
        if result.failure:
            return {
                "method": result.method,
                **dict.fromkeys(names),
                "error": result.failure.message,
            }
        figures = {name: getattr(result, name) for name in ("method", *names, "probes", "interval")}
        figures |= {
            "p_value": self.p_value(result),
            "rank_accuracy": {str(k): result.rank_accuracy(k) for k in self.protocol.ranks},
            "accuracies": result.accuracies.tolist(),
            "chosen": result.chosen,
        }
        if result.searched:
            figures["searched"] = result.searched
        if result.open_set:
            figures["open_set"] = {k: v for k, v in vars(result.open_set).items() if k != "det"}
        return figures


def environment() -> dict[str, str]:
    """The versions and the machine that results come from."""
    packages = sorted({entry.package for entry in registry.installed()})
    packages += ["numpy", "scipy", "scikit-learn", "numba", "pillow"]
    return {
        **{name: importlib.metadata.version(name) for name in packages},
        "python": platform.python_version(),
        "machine": f"{platform.system()} {platform.machine()}",
        "threads": f"{thread_count()} of {joblib.cpu_count()} cores",
    }
