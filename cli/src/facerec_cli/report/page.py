"""One self-contained HTML page, made of sections."""

import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import jinja2

from facerec.evaluation.results import environment
from facerec_cli.console import plain
from facerec_cli.report.sheets import Sheet

Faces = list[tuple[str, list[str]]]
"""Captions, each with its pictures."""


@dataclass(frozen=True)
class Section:
    title: str
    text: Sequence[str] = ()
    sheets: Sequence[Sheet] = ()
    plots: Sequence[str] = ()
    faces: Mapping[str, Faces] = field(default_factory=dict)


def render(title: str, sections: Sequence[Section], seed: int) -> str:
    """The page, which ends with what it takes to repeat the run."""
    facts = {"command": shlex.join(["facerec", *sys.argv[1:]]), "seed": str(seed), **environment()}
    record = Section(
        "To repeat this run", sheets=[Sheet("", ["What", "Value"], [*facts.items()], 2)]
    )
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("facerec_cli", "report"),
        autoescape=True,
        finalize=lambda text: "\n".join(map(plain, str(text).split("\n"))),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("page.html").render(title=title, sections=[*sections, record])
