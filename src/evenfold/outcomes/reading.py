"""Reading an outcome from its column."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from evenfold._core import limits
from evenfold._core.labels import Label, find, label_key, label_text
from evenfold._core.schema import holds_numbers
from evenfold._core.typing import Ints
from evenfold.errors import EvenfoldError, Notice, listed
from evenfold.outcomes.classes import Classes

_MOST_NUMBERED_CLASSES = 20


class Found(NamedTuple):
    """The outcome of the rows that have one, their places from 0, and what was noticed."""

    outcome: Classes
    position: Ints
    notices: list[Notice]


def read_classes(name: str, cells: pd.Series, positive: object = None) -> Found:
    """Read a column as classes, of which `positive`, or else the rarest, is the one to detect."""
    labels, y = _coded(name, cells)
    if positive is None:
        event = len(labels) - 1 - int(np.bincount(y[y >= 0])[::-1].argmin())
    else:
        event = labels.index(find(positive, labels, "class"))
    return _found(Classes(name, labels, y, event, len(labels) == 2 or positive is not None))


def match_classes(name: str, cells: pd.Series, known: Classes) -> Found:
    """Read a column as the classes that a model was fitted to."""
    labels, y = _coded(name, cells)
    keys = list(map(label_key, known.labels))
    if strange := [label for label in labels if label_key(label) not in keys]:
        raise EvenfoldError(
            f"The target {name!r} has {listed(strange)}, but the model's classes are "
            f"{listed(known.labels)}. Recode or remove those rows."
        )
    positions = [known.labels.index(find(label, known.labels, "class")) for label in labels]
    return _found(replace(known, target=name, y=np.array([*positions, -1], dtype=np.int64)[y]))


def _coded(name: str, cells: pd.Series) -> tuple[tuple[Label, ...], Ints]:
    """Return the sorted classes and each row's position among them, which is -1 for a gap."""
    numeric = holds_numbers(cells)
    if cells.dtype.kind in "mM":
        raise EvenfoldError(f"The target {name!r} holds dates or times, not classes.")
    codes, found = pd.factorize(cells)
    known = np.count_nonzero(codes >= 0)
    if len(found) < 2:
        holds = f"has only one class, {label_text(found[0])!r}" if known else "is empty"
        raise EvenfoldError(f"The target {name!r} {holds}. At least two classes are needed.")
    fractions = numeric and any(value % 1 for value in found)
    most = _MOST_NUMBERED_CLASSES // (3 if fractions else 1)
    if numeric and (len(found) > most or len(found) > max(known / 2, 2)):
        raise EvenfoldError(
            f"The target {name!r} looks continuous: it has {len(found):,} different numbers in "
            f"{known:,} rows. evenfold predicts classes, so cut it at a clinical threshold first, "
            "or if the numbers are codes, write them as text."
        )
    limits.CLASSES.check(len(found), f"The target {name!r}")
    if len(found) > max(known / 2, 2):
        raise EvenfoldError(
            f"The target {name!r} has {len(found)} different values in {known} rows, "
            "which is too many to be classes."
        )
    labels = [_plain(value) for value in found]
    if set(labels) == {"False", "True"}:  # How the reader spells booleans.
        labels = [label == "True" for label in labels]
    elif any(isinstance(label, str) for label in labels):
        labels = [label_text(label) for label in labels]
    ordered = sorted(set(labels))
    return tuple(ordered), np.array([*map(ordered.index, labels), -1], dtype=np.int64)[codes]


def _found(every_row: Classes) -> Found:
    name, position = every_row.target, np.flatnonzero(every_row.y >= 0)
    unknown = len(every_row.y) - len(position)
    text = f"{unknown:,} of {len(every_row.y):,} rows have no {name!r}, and were left out."
    notices = [Notice("missing_outcome", text, (name,))] if unknown else []
    return Found(every_row.take(position), position, notices)


def _plain(value: object) -> Label:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, bool | int | float) else str(value)
