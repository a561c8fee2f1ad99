"""Finding the column by which a new table knows its rows."""

import re

import pandas as pd

_NAMED = re.compile(
    r"\b(u?u?id|identifier|mrn|ssn|seqn|nhs|key)\b|\w \b(no|nr|nbr|num|number|ref)$"
    r"|^(patient|pat|pt|subject|subj|participant|person|record|case|study|usubj|p)"
    r"(id|no|nr| code)?$"
)
_PERSON_NAME = re.compile(r"\b(sur)?name$")
_LONG_NUMBER = 10_000
_MANY_ROWS = 20


def identifier_among(columns: pd.DataFrame, first: str) -> str | None:
    """Pick the column that best tells the rows apart, of those that a model does not use.

    One that is named like an identifier comes first. Failing that, the values must all differ, and
    either stand `first` in the table or look like no measurement. A name is the last resort.
    """
    ranked = []
    for position, (name, cells) in enumerate(columns.items()):
        if cells.dtype.kind not in "iufO" or not len(known := cells.dropna()):
            continue
        is_text = known.dtype.kind == "O"
        if not is_text and (known % 1 != 0).any():
            continue
        words = " ".join(re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", str(name))))
        distinct = known.nunique() / len(cells)
        if _NAMED.search(words.casefold()):
            rank = 3 if distinct > 1 / _MANY_ROWS else 0
        elif _PERSON_NAME.search(words.casefold()):
            rank = 1 if distinct > 1 / _MANY_ROWS else 0
        elif distinct < 1:
            rank = 0
        elif is_text:
            sample = known.head(_MANY_ROWS).astype(str)
            rank = 2 if name == first or sample.str.fullmatch(r"\S*\d\S*").all() else 0
        else:
            rank = (
                2 if name == first or len(known) >= _MANY_ROWS or known.min() >= _LONG_NUMBER else 0
            )
        if rank:
            ranked.append((rank, distinct, -position, str(name)))
    return max(ranked)[-1] if ranked else None
