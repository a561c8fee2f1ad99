"""Read the user's table as floats, and write a plan back as the same kind of table.

Real rows, and every new cell that equals a parent's, are taken from the user's own table and never
pass through floats.
"""

from collections.abc import Sized
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse

from evenfold._core import limits
from evenfold._core.schema import Schema, as_cells, is_frame, split_columns
from evenfold._core.typing import Array, Bools, Floats, Ints, TableLike
from evenfold.errors import EvenfoldError
from evenfold.sampling.parameters import Categories
from evenfold.sampling.plan import Plan


class Encoded(NamedTuple):
    """A table as floats, with the number of levels of each column and which columns are times."""

    values: Floats
    level_counts: Ints
    is_time: Bools


def as_table(X: TableLike) -> TableLike:
    """Return a frame, a sparse matrix or a two-dimensional array, of a size that can be taken."""
    if not (type(X) is np.ndarray or sparse.issparse(X) or is_frame(X)):
        X = as_cells(X)
    if len(X.shape) != 2:
        raise EvenfoldError(
            f"Expected rows and columns, but X has {len(X.shape)} dimensions. "
            "For a single column, use X.reshape(-1, 1)."
        )
    rows, columns = X.shape
    if not rows or not columns:
        raise EvenfoldError(f"The table has no {'columns' if rows else 'rows'}.")
    limits.CELLS.check(rows * columns, "The table")
    return X


def encode(X: TableLike, categorical: Categories) -> Encoded:
    """Encode what `as_table` returned."""
    X = X.toarray() if sparse.issparse(X) else X
    nothing = np.zeros(X.shape[1], dtype=np.int64)
    unmarked = categorical is None or (isinstance(categorical, Sized) and not len(categorical))
    plain = _is_plain(X)
    if plain and unmarked:
        cells = X.to_numpy(np.float64) if isinstance(X, pd.DataFrame) else X
        # Numba would compile each kernel again for a read-only array.
        values = np.require(cells, np.float64, ["C", "W"])
        if not np.isinf(values).any():
            return Encoded(values, nothing, nothing > 0)
    schema, values = Schema.learn(X, categorical)
    if plain:
        return Encoded(values, schema.level_counts, nothing > 0)
    dtypes = X.dtypes if isinstance(X, pd.DataFrame) else [c.dtype for c in split_columns(X)[1]]
    is_time = np.array([dtype.kind in "mM" for dtype in dtypes])
    return Encoded(values, schema.level_counts, is_time)


def leave_unread(X: TableLike) -> Encoded:
    """Stand in for `encode` where only the labels matter, so that a sparse table stays sparse."""
    if not sparse.issparse(X) or np.isinf(X.tocoo().data).any():
        encode(X, None)  # For its refusals, which are the same for every sampler.
    return encode(np.zeros((X.shape[0], 1)), None)


def write_table(X: TableLike, encoded: Encoded, plan: Plan, n_jobs: int | None) -> TableLike:
    """Return the rows of a plan in the container and dtypes of `X`."""
    if isinstance(X, pd.DataFrame):
        return _write_pandas(X, encoded, plan, n_jobs)
    if isinstance(X, np.ndarray):
        return _write_array(X, encoded, plan, n_jobs)
    if sparse.issparse(X) and plan.new.values is None:
        return X.tocsr()[plan.source].asformat(X.format)
    if sparse.issparse(X):
        return type(X)(_write_array(X.toarray(), encoded, plan, n_jobs))
    return _write_frame(nw.from_native(X, eager_only=True), encoded, plan).to_native()


def take_rows(data: Any, rows: Ints, index: Any = None) -> Any:
    """Take rows of a target, weights or groups; a pandas result gets `index` if one is given."""
    if isinstance(data, pd.Series | pd.DataFrame):
        return data.take(rows) if index is None else data.take(rows).set_axis(index)
    if isinstance(data, list | tuple):
        return [data[row] for row in rows.tolist()]
    return data[rows] if hasattr(data, "shape") else np.asarray(data)[rows]


def extend_index(index: Any, plan: Plan) -> Any:
    """Label the output rows: real rows as they were, and new rows afresh where the type allows."""
    added = len(plan.new.seeds)
    if added and index.dtype.kind in "iu" and int(index.max()) + added < 2**63 - 1:
        start = int(index.max()) + 1
        fresh = pd.RangeIndex(start, start + added, name=index.name)
    elif added and index.inferred_type == "string":
        names = [f"synthetic-{len(index) + row}" for row in range(added)]
        fresh = pd.Index(names, dtype=index.dtype, name=index.name)
    else:
        return index.take(plan.source)
    return (index if len(plan.kept) == len(index) else index.take(plan.kept)).append(fresh)


