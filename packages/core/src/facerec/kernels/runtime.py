"""How kernels are spread over the cores.

Kernels release the GIL and run on a plain thread pool. Numba's own threading layers abort or hang
when called from several threads or after a fork, and their workers compete with those of BLAS.
"""

import os
import sys
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")

_LEAST_GAIN = 1.2
"""Threads pay where they get this many seconds of processor time in a second."""
_LONG_SECONDS = 0.1
"""Against a job so long, what threads can lose is nothing."""
_LONGEST_REST = 64
_JOBS_REMEMBERED = 1024


class _Rests:
    """Short jobs that threads did not speed up, and for how many calls each runs on one thread.

    Threads lose where another process has the other cores, or a job is mostly Python. Each further
    loss makes the rest four times as long, and a gain ends it. Races here cost only time.
    """

    def __init__(self) -> None:
        self.jobs: dict[Hashable, tuple[int, int]] = {}
        """The calls left to rest, and the length of the rest."""

    def is_resting(self, job: Hashable) -> bool:
        return self.jobs.get(job, (0, 0))[0] > 0

    def record(self, job: Hashable, seconds: float, processor_seconds: float) -> None:
        left, length = self.jobs.pop(job, (0, 0))
        if len(self.jobs) >= _JOBS_REMEMBERED:
            self.jobs.clear()
        if seconds >= _LONG_SECONDS:
            return
        if left:
            self.jobs[job] = left - 1, length
        elif processor_seconds < _LEAST_GAIN * seconds:
            length = min(4 * length or 2, _LONGEST_REST)
            self.jobs[job] = length, length


class _Threads:
    """The pool, and the count of callers that hold BLAS to one thread."""

    def __init__(self) -> None:
        self.cores = _cores()
        self.holders = 0
        self.limit: Any = None
        self.allowed = 1
        self.local = threading.local()
        self.rests = _Rests()
        self.start()

    @property
    def blas(self) -> ThreadpoolController:
        """Every BLAS. SciPy brings one of its own, and naming a photo never imports it."""
        return _loaded_blas("scipy.linalg" in sys.modules)

    def start(self) -> None:
        """Make what a fork does not copy: threads, and a lock that nobody holds."""
        self.lock = threading.Lock()
        self.pool = ThreadPoolExecutor(self.cores, "facerec")

    def count(self) -> int:
        if self.holders:
            return self.allowed
        # A user's limit reaches every BLAS. One that another library bundles may be at 1 anyway.
        most = self.cores
        return min(
            most, max((blas.num_threads for blas in self.blas.lib_controllers), default=most)
        )


@cache
def _loaded_blas(with_scipy: bool) -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _cores() -> int:
    """As Numba counts them, which is slow to import."""
    if (limit := os.environ.get("NUMBA_NUM_THREADS", "")).isdecimal() and int(limit):
        return int(limit)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _threads() -> _Threads:
    threads = _Threads()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=threads.start)
    return threads


def thread_count() -> int:
    """How many threads a job may use: the lower of Numba's and BLAS's limits; 1 inside a job."""
    threads = _threads()
    return 1 if getattr(threads.local, "working", False) else threads.count()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread, and leave the cores to ``map_blocks``.

    Idle BLAS threads spin for a while after each call, so code that alternates between products
    and kernels is faster inside this context.
    """
    threads = _threads()
    with threads.lock:
        if not threads.holders:
            threads.allowed = threads.count()
            threads.limit = threads.blas.limit(limits=1)
        threads.holders += 1
    try:
        yield
    finally:
        with threads.lock:
            threads.holders -= 1
            if not threads.holders:
                threads.limit.restore_original_limits()


def map_blocks(
    work: Callable[[slice], Result], n: int, largest: int, smallest: int = 1
) -> list[Result]:
    """Call ``work`` on consecutive slices of ``range(n)``, on all cores; results keep their order.

    ``largest`` bounds a slice, and with it the memory in use. ``smallest`` is the least that is
    worth a thread. BLAS runs on one thread inside ``work``.
    """
    largest = max(largest, 1)
    if n <= min(smallest, largest):
        return [work(slice(0, n))]
    workers = min(thread_count(), max(n // max(smallest, 1), 1))
    count = min(n, workers * -(-n // (largest * workers)))
    blocks = [slice(n * i // count, n * (i + 1) // count) for i in range(count)]
    if workers == 1:
        return [work(block) for block in blocks]

    threads = _threads()
    results: dict[int, Result] = {}
    waiting = list(enumerate(blocks))[::-1]

    used: list[float] = []

    def drain() -> None:
        threads.local.working, before = True, time.thread_time()
        try:
            while True:
                with threads.lock:
                    if not waiting:
                        return
                    position, block = waiting.pop()
                results[position] = work(block)
        finally:
            threads.local.working = False
            used.append(time.thread_time() - before)
            with threads.lock:
                waiting.clear()  # After an error or an interrupt, the other threads stop too.

    # The blocks are the same with helpers as without, so that no result depends on the load.
    job = getattr(work, "__code__", None), n, largest
    wanted = 0 if threads.rests.is_resting(job) else workers - 1
    with serial_blas():
        start = time.perf_counter()
        helpers = [threads.pool.submit(drain) for _ in range(wanted)]
        try:
            drain()
        finally:
            started = [helper for helper in helpers if not helper.cancel()]
            wait(started)
        threads.rests.record(job, time.perf_counter() - start, sum(used))
    for helper in started:
        helper.result()
    return [results[position] for position in range(count)]
