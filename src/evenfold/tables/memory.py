"""What a frame remembers of how it was read.

The memory travels in `attrs`, as one string of JSON: pandas copies `attrs` deeply at every step and
saves them in Parquet files. Where a step drops them, the frame's rows are looked for among the last
tables that this process read. What is so recalled describes the cells, and never blanks one.
"""

import json
from collections import Counter, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from evenfold._core.labels import label_key
from evenfold._core.typing import Array, Ints, TableLike
from evenfold.errors import Choice, Notice, Remedy, listed
from evenfold.tables.conventions import ColumnConvention, Conventions, Form, ValueLabel, scope
from evenfold.tables.measures import missing_codes
from evenfold.tables.recognition import KEPT_COLUMNS, KEPT_ROWS, SEARCHED_ROWS, Sketch, hashed

_MOST_ALIKE = 6
_TABLES_RECALLED = 16


@dataclass(frozen=True)
class Original:
    """A column's distinct cells as written, the hash of what each became, and each row's cell."""

    cells: list[Any]
    became: Array
    codes: Array | None
    labels: Mapping[str, str]

    def codes_of(self, column: pd.Series, *, indexed: bool) -> Array | None:
        """Find each row's cell as written, or return None if the column has been changed since."""
        now, gaps = hashed(column.array), column.isna().to_numpy()
        if indexed and self.codes is not None:
            codes = self.codes[column.index]
            if np.where(codes < 0, gaps, self.became[codes] == now).all():
                return np.asarray(codes)
        distinct, first = np.unique(self.became, return_index=True)
        at = pd.Index(distinct).get_indexer(now)
        return np.where(gaps, -1, first[at]) if (gaps | (at >= 0)).all() else None


@dataclass(frozen=True)
class Memory:
    """The choices, assumptions and conventions of a reading.

    `options` are the keywords of `tidy` that still hold, and `rare` the spellings in its `missing`
    that few rows had. The last three fields hold cells, so they are never saved: `originals` lets a
    model read a column again in its own way, and `settled` is the text that needs no second look.
    """

    names: Sequence[str] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    notices: Sequence[Notice] = ()
    conventions: Mapping[str, ColumnConvention] = field(default_factory=dict)
    rare: Sequence[str] = ()
    separator: str | None = None
    rows: int = 0
    skipped: Sequence[int] = ()
    sketch: Sketch | None = None
    originals: Mapping[str, Original] = field(default_factory=dict)
    settled: Mapping[str, Any] = field(default_factory=dict)


class _Stamp(str):
    """A memory as JSON, with the memory itself beside it for as long as the process lasts."""

    memory: Memory

    def __deepcopy__(self, _: object) -> "_Stamp":
        return self

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)


_recent: deque[Memory] = deque(maxlen=_TABLES_RECALLED)


