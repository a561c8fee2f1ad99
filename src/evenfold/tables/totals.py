"""Rows of totals below a table, told by their arithmetic whatever they are labelled."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from evenfold._core.labels import label_text
from evenfold._core.typing import Floats
from evenfold._core.words import counted
from evenfold.tables.raw import RawTable, Reading, on_reading

_MOST_ROWS = 3
_FEWEST_ABOVE = 8


def without_totals(table: RawTable, reading: Reading) -> RawTable:
    """Leave out the last rows if each of their numbers is a statistic of the column above it."""
    rows = len(table.columns[0])
    if reading.last_row is not None or rows <= _FEWEST_ABOVE + _MOST_ROWS:
        return table
    figures = cache(lambda position: _figures(table.columns[position]))
    for end in range(rows - _MOST_ROWS, rows):
        if all(_is_summary(table, figures, row, end) for row in range(end, rows)):
            reading.assume(
                "totals",
                f"Skipped {counted(rows - end, 'row')} of totals or means below the table.",
                on_reading("with the number of the last row of data", last_row=None),
                detail=f"See {table.place(end)}.",
            )
            return replace(table, columns=[column[:end] for column in table.columns])
    return table


def _figures(cells: Any) -> Floats:
    if cells.dtype.kind not in "fi":
        cells = pd.to_numeric([str(cell).replace(",", ".") for cell in cells], errors="coerce")
    return np.asarray(cells, dtype=np.float64)


def _is_summary(table: RawTable, figures: Callable[[int], Floats], row: int, end: int) -> bool:
    telling, unlike = 0, False
    for position, column in enumerate(table.columns):
        before, value = _figures(column[row - 1 : row + 1])
        if not math.isfinite(value):
            unlike |= math.isfinite(before) or row > end
            continue
        above = figures(position)[:end]
        above = above[np.isfinite(above)]
        if len(above) < 2:
            continue
        rounding = 0.51 * 10.0 ** -len(label_text(value).partition(".")[2]) + 1e-9 * abs(value)
        with np.errstate(over="ignore", invalid="ignore"):
            statistics = np.array([above.sum(), above.mean(), above.std(ddof=1), len(above)])
        matches = np.abs(statistics - value) <= rounding
        if not matches.any():
            return False
        # A patient can be of the mean age, but cannot be far above all others or more precise.
        is_sum = matches[0] and value > max(2, 2 * above.max())
        is_finer = value % 1 != 0 and rounding < 0.2 * np.diff(np.unique(above)).min(initial=1)
        telling += bool(is_sum or (is_finer and value not in above))
    return telling + unlike >= 2 and telling > 0