def _is_plain(X: TableLike) -> bool:
    """Whether all of an array or a pandas frame is in NumPy's dtypes for numbers."""
    dtypes = set(X.dtypes) if isinstance(X, pd.DataFrame) else {getattr(X, "dtype", None)}
    return all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes)


def _trace_column(encoded: Encoded, plan: Plan, column: int) -> tuple[Ints, Floats]:
    """Return where each output cell is, in the input column followed by the numbers returned."""
    seeds, partners, values = plan.new
    assert values is not None
    held, new = encoded.values[:, column], values[:, column]
    donors = np.where((held[partners] == new) & (partners >= 0), partners, -1)
    donors = np.where((held[seeds] == new) | np.isnan(new), seeds, donors)
    unmatched = np.flatnonzero(donors < 0)
    computed = new[unmatched]
    if encoded.level_counts[column]:
        # A level that the neighbours voted for, which neither parent has.
        holders = np.empty(encoded.level_counts[column] + 1, dtype=np.int64)
        holders[np.fmax(held, -1).astype(np.int64)] = np.arange(len(held))
        donors[unmatched], computed = holders[computed.astype(np.int64)], computed[:0]
    else:
        donors[unmatched] = len(held) + np.arange(len(unmatched))
    return np.concatenate([plan.kept, donors]), computed


def _cast(numbers: Floats, dtype: np.dtype[Any]) -> Array:
    if dtype.kind in "iu":
        # As a float, the largest 64-bit integer rounds up to one that does not fit.
        largest = np.iinfo(dtype).max
        numbers = np.minimum(numbers, largest - (largest >> 53))
    elif dtype.kind == "O" and (numbers == np.floor(numbers)).all():
        return np.array([int(number) for number in numbers], dtype=object)
    return numbers.astype(dtype)


def _write_cells(cells: Array, rows: Ints, computed: Floats) -> Array:
    if len(computed):
        cells = np.concatenate([cells, _cast(computed, cells.dtype)])
    return cells.take(rows)


def _write_array(X: Array, encoded: Encoded, plan: Plan, n_jobs: int | None) -> Array:
    X = np.ascontiguousarray(X)
    if plan.new.values is None:
        return plan.stack(X, n_jobs)
    if X.dtype.kind == "f":
        table, traced = plan.stack(X, n_jobs), np.flatnonzero(encoded.level_counts)
    else:
        table, traced = X.take(plan.source, axis=0), np.arange(X.shape[1])
    for column in traced.tolist():
        table[:, column] = _write_cells(X[:, column], *_trace_column(encoded, plan, column))
    return table


def _write_pandas(
    X: pd.DataFrame, encoded: Encoded, plan: Plan, n_jobs: int | None
) -> pd.DataFrame:
    index = extend_index(X.index, plan)
    if plan.new.values is None:
        return take_rows(X, plan.source, index)
    # Columns of plain floats need no tracing, and are much quicker to write all at once.
    floats = plan.stack(encoded.values, n_jobs)
    traced = [
        position
        for position, dtype in enumerate(X.dtypes)
        if dtype != np.float64 or encoded.level_counts[position]
    ]
    if traced:
        columns = dict(enumerate(floats.T.copy()))
        for position in traced:
            rows, computed = _trace_column(encoded, plan, position)
            columns[position] = _write_series(X.iloc[:, position], rows, computed)
    table = pd.DataFrame(columns if traced else floats, copy=False)
    table.index, table.columns, table.attrs = index, X.columns, X.attrs
    return table


def _write_series(column: pd.Series, rows: Ints, computed: Floats) -> Any:
    if isinstance(column.dtype, np.dtype):
        cells = _write_cells(column.to_numpy(), rows, computed)
        # Left to itself, pandas would infer another dtype for objects.
        return pd.Series(cells, dtype=object) if column.dtype == object else cells
    if len(computed):
        column = pd.concat([column, pd.Series(computed).astype(column.dtype)])
    return column.array.take(rows)


def _write_frame(X: nw.DataFrame[Any], encoded: Encoded, plan: Plan) -> nw.DataFrame[Any]:
    if plan.new.values is None:
        return X[plan.source]
    columns = []
    for position, column in enumerate(X.iter_columns()):
        rows, computed = _trace_column(encoded, plan, position)
        if len(computed):
            extra = nw.new_series(column.name, computed, backend=X.implementation)
            parts = [column.to_frame(), extra.cast(column.dtype).to_frame()]
            column = nw.concat(parts).get_column(column.name)
        columns.append(column[rows].to_frame())
    return nw.concat(columns, how="horizontal")
