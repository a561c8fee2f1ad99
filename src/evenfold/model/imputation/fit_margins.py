"""Learning each column's distribution, from one row for each patient.

No number depends on where a column's four most extreme patients at either end lie, and none gives
the share of a value or a level that under five patients have.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from evenfold._core.limits import FEWEST_PATIENTS_SHOWN
from evenfold._core.typing import Bools, Floats, Ints
from evenfold.model.encoding import Recoder
from evenfold.model.imputation.margins import Margins

# About evenly spaced in normal scores. A column with no more values than these has a knot at each.
_KNOT_SHARES = np.array([0.005, 0.03, 0.1, 0.27, 0.5, 0.73, 0.9, 0.97, 0.995])
_EXTREME = FEWEST_PATIENTS_SHOWN - 1  # The patients at each end who are not looked at.
_KNOT_DIGITS = 2
_DRAWN_DIGITS = 5  # Of a column's range: the finest to which a draw is rounded.
_MOST_DECIMALS = 300  # A power of ten that does not overflow.
_PROBES = 32  # Values of a column, from which its decimal places are judged.
_NEIGHBOURS = 100  # The columns on either side by which a category's levels are put in order.


def winsorised(values: Floats, is_category: Bools) -> Floats:
    """Hold each end's four most extreme patients at the fifth's value."""
    values = np.asfortranarray(values)  # All that follows goes down each column.
    inner = _without_extremes(values)[0]
    return np.where(is_category, values, values.clip(inner[0], np.fmax.reduce(inner)))


def fit_margins(values: Floats, is_category: Bools) -> Margins:
    """Find the knots of winsorised columns, whose known values get scores of variance 1 about 0."""
    categories = np.flatnonzero(is_category)
    orders = [_common_levels(values[:, column]) for column in categories]
    margins = _of_ranks(values, categories, orders)
    if all(len(order) <= 2 for order in orders):
        return margins
    scores = np.nan_to_num(margins.to_scores(values))
    for at, column in enumerate(categories.tolist()):
        if len(orders[at]) > 2:
            first = max(column - _NEIGHBOURS, 0)
            others = np.delete(scores[:, first : column + _NEIGHBOURS], column - first, axis=1)
            orders[at] = _in_order(orders[at], values[:, column], others)
    return _of_ranks(values, categories, orders)


def _common_levels(codes: Floats) -> Ints:
    """Return the levels that enough patients have, or failing any, the first."""
    counts = np.bincount(codes[~np.isnan(codes)].astype(np.int64), minlength=1)
    common = np.flatnonzero(counts >= FEWEST_PATIENTS_SHOWN)
    return common if len(common) else np.zeros(1, np.int64)


def _in_order(levels: Ints, codes: Floats, others: Floats) -> Ints:
    """Order levels along the direction in which their patients' other scores differ most."""
    members = codes == levels[:, None]
    roots = np.sqrt(members.sum(axis=1))
    weighted = (members @ others) / roots[:, None]
    place = np.linalg.eigh(weighted @ weighted.T)[1][:, -1] / roots
    # An eigenvector's sign is arbitrary, and rounding must not decide a tie.
    place = np.round(place * np.sign(place[np.abs(place).argmax()]), 9)
    return levels[np.argsort(place, kind="stable")]


def _of_ranks(values: Floats, categories: Ints, orders: list[Ints]) -> Margins:
    """Fit the margins, given each category's levels in order."""
    width = int(np.nanmax(values[:, categories], initial=0)) + 2  # And one for any other.
    ranks, levels = np.zeros((2, len(categories), width))
    for at, order in enumerate(orders):
        # A rare level is counted with the commonest.
        ranks[at] = (values[:, categories[at]] == order[:, None]).sum(axis=1).argmax()
        ranks[at, order], levels[at, : len(order)] = np.arange(len(order)), order
    recoder = Recoder(categories, ranks)
    inner, patients = _without_extremes(recoder(values))
    knots, decimals = _knots(inner, patients)
    knots[categories] = np.minimum(knots[categories].T, [len(order) - 1 for order in orders]).T
    below, up_to = _shares_around(knots, inner, patients)
    lower, upper = ndtri(below), ndtri(up_to)
    # The mean score of those who are heaped at a knot.
    heaps = (np.exp(-(lower**2) / 2) - np.exp(-(upper**2) / 2)) / np.sqrt(2 * np.pi)
    scores = np.where(up_to > below, heaps / np.maximum(up_to - below, 1e-300), lower)
    is_rising = np.diff(knots) > 0
    starts, ends = (np.where(is_rising, each, 0) for each in (upper[:, :-1], lower[:, 1:]))
    margins = Margins(knots, scores, starts, ends, decimals, recoder, Recoder(categories, levels))
    return _standardised(margins, values)


