"""What a plugin declares through ``facerec_experiments``: a paper, with its experiments."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from facerec.evaluation.lab import Lab
from facerec.evaluation.papers import Claim, Table


@dataclass(frozen=True)
class Experiment:
    """``run`` makes tables. ``Lab.data`` ends it early where its data are absent."""

    name: str
    run: Callable[[Lab], Iterable[Table]]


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
