"""Deciding whether a column holds numbers, dates or text, and converting it.

The rules look at each distinct cell once, so their cost follows the number of levels.
"""

import datetime as dt
import decimal
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from evenfold.errors import EvenfoldError
from evenfold.labels import label_key, label_text
from evenfold.tables import dates, gaps, numbers
from evenfold.tables.raw import RawTable, Reading, shown
from evenfold.tables.write import unescaped
from evenfold.typing import Array, Floats

DECIMAL_COMMA = "Numbers have decimal commas (--decimal)."
LONGEST_EXACT = 1e15  # Whole numbers from here on have more digits than a spreadsheet keeps.

_INVISIBLE = dict.fromkeys([0x200B, 0x200E, 0x200F, 0x2060, 0xFEFF]) | dict.fromkeys(
    [0xA0, 0x2007, 0x2009, 0x202F], " "
)
_PLAIN_CHARACTERS = re.compile(r"[-+0-9.eE\n]*")
_ID_LINE = re.compile(r"\n(0[0-9]+(?:\.[0-9]+)?|-?[0-9]{16,})(?=\n)")
_CODE = re.compile(r"[A-Za-z]{1,4}[-_]?[0-9]{2}[\w.-]*")
_TRUTHS = {"true": "True", "false": "False"}
_FEW_LEVELS = 20
_FEW_CELLS = 5
_SAMPLE = 500


class StrayWordsError(EvenfoldError):
    """A column of numbers has a few cells that are not numbers."""


@dataclass
class Cells:
    """A column as its distinct cells, each text or a float, and each row's position among them.

    A gap's position is -1. Two cells may have become equal when their padding was removed.
    """

    name: str
    codes: Array
    values: list[Any]
    table: RawTable
    reading: Reading
    source: Any = None  # The column itself, if it is text and nothing in it has changed.

    @classmethod
    def of(cls, name: str, column: Any, table: RawTable, reading: Reading) -> "Cells":
        """Find a column's distinct cells, remove their padding, and mark the gaps."""
        if isinstance(column.dtype, pd.CategoricalDtype):
            codes, distinct = column.array.codes, column.array.categories
        else:
            if column.dtype == object and pd.api.types.infer_dtype(column).startswith("mixed"):
                # Hashing would take True for 1, and cannot take a list.
                column = np.array([_simple(cell) for cell in column], dtype=object)
            codes, distinct = pd.factorize(column)
        values = distinct.tolist()
        source = None
        if set(map(type, values)) == {str}:
            written, values = values, unpadded(values, escaped=table.escaped)
            source = column if values == written and column.dtype == "str" else None
        else:
            values = [_simple(value) for value in values]
            values = [
                unpadded([v], escaped=table.escaped)[0] if isinstance(v, str) else v for v in values
            ]
        cells = cls(name, codes, values, table, reading, source)
        signs = any(value in ("+", "++", "+++") for value in values[:_SAMPLE])
        return cells.without(gaps.ANYWHERE if signs else gaps.ANYWHERE | gaps.DASHES)

    def without(self, spellings: frozenset[str], *, record: bool = True) -> "Cells":
        """Turn these spellings, and those that the user gave, into gaps."""
        reading = self.reading
        spellings = spellings - reading.kept_keys | {""}
        kept = [not isinstance(v, str) or v.lower() not in spellings for v in self.values]
        if record:
            reading.gap_spellings.update(v for v, k in zip(self.values, kept, strict=True) if not k)
        if reading.missing_keys:
            kept = [
                keep and label_key(value) not in reading.missing_keys
                for value, keep in zip(self.values, kept, strict=True)
            ]
        if all(kept):
            return self
        codes = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)[self.codes]
        return Cells(self.name, codes, list(compress(self.values, kept)), self.table, reading)

    @cached_property
    def counts(self) -> Array:
        """How many rows hold each distinct cell."""
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.values))

    @cached_property
    def spelt(self) -> list[str]:
        """Each distinct cell as text."""
        return [v if isinstance(v, str) else label_text(v) for v in self.values]

    def example(self, positions: Sequence[int]) -> str:
        """Quote the first row's cell that is one of these, and say where it is."""
        row = int(np.isin(self.codes, positions).argmax())
        return f"{shown(self.values[self.codes[row]])} in {self.table.place(row)}"

    def spread(self, distinct: Array, gap: object) -> Array:
        """Give each row the entry of `distinct` that stands for its cell."""
        return np.append(distinct, np.array(gap, dtype=distinct.dtype))[self.codes]


