"""Check a search's arguments, and bring them to the types that the kernels are compiled for."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from evenfold._core.typing import Array, Floats, Ints, TableLike
from evenfold.errors import EvenfoldError

_SAFE_EXPONENT = 505  # Values within 2 ** ±505 have squares that float64 can hold and sum.
_HEADROOM = 20


def as_matrix(table: TableLike, name: str) -> Floats:
    """Return a table of finite numbers as a float64 matrix."""
    try:
        cells = np.asarray(table.toarray() if hasattr(table, "toarray") else table)
    except ValueError as error:
        raise EvenfoldError(f"The rows of {name} must all have the same length.") from error
    if cells.ndim != 2 or not cells.shape[1]:
        raise EvenfoldError(
            f"{name} must have rows and at least one column, but its shape is {cells.shape}."
        )
    if cells.dtype.kind not in "fiub":
        cells = np.asarray(table, dtype=object) if isinstance(table, list) else cells
        numeric = np.vectorize(lambda cell: isinstance(cell, Real | np.bool_), otypes=[bool])(cells)
        _require(numeric & (cells.dtype == object), cells, table, name, "Encode or impute it")
    matrix: Floats = np.ascontiguousarray(cells, np.float64)
    if not matrix.flags.behaved:  # Numba would compile again for a read-only or unaligned array.
        matrix = matrix.copy()
    _require(np.isfinite(matrix), matrix, table, name, "Impute NaN and replace infinity")
    return matrix


def check_k(k: Any) -> int:
    """Return the number of neighbours."""
    if isinstance(k, bool) or not isinstance(k, Integral) or k < 1:
        raise EvenfoldError(f"k must be a whole number of at least 1, not {k!r}.")
    return int(k)


def as_rows(rows: Any, count: int) -> Ints:
    """Return row indices; None means all."""
    if rows is None:
        return np.arange(count, dtype=np.int64)
    indices = np.asarray(rows)
    if indices.ndim != 1 or (len(indices) and indices.dtype.kind not in "iu"):
        raise EvenfoldError("rows must be a list of row indices. For a mask, use np.flatnonzero.")
    if len(outside := indices[(indices < 0) | (indices >= count)]):
        raise EvenfoldError(f"rows holds {outside[0]}, but X has only rows 0 to {count - 1}.")
    return indices.astype(np.int64)


def as_keys(tie_break: Any, count: int) -> Array:
    """Return a uint64 for each row."""
    if tie_break is None:
        return np.zeros(count, np.uint64)
    keys = _per_row(tie_break, count, "tie_break")
    if count and (keys.dtype.kind not in "iu" or keys.min() < 0):
        raise EvenfoldError("tie_break must hold whole numbers, none negative, such as uint64.")
    return keys.astype(np.uint64, copy=False)


def as_classes(labels: Any, count: int) -> Ints:
    """Return a number from 0 for each row's label."""
    classes: Ints = pd.factorize(_per_row(labels, count, "labels"))[0]
    if (classes < 0).any():
        raise EvenfoldError(f"labels is missing in row {classes.argmin() + 1}. Leave that row out.")
    return classes


def rescuing_exponent(X: Floats) -> int:
    """Return the power of two that keeps X's squares within float64; for most tables, 0."""
    largest = math.frexp(max(X.max(), -X.min()))[1]
    if largest <= _SAFE_EXPONENT:
        return -largest if largest < -_SAFE_EXPONENT else 0
    # Shrinking pushes small differences towards underflow, so a huge offset or outlier is no
    # reason for it: only a typical gap between rows is.
    gaps = np.abs(np.diff(X[:: len(X) // 1000 + 1] / 2, axis=0)).max(axis=1)
    gaps = np.sort(gaps[gaps > 0])
    typical = math.frexp(gaps[len(gaps) // 2])[1] if len(gaps) else 0
    return _SAFE_EXPONENT - _HEADROOM - typical if typical > _SAFE_EXPONENT else 0


def _per_row(values: Any, count: int, name: str) -> Array:
    array = np.asarray(values)
    if array.shape != (count,):
        raise EvenfoldError(
            f"{name} needs one value for each of the {count} rows, but has shape {array.shape}."
        )
    return array


def _require(good: Array, cells: Array, table: TableLike, name: str, advice: str) -> None:
    if not good.all():
        row, column = np.unravel_index(good.argmin(), good.shape)
        label = str(table.columns[int(column)]) if hasattr(table, "columns") else int(column)
        raise EvenfoldError(
            f"{name} must hold finite numbers, but row {row + 1} of column {label!r} is "
            f"{str(cells[row, column])!r}. {advice} first."
        )
