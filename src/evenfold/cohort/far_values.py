"""Measurements that fall into two groups far apart: slips of the pen, or two units in a column.

They are reported and used as they are, since a real laboratory value can lie as far out.
"""

from collections.abc import Iterator

import numpy as np

from evenfold._core.threads import spans
from evenfold._core.typing import Bools, Floats
from evenfold.cohort.survey import Survey
from evenfold.errors import Notice, listed

_FEWEST_VALUES = 15
_LEAST_RATIO = 3.0
_SECOND_UNIT = 0.03  # The share of the rows from which the smaller group is more than slips.
_BLOCK_CELLS = 200_000


def find_far_values(survey: Survey, among: Bools) -> Iterator[Notice]:
    """Name the columns in which the step between two groups is wider than the larger group."""
    columns = np.flatnonzero(among & survey.numeric & (survey.distinct >= _FEWEST_VALUES))
    slips, units = [], []
    for start, stop in spans(len(columns), 1 + _BLOCK_CELLS // survey.ordered.shape[1]):
        some = columns[start:stop]
        for at in some[_may_be_split(survey.ordered[some])].tolist():
            smaller = _smaller_group(survey.ordered[at, : survey.known[at]])
            if len(smaller) >= _SECOND_UNIT * survey.known[at] and len(np.unique(smaller)) >= 5:
                units.append(survey.names[at])
            elif len(smaller):
                slips.append(survey.names[at])
    if units:
        fact = (
            f"The values of {listed(units)} fall into two groups far apart, as if in two units. "
            "They were used as they are. If the units do differ, convert one group."
        )
        yield Notice("two_units", fact, tuple(units))
    if slips:
        fact = (
            f"A few values of {listed(slips)} lie far from all the others, and were used as they "
            "are. Sort by each column, and look for a slip in typing at both ends."
        )
        yield Notice("far_values", fact, tuple(slips))


def _may_be_split(ordered: Floats) -> Bools:
    """Mark the sorted columns that are mostly positive, and have a wide step or a negative end."""
    with np.errstate(over="ignore"):
        steps = (ordered[:, 1:] > _LEAST_RATIO * ordered[:, :-1]) & (ordered[:, :-1] > 0)
    negative, positive = (ordered < 0).sum(axis=1), (ordered > 0).sum(axis=1)
    return np.asarray((negative < _SECOND_UNIT * positive) & (steps.any(axis=1) | (negative > 0)))


def _smaller_group(ordered: Floats) -> Floats:
    """Return the values on the far side of a column's widest step, if it is wide enough."""
    positive, negative = ordered[ordered > 0], ordered[ordered < 0]
    logs = np.log(positive)
    # A minus sign is a slip only where the other values keep well clear of zero.
    if len(negative) and not (ordered == 0).any() and positive[0] > np.median(positive) / 5:
        return negative
    step = int(np.diff(logs).argmax()) + 1
    smaller, larger = sorted([slice(step), slice(step, None)], key=lambda side: len(logs[side]))
    width = logs[step] - logs[step - 1]
    is_wide = width > max(np.ptp(logs[larger]), np.log(_LEAST_RATIO))
    return positive[smaller] if is_wide and not len(negative) else positive[:0]
