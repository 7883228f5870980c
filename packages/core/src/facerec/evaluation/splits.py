"""Who trains and who is probed. Splits follow from the samples' content, never from their order."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from facerec.datasets.dataset import Dataset
from facerec.errors import DataError, UsageError, counted, some_of
from facerec.kernels import Array

STRANGER_SHARE = 0.25


@dataclass(frozen=True)
class Split:
    """Rows of a data set. A probe whose class has no training row is a stranger."""

    train: Array
    test: Array
    missed: Array
    """The class of each photo that gave no face, and counts as a wrong answer."""


def digests(samples: Array) -> Array:
    """A checksum of each sample."""
    return np.array([hashlib.sha256(sample + 0).hexdigest()[:32] for sample in samples], "S32")


class Splitter:
    """Draws the splits of one data set, and passes what a user should know of them to ``note``."""

    def __init__(self, data: Dataset, note: Callable[[str], None] = lambda _: None) -> None:
        self.data, self.note = data, note
        self.labels, self.classes = np.unique(data.y, return_inverse=True)
        if len(self.labels) < 2:
            raise DataError("Telling people apart needs two classes, and the data have one.")
        self.digests = digests(data.X)
        self.images = np.unique(self.digests, return_inverse=True)[1]
        self.order = np.lexsort((self.images, self.classes))
        self.fixed = data.is_test is not None

    def draw(self, per_class: int | None, repeats: int, seed: int) -> list[Split]:
        """``per_class`` distinct images of each class train; with None, half or all marked so."""
        marked = np.zeros(len(self.data), bool) if self.data.is_test is None else self.data.is_test
        pool = self.order[~marked[self.order]]
        if not len(pool):
            raise DataError("Every sample is marked as a test sample, so none is left to train on.")
        # Copies move as one image, which counts for the first class that holds it.
        first = pool[np.sort(np.unique(self.images[pool], return_index=True)[1])]
        owners = self.classes[first]
        sizes = np.bincount(owners, minlength=len(self.labels))
        quotas = self._quotas(sizes, per_class)
        probes = self._fixed_probes(marked, pool) if self.fixed else pool
        places = np.arange(len(first)) - (np.cumsum(sizes) - sizes)[owners]
        splits = []
        for repeat in range(repeats):
            keys = np.random.default_rng([seed, repeat]).random(len(first))
            chosen = first[np.lexsort((keys, owners))][places < quotas[owners]]
            trains = np.isin(self.images, self.images[chosen])
            splits.append(Split(pool[trains[pool]], probes[~trains[probes]], self._missed))
        return splits

    def thin(self, split: Split, most: int, seed: int, repeat: int) -> Split:
        """The split with at most ``most`` of its probes, drawn at random."""
        rng = np.random.default_rng([seed, repeat, 1])
        kept = np.sort(rng.permutation(len(split.test) + len(split.missed))[:most])
        found = kept < len(split.test)
        return Split(
            split.train, split.test[kept[found]], split.missed[kept[~found] - len(split.test)]
        )

    def with_strangers(self, split: Split, seed: int, repeat: int) -> Split | None:
        """The split with a quarter of the probed people out of training, if it has no strangers.

        None where there are too few people for that.
        """
        if not np.isin(self.classes[split.test], self.classes[split.train]).all():
            return split
        probed = np.unique(self.classes[split.test])
        if len(probed) < 3:
            return None
        count = max(int(STRANGER_SHARE * len(probed)), 1)
        strangers = np.random.default_rng([seed, repeat, 2]).permutation(probed)[:count]
        return Split(
            split.train[~np.isin(self.classes[split.train], strangers)],
            split.test,
            split.missed[~np.isin(split.missed, strangers)],
        )

    def _quotas(self, sizes: Array, per_class: int | None) -> Array:
        if per_class is None and self.fixed:
            return sizes
        if not self.fixed and sizes.max() < 2:
            raise DataError("No class has two different samples. Give a test set with --test.")
        quotas = (sizes + 1) // 2 if per_class is None else np.full_like(sizes, per_class)
        small = (sizes > 0) & (sizes < quotas + (not self.fixed))
        if not (sizes[~small] > 0).any():
            raise UsageError(
                f"No class is large enough to train on {per_class} of its samples. "
                f"--train-per-class can be {sizes.max() - (not self.fixed)} at most."
            )
        if small.any():
            fate = "train on what they have" if self.fixed else "are enrolled, but never probed"
            names = some_of(list(map(str, self.labels[small])))
            self.note(f"{small.sum():,} of the classes are too small to split, and {fate}: {names}")
        return np.asarray(quotas)

    def _fixed_probes(self, marked: Array, pool: Array) -> Array:
        probes = self.order[marked[self.order]]
        copied = np.isin(self.images[probes], self.images[pool])
        if copied.all():
            raise DataError("The test set holds no sample that is not also in the training set.")
        if copied.any():
            names = some_of(self.data.names[probes[copied]].tolist())
            count = counted(int(copied.sum()), "test sample")
            self.note(f"Left out {count} that the training set holds too: {names}")
        probes = probes[~copied]
        strange = ~np.isin(self.classes[probes], self.classes[pool])
        names = some_of(list(map(str, np.unique(self.data.y[probes[strange]]))))
        if strange.all():
            raise DataError(f"No label of the test set is in the training set. It has {names}.")
        if strange.any():
            self.note(
                f"Accuracy leaves out {counted(int(strange.sum()), 'test sample')} of people who "
                f"are not in the training set; they are the strangers of an open-set run: {names}"
            )
        return np.asarray(probes)

    @cached_property
    def _missed(self) -> Array:
        """People of whom no face at all was found get indices after those of ``labels``."""
        index = {str(label): place for place, label in enumerate(self.labels)}
        labels = sorted(
            str(item.label)
            for item in self.data.left_out
            if item.label is not None and (item.is_test or not self.fixed)
        )
        if labels:
            count = counted(len(labels), "labelled photo")
            self.note(f"No face was found in {count}; each is a wrong answer in every split.")
        return np.array([index.setdefault(label, len(index)) for label in labels], np.intp)


def random_splits(data: Dataset, per_class: int | None, repeats: int, seed: int = 0) -> list[Split]:
    """The splits that ``evaluate`` draws."""
    return Splitter(data).draw(per_class, repeats, seed)
