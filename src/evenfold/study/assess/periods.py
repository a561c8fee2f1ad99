"""Drift: how a model does in each stretch of time, before and after it was developed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from evenfold._core.limits import FEWEST_EVENTS_SCORED
from evenfold.metrics import Tally
from evenfold.study.assess.groups import describe_group, scarcest

_SCORES = ("auroc", "observed_expected", "calibration_slope")
_MOST_STRETCHES = 4


@dataclass(frozen=True)
class Periods:
    """A row for each stretch of time: its `name`, its `side` of `start`, its size and its scores.

    Earlier rows are scored by cross-validation among themselves.
    """

    column: str
    start: str
    table: pd.DataFrame


def by_period(
    start: str, earlier: tuple[Tally, pd.Series], later: tuple[Tally, pd.Series]
) -> Periods:
    """Score stretches of each side's predictions, given the period of each entry."""
    lines = [*_stretches("earlier", *earlier), *_stretches("later", *later)]
    return Periods(str(later[1].name), start, pd.DataFrame(lines))


def _stretches(side: str, tally: Tally, period: pd.Series) -> Iterator[dict[str, Any]]:
    rows = tally.predictions
    count = int(np.clip(scarcest(rows) // (3 * FEWEST_EVENTS_SCORED), 1, _MOST_STRETCHES))
    if period.dtype.kind == "M":  # A month, unlike a day, is no one patient's.
        period = period.dt.to_period("M")
    stretch = ((period.rank() - 0.5) * count // len(period)).to_numpy()
    for number in np.unique(stretch):
        inside = stretch == number
        ends = dict.fromkeys(map(_spelt, (period[inside].min(), period[inside].max())))
        own = Tally(rows.take(inside), tally.draws)
        yield {"name": " to ".join(ends), "side": side} | describe_group(own, _SCORES)


def _spelt(moment: Any) -> str:
    return str(moment) if isinstance(moment, pd.Period) else f"{moment:.6g}"
