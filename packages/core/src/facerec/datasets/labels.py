"""Who is in a file, by the folder that it is in or by its name."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

from facerec.errors import DataError, UsageError, some_of
from facerec.files.images import IMAGE_SUFFIX
from facerec.files.listing import clean
from facerec.files.sides import side_of

_CAMERA_NAME = re.compile(
    r"(?i)(img|image|dsc[nf]?|pxl|photo|pic|picture|frame|screenshot|whatsapp image)(\b|[_\d].*).*"
)
_PATTERN_HINT = "--label-pattern takes a regular expression whose first group is the person"
_DATE = r"[-_ .]+(19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d(?![0-9]).*"
_ROLE = r"(?i:student|employee|emp|staff|person|subject|member|user|id)"
_CODE = r"[A-Z]{1,4}"
# Ways to read a file's name, for a message to offer.
_READINGS = (
    r"(.+)\.",
    r"^([^-_ .]+)",
    r"^(.+)[-_ ]",
    r"^(\D+?)[-_ .]*\d",
    r"^[-\d_ .]+([^\d.]*[^-\d_ .])",
)


def by_pattern(names: Sequence[str], pattern: str) -> list[str | None]:
    """The first group that a pattern finds in each file's name or, failing that, in its path."""
    try:
        compiled = re.compile(clean(pattern))
    except (re.error, OverflowError, RecursionError) as error:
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
        labels = _by_file_name(loose)
        if doubt := _doubt({_stem(loose[row][0]): label for row, label in labels.items()}):
            raise DataError(_offer([loose[row][0] for row in labels], doubt))
        return labels
    # Folders of sittings repeat from person to person. Folders of people within groups do not.
    inner = [name for inside in folders.values() for name in _folders(inside)]
    deep = all(len(parts) > 1 for inside in folders.values() for parts in inside.values())
    if deep and len(set(inner)) == len(inner) >= 2 * len(folders):
        example = "/".join(next(parts for parts in paths.values() if len(parts) > 2))
        raise DataError(
            f"In {example}, either folder could be the person. Pass --label-pattern "
            "'([^/]+)/[^/]+/[^/]+$' for the outer one, or '([^/]+)/[^/]+$' for the inner one."
        )
    return {row: folder for folder, inside in folders.items() for row in inside}


def _named_for_people(paths: Paths) -> bool:
    """Whether the files' names fall into several groups of several, as if by person."""
    return 1 < len({label.casefold() for label in _by_file_name(paths).values()}) <= len(paths) / 2


def _by_file_name(paths: Paths) -> dict[int, str]:
    stems = {row: _stem(parts[-1]) for row, parts in paths.items()}
    stems = {row: stem for row, stem in stems.items() if stem and not _CAMERA_NAME.fullmatch(stem)}
    labels = {row: _person(stem) for row, stem in stems.items() if not stem.isdigit()}
    # ada1, ada2, bob1 are two people; s1, s2, s3 are three, and so are CS101, EE102, ME103.
    bare = {row: label.rstrip("0123456789") for row, label in labels.items()}
    if all(labels[row] == stems[row] for row in labels) and len(set(bare.values())) > 1:
        counted = any(labels[row][len(bare[row]) :] in ("1", "01") for row in labels)
        if counted or len(set(bare.values())) < len(set(labels.values())):
            return {row: label.rstrip("-_ .") or stems[row] for row, label in bare.items()}
    return labels


def _doubt(labels: dict[str, str]) -> str | None:
    """Why the labels, given by the stem of each file's name, may join or split people."""
    photos = Counter(labels.values())
    rests = [stem[len(label) :] for stem, label in labels.items() if photos[label] > 1]
    if numbers := [rest for rest in rests if re.fullmatch(r"[-_ .]*[0-9]+", rest)]:
        glued = all(map(str.isdigit, numbers))
        codes = all(re.fullmatch(_CODE, label) for label in photos)
        if (
            all(re.fullmatch(_ROLE, label) for label in photos)
            or (codes and all(len(number.lstrip("-_ .")) > 2 for number in numbers))
            or (glued and (min(map(int, numbers)) > 2 or max(map(len, photos)) == 1))
        ):
            return "the number could count a person's photos, or tell people apart"
    words = [parts for label in photos if len(parts := re.findall(r"[^-_ .]+", label)) > 1]
    if not words or 2 * len(words) < len(photos):
        return None
    firsts, lasts = (Counter(parts[end].casefold() for parts in words) for end in (0, -1))
    people = len(firsts)  # How many there would be, if only a part of each label were the person.
    if all(map(str.isdigit, firsts)) and not any(map(str.isdigit, lasts)):
        people = min(people, len({tuple(w for w in parts if not w.isdigit()) for parts in words}))
    elif all(map(str.isdigit, lasts)):  # M-001 is a person, and Ada_1 of Ada_1_5 may be a sitting.
        coded = all(re.fullmatch(f"{_ROLE}|.|{_CODE}", parts[0]) for parts in words)
        if coded or max(photos.values()) > 1:
            return None
    elif min(firsts.values()) < 3 and 2 * len(lasts) > len(words):
        # Some people share a first name, but not all of them, and few share their last one too.
        surnames = sum(parts[-1].isalpha() and not parts[-1].islower() for parts in words)
        people = len(words) if 2 * surnames > len(words) else people
    return "only a part of the name may be the person" if 1.5 * people < len(words) else None


def _offer(names: list[str], doubt: str) -> str:
    """A message with patterns to choose from, and the people that each would give."""
    offers: dict[tuple[str, ...], str] = {}
    for pattern in _READINGS:
        matches = [re.search(pattern, name) for name in names]
        if all(matches):
            offers.setdefault(tuple(dict.fromkeys(m[1] for m in matches if m)), pattern)
    return "\n".join(
        [f"In file names such as {names[0]}, {doubt}. Give each person a folder, or pass"]
        + [f"  --label-pattern '{p}' for {len(who):,}: {some_of(who)}" for who, p in offers.items()]
        + [f"or one of your own: {_PATTERN_HINT}."]
    )


def _stem(name: str) -> str:
    """A file's name without its type, or the marks that file managers give to copies."""
    stem, typed = re.subn(f"({IMAGE_SUFFIX})+$", "", name)
    if not typed and re.fullmatch(r"\.[^\W\d]+", PurePosixPath(name).suffix):
        stem = name + "."  # In ada.happy, what follows the dot describes the shot.
    return re.sub(r"(?i)( ?\(\d+\)|( -)? copy( \d+)?)+$", "", stem).strip()


def _person(stem: str) -> str:
    forms = r"(.+)\.[^\W\d]+\.", r"(.*\d)\.[^\W\d]+", f"(.+?){_DATE}", r"(.+?)[-_ .]+\d+"
    matches = (re.fullmatch(form, stem) for form in forms)
    return next((match[1] for match in matches if match), stem.rstrip(".") or stem)
