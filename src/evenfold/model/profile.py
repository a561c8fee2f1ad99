"""What each column looked like in training, so that unlike input can be noticed.

A profile travels with its model. So none of its numbers depends on where the four most extreme
patients lie, and no count of one to four patients can be worked out from them.
"""

import math
from dataclasses import dataclass

import numpy as np

from evenfold._core.limits import FEWEST_PATIENTS_SHOWN
from evenfold._core.patients import count_patients, distinct_patients
from evenfold._core.schema import Column, Kind, Schema
from evenfold._core.threads import thread_map, threads_for
from evenfold._core.typing import Array, Bools, Floats, Ints
from evenfold.model.extent import extent_of

# Units differ by a factor of at least the first (pounds by 2.2). A long tail stretches the usual
# values, but not beyond the second.
_LEAST_FACTOR, _MOST_FACTOR = 1.5, 4.0
_SELDOM = 0.02
_CLEAR_OF_ZERO = 0.1  # The share of the median above which the lowest values are so.
_NO_LIMIT = 1e300  # Finite, since a file and a workbook must hold it.


@dataclass(frozen=True)
class Profile:
    """A summary of one encoded column.

    Attributes
    ----------
    typical : float
        The median, or the code of the commonest level.
    low, high : float
        Values outside these are far outside the training range, except 0 if `has_zero`. For a flag
        they are its two codes.
    has_zero : bool
    mean, sd : float
        For a measurement, with each end's most extreme patients held at the fifth's value.
    missing : float
        The share of missing values.
    shares : tuple of float
        For a category, each level's share of the known values.
    lowest, highest : float or None
        The training range of a measurement: the limits of its `Extent`, which a few training
        patients may lie beyond. None if too few patients had a value.
    usual_low, usual_high : float or None
        A cohort that lies mostly beyond one of these is probably in other units.
    """

    typical: float
    low: float
    high: float
    has_zero: bool
    mean: float
    sd: float
    missing: float
    shares: tuple[float, ...]
    lowest: float | None = None
    highest: float | None = None
    usual_low: float | None = None
    usual_high: float | None = None

    @classmethod
    def of(cls, column: Column, values: Floats, patient: Ints | None = None) -> "Profile":
        """Summarise a column. `patient` numbers the rows' patients, if any has several rows."""
        gaps = np.isnan(values)
        missing = share_of(gaps, patient)
        if gaps.all():
            values, gaps, patient = np.zeros(1), np.zeros(1, dtype=bool), None
        known, whose = values[~gaps], None if patient is None else patient[~gaps]
        if column.kind is Kind.CATEGORY:
            shares = _shares(known.astype(np.int64), len(column.levels), whose)
            top, last = float(shares.argmax()), float(len(shares) - 1)
            return cls(top, 0.0, last, False, top, 0.0, missing, tuple(shares.tolist()))
        if column.kind is Kind.FLAG:
            low, high = float(known.min()), float(known.max())
            share = share_of(known > low, whose)
            mean, sd = low + share * (high - low), (high - low) * math.sqrt(share * (1 - share))
            typical = high if share > 0.5 else low
            return cls(typical, low, high, low == 0, mean, sd, missing, ())
        return _measurement(known, whose, missing)

    @classmethod
    def stated(cls, ends: tuple[float, float] | None) -> "Profile":
        """Describe a measurement of which a paper gives the range, or nothing at all."""
        if ends is None:
            return cls(1.0, -_NO_LIMIT, _NO_LIMIT, False, 1.0, 0.0, 1.0, ())
        (lowest, highest), middle, margin = ends, sum(ends) / 2, (ends[1] - ends[0]) / 2
        low = max(lowest - margin, lowest / 2) if lowest >= 0 else lowest - margin
        return cls(middle, low, highest + margin, False, middle, margin / 2, 0.0, (), *ends)

    @property
    def is_seldom_missing(self) -> bool:
        """Whether training lacked it too seldom for a model to have been tested without it."""
        return self.missing < _SELDOM

    @property
    def training_range(self) -> tuple[float, float]:
        """`lowest` and `highest`, or where those are not known, about three standard deviations."""
        if self.lowest is None or self.highest is None:
            low, high = np.clip(self.mean + np.array([-3, 3]) * self.sd, self.low, self.high)
            return float(low), float(high)
        return self.lowest, self.highest

    def is_far(self, values: Floats) -> Bools:
        """Tell which values are far outside the training range."""
        far = (values < self.low) | (values > self.high)
        return far & (values != 0) if self.has_zero else far

    def is_outside(self, values: Floats) -> Bools:
        """Tell which values are outside the training range, if it is known."""
        if self.lowest is None or self.highest is None:
            return self.is_far(values)
        return (values < self.lowest) | (values > self.highest)


