"""How JSLR behaves: over its two alphas, over its steps, and in time."""

from collections.abc import Iterable, Iterator

from facerec import Dataset, build
from facerec.evaluation import MEASURED, Cell, Lab, Row, SkippedError, Table, random_splits
from facerec_jslr.experiments.accuracy import STUDIES, Study
from facerec_jslr.experiments.methods import ABLATION, BASELINES, variants
from facerec_jslr.experiments.published import published

_ALPHAS = ("0.001", "0.01", "0.1", "1", "10", "100", "1000")
_STEPS = 20


def _present(lab: Lab, studies: Iterable[Study]) -> list[tuple[Study, Dataset]]:
    found, reasons = [], []
    for study in studies:
        try:
            found.append((study, study.data(lab)))
        except SkippedError as reason:
            reasons.append(str(reason))
    if not found:
        raise SkippedError("; ".join(reasons))
    return found


def surfaces(lab: Lab) -> Iterator[Table]:
    """Fig. 2a and 2b."""
    alphas = _ALPHAS[:: 2 if lab.quick else 1]
    chains = {(a, b): f"jslr(alpha1={a}, alpha2={b})" for a in alphas for b in alphas}
    for study, data in _present(lab, STUDIES[:2]):
        # What alpha1 does depends on the samples' scale, and at unit length 10 drops everything.
        greys = Dataset(255 * data.X.reshape(len(data), -1), data.y)
        results = lab.evaluate(greys, list(chains.values()), train_per_class=5, repeats=1).finished
        cells = {result.method: Cell(100 * result.accuracy) for result in results}
        yield Table(
            f"Alphas, {study.title}",
            "accuracy against both alphas, 5 training images a class",
            alphas,
            [
                Row(a, MEASURED, {b: cells[chains[a, b]] for b in alphas if chains[a, b] in cells})
                for a in alphas
            ],
            "alpha1",
            note="One split, all projections, grey levels of 0 to 255 (the paper gives no scale).",
            plot="surface",
            axis="alpha2",
            digits=1,
        )


def convergence(lab: Lab) -> Iterator[Table]:
    """Fig. 3d and 4."""
    rows = []
    for study, data in _present(lab, [study for study in STUDIES if study.name != "ar_embeddings"]):
        train = random_splits(data, int(study.plotted), 1, lab.seed)[0].train
        history = build("unit + jslr").fit(data.X[train], data.y[train])["jslr"].objective_history_
        excess = 100 * (history / history[-1] - 1)
        cells = {str(step): Cell(float(value)) for step, value in enumerate(excess[:_STEPS], 1)}
        rows.append(Row(study.title, MEASURED, cells))
    steps = max((list(row.cells) for row in rows), key=len)
    yield Table(
        "Convergence",
        "the objective after each step",
        steps,
        rows,
        "Data",
        "% above the final objective",
        plot="lines",
        axis="Step",
        digits=3,
    )


def times(lab: Lab) -> Iterator[Table]:
    """Table XI."""
    contenders = BASELINES | variants(1, 1)
    chains = {
        name: (contenders[name].grid or [contenders[name].chain])[0]
        for name in (*BASELINES, ABLATION, "JSLR")
    } | {"auto": "auto"}
    settings = {name.partition(" (")[0]: name for name in published("Table XI")}
    rows = []
    for study, data in _present(lab, [study for study in STUDIES if study.title in settings]):
        setting = settings[study.title]
        per_class = int(setting.partition("(")[2].rstrip(")"))
        if lab.quick and per_class > 4:
            continue
        evaluation = lab.evaluate(
            data, list(chains.values()), train_per_class=per_class, repeats=1, max_probes=10
        )
        seconds = {result.method: Cell(result.fit_seconds) for result in evaluation.finished}
        cells = {name: seconds[chain] for name, chain in chains.items() if chain in seconds}
        rows += [published("Table XI")[setting], Row(setting, MEASURED, cells)]
    note = "One fit with its penalties given, PCA included. The paper's are from another machine."
    yield Table(
        "Table XI", "training time", list(chains), rows, "Data (images)", "Seconds", note, digits=4
    )
