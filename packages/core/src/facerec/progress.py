"""Progress of long jobs. The library counts; whoever calls it may draw the counts.

Notes for the user go to the ``facerec`` logger instead.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[int], None]
Reporter = Callable[[str, int | None], AbstractContextManager[Advance]]

_reporter: ContextVar[Reporter | None] = ContextVar("reporter", default=None)


def task(description: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Open a job of ``total`` units; the context gives a function to call with each amount done."""
    reporter = _reporter.get()
    return reporter(description, total) if reporter else nullcontext(lambda _: None)


@contextmanager
def reporting(reporter: Reporter | None) -> Iterator[None]:
    """Send the tasks opened inside this context to ``reporter``, or with None to nobody."""
    token = _reporter.set(reporter)
    try:
        yield
    finally:
        _reporter.reset(token)
