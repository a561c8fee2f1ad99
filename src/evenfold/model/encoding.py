"""Turning encoded columns into what a classifier takes, with everything learned from training rows.

Both transformers are plain arrays, so that a saved model holds them as they are.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from evenfold._core.limits import FEWEST_PATIENTS_SHOWN
from evenfold._core.threads import spans
from evenfold._core.typing import Bools, Floats, Ints

_BLOCK_CELLS = 40_000  # Few enough to stay in cache.
# Flags, levels and missing values are all put on about the scale of an even flag once it is
# standardised. On its own scale, a rare one would outweigh every other column.
_FLAG_UNIT = 0.6


class Role(IntEnum):
    """What an output of `Encoder` says of its input column."""

    NUMBER = 0
    MISSING = 1
    LEVEL = 2


class _Output(NamedTuple):
    role: Role
    value: float = 0.0
    low: float = -np.inf
    high: float = np.inf
    center: float = 0.0
    scale: float = 1.0


@dataclass(frozen=True)
class Encoder:
    """Make columns with no missing values and no categories. The arrays are by output.

    A NUMBER is its `source` column with missing values filled by `value`, clipped to `low` and
    `high`. A GAP is 1 where the source is missing, and a LEVEL is 1 where it equals `value`. Every
    output then has `center` subtracted and is divided by `scale`.
    """

    source: Ints
    role: Ints
    value: Floats
    low: Floats
    high: Floats
    center: Floats
    scale: Floats

    @classmethod
    def fit(
        cls,
        values: Floats,
        is_category: Bools,
        *,
        scale: bool = True,
        splines: bool = False,
        textbook: bool = False,
        patient: Ints | None = None,
    ) -> "Encoder":
        """Learn medians, levels, where missing values occur, and means and standard deviations.

        With `splines`, outliers are pulled in, and each measurement also gets piecewise-linear
        terms on a smaller scale, so that a ridge penalty lets its effect curve only on good
        evidence. With `textbook`, missing values take the mean and are not marked. No knot or limit
        is so far out that fewer than five patients reach it; `patient` numbers each row's.
        """
        sources, outputs = [], []
        patient = np.arange(len(values)) if patient is None else patient
        for position, column in enumerate(values.T):
            filled = ~np.isnan(column)
            known = column[filled]
            made = list(
                _levels(known, 1.0 if textbook else _FLAG_UNIT)
                if is_category[position]
                else _numbers(
                    known,
                    patient[filled],
                    len(column),
                    scale=scale,
                    splines=splines,
                    textbook=textbook,
                )
            )
            if not textbook and min(len(known), len(column) - len(known)) >= FEWEST_PATIENTS_SHOWN:
                made.append(_Output(Role.MISSING, scale=_FLAG_UNIT))
            sources += [position] * len(made)
            outputs += made
        if not outputs:  # Nothing varies: one constant column lets a classifier learn the prior.
            sources, outputs = [0], [_Output(Role.NUMBER, low=0.0, high=0.0)]
        role, *numbers = np.ascontiguousarray(np.array(outputs, dtype=np.float64).T)
        return cls(np.array(sources, dtype=np.int64), role.astype(np.int64), *numbers)

    def __call__(self, values: Floats) -> Floats:
        """Transform an encoded table."""
        out = values.take(self.source, axis=1)
        for start, stop in spans(len(out), 1 + _BLOCK_CELLS // len(self.source)):
            block = out[start:stop]
            gaps = np.isnan(block)
            marked = np.where(self.role == Role.MISSING, gaps, block == self.value)
            np.copyto(block, self.value, where=gaps)
            np.clip(block, self.low, self.high, out=block)
            np.copyto(block, marked, where=self.role != Role.NUMBER)
            block -= self.center
            block /= self.scale
        return out


@dataclass(frozen=True)
class Recoder:
    """Renumber the levels of some columns: in `columns[i]`, code c becomes `codes[i, c]`.

    Other columns pass through. A code past the end of the table becomes a missing value.
    """

    columns: Ints
    codes: Floats

    @classmethod
    def from_tables(cls, tables: dict[int, Floats]) -> "Recoder":
        """Build it from each column's table of new codes."""
        codes = np.full((len(tables), max(map(len, tables.values()), default=0)), np.nan)
        for row, table in zip(codes, tables.values(), strict=True):
            row[: len(table)] = table
        return cls(np.array(list(tables), dtype=np.int64), codes)

    def __call__(self, values: Floats) -> Floats:
        """Transform an encoded table."""
        out = values.copy() if len(self.columns) else values
        for position, table in zip(self.columns, self.codes, strict=True):
            old = values[:, position]
            index = np.where((old >= 0) & (old < len(table)), old, -1).astype(np.int64)
            out[:, position] = np.append(table, np.nan)[index]
        return out


def _levels(known: Floats, unit: float) -> Iterator[_Output]:
    present = np.flatnonzero(np.bincount(known.astype(np.int64)))
    if len(present) > 1:
        yield from (_Output(Role.LEVEL, code, scale=unit) for code in present.tolist())


def _inner_range(known: Floats, patient: Ints) -> tuple[float, float]:
    """Return the range that leaves out each end's most extreme patients, but for the fifth."""
    order = np.argsort(known)

    def fifth(rows: Ints) -> float:
        most_rows = FEWEST_PATIENTS_SHOWN * np.bincount(patient).max()
        firsts = np.sort(np.unique(patient[rows[:most_rows]], return_index=True)[1])
        return float(known[rows[firsts[:FEWEST_PATIENTS_SHOWN][-1]]])

    return fifth(order), fifth(order[::-1])


def _numbers(
    known: Floats, patient: Ints, rows: int, *, scale: bool, splines: bool, textbook: bool
) -> Iterator[_Output]:
    ordered = np.sort(known)
    if not len(known) or ordered[0] == ordered[-1]:
        return
    fill = float(known.mean() if textbook else ordered[len(known) // 2])
    if not scale:
        yield _Output(Role.NUMBER, fill)
        return

    def piece(low: float, high: float, shrink: float = 1.0) -> _Output:
        clipped = np.append(ordered, np.full(rows - len(known), fill)).clip(low, high)
        return _Output(Role.NUMBER, fill, low, high, clipped.mean(), clipped.std() * shrink)

    if not textbook and ((ordered == ordered[0]) | (ordered == ordered[-1])).all():
        yield _Output(Role.NUMBER, fill, center=ordered[0], scale=np.ptp(ordered) * _FLAG_UNIT)
    elif not splines:
        yield piece(-np.inf, np.inf)
    else:
        shares = np.array([0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99])
        low, high = _inner_range(known, patient)
        if low >= high:  # Too few patients differ to place a knot.
            yield piece(-np.inf, np.inf)
            return
        quantiles = ordered[np.round(shares * (len(known) - 1)).astype(np.int64)]
        knots = np.unique(quantiles.clip(low, high))
        if len(knots) == 1:
            knots = np.array([low, high])
        yield piece(knots[0], knots[-1])
        if len(knots) > 2:
            yield from (piece(*ends, shrink=2.5) for ends in pairwise(knots))
