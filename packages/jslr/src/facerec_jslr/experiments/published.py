"""The paper's figures. A cell of the file is a value, then any standard deviation and dimension."""

import csv
from functools import cache
from importlib.resources import files

from facerec.evaluation import PAPER, Cell, Row


def _cell(text: str) -> Cell:
    value, spread, dimension = [*text.split(), "", ""][:3]
    return Cell(float(value), float(spread) if spread else None, int(dimension or 0) or None)


@cache
def published(table: str) -> dict[str, Row]:
    """The rows of one of the paper's tables, by their setting."""
    lines = files(__package__).joinpath("published.csv").read_text("utf-8").splitlines()
    rows = {}
    for cells in csv.DictReader(lines):
        if cells.pop("table") == table:
            setting = cells.pop("setting")
            rows[setting] = Row(setting, PAPER, {k: _cell(v) for k, v in cells.items() if v})
    return rows
