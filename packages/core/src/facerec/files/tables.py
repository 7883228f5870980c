"""CSV files as spreadsheets save them: paths with labels, or features with a label."""

import csv
import logging
import re
from collections import Counter
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np

from facerec import memory
from facerec.errors import DataError, UsageError, some_of, suggest
from facerec.files.images import IMAGE_SUFFIX
from facerec.files.listing import File, clean
from facerec.files.matrices import Matrix
from facerec.files.sides import side_of
from facerec.kernels import Array

SUFFIXES = (".csv", ".tsv")

# In order of preference.
_LABEL_HEADINGS = [
    r"labels?|class|target|gnd",
    r"(person|subject|identity|class|label)[ _-]?(id|name)?|who",
    r"name|y",
]
_INDEX_HEADING = r"|#|id|idx|index|no\.?|row|unnamed: \d+"
_NUMBER = re.compile(r"(?i)[-+\u2212]?((\d[\d.,\s']*|[.,]\d+)(e[-+]?\d+)?|nan|inf)")
_WHOLE = r"(?i)-?(0|[1-9]\d{0,14})([.,]0+)?|\d([.,]\d+)?e\+0\d"
_NO_VALUE = r"|NaN|nan|inf|NA|NULL|[nN]/[aA]|#N/A|#[A-Z/0]+[!?]"
_LINES_SURVEYED = 40

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Listing:
    """Image files, with a label for each that has one."""

    files: list[File]
    labels: list[str | None]
    is_test: list[bool] | None = None


def read_table(path: Path, label_column: str | int | None = None) -> Listing | Matrix:
    """Read a labelled table. ``label_column`` is a heading, or a number counted from 1."""
    table = _Table(path)
    label = table.label_column(label_column)
    labels = [" ".join(clean(cell).split()) for cell in table.column(label)]
    labels = ["" if re.fullmatch(_NO_VALUE, label) else label for label in labels]
    is_test = table.split()
    if not (features := table.feature_columns(label)):
        if table.paths is None:
            raise DataError(f"{path} has a column of labels, but none of image paths or features.")
        names = [cell.replace("\\", "/") for cell in table.column(table.paths)]
        files = [File(name, path.parent / name) for name in names]
        return Listing(files, [label or None for label in labels], is_test)
    if "" in labels:
        raise DataError(f"{table.place(labels.index(''), label)} has no label.")
    if unused := [c for c in table.text if c not in (label, table.paths, table.sides)]:
        named = [f"{c + 1} {table.headings[c]}".strip() for c in unused]
        _log.warning("Left out the columns of %s that are not numbers: %s", path, some_of(named))
    y = np.array(labels)
    if all(re.fullmatch(_WHOLE, label) for label in labels):
        y = np.array([float(label.replace(",", ".")) for label in labels])
    lines = np.array([f"line {line}" for line in table.lines])
    return Matrix(table.numbers(features), y, lines, None if is_test is None else np.array(is_test))


def read_rows(path: Path, width: int | None) -> Array:
    """The features in a table that need not have labels: ``width`` of them, if that is known."""
    table = _Table(path)
    features = table.feature_columns(None)
    if len(features) - 1 == width:
        features = table.feature_columns(table.label_column(None))
    if not features or len(features) != (width or len(features)):
        raise DataError(f"has {len(features)} columns of features, where {width} are expected")
    return table.numbers(features)


def _read_lines(path: Path) -> tuple[dict[int, list[str]], str]:
    """The cells of each line that has any, by line number, and the delimiter."""
    memory.require(30 * path.stat().st_size, f"Reading {path}", "An .npz file takes far less.")
    try:
        with path.open(encoding="utf-8-sig", newline="") as stream:
            head = list(islice(filter(str.strip, stream), _LINES_SURVEYED))

            def steadiness(delimiter: str) -> int:
                widths = Counter(len(row) for row in csv.reader(head, delimiter=delimiter))
                return max((count for width, count in widths.items() if width > 1), default=0)

            # Commas come last: in a file that has semicolons too, they are decimal marks.
            delimiter = max("\t;|,", key=steadiness)
            stream.seek(0)
            reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True)
            rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except UnicodeDecodeError:
        raise DataError(f'{path} is not in UTF-8. Save it as "CSV UTF-8".') from None
    except (csv.Error, OSError) as error:
        raise DataError(f"{path} cannot be read as CSV: {error}") from None
    return {line: row for line, row in rows if any(row)}, delimiter


