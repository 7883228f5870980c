"""The columns of the paper's tables, as chains."""

import itertools

from facerec.evaluation import Contender


def _method(name: str, fixed: str = "", *more: str, **grid: tuple[float, ...]) -> Contender:
    """The step's own choice, every combination of the ``grid``, and ``more`` settings."""

    def chain(*settings: str) -> str:
        return f"unit + {name}({', '.join(filter(None, (fixed, *settings)))})".removesuffix("()")

    options = [[f"{key}={value}" for value in values] for key, values in grid.items()]
    combined = [chain(*one) for one in itertools.product(*options) if one]
    return Contender(chain(), [*combined, *map(chain, more)])


BASELINES = {
    "PCA": _method("pca"),
    "UDFS": _method("udfs", gamma=(0.1, 10)),
    "SLDA": _method("slda", shrinkage=(0.1, 1), alpha=(0.02, 0.12)),
    "LPP": _method("lpp", shrinkage=(0.1, 1)),
    "RFS": _method("rfs", gamma=(0.1, 1)),
    "SpLPP": _method("splpp", shrinkage=(0.1, 1), alpha=(0.02, 0.12)),
    "RR": _method("rr", alpha=(0.01, 0.1)),
    "LDA": _method("lda", shrinkage=(0.1, 1)),
    "LCLE-DL": _method("lcle_dl", "", "gamma=0.5", "center=False", "sparsity=None"),
    "LC-KSVD2": _method("lc_ksvd", "", "center=False"),
}
ABLATION = "JSLR alpha1=0"
RADIUS = "JSLR eq. 7"


def variants(n_classes: int, dimension: int) -> dict[str, Contender]:
    """JSLR's columns. Where the paper has room to split each class in two, each grid tries it."""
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
        more = [f"{wide}, n_components={dimension}"] * (dimension >= 2 * n_classes)
        found[column] = _method("jslr", fixed, *more, **grid)
    return found
