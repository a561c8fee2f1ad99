"""Whether a column holds measurements, rather than ids or levels, and what they are."""

import re
from collections.abc import Sequence

import numpy as np

from evenfold._core.typing import Array, Floats
from evenfold.errors import EvenfoldError
from evenfold.tables import numbers
from evenfold.tables.cells import LONGEST_EXACT, SAMPLE_CELLS, Cells
from evenfold.tables.raw import Reading

DECIMAL_COMMA = "Numbers have decimal commas (--decimal)."

_PLAIN_CHARACTERS = re.compile(r"[-+0-9.eE\n]*")
_ID_LINE = re.compile(r"\n(0[0-9]+(?:\.[0-9]+)?|-?[0-9]{16,})(?=\n)")
_CODE = re.compile(r"[A-Za-z]{1,4}[-_]?[0-9]{2}[\w.-]*")
_FEW_LEVELS = 20
_FEW_CELLS = 5


class StrayWordsError(EvenfoldError):
    """A column of numbers has a few cells that are not numbers."""


def as_numbers(cells: Cells, *, forced: bool) -> Array | None:
    """Return a column as numbers, or None if it is text. `forced` rules that out."""
    if not forced and not any(map(numbers.parse, cells.values[:SAMPLE_CELLS])):
        return None
    if not forced and are_ids(cells):
        return None
    values = _plain(cells)
    if values is None:
        values = _written(cells, forced=forced)
    if values is None:
        return None
    return narrowed(cells.spread(values, np.nan), cells.reading)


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


def are_ids(cells: Cells) -> bool:
    """Whether reading numbers would lose leading zeros, or the last of many digits."""
    found = _ID_LINE.findall(cells.lines)
    # 07 beside 7 is a slip of the hand, where 07 beside 12 is a code.
    if not found or (max(map(len, found)) == 2 and min(map(len, cells.spelt)) == 1):
        return False
    cells.assume_text([cells.values.index(found[0])], "--numeric reads numbers")
    return True


def none_is_a_level(cells: Cells, filled: Cells) -> bool:
    """Whether "None" stands beside a few doses or grades that lack a zero, and so may mean zero."""
    if filled is cells or len(filled.values) > min(_FEW_LEVELS / 2, filled.counts.sum() / 2):
        return False
    nones = [position for position, text in enumerate(cells.spelt) if text.lower() == "none"]
    if not nones or not all((n := numbers.parse(value)) and n.point for value in filled.values):
        return False
    cells.assume_text(nones, "--missing turns such a word into a gap")
    return True


def _plain(cells: Cells) -> Floats | None:
    lines = cells.lines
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
            cells.assume_text(bounds, "--numeric reads numbers")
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
        number if number and (number.unit.lower() in allowed or number == (0, 0, "", "")) else None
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
    if cells.table.separator == ",":  # Here "1,2" in another column is as likely a list.
        return cells.reading.decimal or "."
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
        cells.assume_text(words, "--missing turns such a word into a gap")
        return
    others = f" and {in_words - 1:,} more" if in_words > 1 else ""
    spellings = dict.fromkeys(cells.spelt[position] for position in words[:5])
    flags = " ".join(f"--missing {spelling[:200]!r}" for spelling in spellings)
    advice = "" if forced else f", or --text {cells.name!r} to read the column as a category"
    raise StrayWordsError(
        f"Column {cells.name!r} holds numbers, but has {cells.example(words)}{others}. "
        f"Correct the table, or pass {flags} to leave such cells empty{advice}."
    )
