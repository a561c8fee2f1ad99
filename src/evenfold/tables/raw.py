"""What the user asked of the reader, and what a format's module hands back."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from evenfold._core.labels import label_key, label_text
from evenfold._core.limits import CELLS, COLUMNS
from evenfold.errors import EvenfoldError

ENCRYPTED = "The file is encrypted. Save a copy with no password."

_SEPARATOR_WORDS = {
    "comma": ",",
    "semicolon": ";",
    "tab": "\t",
    "\\t": "\t",
    "pipe": "|",
    "space": " ",
}
_DECIMAL_WORDS = {"comma": ",", "point": ".", "dot": "."}


@dataclass
class Reading:
    """The options of one call to `read_table`, and the assumptions made so far."""

    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    first_row: int | None = None
    last_row: int | None = None
    missing: Sequence[str] = ()
    not_missing: Sequence[str] = ()
    text: Sequence[str] = ()
    numeric: Sequence[str] = ()
    used: Sequence[str] = ()
    date_order: str | None = None
    keep_case: bool = False
    value_labels: bool = True
    assumptions: list[str] = field(default_factory=list)
    gap_spellings: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        if self.separator is not None:
            self.separator = _SEPARATOR_WORDS.get(self.separator.lower(), self.separator)
            if len(self.separator) != 1 or self.separator in '"\r\n':
                raise EvenfoldError(
                    f"--separator cannot be {self.separator!r}. Give one character, or one of "
                    "comma, semicolon, tab, pipe and space."
                )
        if self.decimal is not None:
            self.decimal = _DECIMAL_WORDS.get(self.decimal.lower(), self.decimal)
            if self.decimal not in (".", ","):
                raise EvenfoldError(f"--decimal is point or comma, not {self.decimal!r}.")
        if self.date_order is not None:
            self.date_order = self.date_order.lower()
            if self.date_order not in ("dmy", "mdy", "ymd"):
                raise EvenfoldError(f"--date-order is dmy, mdy or ymd, not {self.date_order!r}.")
        header = self.header_row or 0
        if header < 0:
            raise EvenfoldError("--header-row counts from 1; 0 means that there is no header.")
        for flag, row in (("--first-row", self.first_row), ("--last-row", self.last_row)):
            if row is not None and row <= header:
                raise EvenfoldError(f"{flag} must be {header + 1} or more, but is {row}.")

    def assume(self, sentence: str) -> None:
        """Record an assumption, in a sentence that names the flag which overrides it."""
        self.assumptions.append(sentence)

    def fresh(self) -> "Reading":
        """Return the same options with nothing assumed, for a trial or for another thread."""
        other = copy(self)
        other.assumptions, other.gap_spellings = [], set()
        return other

    def adopt(self, other: "Reading") -> None:
        """Take over what was assumed under a `fresh` copy."""
        self.assumptions += other.assumptions
        self.gap_spellings |= other.gap_spellings

    def for_column(self, name: str) -> "Reading":
        """Narrow the spellings of missing to one column's: COLUMN=TEXT holds for that one alone."""
        if not any("=" in spelling for spelling in self.missing):
            return self
        own = []
        for spelling in self.missing:
            column, _, text = spelling.rpartition("=")
            own += [text] if label_key(column) == label_key(name) else [spelling]
        return replace(self, missing=own)

    @cached_property
    def missing_keys(self) -> set[str]:
        """The user's spellings of missing, as `label_key` reduces them."""
        return set(map(label_key, self.missing))

    @cached_property
    def kept_keys(self) -> set[str]:
        """The spellings that the user says are not missing, as `label_key` reduces them."""
        return set(map(label_key, self.not_missing))


@dataclass
class RawTable:
    """Column names and cells as a file holds them.

    Each column is a pandas Series or a NumPy array. `place` says where a row is in the file, such
    as "line 7". `decimal` is the mark to take where a column itself does not show which it uses,
    or None if nothing says. `categories` are the positions of columns that the file declares so.
    `escaped` says that text may carry the apostrophe with which `write_csv` disarms a formula.
    """

    names: Sequence[object]
    columns: Sequence[Any]
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    decimal: str | None = None
    separator: str | None = None
    categories: set[int] = field(default_factory=set)
    escaped: bool = False


def texts(given: object) -> list[str]:
    """Take one name or value, or several, as a list of text."""
    if given is None:
        return []
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return [label_text(item) for item in (given if several else [given])]  # type: ignore[attr-defined]


def picked(wanted: Sequence[str], names: Sequence[str]) -> set[int]:
    """Find names among the columns: spelt exactly, or else whatever their case and padding."""
    exact = set(wanted)
    loose = set(map(label_key, exact.difference(names)))
    return {
        position
        for position, name in enumerate(names)
        if name in exact or (loose and label_key(name) in loose)
    }


def shown(cell: object) -> str:
    """Quote a cell for a message, cutting long text short."""
    text = label_text(cell)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def check_size(rows: int, columns: int) -> None:
    """Refuse a table that is past the limits."""
    COLUMNS.check(columns, "The table")
    CELLS.check(rows * columns, "The table")


@contextmanager
def damage_reported(kind: str) -> Iterator[None]:
    """Turn whatever another library raises on a bad file into an error that the user can act on."""
    try:
        yield
    except (EvenfoldError, KeyboardInterrupt, SystemExit, MemoryError):
        raise
    except ImportError as error:
        raise EvenfoldError(
            f"Reading {kind} files needs evenfold's formats extra: pip install pyreadstat pyarrow"
        ) from error
    except BaseException as error:  # A panic in a Rust library is not an Exception.
        raise EvenfoldError(
            f"The {kind} file is damaged, oversized or of an unknown kind ({shown(error)}). "
            "Save it again, or export it as CSV."
        ) from error
