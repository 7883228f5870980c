"""An evaluation as a table."""

from typing import TYPE_CHECKING, Any

from facerec_cli import console
from facerec_cli.report.sheets import Sheet, duration

if TYPE_CHECKING:
    from facerec import Evaluation, Result


def percent(rate: float) -> str:
    return f"{100 * rate:.1f}"


def _cells(evaluation: "Evaluation", result: "Result") -> dict[str, str]:
    spread = f" ± {percent(result.std)}" * (evaluation.protocol.repeats > 1)
    cells = {
        "Method": result.method,
        "Accuracy %": percent(result.accuracy) + spread,
        "95% CI": "-".join(map(percent, result.interval)),
    }
    if len(evaluation.finished) > 1:
        p = evaluation.p_value(result)
        cells["p"] = "best" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"
    for k in evaluation.protocol.ranks:
        if k > 1:
            cells[f"Rank {k}"] = percent(result.rank_accuracy(k))
    return cells | {
        "Fit": duration(result.fit_seconds),
        "A probe": duration(result.predict_seconds / result.probes),
    }


def sheets(evaluation: "Evaluation") -> list[Sheet]:
    """The comparison, and the open-set figures if there are any."""
    data, finished = evaluation.data, evaluation.finished
    if not finished:
        return []
    rows = [_cells(evaluation, result) for result in finished]
    legend = ["± is the standard deviation over splits."] * (evaluation.protocol.repeats > 1)
    legend += ["p is from a paired test against the best."] * (len(rows) > 1)
    title = f"{len(data):,} samples of {len(set(data.y)):,} classes, {evaluation.protocol}"
    found = [Sheet(title, list(rows[0]), [list(row.values()) for row in rows], 1, legend)]
    opened = [
        (result.method, percent(figures.equal_error_rate), percent(figures.named_at_far))
        for result in finished
        if (figures := result.open_set)
    ]
    if opened:
        named = f"Known people named at {100 * evaluation.protocol.far:g}% false accepts, %"
        found.append(Sheet("With strangers", ["Method", "Equal error rate %", named], opened))
    return found


def choices(evaluation: "Evaluation") -> list[str]:
    """A sentence on what each search, and ``auto``, came to most often."""
    from facerec.chains.notation import parse

    return [
        f"{result.method} chose {chosen}" + f" in {count} of {total} splits" * (count < total)
        for result in evaluation.finished
        for chosen, count in list(result.chosen.items())[:1]
        if (total := len(result.trials)) and chosen != str(parse(result.method))
    ]


def records(evaluation: "Evaluation") -> list[dict[str, Any]]:
    """The figures of ``--json``, flat."""
    flat = []
    for figures in evaluation.to_json()["results"]:
        record = {key: value for key, value in figures.items() if type(value) not in (dict, list)}
        record |= zip(("interval_low", "interval_high"), record.pop("interval", ()), strict=False)
        record |= {f"rank_{k}": rate for k, rate in figures.get("rank_accuracy", {}).items()}
        flat.append(record | figures.get("open_set", {}))
    return flat


def show(evaluation: "Evaluation") -> None:
    """Print the tables, and what any search chose."""
    for place, sheet in enumerate(sheets(evaluation)):
        if place:
            console.say()
        console.say_table(sheet.header, sheet.rows, sheet.text_columns, sheet.title)
        if sheet.notes:
            console.say(" ".join(sheet.notes))
    for sentence in choices(evaluation):
        console.say(sentence)