def _without_extremes(values: Floats) -> tuple[Floats, Ints]:
    """Sort each column, and leave out its extremes: NaN follows the values that are left.

    Also count the patients who have a value. A column with no value left is one of zeros.
    """
    ordered, patients = np.sort(values, axis=0), np.count_nonzero(~np.isnan(values), axis=0)
    inner = np.zeros((len(ordered[_EXTREME:]) + 1, values.shape[1]), order="F")
    inner[:-1] = ordered[_EXTREME:]
    left = patients - 2 * _EXTREME
    inner[np.arange(len(inner))[:, None] >= left] = np.nan
    inner[0, left < 1] = 0
    return inner, np.maximum(patients, 2 * _EXTREME + 1)


def _knots(inner: Floats, patients: Ints) -> tuple[Floats, Ints]:
    """Return each column's knots, rounded unless patients are heaped there, and its decimals."""
    last = patients - 2 * _EXTREME - 1
    places = np.round(_KNOT_SHARES[:, None] * (patients - 1)).astype(np.int64) - _EXTREME
    distinct = np.cumsum(np.diff(inner, axis=0, prepend=inner[:1]) > 0, axis=0)
    of_each = np.array([(distinct < k).sum(axis=0) for k in range(len(_KNOT_SHARES))])
    places = np.where(distinct[-1] < len(_KNOT_SHARES), of_each, places).clip(0, last)
    knots = np.take_along_axis(inner, places, axis=0)

    probes = np.linspace(0, last, _PROBES).astype(np.int64)
    span = knots[-1] - knots[0]
    sizes = np.where(span > 0, span, np.abs(knots[0]))
    decimals = _decimals(np.take_along_axis(inner, probes, axis=0), sizes)
    digits = np.minimum(_places_for(np.minimum(np.abs(knots), sizes), _KNOT_DIGITS), decimals)
    is_heap = np.array([(inner == knot).sum(axis=0) for knot in knots]) >= FEWEST_PATIENTS_SHOWN
    return np.sort(_rounded(knots, np.where(is_heap, decimals, digits)).T, axis=1), decimals


def _places_for(sizes: Floats, digits: int) -> Ints:
    """Return the decimal places that give numbers of these sizes so many significant digits."""
    exponents = np.floor(np.log10(np.where(sizes > 0, sizes, 1))).astype(np.int64)
    return np.minimum(digits - 1 - exponents, _MOST_DECIMALS)


def _rounded(values: Floats, decimals: Ints) -> Floats:
    up, down = 10.0 ** decimals.clip(min=0), 10.0 ** (-decimals).clip(min=0)
    return np.asarray(np.round(values * up / down) * down / up)


def _decimals(values: Floats, sizes: Floats) -> Ints:
    """Return the fewest decimal places in which each column's values are written."""
    decimals = _places_for(sizes, _DRAWN_DIGITS).clip(min=0)
    for _ in range(_DRAWN_DIGITS):
        decimals -= (decimals > 0) & (_rounded(values, decimals - 1) == values).all(axis=0)
    return decimals


def _shares_around(knots: Floats, inner: Floats, patients: Ints) -> tuple[Floats, Floats]:
    """Return the shares of patients below each knot, and up to it. They differ only at a heap."""
    below = _EXTREME + np.array([(inner < knot).sum(axis=0) for knot in knots.T]).T
    up_to = _EXTREME + np.array([(inner <= knot).sum(axis=0) for knot in knots.T]).T
    below = np.where(knots == knots[:, :1], 0, below)
    up_to = np.where(knots == knots[:, -1:], patients[:, None], up_to)
    is_heap = (up_to - below >= FEWEST_PATIENTS_SHOWN) | (below == 0) | (up_to == patients[:, None])
    middle, total = (below + up_to) / 2, patients[:, None]
    return np.where(is_heap, below, middle) / total, np.where(is_heap, up_to, middle) / total


def _standardised(margins: Margins, values: Floats) -> Margins:
    """Give each column's scores mean 0 and variance 1, which its heaps would leave smaller."""
    scores = margins.to_scores(values)
    known = np.maximum(np.count_nonzero(~np.isnan(scores), axis=0), 1)
    mean = np.nansum(scores, axis=0) / known
    sd = np.sqrt(np.nansum((scores - mean) ** 2, axis=0) / known)
    scale = np.where(sd > 1e-9, sd, np.inf)
    return replace(margins, scores=(margins.scores - mean[:, None]) / scale[:, None])
