"""From raw names and cells to a frame, by the same rules whatever their source."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from evenfold._core.labels import label_text
from evenfold._core.schema import is_frame, split_columns
from evenfold._core.threads import thread_map
from evenfold._core.typing import TableLike
from evenfold.errors import EvenfoldError, listed
from evenfold.tables import dates, numbers
from evenfold.tables.cells import LONGEST_EXACT, Cells, unpadded
from evenfold.tables.columns import as_text, converted, is_clean_text, levels
from evenfold.tables.measures import StrayWordsError, narrowed
from evenfold.tables.raw import RawTable, Reading, picked, texts

_PLACE = re.compile(r" in (line|row) [0-9]+")
_MOST_PROBLEMS = 8
_ROWS_WORTH_THREADS = 100_000


def tidy(
    frame: TableLike,
    *,
    text: Iterable[str] = (),
    numeric: Iterable[str] = (),
    used: Iterable[str] = (),
    missing: Iterable[str | float] = (),
    not_missing: Iterable[str | float] = (),
    keep_case: bool = False,
) -> pd.DataFrame:
    """Apply the rules of `read_table` for cells and column names to a frame made in Python.

    Columns of numbers and dates pass through as they are, and categorical ones stay categorical.
    The choices with which `read_table` read a frame still hold, as they travel in its `attrs`.

    Parameters
    ----------
    frame : pandas or polars DataFrame
        The table, which is left untouched.
    text : iterable of str
        Columns to keep as written. Names that the frame lacks are ignored.
    numeric : iterable of str
        Columns that must hold numbers. Names that the frame lacks are ignored.
    used, missing, not_missing : iterables
        As for `read_table`.
    keep_case : bool
        Whether levels that differ only in case stay apart.

    Returns
    -------
    pandas.DataFrame
        The same rows under the same index. `attrs["assumptions"]` lists what was assumed.

    Examples
    --------
    >>> table = tidy(pd.DataFrame({" sex": ["F", "f ", "F"], "crp": ["<0.3", "12", "?"]}))
    >>> table["sex"].tolist(), table["crp"].tolist()
    (['F', 'F', 'F'], [0.3, 12.0, nan])
    """
    if not is_frame(frame):
        raise EvenfoldError(f"Expected a pandas or polars frame, but got {type(frame).__name__}.")
    is_pandas = isinstance(frame, pd.DataFrame)
    attrs = frame.attrs if is_pandas else {}
    earlier = attrs.get("reading", {})
    names, columns = split_columns(frame)
    forced = texts(numeric)
    # A column that has since been turned into numbers is no longer text.
    still_text = {n for n, c in zip(names, columns, strict=True) if c.dtype.kind == "O"}
    earlier_text = sorted(still_text.intersection(earlier.get("text", ())).difference(forced))
    reading = Reading(
        text=[*earlier_text, *texts(text)],
        numeric=forced,
        used=texts(used),
        decimal=earlier.get("decimal"),
        missing=list(dict.fromkeys([*earlier.get("missing", ()), *texts(missing)])),
        not_missing=list(dict.fromkeys([*earlier.get("not_missing", ()), *texts(not_missing)])),
        keep_case=keep_case or earlier.get("keep_case", False),
        assumptions=list(attrs.get("assumptions", ())),
    )
    if not is_pandas:
        dtypes = nw.from_native(frame, eager_only=True).schema.dtypes()
        columns = [
            pd.Series(column, dtype="category" if dtype in (nw.Categorical, nw.Enum) else None)
            for column, dtype in zip(columns, dtypes, strict=True)
        ]
    result = _assemble(RawTable(names, columns), reading, from_file=False)
    if is_pandas:
        result.index = frame.index
    result.attrs = {**attrs, **result.attrs}
    return result


def to_frame(table: RawTable, reading: Reading) -> pd.DataFrame:
    """Convert what was read from a file, leaving out unnamed columns that hold nothing of use."""
    return _assemble(table, reading, from_file=True)


def column_names(given: Sequence[object], *, escaped: bool = False) -> list[str]:
    """Spell each name without padding or line breaks; an unnamed column gets ""."""
    spelt = unpadded([label_text(name) for name in given], escaped=escaped)
    return [" ".join(name.split()) for name in spelt]


def unique_names(names: Sequence[str]) -> list[str]:
    """Name unnamed columns by their position, and number the repeats of a name."""
    taken = set(names)
    repeats: dict[str, int] = {}
    unique = []
    for position, name in enumerate(names, 1):
        base = candidate = name or f"column_{position}"
        if not name or name in repeats:
            while candidate in taken:
                repeats[base] = repeats.get(base, 1) + 1
                candidate = f"{base}_{repeats[base]}"
        repeats.setdefault(base, 1)
        taken.add(candidate)
        unique.append(candidate)
    return unique


def default_mark(table: RawTable, reading: Reading) -> str | None:
    """Return the decimal mark to take where a column does not show its own."""
    written = (column for column in table.columns if column.dtype.kind == "O")
    return reading.decimal or table.decimal or numbers.table_mark(written)


def _assemble(table: RawTable, reading: Reading, *, from_file: bool) -> pd.DataFrame:
    given = column_names(table.names, escaped=table.escaped)
    names = unique_names(given)
    table.decimal = default_mark(table, reading)
    numeric = picked(reading.numeric, names)
    text = picked(reading.text, names)
    roles = dict.fromkeys(table.categories, "category")
    roles |= dict.fromkeys(numeric, "numeric") | dict.fromkeys(text, "text")
    convert = _from_file if from_file else _from_python

    def attempt(position: int) -> tuple[Any, Reading]:
        own = reading.fresh().for_column(names[position])
        column, role = table.columns[position], roles.get(position)
        try:
            return convert(names[position], column, role, table, own), own
        except StrayWordsError as error:
            if reading.used and position not in picked(reading.used, names):
                return convert(names[position], column, "text", table, own), own
            return error, own

    threads = None if len(table.columns[0]) > _ROWS_WORTH_THREADS else 1
    columns = {}
    for name, (result, own) in zip(
        names, thread_map(attempt, range(len(names)), threads), strict=True
    ):
        columns[name] = result
        reading.adopt(own)
    if problems := [str(c) for c in columns.values() if isinstance(c, StrayWordsError)]:
        hidden = len(problems) - _MOST_PROBLEMS
        rest = [f"{hidden} more columns are like these."] if hidden > 0 else []
        raise EvenfoldError("\n".join(problems[:_MOST_PROBLEMS] + rest))
    if from_file and reading.header_row != 0:
        unnamed = [p for p, name in enumerate(given) if not name and p not in text | numeric]
        _drop_unnamed(columns, [names[position] for position in unnamed], reading)
    _note_names(given, names, columns, reading)
    for spelling in reading.missing:
        if (column := spelling.rpartition("=")[0]) and not picked([column], names):
            reading.assume(
                f"No column is called {column!r}, so {spelling!r} is a spelling (--missing)."
            )
    if spellings := sorted(reading.gap_spellings - {""}):
        reading.assume(f"Cells spelt {listed(spellings)} are missing (--not-missing).")
    frame = pd.DataFrame(columns, copy=False)
    said: dict[str, str] = {}
    for sentence in reading.assumptions:  # `tidy` finds in a row what was found in a line.
        said.setdefault(_PLACE.sub("", sentence), sentence)
    frame.attrs["assumptions"] = list(said.values())
    frame.attrs["reading"] = {
        "text": [name for p, name in enumerate(names) if p in text or p in table.categories],
        "decimal": reading.decimal,
        "missing": list(reading.missing),
        "not_missing": list(reading.not_missing),
        "keep_case": reading.keep_case,
    }
    return frame


def _from_file(name: str, column: Any, role: str | None, table: RawTable, reading: Reading) -> Any:
    kind = column.dtype.kind
    if role in (None, "numeric") and kind in "fiu" and isinstance(column.dtype, np.dtype):
        values = np.asarray(column)
        if kind == "f" or role or -LONGEST_EXACT < values.min() <= values.max() < LONGEST_EXACT:
            return narrowed(values, reading)
    if role is None and kind == "M":
        moments = pd.DatetimeIndex(column)
        return (moments.tz_convert(None) if moments.tz else moments).to_numpy().astype(dates.UNIT)
    if role != "numeric" and is_clean_text(name, column, table, reading, text=role == "text"):
        return column.array.copy()
    cells = Cells.of(name, column, table, reading)
    if role in ("text", "category"):
        return as_text(cells, merge=role == "category" and not reading.keep_case)
    return converted(cells, numeric=role == "numeric")


def _from_python(
    name: str, column: Any, role: str | None, table: RawTable, reading: Reading
) -> Any:
    kind = column.dtype.kind
    if kind in "fiu" and role != "text" and reading.missing:
        return _from_file(name, pd.Series(column).astype(float), role, table, reading)
    if (kind in "fiumM" and role != "text") or (kind == "b" and role == "numeric"):
        return column.array.copy()
    if not isinstance(column.dtype, pd.CategoricalDtype) or role == "numeric":
        return _from_file(name, column, role, table, reading)
    cells = Cells.of(name, column, table, reading)
    codes, distinct = pd.factorize(levels(cells, merge=role is None and not reading.keep_case))
    return pd.Categorical.from_codes(cells.spread(codes, -1), distinct, column.dtype.ordered)


def _drop_unnamed(columns: dict[str, Any], unnamed: list[str], reading: Reading) -> None:
    if empty := [name for name in unnamed if pd.isna(columns[name]).all()]:
        reading.assume(f"Left out {listed(empty)}: no name and no values (--text keeps one).")
    for name in empty:
        del columns[name]
    if len(columns) > 1 and (first := next(iter(columns))) in unnamed:
        values = columns[first]
        if values.dtype.kind == "i" and pd.Index(values).is_unique:
            del columns[first]
            reading.assume(f"Left out the unnamed row numbers (--text {first} keeps them).")
    if not columns:
        raise EvenfoldError("The table has no columns.")


def _note_names(
    given: list[str], names: list[str], columns: dict[str, Any], reading: Reading
) -> None:
    changed = [(old, new) for old, new in zip(given, names, strict=True) if old != new]
    if repeated := [new for old, new in changed if old]:
        reading.assume(f"Repeated column names became {listed(repeated)} (--header-row).")
    unnamed = [new for old, new in changed if not old and new in columns]
    if unnamed and reading.header_row != 0:
        reading.assume(f"Columns with no name are called {listed(unnamed)} (--header-row).")
