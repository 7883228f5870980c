"""The picture of ``identify --explain``."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from facerec import Match, Recognizer, UsageError
from facerec.kernels import Array
from facerec_cli.commands.identify import shown
from facerec_cli.console import plain

_SOFTWARE = "facerec identify --explain"
_GALLERY_FACES = 4


def check_target(path: Path) -> None:
    """Refuse a place that cannot be written, or a file other than an earlier explanation."""
    if path.suffix.lower() != ".png" or not path.parent.is_dir():
        raise UsageError(f"--explain needs a .png file in a folder that exists, not {path}.")
    if path.exists() and path.stat().st_size:
        with Image.open(path) as image:
            if image.info.get("Software") != _SOFTWARE:
                raise UsageError(f"{path} exists, and is not an explanation. Pick another name.")


def draw_explanations(path: Path, recognizer: Recognizer, matches: Sequence[Match]) -> None:
    """A row a face: the probe, its discounted regions, and the gallery faces that explain it."""
    gallery = recognizer.gallery
    if gallery.X.ndim == 2:
        raise UsageError("This model holds vectors, so there are no faces to draw.")
    with matplotlib.rc_context({"text.parse_math": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((1.6 * (2 + _GALLERY_FACES), 2.3 * len(matches)), layout="constrained")
        grid = figure.subplots(len(matches), 2 + _GALLERY_FACES, squeeze=False)
        for axes in grid.flat:
            axes.set_axis_off()
        for (probe, regions, *others), match in zip(grid, matches, strict=True):
            assert match.sample is not None
            answer = "unknown" if match.label is None else match.label
            _face(probe, match.sample, Path(match.path).name, f"{answer} {shown(match.score)}")
            probe.title.set_fontweight("bold")
            explanation = recognizer.explain(match)
            if explanation is None:
                rows = np.flatnonzero(gallery.y == match.candidates[0].label)
                captions = ["best candidate"] * len(rows)
            else:
                rows, captions = explanation.rows, [f"weight {w:.2f}" for w in explanation.weights]
            for axes, row, caption in zip(others, rows, captions, strict=False):
                _face(axes, gallery.X[row], gallery.y[row], caption)
            if explanation is None or explanation.discounted is None:
                _face(regions, match.sample, "every region", "counts in full")
            else:
                _face(regions, match.sample, "discounted", "regions in red")
                red = np.zeros((*explanation.discounted.shape, 4))
                red[..., 0], red[..., 3] = 0.9, 0.65 * np.clip(explanation.discounted, 0, 1)
                regions.imshow(red, extent=regions.images[0].get_extent(), interpolation="bilinear")
        figure.savefig(path, dpi=110, metadata={"Software": _SOFTWARE})


def _face(axes: Axes, image: Array, *lines: object) -> None:
    axes.imshow(image, cmap="gray", vmin=0)
    texts = [plain(line) for line in lines]
    axes.set_title("\n".join(t if len(t) <= 22 else f"{t[:12]}…{t[-9:]}" for t in texts), size=8)
