"""Who trains and who is probed. Splits follow from the samples' content, never from their order."""

import hashlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from facerec import memory
from facerec.datasets.dataset import Dataset
from facerec.errors import DataError, UsageError, counted, some_of
from facerec.evaluation.shots import Shots, positions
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

    def __init__(
        self,
        data: Dataset,
        note: Callable[[str], None] = lambda _: None,
        shots: Shots | None = None,
    ) -> None:
        self.data, self.note = data, note
        self.labels, self.classes = np.unique(data.y, return_inverse=True)
        if len(self.labels) < 2:
            raise DataError("Telling people apart needs two classes, and the data have one.")
        self.digests = digests(data.X)
        self.images = np.unique(self.digests, return_inverse=True)[1]
        self.order = np.lexsort((self.images, self.classes))
        self.fixed = data.is_test is not None or shots is not None
        faceless = [item for item in data.left_out if item.label is not None]
        self._faceless = sorted(faceless, key=lambda item: str(item.label))
        # Both masks run over the samples, and then over the photos in which no face was found.
        self._trainable = self._probed = np.ones(len(data) + len(faceless), bool)
        if shots:
            self._trainable, self._probed = self._sides(shots)
        elif data.is_test is not None:
            marks = [bool(item.is_test) for item in self._faceless]
            self._probed = np.append(data.is_test, np.array(marks, bool))
            self._trainable = ~self._probed

    def draw(
        self, per_class: int | None, repeats: int, seed: int, same_shots: bool = False
    ) -> list[Split]:
        """``per_class`` distinct images of each class train; with None, half or all marked so.

        With ``same_shots`` the shots are shuffled once for everybody, and each class takes the
        first of them that it has.
        """
        pool, first = self._pool(repeats)
        owners = self.classes[first]
        sizes = np.bincount(owners, minlength=len(self.labels))
        quotas = self._quotas(sizes, per_class)
        probes = self._fixed_probes(pool) if self.fixed else pool
        places = np.arange(len(first)) - (np.cumsum(sizes) - sizes)[owners]
        splits = []
        for repeat in range(repeats):
            rng = np.random.default_rng([seed, repeat])
            if same_shots:
                keys = rng.random(self._positions.max())[self._positions[first] - 1]
            else:
                keys = rng.random(len(first))
            chosen = first[np.lexsort((keys, owners))][places < quotas[owners]]
            trains = np.isin(self.images, self.images[chosen])
            splits.append(Split(pool[trains[pool]], probes[~trains[probes]], self._missed))
        return splits

    def folds(self, count: int, repeats: int, seed: int) -> list[Split]:
        """Deal each class's images to ``count`` folds, each of which is the test side once."""
        if self.fixed:
            raise UsageError("These data mark their own test set, so --folds cannot split them.")
        pool, first = self._pool(count * repeats)
        sizes = np.bincount(self.classes[first], minlength=len(self.labels))
        self._quotas(sizes, 1)
        first = first[sizes[self.classes[first]] > 1]
        if count > len(first):
            raise UsageError(f"--folds can be {len(first):,} at most, one for each probe.")
        splits = []
        for repeat in range(repeats):
            keys = np.random.default_rng([seed, repeat]).random(len(first))
            dealt = first[np.lexsort((keys, self.classes[first]))]
            for fold in range(count):
                tests = np.isin(self.images[pool], self.images[dealt[fold::count]])
                splits.append(Split(pool[~tests], pool[tests], self._missed[fold::count]))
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

    def _pool(self, splits: int) -> tuple[Array, Array]:
        """The rows that may train, and among them the first of each distinct image."""
        memory.require(64 * splits * len(self.data), f"A run of {splits:,} splits")
        pool = self.order[self._trainable[self.order]]
        if not len(pool):
            raise DataError("Every sample is marked as a test sample, so none is left to train on.")
        # Copies move as one image, which counts for the first class that holds it.
        return pool, pool[np.sort(np.unique(self.images[pool], return_index=True)[1])]

    def _sides(self, shots: Shots) -> tuple[Array, Array]:
        if self.data.is_test is not None:
            raise UsageError("These data mark their own test set, so --shots cannot pick another.")
        sides, most = shots.sides(self._positions), self._positions.max()
        for side, purpose in zip(sides, ("train", "test"), strict=True):
            if not side[: len(self.data)].any():
                raise UsageError(
                    f"--shots leaves nothing to {purpose} on: a person has {most} images at most."
                )
        if (last := max(end for _, end in (*shots.train, *shots.test))) > most:
            self.note(f"--shots goes up to {last}, and a person has {most} images at most.")
        return sides

    @cached_property
    def _positions(self) -> Array:
        """The shot of each sample, and then of each photo in which no face was found."""
        labels = [*map(str, self.data.y), *(str(item.label) for item in self._faceless)]
        counts = Counter(labels)
        usual = Counter(counts.values()).most_common(1)[0][0]
        if odd := [label for label, count in counts.items() if count != usual]:
            self.note(
                f"Shots are counted in the order of the names. Most people have {usual}, so the "
                f"same number may be another shot of these, who do not: {some_of(odd)}"
            )
        return positions(labels, [*self.data.names, *(item.path for item in self._faceless)])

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

    def _fixed_probes(self, pool: Array) -> Array:
        probes = self.order[self._probed[self.order]]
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
        for item in self._faceless:
            index.setdefault(str(item.label), len(index))
        probed = compress(self._faceless, self._probed[len(self.data) :])
        labels = [str(item.label) for item in probed]
        if labels:
            count = counted(len(labels), "labelled photo")
            self.note(f"No face was found in {count}; each counts as a wrong answer.")
        return np.array([index[label] for label in labels], np.intp)


def random_splits(data: Dataset, per_class: int | None, repeats: int, seed: int = 0) -> list[Split]:
    """The splits that ``evaluate`` draws."""
    return Splitter(data).draw(per_class, repeats, seed)
