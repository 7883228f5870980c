"""``evaluate``: every method on the same splits, fitted on the training side only."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from facerec import progress
from facerec.chains.building import build
from facerec.chains.notation import parse
from facerec.chains.stages import Stages
from facerec.cluster import Workers, workers
from facerec.datasets.dataset import Dataset
from facerec.errors import PluginError, UsageError
from facerec.evaluation import statistics
from facerec.evaluation.inputs import Source, read
from facerec.evaluation.occlusion import occluded
from facerec.evaluation.results import Evaluation, Protocol, Result
from facerec.evaluation.splits import Split, Splitter
from facerec.evaluation.store import Store, checksum, code_version, files_named, resumable
from facerec.evaluation.trial import Bench, Failure, Trial
from facerec.evaluation.workers import Task, outcomes
from facerec.validation import require_count, require_number

_log = logging.getLogger(__name__)


def evaluate(
    data: Source,
    methods: str | Iterable[str] = "auto",
    *,
    train_per_class: int | None = None,
    repeats: int | None = None,
    seed: int = 0,
    test: Source | None = None,
    ranks: Sequence[int] = (1, 5),
    open_set: bool = False,
    far: float = 0.01,
    occlude: float = 0,
    max_probes: int | None = None,
    dimensions: Sequence[int] = (),
    jobs: int = 1,
    scheduler: str | None = None,
    resume: bool = True,
    reading: Mapping[str, Any] | None = None,
) -> Evaluation:
    """Compare chains. One that fails gets a ``Result.failure``, and the others finish.

    Args:
        data: A data set, or a path for ``load_dataset``, which gets the keywords in ``reading``.
        train_per_class: The samples of each class to train on, drawn at random. By default half,
            or with a fixed test set all.
        repeats: How many splits to draw: by default 10, or 1 where nothing is left to chance.
        test: A fixed test set. ``Dataset.is_test`` marks one too.
        ranks: The k of the rank-k accuracies to report.
        open_set: Also fit each split without a quarter of the people, who come as strangers.
        far: The false-accept rate at which to report the known people named.
        occlude: Cover each probe with a black block of this share of its height and width.
        max_probes: Draw at most this many probes a split.
        dimensions: Also score chains that end in a projection with only so many of its columns.
        jobs: The processes to run splits in; -1 is one for each core.
        scheduler: The address of a Dask scheduler to run them on instead.
        resume: Keep finished splits on disk until the run ends, and use those of a run cut short.
    """
    _check(train_per_class, repeats, seed, max_probes, jobs, [*ranks, *dimensions], far, occlude)
    names = list(dict.fromkeys([methods] if isinstance(methods, str) else methods))
    colours, failures = _survey(names)
    notes: list[str] = []

    def note(text: str) -> None:
        notes.append(text)
        _log.warning("%s", text)

    with workers(jobs, scheduler) as pool, resumable(resume) as store:
        variants = read(data, test, reading or {}, colours)
        splitter = Splitter(variants[False], note)
        if splitter.fixed and train_per_class is None:
            if (repeats or 1) > 1:
                note("A fixed test set makes one split. To draw several, add --train-per-class.")
            repeats = 1
        splits = splitter.draw(train_per_class, repeats or 10, seed)
        if max_probes and max_probes < max(len(split.test) for split in splits):
            splits = [splitter.thin(split, max_probes, seed, n) for n, split in enumerate(splits)]
        else:
            max_probes = None
        opened = _open_splits(splitter, splits, seed, far) if open_set else []
        protocol = Protocol(
            train_per_class, len(splits), seed, splitter.fixed, occlude, max_probes, (*ranks,), far
        )
        run = _Run(variants, splitter, [*splits, *opened], protocol, tuple(dimensions))
        trials = run.trials([name for name in names if name not in failures], failures, pool, store)

    results = []
    for name in names:
        if name in failures:
            results.append(Result(name, [], [], splitter.classes, failure=failures[name]))
        else:
            closed, rest = trials[name][: len(splits)], trials[name][len(splits) :]
            figures = statistics.open_set(list(map(_sides, rest, opened)), far) if opened else None
            results.append(Result(name, closed, splits, splitter.classes, figures))
    return Evaluation(splitter.data, protocol, results, notes)


def _check(
    per_class: Any, repeats: Any, seed: Any, most: Any, jobs: Any, ks: Any, far: Any, side: Any
) -> None:
    for name, count in ("train_per_class", per_class), ("repeats", repeats), ("max_probes", most):
        require_count(name, count, None)
    require_count("seed", seed, least=0)
    require_count("jobs", jobs, -1)
    for k in ks:
        require_count("Each rank or dimension", k)
    for name, share in ("far", far), ("occlude", side):
        require_number(name, share)
        if share > 1:
            raise UsageError(f"{name} is a share from 0 to 1, not {share}.")


def _survey(methods: list[str]) -> tuple[set[bool], dict[str, Failure]]:
    """Whether each chain takes colour, and those whose plugin is broken. A typo stops the run."""
    if not methods or not all(isinstance(method, str) for method in methods):
        raise UsageError("Name one or more methods, each as text such as 'unit + lda'.")
    colours, failures = set(), {}
    for method in methods:
        try:
            colours.add(build(method).takes == "colour")
        except PluginError as error:
            failures[method] = Failure.of(error)
    return colours, failures


def _open_splits(splitter: Splitter, splits: list[Split], seed: int, far: float) -> list[Split]:
    drawn = (splitter.with_strangers(split, seed, number) for number, split in enumerate(splits))
    opened = [split for split in drawn if split]
    if not opened:
        splitter.note("Open-set figures need at least three people with probes.")
        return []
    classes = splitter.classes
    fewest = min(np.isin(classes[s.test], classes[s.train], invert=True).sum() for s in opened)
    if 0 < fewest * far < 1:
        splitter.note(
            f"A split has only {fewest} probes of strangers, "
            f"so a false-accept rate of {100 * far:g}% means naming none of them."
        )
    return opened


def _sides(trial: Trial, split: Split) -> tuple[Any, Any]:
    known = np.where(trial.ranks == 1, trial.scores, -np.inf)[trial.ranks > 0]
    return np.append(known, np.full(len(split.missed), -np.inf)), trial.scores[trial.ranks == 0]


class _Run:
    """Turns splits into trials: from the store where it has them, else from the workers."""

    def __init__(
        self,
        variants: dict[bool, Dataset],
        splitter: Splitter,
        splits: list[Split],
        protocol: Protocol,
        dimensions: tuple[int, ...],
    ) -> None:
        # The bench holds only the rows in use, and occluded probes as rows of their own.
        trained = np.unique(np.concatenate([split.train for split in splits]))
        probed = np.unique(np.concatenate([split.test for split in splits]))
        clean = trained if protocol.occlude else np.union1d(trained, probed)
        spoiled = probed if protocol.occlude else probed[:0]
        train_place, test_place = np.empty((2, len(splitter.data)), np.intp)
        train_place[clean] = test_place[clean] = np.arange(len(clean))
        test_place[spoiled] = len(clean) + np.arange(len(spoiled))
        self.splits = [Split(train_place[s.train], test_place[s.test], s.missed) for s in splits]

        self.samples = {}
        for colour, data in variants.items():
            samples = data.X if len(clean) == len(data) else data.X[clean]
            if protocol.occlude:
                digests = splitter.digests[spoiled]
                probes = occluded(data.X[spoiled], digests, protocol.occlude, protocol.seed)
                samples = np.concatenate([samples, probes])
            self.samples[colour] = samples
        self.bench = Bench(
            {colour: Stages(samples) for colour, samples in self.samples.items()},
            splitter.classes[np.concatenate([clean, spoiled])],
            splitter.data.X.shape[1:3],
            dimensions,
        )

    def trials(
        self, methods: list[str], failures: dict[str, Failure], pool: Workers, store: Store
    ) -> dict[str, list[Trial]]:
        """Each method's trial on each split. One that fails is entered in ``failures`` instead."""
        keys = self._keys(
            methods, checksum(sorted(pool.ask(code_version))) if store.folder else None
        )
        done = {key: trial for key in set(keys.values()) if (trial := store.get(key))}
        if done:
            _log.info("Resuming: %d of %d fits are done.", len(done), len(set(keys.values())))
        tasks, planned = [], set(done)
        for number, split in enumerate(self.splits):
            if waiting := [method for method in methods if keys[method, number] not in planned]:
                tasks.append(Task(number, split, waiting))
                planned.update(keys[method, number] for method in waiting)
        with (
            progress.task("Evaluating", sum(len(task.methods) for task in tasks)) as advance,
            closing(outcomes(pool, self.bench, tasks)) as finished,
        ):
            for method, number, outcome in finished:
                if isinstance(outcome, Failure):
                    failures.setdefault(method, outcome)
                else:
                    done[keys[method, number]] = outcome
                    store.put(keys[method, number], outcome)
                advance(1)
        return {
            method: [done[keys[method, number]] for number in range(len(self.splits))]
            for method in methods
            if method not in failures
        }

    def _keys(self, methods: list[str], version: str | None) -> dict[tuple[str, int], str]:
        """A name for all that a trial depends on. Without a ``version``, for this run only."""
        samples = self.samples.values() if version else ()
        common = checksum(version, self.bench.classes, self.bench.dimensions, *samples)
        chains = {method: checksum(method, files_named(parse(method))) for method in methods}
        splits = [checksum(split.train, split.test) for split in self.splits]
        return {
            (method, number): checksum(common, chain, split)
            for method, chain in chains.items()
            for number, split in enumerate(splits)
        }
