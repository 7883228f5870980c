"""Several evaluations from one call: data sets by training sizes by corruptions."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from facerec.errors import UsageError, suggest
from facerec.evaluation.results import Evaluation, Result


@dataclass(frozen=True, eq=False)
class Study:
    """An ``Evaluation`` for each data set, within that each size, and within that each level."""

    evaluations: list[Evaluation]

    def __iter__(self) -> Iterator[Evaluation]:
        return iter(self.evaluations)

    def __len__(self) -> int:
        return len(self.evaluations)

    @property
    def results(self) -> list[Result]:
        """Those of all the evaluations."""
        return [result for evaluation in self for result in evaluation.results]

    @property
    def notes(self) -> list[str]:
        """Where there are several data sets, each note begins with the name of its own."""
        parts = self.by_data()
        return [
            f"{name}: {note}" if len(parts) > 1 else note
            for name, part in parts.items()
            for note in part[0].notes
        ]

    def by_data(self) -> dict[str, list[Evaluation]]:
        """The evaluations of each data set, by its name."""
        parts: dict[str, list[Evaluation]] = {}
        for evaluation in self:
            parts.setdefault(evaluation.name, []).append(evaluation)
        return parts

    def at(self, **setting: Any) -> Evaluation:
        """The one evaluation with this setting, such as ``at(data="orl", train_per_class=3)``."""
        known = self.evaluations[0].setting
        for key in setting.keys() - known.keys():
            raise UsageError(f"An evaluation has no setting {key!r}. {suggest(key, known)}")
        found = [one for one in self if setting.items() <= one.setting.items()]
        if len(found) != 1:
            raise UsageError(f"{len(found)} of the {len(self)} evaluations have {setting}.")
        return found[0]

    def to_json(self) -> dict[str, Any]:
        """What ``facerec evaluate --json`` prints. A setting that varies is null in "protocol"."""
        parts = [evaluation.to_json() for evaluation in self]
        data = [part[0].data for part in self.by_data().values()]
        return parts[0] | {
            "samples": sum(map(len, data)),
            "classes": sum(len(np.unique(one.y)) for one in data),
            "results": [figures for part in parts for figures in part["results"]],
            "protocol": {
                key: value if all(part["protocol"][key] == value for part in parts) else None
                for key, value in parts[0]["protocol"].items()
            },
            "notes": self.notes,
        }

    def split_records(self) -> Iterator[dict[str, Any]]:
        """See ``Evaluation.split_records``. All corruptions have the same splits."""
        once = {(one.name, one.protocol.train_per_class): one for one in self}
        return (record for one in once.values() for record in one.split_records())

    def answer_records(self) -> Iterator[dict[str, Any]]:
        """See ``Evaluation.answer_records``."""
        return (record for evaluation in self for record in evaluation.answer_records())
