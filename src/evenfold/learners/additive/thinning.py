"""Taking out the knots that a curve can do without.

A knot is a constraint away from going: that the slopes on its two sides be equal. The cheapest goes
first, and the rest of its curve makes up for it by weighted least squares, until together they have
moved the scores by a tolerance.

References
----------
Hassibi and Stork (1993), Second order derivatives for network pruning: optimal brain surgeon,
Advances in Neural Information Processing Systems 5:164-171.
"""

from collections.abc import Container, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from evenfold._core.typing import Floats
from evenfold.learners.additive.table import TrainingTable
from evenfold.model.equation import Equation, Factor, Term, TermKind

# The share of a curve's weight that is spread evenly over its knots. By the patients alone, a tail
# could be moved any distance for nothing.
_AT_KNOTS = 0.02


class _Step(NamedTuple):
    """A curve without some knots.

    `starts` are the first old segments of the new ones, and `projection` takes the old slopes to a
    change in the intercept and the new slopes. `loss` is the mean square of what that moves.
    """

    starts: list[int]
    projection: Floats
    loss: float


def thinned(
    equation: Equation,
    table: TrainingTable,
    curvature: Floats,
    tolerance: float,
    named: Container[int],
) -> Equation:
    """Thin an equation's curves, given each row's curvature for each score: (scores, rows).

    The curve of a `named` column keeps at least one knot.
    """
    if not tolerance or not curvature.sum() > 0:
        return equation
    of_rows, of_scores = curvature.sum(axis=0), curvature.sum(axis=1)
    paths = {
        position: list(_path(*_moments(term, table, of_rows), slopes * _roots(of_scores)))
        for position, (term, slopes) in enumerate(equation.items())
        if term.kind is TermKind.CURVE
    }
    for position, path in paths.items():
        if equation.terms[position].columns[0] in named and len(path) > 1:
            path.pop()
    spent = 0.0
    while costs := {at: path[1].loss - path[0].loss for at, path in paths.items() if path[1:]}:
        cheapest = min(costs, key=costs.__getitem__)
        if spent + costs[cheapest] > tolerance**2:
            break
        spent += costs[cheapest]
        del paths[cheapest][0]

    terms, maps, shifts = list(equation.terms), [np.ones((1, 1))], [np.ones(1)]
    for position, term in enumerate(equation.terms):
        projection = np.eye(1 + len(term.basis), len(term.basis), -1)
        if position in paths:
            starts, projection, _ = paths[position][0]
            terms[position] = _merged(term, starts)
        shifts.append(projection[0])
        maps.append(projection[1:])
    whole = block_diag(*maps)
    whole[0] = np.concatenate(shifts)
    return replace(
        equation,
        terms=tuple(terms),
        coefficients=whole @ equation.coefficients,
        covariance=whole @ equation.covariance @ whole.T,
        omitted_variance=equation.omitted_variance + spent,
    )


def _roots(totals: Floats) -> Floats:
    return np.asarray(np.sqrt(totals / totals.sum()))


def _moments(term: Term, table: TrainingTable, weights: Floats) -> tuple[Floats, Floats]:
    """Return the weighted means of a curve's segments, and their covariance."""
    basis, shares = table.basis(term), weights / weights.sum()
    means = shares @ basis
    knots = np.array([term.basis[0][0].low, *(segment.high for (segment,) in term.basis)])
    at_knots = term(np.broadcast_to(knots[:, None], (len(knots), table.values.shape[1]))) - means
    covariance = (basis - means).T * shares @ (basis - means)
    return means, covariance + _AT_KNOTS * at_knots.T @ at_knots / len(knots)


def _path(means: Floats, covariance: Floats, slopes: Floats) -> Iterator[_Step]:
    """Yield a curve with all its knots, and then with one fewer each time, down to a line."""
    count = len(means)
    # In units of their spread, so that a measurement's own cannot spoil the arithmetic.
    scale = np.sqrt(covariance.diagonal())
    spread = np.linalg.inv(covariance / np.outer(scale, scale)) / np.outer(scale, scale)
    identity = projection = np.eye(count)
    starts, loss = list(range(count)), 0.0
    while True:
        shift = means @ (identity - projection)
        yield _Step(list(starts), np.vstack([shift, projection[starts]]), loss)
        if len(starts) == 1:
            return
        bends = identity[starts[1:]] - identity[starts[:-1]]
        variances = np.einsum("ij,jk,ik->i", bends, spread, bends)
        costs = ((bends @ projection @ slopes) ** 2).sum(axis=1) / variances
        knot = int(costs.argmin())
        constraint = identity - np.outer(spread @ bends[knot], bends[knot]) / variances[knot]
        projection, spread, loss = constraint @ projection, constraint @ spread, loss + costs[knot]
        del starts[knot + 1]


def _merged(term: Term, starts: list[int]) -> Term:
    """Join each run of segments. One of them is 0 where they all are, so its origin serves."""
    segments: list[Factor] = []
    for start, stop in pairwise([*starts, len(term.basis)]):
        run = [segment for (segment,) in term.basis[start:stop]]
        origin = next((own.origin for own in run if own.origin != own.high), run[-1].origin)
        segments.append(replace(run[0], origin=origin, high=run[-1].high))
    kind = TermKind.CURVE if len(segments) > 1 else TermKind.LINE
    return Term(kind, tuple((segment,) for segment in segments))
