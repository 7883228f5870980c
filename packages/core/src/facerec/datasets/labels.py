"""Who is in a file, by the folder that it is in or by its name."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

from facerec.errors import DataError, UsageError
from facerec.files.images import IMAGE_SUFFIX
from facerec.files.listing import clean
from facerec.files.sides import side_of

_CAMERA_NAME = re.compile(
    r"(?i)(img|image|dsc[nf]?|pxl|photo|pic|picture|frame|screenshot|whatsapp image)(\b|[_\d].*).*"
)
_PATTERN_HINT = "--label-pattern takes a regular expression whose first group is the person"


def by_pattern(names: Sequence[str], pattern: str) -> list[str | None]:
    """The first group that a pattern finds in each file's name or, failing that, in its path."""
    try:
        compiled = re.compile(clean(pattern))
    except re.error as error:
        raise UsageError(f"The label pattern is not a regular expression: {error}.") from None
    matches = (compiled.search(n.rpartition("/")[2]) or compiled.search(n) for n in names)
    labels = [match[min(compiled.groups, 1)] or None if match else None for match in matches]
    if not any(labels):
        raise UsageError(f"The label pattern {pattern} matches no file, such as {names[0]}.")
    return labels


def by_layout(names: Sequence[str]) -> list[str | None]:
    """The person in each relative path; None where a file's place or name does not say."""
    labels: list[str | None] = [None] * len(names)
    for side in _sides(names).values():
        for row, label in _label(side).items():
            labels[row] = label
    if not any(labels):
        raise DataError(
            f"File names such as {names[0]} do not say who is shown. Put each person's photos "
            f"in a folder of their own, or name them like Ada_Lovelace_01.jpg; {_PATTERN_HINT}."
        )
    return labels


def test_side(names: Sequence[str]) -> list[bool] | None:
    """Which paths are test images, where the top folders are such as ``train`` and ``test``."""
    sides = _sides(names)
    if len(sides) == 1:
        return None
    # Beside a test set, a validation set is more training data.
    held_out = [folder for folder in sides if side_of(folder)]
    held_out = [folder for folder in held_out if "val" not in folder.lower()] or held_out
    return [any(row in sides[folder] for folder in held_out) for row in range(len(names))]


Paths = dict[int, list[str]]
"""The parts of each path, by its position in the list."""


def _folders(paths: Paths) -> dict[str, Paths]:
    folders: dict[str, Paths] = defaultdict(dict)
    for row, parts in paths.items():
        if len(parts) > 1:
            folders[parts[0]][row] = parts[1:]
    return folders


def _unwrap(paths: Paths) -> Paths:
    """Step into a folder that holds everything, unless it is one person's."""
    while len(folders := _folders(paths)) == 1:
        [inside] = folders.values()
        if 2 * len(inside) <= len(paths):
            break
        if not (_folders(inside) or _named_for_people(inside)):
            break
        paths = inside
    return paths


def _sides(names: Sequence[str]) -> dict[str, Paths]:
    paths = _unwrap({row: name.split("/") for row, name in enumerate(names)})
    folders = _folders(paths)
    if {side_of(folder) for folder in folders} == {False, True}:
        return folders
    return {"": paths}


def _label(paths: Paths) -> dict[int, str]:
    folders = _folders(paths)
    loose = {row: parts for row, parts in paths.items() if len(parts) == 1}
    if 2 * len(loose) >= len(paths) and (len(folders) < 2 or _named_for_people(loose)):
        return _by_file_name(loose)
    # Folders of sittings repeat from person to person. Folders of people within groups do not.
    inner = [name for inside in folders.values() for name in _folders(inside)]
    deep = all(len(parts) > 1 for inside in folders.values() for parts in inside.values())
    if deep and len(set(inner)) == len(inner) >= 2 * len(folders):
        example = "/".join(next(parts for parts in paths.values() if len(parts) > 2))
        raise DataError(
            f"In {example}, either folder could be the person. Pass --label-pattern "
            "'([^/]+)/[^/]+/[^/]+$' for the outer one, or '([^/]+)/[^/]+$' for the inner one."
        )
    return {row: folder.strip() for folder, inside in folders.items() for row in inside}


def _named_for_people(paths: Paths) -> bool:
    """Whether the files' names fall into several groups of several, as if by person."""
    return 1 < len(set(_by_file_name(paths).values())) <= len(paths) / 2


def _by_file_name(paths: Paths) -> dict[int, str]:
    stems = {row: _stem(parts[-1]) for row, parts in paths.items()}
    stems = {row: stem for row, stem in stems.items() if stem and not _CAMERA_NAME.fullmatch(stem)}
    labels = {row: _person(stem) for row, stem in stems.items() if not stem.isdigit()}
    # ada1, ada2, bob1 are two people; s1, s2, s3 are three.
    bare = {row: label.rstrip("0123456789") for row, label in labels.items()}
    if all(labels[row] == stems[row] for row in labels) and len(set(bare.values())) > 1:
        labels = {row: label.rstrip("-_ .") or stems[row] for row, label in bare.items()}

    def key(label: str) -> str:
        return re.sub(r"[-_ ]+", " ", label.casefold())

    commonest_last = Counter(labels.values()).most_common()[::-1]
    spellings = {key(label): label for label, _ in commonest_last}
    return {row: spellings[key(label)] for row, label in labels.items()}


def _stem(name: str) -> str:
    """A file's name without its type, or the marks that file managers give to copies."""
    stem, typed = re.subn(f"({IMAGE_SUFFIX})+$", "", name)
    if not typed and re.fullmatch(r"\.[^\W\d]+", PurePosixPath(name).suffix):
        stem = name + "."  # In ada.happy, what follows the dot describes the shot.
    return re.sub(r"(?i)( ?\(\d+\)|( -)? copy( \d+)?)+$", "", stem).strip()


def _person(stem: str) -> str:
    forms = r"(.+)\.[^\W\d]+\.", r"(.*\d)\.[^\W\d]+", r"(.+?)[-_ .]+\d+"
    return next((match[1] for form in forms if (match := re.fullmatch(form, stem))), stem)
