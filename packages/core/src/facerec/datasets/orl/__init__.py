"""The ORL faces that ship with facerec. The README beside them gives their credit."""

from pathlib import Path

import numpy as np

from facerec.datasets.dataset import Dataset

FILE = Path(__file__).with_name("faces.npz")


def load_orl() -> Dataset:
    """Always the shipped faces, and quietly. ``load_dataset("orl")`` prefers a local ``orl``."""
    with np.load(FILE) as arrays:
        return Dataset(**arrays)
