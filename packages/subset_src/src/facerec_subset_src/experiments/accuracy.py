"""Sections 4.1 and 4.2: recognition on four data sets, and under occlusion."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from facerec import Dataset
from facerec.evaluation import (
    MEASURED,
    PAPER,
    Cell,
    Contender,
    Contest,
    Lab,
    Row,
    Table,
    ar_shots,
    feret_shots,
)
from facerec.kernels import Array

OURS, NO_LMNN, NEAREST = "Subset SRC", "No LMNN", "Nearest"
SIZES = (5, 8, 10, 20, 30, 50, 100, 150)
"""Those of Table 1, and the 8 that the paper uses on FERET."""
_QUICK_SIZES = (8, 20, 30, 150)
_PAPERS_SIZES = {"AR": (80, 60), "Yale B": (96, 84), "ORL": (56, 46), "FERET": (80, 80)}
_VARIANTS = {NO_LMNN: ", metric=None", NEAREST: ", selection=nearest", OURS: ""}

BASELINES = {
    name: Contender(f"unit + {step}", [f"unit + {step}({key}={value})" for value in values])
    for name, step, key, values in (
        ("SRC", "src", "alpha", (0.0005, 0.01)),
        ("CRC", "crc", "alpha", (0.001, 0.05)),
        ("CSRC", "csrc", "n_candidates", (5, 30)),
        ("WSRC", "wsrc", "subset_size", (30, 150)),
    )
} | {
    "TSRC": Contender(
        "unit + tsrc",
        [
            *(f"unit + tsrc(width={width})" for width in (2, 10)),
            *(f"unit + tsrc(width={width}, subset_size=30)" for width in (0.4, 2, 10)),
        ],
    )
}


def subset_chain(size: object, variant: str = OURS) -> str:
    return f"unit + subset_src(subset_size={size}{_VARIANTS[variant]})"


@dataclass(frozen=True)
class Setting:
    """A row of a table."""

    name: str
    data: Dataset
    published: float | None = None
    per_class: int | None = None


def _fixed(data: Dataset, shots: Array, train: Sequence[Any], test: Sequence[Any]) -> Dataset:
    rows = np.isin(shots, [*train, *test])
    is_test = np.isin(shots[rows], test)
    return Dataset(data.X[rows], data.y[rows], data.names[rows], data.framing, (), is_test)


def ar_setting(
    lab: Lab, name: str = "AR", shots: Sequence[int] = range(14, 21), **more: Any
) -> Setting:
    """Trained on the seven clear images of the first sitting."""
    data = lab.data("ar", _PAPERS_SIZES["AR"])
    return Setting(name, _fixed(data, ar_shots(data), range(1, 8), shots), **more)


def yaleb_setting(lab: Lab) -> Setting:
    return Setting("Yale B", lab.data("yaleb", _PAPERS_SIZES["Yale B"]), 98.7, 32)


def orl_setting(lab: Lab) -> Setting:
    return Setting("ORL", lab.data("orl", _PAPERS_SIZES["ORL"]), None, 5)


def feret_settings(lab: Lab) -> list[Setting]:
    data = lab.data("feret", _PAPERS_SIZES["FERET"])
    shots, frontal = feret_shots(data), ("ba", "bj", "bk")
    turned = ("+25", "bd", 83.5), ("+15", "be", None), ("-15", "bf", None), ("-25", "bg", 79.0)
    return [
        Setting("Frontal", _fixed(data, shots, frontal[:2], frontal[2:]), 89.0),
        *(
            Setting(f"Turned {angle}", _fixed(data, shots, frontal, [shot]), published)
            for angle, shot, published in turned
        ),
    ]


def _sizes(lab: Lab) -> Sequence[int]:
    return _QUICK_SIZES if lab.quick else SIZES


def _contenders(lab: Lab) -> dict[str, Contender]:
    sizes = _sizes(lab)
    contenders = {k: Contender(v.chain, () if lab.quick else v.grid) for k, v in BASELINES.items()}
    for variant in _VARIANTS:
        grid = [subset_chain(size, variant) for size in sizes]
        contenders[variant] = Contender(subset_chain(list(sizes), variant), grid)
    return contenders | {"auto": Contender("auto")}


def _contest(lab: Lab, setting: Setting) -> Contest:
    return lab.compare(setting.data, _contenders(lab), train_per_class=setting.per_class)


def _table(name: str, title: str, contests: Sequence[tuple[Setting, Contest]]) -> Table:
    rows = []
    for setting, contest in contests:
        if setting.published:
            rows.append(Row(setting.name, PAPER, {OURS: Cell(setting.published)}))
        rows += contest.rows(setting.name)
    data, columns = contests[0][0].data, list(contests[0][1].results)
    note = f"{len(np.unique(data.y))} people, of size {'x'.join(map(str, data.X.shape[1:]))}."
    table = Table(name, title, columns, rows, "Probes", note=note, digits=1)
    height, width = _PAPERS_SIZES.get(name, _PAPERS_SIZES["AR"])
    if data.X[0].size < height * width / 2:
        return replace(
            table, unlike=f"these images have under half of the paper's {height}x{width} pixels"
        )
    return table


def _with_sizes(lab: Lab, title: str, setting: Setting) -> Iterator[Table]:
    contest = _contest(lab, setting)
    yield _table(setting.name, title, [(setting, contest)])
    yield _by_size(setting.name, contest, _sizes(lab))


def _by_size(name: str, contest: Contest, sizes: Sequence[int]) -> Table:
    rows = []
    for variant in _VARIANTS:
        rates = {result.method: result.accuracy for result in contest.results.get(variant, ())}
        chains = {str(size): subset_chain(size, variant) for size in sizes}
        cells = {size: Cell(100 * rates[chain]) for size, chain in chains.items() if chain in rates}
        rows.append(Row(variant, MEASURED, cells))
    return Table(
        f"Subset size, {name}",
        "accuracy against the size of the subset",
        list(map(str, sizes)),
        rows,
        "Method",
        plot="lines",
        axis="Subset size",
        digits=1,
    )


def ar(lab: Lab) -> Iterator[Table]:
    return _with_sizes(lab, "the second sitting (Fig. 5)", ar_setting(lab, published=98.4))


def yaleb(lab: Lab) -> Iterator[Table]:
    return _with_sizes(lab, "32 training images a person (Fig. 7)", yaleb_setting(lab))


def orl(lab: Lab) -> Iterator[Table]:
    return _with_sizes(lab, "5 training images a person (Fig. 9)", orl_setting(lab))


def feret(lab: Lab) -> Iterator[Table]:
    contests = [(setting, _contest(lab, setting)) for setting in feret_settings(lab)]
    yield _table("FERET", "trained on frontal images (Fig. 11)", contests)


def covered_settings(lab: Lab) -> list[Setting]:
    return [
        ar_setting(lab, "Sunglasses", (8, 21), published=92.0),
        ar_setting(lab, "Scarf", (11, 24), published=75.5),
    ]


def occlusion(lab: Lab) -> Iterator[Table]:
    contests = [(setting, _contest(lab, setting)) for setting in covered_settings(lab)]
    blocks = {40: 72.5} if lab.quick else {10: None, 20: None, 30: None, 40: 72.5, 50: 54.0}
    clear = ar_setting(lab).data
    settings = [Setting(f"Block {side}%", clear, published) for side, published in blocks.items()]
    levels = [side / 100 for side in blocks]
    contests += zip(
        settings, lab.compare_each(clear, _contenders(lab), occlude=levels), strict=True
    )
    lab.note("The paper does not say which probes get its black blocks. Here, AR's second sitting.")
    yield _table("Occlusion", "on AR (Fig. 12 and 13)", contests)