def converted(cells: Cells, *, numeric: bool = False) -> Any:
    """Return a column as numbers, dates or text. `numeric` says that it must be numbers."""
    filled = cells.without(gaps.AMONG_NUMBERS, record=False)
    if not cells.values or (numeric and not filled.values):
        return np.full(len(cells.codes), np.nan)
    result = None
    if filled.values:
        is_dates = not numeric and dates.are_dates(filled.values)
        result = _dates(filled) if is_dates else _numbers(filled, forced=numeric)
    if result is None:
        return as_text(cells, merge=not cells.reading.keep_case)
    if filled is not cells:
        cells.without(gaps.AMONG_NUMBERS)
    return result


def as_text(cells: Cells, *, merge: bool) -> Any:
    """Return a column as text, optionally with one spelling for levels that differ in case."""
    spelt = levels(cells, merge=merge)
    if cells.source is not None and spelt.tolist() == cells.values:
        return cells.source.array.copy()
    return pd.Series(spelt).array.take(cells.codes, allow_fill=True)


def are_clean_ids(name: str, column: Any, table: RawTable, reading: Reading, *, text: bool) -> bool:
    """Prove that no rule would change a long column of ids, without visiting each in Python."""
    if len(column) < 4 * _SAMPLE or column.dtype != "str" or not column[:_SAMPLE].is_unique:
        return False
    head = Cells.of(name, column[:_SAMPLE], table, reading)
    lines = "\n".join(["", *head.spelt, ""])
    letters = "A-Za-z" if text or reading.keep_case else "A-Z" if lines.isupper() else "a-z"
    missing = [spelling for key in reading.missing_keys for spelling in (key, key.upper())]
    return bool(
        len(head.values) == _SAMPLE
        and not dates.are_dates(head.values)
        and column.str.fullmatch(f"[{letters}_-]*[0-9][{letters}0-9_-]*", na=True).all()
        and not (missing and column.isin(missing).any())
        and (text or not any(map(numbers.parse, head.values)) or _are_ids(head, lines))
    )


def levels(cells: Cells, *, merge: bool) -> Array:
    """Spell each distinct cell; where cells are merged, the commonest spelling wins."""
    spelt = cells.spelt
    if all(text.lower() in _TRUTHS for text in spelt):
        spelt = [_TRUTHS[text.lower()] for text in spelt]
    elif merge and len(set(keys := list(map(label_key, spelt)))) < len(set(spelt)):
        counts = pd.Series(cells.counts).groupby(np.array(spelt, dtype=object)).transform("sum")
        # Equally common spellings go by the alphabet, so that the order of rows does not matter.
        ranked = sorted(zip(-counts, spelt, keys, strict=True), reverse=True)
        winner = {key: text for _, text, key in ranked}
        merged = [winner[key] for key in keys]
        lost = sorted({pair for pair in zip(spelt, merged, strict=True) if pair[0] != pair[1]})
        more = f", and {len(lost) - 1} more like it" if len(lost) > 1 else ""
        cells.reading.assume(
            f"In column {cells.name!r}, {shown(lost[0][0])} is read as {shown(lost[0][1])}{more} "
            "(--keep-case keeps them apart)."
        )
        spelt = merged
    return np.array(spelt, dtype=object)


def narrowed(values: Array, reading: Reading) -> Array:
    """Blank the user's missing codes, and return integers if the rest are whole with no gaps."""
    parsed = filter(None, map(numbers.parse, reading.missing))
    codes = [n.comma if n.point is None else n.point for n in parsed if not n.bound + n.unit]
    if codes and (coded := np.isin(values, np.array(codes))).any():
        values = np.where(coded, np.nan, values)
    if values.dtype.kind != "f":
        return values.astype(np.int64, copy=False)
    for part in (values[:64], values):
        if not (part == np.floor(part)).all() or not (np.abs(part) < LONGEST_EXACT).all():
            return values
    return values.astype(np.int64)


