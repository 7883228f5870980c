"""The hooks that plugins implement. Core's own steps come in through them too."""

from dataclasses import dataclass

import pluggy

hookspec = pluggy.HookspecMarker("facerec")
hookimpl = pluggy.HookimplMarker("facerec")


@dataclass(frozen=True)
class Record:
    """Something that a plugin offers, described without importing it."""

    name: str
    """What users type: a Python identifier."""
    summary: str
    """One line."""
    target: str
    """Where to import it from, as ``"package.module:Name"``."""
    citation: str = ""


@hookspec
def facerec_feature_extractors() -> list[Record]:
    """Records of ``facerec.FeatureExtractor`` subclasses."""
    raise NotImplementedError


@hookspec
def facerec_classifiers() -> list[Record]:
    """Records of ``facerec.Classifier`` subclasses."""
    raise NotImplementedError


@hookspec
def facerec_face_detectors() -> list[Record]:
    """Records of ``facerec.FaceDetector`` subclasses."""
    raise NotImplementedError


@hookspec
def facerec_experiments() -> list[Record]:
    """Records of ``facerec.Paper`` objects, each the experiments of one paper."""
    raise NotImplementedError
