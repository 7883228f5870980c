"""From a training set and a test set, as paths or data, to one data set."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from facerec.datasets.dataset import Dataset
from facerec.datasets.loading import load_dataset
from facerec.errors import DataError, UsageError

Source = Dataset | str | os.PathLike[str]


def read(
    data: Source, test: Source | None, reading: Mapping[str, Any], colours: set[bool]
) -> dict[bool, Dataset]:
    """The same faces for each kind of chain: True for those that begin with a network."""
    if isinstance(data, Dataset):
        return {False: _with_test(data, test, reading)}
    if not isinstance(data, str | os.PathLike):
        raise UsageError("Evaluate on a path, on load_dataset(path), or on Dataset(X, y).")
    first, *others = (
        _with_test(load_dataset(data, takes=takes, **reading), test, reading)
        for takes in (
            ["colour" if colour else "images" for colour in sorted(colours)] or ["images"]
        )
    )
    if others and not np.array_equal(first.names, others[0].names):
        raise DataError("The files gave other faces in colour than in grey; evaluate each alone.")
    return dict(zip((False, True), (first, *others), strict=False))


def _with_test(data: Dataset, test: Source | None, reading: Mapping[str, Any]) -> Dataset:
    if test is None:
        return data
    if data.is_test is not None and data.is_test.any():
        raise UsageError("These data hold a test set already, so --test would be a second one.")
    if not isinstance(test, Dataset):
        test = load_dataset(test, framing=data.framing, **reading)
    if test.X.shape[1:] != data.X.shape[1:]:
        raise DataError(
            f"The training samples have shape {data.X.shape[1:]}, "
            f"and the test samples {test.X.shape[1:]}."
        )
    return Dataset(
        np.concatenate([data.X, test.X], dtype=data.X.dtype),
        np.concatenate([data.y, test.y]),
        np.concatenate([data.names, test.names]),
        data.framing,
        [replace(item, is_test=side is test) for side in (data, test) for item in side.left_out],
        np.arange(len(data) + len(test)) >= len(data),
    )
