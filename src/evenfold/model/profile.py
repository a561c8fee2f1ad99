"""What each column looked like in training, so that unlike input can be noticed."""

from dataclasses import dataclass

import numpy as np

from evenfold._core.schema import Column, Kind
from evenfold._core.typing import Bools, Floats


@dataclass(frozen=True)
class Profile:
    """A summary of one encoded column.

    Attributes
    ----------
    typical : float
        The median, or the code of the commonest level.
    low, high : float
        Values outside these are far outside the training range, except 0 if `has_zero`.
    has_zero : bool
    mean, sd : float
    missing : float
        The share of gaps.
    shares : tuple of float
        For a category, each level's share of the known values.
    """

    typical: float
    low: float
    high: float
    has_zero: bool
    mean: float
    sd: float
    missing: float
    shares: tuple[float, ...]

    @classmethod
    def of(cls, column: Column, values: Floats) -> "Profile":
        """Summarise a column. One with no known value is summarised as if it held a single 0."""
        gaps = np.isnan(values)
        known = np.zeros(1) if gaps.all() else values[~gaps]
        typical = np.quantile(known, 0.5, method="lower")
        low, high, shares = float(known.min()), float(known.max()), np.zeros(0)
        if column.kind is Kind.CATEGORY:
            shares = np.bincount(known.astype(np.int64), minlength=len(column.levels)) / len(known)
            typical = np.float64(shares.argmax())
        elif column.kind is not Kind.FLAG:
            low, high = _far_limits(known)
        return cls(
            typical=float(typical),
            low=low,
            high=high,
            has_zero=bool((known == 0).any()),
            mean=float(known.mean()),
            sd=float(known.std()),
            missing=float(gaps.mean()),
            shares=tuple(shares.tolist()),
        )

    def is_far(self, values: Floats) -> Bools:
        """Tell which values are far outside the training range."""
        far = (values < self.low) | (values > self.high)
        return far & (values != 0) if self.has_zero else far


def _far_limits(known: Floats) -> tuple[float, float]:
    margin = (known.max() - known.min()) / 2
    low, high = float(known.min() - margin), float(known.max() + margin)
    if known.min() >= 0:
        # Half the range below a positive measurement is often below zero, where the same
        # measurement in larger units (5.5 mmol/L for 99 mg/dL) would pass unnoticed.
        positive = known[known > 0]
        clear_of_zero = len(positive) and positive.min() > 0.1 * np.median(positive)
        low = max(low, float(positive.min()) / 2 if clear_of_zero else 0.0)
    return low, high
