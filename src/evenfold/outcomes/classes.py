"""The outcome column as classes."""

import numpy as np
import pandas as pd

from evenfold._core import limits
from evenfold._core.findings import Finding
from evenfold._core.labels import label_text
from evenfold._core.schema import holds_numbers
from evenfold._core.typing import Ints
from evenfold.errors import EvenfoldError
from evenfold.model.model import Label

_MOST_NUMBERED_CLASSES = 20


def read_outcome(name: str, cells: pd.Series) -> tuple[tuple[Label, ...], Ints]:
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


def missing_outcomes(name: str, y: Ints) -> list[Finding]:
    """Note the rows that have no outcome, if there are any."""
    unknown = np.count_nonzero(y < 0)
    message = f"{unknown:,} of {len(y):,} rows have no {name!r}, and were left out."
    return [Finding("missing_outcome", (name,), message)] if unknown else []


def _plain(value: object) -> Label:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, bool | int | float) else str(value)