def profiles_of(schema: Schema, values: Floats, patient: Ints) -> tuple[Profile, ...]:
    """Summarise each column of some encoded rows, given their patients' numbers."""
    whose, pairs = repeating(patient), zip(schema.columns, values.T, strict=True)
    threads = threads_for(len(values))
    return tuple(thread_map(lambda own: Profile.of(own[0], own[1].copy(), whose), pairs, threads))


def repeating(patient: Ints) -> Ints | None:
    """Return the patients' numbers if any has several rows. Otherwise rows are quicker to count."""
    return patient if np.bincount(patient).max() > 1 else None


def share_of(rows: Bools, patient: Ints | None = None) -> float:
    """Return the share of some rows: 0 or 1 if too few patients are among them, or outside them."""
    share = float(np.count_nonzero(rows) / len(rows))
    if not _are_enough(rows if share <= 0.5 else ~rows, patient):
        return float(share > 0.5)
    return _significant(share, 3) if share <= 0.5 else round(1 - _significant(1 - share, 3), 12)


def _are_enough(rows: Bools, patient: Ints | None) -> bool:
    patients = np.count_nonzero(rows) if patient is None else distinct_patients(patient[rows])
    return bool(patients >= FEWEST_PATIENTS_SHOWN)


def _shares(codes: Ints, levels: int, patient: Ints | None) -> Floats:
    rows = np.bincount(codes, minlength=levels)
    patients = rows if patient is None else count_patients(codes, patient, levels)
    # Counted with the commonest level, or subtraction would give them back.
    shown = np.where(patients >= FEWEST_PATIENTS_SHOWN, rows, 0)
    shown[rows.argmax()] += len(codes) - shown.sum()
    return np.array([_significant(count / len(codes), 2) for count in shown.tolist()])


def _measurement(known: Floats, patient: Ints | None, missing: float) -> Profile:
    if patient is None:
        ordered = np.sort(known)
    else:
        order = np.argsort(known)
        ordered, patient = known[order], patient[order]
    extent = extent_of(ordered, patient)
    if extent is None:
        is_shown = _are_enough(np.ones(len(known), dtype=bool), patient)
        typical = _significant(float(np.median(known)), 2) if is_shown else 0.0
        return Profile(typical, -_NO_LIMIT, _NO_LIMIT, False, typical, 0.0, missing, ())

    held, typical, (lowest, highest) = ordered.clip(*extent.inner), extent.median, extent.limits
    sd = float(held.std()) if extent.inner[0] < extent.inner[1] else 0.0
    mean = round(float(held.mean()), 2 - _exponent(sd)) if sd else typical

    margin = (highest - lowest) / 2
    low, high = lowest - margin, highest + margin
    has_zero = _are_enough(ordered == 0, patient)
    usual: tuple[float | None, float | None] = None, None
    if lowest >= 0:
        # Half the range below a positive measurement is often below zero, where the same
        # measurement in larger units (5.5 mmol/L for 99 mg/dL) would pass unnoticed.
        positive = extent
        if not lowest:
            rows = ordered > 0
            whose = None if patient is None else patient[rows]
            positive = extent_of(ordered[rows], whose) or extent
        is_clear = positive.limits[0] > _CLEAR_OF_ZERO * positive.median and (lowest or has_zero)
        low = max(low, positive.limits[0] / 2 if is_clear else 0.0)
        if typical > 0 and sd:
            usual = _usual(held, typical)
    sd = _significant(sd, 3)
    return Profile(typical, low, high, has_zero, mean, sd, missing, (), lowest, highest, *usual)


def _usual(ordered: Array, median: float) -> tuple[float | None, float | None]:
    """Return the 5th and 95th centiles, moved to between the two factors from the median."""
    tail, quarter = max(len(ordered) // 20, FEWEST_PATIENTS_SHOWN), len(ordered) // 4
    if quarter < tail:
        return None, None
    low = max(min(ordered[tail], median / _LEAST_FACTOR), median / _MOST_FACTOR)
    high = min(max(ordered[-1 - tail], median * _LEAST_FACTOR), median * _MOST_FACTOR)
    low, high = min(low, ordered[quarter]), max(high, ordered[-1 - quarter])
    return _two_digits(float(low), -1), _two_digits(float(high), 1)


def _two_digits(value: float, direction: int) -> float:
    step = 10.0 ** (_exponent(value) - 1)
    return _significant(direction * math.ceil(round(direction * value / step, 9)) * step, 3) + 0.0


def _exponent(value: float) -> int:
    return max(math.floor(math.log10(abs(value))), -300) if value else 0


def _significant(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")
