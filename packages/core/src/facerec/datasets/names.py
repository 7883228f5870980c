"""The one rule for people's names, whichever way they come in."""

import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from facerec.errors import DataError, UsageError, some_of
from facerec.files.listing import clean
from facerec.kernels import Array

Label = str | int

MAX_LENGTH = 1000

# Marks that are pasted with a name and show nothing: zero-width space, direction, soft hyphen.
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff\u00ad]")

_log = logging.getLogger(__name__)


def spelling(name: object) -> str:
    """A name as it is kept: accents composed, single spaces between words, and none around."""
    return " ".join(_INVISIBLE.sub("", clean(str(name))).split())


def identity(name: object) -> str:
    """What is equal for two names of one person: letter case and the mark between words aside."""
    folded = unicodedata.normalize("NFKC", spelling(name)).casefold().replace("\u2019", "'")
    return re.sub(r"(?<=[^-_ ])[-_ ]+(?=[^-_ ])", " ", folded)


def unify(labels: Array) -> Array:
    """Text labels with each person under their commonest spelling, and a note of those joined."""
    written, places = np.unique(labels, return_inverse=True)
    spelt = list(map(spelling, written))
    variants: dict[str, Counter[str]] = defaultdict(Counter)
    for number, (name, count) in enumerate(zip(spelt, np.bincount(places), strict=True)):
        if not 0 < len(name) <= MAX_LENGTH:
            fault = f"longer than {MAX_LENGTH:,} characters" if name else "empty"
            raise DataError(
                f"The label of sample {np.argmax(places == number)} (from 0) is {fault}."
            )
        variants[identity(name)][name] += int(count)
    chosen = {name: each.most_common(1)[0][0] for each in variants.values() for name in each}
    if joined := [f"{name} as {kept}" for name, kept in chosen.items() if name != kept]:
        _log.warning(
            "Names that differ only in case or spacing are one person: read %s.", some_of(joined)
        )
    return np.array([chosen[name] for name in spelt])[places]


def find(name: object, people: Iterable[Label]) -> Label | None:
    """The person whom ``name`` means, if any. The exact spelling goes first."""
    text, key, known = spelling(name), identity(name), list(people)
    exact = (person for person in known if str(person) == text)
    alike = (person for person in known if identity(person) == key)
    return next((person for candidates in (exact, alike) for person in candidates), None)


def new_label(name: object, people: Iterable[Label]) -> Label:
    """A new person's label: a number where it is one and others are numbered, and else text."""
    text = spelling(name)
    if name is None or not 0 < len(text) <= MAX_LENGTH:
        raise UsageError(f"A name cannot be empty, or longer than {MAX_LENGTH:,} characters.")
    numbered = any(isinstance(person, int) for person in people)
    return int(text) if numbered and re.fullmatch("0|-?[1-9][0-9]{0,16}", text) else text


def label_array(labels: Iterable[Label]) -> Array:
    """An array in which numbers stay numbers, also beside text."""
    values = list(labels)
    return np.array(values, object if len(set(map(type, values))) > 1 else None)
