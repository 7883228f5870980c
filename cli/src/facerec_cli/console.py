"""The terminal: results on standard output, notes and progress on standard error."""

import io
import json
import logging
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from facerec import progress, registry

if TYPE_CHECKING:
    from rich.progress import Progress

# Control codes, the marks that reorder text, and bytes of a file name that are not text.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: object) -> str:
    """Text that a terminal shows and cannot obey."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))


def say(text: str = "") -> None:
    """A line of results."""
    print(plain(text), flush=True)


def note(text: str) -> None:
    """A message beside the results."""
    print("\n".join(map(plain, text.split("\n"))), file=sys.stderr, flush=True)


def say_json(value: object, indent: int | None = 2) -> None:
    """Results for programs."""
    click.echo(json.dumps(value, indent=indent, allow_nan=False))


def say_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1, title: str = ""
) -> None:
    """A table whose first ``text_columns`` are set to the left, and the rest to the right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, name in enumerate(header):
        left = place < text_columns
        table.add_column(Text(plain(name)), justify="left" if left else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(plain(cell)) for cell in row))
    if title:
        say(title)
    Console(width=None if sys.stdout.isatty() else 400).print(table)


class _Notes(logging.Handler):
    """Shows what facerec and its plugins log, and nothing of other libraries."""

    def __init__(self) -> None:
        super().__init__()
        self.packages: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if record.name.partition(".")[0] in self.packages:
            note(plain(record.getMessage()))


class _Bars:
    """Progress bars, shown only while a task is open."""

    def __init__(self) -> None:
        self.bars: Progress | None = None

    @contextmanager
    def __call__(self, description: str, total: int | None) -> Iterator[progress.Advance]:
        from rich import progress as rich
        from rich.console import Console

        bars = self.bars = self.bars or rich.Progress(
            rich.TextColumn("{task.description}", markup=False),
            rich.BarColumn(),
            rich.TaskProgressColumn(),
            rich.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
        )
        task = bars.add_task(plain(description), total=total)
        bars.start()
        try:
            yield lambda amount: bars.advance(task, amount)
        finally:
            bars.remove_task(task)
            if not bars.tasks:
                bars.stop()


@contextmanager
def attached() -> Iterator[None]:
    """Show the library's notes, warnings and progress while a command runs."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logger, handler = logging.getLogger(), _Notes()
    logger.addHandler(handler)
    for package in registry.plugin_packages() | {"facerec"}:
        logging.getLogger(package).setLevel(logging.INFO)
        handler.packages.add(package)
    try:
        with (
            progress.reporting(_Bars() if sys.stderr.isatty() else None),
            warnings.catch_warnings(),
        ):
            warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
            # Such an image is named and left out, so Pillow need not warn of it too.
            warnings.filterwarnings("ignore", "Image size .* exceeds limit")
            yield
    finally:
        logger.removeHandler(handler)
