"""Knowing a table's rows again in a frame that pandas has made from them.

`merge` and `concat` build a plain frame with no `attrs`, and offer no hook to the frame on their
right. All that comes through is the cells, so a table is known by hashes of a sample of them.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from evenfold._core.typing import Array, Bools, Ints

KEPT_ROWS, KEPT_COLUMNS = 4000, 48
SEARCHED_ROWS = 20_000

_FEWEST_DISTINCT = 10
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Sketch:
    """The hashes of some columns' cells, in a sample of a table's rows."""

    rows: int
    sample: Ints
    hashes: dict[str, Array]

    @classmethod
    def of(cls, frame: pd.DataFrame, names: Iterable[str], most_rows: int) -> "Sketch":
        """Sketch these columns."""
        rows = len(frame)
        sample = np.arange(rows)
        if rows > most_rows:
            sample = np.sort(np.random.default_rng(most_rows).choice(rows, most_rows, False))
        return cls(rows, sample, {name: hashed(frame[name].array.take(sample)) for name in names})

    @cached_property
    def distinct(self) -> dict[str, Array]:
        """Each column's distinct hashes."""
        return {name: pd.unique(cells) for name, cells in self.hashes.items()}

    def shared_with(self, other: "Sketch") -> list[str]:
        """Name the columns that have the same name, and much the same values, in both."""
        return [
            name
            for name, own in self.distinct.items()
            if (theirs := other.distinct.get(name)) is not None
            and self._overlap(other, own, theirs)
        ]

    def rows_in(self, other: "Sketch") -> Bools:
        """Mark the other's sampled rows that are this table's: none, unless beyond chance."""
        nothing = np.zeros(len(other.sample), dtype=bool)
        if not (shared := self.shared_with(other)):
            return nothing
        own, theirs = (_joined(sketch.hashes[n] for n in shared) for sketch in (self, other))
        # By chance alone, as many rows would match with the columns slid against each other.
        slid = _joined(np.roll(other.hashes[n], 7 * step) for step, n in enumerate(shared))
        distinct = pd.unique(own)
        common = self._overlap(other, distinct, pd.unique(theirs))
        same = common >= _FEWEST_DISTINCT and np.array_equal(np.sort(own), np.sort(theirs))
        beyond_chance = common >= 2 * _among(distinct, slid).sum() + 3
        return _among(theirs, own) if same or beyond_chance else nothing

    def _overlap(self, other: "Sketch", own: Array, theirs: Array) -> int:
        """Count the distinct values in common, if they are half of the most that there could be."""
        sampled = len(self.sample) * len(other.sample) / max(1, self.rows * other.rows)
        common = int(_among(theirs, own).sum())
        return common if 2 * common >= sampled * min(len(own), len(theirs)) else 0

    def is_indexed_as(self, frame: pd.DataFrame) -> bool:
        """Whether a frame's index still gives each row's position in this table."""
        index = frame.index
        if index.dtype.kind != "i" or not index.is_unique or index.empty:
            return False
        if index.min() < 0 or index.max() >= self.rows:
            return False
        at = index.get_indexer(self.sample)
        agree = [
            np.array_equal(hashed(frame[name].array.take(at[at >= 0])), cells[at >= 0])
            for name, cells in self.hashes.items()
            if name in frame and (len(self.distinct[name]) > 1 or self.rows == 1)
        ]
        return 2 * sum(agree) >= len(agree)


def hashed(cells: Any) -> Array:
    """Hash cells by value, since a merge can turn integers into floats."""
    kind = cells.dtype.kind
    if kind in "mM":
        times = pd.DatetimeIndex(cells) if kind == "M" else pd.TimedeltaIndex(cells)
        return _mixed(times.as_unit("us").asi8)
    if kind in "fiub":
        if not isinstance(cells, np.ndarray):
            cells = cells.to_numpy(np.float64, na_value=np.nan)
        return _mixed(np.where(np.isnan(cells), np.nan, cells + 0.0))  # One NaN, and one zero.
    gaps = pd.isna(cells)
    if cells.dtype.name == "object":  # It may hold lists.
        cells = np.array(list(map(str, cells)), dtype=object)
    codes, distinct = pd.factorize(cells)
    hashes = np.array([*map(hash, distinct.tolist()), 0], dtype=np.int64).view(np.uint64)
    return np.asarray(hashes[np.where(gaps, -1, codes)])


def _mixed(values: Array) -> Array:
    """Spread the bits of eight-byte values, so that sums of their multiples seldom collide."""
    bits = values.view(np.uint64)
    bits = (bits ^ (bits >> np.uint64(32))) * _MIXER
    return bits ^ (bits >> np.uint64(29))


def _among(hashes: Array, others: Array) -> Bools:
    return np.asarray(pd.Index(hashes).isin(others))


def _joined(columns: Iterable[Array]) -> Array:
    joined, *others = columns
    for column in others:
        joined = joined * _MIXER + column
    return joined
