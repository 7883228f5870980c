"""Reading many files on all cores, in order and in constant memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, islice
from typing import TypeVar

from facerec.files.listing import File

Item = TypeVar("Item")
Result = TypeVar("Result")

# A small file is decoded in less time than it takes to hand it to a thread.
_BATCH_BYTES = 2**17
_BATCH_ITEMS, _SLOW_ITEMS = 32, 4
_MAX_THREADS = 8


def in_order(
    work: Callable[[Item], Result], items: Iterable[Item], slow: bool = False
) -> Iterator[Result]:
    """Like ``map``, with threads that work a little ahead of the consumer.

    ``slow`` says that each item takes milliseconds, as finding a face does.
    """
    batches = _batches(items, _SLOW_ITEMS if slow else _BATCH_ITEMS)
    first = list(islice(batches, 2))
    threads = 1
    if len(first) > 1:
        from facerec.kernels import thread_count

        threads = min(thread_count(), _MAX_THREADS)
    if threads == 1:
        yield from map(work, chain.from_iterable(chain(first, batches)))
        return
    pending: deque[Future[list[Result]]] = deque()
    pool = ThreadPoolExecutor(threads, "facerec-reading")
    try:
        for batch in chain(first, batches):
            pending.append(pool.submit(list, map(work, batch)))
            if len(pending) > 2 * threads:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _batches(items: Iterable[Item], most: int) -> Iterator[list[Item]]:
    batch: list[Item] = []
    weight = 0
    for item in items:
        batch.append(item)
        if isinstance(file := getattr(item, "source", item), File):
            with suppress(OSError):  # Reading the file reports it.
                weight += file.size
        if weight >= _BATCH_BYTES or len(batch) == most:
            yield batch
            batch, weight = [], 0
    if batch:
        yield batch
