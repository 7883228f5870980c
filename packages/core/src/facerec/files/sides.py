"""Words that name the training side or the test side of a split."""

import re

_SIDES = {
    "train": False,
    "training": False,
    "gallery": False,
    "test": True,
    "testing": True,
    "probe": True,
    "probes": True,
    "val": True,
    "valid": True,
    "validation": True,
}


def side_of(word: str) -> bool | None:
    """Whether a word names the test side of a split, or the training side; None for neither."""
    return _SIDES.get(re.sub(r"[-_ ]?(set|data|images)$", "", word.lower()))
