"""A trained chain that names faces, or says that it does not know them."""

import itertools
import json
import logging
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from facerec import progress
from facerec.attachments import sealed
from facerec.base import Explanation
from facerec.chains.building import build
from facerec.chains.chain import Chain
from facerec.chains.notation import parse
from facerec.datasets.dataset import Dataset
from facerec.errors import DataError, ModelError, PluginError, UsageError, some_of, suggest
from facerec.faces.cutting import Face
from facerec.faces.framing import Framing
from facerec.faces.reading import read_faces
from facerec.files.listing import LeftOut, clean
from facerec.files.probes import Probes
from facerec.kernels import Array
from facerec.recognition.calibration import Calibration
from facerec.storage import container as storage
from facerec.storage.state import Packer, unpack
from facerec.validation import require_count

Label = str | int
File = str | os.PathLike[str]

_BATCH = 256
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Candidate:
    """An enrolled person, and the estimated share of strangers who match worse than the probe."""

    label: Label
    score: float


@dataclass(frozen=True)
class Match:
    """The answer for one face, or with ``error`` for a file that gave none."""

    path: str
    label: Label | None = None
    """None for an unknown face."""
    score: float = 0.0
    """That of the best candidate, from 0 to 1."""
    candidates: tuple[Candidate, ...] = ()
    box: tuple[int, int, int, int] | None = None
    """Left, top, width and height in the upright image."""
    error: str | None = None
    sample: Array | None = field(default=None, repr=False, compare=False)
    """The face as the chain saw it."""


