"""Every column of a table as numbers, with the facts that most checks begin from."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from evenfold._core.schema import Column, Kind, distinct_cells, holds_numbers
from evenfold._core.threads import thread_map
from evenfold._core.typing import Array, Bools, Floats, Ints
from evenfold.errors import Notice
from evenfold.tables.cells import LONGEST_EXACT

BLOCK_CELLS = 200_000  # Checks take this many cells at a time, to make no copy of a large table.
_FEWEST_MEASURED = 15  # Fewer distinct numbers are grades, counts or standard doses.

_CELLS_AT_ONCE = 2_000_000


class Survey:
    """A table's columns. Each array has a row, or an entry, for each of them.

    Attributes
    ----------
    frame : pandas.DataFrame
    names : list of str
    values : array
        A number as it is, and text or a date as its position in `levels`. NaN is a missing value.
    levels : dict
        The distinct cells of each column that is not `numeric`, by the column's position.
    numeric, whole, infinite : arrays
        Whether a column holds numbers, only whole ones, or an infinity, which `values` has as NaN.
    ordered : array
        `values`, sorted, with the missing values last.
    known, distinct : arrays
        The number of cells that are filled in, and of different ones.
    """

    def __init__(self, frame: pd.DataFrame, as_written: Collection[str] = ()) -> None:
        """Survey a tidied table. The columns `as_written` are text that may spell numbers."""
        self.frame, self.names = frame, list(frame.columns)
        self.levels: dict[int, pd.Index] = {}
        plain = np.array(
            [isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in frame.dtypes], bool
        )
        self.values: Floats = np.empty(frame.shape[::-1])
        for some in np.array_split(np.flatnonzero(plain), 1 + frame.size // _CELLS_AT_ONCE):
            self.values[some] = frame.iloc[:, some].to_numpy(np.float64).T
        self.numeric: Bools = plain.copy()
        for at in np.flatnonzero(~plain).tolist():
            self._read(at, may_spell_numbers=self.names[at] in as_written)
        infinite = np.isinf(self.values)
        self.infinite: Bools = np.asarray(infinite.any(axis=1))
        self.values[infinite] = np.nan
        for at in np.flatnonzero((self.values >= LONGEST_EXACT).any(axis=1)).tolist():
            if self.cells(at).dtype.kind in "iu":  # As floats, two of them could become one.
                self._read_levels(at)
        self.ordered, self.known, self.distinct, self.whole = _summary(self.values)
        self.whole &= self.numeric
        self.screened: dict[int, Notice] | None = None  # `screening.screen` keeps its answer here.

    @property
    def low(self) -> Floats:
        """The least value of each column."""
        return self.ordered[:, 0]

    @property
    def high(self) -> Floats:
        """The greatest value of each column."""
        return self.nth(self.known - 1)

    @property
    def median(self) -> Floats:
        """The middle value of each column."""
        return self.nth(self.known // 2)

    @property
    def measured(self) -> Bools:
        """Whether a column has numbers enough to show the shape of a measurement."""
        return self.numeric & (self.distinct >= _FEWEST_MEASURED)

    def nth(self, ranks: Ints) -> Floats:
        """Return each column's value of some rank, from 0."""
        places = np.clip(ranks, 0, self.ordered.shape[1] - 1)
        return np.asarray(self.ordered[np.arange(len(places)), places])

    def among(self, names: Iterable[str]) -> Bools:
        """Mark the columns that have one of these names."""
        wanted = set(names)
        return np.array([name in wanted for name in self.names], dtype=bool)

    def cells(self, at: int) -> pd.Series:
        """Return a column as the table has it."""
        return self.frame.iloc[:, at]

    def tally(self, at: int) -> tuple[Floats, Ints]:
        """Return a column's distinct values in order, and the rows that hold each."""
        known = self.ordered[at, : self.known[at]]
        starts = np.flatnonzero(np.append(True, known[1:] != known[:-1])[: len(known)])
        return known[starts], np.diff(starts, append=len(known))

    def blank(self, numbers: Mapping[int, Collection[float]]) -> None:
        """Make some numbers of some columns missing. The table that was given is left as it is."""
        columns = list(numbers)
        if not columns:
            return
        for at in columns:
            self.values[at, np.isin(self.values[at], list(numbers[at]))] = np.nan
        values = self.values[columns]
        blanked = pd.DataFrame(values.T, self.frame.index, self.frame.columns[columns])
        others = self.frame.drop(columns=blanked.columns)
        self.frame = pd.concat([others, blanked], axis=1)[self.frame.columns]
        facts = self.ordered, self.known, self.distinct, self.whole
        for fact, new in zip(facts, _summary(values), strict=True):
            fact[columns] = new

    def _read(self, at: int, *, may_spell_numbers: bool) -> None:
        cells = self.cells(at)
        if holds_numbers(cells) and cells.dtype.kind != "M":
            self.values[at] = Column(self.names[at], Kind.NUMERIC).encode(cells)
            self.numeric[at] = True
            return
        codes = self._read_levels(at)
        if may_spell_numbers and cells.dtype.kind == "O":
            with suppress(ValueError, TypeError):
                spelt = self.levels[at].astype(str).str.replace(",", ".")  # A decimal comma.
                numbers = spelt.to_numpy(object).astype(np.float64)
                if not (np.abs(numbers) >= LONGEST_EXACT).any():
                    self.values[at], self.numeric[at] = np.append(numbers, np.nan)[codes], True
                    del self.levels[at]

    def _read_levels(self, at: int) -> Ints:
        codes, levels = distinct_cells(self.names[at], self.cells(at))
        self.levels[at], self.numeric[at] = levels, False
        self.values[at] = np.where(codes < 0, np.nan, codes)
        return codes


def _summary(values: Floats) -> tuple[Floats, Ints, Ints, Bools]:
    parts = np.array_split(ordered := np.empty_like(values), 1 + values.size // _CELLS_AT_ONCE)

    def facts(pair: tuple[Floats, Floats]) -> tuple[Array, ...]:
        own, given = pair
        own[:] = given
        own.sort(axis=1)
        known = np.count_nonzero(own == own, axis=1)
        distinct = np.count_nonzero(own[:, 1:] > own[:, :-1], axis=1) + (known > 0)
        return known, distinct, np.asarray(~(own > np.floor(own)).any(axis=1))

    found = thread_map(facts, zip(parts, np.array_split(values, len(parts)), strict=True))
    known, distinct, whole = map(np.concatenate, zip(*found, strict=True))
    return ordered, known, distinct, whole
