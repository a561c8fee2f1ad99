"""Finding the column by which a new table knows its rows."""

from enum import IntEnum

import pandas as pd

from evenfold._core import names

_LONG_NUMBER = 10_000
_MANY_ROWS = 20


class _Sign(IntEnum):
    """Why a column could be the identifier, from the weakest reason to the strongest."""

    NONE = 0
    OWN_NAME = 1
    ALL_DIFFER = 2
    NAMED = 3


def identifier_among(columns: pd.DataFrame, first: str) -> str | None:
    """Pick the column that best tells the rows apart, of those that a model does not use.

    One that is named like an identifier comes first. Failing that, the values must all differ, and
    either stand `first` in the table or look like no measurement. A name is the last resort.
    """
    ranked = []
    for position, (name, cells) in enumerate(columns.items()):
        if _could_label(cells) and (known := cells.dropna()).size:
            distinct = known.nunique() / len(cells)
            if sign := _sign(str(name), known, distinct, is_first=name == first):
                ranked.append((sign, distinct, -position, str(name)))
    return max(ranked)[-1] if ranked else None


def _could_label(cells: pd.Series) -> bool:
    if cells.dtype.kind == "f":
        return not (cells.to_numpy(float, na_value=0) % 1).any()
    return cells.dtype.kind in "iuO"


def _sign(name: str, known: pd.Series, distinct: float, *, is_first: bool) -> _Sign:
    if names.of_identifier(name) and distinct > 1 / _MANY_ROWS:
        return _Sign.OWN_NAME if names.of_own_name(name) else _Sign.NAMED
    if distinct < 1:
        return _Sign.NONE
    if known.dtype.kind == "O":
        is_serial = known.head(_MANY_ROWS).astype(str).str.fullmatch(r"\S*\d\S*").all()
    else:
        is_serial = len(known) >= _MANY_ROWS or known.min() >= _LONG_NUMBER
    return _Sign.ALL_DIFFER if is_first or is_serial else _Sign.NONE
