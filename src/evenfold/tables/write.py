"""Writing CSV that a spreadsheet shows as it is, and never runs."""

import os
import re
from collections.abc import Iterator
from typing import TextIO

import numpy as np
import pandas as pd

from evenfold._core.files import PathLike, replacing
from evenfold.tables.numbers import PLAIN

# Text that starts with apostrophes gets one more, so that reading can always take one off.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[-=+@\uff1d\uff0b\uff0d\uff20])")
_HARMLESS = re.compile(rf"{PLAIN}|[-+]+")
_FORCED_TEXT = re.compile(r'="([^"]*)"')
_NEEDS_QUOTES = re.compile(r'[,;|"\t\r\n]')
_BLOCK_CELLS = 500_000


def write_csv(frame: pd.DataFrame, destination: PathLike | TextIO) -> None:
    """Write a table as comma-separated UTF-8, without its index.

    Text that a spreadsheet would run as a formula gets an apostrophe in front, which `read_table`
    takes off again. Numbers keep every digit. A file that is not plain ASCII starts with the
    byte-order mark by which Excel knows UTF-8.

    Parameters
    ----------
    frame : pandas.DataFrame
        The table.
    destination : path or text stream
        A file, which is replaced whole or not at all, or an open stream such as `sys.stdout`.

    Examples
    --------
    >>> import sys
    >>> write_csv(pd.DataFrame({"note": ["=1+1", "-1"], "change": [-0.5, None]}), sys.stdout)
    note,change
    '=1+1,-0.5
    -1,
    """
    if not isinstance(destination, str | os.PathLike):
        destination.writelines(_blocks(frame))
        return
    encoding = "utf-8" if _is_ascii(frame) else "utf-8-sig"
    with (
        replacing(destination) as draft,
        draft.open("w", encoding=encoding, errors="backslashreplace", newline="") as stream,
    ):
        stream.writelines(_blocks(frame))


def unescaped(text: str) -> str:
    """Take off what marks a cell as text for a spreadsheet: an apostrophe, or ="007"."""
    if text.startswith("'") and _FORMULA.match(text):
        return text[1:]
    forced = _FORCED_TEXT.fullmatch(text)
    return forced[1] if forced else text


def _is_ascii(frame: pd.DataFrame) -> bool:
    written = (column.unique() for _, column in frame.items() if column.dtype.kind not in "fiubmM")
    return all("".join(map(str, cells.tolist())).isascii() for cells in (frame.columns, *written))


def _blocks(frame: pd.DataFrame) -> Iterator[str]:
    names = [_field(name) for name in frame.columns]
    if names and names[0].startswith("ID"):
        names[0] = f'"{names[0]}"'  # Or Excel takes the file for the SYLK format.
    yield ",".join(names) + "\n"
    empty = "," * (len(names) - 1)
    step = max(1, _BLOCK_CELLS // max(1, len(names)))
    with_time = [_has_time(column) for _, column in frame.items()]
    for start in range(0, len(frame), step):
        block = frame.iloc[start : start + step]
        columns = [
            _fields(c, timed) for (_, c), timed in zip(block.items(), with_time, strict=True)
        ]
        lines = list(map(",".join, zip(*columns, strict=True)))
        if empty in lines:  # Readers skip a row with nothing in it.
            lines = [f"NA{line}" if line == empty else line for line in lines]
        yield "\n".join([*lines, ""])


def _has_time(column: pd.Series) -> bool:
    if not pd.api.types.is_datetime64_any_dtype(column.dtype):
        return True
    return column.dt.tz is not None or bool((column.dt.normalize() < column).any())


def _fields(column: pd.Series, with_time: bool) -> list[str]:
    if column.dtype == object:  # Hashing would take True for 1, and cannot take a list.
        column = column.map(str, na_action="ignore")
    codes, distinct = pd.factorize(column.to_numpy() if column.dtype == np.float32 else column)
    if column.dtype == np.float32:
        spelt = list(map(str, distinct))
    elif column.dtype.kind in "fiub":
        spelt = list(map(str, distinct.tolist()))
    else:
        spelt = list(map(_field, distinct.tolist() if with_time else distinct.date))
    fields: list[str] = np.array([*spelt, ""], dtype=object)[codes].tolist()
    return fields


def _field(cell: object) -> str:
    text = str(cell)
    if _FORMULA.match(text) and not _HARMLESS.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
