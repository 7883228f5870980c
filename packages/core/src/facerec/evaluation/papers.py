"""What a plugin declares through ``facerec_experiments``: a paper's experiments and claims."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from facerec.evaluation.shelf import SkippedError

if TYPE_CHECKING:
    from facerec.evaluation.lab import Lab

PAPER = "paper"
BEST_ON_TEST = "best on test"
HONEST = "honest"
MEASURED = "measured"


@dataclass(frozen=True)
class Cell:
    """A figure, with its standard deviation and the setting that gave it."""

    value: float
    spread: float | None = None
    dimension: int | None = None
    chain: str | None = None


@dataclass(frozen=True)
class Row:
    """The figures of one setting, from one source, such as ``PAPER`` or ``HONEST``."""

    setting: str
    source: str
    cells: Mapping[str, Cell]

    def __getitem__(self, column: str) -> float:
        if column not in self.cells:
            raise SkippedError(f"there is no figure for {column} at {self.setting}")
        return self.cells[column].value


@dataclass(frozen=True)
class Table:
    """Rows of figures. As a plot, the columns lie along the horizontal axis."""

    name: str
    """What claims know it by, such as "Table II"."""
    title: str
    columns: Sequence[str]
    rows: Sequence[Row]
    setting: str
    """What the rows' settings are."""
    unit: str = "Accuracy %"
    note: str = ""
    plot: Literal["lines", "surface"] | None = None
    axis: str = ""
    """What the columns of a plot are."""
    digits: int = 2

    def row(self, setting: str, source: str) -> Row:
        for row in self.rows:
            if (row.setting, row.source) == (setting, source):
                return row
        raise SkippedError(f"{self.name} has no row for {setting}")


class Tables(dict[str, Table]):
    """By name. Asking for one that was not made marks a claim as not testable."""

    def __missing__(self, name: str) -> Table:
        raise SkippedError(f"{name} was not run")


@dataclass(frozen=True)
class Experiment:
    """``run`` makes tables. ``Lab.data`` ends it early where its data are absent."""

    name: str
    run: Callable[["Lab"], Iterable[Table]]


@dataclass(frozen=True)
class Claim:
    """Something that the paper says, and the ``rule`` by which ``check`` decides it."""

    text: str
    rule: str
    check: Callable[[Tables], tuple[bool, str]]
    """Returns whether it holds, and the figures that say so."""


@dataclass(frozen=True)
class Paper:
    """The target of a ``Record`` that the ``facerec_experiments`` hook returns."""

    title: str
    experiments: Sequence[Experiment]
    claims: Sequence[Claim] = ()
    notes: Sequence[str] = ()
    """How these experiments differ from the paper's."""
    repeats: int = 10
    """The random splits of a full run."""
    max_probes: int | None = None
    """The most probes that a split of a full run has."""
