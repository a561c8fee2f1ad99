"""From raw names and cells to a frame, by the same rules whatever their source."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from evenfold._core.limits import LONG_TABLE
from evenfold._core.schema import is_frame
from evenfold._core.typing import TableLike
from evenfold.errors import EvenfoldError, Notice, listed, remedy
from evenfold.tables.cells import LONGEST_EXACT
from evenfold.tables.conventions import ColumnConvention, Form, scope
from evenfold.tables.conversion import Converted, convert
from evenfold.tables.fingerprint import Fingerprint
from evenfold.tables.joining import ReadFrame
from evenfold.tables.measures import FEW_LEVELS, missing_codes
from evenfold.tables.memory import Memory, memory_of, remember
from evenfold.tables.names import column_names, unique_names
from evenfold.tables.raw import RawTable, Reading, on_reading, picked, texts

_MANY_COLUMNS = 100
_WHERE = "Options for reading go to read_table or tidy, whose result a study then takes."
_COPIES_ON_WRITE = not pd.__version__.startswith("2.")


def tidy(
    frame: TableLike,
    *,
    text: Iterable[str] = (),
    numeric: Iterable[str] = (),
    used: Iterable[str] = (),
    or_text: Iterable[str] = (),
    missing: Iterable[str | float] = (),
    not_missing: Iterable[str | float] = (),
    decimal: str | None = None,
    date_order: str | None = None,
    keep_case: bool = False,
) -> pd.DataFrame:
    """Apply the rules of `read_table` for cells and column names to a frame made in Python.

    Columns of numbers and dates pass through as they are, and categorical ones stay categorical.
    The choices with which `read_table` read a frame still hold, and nothing is said of it twice.

    Parameters
    ----------
    frame : pandas or polars DataFrame
        The table, which is left untouched.
    text : iterable of str
        Columns to keep as written. Names that the frame lacks are ignored.
    numeric : iterable of str
        Columns that must hold numbers. Names that the frame lacks are ignored.
    used, or_text, missing, not_missing, decimal, date_order
        As for `read_table`.
    keep_case : bool
        Whether the spellings of a level, such as Yes, yes and Y, stay apart.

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
    plain = as_pandas(frame)
    given = column_names(plain.columns)
    names = unique_names(given)
    plain = plain.set_axis(names, axis=1)
    memory = memory_of(plain)
    attrs, plain.attrs = plain.attrs, {}
    earlier = memory.options
    # A column that has since been turned into numbers is no longer text.
    worded = {name for name, dtype in zip(names, plain.dtypes, strict=True) if dtype.kind == "O"}
    still_text = sorted(worded.intersection(earlier.get("text", ())).difference(texts(numeric)))
    reading = Reading(
        text=[*still_text, *texts(text)],
        numeric=texts(numeric),
        used=texts(used),
        or_text=texts(or_text),
        decimal=decimal or earlier.get("decimal"),
        date_order=date_order or earlier.get("date_order"),
        missing=list(dict.fromkeys([*earlier.get("missing", ()), *texts(missing)])),
        not_missing=list(dict.fromkeys([*earlier.get("not_missing", ()), *texts(not_missing)])),
        keep_case=keep_case or earlier.get("keep_case", False),
    )
    unread = _unread(plain, reading, memory)
    table = RawTable(unread, [plain[name] for name in unread])
    try:
        result = convert(table, unread, reading, earlier=memory.conventions, taken=names)
    except EvenfoldError as error:
        raise EvenfoldError(*error.notices, _WHERE) from None
    _note_names(given, names, names, reading)
    _note_codes([name for name in unread if name in worded], plain, result, reading)
    order = [new for name in names for new in result.became.get(name, [name])]
    if unread:
        parts = [plain.drop(columns=unread).reset_index(drop=True), pd.DataFrame(result.columns)]
        tidied = pd.concat(parts, axis=1)[order].set_axis(plain.index)
    else:
        # Where pandas copies on writing, a long table need not be copied before that.
        tidied = plain.copy(deep=len(plain) < LONG_TABLE or not _COPIES_ON_WRITE)
    remember(tidied, _extended(memory, tidied, result, reading, names))
    tidied.attrs = {**attrs, **tidied.attrs}
    return tidied


