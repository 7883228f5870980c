"""What the paper says of its results, each with a rule that decides it."""

from contextlib import suppress
from functools import partial

import numpy as np

from facerec.evaluation import (
    BEST_ON_TEST,
    HONEST,
    MEASURED,
    TIE,
    Cell,
    Claim,
    SkippedError,
    Table,
    Tables,
    Verdict,
)
from facerec_jslr.experiments.accuracy import STUDIES
from facerec_jslr.experiments.methods import ABLATION, BASELINES, RADIUS
from facerec_jslr.experiments.protocols import (
    EACH,
    NAMES,
    SAME,
    deviations,
    like_the_paper,
    paper_rows,
)

_CLOSE = 2.0
_PAPERS_SPLITS = 10


def _present(names: tuple[str, ...], tables: Tables) -> list[Table]:
    return [tables[name] for name in names if name in tables] or [tables[names[0]]]


def _leads(names: tuple[str, ...], ours: str, rivals: tuple[str, ...], tables: Tables) -> Verdict:
    """Whether a lead like the paper's shows. Its own tables have a few rows without one."""
    leads, outcomes = [], []
    for table in _present(names, tables):
        way = like_the_paper(table)
        for row in paper_rows(table):
            best, honest = (table.row(row.setting + way, how) for how in (BEST_ON_TEST, HONEST))
            if ours not in best.cells:
                continue
            if (theirs := row.lead("JSLR" if ours == RADIUS else ours, rivals)[0]) > 0:
                lead, tied = best.lead(ours, rivals)
                leads.append([theirs, lead, honest.lead(ours, rivals)[0]])
                outcomes.append(0 if tied else np.sign(lead))
    if not leads:
        raise SkippedError("no row in which the paper leads was run")
    published, lead, honestly = np.mean(leads, axis=0)
    ahead, level, behind = map(outcomes.count, (1, 0, -1))
    evidence = (
        f"A lead of {lead:+.2f} points (honestly {honestly:+.2f}) against the paper's "
        f"{published:+.2f}. Rows ahead: {ahead}; tied: {level}; behind: {behind}."
    )
    if 2 * level > len(leads):
        return TIE, evidence
    return bool(ahead > behind and lead >= published / 2), evidence


def _margin(ours: Cell, theirs: Cell) -> float:
    """Two standard errors of the difference between two means of ten splits, or two points."""
    spread = np.hypot(ours.spread or 0, theirs.spread or 0)
    return max(float(2 * spread / np.sqrt(_PAPERS_SPLITS)), _CLOSE)


def _reaches(tables: Tables) -> Verdict:
    """PCA has nothing to tune, so where it differs from the paper's, the data or the splits do."""
    reached, level, short, unlike = [], [], [], []
    for table in _present(_ALL, tables):
        way = like_the_paper(table)
        for theirs in paper_rows(table):
            ours = table.row(theirs.setting + way, BEST_ON_TEST)
            gap, anchor = (ours[name] - theirs[name] for name in ("JSLR", "PCA"))
            place = f"{table.title} {theirs.setting}"
            if abs(anchor) > _margin(ours.cells["PCA"], theirs.cells["PCA"]):
                unlike.append(f"{place} ({anchor:+.1f})")
            elif gap < -_margin(ours.cells["JSLR"], theirs.cells["JSLR"]):
                short.append(f"{place} ({gap:+.1f})")
            elif gap < -_CLOSE:
                level.append(f"{place} ({gap:+.1f})")
            else:
                reached.append(f"{place} ({gap:+.1f})")
    kinds = {
        "Reached on": reached,
        "Below, but within the noise of ten splits, on": level,
        "Short on": short,
        "Left out, since PCA differs, are": unlike,
    }
    evidence = " ".join(f"{kind} {', '.join(rows)}." for kind, rows in kinds.items() if rows)
    if not (reached or level or short):
        raise SkippedError(evidence)
    return TIE if level and not short else not short, evidence


def _drawn_for_each(tables: Tables) -> Verdict:
    found, ways = [], set()
    for table in _present(_ALL, tables):
        with suppress(SkippedError):
            theirs, ours = deviations(table)
            ways.add(way := like_the_paper(table))
            found.append(
                f"{table.title}: {theirs:.1f} in the paper, {ours[EACH]:.1f} drawn for each and "
                f"{ours[SAME]:.1f} with the same shots, which points to {NAMES[way]}."
            )
    if not found:
        raise SkippedError("no table was run both ways on several splits")
    return ways == {EACH}, " ".join(found)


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
_AHEAD = (
    "Where the paper leads, the mean lead, best on test, is half the paper's or more. "
    "It is a tie if most rows are."
)

CLAIMS = [
    Claim(
        "The training images are drawn for each person, as the text suggests",
        "The paper's median deviation over splits is nearer, as a ratio, to that of such draws "
        "than to that of the same shots of everyone. The other claims use the nearer way.",
        _drawn_for_each,
    ),
    Claim(
        "JSLR reaches the published accuracies",
        f"Best on test, no row is over {_CLOSE:g} points below the paper's; within two standard "
        "errors, it is a tie. A row counts only where PCA is that close to the paper's PCA.",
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
    Claim(
        "Deep-JSLR beats Deep-NN (Tables II to VII)",
        _AHEAD,
        partial(_leads, _ALL, "Deep-JSLR", ("Deep-NN",)),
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
