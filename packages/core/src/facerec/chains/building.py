"""From the notation to estimators."""

import inspect
from collections import Counter
from typing import Any

from facerec import registry
from facerec.base import Classifier, FeatureExtractor
from facerec.chains.chain import Chain
from facerec.chains.grid import alternatives
from facerec.chains.notation import Link, Spec, Word, parse
from facerec.chains.search import Auto, Search
from facerec.coding import keep_origin
from facerec.errors import PluginError, UsageError, suggest


def build(chain: str) -> Chain:
    """An unfitted scikit-learn classifier for a chain such as ``"unit + jslr(n_components=50)"``.

    A chain that ends in an extractor gets ``nn``. Lists are searched on the training data when
    it is fitted, and ``auto`` becomes the best chain for the kind of data that it meets.
    """
    spec = parse(chain)
    candidates = alternatives(spec)
    if len(candidates) == 1:
        return assemble(candidates[0])
    for candidate in candidates:
        assemble(candidate)  # A mistake shows now, not in the middle of the search.
    return Chain([("search", Search(str(spec)))])


def assemble(spec: Spec) -> Chain:
    """The classifying chain of a specification that holds no lists."""
    steps = _steps(spec)
    if isinstance(last := steps[-1][1], FeatureExtractor):
        steps.append(("nn", _step(Link("nn", (("metric", last.default_metric),)))))
    return Chain(steps)


def _steps(spec: Spec) -> list[tuple[str, Any]]:
    seen: Counter[str] = Counter()
    steps = []
    for position, link in enumerate(spec.links, 1):
        step = _step(link)
        if isinstance(step, Classifier) and position < len(spec.links):
            raise UsageError(f"{link.name} is a classifier, so it must come last in {spec}.")
        seen[link.name] += 1
        steps.append((link.name if seen[link.name] == 1 else f"{link.name}-{position}", step))
    keep_origin([step for _, step in steps])
    return steps


def _step(link: Link) -> Any:
    cls = Auto if link.name == "auto" else step_class(link.name)
    signature = inspect.signature(cls).parameters
    for key, _ in link.parameters:
        if key not in signature:
            raise UsageError(f"{link.name} has no parameter {key!r}. {suggest(key, signature)}")
    try:
        return cls(**{key: _argument(value) for key, value in link.parameters})
    except TypeError as error:
        raise UsageError(f"{link} cannot be built: {error}") from error


def step_class(name: str) -> Any:
    """The class that is registered under ``name``."""
    entry = registry.find(name)
    cls = entry.load()
    base = Classifier if entry.kind == "classifier" else FeatureExtractor
    if not (isinstance(cls, type) and issubclass(cls, base)):
        raise PluginError(f"{name}, from {entry.package}, is not a facerec.{base.__name__}.")
    return cls


def _argument(value: Any) -> Any:
    if isinstance(value, Word):
        is_step = any(entry.record.name == value for entry in registry.installed())
        return _step(Link(str(value))) if is_step else str(value)
    if isinstance(value, Spec):
        steps = _steps(value)
        return steps[0][1] if len(steps) == 1 else Chain(steps)
    return tuple(map(_argument, value)) if isinstance(value, tuple) else value