def to_frame(table: RawTable, reading: Reading) -> pd.DataFrame:
    """Convert what was read from a file, leaving out unnamed columns that hold nothing of use."""
    given = column_names(table.names, escaped=table.escaped)
    names = unique_names(given)
    result = convert(table, names, reading)
    columns = result.columns
    if reading.header_row != 0:
        asked = picked([*reading.text, *reading.numeric, *reading.verbatim], names)
        unnamed = [names[p] for p, name in enumerate(given) if not name and p not in asked]
        _drop_unnamed(columns, [name for name in unnamed if name in columns], reading)
    _note_names(given, names, list(columns), reading)
    # A copy gathers the columns into a few blocks, without which pandas is slow on a wide table.
    frame = ReadFrame(columns, copy=len(columns) > _MANY_COLUMNS)
    skipped = [row for count, row in enumerate(table.skipped) if row - count < len(frame)]
    memory = Memory(
        separator=table.separator,
        rows=len(frame),
        skipped=skipped,
        file_rows=table.file_rows,
        fingerprint=Fingerprint.of(frame),
    )
    remember(frame, _extended(memory, frame, result, reading, names))
    return frame


def as_pandas(frame: TableLike) -> pd.DataFrame:
    """Return a pandas frame as it is, and a polars frame as a pandas one."""
    if not is_frame(frame):
        raise EvenfoldError(f"Expected a pandas or polars frame, but got {type(frame).__name__}.")
    if not isinstance(frame, pd.DataFrame):
        columns = nw.from_native(frame, eager_only=True).iter_columns()
        frame = pd.DataFrame({column.name: _from_polars(column) for column in columns})
    if not frame.shape[1]:
        raise EvenfoldError("The table has no columns.")
    return frame


def _from_polars(column: Any) -> Any:
    values = column.to_numpy()
    if column.dtype in (nw.Categorical, nw.Enum):
        return pd.Categorical(values)
    # A null makes floats of integers, which cannot hold a long identifier.
    if (
        column.dtype.is_integer()
        and values.dtype.kind == "f"
        and (abs(values) >= LONGEST_EXACT).any()
    ):
        return pd.Series(column.to_list(), dtype=object)
    return values


def _unread(frame: pd.DataFrame, reading: Reading, memory: Memory) -> list[str]:
    """Name the columns that a rule could change: not clean numbers, nor text that was just read."""
    names = list(frame.columns)
    text, numeric = picked(reading.text, names), picked(reading.numeric, names)
    kinds = [dtype.kind for dtype in frame.dtypes]
    coded = set()
    if codes := missing_codes([scope(spelling)[1] for spelling in reading.missing]):
        figures = frame.loc[:, [kind in "fiu" for kind in kinds]]
        coded = set(figures.columns[figures.isin(codes).any()])
    options = _options(reading, [])
    same_rules = all(memory.options.get(key) == options[key] for key in options if key != "text")

    def is_unread(position: int, name: str) -> bool:
        if kinds[position] in "fiuM":
            return position in text or name in coded
        if position in numeric:
            return bool(kinds[position] != "b")
        settled = memory.settled.get(name) if same_rules else None
        return settled is None or not settled.equals(frame[name].array)

    return [name for position, name in enumerate(names) if is_unread(position, name)]


def _options(reading: Reading, names: Sequence[str]) -> dict[str, Any]:
    return {
        "text": [names[position] for position in sorted(picked(reading.text, names))],
        "decimal": reading.decimal,
        "date_order": reading.date_order,
        "missing": list(reading.missing),
        "not_missing": list(reading.not_missing),
        "keep_case": reading.keep_case,
    }


