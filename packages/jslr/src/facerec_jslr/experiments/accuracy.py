"""Tables II to X, and accuracy against dimension."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from facerec import Dataset
from facerec.evaluation import BEST_ON_TEST, Contender, Contest, Lab, Row, SkippedError, Table
from facerec_jslr.experiments.methods import BASELINES, variants
from facerec_jslr.experiments.protocols import EACH, SAME
from facerec_jslr.experiments.published import published

_DIMENSIONS = (5, 10, 20, 30, 40, 60, 100, 150, 200)


@dataclass(frozen=True)
class Study:
    """One of the paper's tables: a data set, at several numbers of training images a class."""

    name: str
    table: str
    title: str
    size: tuple[int, int] | None
    dimension: int
    """The most projections that the paper tries."""
    plotted: str
    """The row whose accuracy is drawn against dimension, and the only one of a quick run."""
    has_shots: bool = True
    """Whether everybody was photographed in the same series of poses and lights."""

    def data(self, lab: Lab) -> Dataset:
        if self.name.endswith("_embeddings"):
            return _deep(lab, self.name.removesuffix("_embeddings"))
        data = lab.data(self.name, self.size)
        if self.name == "pie":  # The paper's subset has only the people with all 170 images.
            classes, counts = np.unique(data.y, return_inverse=True, return_counts=True)[1:]
            return data.take(counts[classes] == counts.max())
        return data

    def run(self, lab: Lab) -> Iterator[Table]:
        data, theirs = self.data(lab), published(self.table)
        wanted = list(map(str, lab.sizes)) or ([self.plotted] if lab.quick else theirs)
        if not (sizes := [size for size in theirs if size in wanted]):
            raise SkippedError(f"{self.table} has rows only for {', '.join(theirs)} images a class")
        n_classes = len(np.unique(data.y))
        contenders = BASELINES | variants(n_classes, self.dimension)
        if data.X.ndim == 2:
            contenders["Deep-NN"] = Contender("nn")
        contenders["auto"] = Contender("auto")
        deep = self._embeddings(lab)
        pair = {"Deep-NN": Contender("nn"), "Deep-JSLR": contenders["JSLR"]}
        dimensions = [count for count in _DIMENSIONS if count <= self.dimension]
        rows, curves = {size: [theirs[size]] for size in sizes}, None
        for way in (EACH, SAME) if self.has_shots else (EACH,):
            protocol = {
                "train_per_class": list(map(int, sizes)),
                "shots": "same" if way == SAME else None,
                "dimensions": dimensions,
            }
            contests = lab.compare_each(data, contenders, **protocol)
            deeper = lab.compare_each(deep, pair, **protocol) if deep else contests
            for size, contest, more in zip(sizes, contests, deeper, strict=True):
                rows[size] += Contest({**contest.results, **more.results}, dimensions).rows(
                    size + way
                )
                if (size, way) == (self.plotted, EACH):
                    curves = contest
        named = [name for name in contenders if name != "auto"]
        columns = list(dict.fromkeys([*named, *theirs[sizes[0]].cells, "auto"]))
        shape = "x".join(map(str, data.X.shape[1:]))
        note = f"{len(data):,} samples of {n_classes} classes, of size {shape}."
        flat = [row for own in rows.values() for row in own]
        yield Table(self.table, self.title, columns, flat, "Training images", note=note)
        if curves:
            yield self._curves(curves, n_classes)

    def _embeddings(self, lab: Lab) -> Dataset | None:
        if self.name.endswith("_embeddings"):
            return None
        try:
            return _deep(lab, self.name)
        except SkippedError as reason:
            lab.note(f"Deep-NN and Deep-JSLR are empty for {self.title}: {reason}.")
            return None

    def _curves(self, contest: Contest, n_classes: int) -> Table:
        rows = []
        for name in contest.results:
            cells = {str(count): contest.best_at(name, count) for count in contest.dimensions}
            if name != "auto" and all(cells.values()):
                rows.append(Row(name, BEST_ON_TEST, {k: cell for k, cell in cells.items() if cell}))
        return Table(
            f"Dimensions, {self.title}",
            f"accuracy against dimension, {self.plotted} training images a class",
            list(map(str, contest.dimensions)),
            rows,
            "Method",
            note=f"There are {n_classes} classes. A method with fewer projections uses all it has.",
            plot="lines",
            axis="Projections",
        )


def _deep(lab: Lab, name: str) -> Dataset:
    """The user's own deep features of a data set, or else those of dlib's network."""
    try:
        return lab.data(f"{name}_embeddings")
    except SkippedError:
        return lab.encoded(name, "resnet")


STUDIES = (
    Study("feret", "Table II", "FERET", (40, 40), 200, "5"),
    Study("ar", "Table III", "AR", (50, 40), 150, "5"),
    Study("pie_c29", "Table IV", "CMU PIE", (32, 32), 200, "5"),
    Study("yale", "Table V", "Yale", (50, 40), 40, "5"),
    Study("usps", "Table VI", "USPS", (16, 16), 150, "400", has_shots=False),
    Study("pie", "Table VII", "PIE67x170", (32, 32), 200, "10"),
    Study("ar_embeddings", "Table VIII", "AR deep features", None, 150, "5"),
    Study("lfw_embeddings", "Table X", "LFW", None, 200, "5", has_shots=False),
)