def _simple(cell: object) -> str | float:
    if isinstance(cell, str | float):
        return cell
    if isinstance(cell, bool | np.bool_):
        return str(cell)
    if isinstance(cell, int | np.integer | decimal.Decimal):
        return float(cell) if abs(float(cell)) < LONGEST_EXACT else str(cell)
    if isinstance(cell, np.floating):
        return float(str(cell))
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return ""
    if isinstance(cell, dt.datetime) and cell.time() == dt.time() and not cell.tzinfo:
        return str(cell.date())
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)


def unpadded(values: list[str], *, escaped: bool) -> list[str]:
    """Remove padding and invisible characters, and spell accents and line breaks one way."""
    joined = "".join(values)
    if not joined.isascii():
        values = [unicodedata.normalize("NFC", v.translate(_INVISIBLE)) for v in values]
    if "\r" in joined:
        values = [re.sub("\r+\n?", "\n", value) for value in values]
    if escaped and ("'" in joined or "=" in joined):
        values = list(map(unescaped, values))
    return list(map(str.strip, values))


def _dates(cells: Cells) -> Array | None:
    try:
        moments, order = dates.parse(cells.spelt, cells.reading.date_order)
    except dates.UnclearDatesError as unclear:
        cells.reading.assume(
            f"The dates in column {cells.name!r} are left as written: "
            f"{cells.example([unclear.position])} {unclear.reason}."
        )
        return None
    if order:
        first = "day" if order == "dmy" else "month"
        cells.reading.assume(
            f"Dates in column {cells.name!r} put the {first} first (--date-order)."
        )
    return cells.spread(moments, "NaT")


def _numbers(cells: Cells, *, forced: bool) -> Array | None:
    if not forced and not any(map(numbers.parse, cells.values[:_SAMPLE])):
        return None
    lines = "\n".join(["", *(v for v in cells.values if isinstance(v, str)), ""])
    if not forced and _are_ids(cells, lines):
        return None
    values = _plain(cells, lines)
    if values is None:
        values = _written(cells, forced=forced)
    if values is None:
        return None
    return narrowed(cells.spread(values, np.nan), cells.reading)


def _are_ids(cells: Cells, lines: str) -> bool:
    found = _ID_LINE.findall(lines)
    # 07 beside 7 is a slip of the hand, where 07 beside 12 is a code.
    if not found or (max(map(len, found)) == 2 and min(map(len, cells.spelt)) == 1):
        return False
    cells.reading.assume(
        f"Column {cells.name!r} is read as text, to keep every digit of "
        f"{cells.example([cells.values.index(found[0])])} (--numeric reads numbers)."
    )
    return True


def _plain(cells: Cells, lines: str) -> Floats | None:
    if not _PLAIN_CHARACTERS.fullmatch(lines) or ("." in lines and _fallback(cells) != "."):
        return None
    try:
        return np.array(cells.values, dtype=np.float64)
    except ValueError:
        return None


def _written(cells: Cells, *, forced: bool) -> Floats | None:
    parsed = _in_one_unit(cells, [numbers.parse(value) for value in cells.values])
    if given := cells.reading.decimal:
        parsed = [n if n and n.mark in (None, given) else None for n in parsed]
    if words := [position for position, number in enumerate(parsed) if not number]:
        _judge_words(cells, words, forced=forced)
        return None
    written = list(filter(None, parsed))
    bounds = [position for position, number in enumerate(written) if number.bound]
    if bounds and not forced and _are_ranges(written):
        if len(bounds) < len(written):
            cells.reading.assume(
                f"Column {cells.name!r} is read as a category because of {cells.example(bounds)} "
                "(--numeric reads numbers)."
            )
        return None
    comma = _decimal_mark(cells, written) == ","
    if bounds:
        cells.reading.assume(
            f"In column {cells.name!r}, values such as {cells.example(bounds)} are read as the "
            "limit itself (--text keeps them)."
        )
    if units := [position for position, number in enumerate(written) if number.unit]:
        cells.reading.assume(
            f"In column {cells.name!r}, values such as {cells.example(units)} are read without "
            "their unit (--text keeps it)."
        )
    return np.array(
        [n.comma if n.mark == "," or (comma and not n.mark) else n.point for n in written]
    )


