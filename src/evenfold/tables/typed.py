"""SPSS, Stata, SAS and Parquet files, whose columns have names and types of their own."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evenfold._core.labels import label_key, label_text
from evenfold._core.limits import UNPACKED_BYTES
from evenfold.errors import EvenfoldError, listed
from evenfold.tables import gaps
from evenfold.tables.raw import RawTable, Reading, check_size, damage_reported, picked

_GAP_LABELS = gaps.ALL - {"none"} | {"refused", "don't know", "no answer"}
_READERS = {
    "SPSS": "read_sav",
    "SPSS portable": "read_por",
    "Stata": "read_dta",
    "SAS": "read_sas7bdat",
    "SAS transport": "read_xport",
}


def read_parquet(path: Path) -> RawTable:
    """Read a Parquet file. A pandas index is a column if it has a name."""
    with damage_reported("Parquet"), path.open("rb") as stream:
        from pyarrow import parquet

        file = parquet.ParquetFile(stream)
        described = file.metadata
        check_size(described.num_rows, described.num_columns)
        groups = map(described.row_group, range(described.num_row_groups))
        UNPACKED_BYTES.check(sum(group.total_byte_size for group in groups), "The file")
        table = file.read()
        table = table.drop_columns(
            [n for n in table.column_names if n.startswith("__index_level_")]
        )
        columns = [column.to_pandas(integer_object_nulls=True) for column in table.columns]
    _refuse_empty(table.num_rows)
    return RawTable(
        table.column_names,
        [_widened(column) if column.dtype == np.float32 else column for column in columns],
        categories={
            position
            for position, column in enumerate(columns)
            if isinstance(column.dtype, pd.CategoricalDtype) and len(column.dtype.categories) > 2
        },
    )


def read_statistical(path: Path, kind: str, reading: Reading) -> RawTable:
    """Read a file of a statistics package, with its value labels and declared missing values."""
    with damage_reported(kind):
        import pyreadstat

        reader = getattr(pyreadstat, _READERS[kind])
        options: dict[str, Any] = {"encoding": reading.encoding} if reading.encoding else {}
        if kind == "SPSS":
            options["user_missing"] = True
        _, described = reader(path, metadataonly=True, **options)
        check_size(described.number_rows or 0, described.number_columns)
        # Room is made for the declared rows, and no compression is as good as this.
        if (described.number_rows or 0) * described.number_columns > 1000 * path.stat().st_size:
            raise ValueError("it declares more rows than it holds")
        if kind == "SAS transport" and path.stat().st_size % 80:  # Its records are 80 bytes long.
            raise ValueError("it is cut short")
        frame, described = reader(path, **options)
    _refuse_empty(len(frame))
    names = list(frame.columns)
    text, numeric = picked(reading.text, names), picked(reading.numeric, names)
    columns, labelled = [], []
    for position, (name, column) in enumerate(frame.items()):
        if described.readstat_variable_types.get(name) == "float" and column.dtype.kind == "f":
            column = _widened(column)
        labels = described.variable_value_labels.get(name, {}) if reading.value_labels else {}
        column = _without_gaps(column, described.missing_ranges.get(name, []), reading)
        if labels and position not in numeric and (position in text or _cover(labels, column)):
            column = column.astype(object).map(lambda code, known=labels: known.get(code) or code)
            labelled.append(name)
        elif labels:
            column = _partly_labelled(column, labels, reading)
        columns.append(column)
    if labelled:
        reading.assume(f"Value labels replace the codes of {listed(labelled)} (--no-value-labels).")
    return RawTable(names, columns, categories=picked(labelled, names))


def _refuse_empty(rows: int) -> None:
    if not rows:
        raise EvenfoldError("The table has no rows.")


def _widened(column: pd.Series) -> pd.Series:
    """Widen single precision by its shortest spelling, so that 0.1 is the 0.1 of a CSV file."""
    distinct, codes = np.unique(column.to_numpy(np.float32), return_inverse=True)
    return pd.Series(distinct.astype(str).astype(np.float64)[codes], name=column.name)


def _without_gaps(column: pd.Series, ranges: list[dict[str, Any]], reading: Reading) -> pd.Series:
    """Blank the codes that the file or the user calls missing, before labels hide them."""
    if not ranges and not reading.missing:
        return column
    distinct = column.dropna().unique()
    declared = [
        code
        for code in distinct
        if isinstance(code, str | float)
        and any(span["lo"] <= code <= span["hi"] for span in ranges)
        and label_key(code) not in reading.kept_keys
    ]
    if declared:
        reading.assume(
            f"In column {column.name!r}, the file declares {listed(map(label_text, declared))} "
            "missing (--not-missing)."
        )
    keys = reading.for_column(str(column.name)).missing_keys
    given = [code for code in distinct if label_key(code) in keys]
    return column.mask(column.isin(declared + given))


def _cover(labels: Mapping[Any, str], column: pd.Series) -> bool:
    """Whether labels name a category's levels, rather than a scale's ends or a code for a gap."""
    distinct = column.dropna().unique()
    unlabelled = sum(code not in labels for code in distinct)
    named = sum(code in labels and label_key(labels[code]) not in _GAP_LABELS for code in distinct)
    return named > 0 and named >= 3 * unlabelled


def _partly_labelled(column: pd.Series, labels: Mapping[Any, str], reading: Reading) -> pd.Series:
    for code in column[column.isin(list(labels))].unique():
        where = f"In column {column.name!r}, {label_text(code)} is labelled {labels[code]!r}"
        keys = {label_key(code), label_key(labels[code])}
        if label_key(labels[code]) in _GAP_LABELS and not keys & reading.kept_keys:
            column = column.mask(column == code)
            reading.assume(f"{where} and is read as missing (--not-missing {label_text(code)}).")
        else:
            reading.assume(f"{where} but stays a number (--missing {label_text(code)} blanks it).")
    return column
