"""Converting a column to numbers, dates or text."""

from typing import Any

import numpy as np
import pandas as pd

from evenfold._core.labels import label_key
from evenfold._core.typing import Array
from evenfold.tables import dates, gaps, numbers
from evenfold.tables.cells import SAMPLE_CELLS, Cells
from evenfold.tables.measures import are_ids, as_numbers, none_is_a_level
from evenfold.tables.raw import RawTable, Reading, shown

_TRUTHS = {"true": "True", "false": "False"}


def converted(cells: Cells, *, numeric: bool = False) -> Any:
    """Return a column as numbers, dates or text. `numeric` says that it must be numbers."""
    filled = cells.without(gaps.AMONG_NUMBERS, record=False)
    if not cells.values or (numeric and not filled.values):
        return np.full(len(cells.codes), np.nan)
    result = None
    if filled.values and (numeric or not none_is_a_level(cells, filled)):
        is_dates = not numeric and dates.are_dates(filled.values)
        result = _dates(filled) if is_dates else as_numbers(filled, forced=numeric)
    if result is None:
        return as_text(cells, merge=not cells.reading.keep_case)
    if filled is not cells:
        cells.without(gaps.AMONG_NUMBERS)
    return result


def as_text(cells: Cells, *, merge: bool) -> Any:
    """Return a column as text, optionally with one spelling for levels that differ in case."""
    spelt = levels(cells, merge=merge)
    if cells.source is not None and spelt.tolist() == cells.values:
        return cells.source.array.copy()
    return pd.Series(spelt).array.take(cells.codes, allow_fill=True)


def levels(cells: Cells, *, merge: bool) -> Array:
    """Spell each distinct cell; where cells are merged, the commonest spelling wins."""
    spelt = cells.spelt
    if all(text.lower() in _TRUTHS for text in spelt):
        spelt = [_TRUTHS[text.lower()] for text in spelt]
    elif merge and len(set(keys := list(map(label_key, spelt)))) < len(set(spelt)):
        counts = pd.Series(cells.counts).groupby(np.array(spelt, dtype=object)).transform("sum")
        # Equally common spellings go by the alphabet, so that the order of rows does not matter.
        ranked = sorted(zip(-counts, spelt, keys, strict=True), reverse=True)
        winner = {key: text for _, text, key in ranked}
        merged = [winner[key] for key in keys]
        lost = sorted({pair for pair in zip(spelt, merged, strict=True) if pair[0] != pair[1]})
        more = f", and {len(lost) - 1} more like it" if len(lost) > 1 else ""
        cells.reading.assume(
            f"In column {cells.name!r}, {shown(lost[0][0])} is read as {shown(lost[0][1])}{more} "
            "(--keep-case keeps them apart)."
        )
        spelt = merged
    return np.array(spelt, dtype=object)


def is_clean_text(name: str, column: Any, table: RawTable, reading: Reading, *, text: bool) -> bool:
    """Prove that no rule would change a long column of text, more quickly than applying them."""
    if len(column) < 4 * SAMPLE_CELLS or column.dtype != "str":
        return False
    head = Cells.of(name, column.iloc[:SAMPLE_CELLS], table, reading)
    if len(head.values) == SAMPLE_CELLS:
        return _are_clean_ids(head, column, text=text)
    if head.source is None or _has_numbers(head) or dates.are_dates(head.values):
        return False
    words = Cells.of(name, pd.Series(column.unique()), table, reading.fresh())
    return (
        words.source is not None
        and bool(words.values)
        and not _has_numbers(words)
        and not dates.are_dates(words.values)
        and levels(words, merge=not (text or reading.keep_case)).tolist() == words.values
    )


def _has_numbers(cells: Cells) -> bool:
    return any(map(numbers.parse, cells.values[:SAMPLE_CELLS]))


def _are_clean_ids(head: Cells, column: Any, *, text: bool) -> bool:
    reading = head.reading
    letters = "A-Za-z" if text or reading.keep_case else "A-Z" if head.lines.isupper() else "a-z"
    missing = [spelling for key in reading.missing_keys for spelling in (key, key.upper())]
    return bool(
        not dates.are_dates(head.values)
        and column.str.fullmatch(f"[{letters}_-]*[0-9][{letters}0-9_-]*", na=True).all()
        and not (missing and column.isin(missing).any())
        and (text or not _has_numbers(head) or are_ids(head))
    )


def _dates(cells: Cells) -> Array | None:
    try:
        moments, order = dates.parse(cells.spelt, cells.reading.date_order)
    except dates.UnclearDatesError as unclear:
        cells.reading.assume(
            f"The dates in column {cells.name!r} are left as written: "
            f"{cells.example([unclear.position])} {unclear.reason}."
        )
        return None
    if order:
        first = "day" if order == "dmy" else "month"
        cells.reading.assume(
            f"Dates in column {cells.name!r} put the {first} first (--date-order)."
        )
    return cells.spread(moments, "NaT")