def remember(frame: pd.DataFrame, memory: Memory, *, from_file: bool) -> None:
    """Attach a memory to a frame, and keep that of a file for the frames that will lose it."""
    if from_file:
        noted = [*memory.conventions, *(n for notice in memory.notices for n in notice.columns)]
        ranked = dict.fromkeys([*memory.names[: KEPT_COLUMNS // 3], *noted, *memory.names])
        names = islice((name for name in ranked if name in frame), KEPT_COLUMNS)
        memory = replace(memory, sketch=Sketch.of(frame, names, KEPT_ROWS))
        by_value = {name: replace(old, codes=None) for name, old in memory.originals.items()}
        _recent.appendleft(replace(memory, originals=by_value, settled={}))
    stamp = _Stamp(json.dumps(replace(memory, sketch=None, originals={}, settled={}), default=vars))
    stamp.memory = memory
    frame.attrs["reading"] = stamp
    frame.attrs["assumptions"] = [notice.message for notice in _grouped(memory.notices)]


def memory_of(frame: pd.DataFrame) -> Memory:
    """Return what a frame remembers, with what can be recalled of columns that it does not."""
    stamp = frame.attrs.get("reading")
    memory = Memory()
    if isinstance(stamp, str):
        memory = stamp.memory if isinstance(stamp, _Stamp) else _parsed(stamp)
    unknown = set(frame.columns).difference(memory.names) if frame.columns.is_unique else set()
    tables = [(earlier, earlier.sketch) for earlier in list(_recent) if earlier.sketch]
    if not (sought := unknown & {name for _, sketch in tables for name in sketch.hashes}):
        return memory
    own = Sketch.of(frame, sought, SEARCHED_ROWS)
    explained: dict[str, Any] = {}
    for earlier, sketch in tables:
        if not (rows := sketch.rows_in(own)).any():
            continue
        # Of two readings of the same rows, the later one counts.
        names = [
            name
            for name in earlier.names
            if name in unknown and 2 * (rows & explained.get(name, False)).sum() < rows.sum()
        ]
        explained |= {name: rows | explained.get(name, False) for name in names}
        if 2 * len(names) > len(unknown.intersection(earlier.names)):
            memory = _joined(memory, earlier, frame, names)
    return memory


def notices_of(frame: pd.DataFrame) -> tuple[Notice, ...]:
    """Return what was assumed in reading a frame from `read_table` or `tidy`."""
    return _grouped(memory_of(frame).notices)


def conventions_of(frame: pd.DataFrame) -> Conventions:
    """Return the conventions by which a frame from `read_table` or `tidy` was read."""
    memory = memory_of(frame)
    missing = memory.options.get("missing", ())
    return Conventions(
        tuple(text for text in missing if label_key(scope(text)[1]) not in memory.rare),
        tuple(memory.options.get("not_missing", ())),
        tuple(
            replace(column, unit="", fractions=False)
            if column.unit and _is_rescaled(frame[name], memory.originals.get(name))
            else column
            for name, column in memory.conventions.items()
            if name in frame
        ),
    )


def row_numbers(table: TableLike) -> Ints:
    """Return each row's number from 1. In a table as it was read, a skipped empty row counts."""
    rows = np.arange(1, len(table) + 1)
    if isinstance(table, pd.DataFrame) and "reading" in table.attrs:
        memory = memory_of(table)
        whole = memory.skipped and memory.rows == len(table)
        if whole and table.index.equals(pd.RangeIndex(memory.rows)):
            return np.delete(np.arange(1, memory.rows + len(memory.skipped) + 1), memory.skipped)
    return rows


def _is_rescaled(column: pd.Series, original: Original | None) -> bool:
    """Whether most values are new, as they are once the user has converted the unit."""
    known = column.dropna().array
    return original is not None and 2 * np.isin(hashed(known), original.became).sum() < len(known)


def _joined(memory: Memory, earlier: Memory, frame: pd.DataFrame, names: list[str]) -> Memory:
    """Add what an earlier reading says of these columns. Its options hold for them alone."""
    keys = {label_key(name): name for name in names}
    missing = [
        f"{name}={text}"
        for column, text in map(scope, earlier.options["missing"])
        for name in (filter(None, [keys.get(label_key(column))]) if column else names)
        if not _holds(frame[name], text)
    ]
    added = {
        "missing": missing,
        "not_missing": earlier.options["not_missing"],
        "text": [name for name in earlier.options["text"] if name in names],
    }
    options = {key: [*memory.options.get(key, ()), *more] for key, more in added.items()}
    return replace(
        memory,
        options={**memory.options, **options},
        notices=list(dict.fromkeys([*memory.notices, *earlier.notices])),
        conventions={**_part(earlier.conventions, names), **memory.conventions},
        rare=[*memory.rare, *earlier.rare],
        separator=memory.separator or earlier.separator,
        originals={**_part(earlier.originals, names), **memory.originals},
    )


def _part(mapping: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: mapping[name] for name in names if name in mapping}


def _holds(column: pd.Series, spelling: str) -> bool:
    if column.dtype.kind in "fiu":
        return bool(column.isin(missing_codes([spelling])).any())
    return label_key(spelling) in map(label_key, column.dropna().astype(str).unique())


def _grouped(notices: Sequence[Notice]) -> tuple[Notice, ...]:
    """Let one notice stand for the rest, where a wide table has many of a kind."""
    seen: Counter[str] = Counter()
    shown, others = [], dict[str, list[Notice]]()
    for notice in notices:
        seen[notice.code] += 1
        if seen[notice.code] <= _MOST_ALIKE or not notice.columns:
            shown.append(notice)
        else:
            others.setdefault(notice.code, []).append(notice)
    for code, rest in others.items():
        if len(rest) > _MOST_ALIKE:
            columns = tuple(name for notice in rest for name in notice.columns)
            text = f"{rest[0].text} The like holds for {listed(columns[1:])}."
            rest = [Notice(code, text, columns, rest[0].values)]
        shown += rest
    return tuple(shown)


def _parsed(text: str) -> Memory:
    saved = json.loads(text)
    notices = [_notice(**notice) for notice in saved["notices"]]
    conventions = {name: _convention(**column) for name, column in saved["conventions"].items()}
    return Memory(**saved | {"notices": notices, "conventions": conventions})


def _notice(columns: list[str], values: list[str], remedies: list[Any], **rest: Any) -> Notice:
    ways = tuple(
        Remedy(way["purpose"], tuple(Choice(name, tuple(given)) for name, given in way["choices"]))
        for way in remedies
    )
    return Notice(columns=tuple(columns), values=tuple(values), remedies=ways, **rest)


def _convention(
    form: str, labels: list[Any], missing_codes: list[float], **rest: Any
) -> ColumnConvention:
    known = tuple(ValueLabel(**label) for label in labels)
    return ColumnConvention(
        form=Form(form), labels=known, missing_codes=tuple(missing_codes), **rest
    )
