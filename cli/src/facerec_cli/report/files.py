"""The options that export results, and the checks that come before a long run."""

import os
from collections.abc import Callable
from pathlib import Path

import click

from facerec.errors import UsageError
from facerec_cli import console
from facerec_cli.options import Command

_EXPORTS = {
    "report": ((".html", ".htm"), "Write a page with tables and plots."),
    "csv": ((".csv",), "Write the figures as CSV."),
    "latex": ((".tex",), "Write the tables as LaTeX."),
}


def export_options(command: Command) -> Command:
    """``report``, ``csv`` and ``latex``."""
    for name, (suffixes, text) in reversed(_EXPORTS.items()):
        kind = click.Path(dir_okay=False, writable=True, path_type=Path)
        option = click.option(f"--{name}", type=kind, metavar=f"FILE{suffixes[0]}", help=text)
        command = option(command)
    return command


def running_options(command: Command) -> Command:
    """``seed``, ``jobs``, ``scheduler`` and ``resume``."""
    for option in (
        click.option(
            "--resume/--no-resume", default=True, help="Continue a run that was cut short."
        ),
        click.option("--scheduler", metavar="ADDRESS", help="Run splits on this Dask cluster."),
        click.option("-j", "--jobs", default=1, metavar="N", help="Processes; -1 is one a core."),
        click.option(
            "--seed",
            type=click.IntRange(0),
            default=0,
            metavar="S",
            help="Picks the random splits.",
        ),
    ):
        command = option(command)
    return command


def check(inputs: list[str | None], **targets: Path | None) -> None:
    """Refuse now what would fail after the run, or would destroy a file of another kind."""
    for name, path in targets.items():
        if path is None:
            continue
        if not path.parent.is_dir():
            raise UsageError(f"--{name}: there is no folder {path.parent}.")
        if not path.exists():
            if not os.access(path.parent, os.W_OK):
                raise UsageError(f"--{name}: the folder {path.parent} cannot be written to.")
            continue
        sources = (Path(source).expanduser() for source in inputs if source)
        is_input = any(source.exists() and source.samefile(path) for source in sources)
        if is_input or (path.is_file() and path.suffix.lower() not in _EXPORTS[name][0]):
            raise UsageError(f"--{name} would overwrite {path}. Pick another name.")


def write(path: Path | None, content: Callable[[], str]) -> None:
    """Make the content only where the user asked for it."""
    if path:
        # Without the mark at its start, Excel reads a CSV file in the local code page.
        encoding = "utf-8-sig" if path.suffix.lower() == ".csv" else "utf-8"
        path.write_text(content(), encoding, "backslashreplace", newline="")
        console.note(f"Wrote {path}.")
