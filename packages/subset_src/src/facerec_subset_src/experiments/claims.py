"""What the paper says of its results, each with a rule that decides it."""

from collections.abc import Sequence
from functools import partial

from facerec.evaluation import (
    BEST_ON_TEST,
    HONEST,
    MEASURED,
    PAPER,
    TIE,
    Claim,
    SkippedError,
    Tables,
    Verdict,
)
from facerec_subset_src.experiments.accuracy import NEAREST, NO_LMNN, OURS
from facerec_subset_src.experiments.speed import RIVALS

_CLOSE = 2.0
_TIMING_NOISE = 1.25
_MAIN = ("AR", "Yale B", "ORL")


def _reaches(name: str, settings: Sequence[str], tables: Tables) -> Verdict:
    figures = [
        [tables[name].row(setting, source)[OURS] for source in (BEST_ON_TEST, HONEST, PAPER)]
        for setting in settings
    ]
    evidence = "; ".join(f"{a:.1f}% (honestly {b:.1f}%) against {c:.1f}%" for a, b, c in figures)
    if tables[name].unlike:
        raise SkippedError(f"{evidence}, but {tables[name].unlike}")
    return all(ours >= theirs - _CLOSE for ours, _, theirs in figures), f"{evidence}."


def _beats(places: Sequence[tuple[str, str]], rivals: Sequence[str], tables: Tables) -> Verdict:
    found, outcomes = [], set()
    for name, setting in [place for place in places if place[0] in tables] or places:
        best, honest = (tables[name].row(setting, source) for source in (BEST_ON_TEST, HONEST))
        (lead, tied), honestly = best.lead(OURS, rivals), honest.lead(OURS, rivals)[0]
        outcomes.add(outcome := "a tie" if tied else "ahead" if lead > 0 else "behind")
        found.append(f"{setting} {lead:+.1f} (honestly {honestly:+.1f}), {outcome}")
    evidence = f"Its lead in points: {'; '.join(found)}."
    return TIE if outcomes == {"a tie"} else "behind" not in outcomes, evidence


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
    least, evidence = min(ratios.values()), f"Their least multiples of its time: {evidence}."
    return TIE if 1 / _TIMING_NOISE < least < _TIMING_NOISE else least > 1, evidence


def _accuracy_claim(text: str, table: str, *settings: str) -> Claim:
    rule = f"Best on test, it is at most {_CLOSE:g} points below the paper."
    return Claim(text, rule, partial(_reaches, table, settings or [table]))


def _lead_claim(text: str, places: Sequence[tuple[str, str]], *rivals: str) -> Claim:
    rule = "Best on test, the paired test puts it ahead somewhere and behind nowhere."
    return Claim(text, rule, partial(_beats, places, rivals))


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
        f"With a subset of 30, each takes at least {_TIMING_NOISE:g} times as long a probe, on "
        "every data set. Nearer times are a tie.",
        _fastest,
    ),
]
