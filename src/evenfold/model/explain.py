"""How much each of the table's own columns moves a patient's risks."""

from itertools import starmap

import numpy as np

from evenfold._core.threads import spans
from evenfold._core.typing import Floats
from evenfold.model.steps import Step

_ORDERS = 2
_BLOCK_CELLS = 4_000_000


def contributions(predictor: Step, values: Floats, typical: Floats) -> Floats:
    """Estimate Shapley values against a typical patient, by row, column and class.

    The typical patient is turned into each real one a column at a time, and each column is credited
    with the change that it makes. That is averaged over fixed orders and their reverses, so a row's
    contributions add up to its risk less the typical risk, whatever the other rows are.
    """
    rows, columns = values.shape
    rng = np.random.default_rng(0)
    orders = [rng.permutation(columns) for _ in range(_ORDERS)]
    start = predictor(typical[None, :])[0]
    total = np.zeros((rows, columns, len(start)))
    for order in (*orders, *(order[::-1] for order in orders)):
        turn = np.argsort(order)
        for first, last in spans(rows, 1 + _BLOCK_CELLS // columns**2):
            block = values[first:last]
            row, step = np.nonzero((block != typical)[:, order])
            risks = np.empty((len(row), len(start)))
            for part in starmap(slice, spans(len(row), 1 + _BLOCK_CELLS // columns)):
                risks[part] = predictor(
                    np.where(turn <= step[part, None], block[row[part]], typical)
                )
            before = np.roll(risks, 1, axis=0)
            before[np.diff(row, prepend=-1) != 0] = start
            total[first + row, order[step]] += risks - before
    return total / (2 * _ORDERS)
