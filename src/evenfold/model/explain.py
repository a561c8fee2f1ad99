"""How much each of the table's own columns moves a patient's risks from a typical patient's.

A row's contributions add up to its risks less the typical patient's, and never depend on the other
rows. Where the row differs from the typical patient in few columns, they are the exact Shapley
values of that difference. Elsewhere they are the estimate of `attribution`.

References
----------
Sundararajan and Najmi (2020), The many Shapley values for model explanation, ICML: "baseline
Shapley".
"""

from functools import cache
from math import comb

import numpy as np

from evenfold._core.threads import spans
from evenfold._core.typing import Bools, Floats
from evenfold.model.attribution import attribute
from evenfold.model.predictor import Predictor

# An exact answer runs the model on 2 ** (columns that differ) whole rows.
_MOST_DIFFERING = 10
_MOST_COLUMNS = 50
_BLOCK_CELLS = 1_000_000


def is_exact(values: Floats, typical: Floats) -> Bools:
    """Tell which rows get exact Shapley values."""
    few = (values != typical).sum(axis=1) <= _MOST_DIFFERING
    return np.asarray(few & (len(typical) <= _MOST_COLUMNS))


def contributions(predictor: Predictor, values: Floats, typical: Floats) -> Floats:
    """Return the contributions by row, column and class."""
    exact = is_exact(values, typical)
    total = np.zeros((*values.shape, predictor(typical[None, :]).shape[1]))
    if not exact.all():
        total[~exact] = attribute(predictor, values[~exact], typical)
    differs = values != typical
    sizes = np.where(exact, differs.sum(axis=1), 0)
    for size in np.unique(sizes[sizes > 0]).tolist():
        alike = np.flatnonzero(sizes == size)
        coalitions, weights = _shapley_weights(size)
        for start, stop in spans(len(alike), 1 + _BLOCK_CELLS // (len(typical) << size)):
            rows = alike[start:stop]
            player = np.maximum(differs[rows].cumsum(axis=1) - 1, 0)
            joined = coalitions[:, player].transpose(1, 0, 2)
            mixed = np.where(joined, values[rows, None, :], typical)
            risks = predictor(mixed.reshape(-1, len(typical))).reshape(*mixed.shape[:2], -1)
            columns = np.nonzero(differs[rows])[1].reshape(len(rows), size)
            total[rows[:, None], columns] = weights @ risks
    return total


@cache
def _shapley_weights(players: int) -> tuple[Bools, Floats]:
    """Return who is in each coalition, and the weight of its worth in each player's value."""
    coalitions = (np.arange(1 << players)[:, None] >> np.arange(players) & 1).astype(bool)
    by_others = np.array([1 / (players * comb(players - 1, k)) for k in range(players)])
    others = coalitions.sum(axis=1, keepdims=True) - coalitions
    return coalitions, (np.where(coalitions, 1, -1) * by_others[others]).T
