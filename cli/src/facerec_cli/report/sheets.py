"""Tables of text, and the files that they export as. Whatever a cell holds stays text."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from facerec_cli.console import plain

_LATEX = {
    **{ord(mark): f"\\{mark}" for mark in "#$%&_{}"},
    **{ord(mark): f"{{{mark}}}" for mark in "[]*"},  # After \\ they would be read as options.
    **str.maketrans(
        {
            "\\": r"\textbackslash{}",
            "~": r"\textasciitilde{}",
            "^": r"\textasciicircum{}",
            "<": r"\textless{}",
            ">": r"\textgreater{}",
            "|": r"\textbar{}",
            '"': r"\texttt{\char34}",
            "±": r"$\pm$",
        }
    ),
}


@dataclass(frozen=True)
class Sheet:
    """The first ``text_columns`` are set to the left, and the figures after them to the right."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    notes: Sequence[str] = ()


def to_latex(sheets: Sequence[Sheet]) -> str:
    """A ``table`` for each sheet. They need the booktabs package."""

    def text(cell: str) -> str:
        return plain(cell).translate(_LATEX)

    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(text, cells)) + r" \\"

    lines = [r"% Needs \usepackage{booktabs}"]
    for sheet in sheets:
        columns = "l" * sheet.text_columns + "r" * (len(sheet.header) - sheet.text_columns)
        caption = text(" ".join([f"{sheet.title}.", *sheet.notes]))
        lines += [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}"]
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", line(sheet.header), r"\midrule"]
        lines += [*map(line, sheet.rows), r"\bottomrule", r"\end{tabular}", r"\end{table}", ""]
    return "\n".join(lines)


def to_csv(records: Sequence[Mapping[str, Any]]) -> str:
    """A row a record, with numbers at full precision."""

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        # A spreadsheet would run these as a formula.
        return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + plain(value)

    text = io.StringIO()
    writer = csv.DictWriter(text, list({name: 0 for record in records for name in record}))
    writer.writeheader()
    writer.writerows({name: cell(value) for name, value in record.items()} for record in records)
    return text.getvalue()


def duration(seconds: float) -> str:
    """Three figures, in the unit that suits them."""
    if seconds >= 0.9995:
        return f"{seconds:,.0f} s" if seconds >= 100 else f"{seconds:.3g} s"
    return f"{1000 * seconds:.3g} ms" if seconds >= 1e-4 else f"{1000 * seconds:.3f} ms"