@dataclass(eq=False)
class Recognizer:
    """Get one from ``Recognizer.train`` or ``Recognizer.load``."""

    method: str
    """The chain, as text."""
    false_accept_rate: float
    gallery: Dataset
    """The enrolled faces, from which ``enroll`` and ``forget`` learn everything anew."""
    chain: Chain = field(repr=False)
    calibration: Calibration = field(repr=False)
    _origin: tuple[Path, str] | None = field(default=None, repr=False)

    @classmethod
    def train(cls, data: Dataset, method: str = "auto", false_accept_rate: float = 0.01) -> Self:
        """Fit a chain, and calibrate it to name about ``false_accept_rate`` of strangers."""
        if not isinstance(data, Dataset):
            raise UsageError("Train on load_dataset(path), or on Dataset(X, y).")
        _check_rate(false_accept_rate)
        gallery = _distinct(data)
        return cls(str(parse(method)), false_accept_rate, gallery, *_fit(build(method), gallery))

    @property
    def people(self) -> dict[Label, int]:
        """Who is enrolled, with how many faces."""
        return dict(sorted(Counter(self.gallery.y.tolist()).items()))

    def identify(self, probes: Probes, **options: Any) -> list[Match]:
        """A match for each face in files, folders, PIL images or arrays. Options as ``stream``."""
        return list(self.stream(probes, **options))

    def stream(
        self, probes: Probes, top: int = 3, false_accept_rate: float | None = None, **reading: Any
    ) -> Iterator[Match]:
        """``identify``, a batch at a time and in constant memory.

        ``top`` is how many candidates to list, and ``false_accept_rate`` replaces the model's.
        ``faces`` and ``detector_file`` are as for ``load_dataset``.
        """
        require_count("top", top)
        rate = self.false_accept_rate if false_accept_rate is None else false_accept_rate
        _check_rate(rate)
        items = self._read(probes, every_face=True, **reading)
        while batch := list(itertools.islice(items, _BATCH)):
            samples = np.array([item.sample for item in batch if isinstance(item, Face)])
            scores = iter(self.calibration.scores(self.chain, samples) if len(samples) else ())
            for item in batch:
                if isinstance(item, Face):
                    yield self._match(item, next(scores), top, rate)
                else:
                    yield Match(item.path, error=item.reason)

    def explain(self, match: Match) -> Explanation | None:
        """Which rows of ``gallery`` explain a match, if the chain's classifier can say."""
        explanations = None if match.sample is None else self.chain.explain(match.sample[None])
        return explanations[0] if explanations else None

    def enroll(self, name: Label, images: Probes, **reading: Any) -> int:
        """Add faces of a new or known person, and learn anew. Returns how many were new."""
        name = self._label(name)
        items = list(self._read(images, every_face=False, **reading))
        found = [item for item in items if isinstance(item, Face)]
        failed = [item for item in items if isinstance(item, LeftOut)]
        if not found:
            reasons = some_of([f"{item.path} ({item.reason})" for item in failed])
            raise DataError(f"No face to enroll: {reasons or 'no image was given'}.")
        old = self.gallery
        if name not in self.people:
            for other in self.people:
                if str(other).casefold() == str(name).casefold():
                    raise UsageError(f"{other} is enrolled. Spell it so, or pick another name.")
        for item in failed:
            _log.warning("Left out %s (%s).", item.path, item.reason)
        joined = Dataset(
            np.concatenate([old.X, [face.sample for face in found]], dtype=old.X.dtype),
            np.concatenate([old.y, [name] * len(found)]),
            [*old.names, *(clean(Path(face.path).name) for face in found)],
            old.framing,
        )
        for face, first in zip(found, joined.groups[len(old) :], strict=True):
            if joined.y[first] != joined.y[-1]:
                raise DataError(f"{face.path} is enrolled already, as {joined.y[first]}.")
        gallery = _distinct(joined)
        if len(gallery) > len(old):
            self._learn(gallery)
        return len(gallery) - len(old)

    def forget(self, name: Label) -> int:
        """Drop a person's faces, and learn anew without them. Returns how many there were."""
        name = self._label(name)
        if name not in self.people:
            raise DataError(f"{name} is not enrolled. {suggest(str(name), map(str, self.people))}")
        if len(self.people) == 1:
            raise DataError(f"{name} is the only person in this model. Delete the file instead.")
        count = self.people[name]
        self._learn(self.gallery.take(self.gallery.y != name))
        return count

    def save(self, path: File, overwrite: bool = True) -> None:
        """Write one file, atomically. A file that changed since this was read from it is kept."""
        packer, gallery = Packer(), self.gallery
        state = {
            "false_accept_rate": float(self.false_accept_rate),
            "framing": gallery.framing.to_json(),
            "gallery": packer.pack([_compact(gallery.X), gallery.y, gallery.names], "gallery"),
            "chain": packer.pack(self.chain, "chain"),
            "calibration": packer.pack(self.calibration, "calibration"),
        }
        self._check_survival(unpack(state["chain"], packer.tensors))
        metadata = {"chain": self.method, "labels": json.dumps(list(self.people))}
        target = Path(path).resolve()
        with storage.locked(target):
            if target.exists() and not overwrite:
                raise ModelError(f"{path} exists already.")
            stored = storage.stored_checksum(target) if target.is_file() else None
            if self._origin and self._origin[0] == target and stored not in (None, self._origin[1]):
                raise ModelError(f"{path} has changed since it was read. Use Recognizer.editing.")
            metadata["facerec"] = json.dumps(state)
            self._origin = target, storage.write(target, metadata, packer.tensors)

    @classmethod
    def load(cls, path: File) -> Self:
        """Read a model file. None of its content is run."""
        metadata, tensors = storage.read(Path(path))
        try:
            state = json.loads(metadata["facerec"])
            samples, labels, names = unpack(state["gallery"], tensors)
            gallery = Dataset(samples, labels, names, Framing.from_json(state["framing"]))
            chain, calibration = unpack([state["chain"], state["calibration"]], tensors)
            if not (isinstance(chain, Chain) and isinstance(calibration, Calibration)):
                raise TypeError("it holds no chain")
            if not np.array_equal(chain.classes_, np.unique(gallery.y)):
                raise ValueError("its labels disagree")
            if not 0 < (rate := state["false_accept_rate"]) <= 1:
                raise ValueError("its false-accept rate is out of range")
            origin = Path(path).resolve(), metadata["checksum"]
            return cls(metadata["chain"], rate, gallery, chain, calibration, origin)
        except (UsageError, PluginError) as error:
            raise ModelError(f"{path} needs a plugin that is missing or broken. {error}") from None
        except Exception as error:
            raise ModelError(f"{path} is damaged: {error}") from error

    @classmethod
    @contextmanager
    def editing(cls, path: File) -> Iterator[Self]:
        """Load a model and save it afterwards, while other editors wait their turn."""
        if not Path(path).is_file():
            raise ModelError(f"There is no model file {path}.")
        with storage.locked(Path(path).resolve()):
            recognizer = cls.load(path)
            yield recognizer
            recognizer.save(path)

    def _read(self, probes: Probes, **reading: Any) -> Iterator[Face | LeftOut]:
        return read_faces(probes, self.gallery.framing, features=self.gallery.X[0].size, **reading)

    def _match(self, face: Face, scores: Array, top: int, rate: float) -> Match:
        best = np.argsort(-scores, kind="stable")[:top]
        candidates = tuple(
            map(Candidate, self.chain.classes_[best].tolist(), scores[best].tolist())
        )
        first = candidates[0]
        label = first.label if first.score >= 1 - rate else None
        return Match(face.path, label, first.score, candidates, face.box, None, face.sample)

    def _label(self, name: Label) -> Label:
        """The name as the gallery would hold it: a number among numbers, else composed text."""
        text = clean(str(name)).strip()
        if not text:
            raise UsageError("A name cannot be empty.")
        numbered = self.gallery.y.dtype.kind == "i" and text.removeprefix("-").isdecimal()
        return int(text) if numbered and len(text) < 18 and str(int(text)) == text else text

    def _learn(self, gallery: Dataset) -> None:
        with sealed(self.chain):
            self.chain, self.calibration = _fit(clone(self.chain), gallery)
        self.gallery = gallery

    def _check_survival(self, restored: Chain) -> None:
        """Refuse to write a model that would not come back the same."""
        probes = self.gallery.X[:2]
        advice = "Steps must keep all that they learn in attributes that end in an underscore."
        try:
            scores = restored.class_scores(probes)
        except Exception as error:
            raise ModelError(f"{self.method} cannot be saved: {error}. {advice}") from error
        if not np.allclose(scores, self.chain.class_scores(probes), rtol=1e-4, atol=1e-4):
            raise ModelError(f"{self.method} scores differently once saved. {advice}")


def _check_rate(rate: float) -> None:
    if not 0 < rate <= 1:
        raise UsageError(f"The false-accept rate is above 0 and at most 1, as 0.01 is, not {rate}.")


def _fit(chain: Chain, gallery: Dataset) -> tuple[Chain, Calibration]:
    with progress.task("Training"):
        chain.fit(gallery.X, gallery.y)
    with progress.task("Calibrating"):
        return chain, Calibration().fit(chain, gallery.X, gallery.y)


def _distinct(data: Dataset) -> Dataset:
    """Each person's faces once: a copy would pass for a perfect match during calibration."""
    pairs = np.column_stack([data.groups, np.unique(data.y, return_inverse=True)[1]])
    rows = np.sort(np.unique(pairs, axis=0, return_index=True)[1])
    return data if len(rows) == len(data) else data.take(rows)


def _compact(samples: Array) -> Array:
    """Images as bytes, where that loses nothing."""
    if samples.ndim == 2:
        return samples
    compact = np.empty(samples.shape, np.uint8)
    for image, pixels in zip(samples, compact, strict=True):
        pixels[:] = np.rint(image * 255)
        if not np.array_equal(pixels / np.float32(255), image):
            return samples
    return compact
