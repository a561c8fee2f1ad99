"""Numbers as people write them: 1,5 and 1 234.5, <0.3, 12% and 70 kg."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple

from evenfold.tables import gaps

PLAIN = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
SAMPLE_ROWS = 1000

_MINUS = "\N{MINUS SIGN}\N{EN DASH}"
_SPACERS = " '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_WRITTEN = re.compile(
    rf"(?P<bound>[<>]=?|[≤≥])? *(?P<sign>[-+{_MINUS}])?(?:(?P<currency>[$€£]) ?)?"
    rf"(?P<digits>[.,]?[0-9]+(?:[.,{_SPACERS}][0-9]+)*\.?)"
    rf"(?:[eE](?P<power>[-+{_MINUS}]?[0-9]+))?"
    # One letter with no space before it is more often a stage, such as 2a, than a unit.
    r"(?!(?:st|nd|rd|th)$)"
    r"(?P<unit> ?[%‰$€£]| ?(?:°|[^\W\d_]{2})[^\W\d_]{0,8}2?(?:/[\w.^]{1,8}){0,2}"
    r"| ?[^\W\d_](?:/[\w.^]{1,8}){1,2}| [^\W\d_]|[gm])?"
)


def _digits(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{other}{_SPACERS}][0-9]{{3}})+"
    lakhs = rf"[1-9][0-9]?(?:[{other}][0-9]{{2}})+[{other}][0-9]{{3}}"
    return re.compile(rf"([0-9]*|{grouped}|{lakhs})(?:[{mark}]([0-9]*))?")


_DIGITS = {".": _digits(".", ","), ",": _digits(",", ".")}
_NOT_DIGIT = re.compile(r"\D")


class Written(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma; None if it cannot be."""

    point: float | None
    comma: float | None
    bound: str = ""
    unit: str = ""

    @property
    def mark(self) -> str | None:
        """The decimal mark that this cell proves, if it proves one."""
        return "," if self.point is None else "." if self.comma is None else None

    @property
    def ambiguous(self) -> bool:
        """Whether the cell is like 1,234, which is a different number with each mark."""
        return self.mark is None and self.point != self.comma


def parse(cell: str | float) -> Written | None:
    """Read a cell that has no padding as a number, or return None."""
    if not isinstance(cell, str):
        return Written(float(cell), float(cell))
    if not (match := _WRITTEN.fullmatch(cell)):
        return None
    bound, sign, currency, digits, power, unit = match.groups("")
    sign = "-" if sign not in "+" else ""
    power = re.sub(f"[{_MINUS}]", "-", power) if power else "0"
    values: list[float | None] = []
    for pattern in _DIGITS.values():
        if parts := pattern.fullmatch(digits):
            whole, decimals = parts.groups("")
            values.append(float(f"{sign}0{_NOT_DIGIT.sub('', whole)}.{decimals}e{power}"))
        else:
            values.append(None)
    if values == [None, None]:
        return None
    return Written(values[0], values[1], bound, (currency + unit).strip())


def proven_marks(numbers: Iterable[Written | None]) -> set[str]:
    """Return the decimal marks that these numbers prove to be in use."""
    return {mark for number in numbers if number and (mark := number.mark)}


def table_mark(columns: Iterable[Iterable[Any]]) -> str | None:
    """Return the decimal mark that most columns of numbers prove in their first rows, if any."""
    votes = {".": 0, ",": 0}
    for column in columns:
        cells = [cell for cell in islice(column, SAMPLE_ROWS) if isinstance(cell, str)]
        marked = islice((cell for cell in cells if "." in cell or "," in cell), 20)
        marks = proven_marks(parse(cell.strip()) for cell in marked)
        filled = list(islice((c for c in cells if c.lower() not in gaps.ALL), 20))
        if marks and 2 * sum(bool(parse(cell.strip())) for cell in filled) > len(filled):
            for mark in marks:
                votes[mark] += 1
    return None if votes["."] == votes[","] else max(votes, key=votes.__getitem__)
