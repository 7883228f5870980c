"""What a paper's experiments work with."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from facerec.chains.building import build
from facerec.datasets.dataset import Dataset
from facerec.errors import PluginError, UsageError
from facerec.evaluation.comparison import evaluate
from facerec.evaluation.papers import BEST_ON_TEST, HONEST, Cell, Row
from facerec.evaluation.results import Evaluation, Result
from facerec.evaluation.shelf import Shelf, SkippedError
from facerec.kernels import Array
from facerec.validation import Size

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Contender:
    """A method: the chain that sees only training data, and more settings to try on the probes."""

    chain: str
    grid: Sequence[str] = ()


@dataclass(frozen=True)
class Contest:
    """Each contender's results on one setting, its own chain's first."""

    results: Mapping[str, list[Result]]
    dimensions: Sequence[int]

    def rows(self, setting: str) -> list[Row]:
        """The paper's way and the honest one. ``auto`` has nothing to pick on the probes."""
        best = {name: self.best(name) for name in self.results if name != "auto"}
        honest = {name: _cell(own.accuracies, own) for name, (own, *_) in self.results.items()}
        return [Row(setting, BEST_ON_TEST, best), Row(setting, HONEST, honest)]

    def best(self, name: str) -> Cell:
        """The setting and dimension with the highest mean accuracy on the probes."""
        cut = filter(None, (self.best_at(name, dimension) for dimension in self.dimensions))
        whole = (_cell(result.accuracies, result) for result in self.results[name])
        return max([*cut, *whole], key=lambda cell: cell.value)

    def best_at(self, name: str, dimension: int) -> Cell | None:
        """Likewise with at most so many projections; None for a method that has none."""
        cells = [
            _cell(accuracies, result, dimension)
            for result in self.results[name]
            if (accuracies := result.dimension_accuracies(dimension)) is not None
        ]
        return max(cells, key=lambda cell: cell.value, default=None)


def _cell(accuracies: Array, result: Result, dimension: int | None = None) -> Cell:
    spread = 100 * float(accuracies.std(ddof=1)) if len(accuracies) > 1 else None
    if (counts := result.trials[0].by_dimension) is not None and dimension:
        dimension = min(dimension, int(counts[-1, 0]))
    return Cell(100 * float(accuracies.mean()), spread, dimension, result.method)


@dataclass
class Lab:
    """Finds data and runs comparisons, with the settings that the user gave ``reproduce``."""

    shelf: Shelf
    quick: bool
    """Experiments should then run only a sample of their settings."""
    repeats: int
    seed: int
    max_probes: int | None
    running: Mapping[str, Any]
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    _loaded: dict[tuple[str, Size | None], Dataset] = field(default_factory=dict, repr=False)

    def data(self, name: str, size: Size | None = None) -> Dataset:
        """The data set of that name, or a ``SkippedError``. ``size`` applies to image files."""
        if (name, size) not in self._loaded:
            self._loaded[name, size] = self.shelf.load(name, size)
        return self._loaded[name, size]

    def note(self, text: str) -> None:
        """Tell the reader of the results something, once."""
        if text not in self.notes:
            self.notes.append(text)
            _log.info("%s", text)

    def available(self, chain: str) -> bool:
        """Whether the chain's plugins are installed. Notes it where they are not."""
        try:
            build(chain)
        except (UsageError, PluginError) as error:
            self.note(str(error))
            return False
        return True

    def evaluate(self, data: Dataset, chains: Sequence[str], **protocol: Any) -> Evaluation:
        """``facerec.evaluate`` on the available chains. Only a refused parameter is no failure."""
        if not (chains := list(filter(self.available, chains))):
            raise SkippedError("none of its methods is installed")
        if data.is_test is None:
            protocol = {"repeats": self.repeats, "max_probes": self.max_probes} | protocol
        evaluation = evaluate(data, chains, seed=self.seed, **protocol, **self.running)
        for result in evaluation.results:
            if result.failure and not result.failure.is_usage:
                self.failures.append(f"{result.method}: {result.failure.message}")
        return evaluation

    def compare(
        self, data: Dataset, contenders: Mapping[str, Contender], **protocol: Any
    ) -> Contest:
        """Every setting of every contender on the same splits. ``protocol`` is ``evaluate``'s."""
        chains = {name: [one.chain, *one.grid] for name, one in contenders.items()}
        evaluation = self.evaluate(data, [c for own in chains.values() for c in own], **protocol)
        finished = {result.method: result for result in evaluation.finished}
        for result in evaluation.results:
            is_own = any(result.method == one.chain for one in contenders.values())
            if is_own and result.failure and result.failure.is_usage:
                self.failures.append(f"{result.method}: {result.failure.message}")
        results = {
            name: [finished[chain] for chain in own if chain in finished]
            for name, own in chains.items()
            if own[0] in finished
        }
        return Contest(results, protocol.get("dimensions", ()))
