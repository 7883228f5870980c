"""What the paper says of its results, each with a rule that decides it."""

from collections.abc import Sequence
from functools import partial

from facerec import Claim
from facerec.evaluation.papers import BEST_ON_TEST, HONEST, MEASURED, PAPER, Tables
from facerec.evaluation.shelf import SkippedError
from facerec_subset_src.experiments.accuracy import NEAREST, NO_LMNN, OURS
from facerec_subset_src.experiments.speed import RIVALS

Verdict = tuple[bool, str]
_CLOSE = 2.0
_MAIN = ("AR", "Yale B", "ORL")


def _reaches(name: str, settings: Sequence[str], tables: Tables) -> Verdict:
    figures = [
        [tables[name].row(setting, source)[OURS] for source in (BEST_ON_TEST, HONEST, PAPER)]
        for setting in settings
    ]
    evidence = (f"{a:.1f}% (honestly {b:.1f}%) against {c:.1f}%" for a, b, c in figures)
    return all(ours >= theirs - _CLOSE for ours, _, theirs in figures), "; ".join(evidence) + "."


def _beats(places: Sequence[tuple[str, str]], rivals: Sequence[str], tables: Tables) -> Verdict:
    leads = {}
    for name, setting in [place for place in places if place[0] in tables] or places:
        rows = (tables[name].row(setting, source) for source in (BEST_ON_TEST, HONEST))
        leads[setting] = [round(row[OURS] - max(row[rival] for rival in rivals), 2) for row in rows]
    evidence = ", ".join(f"{name} {a:+.1f} ({b:+.1f})" for name, (a, b) in leads.items())
    return min(map(min, leads.values())) > 0, f"Its lead, best on test (honest): {evidence}."


def _levels_off(tables: Tables) -> Verdict:
    gains = {}
    for name, size in zip(_MAIN, ("20", "30", "20"), strict=True):
        if table := tables.get(f"Subset size, {name}"):
            curve = table.row(OURS, MEASURED)
            gains[name] = max(cell.value for cell in curve.cells.values()) - curve[size]
    if not gains:
        raise SkippedError("accuracy against subset size was not run")
    evidence = ", ".join(f"{name} {gain:.1f}" for name, gain in gains.items())
    return max(gains.values()) <= 1, f"The best size gains, in points: {evidence}."


def _fastest(tables: Tables) -> Verdict:
    rows = [row for row in tables["Table 1"].rows if row.source == MEASURED]
    ratios = {rival: min(row[rival] / row["e=30"] for row in rows) for rival in RIVALS}
    evidence = ", ".join(f"{rival} {ratio:.1f}" for rival, ratio in ratios.items())
    return min(ratios.values()) > 1, f"Their least multiples of its time: {evidence}."


def _accuracy_claim(text: str, table: str, *settings: str) -> Claim:
    rule = f"Best on test, it is at most {_CLOSE:g} points below the paper."
    return Claim(text, rule, partial(_reaches, table, settings or [table]))


def _lead_claim(text: str, places: Sequence[tuple[str, str]], *rivals: str) -> Claim:
    return Claim(text, "It leads in each, both ways.", partial(_beats, places, rivals))


_THREE = [(name, name) for name in _MAIN]
_COVERED = [("Occlusion", "Sunglasses"), ("Occlusion", "Scarf")]

CLAIMS = [
    _accuracy_claim("98.4% on AR", "AR"),
    _accuracy_claim("98.7% on Yale B", "Yale B"),
    _accuracy_claim("89% on frontal FERET", "FERET", "Frontal"),
    _accuracy_claim("83.5% and 79.0% on FERET at 25 degrees", "FERET", "Turned +25", "Turned -25"),
    _accuracy_claim(
        "92.0% with sunglasses, 75.5% with a scarf", "Occlusion", "Sunglasses", "Scarf"
    ),
    _accuracy_claim("72.5% and 54.0% under black blocks", "Occlusion", "Block 40%", "Block 50%"),
    _lead_claim("It beats SRC, CSRC and WSRC on AR", _THREE[:1], *RIVALS[:3]),
    _lead_claim("It beats those and TSRC on Yale B", _THREE[1:2], *RIVALS),
    _lead_claim("It beats those and TSRC on ORL", _THREE[2:], *RIVALS),
    _lead_claim("It beats SRC, CSRC and WSRC on sunglasses and scarves", _COVERED, *RIVALS[:3]),
    _lead_claim("The learned metric picks better subsets than pixels do", _THREE, NO_LMNN),
    _lead_claim(
        "Marching beats taking the nearest images (implied, never tested)", _THREE, NEAREST
    ),
    Claim(
        "Accuracy levels off at a subset of 20 or 30",
        "No other size gains more than 1 point over the paper's.",
        _levels_off,
    ),
    Claim(
        "It recognises faster than SRC, CSRC, WSRC and TSRC",
        "With a subset of 30, it takes less time a probe than each, on every data set.",
        _fastest,
    ),
]
