"""Reading a data set."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from facerec.data.dataset import Dataset
from facerec.data.framing import check_size


def load_dataset(path: str | Path, *, image_size: Any = None, **options: Any) -> Dataset:
    """Read a folder of images, a ``.mat`` or ``.npz`` file, or the shipped ``"orl"``."""
    source = Path(__file__).parent / "orl" / "faces.npz" if path == "orl" else Path(path)
    names = None
    if source.suffix == ".npz":
        with np.load(source) as arrays:
            X, y, names = arrays["X"], arrays["y"], arrays.get("names")
    elif source.suffix == ".mat":
        from scipy.io import loadmat

        arrays = loadmat(source)
        side = round(arrays["fea"].shape[1] ** 0.5)
        X, y = arrays["fea"].reshape(-1, side, side).transpose(0, 2, 1), arrays["gnd"]
    else:
        files = [
            file
            for file in sorted(source.rglob("*"))
            if (file.suffix in (".pgm", ".bmp", ".jpg", ".png") or file.name.startswith("subject"))
            and "Ambient" not in file.name
        ]
        X = np.array([Image.open(file).convert("L") for file in files])
        y = [
            re.sub(r"[-_]\d+$", "", file.stem) if file.parent == source else file.parent.name
            for file in files
        ]
        names = [file.relative_to(source).as_posix() for file in files]
    if image_size:
        X = np.array([Image.fromarray(x).resize(check_size(image_size)[::-1]) for x in X])
    return Dataset(X, y, names)
