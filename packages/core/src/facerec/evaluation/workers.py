"""Where trials run: in this process, in several, or on a Dask cluster."""

import contextlib
import logging
import warnings
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from typing import Any

import joblib
from threadpoolctl import threadpool_limits

from facerec.chains.notation import parse
from facerec.errors import FacerecError, UsageError
from facerec.evaluation.splits import Split
from facerec.evaluation.store import checksum, code_version
from facerec.evaluation.trial import Bench, Failure, Trial
from facerec.kernels import thread_count
from facerec.kernels.sharing import sharing

Outcome = tuple[str, int, Trial | Failure]
"""A method, the number of a split, and what came of them."""

_PATIENCE_SECONDS = 15
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Task:
    """Methods that run on one split in one place, and so share their work."""

    number: int
    split: Split
    methods: list[str]


class Workers:
    """This process alone."""

    count = 1

    def version(self) -> str:
        """Names the code that the trials run on."""
        return code_version()

    def run(self, bench: Bench, tasks: Sequence[Task]) -> Generator[Outcome]:
        """Every outcome, in any order. A method may be left out once it has failed."""
        failed = set()
        for task in tasks:
            methods = [method for method in task.methods if method not in failed]
            with sharing():
                for method, outcome in zip(methods, bench.run(methods, task.split), strict=True):
                    if isinstance(outcome, Failure):
                        failed.add(method)
                    yield method, task.number, outcome

    def spread(self, tasks: Sequence[Task]) -> Sequence[Task]:
        """With fewer splits than workers, each method gets a task of its own."""
        if len(tasks) >= self.count:
            return tasks
        return [Task(task.number, task.split, [name]) for task in tasks for name in task.methods]


def _perform(bench: Bench, task: Task) -> list[Outcome]:
    return list(Workers().run(bench, [task]))


class Processes(Workers):
    """joblib's worker processes, among which the cores are divided."""

    def __init__(self, jobs: int) -> None:
        self.cores = joblib.cpu_count()
        self.count = self.cores if jobs < 0 else min(jobs, self.cores)
        if jobs > self.cores:
            _log.info("Running %d jobs, one for each core.", self.count)

    def run(self, bench: Bench, tasks: Sequence[Task]) -> Generator[Outcome]:
        tasks = self.spread(tasks)
        count = min(self.count, len(tasks))
        if count < 2:
            yield from super().run(bench, tasks)
            return
        # Descriptors are computed here, once, and joblib maps them into every worker's memory.
        for method in {method for task in tasks for method in task.methods}:
            with contextlib.suppress(Exception):  # Its trials will report it.
                bench.stage(parse(method))
        threads = min(self.cores // count, thread_count())
        with joblib.parallel_config("loky", inner_max_num_threads=threads):
            parallel = joblib.Parallel(count, return_as="generator_unordered", batch_size=1)
            try:
                for outcomes in parallel(joblib.delayed(_perform)(bench, task) for task in tasks):
                    yield from outcomes
            except BrokenProcessPool as error:
                raise FacerecError(
                    "A worker process died, perhaps for lack of memory. "
                    "Run again with fewer --jobs; finished splits are not repeated."
                ) from error


def _perform_on_one_thread(bench: Bench, task: Task) -> list[Outcome]:
    threadpool_limits(1)  # Dask itself gives a worker as many tasks as it has cores.
    return _perform(bench, task)


def _unchanged(bench: Bench) -> Bench:
    return bench


class Cluster(Workers):
    """The workers of a Dask scheduler, each with facerec and the same plugins installed."""

    def __init__(self, client: Any) -> None:
        self.client = client
        self.count = sum(client.nthreads().values())

    def version(self) -> str:
        try:
            versions = sorted(set(self.client.run(code_version).values()))
        except ImportError as error:
            raise FacerecError(f"The Dask workers need facerec installed: {error}") from error
        return versions[0] if len(versions) == 1 else checksum(versions)

    def run(self, bench: Bench, tasks: Sequence[Task]) -> Generator[Outcome]:
        from distributed import KilledWorker, as_completed

        # Scattered data die with their worker. What a task returns, the scheduler can make again.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            remote = self.client.submit(_unchanged, bench, pure=False)
        futures = {
            self.client.submit(_perform_on_one_thread, remote, task, pure=False): task
            for task in self.spread(tasks)
        }
        for future in as_completed(futures, loop=self.client.loop):
            task = futures[future]
            try:
                yield from future.result()
            except KilledWorker:
                if len(task.methods) > 1:  # Alone, each method shows whether it was the cause.
                    alone = [Task(task.number, task.split, [name]) for name in task.methods]
                    yield from self.run(bench, alone)
                else:
                    yield task.methods[0], task.number, Failure("Every worker that ran it died.")


@contextlib.contextmanager
def workers(jobs: int, scheduler: str | None) -> Iterator[Workers]:
    """The cluster at ``scheduler``, or else ``jobs`` processes: -1 is one for each core."""
    if scheduler is None:
        yield Workers() if jobs == 1 else Processes(jobs)
        return
    if jobs != 1:
        raise UsageError("Give --jobs or --scheduler, not both: a cluster has its own workers.")
    try:
        from distributed import Client
    except ImportError:
        raise UsageError(
            "--scheduler needs the dask extra: in a clone of facerec, run `pip install '.[dask]'`."
        ) from None
    try:
        client = Client(scheduler, timeout=_PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FacerecError(f"No Dask scheduler answers at {scheduler}: {error}") from None
    with client:
        if not client.nthreads():
            _log.info("Waiting for a worker to join the cluster.")
            client.wait_for_workers(1)
        yield Cluster(client)
