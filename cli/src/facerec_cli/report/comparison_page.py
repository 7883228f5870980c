"""An evaluation as a page."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from facerec import Evaluation, Result
from facerec.chains.notation import Link, Spec, parse, write
from facerec.evaluation.statistics import DET_RATES
from facerec_cli.report import comparison, plots
from facerec_cli.report.page import Faces, Section, render
from facerec_cli.report.sheets import Sheet

_MAX_RANK = 20
_CONFUSIONS = 5


def page(evaluation: Evaluation, name: str) -> str:
    """The HTML for the data set called ``name``."""
    failures = [f"{r.method} failed: {r.failure.message}" for r in evaluation.results if r.failure]
    sections = [
        Section("", failures, comparison.sheets(evaluation)),
        Section("", [*comparison.choices(evaluation), *evaluation.notes]),
    ]
    if evaluation.finished:
        sections += [*_curves(evaluation), *_sweeps(evaluation), *_mistakes(evaluation)]
        sections += _projections(evaluation)
    return render(f"Methods compared on {name}", sections, evaluation.protocol.seed)


def _curves(evaluation: Evaluation) -> Iterator[Section]:
    results = evaluation.finished
    ranks = range(1, min(len(set(evaluation.data.y)), _MAX_RANK) + 1)
    within = {r.method: [100 * r.rank_accuracy(k) for k in ranks] for r in results}
    yield Section(
        "Cumulative match (CMC)",
        ["How often the right person is among the best candidates. A tie counts against them."],
        plots=[plots.lines(ranks, within, "Rank", "Accuracy %")],
    )
    if missed := {r.method: [100 * m for m in r.open_set.det] for r in results if r.open_set}:
        labels = "Strangers named %", "Known people not named rightly %"
        yield Section(
            "Detection error trade-off (DET)",
            ["The two kinds of error as a threshold on the best score moves. Lower is better."],
            plots=[plots.lines((100 * DET_RATES).tolist(), missed, *labels, log_x=True)],
        )


def _settings(value: Any, place: str = "") -> Iterator[tuple[str, str]]:
    """Each parameter in a chain, by its path, and its value."""
    if isinstance(value, Spec):
        for link in value.links:
            yield from _settings(link, place)
    elif isinstance(value, Link):
        for key, given in value.parameters:
            yield f"{place}{value.name}.{key}", write(given)
            yield from _settings(given, f"{place}{value.name}.{key}.")


def _sweeps(evaluation: Evaluation) -> Iterator[Section]:
    curves: dict[str, dict[str, dict[str, float]]] = defaultdict(dict)
    for result in evaluation.finished:
        best: dict[str, dict[str, float]] = defaultdict(dict)
        for chain, accuracy in result.searched.items():
            for parameter, value in _settings(parse(chain)):
                best[parameter][value] = max(best[parameter].get(value, 0), 100 * accuracy)
        for parameter, values in best.items():
            if len(values) > 1:
                curves[parameter][result.method] = values
    drawn = []
    for parameter, methods in curves.items():
        x = list(dict.fromkeys(value for values in methods.values() for value in values))
        if plots.axis(x) != x:
            x.sort(key=float)
        series = {method: list(map(values.get, x)) for method, values in methods.items()}
        drawn.append(plots.lines(x, series, parameter, "Held-out accuracy %"))
    if drawn:
        text = "On held-out training samples, at the best value of any other list in the chain."
        yield Section("Accuracy against each searched parameter", [text], plots=drawn)


def _mistakes(evaluation: Evaluation) -> Iterator[Section]:
    data, title = evaluation.data, "Most confused people"
    found = {result.method: result.confusions(_CONFUSIONS) for result in evaluation.finished}
    if not any(found.values()):
        return
    if data.X.ndim == 2:
        rows = [
            (method, str(data.y[probe]), str(data.y[rival]), str(times))
            for method, mistakes in found.items()
            for probe, rival, times in mistakes
        ]
        header = "Method", "Person", "Taken for", "Times"
        yield Section(title, sheets=[Sheet(title, header, rows, 3)])
        return
    faces = {
        method: [
            (
                f"{data.y[probe]} taken for {data.y[rival]}, {times} time{'s' * (times > 1)}",
                [plots.picture(data.X[probe]), plots.picture(data.X[rival])],
            )
            for probe, rival, times in mistakes
        ]
        for method, mistakes in found.items()
        if mistakes
    }
    text = "Counted over all splits. Left, a probe that was named wrongly; right, whom it went to."
    yield Section(title, [text], faces=faces)


def _projections(evaluation: Evaluation) -> list[Section]:
    faces = {r.method: drawn for r in evaluation.finished if (drawn := _learned_faces(r))}
    text = "The leading projections of the first split. Grey is zero weight."
    return [Section("What the methods learned", [text], faces=faces)] if faces else []


def _learned_faces(result: Result) -> Faces:
    trial, faces = result.trials[0], []
    for number, weights in enumerate(() if trial.projections is None else trial.projections, 1):
        scale = 2 * np.quantile(np.abs(weights), 0.995) or 1
        faces.append((f"Projection {number}", [plots.picture(0.5 + weights / scale)]))
    if trial.selected is not None:
        caption = f"Selected: {trial.selected.sum():,} of {trial.selected.size:,} pixels"
        faces.append((caption, [plots.picture(trial.selected)]))
    return faces
