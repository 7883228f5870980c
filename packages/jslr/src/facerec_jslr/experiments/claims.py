"""What the paper says of its results, each with a rule that decides it."""

from functools import partial

import numpy as np

from facerec import Claim
from facerec.evaluation.papers import BEST_ON_TEST, HONEST, MEASURED, PAPER, Row, Table, Tables
from facerec.evaluation.shelf import SkippedError
from facerec_jslr.experiments.accuracy import STUDIES
from facerec_jslr.experiments.methods import ABLATION, BASELINES, RADIUS

Verdict = tuple[bool, str]
_CLOSE = 2.0


def _lead(row: Row, ours: str, rivals: tuple[str, ...]) -> float:
    return round(row[ours] - max(row[name] for name in rivals), 2)


def _leads(names: tuple[str, ...], ours: str, rivals: tuple[str, ...], tables: Tables) -> Verdict:
    """Whether a lead like the paper's shows. Its own tables have a few rows without one."""
    leads = []
    for table in [tables[name] for name in names if name in tables] or [tables[names[0]]]:
        for row in (row for row in table.rows if row.source == PAPER):
            if (theirs := _lead(row, "JSLR" if ours == RADIUS else ours, rivals)) > 0:
                both = (table.row(row.setting, source) for source in (BEST_ON_TEST, HONEST))
                leads.append([theirs, *(_lead(one, ours, rivals) for one in both)])
    if not leads:
        raise SkippedError("no row in which the paper leads was run")
    published, best, honest = np.mean(leads, axis=0)
    ahead = sum(lead[1] > 0 for lead in leads)
    return bool(best >= published / 2), (
        f"A lead of {best:+.2f} points (honestly {honest:+.2f}) against {published:+.2f}; "
        f"ahead in {ahead} of {len(leads)} rows."
    )


def _reaches(tables: Tables) -> Verdict:
    gaps = {
        f"{study.title} {row.setting}": table.row(row.setting, BEST_ON_TEST)["JSLR"] - row["JSLR"]
        for study in STUDIES
        if (table := tables.get(study.table))
        for row in table.rows
        if row.source == PAPER
    }
    if not gaps:
        raise SkippedError("no table of accuracies was run")
    short = [f"{name} ({gap:+.1f})" for name, gap in gaps.items() if gap < -_CLOSE]
    evidence = f"Reached in {len(gaps) - len(short)} of {len(gaps)} rows"
    return not short, f"{evidence}; short on {', '.join(short)}." if short else f"{evidence}."


def _more_projections(tables: Tables) -> Verdict:
    curve = tables["Dimensions, USPS"].row("JSLR", BEST_ON_TEST)
    few = max(cell.value for count, cell in curve.cells.items() if int(count) <= 10)
    many = max(cell.value for count, cell in curve.cells.items() if int(count) > 10)
    return many > few + 1, f"{few:.1f}% with up to 10 projections, {many:.1f}% with more."


def _robust(tables: Tables) -> Verdict:
    surface: Table = tables["Alphas, FERET"]
    top = max(cell.value for row in surface.rows for cell in row.cells.values())
    good = [
        alpha2 in row.cells and row[alpha2] >= top - 5
        for row in surface.rows
        for alpha2 in surface.columns
        if float(row.setting) <= 100 and float(alpha2) >= 0.01
    ]
    return all(good), f"{sum(good)} of {len(good)} settings are within 5 points of {top:.1f}%."


def _converges(tables: Tables) -> Verdict:
    curves = [[cell.value for cell in row.cells.values()] for row in tables["Convergence"].rows]
    falls = all((np.diff(curve) <= 1e-6).all() for curve in curves)
    worst = max(curve[:10][-1] for curve in curves)
    evidence = f"At most {worst:.3f}% above by step 10; it {'never rises' if falls else 'rises'}."
    return falls and worst <= 0.1, evidence


def _quick(tables: Tables) -> Verdict:
    rows = [row for row in tables["Table XI"].rows if row.source == MEASURED]
    if not (ratios := [row[name] / row["JSLR"] for row in rows for name in ("SLDA", "SpLPP")]):
        raise SkippedError("no method was timed")
    return min(ratios) >= 10, f"They take {min(ratios):.1f} to {max(ratios):.1f} times as long."


def _standard_feret(_: Tables) -> Verdict:
    raise SkippedError("It needs deep features of FERET's Fa, Fb, Fc and Dup sets.")


_ALL = tuple(study.table for study in STUDIES)
_AHEAD = "Where the paper leads, the mean lead, best on test, is half the paper's or more."

CLAIMS = [
    Claim(
        "JSLR reaches the published accuracies",
        f"Best on test, no row is more than {_CLOSE:g} points below the paper's.",
        _reaches,
    ),
    *(
        Claim(
            f"JSLR beats all ten baselines on {study.title} ({study.table})",
            _AHEAD,
            partial(_leads, (study.table,), "JSLR", tuple(BASELINES)),
        )
        for study in STUDIES
    ),
    Claim("It does so with eq. 7's graph", _AHEAD, partial(_leads, _ALL, RADIUS, tuple(BASELINES))),
    Claim(
        "Joint sparsity helps: JSLR beats alpha1=0",
        _AHEAD,
        partial(_leads, _ALL, "JSLR", (ABLATION,)),
    ),
    Claim(
        "JSLR on deep features beats Deep-NN (Tables VIII and X)",
        _AHEAD,
        partial(_leads, ("Table X", "Table VIII"), "JSLR", ("Deep-NN",)),
    ),
    Claim("It does so on the standard FERET sets (Table IX)", _AHEAD, _standard_feret),
    Claim(
        "More projections than classes raise accuracy",
        "On USPS, over 10 projections gain more than 1 point.",
        _more_projections,
    ),
    Claim(
        "Accuracy holds for alpha1 up to 100 and alpha2 from 0.01 to 1000",
        "On FERET, every such setting is within 5 points of the best.",
        _robust,
    ),
    Claim(
        "JSLR converges in a few steps",
        "The objective never rises, and is within 0.1% of its last value by step 10.",
        _converges,
    ),
    Claim(
        "JSLR trains far faster than SLDA and SpLPP",
        "Each takes at least 10 times as long on every data set.",
        _quick,
    ),
]
