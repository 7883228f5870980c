"""From a training set and a test set, as paths or data, to one data set."""

import os
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from facerec.chains.chain import Chain
from facerec.datasets.dataset import Dataset
from facerec.datasets.loading import load_dataset
from facerec.errors import DataError, UsageError

Source = Dataset | str | os.PathLike[str]
Variant = TypeVar("Variant")


def read(
    data: Source, test: Source | None, reading: Mapping[str, Any], chains: Iterable[Chain]
) -> dict[Hashable, Dataset]:
    """The same faces, once for each way in which the chains want them. See ``for_chain``."""
    if isinstance(data, Dataset):
        return {None: _with_test(data, test, reading)}
    variants: dict[Hashable, Dataset] = {
        takes: _with_test(load_dataset(data, takes=takes, **reading), test, reading)
        for takes in sorted(set(map(_wanted, chains)), reverse=True) or ["images"]
    }
    first, *others = variants.values()
    if not all(np.array_equal(first.names, other.names) for other in others):
        raise DataError("The files gave other faces in colour than in grey; evaluate each alone.")
    return variants


def for_chain(variants: Mapping[Hashable, Variant], chain: Chain) -> Variant:
    """Of things kept under the keys that ``read`` gave, the one for this chain."""
    return variants.get(_wanted(chain), next(iter(variants.values())))


def _wanted(chain: Chain) -> str:
    return "colour" if chain.takes == "colour" else "images"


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
