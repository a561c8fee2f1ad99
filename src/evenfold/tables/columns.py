"""Converting a column to numbers, dates or text."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from evenfold._core.labels import label_key
from evenfold._core.typing import Array
from evenfold.errors import listed
from evenfold.tables import dates, gaps, spellings
from evenfold.tables.cells import SAMPLE_CELLS, Cells
from evenfold.tables.conventions import Form
from evenfold.tables.measures import FEW_LEVELS, are_ids, as_numbers, has_figures, none_is_a_level
from evenfold.tables.raw import RawTable, Reading, on_reading


def converted(cells: Cells, *, numeric: bool = False) -> Any:
    """Return a column as numbers, dates or text. `numeric` says that it must be numbers."""
    if gaps.UNSAVED in cells.values:
        raise cells.refusal(
            "unsaved_formula",
            "has formulas that were saved without their results. Open the workbook in a "
            "spreadsheet program, and save it again",
            [cells.values.index(gaps.UNSAVED)],
        )
    filled = cells.without(gaps.AMONG_NUMBERS, record=False)
    if not cells.values or (numeric and not filled.values):
        return np.full(len(cells.codes), np.nan)
    result: Any = None
    if filled.values and (numeric or not none_is_a_level(cells, filled)):
        if not numeric and dates.are_dates(filled.values):
            result = _dates(filled)
        elif numeric or not _is_yes_or_no(filled):
            result = as_numbers(filled, forced=numeric)
    if result is None:
        _note_figures(filled)
        return as_text(cells, merge=True)
    if filled is not cells:
        cells.without(gaps.AMONG_NUMBERS)
    return result


def as_text(cells: Cells, *, merge: bool) -> Any:
    """Return a column as text, optionally with one spelling for each level."""
    spelt = levels(cells, merge=merge)
    if cells.source is not None and spelt.tolist() == cells.values:
        return cells.source.array.copy()
    return pd.Series(spelt).array.take(cells.codes, allow_fill=True)


def levels(cells: Cells, *, merge: bool) -> Array:
    """Spell each distinct cell as its level."""
    spelt, learnt = cells.spelt, cells.reading.learnt
    if learnt.get("form") in (Form.EXACT, Form.DECLARED):
        return np.array(spelt, dtype=object)
    if merge and not _are_truths(spelt):
        if not (cells.reading.keep_case or spellings.case_matters(spelt)):
            spelt = _merged(cells)
        elif len(set(map(str.casefold, spelt))) < len(set(spelt)):
            learnt["form"] = Form.EXACT
            if not cells.reading.keep_case:
                cells.assume("case", "has levels that differ only in case, and they stay apart", [])
    if _are_truths(spelt):
        spelt = [text.capitalize() for text in spelt]
    return np.array(spelt, dtype=object)


def is_clean_text(name: str, column: Any, table: RawTable, reading: Reading, *, text: bool) -> bool:
    """Prove that no rule would change a long column of text, more quickly than applying them."""
    if len(column) < 4 * SAMPLE_CELLS or column.dtype != "str":
        return False
    head = Cells.of(name, column.iloc[:SAMPLE_CELLS], table, reading).filled()
    if len(head.values) == SAMPLE_CELLS:
        return _are_clean_ids(head, column, text=text)
    if head.source is None or has_figures(head) or dates.are_dates(head.values):
        return False
    trial = reading.fresh()
    words = Cells.of(name, pd.Series(column.unique()), table, trial).filled()
    return (
        words.source is not None
        and bool(words.values)
        and not has_figures(words)
        and not dates.are_dates(words.values)
        and levels(words, merge=not text).tolist() == words.values
        and not trial.learnt
    )


def _are_truths(spelt: list[str]) -> bool:
    return all(text.lower() in ("true", "false") for text in spelt)


def _is_yes_or_no(cells: Cells) -> bool:
    """Whether a column has words such as yes or no, and no numbers but the 1 and 0 for them."""
    if len(cells.values) > FEW_LEVELS:
        return False
    keys = set(map(label_key, cells.spelt))
    return bool(keys - {"0", "1"}) and keys <= set(spellings.vocabulary_of(keys))


def _merged(cells: Cells) -> list[str]:
    distinct = set(cells.spelt)
    vocabulary = spellings.vocabulary_of(distinct)
    if not vocabulary and len(set(map(label_key, distinct))) == len(distinct):
        return cells.spelt
    rows: Counter[str] = Counter()
    for text, count in zip(cells.spelt, cells.counts.tolist(), strict=True):
        rows[text] += count
    level = spellings.merged(rows, vocabulary)
    if lost := sorted(text for text in rows if level[text] != text):
        # Any other spelling could be a patient's name.
        known = [text for text in lost if label_key(text) in vocabulary]
        joins = "; ".join(
            f"{listed(text for text in known if level[text] == winner)} as {winner!r}"
            for winner in sorted({level[text] for text in known})
        )
        fact = "has several spellings of a level, which are read as one"
        cells.assume(
            "spellings",
            f"{fact}: {joins}" if known else fact,
            [] if known == lost else [cells.spelt.index(lost[0])],
            on_reading("to keep them apart", keep_case=True),
            values=known,
        )
        if any(label_key(text).isdigit() for text in known):
            cells.reading.learnt["numerals"] = True
    return [level[text] for text in cells.spelt]


def _note_figures(cells: Cells) -> None:
    """Say so if what is left as text may be a measurement in a form that is not known."""
    sample = cells.spelt[:SAMPLE_CELLS]
    figures = [p for p, text in enumerate(sample) if text.lstrip("<>=≤≥~(+- ")[:1].isdigit()]
    if len(figures) <= max(FEW_LEVELS / 2, 0.7 * len(sample)) or cells.reading.notices:
        return
    if not dates.looks_like_dates(sample):
        cells.assume(
            "figures_as_text",
            "is read as text, though its many values start with digits. If they are measurements, "
            "write each as one number",
            figures[:1],
            on_reading("if they are codes", text=cells.name),
        )


def _are_clean_ids(head: Cells, column: Any, *, text: bool) -> bool:
    reading = head.reading
    letters = "A-Za-z" if text else "A-Z" if head.lines.isupper() else "a-z"
    missing = [spelling for key in reading.missing_keys for spelling in (key, key.upper())]
    return bool(
        not dates.are_dates(head.values)
        and column.str.fullmatch(f"[{letters}_-]*[0-9][{letters}0-9_-]*", na=True).all()
        and not (missing and column.isin(missing).any())
        and (text or not has_figures(head) or are_ids(head))
    )


def _dates(cells: Cells) -> Array | None:
    try:
        moments, order = dates.parse(cells.spelt, cells.reading.date_order)
    except dates.UnclearDatesError as unclear:
        ways = [on_reading("with dmy, mdy or ymd", date_order=None)] if unclear.needs_order else []
        fact = f"has dates that are left as written, since one {unclear.reason}"
        cells.assume("unclear_dates", fact, [unclear.position], *ways)
        return None
    if order:
        first = "day" if order == "dmy" else "month"
        way = on_reading("for another order", date_order=None)
        cells.assume("date_order", f"has dates that put the {first} first", [], way)
    cells.reading.learnt |= {"form": Form.DATE, "date_order": order or cells.reading.date_order}
    return cells.spread(moments, "NaT")
