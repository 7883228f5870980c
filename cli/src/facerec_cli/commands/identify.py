"""``identify``."""

import itertools
import math
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import facerec
from facerec import progress
from facerec_cli import console, options

_MOST_EXPLAINED = 12


@click.command("identify")
@click.argument("model", type=click.Path(path_type=Path))
@click.argument("images", nargs=-1, required=True, metavar="IMAGE_OR_FOLDER...")
@click.option("--top", type=click.IntRange(1), default=3, help="How many candidates to list.")
@click.option("--false-accept-rate", type=options.Rate(), help="In place of the model's.")
@click.option(
    "--explain",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.png",
    help=f"Draw why the first {_MOST_EXPLAINED} faces got their answers.",
)
@click.option(
    "--annotate",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Draw the names on copies of the photos.",
)
@options.probe_options
@options.as_json
def command(
    model: Path,
    images: tuple[str, ...],
    explain: Path | None,
    annotate: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Name the faces in images, or say "unknown".

    A score is the estimated share of strangers who match worse. At a false-accept rate of 1%, a
    face is named from 0.99 up.

    \b
    Example:
      facerec identify team.facerec new.jpg --explain why.png
    """
    if explain:
        from facerec_cli.explanation import check_target, draw_explanations

        check_target(explain)
    recognizer = facerec.Recognizer.load(model)
    explained: list[facerec.Match] = []
    counts: Counter[str] = Counter()
    named_paths = set(images)
    with progress.task("Identifying") as advance:
        for path, group in itertools.groupby(
            recognizer.stream(images, **settings), lambda m: m.path
        ):
            matches = list(group)
            for match in matches:
                if as_json:
                    console.say_json(_record(match), indent=None)
                else:
                    where = f" at {match.box}" if len(matches) > 1 and match.box else ""
                    console.say(f"{path}{where}: {describe(match)}")
                unread = match.error is not None and not match.error.startswith("no face")
                counts["unread" if unread else "answered"] += 1
                counts["failed"] += unread and path in named_paths
                if not match.error and len(explained) < _MOST_EXPLAINED:
                    explained.append(match)
            marks = [(m.box, None if m.label is None else str(m.label)) for m in matches if m.box]
            if annotate and marks:
                from facerec_cli.annotate import annotate as draw

                draw(annotate, path, marks)
            advance(1)
    if explain and explained:
        draw_explanations(explain, recognizer, explained)
    if counts["unread"]:
        console.note(f"{counts['unread']:,} could not be used; the results say why.")
    if counts["failed"] or not counts["answered"]:
        raise click.exceptions.Exit(1)


def _record(match: "facerec.Match") -> dict[str, Any]:
    if match.error:
        return {"path": match.path, "error": match.error}
    return {
        "path": match.path,
        "label": match.label,
        "score": match.score,
        "candidates": [asdict(candidate) for candidate in match.candidates],
        "box": match.box,
    }


def shown(score: float) -> str:
    """Rounded down, so that a refused face never shows the threshold's own digits."""
    return f"{math.floor(score * 1000) / 1000:.3f}"


def describe(match: "facerec.Match") -> str:
    """The answer and the candidates, in words."""
    if match.error:
        return match.error
    best, *others = [f"{each.label} {shown(each.score)}" for each in match.candidates]
    if match.label is None:
        return f"unknown (nearest: {', '.join([best, *others])})"
    return best + f" (next: {', '.join(others)})" * bool(others)
