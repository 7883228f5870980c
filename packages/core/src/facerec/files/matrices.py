"""Working out which of a file's arrays are the samples and the labels, and which way they lie."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from facerec.errors import DataError, UsageError, suggest
from facerec.files.variables import Variables
from facerec.kernels import Array

SamplesIn = Literal["rows", "columns"]

_SAMPLE_NAMES = r"x|fea|feats?|features?|data?|images?|imgs?|faces?|samples?|embeddings?"
_LABEL_NAMES = r"y|gnd|labels?|labs?|targets?|class(es)?|ids?|subjects?|persons?|identity"
_PATH_NAMES = r"(image_?|file_?)?paths?|file(_?name)?s?"
_TRAIN = r"train(ing)?|gallery|(^|(?<=[_.xy]))trn?(?![a-z])|^trn?(?=[xy]|dat|l)"
_TEST = r"test(ing)?|probes?|(^|(?<=[_.xy]))t(e|t|st?)(?![a-z])|^t(e|t|st?)(?=[xy]|dat|l)"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Matrix:
    """The samples of a file as it holds them, the first axis counting them."""

    X: Array
    y: Array
    names: Array | None = None
    is_test: Array | None = None
    headings: tuple[str, ...] | None = None


def read_matrix(path: Path, chosen: Sequence[str] | None, samples_in: SamplesIn | None) -> Matrix:
    """Read labelled samples. ``chosen`` names samples and labels, then those of any test set."""
    arrays = Variables(path)
    if chosen:
        _check_chosen(chosen, arrays)
        pairs = list(zip(chosen[::2], chosen[1::2], strict=True))
    else:
        train, test = (
            {name: array for name, array in arrays.items() if re.search(side, name.lower())}
            for side in (_TRAIN, _TEST)
        )
        sides = [train, test] if _pairs(train) and _pairs(test) else [arrays]
        pairs = [_only_pair(path, side, arrays) for side in sides]
        if len(arrays.keys() - {"names", "path", "box"}) + len(arrays.unread) > 2 * len(pairs):
            _log.info("The samples and labels of %s are %s.", path, ", ".join(sum(pairs, ())))

    labels = [arrays[y] if (got := _labels(arrays[y])) is None else got for _, y in pairs]
    stacks = [arrays[x] for x, _ in pairs]
    if path.suffix.lower() == ".npz" and pairs == [("X", "y")] and len(stacks[0]) == len(labels[0]):
        samples_in = samples_in or "rows"  # As in scikit-learn, also where X is square.
    samples_in = samples_in or _direction(pairs, stacks, labels)
    stacks = [_samples_first(stack, samples_in) for stack in stacks]
    if len(pairs) == 1:
        names = next((arrays[n] for n in arrays if re.fullmatch(f"names|{_PATH_NAMES}", n)), None)
        fits = names is not None and names.shape == (len(np.unique(names)),) == labels[0].shape
        return Matrix(stacks[0], labels[0], names if fits else None)
    if stacks[0].shape[1:] != stacks[1].shape[1:]:
        raise DataError(f"The training and test samples differ in shape: {arrays}.")
    is_test = np.repeat([False, True], [len(stack) for stack in stacks])
    names = np.array(
        [f"{x} row {i + 1}" for (x, _), s in zip(pairs, stacks, strict=True) for i in range(len(s))]
    )
    return Matrix(np.concatenate(stacks), np.concatenate(labels), names, is_test)


def read_unlabelled(path: Path, shapes: Sequence[tuple[int, ...]]) -> Array:
    """The one array of a file whose samples have one of these shapes, with the samples first."""
    arrays = Variables(path)

    def wanted(view: Array) -> bool:
        return view.shape[1:] in shapes if shapes else view.ndim == 2

    fitting: dict[str, Array] = {}
    for name, array in arrays.items():
        if array.dtype.kind in "buif" and array.ndim:
            views = array[None], array, np.moveaxis(array, -1, 0)
            if fits := [view for view in views if wanted(view)]:
                fitting[name] = fits[0]
    names = _prefer(list(fitting), _SAMPLE_NAMES)
    if len(names) != 1:
        sizes = " or ".join("x".join(map(str, shape)) for shape in shapes) or "some"
        raise DataError(
            f"needs exactly one array of samples with {sizes} values, and holds {arrays}"
        )
    return fitting[names[0]]


def _check_chosen(chosen: Sequence[str], arrays: Variables) -> None:
    if len(chosen) not in (2, 4):
        raise UsageError(
            "--variables takes the samples and the labels, such as fea,gnd, "
            "and after them those of a test set if there is one."
        )
    for name in chosen:
        if name in arrays.unread:
            raise DataError(f"The variable {name} cannot be used: {arrays.unread[name]}.")
        if name not in arrays:
            raise UsageError(f"The file has no variable {name}. {suggest(name, arrays)}")
        if arrays[name].ndim == 0:
            raise DataError(f"The variable {name} holds a single value.")


def _labels(array: Array) -> Array | None:
    """An array as a label for each sample, if it is a row, a column or a matrix of indicators."""
    if array.size > 1 and array.size in array.shape:
        return array.ravel()
    if array.ndim == 2 and array.dtype.kind in "buif" and array.size and array.max() == 1:
        for axis in 1, 0:
            if (np.count_nonzero(array, axis=axis) == 1).all() and array.min() == 0:
                return np.asarray(array.argmax(axis=axis) + 1)
    return None


def _candidates(arrays: dict[str, Array]) -> tuple[list[str], dict[str, Array]]:
    labels = {
        name: got
        for name, array in arrays.items()
        if (got := _labels(array)) is not None and not re.fullmatch(_PATH_NAMES, name)
    }
    samples = [
        name
        for name, array in arrays.items()
        if array.ndim > 1 and array.dtype.kind not in "US" and name not in labels
    ]
    return samples, labels


def _pairs(arrays: dict[str, Array]) -> list[tuple[str, str]]:
    samples, labels = _candidates(arrays)
    return [
        (x, y)
        for x in samples
        for y, values in labels.items()
        if len(values) in (arrays[x].shape[0], arrays[x].shape[-1])
    ]


def _named(names: Iterable[str], usual: str) -> list[str]:
    def bare(name: str) -> str:
        return re.sub(f"{_TRAIN}|{_TEST}", "", name.lower()).strip("_.").rpartition(".")[2]

    return [name for name in names if re.fullmatch(usual, bare(name))]


def _prefer(names: list[str], usual: str) -> list[str]:
    return _named(names, usual) or names


def _only_pair(path: Path, side: dict[str, Array], arrays: Variables) -> tuple[str, str]:
    pairs = _pairs(side)
    xs = _prefer(sorted({x for x, _ in pairs}), _SAMPLE_NAMES)
    if len(xs) == 2 and np.array_equal(side[xs[0]].ravel(), side[xs[1]].ravel()):
        xs = [max(xs, key=lambda x: side[x].ndim)]  # The same pixels, flat and as images.
    ys = sorted({y for x, y in pairs if x in xs})
    # File names and row numbers never repeat, as the labels of several photos a person do.
    ys = _prefer(ys, _LABEL_NAMES)
    ys = [y for y in ys if len(np.unique(side[y])) < side[y].size] or ys
    # Where the variable with the usual name cannot be read, another must not stand in for it.
    for found, usual in (xs, _SAMPLE_NAMES), (ys, f"{_LABEL_NAMES}|names?"):
        if (lost := _named(arrays.unread, usual)) and not _named(found, usual):
            raise DataError(
                f"The variable {lost[0]} of {path} cannot be used: {arrays.unread[lost[0]]}. "
                "--variables picks others."
            )
    if len(xs) == len(ys) == 1:
        return xs[0], ys[0]
    samples, labels = _candidates(side)
    if not pairs and len(samples) == len(labels) == 1:
        return samples[0], next(iter(labels))  # Their numbers differ, which is reported next.
    if not pairs:
        raise DataError(
            f"{path} needs an array of samples and one with a label for each. It holds {arrays}."
        )
    raise DataError(
        f"It is unclear which variables of {path} are the samples and the labels. It holds "
        f"{arrays}. Name them, as in --variables {xs[0]},{ys[0]}."
    )


def _direction(pairs: list[tuple[str, str]], stacks: list[Array], labels: list[Array]) -> SamplesIn:
    axes: dict[SamplesIn, int] = {"rows": 0, "columns": -1}
    sides = list(zip(stacks, labels, strict=True))
    fitting = [way for way, axis in axes.items() if all(x.shape[axis] == len(y) for x, y in sides)]
    if len(fitting) == 1:
        return fitting[0]
    found = "; ".join(
        f"{x} ({'x'.join(map(str, stack.shape))}) and {len(values)} labels in {y}"
        for (x, y), (stack, values) in zip(pairs, sides, strict=True)
    )
    if not fitting:
        raise DataError(f"The samples and the labels differ in number: {found}.")
    raise DataError(
        f"The samples could lie along the first axis or the last: {found}. "
        "Pass --samples-in rows or --samples-in columns."
    )


def _samples_first(stack: Array, samples_in: SamplesIn) -> Array:
    if samples_in == "columns":
        stack = np.moveaxis(stack, -1, 0)
    stack = stack.reshape(len(stack), *[side for side in stack.shape[1:] if side != 1] or [1])
    if stack.ndim == 4 and stack.shape[1] == 3 != stack.shape[3]:  # Channels first, as in PyTorch.
        return np.moveaxis(stack, 1, 3)
    return stack
