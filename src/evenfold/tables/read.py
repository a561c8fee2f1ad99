"""The one reader: tell a file's format from its content, and hand it on."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

import pandas as pd

from evenfold._core.files import PathLike, why_failed
from evenfold._core.limits import FILE_BYTES
from evenfold.errors import EvenfoldError, quoted_path
from evenfold.tables import arff, delimited, large, typed, workbooks
from evenfold.tables.frames import to_frame
from evenfold.tables.raw import ENCRYPTED, RawTable, Reading, texts
from evenfold.tables.totals import without_totals

_SIGNATURES = {
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "Parquet": rb"PAR1[\x00-\x1f]",
    "SPSS": rb"\$FL[23]",
    "SPSS portable": rb".{40}ASCII SPSS PORT FILE",
    "Stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01[\x00\x01]",
    "SAS": rb"\x00{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
    "compressed": rb"\x1f\x8b|BZh[1-9]1AY|\xfd7zXZ|7z\xbc\xaf|\x28\xb5\x2f\xfd|Rar!\x1a",
    "encrypted": rb"PARE[\x00-\x1f]|.{8}ENCRYPTEDSAV",
    "picture": (
        rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00|MM\x00\*|BM.{4}\x00{4}|RIFF.{4}WEBP"
        rb"|\x00.{3}ftyp|.{128}DICM"
    ),
}


def read_table(
    path: PathLike,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
    first_row: int | None = None,
    last_row: int | None = None,
    missing: Iterable[str | float] = (),
    not_missing: Iterable[str | float] = (),
    text: Iterable[str] = (),
    numeric: Iterable[str] = (),
    used: Iterable[str] = (),
    or_text: Iterable[str] = (),
    verbatim: Iterable[str] = (),
    date_order: str | None = None,
    keep_case: bool = False,
    value_labels: bool = True,
) -> pd.DataFrame:
    """Read a table as it was saved: CSV, Excel, OpenDocument, ARFF, SPSS, Stata, SAS or Parquet.

    The format is told from the content. Options left at None are worked out from the file; where
    it is ambiguous, the error names the place and the option that settles it.

    Parameters
    ----------
    path : str or path
        The file.
    sheet : str or int, optional
        A workbook's sheet, by name or counting from 1.
    encoding : str, optional
        Needed for text in anything but UTF-8, UTF-16 or Windows-1252.
    separator : str, optional
        One character, or "comma", "semicolon", "tab", "pipe" or "space".
    decimal : {".", ","}, optional
        The decimal mark; "point" and "comma" also do.
    header_row : int, optional
        The row of column names, counting from 1 as a spreadsheet does; 0 if there is none.
    first_row, last_row : int, optional
        The first and last rows of data, counted in the same way.
    missing : iterable of str or numbers
        More spellings of a missing value, or codes such as 999. "BMI=0" holds for one column.
    not_missing : iterable of str or numbers
        Spellings, such as "NA", that are values in this table.
    text : iterable of str
        Columns to keep as written, but for padding and missing values. Absent names are ignored.
    numeric : iterable of str
        Columns that must hold numbers, even with leading zeros. Absent names are ignored.
    used : iterable of str
        If given, the only columns that matter. Any other is kept as text rather than refused.
    or_text : iterable of str
        Columns that are kept as text rather than refused.
    verbatim : iterable of str
        Columns to which no rule applies, since a model will read their cells in its own way.
    date_order : {"dmy", "mdy", "ymd"}, optional
        How to read a date such as 01/02/03.
    keep_case : bool
        Whether the spellings of a level, such as Yes, yes and Y, stay apart.
    value_labels : bool
        Whether the labels in an SPSS or Stata file replace their codes.

    Returns
    -------
    pandas.DataFrame
        Columns of int64, float64, datetime64 or text, with NaN for missing values.
        `attrs["assumptions"]` holds a sentence for each thing assumed, and `notices_of` gives the
        same as notices.

    Raises
    ------
    EvenfoldError
        If the file is absent, damaged, ambiguous or past a limit.
    """
    reading = Reading(
        sheet=sheet,
        encoding=encoding,
        separator=separator,
        decimal=decimal,
        header_row=header_row,
        first_row=first_row,
        last_row=last_row,
        missing=texts(missing),
        not_missing=texts(not_missing),
        text=texts(text),
        numeric=texts(numeric),
        used=texts(used),
        or_text=texts(or_text),
        verbatim=texts(verbatim),
        date_order=date_order,
        keep_case=keep_case,
        value_labels=value_labels,
    )
    file = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises on "~$book.xlsx")
    try:
        return to_frame(_raw_table(file, reading), reading)
    except EvenfoldError as error:
        first, *others = (replace(notice, stops=True) for notice in error.notices)
        first = replace(first, text=f"Cannot read {quoted_path(path)}. {first.text}")
        raise EvenfoldError(first, *others) from error.__cause__
    except OSError as error:
        raise EvenfoldError(f"Cannot read {quoted_path(path)}: {why_failed(error)}") from error
    except MemoryError:
        raise EvenfoldError(f"There is not enough memory to read {quoted_path(path)}.") from None


def _raw_table(file: Path, reading: Reading) -> RawTable:
    _check_file(file)
    with file.open("rb") as stream:
        start = stream.read(132)
    kind = next((k for k, pattern in _SIGNATURES.items() if re.match(pattern, start, re.S)), "text")
    if kind == "compressed":
        raise EvenfoldError("The file is compressed. Unpack it first.")
    if kind == "picture":
        raise EvenfoldError("This is not a table, but a picture. Give the table's own file.")
    if kind == "encrypted":
        raise EvenfoldError(ENCRYPTED)
    if kind == "workbook":
        return without_totals(workbooks.read(file, reading), reading)
    rows = (reading.header_row, reading.first_row, reading.last_row)
    if kind != "text" and any(row is not None for row in rows):
        fact = f"The header, first and last rows that were given do not apply to {kind} files."
        reading.assume("rows_ignored", fact)
    if kind == "Parquet":
        return typed.read_parquet(file)
    if kind != "text":
        return typed.read_statistical(file, kind, reading)
    if not (table := large.read(file, reading)):
        text, _ = delimited.decode(file.read_bytes(), reading)
        if arff.is_arff(text):
            return arff.read(text, reading)
        table = delimited.read(text, reading)
    return without_totals(table, reading)


def _check_file(file: Path) -> None:
    if file.is_dir():
        raise EvenfoldError("It is a folder. Name one of the files in it.")
    if not file.exists():
        if not file.parent.is_dir():
            raise EvenfoldError(f"There is no folder {quoted_path(file.parent)}.")
        others = {other.name.casefold(): other for other in file.parent.iterdir()}
        nearest = get_close_matches(file.name.casefold(), others, n=1)
        advice = f" Did you mean {quoted_path(others[nearest[0]])}?" if nearest else ""
        raise EvenfoldError(f"There is no such file.{advice}")
    if not file.is_file():
        raise EvenfoldError("It is a pipe or a device. Save the table to a file first.")
    size = file.stat().st_size
    if not size:
        raise EvenfoldError("The file is empty.")
    FILE_BYTES.check(size, "The file")