def _extended(
    memory: Memory, frame: pd.DataFrame, result: Converted, reading: Reading, names: list[str]
) -> Memory:
    """Add one reading to a memory, saying nothing that was already said of a column."""
    sources = (convention.source for convention in memory.conventions.values())
    _note_missing(reading, [*names, *sources, *reading.used], memory)
    said = list(memory.notices)
    dated = frame.columns[[dtype.kind == "M" for dtype in frame.dtypes]]
    conventions = {n: ColumnConvention(n, Form.DATE) for n in dated if n not in memory.conventions}
    conventions |= result.conventions
    settled = dict(memory.settled)
    verbatim = {names[position] for position in picked(reading.verbatim, names)}
    for name, column in result.columns.items():
        if column.dtype.kind == "O" and name not in verbatim and name in frame:
            settled[name] = frame[name].array.copy()
        elif name in memory.settled:  # What was said of it as text no longer holds.
            said = [notice for notice in said if notice.columns != (name,)]
            continue
        if name in memory.conventions:
            conventions.pop(name, None)
    subjects = set(map(_subject, said))
    said += [n for n in dict.fromkeys(reading.notices) if _subject(n) not in subjects]
    return replace(
        memory,
        options=_options(reading, names),
        notices=said,
        conventions={**memory.conventions, **conventions},
        rare=sorted(reading.rare_spellings.union(memory.rare)),
        originals={**result.originals, **memory.originals},
        settled=settled,
    )


def _subject(notice: Notice) -> tuple[object, ...]:
    return notice.code, notice.columns or notice.text


def _note_missing(reading: Reading, names: list[str], memory: Memory) -> None:
    given = (
        scope(text)[0] for text in reading.missing if text not in memory.options.get("missing", ())
    )
    if absent := [
        column for column in dict.fromkeys(given) if column and not picked([column], names)
    ]:
        reading.assume(
            "missing_column",
            "A spelling of missing that has an equals sign names no column, and is taken whole.",
            detail=f"No column is called {listed(absent)}.",
        )
    if spellings := sorted(reading.missing_spellings - {""}):
        way = remedy("for any that is a value", not_missing=None)
        fact = f"Cells spelt {listed(spellings)} are missing."
        reading.assume("missing_spellings", fact, way, values=spellings)


def _drop_unnamed(columns: dict[str, Any], unnamed: list[str], reading: Reading) -> None:
    if empty := [name for name in unnamed if pd.isna(columns[name]).all()]:
        fact = f"Left out {listed(empty)}: no name and no values."
        way = on_reading("to keep one", text=None)
        reading.assume("empty_unnamed", fact, way, columns=empty)
    for name in empty:
        del columns[name]
    if len(columns) > 1 and (first := next(iter(columns))) in unnamed:
        values = columns[first]
        if values.dtype.kind == "i" and len(np.unique(values)) == len(values):
            del columns[first]
            way = on_reading("to keep them", text=first)
            reading.assume("row_numbers", "Left out the unnamed row numbers.", way)
    if not columns:
        raise EvenfoldError("The table has no columns.")


def _note_codes(
    worded: list[str], frame: pd.DataFrame, result: Converted, reading: Reading
) -> None:
    """Say so if text that could be a category's codes became numbers.

    A frame that has lost its memory no longer says which columns were to stay text.
    """
    explained = {name for notice in reading.notices for name in notice.columns}
    forced = {worded[position] for position in picked(reading.numeric, worded)}
    for name in worded:
        made = result.columns.get(name)
        if made is None or made.dtype.kind not in "fi" or name in explained | forced:
            continue
        known = made[~np.isnan(made)]
        # Two values give the same model as numbers or as levels.
        are_few = 2 < len(np.unique(known)) <= min(FEW_LEVELS, len(known) / 2)
        if are_few and pd.api.types.infer_dtype(frame[name]) == "string":
            fact = f"Column {name!r} holds text with few values, and is read as numbers."
            way = on_reading("if they are codes", text=name)
            reading.assume("text_as_numbers", fact, way, columns=[name])


def _note_names(given: list[str], names: list[str], kept: list[str], reading: Reading) -> None:
    changed = [(old, new) for old, new in zip(given, names, strict=True) if old != new]
    if repeated := [new for old, new in changed if old]:
        fact = f"Repeated column names became {listed(repeated)}."
        reading.assume("repeated_names", fact, columns=repeated)
    unnamed = [new for old, new in changed if not old and new in kept]
    if unnamed and reading.header_row != 0:
        fact = f"Columns with no name are called {listed(unnamed)}."
        reading.assume("unnamed", fact, columns=unnamed)