def _mostly(cells: list[str], form: str | re.Pattern[str]) -> bool:
    filled = [cell for cell in cells[:_LINES_SURVEYED] if cell]
    return 2 * sum(bool(re.fullmatch(form, cell)) for cell in filled) > len(filled)


class _Table:
    """A rectangle of cells, without the titles above it, and what its columns hold."""

    def __init__(self, path: Path) -> None:
        self.path = path
        rows, self.delimiter = _read_lines(path)
        filled = {line: sum(map(bool, row)) for line, row in rows.items()}
        usual = Counter(reversed(filled.values())).most_common(1)[0][0] if rows else 0
        if usual < 2:
            raise DataError(f"{path} needs at least two columns, such as path,label.")
        start = next(line for line in rows if filled[line] > max(usual / 2, 1))
        self.lines = [
            line
            for line, row in rows.items()
            if line >= start and not (row[0].startswith(("#", "sep=")) and filled[line] < usual)
        ]
        self.rows = [rows[line] for line in self.lines]
        self.width = max(map(len, self.rows))
        for row in self.rows:
            row += [""] * (self.width - len(row))
        self.headings = [""] * self.width
        self.headed = self._has_headings()
        if self.headed:
            self.headings = [cell.lstrip("# ").lower() for cell in self.rows[0]]
            # Files that were joined end to end repeat their headings.
            body = [i for i, row in enumerate(self.rows) if row != self.rows[0]]
            self.lines, self.rows = [self.lines[i] for i in body], [self.rows[i] for i in body]
        if not self.rows:
            raise DataError(f"{path} has headings and no samples.")
        self.used = [c for c in range(self.width) if any(row[c] for row in self.rows)]
        self.numeric = {c for c in self.used if _mostly(self.column(c), _NUMBER)}
        self.text = [c for c in self.used if c not in self.numeric]
        self.paths = next((c for c in self.text if _mostly_paths(self.column(c), path)), None)
        self.sides = next(filter(self._is_split, self.text), None)

    def column(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]

    def place(self, row: int, column: int) -> str:
        heading = f" ({self.headings[column]})" if self.headings[column] else ""
        return f"{self.path}, line {self.lines[row]}, column {column + 1}{heading},"

    def _has_headings(self) -> bool:
        first, rest = self.rows[0], self.rows[1:_LINES_SURVEYED]
        counting = [str(number) for number in range(self.width)]
        if self.width > 3 and (first == counting or first[1:] == counting[:-1]):
            return True
        if any(_mostly_paths([cell], self.path) for cell in first if not _NUMBER.fullmatch(cell)):
            return False
        if not any(map(_NUMBER.fullmatch, first)):
            return True
        named = [
            column
            for column, cell in enumerate(first)
            if cell and not _NUMBER.fullmatch(cell) and _mostly([r[column] for r in rest], _NUMBER)
        ]
        known = any(re.fullmatch("|".join(_LABEL_HEADINGS), cell.lower()) for cell in first)
        return known or len(named) > 1

    def split(self) -> list[bool] | None:
        """Which rows are test samples, where a column says ``train`` or ``test``."""
        if self.sides is None:
            return None
        return [bool(side_of(cell)) for cell in self.column(self.sides)]

    def _is_split(self, column: int) -> bool:
        return {side_of(cell) for cell in set(self.column(column))} == {False, True}

    def _is_index(self, column: int) -> bool:
        """Row numbers are no feature: in a sorted table they would give the label away."""
        cells = self.column(column)
        if not all(map(str.isdecimal, cells)) or len(set(cells)) < len(cells):
            return False
        if self.headed:
            return bool(re.fullmatch(_INDEX_HEADING, self.headings[column]))
        return column == 0 and len(cells) > 3 and bool((np.diff(list(map(int, cells))) == 1).all())

    def label_column(self, chosen: str | int | None) -> int:
        if chosen is not None:
            name = str(chosen).strip().lower()
            if name and name in self.headings:
                return self.headings.index(name)
            if name.isdecimal() and 1 <= int(name) <= self.width:
                return int(name) - 1
            advice = suggest(name, filter(None, self.headings)) if self.headed else ""
            raise UsageError(f"{self.path} has no column {chosen}. {advice}".strip())
        free = [c for c in self.used if c not in (self.paths, self.sides)]
        for heading in _LABEL_HEADINGS:
            named = [c for c in free if re.fullmatch(heading, self.headings[c])]
            if len(named) == 1 and not (
                self.headings[named[0]] == "y" and set(free) - self.numeric
            ):
                return named[0]
        free = [c for c in free if not self._is_index(c)] or free
        likely = [c for c in free if c not in self.numeric]
        if not likely:
            ends = {*free[:1], *free[-1:]}
            likely = [c for c in ends if _mostly(self.column(c), _WHOLE)]
        if len(likely) != 1:
            raise DataError(
                f"It is unclear which column of {self.path} holds the labels. Pass --label-column "
                f"with its heading, or its number from 1 to {self.width}."
            )
        return likely[0]

    def feature_columns(self, label: int | None) -> list[int]:
        columns = [c for c in sorted(self.numeric) if c != label and not self._is_index(c)]
        # Beside paths, a few numbers are notes such as age or pose. Many are an embedding.
        return [] if self.paths is not None and len(columns) < 16 else columns

    def numbers(self, columns: list[int]) -> Array:
        cells = [[row[c] for c in columns] for row in self.rows]
        self._check_marks(cells, columns)
        try:
            values = np.array(cells, np.float64)
        except ValueError:
            values = np.array([[_local_number(cell) for cell in row] for row in cells])
        if not np.isfinite(values).all():
            row, column = np.argwhere(~np.isfinite(values))[0]
            cell = cells[row][column]
            found = f"holds {cell!r}, which is not a finite number" if cell else "is empty"
            raise DataError(f"{self.place(row, columns[column])} {found}.")
        return values

    def _check_marks(self, cells: list[list[str]], columns: list[int]) -> None:
        """Refuse numbers such as 1,234, and 1.234 among whole ones in a file with semicolons."""
        flat = list(chain.from_iterable(cells))
        commas = [cell for cell in flat if "," in cell]
        if not commas and self.delimiter != ";":
            return
        points = [cell for cell in flat if "." in cell]
        marked = commas or points
        thousands = all(re.fullmatch(r"-?[1-9]\d{0,2}([.,]\d{3})+", cell) for cell in marked)
        if (commas and (points or thousands)) or (thousands and 0 < len(points) < len(flat)):
            row, column = divmod(flat.index(marked[0]), len(columns))
            raise DataError(
                f"{self.place(row, columns[column])} holds {marked[0]!r}, whose mark could be for "
                "decimals or thousands. Save the numbers with no thousands separator and one kind "
                "of decimal mark."
            )


def _local_number(cell: str) -> float:
    """A number with a decimal comma, or with spaces between thousands; NaN for other text."""
    plain = re.sub(r"[\s'](?=\d{3})", "", cell).replace(",", ".").replace("\u2212", "-")
    try:
        return float(plain)
    except ValueError:
        return np.nan


def _mostly_paths(cells: list[str], table: Path) -> bool:
    if _mostly(cells, f".+{IMAGE_SUFFIX}"):
        return True
    short = [cell for cell in cells[:_LINES_SURVEYED] if len(cell.encode()) < 250]
    return any((table.parent / cell.replace("\\", "/")).is_file() for cell in short)
