"""Turning encoded columns into what a classifier takes, with everything learned from training rows.

Both transformers are plain arrays, so that a saved model holds them as they are.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from evenfold._core.limits import FEWEST_PATIENTS_SHOWN
from evenfold._core.schema import FLAG_CODINGS
from evenfold._core.threads import spans
from evenfold._core.typing import Bools, Floats, Ints
from evenfold.model.extent import extent_of
from evenfold.model.profile import repeating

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
    `high`. A MISSING is 1 where the source is missing, and a LEVEL is 1 where it equals `value`.
    Every output then has `center` subtracted and is divided by `scale`.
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
        textbook: bool = False,
        patient: Ints | None = None,
    ) -> "Encoder":
        """Learn medians, levels, where missing values occur, and means and standard deviations.

        No number that is kept depends on a measurement's four most extreme patients; `patient`
        numbers each row's. With `textbook`, it is used as it is, as in a paper's protocol, and
        missing values take the mean and are not marked.
        """
        sources, outputs = [], []
        patient = None if patient is None else repeating(patient)
        for position, column in enumerate(values.T):
            filled = ~np.isnan(column)
            known = column[filled]
            if is_category[position]:
                made = list(_levels(known, 1.0 if textbook else _FLAG_UNIT))
            elif not len(known) or known.min() == known.max():
                made = []
            elif textbook:
                made = [_textbook_number(known, len(column), scale=scale)]
            else:
                whose = None if patient is None else patient[filled]
                made = list(_numbers(known, whose, len(column), scale=scale))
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

    def table_of(self, column: int) -> Floats | None:
        """Return what each of a column's codes becomes, unless it passes through."""
        return next(iter(self.codes[self.columns == column]), None)

    def __call__(self, values: Floats) -> Floats:
        """Transform an encoded table."""
        out = values.copy(order="K") if len(self.columns) else values
        for position, table in zip(self.columns, self.codes, strict=True):
            old = values[:, position]
            index = np.where((old >= 0) & (old < len(table)), old, -1).astype(np.int64)
            out[:, position] = np.append(table, np.nan)[index]
        return out


def _levels(known: Floats, unit: float) -> Iterator[_Output]:
    present = np.flatnonzero(np.bincount(known.astype(np.int64)))
    if len(present) > 1:
        yield from (_Output(Role.LEVEL, code, scale=unit) for code in present.tolist())


def _textbook_number(known: Floats, rows: int, *, scale: bool) -> _Output:
    mean = float(known.mean())
    if not scale:
        return _Output(Role.NUMBER, mean)
    filled = np.append(np.sort(known), np.full(rows - len(known), mean))
    return _Output(Role.NUMBER, mean, center=filled.mean(), scale=filled.std())


def _numbers(known: Floats, patient: Ints | None, rows: int, *, scale: bool) -> Iterator[_Output]:
    ordered = np.sort(known)
    fill, ends = float(ordered[len(known) // 2]), (float(ordered[0]), float(ordered[-1]))
    if ends in FLAG_CODINGS and np.isin(ordered, ends).all():
        center, unit = (ends[0], (ends[1] - ends[0]) * _FLAG_UNIT) if scale else (0.0, 1.0)
        yield _Output(Role.NUMBER, fill, center=center, scale=unit)
        return
    extent = extent_of(ordered, None if patient is None else patient[np.argsort(known)])
    if extent is None or extent.inner[0] >= extent.inner[1]:
        return  # Too few patients differ.
    least, most = extent.inner
    held, fill = ordered.clip(least, most), min(max(fill, least), most)
    if not scale:
        yield _Output(Role.NUMBER, fill)
    elif np.isin(held, extent.inner).all():
        yield _Output(Role.NUMBER, fill, center=least, scale=(most - least) * _FLAG_UNIT)
    else:
        filled = np.append(held, np.full(rows - len(known), fill))
        yield _Output(Role.NUMBER, fill, center=filled.mean(), scale=filled.std())
