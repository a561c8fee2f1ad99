"""When two cells, class labels or column names are the same one."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from difflib import SequenceMatcher
from numbers import Rational, Real
from typing import TypeAlias, TypeVar

from evenfold.errors import EvenfoldError, listed, unknown

T = TypeVar("T")
Label: TypeAlias = bool | int | float | str


def label_text(value: object) -> str:
    """Spell a level or a class label, so that 1 and 1.0 are both "1"."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, Real) and not isinstance(value, Rational) and float(value).is_integer():
        return str(int(float(value)))
    return str(value)


def label_key(value: object) -> str:
    """Reduce a label or name to what is left without case, padding, or a last ".0" or full stop."""
    text = " ".join(label_text(value).split()).casefold()
    whole, point, decimals = text.partition(".")
    if point and whole.lstrip("-").isdigit() and not decimals.strip("0"):
        return whole
    return text[:-1] if text.endswith(".") and text[-2:-1].isalpha() else text


def find(name: object, known: Iterable[T], what: str = "column") -> T:
    """Return the member of `known` that `name` means: spelt exactly, or else by `label_key`."""
    choices = list(known)
    with suppress(StopIteration):
        return next(choice for choice in choices if label_text(choice) == label_text(name))
    matches = [choice for choice in choices if label_key(choice) == label_key(name)]
    if len(matches) > 1:
        raise EvenfoldError(f"The {what} {str(name)!r} could be any of {listed(matches)}.")
    if not matches:
        raise unknown(what, name, choices)
    return matches[0]


def nearest_name(name: str, known: Iterable[str]) -> str | None:
    """Return the name that is most like another, in its letters or by a word, if any is."""

    def words(text: str) -> list[str]:
        return re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", text).casefold())

    def likeness(other: str) -> float:
        theirs = words(other)
        ratio = SequenceMatcher(None, "".join(ours), "".join(theirs)).ratio()
        pairs = (sorted([a, b], key=len) for a in ours for b in theirs)
        return ratio + 0.4 * any(len(short) > 2 and long.startswith(short) for short, long in pairs)

    ours = words(name)
    best = max(known, key=likeness, default=None)
    return best if best is not None and likeness(best) >= 0.7 else None


def find_all(names: Iterable[object], known: Iterable[T], what: str = "column") -> list[T]:
    """Find several names, each given alone or in a list with commas."""
    choices = list(known)
    whole = set(map(label_key, choices))
    parts = (
        [name] if label_key(name) in whole else filter(str.strip, str(name).split(","))
        for name in names
    )
    return list(dict.fromkeys(find(name, choices, what) for part in parts for name in part))


def unused(
    patient: str | None, drop: Iterable[str] | None, subgroup: Iterable[str] | None = None
) -> list[str]:
    """Name the columns of which nothing is computed, and whose cells are so left as written."""
    grouping = set(map(label_key, whole_and_split(subgroup)))
    return [
        *filter(None, [patient]),
        *(name for name in whole_and_split(drop) if label_key(name) not in grouping),
    ]


def whole_and_split(names: Iterable[str] | None) -> list[str]:
    """Return all that some names could mean, before it is known which commas belong to a name."""
    return list(
        dict.fromkeys(part for name in names or () for part in (name, *str(name).split(",")))
    )


def printable(text: object) -> str:
    """Spell out control characters, so that text from a file cannot steer a terminal or a page."""
    if str(text).isprintable():
        return str(text)
    return "".join(
        c if c == "\n" or unicodedata.category(c) not in ("Cc", "Cf", "Cs") else ascii(c)[1:-1]
        for c in str(text)
    )
