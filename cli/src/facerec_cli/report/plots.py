"""Plots and pictures: as files, and as data URIs so that a page needs no other file."""

import base64
import io
import re
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter
from numpy.typing import ArrayLike
from PIL import Image

from facerec_cli.console import plain

_DASHES = "-", "--", ":", "-."


def _uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


@contextmanager
def _style() -> Iterator[None]:
    # Text stays text: dollars start no formula, and the browser's fonts draw any script.
    text = {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none", "font.size": 9}
    text["pdf.fonttype"] = 42  # TrueType, since publishers refuse Type 3 fonts.
    frame = {"axes.spines.top": False, "axes.spines.right": False, "svg.hashsalt": "facerec"}
    with matplotlib.rc_context(text | frame), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


@dataclass(frozen=True)
class Plot:
    """A figure, and what it shows."""

    title: str
    figure: Figure

    @property
    def name(self) -> str:
        """The title, as part of a file's name."""
        return (
            "-".join(re.findall(r"\w+", self.title.lower())).encode()[-120:].decode(errors="ignore")
        )

    def drawn(self, form: str, metadata: Mapping[str, str]) -> bytes:
        """A "pdf" or "svg" file. It holds no date, so the same run gives the same bytes."""
        content, undated = io.BytesIO(), {"Date" if form == "svg" else "CreationDate": None}
        with _style():
            self.figure.savefig(
                content, format=form, bbox_inches="tight", metadata={**metadata, **undated}
            )
        return content.getvalue()

    @property
    def uri(self) -> str:
        return _uri("image/svg+xml", self.drawn("svg", {}))


def axis(values: Sequence[str]) -> Sequence[float] | Sequence[str]:
    """The values as numbers, if all of them are."""
    try:
        return list(map(float, values))
    except ValueError:
        return values


def lines(
    title: str,
    x: Sequence[float] | Sequence[str],
    series: Mapping[str, Sequence[float | None]],
    x_label: str,
    y_label: str,
    log_x: bool = False,
) -> Plot:
    """A line for each of ``series``. Texts in ``x`` are spaced evenly."""
    with _style():
        figure = Figure((5.6, 3.3))
        axes = figure.subplots()
        named = isinstance(x[0], str)
        handles = [
            axes.plot(
                np.arange(len(x)) if named else np.array(x),
                np.array(values, float),
                _DASHES[place // 10 % len(_DASHES)],
                marker="o" * (len(x) <= 20),
                markersize=3,
            )[0]
            for place, values in enumerate(series.values())
        ]
        if named:
            axes.set_xticks(range(len(x)), [textwrap.fill(plain(name), 16) for name in x])
        elif log_x:
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
            axes.xaxis.set_minor_formatter(NullFormatter())
        else:
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set(xlabel=plain(x_label), ylabel=plain(y_label))
        axes.ticklabel_format(axis="y", useOffset=False)
        axes.grid(alpha=0.25)
        names = [textwrap.fill(plain(name), 36) for name in series]
        axes.legend(handles, names, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
        return Plot(title, figure)


def surface(
    title: str,
    columns: Sequence[str],
    rows: Mapping[str, Sequence[float | None]],
    x_label: str,
    y_label: str,
) -> Plot:
    """A grid of numbers, coloured by their size."""
    values = np.array(list(rows.values()), float)
    with _style():
        figure = Figure((5.6, 3.6))
        axes = figure.subplots()
        low, high = axes.pcolormesh(values, cmap="viridis").get_clim()
        for (row, column), value in np.ndenumerate(values):
            if not np.isnan(value):
                ink = "black" if value > (low + high) / 2 else "white"
                axes.text(column + 0.5, row + 0.5, f"{value:.1f}", c=ink, ha="center", va="center")
        axes.set_xticks(np.arange(len(columns)) + 0.5, map(plain, columns))
        axes.set_yticks(np.arange(len(rows)) + 0.5, map(plain, rows))
        axes.set(xlabel=plain(x_label), ylabel=plain(y_label))
        return Plot(title, figure)


def picture(pixels: ArrayLike) -> str:
    """A grey or RGB image whose values run from 0 to 1."""
    image = Image.fromarray(np.rint(np.clip(pixels, 0, 1) * 255).astype(np.uint8))
    image.thumbnail((256, 256))
    content = io.BytesIO()
    image.save(content, "PNG")
    return _uri("image/png", content.getvalue())
