"""The one description of a table's columns, and the table as a matrix of floats.

In the matrix, a category is its level's position in `Column.levels`. NaN stands for a missing
value, and for a level that the schema has not seen, unless the column has the level `OTHER` to take
it.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from evenfold._core.labels import find, label_key, label_text
from evenfold._core.levels import level_order
from evenfold._core.typing import Array, Bools, Floats, Ints, TableLike
from evenfold.errors import EvenfoldError

OTHER = "(other)"  # The last level of a category whose rare levels were pooled.

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_FIRST_ROWS = 32  # Enough to show a fraction in nearly any column of measurements.
FLAG_CODINGS: set[tuple[float, float]] = {(0, 0), (1, 1), (0, 1), (1, 2), (-1, 1)}


class Kind(StrEnum):
    """What a column holds."""

    NUMERIC = "numeric"
    COUNT = "count"  # Whole numbers.
    FLAG = "flag"  # Booleans, or numbers coded 0/1, 1/2 or -1/1.
    CATEGORY = "category"


@dataclass(frozen=True)
class Column:
    """A column's name and kind, and the levels of a category in their order.

    If `pooled`, the last level is `OTHER`, and stands for every level that is not listed.
    """

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    pooled: bool = False

    def encode(self, cells: Any) -> Floats:
        """Turn one column of cells into floats."""
        if self.kind is not Kind.CATEGORY:
            return _numbers(self.name, cells)
        codes, values = distinct_cells(self.name, cells)
        exact = {level: code for code, level in enumerate(self.levels)}
        loose = {label_key(level): code for level, code in exact.items()}
        known = [exact.get(label_text(v), loose.get(label_key(v), self.other)) for v in values]
        encoded: Floats = np.array([*known, np.nan])[codes]
        return encoded

    @property
    def other(self) -> float:
        """The code of a level that is not listed: that of the pooled levels, or else NaN."""
        return len(self.levels) - 1 if self.pooled else np.nan

    def is_unlisted(self, codes: Floats) -> Bools:
        """Tell which encoded cells are missing values, or levels that are not listed by name."""
        return np.asarray(np.isnan(codes) | (codes == self.other))


@dataclass(frozen=True)
class Schema:
    """The columns of a table, in order."""

    columns: tuple[Column, ...]

    @classmethod
    def learn(
        cls, table: TableLike, categorical: Iterable[Any] | None = None
    ) -> tuple["Schema", Floats]:
        """Describe a table and encode it. The result may share its memory.

        Text and category columns are categories, and so are those that `categorical` picks out by
        name, by position or as a mask. The other kinds follow from the values, not the dtype, since
        one missing value turns a column of integers into floats.
        """
        if categorical is None and (matrix := _as_encoded(table)) is not None:
            return cls(_unnamed_columns(_number_kinds(matrix))), matrix
        names, cells = split_columns(table)
        forced = _positions(categorical, names)
        values = np.empty((len(cells[0]), len(names)))
        columns = []
        for position, (name, column) in enumerate(zip(names, cells, strict=True)):
            if position in forced or not holds_numbers(column):
                described, encoded = learn_category(name, column)
            else:
                encoded = _numbers(name, column)
                described = Column(name, number_kind(encoded))
            columns.append(described)
            values[:, position] = encoded
        return cls(tuple(columns)), values

    def encode(self, table: TableLike) -> Floats:
        """Encode a table that has these columns in this order. The result may share its memory."""
        if not self.is_category.any() and (matrix := _as_encoded(table)) is not None:
            return matrix
        _, cells = split_columns(table)
        values = np.empty((len(cells[0]), len(self.columns)))
        for position, (column, held) in enumerate(zip(self.columns, cells, strict=True)):
            values[:, position] = column.encode(held)
        return values

    def take(self, positions: Iterable[int]) -> "Schema":
        """Return the schema of some of the columns."""
        return Schema(tuple(self.columns[position] for position in positions))

    @property
    def names(self) -> list[str]:
        """The name of each column."""
        return [column.name for column in self.columns]

    @cached_property
    def is_category(self) -> Bools:
        """Whether each column is a category."""
        return np.array([column.kind is Kind.CATEGORY for column in self.columns], dtype=bool)

    @cached_property
    def level_counts(self) -> Ints:
        """The number of levels of each column, which is 0 for numbers."""
        return np.array([len(column.levels) for column in self.columns], dtype=np.int64)


def is_frame(table: TableLike) -> bool:
    """Tell a pandas or polars frame from an array."""
    if isinstance(table, np.ndarray):
        return False
    return isinstance(table, pd.DataFrame) or nw.dependencies.is_into_dataframe(table)


def as_cells(rows: TableLike) -> Array:
    """Return an array. NumPy on its own would turn the numbers beside any text into text."""
    cells = np.asarray(rows)
    return np.array(rows, dtype=object) if cells.dtype.kind == "U" else cells


def split_columns(table: TableLike) -> tuple[list[str], list[Any]]:
    """Return a table's column names (x0, x1, ... for an array) and its columns' cells."""
    if isinstance(table, pd.DataFrame):
        names = [str(name) for name in table.columns]
        cells = [column for _, column in table.items()]
    elif is_frame(table):
        frame = nw.from_native(table, eager_only=True)
        names, cells = list(frame.columns), [column.to_numpy() for column in frame.iter_columns()]
    else:
        matrix = table.toarray() if hasattr(table, "toarray") else np.asarray(table)
        if matrix.ndim != 2:
            raise EvenfoldError(f"Expected rows and columns, but got {matrix.ndim} dimensions.")
        names, cells = _default_names(matrix.shape[1]), list(matrix.T)
    if not names:
        raise EvenfoldError("The table has no columns.")
    return names, cells


def holds_numbers(cells: Any) -> bool:
    """Whether a column holds numbers, booleans or times, rather than text or categories."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return False
    if cells.dtype == object:
        return pd.api.types.infer_dtype(cells[pd.notna(cells)]) in _NUMBERS
    return bool(cells.dtype.kind in "fiubmM")


