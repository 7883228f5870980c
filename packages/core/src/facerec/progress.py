"""Progress of long jobs. The library counts; whoever calls it may draw the counts.

Notes for the user go to the ``facerec`` logger instead.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

__all__ = ["reporting", "task"]

Advance = Callable[[int], None]
Reporter = Callable[[str, int | None], AbstractContextManager[Advance]]

_muted = ContextVar("muted", default=False)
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


@contextmanager
def no_notes() -> Iterator[None]:
    """Drop the notes of this context, which are about a trial and not about the user's model."""
    token = _muted.set(True)
    try:
        yield
    finally:
        _muted.reset(token)


def notes(name: str) -> logging.Logger:
    """The logger of this name, which ``no_notes`` silences."""
    logger = logging.getLogger(name)
    logger.addFilter(lambda _: not _muted.get())
    return logger
