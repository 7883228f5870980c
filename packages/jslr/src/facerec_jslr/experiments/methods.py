"""The columns of the paper's tables, as chains."""

import itertools

from facerec.evaluation.lab import Contender


def _method(name: str, fixed: str = "", **grid: tuple[float, ...]) -> Contender:
    def chain(*settings: str) -> str:
        return f"unit + {name}({', '.join(filter(None, (fixed, *settings)))})".removesuffix("()")

    options = [[f"{key}={value}" for value in values] for key, values in grid.items()]
    return Contender(chain(), [chain(*one) for one in itertools.product(*options) if one])


BASELINES = {
    "PCA": _method("pca"),
    "UDFS": _method("udfs", gamma=(0.1, 10)),
    "SLDA": _method("slda", shrinkage=(0.1, 1)),
    "LPP": _method("lpp", shrinkage=(0.1, 1)),
    "RFS": _method("rfs", gamma=(0.1, 1)),
    "SpLPP": _method("splpp", shrinkage=(0.1, 1)),
    "RR": _method("rr", alpha=(0.01, 0.1)),
    "LDA": _method("lda", shrinkage=(0.1, 1)),
    "LCLE-DL": _method("lcle_dl"),
    "LC-KSVD2": _method("lc_ksvd"),
}
ABLATION = "JSLR alpha1=0"
RADIUS = "JSLR eq. 7"


def variants(n_classes: int, dimension: int) -> dict[str, Contender]:
    """JSLR's columns. Where the paper takes more projections than classes, so does each grid."""
    found = {}
    for column, fixed, grid, wide in (
        (ABLATION, "alpha1=0", {"alpha2": (1, 30)}, "alpha2=3"),
        (
            RADIUS,
            "graph=radius",
            {"alpha1": (0.03, 0.2), "alpha2": (0.1,)},
            "alpha1=0.1, alpha2=0.1",
        ),
        ("JSLR", "", {"alpha1": (0.03, 0.2), "alpha2": (1, 30)}, "alpha1=0.1, alpha2=3"),
    ):
        method = _method("jslr", fixed, **grid)
        more = _method("jslr", f"{fixed}, {wide}".strip(", "), n_components=(dimension,)).grid
        found[column] = Contender(method.chain, [*method.grid, *more[: dimension > n_classes]])
    return found