def _in_one_unit(
    cells: Cells, parsed: list[numbers.Written | None]
) -> list[numbers.Written | None]:
    """Keep the numbers in the commonest unit. Bare ones may be in it too, unless it is percent."""
    rows: dict[str, int] = {}
    for number, count in zip(parsed, cells.counts.tolist(), strict=True):
        if number:
            rows[number.unit.lower()] = rows.get(number.unit.lower(), 0) + count
    unit = max(sorted(rows), key=rows.__getitem__, default="")
    allowed = {unit} if unit == "%" else {unit, ""}
    return [
        number if number and (number.unit.lower() in allowed or number.point == 0) else None
        for number in parsed
    ]


def _are_ranges(written: Sequence[numbers.Written]) -> bool:
    """Tell levels, such as "<65" and ">=65" or "1", "2" and ">2", from limits of detection."""
    exact = {number.point for number in written if not number.bound}
    if not exact:
        return len(set(written)) > 1
    return exact <= set(range(11)) and any(n.bound == ">" and n.point in exact for n in written)


def _fallback(cells: Cells) -> str | None:
    """Take 1.234 at face value, unless the table has decimal commas or semicolons suggest them."""
    return cells.table.decimal or (None if cells.table.separator == ";" else ".")


def _decimal_mark(cells: Cells, written: Sequence[numbers.Written]) -> str | None:
    proven = numbers.proven_marks(written)
    fallback = cells.table.decimal if any("," in text for text in cells.spelt) else _fallback(cells)
    mark = cells.reading.decimal or (None if len(proven) > 1 else next(iter(proven), fallback))
    unclear = [position for position, number in enumerate(written) if number.ambiguous]
    if unclear and not mark:
        raise EvenfoldError(
            f"Column {cells.name!r} has {cells.example(unclear)}, where the mark could set off "
            "decimals or thousands. Pass --decimal point or --decimal comma."
        )
    if cells.reading.decimal:
        return mark
    if "," in proven or (unclear and mark == ","):
        cells.reading.assume(DECIMAL_COMMA)
    if grouped := [p for p in unclear if mark and mark not in cells.spelt[p]]:
        cells.reading.assume(
            f"In column {cells.name!r}, the mark in {cells.example(grouped)} sets off thousands "
            "(--decimal)."
        )
    return mark


def _judge_words(cells: Cells, words: list[int], *, forced: bool) -> None:
    """Refuse stray words among numbers, and let pass a category that has numbers for levels."""
    in_words, filled = int(cells.counts[words].sum()), int(cells.counts.sum())
    distinct_numbers = len(cells.values) - len(words)
    measured = distinct_numbers > max(_FEW_LEVELS, 2 * len(words))
    if not forced and not measured and 2 * in_words >= filled:
        return
    codes = all(_CODE.fullmatch(cells.spelt[position]) for position in words)
    if not forced and (codes or not (measured or in_words < _FEW_CELLS)):
        cells.reading.assume(
            f"Column {cells.name!r} is read as text because of {cells.example(words)} "
            "(--missing turns such a word into a gap)."
        )
        return
    others = f" and {in_words - 1:,} more cells that are not" if in_words > 1 else ""
    spellings = dict.fromkeys(cells.spelt[position] for position in words[:5])
    flags = " ".join(f"--missing {shown(spelling)}" for spelling in spellings)
    advice = "" if forced else f", or --text {cells.name!r} to read the column as a category"
    raise StrayWordsError(
        f"Column {cells.name!r} holds numbers, but has {cells.example(words)}{others}. "
        f"Correct the table, or pass {flags} to leave such cells empty{advice}."
    )
