"""Numbers and lists as a sentence or a table prints them."""

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal

UNDEFINED = "n/a"
_MOST_NAMED = 60


def counted(count: int, noun: str) -> str:
    """Print a count and its noun, such as "1 row" or "1,200 rows"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def number(value: float, digits: int = 3) -> str:
    """Print a score, with no sign on a zero."""
    return f"{value:z.{digits}f}" if math.isfinite(value) else UNDEFINED


def ranged(value: float, low: float, high: float, digits: int = 3) -> str:
    """Print an estimate and its interval."""
    if not math.isfinite(low):
        return number(value, digits)
    return "{} ({} to {})".format(*told_apart(value, low, high, digits))


def told_apart(value: float, low: float, high: float, digits: int) -> tuple[str, ...]:
    """Print an estimate and its limits, with another decimal if the limits would look the same.

    Examples
    --------
    >>> told_apart(0.6983, 0.6961, 0.7012, 2)
    ('0.698', '0.696', '0.701')
    """
    alike = [number(low, own) == number(high, own) for own in (digits, digits + 1)]
    if alike[0] and not alike[1]:
        digits += 1
    return tuple(number(each, digits) for each in (value, low, high))


def percent(share: float) -> str:
    """Print a share, with a decimal only where a whole percentage would mislead."""
    if not math.isfinite(share):
        return UNDEFINED
    if 0 < share < 0.001:
        return f"{100 * share:.1g}%"
    return f"{share:.{int(0 < share < 0.095 or 0.995 <= share < 1)}%}"


def measurement(value: float) -> str:
    """Print a value in the table's own units, to three or more significant digits.

    Four digits have no comma, since they may be a year.

    Examples
    --------
    >>> [measurement(value) for value in (1995, 20150105, 120.25, 0.0000123)]
    ['1995', '20,150,105', '120.2', '0.0000123']
    """
    if abs(value) >= 1000:
        return f"{value:{',' * bool(abs(value) >= 9999.5)}.0f}"
    return positional(value, 3 + (abs(value) >= 100))


def positional(value: float, digits: int = 10) -> str:
    """Print a number to some significant digits, with no exponent unless it is vast or minute."""
    text = f"{value:z.{digits}g}"
    return f"{Decimal(text):f}" if 1e-9 <= abs(value) < 1e15 else text


def in_sentence(text: str) -> str:
    """Lower the first letter of a title or a sentence, unless it starts an abbreviation."""
    return text if text[1:2].isupper() or text[1:2].isdigit() else text[:1].lower() + text[1:]


def joined(items: Iterable[str]) -> str:
    """Join words as a sentence lists them."""
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def shortlist(names: Sequence[str]) -> str:
    """List names for a reader to check, and count those that are too many to read."""
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