def number_kind(values: Floats) -> Kind:
    """Tell flags and counts from other numbers."""
    if _has_fraction(values[:_FIRST_ROWS]):
        return Kind.NUMERIC
    values = np.ascontiguousarray(values)
    if not len(values) or _has_fraction(values):
        return Kind.NUMERIC
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    if math.isnan(low):
        return Kind.NUMERIC
    if (low, high) in FLAG_CODINGS and (high - low < 2 or values.all()):  # -1/1 must skip 0.
        return Kind.FLAG
    return Kind.COUNT


def learn_category(name: str, cells: Any, order: Sequence[str] = ()) -> tuple[Column, Floats]:
    """Describe one column as a category, and encode it. The levels in `order` come first."""
    codes, values = distinct_cells(name, cells)
    texts = [label_text(value) for value in values]
    place = {label_key(level): at for at, level in enumerate(order)}
    alphabetical = sorted(set(texts), key=level_order)
    levels = tuple(sorted(alphabetical, key=lambda text: place.get(label_key(text), len(order))))
    position = {level: float(code) for code, level in enumerate(levels)}
    encoded = np.array([*(position[text] for text in texts), np.nan])[codes]
    return Column(name, Kind.CATEGORY, levels), encoded


def distinct_cells(name: str, cells: Any) -> tuple[Ints, Any]:
    """Return each cell's position among the different ones (-1 if it is missing), and those."""
    try:
        codes, values = pd.factorize(cells)
    except TypeError as error:
        message = f"Column {name!r} holds lists or the like. Give each value a column of its own."
        raise EvenfoldError(message) from error
    return codes, values


def _as_encoded(table: TableLike) -> Floats | None:
    """Return a matrix of numbers as floats, or None if a table must be read column by column."""
    if not isinstance(table, np.ndarray) or table.dtype.kind not in "fiub":
        return None
    if table.ndim != 2 or not table.shape[1]:
        return None
    values = np.ascontiguousarray(table, dtype=np.float64)
    return None if np.isinf(values).any() else values


def _has_fraction(values: Floats) -> Any:
    return (values > np.floor(values)).any(axis=0)


def _number_kinds(matrix: Floats) -> tuple[Kind, ...]:
    kinds = [Kind.NUMERIC] * matrix.shape[1]
    for position, measured in enumerate(_has_fraction(matrix[:_FIRST_ROWS]).tolist()):
        if not measured:
            kinds[position] = number_kind(matrix[:, position])
    return tuple(kinds)


# Folds and resamples of one matrix have the same columns, which are slow to build and frozen.
@lru_cache(maxsize=8)
def _unnamed_columns(kinds: tuple[Kind, ...]) -> tuple[Column, ...]:
    return tuple(map(Column, _default_names(len(kinds)), kinds))


def _default_names(columns: int) -> list[str]:
    return [f"x{position}" for position in range(columns)]


def _numbers(name: str, cells: Any) -> Floats:
    values: Array
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "fiub":
        values = np.ascontiguousarray(cells, dtype=np.float64)
    elif cells.dtype.kind in "mM":
        times = (pd.DatetimeIndex if cells.dtype.kind == "M" else pd.TimedeltaIndex)(cells)
        values = np.where(times.isna(), np.nan, times.as_unit("ms").asi8 / 1000)
    else:
        series = pd.Series(cells)
        values = pd.to_numeric(series, errors="coerce").to_numpy(np.float64, na_value=np.nan)
        if (unread := np.isnan(values) & series.notna().to_numpy()).any():
            row = int(unread.argmax())
            raise EvenfoldError(
                f"Column {name!r} should hold numbers, but row {row + 1} has "
                f"{str(series.iloc[row])!r}. Correct that cell, or leave it empty."
            )
    if (infinite := np.isinf(values)).any():
        raise EvenfoldError(
            f"Column {name!r} contains infinity in row {infinite.argmax() + 1}. "
            "Replace it with a number, or leave it empty."
        )
    return values


def _positions(picked: Iterable[Any] | None, names: Sequence[str]) -> set[int]:
    chosen = [] if picked is None else [picked] if isinstance(picked, str) else list(picked)
    if chosen and all(isinstance(item, bool | np.bool_) for item in chosen):
        if len(chosen) != len(names):
            raise EvenfoldError(
                f"The mask of categories has {len(chosen)} entries for {len(names)} columns."
            )
        return {position for position, item in enumerate(chosen) if item}
    positions = {
        names.index(find(item, names)) if isinstance(item, str) else item for item in chosen
    }
    if outside := [item for item in positions if not -len(names) <= item < len(names)]:
        raise EvenfoldError(f"There is no column {outside[0]} among {len(names)} columns.")
    return {int(position) % len(names) for position in positions}
