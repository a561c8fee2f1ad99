"""Estimates of Shapley values, carried through a predictor's steps in one pass.

The difference between a row and a reference row is shared among the table's columns at each step.
Equations, linear steps and trees share theirs exactly. A step that bends, such as the softmax from
scores to risks, passes each column's share on in proportion, which is the only approximation. So
nothing is random, the shares add up, and the cost grows only in step with the columns.

A step with no structure to use (nearest neighbours, or an estimator of the user's own) is run on
mixtures of the two rows, in fixed orders.

References
----------
Chen, Lundberg and Lee (2022), Explaining a series of models by propagating Shapley values, Nature
Communications 13:4512.
Ang (2005), The LMDI approach to decomposition analysis, Energy Policy 33:867-871.
"""

from dataclasses import dataclass, replace
from functools import reduce
from typing import TypeAlias

import numpy as np

from evenfold._core.threads import spans
from evenfold._core.typing import Floats, Ints
from evenfold.model import steps
from evenfold.model.calibration import Calibration
from evenfold.model.encoding import Encoder, Recoder
from evenfold.model.equation import Equation
from evenfold.model.hazards import Hazards, Incidence
from evenfold.model.predictor import Predictor
from evenfold.model.steps import Function, Step

_BLOCK_CELLS = 500_000
_RUNS_PER_ROW = 2048  # Of a step that has no structure.
_FEWEST_ORDERS, _MOST_ORDERS = 2, 64


@dataclass(frozen=True)
class _Apart:
    """Values that each come from one `source` of the table's `columns`. Row 0 is the reference."""

    values: Floats
    source: Ints
    columns: int

    def summed(self, parts: Floats) -> Floats:
        """Add up by source some parts, of shape (rows, values, outputs)."""
        order = np.argsort(self.source, kind="stable")
        present, starts = np.unique(self.source[order], return_index=True)
        total = np.zeros((len(parts), self.columns, parts.shape[2]))
        total[:, present] = np.add.reduceat(parts[:, order], starts, axis=1)
        return total


@dataclass(frozen=True)
class _Shared:
    """Values that mix the columns, and each column's share: (rows, columns, values)."""

    values: Floats
    shares: Floats


_Flow: TypeAlias = _Apart | _Shared


def attribute(predictor: Predictor, values: Floats, reference: Floats) -> Floats:
    """Share out each row's risks less the reference row's, by row, column and class."""
    columns, whole = len(reference), _as_step(predictor)
    blocks = []
    for start, stop in spans(len(values), 1 + _BLOCK_CELLS // columns):
        rows = _Apart(np.vstack([reference, values[start:stop]]), np.arange(columns), columns)
        blocks.append(_shared(_through(rows, whole)).shares[1:])
    return np.concatenate(blocks)


def has_structure(predictor: Predictor) -> bool:
    """Tell whether a row costs about one prediction, rather than thousands."""

    def known(step: Step) -> bool:
        if isinstance(step, steps.Chain | steps.Sum):
            return all(map(known, step.steps if isinstance(step, steps.Chain) else step.members))
        return isinstance(step, _STRUCTURED)

    return known(_as_step(predictor))


def _as_step(predictor: Predictor) -> Step:
    members = tuple(steps.chain(m.preparation, m.classifier) for m in predictor.members)
    mean = steps.Sum(members, np.array([member.weight for member in predictor.members]))
    return steps.chain(mean, predictor.calibration) if predictor.calibration else mean


_STRUCTURED = (
    steps.Activation
    | steps.Kernel
    | steps.Linear
    | steps.Take
    | steps.Trees
    | Calibration
    | Encoder
    | Equation
    | Hazards
    | Incidence
    | Recoder
)


def _through(flow: _Flow, step: Step) -> _Flow:
    match step:
        case steps.Chain():
            return reduce(_through, step.steps, flow)
        case steps.Sum():
            values, shares = np.zeros(()), np.zeros(())
            for weight, member in zip(step.weights, step.members, strict=True):
                part = _shared(_through(flow, member))
                values, shares = values + weight * part.values, shares + weight * part.shares
            return _Shared(values, shares)
        case Calibration():
            shifted = replace(_shared(flow), values=flow.values + step.floor)
            line = steps.Linear(step.slope * np.eye(len(step.floor)), step.intercepts)
            return _through(
                shifted, steps.chain(steps.Activation(Function.LOG), line, steps.SOFTMAX)
            )
        case Incidence():
            return _by_chords(_shared(flow), step)
        case steps.Activation(Function.SOFTMAX):
            return _softmax(_shared(flow))
        case steps.Activation(function) if function is not Function.VOTE:
            after = step(flow.values)
            if isinstance(flow, _Apart):
                return replace(flow, values=after)
            return _Shared(after, flow.shares * _slopes(flow.values, after)[:, None, :])
    return _from_apart(flow, step) if isinstance(flow, _Apart) else _from_shared(flow, step)


def _from_apart(flow: _Apart, step: Step) -> _Flow:
    after = step(flow.values)
    match step:
        case Recoder():
            return replace(flow, values=after)
        case Encoder(source=taken) | steps.Take(columns=taken):
            return _Apart(after, flow.source[taken], flow.columns)
        case steps.Linear() if (np.count_nonzero(step.weights, axis=0) <= 1).all():
            return _Apart(after, flow.source[np.abs(step.weights).argmax(axis=0)], flow.columns)
        case steps.Linear():
            return _Shared(after, flow.summed(_changes(flow.values)[:, :, None] * step.weights))
        case Equation():
            scores = _Shared(
                step.scores(flow.values), flow.summed(_changes(step.contributions(flow.values)))
            )
            if len(step.intercepts) == 1:  # The log odds of the second of two classes.
                scores = _from_shared(scores, steps.Linear(np.array([[0.0, 1.0]]), np.zeros(2)))
            return _softmax(scores)
        case Hazards():
            parts = np.dstack([score.equation.contributions(flow.values) for score in step.scores])
            scores = _Shared(step.evaluated(flow.values), flow.summed(_changes(parts)))
            return _by_chords(scores, step.risks_of)
        case steps.Kernel():
            return _Shared(after, flow.summed(_kernel_parts(flow.values, step)))
        case steps.Trees():
            from evenfold.trees.shapley import shapley_values  # Numba is slow to import.

            game = flow.values, flow.values[0], flow.source, flow.columns
            return _Shared(after, shapley_values(step.nodes, *game))
    return _Shared(after, _in_orders(flow, step, after))


def _from_shared(flow: _Shared, step: Step) -> _Shared:
    after = step(flow.values)
    if isinstance(step, steps.Linear):
        return _Shared(after, flow.shares @ step.weights)
    # A column gets the part of the change in the outputs that it had of the change in the inputs.
    change = _changes(flow.values)
    length = (change**2).sum(axis=1, keepdims=True)
    along = flow.shares @ (change / np.where(length > 0, length, 1))[:, :, None]
    return _Shared(after, along * _changes(after)[:, None, :])


def _by_chords(flow: _Shared, step: Step) -> _Shared:
    """Move a step's few inputs from the reference's one at a time, in order and then in reverse."""
    after, run = step(flow.values), _changes(flow.values)
    inputs = range(run.shape[1])
    rises = np.zeros((*run.shape, after.shape[1]))
    for order in (inputs, reversed(inputs)):
        mixed, before = np.tile(flow.values[0], (len(run), 1)), after[0]
        for at in order:
            mixed[:, at] = flow.values[:, at]
            reached = step(mixed)
            rises[:, at] += (reached - before) / 2
            before = reached
    return _Shared(after, flow.shares @ (rises / np.where(run != 0, run, np.inf)[:, :, None]))


def _shared(flow: _Flow) -> _Shared:
    if isinstance(flow, _Shared):
        return flow
    shares = np.zeros((len(flow.values), flow.columns, len(flow.source)))
    shares[:, flow.source, np.arange(len(flow.source))] = _changes(flow.values)
    return _Shared(flow.values, shares)


def _changes(values: Floats) -> Floats:
    return np.asarray(values - values[0])


def _slopes(before: Floats, after: Floats) -> Floats:
    """Return the slope of each value's chord from the reference's, or 0 if it did not move."""
    run = _changes(before)
    return np.asarray(_changes(after) / np.where(run != 0, run, np.inf))


def _logarithmic_mean(logs: Floats) -> Floats:
    """Return (a - b) / (log a - log b) for each value a and the reference's b, from their logs."""
    gap = np.maximum(np.abs(_changes(logs)), 1e-300)
    return np.asarray(np.exp(np.maximum(logs, logs[0])) * -np.expm1(-gap) / gap)


def _softmax(flow: _Shared) -> _Shared:
    """With L the logarithmic mean of a risk, its change is L x (its score's less their L-mean)."""
    logs = flow.values - np.logaddexp.reduce(flow.values, axis=1, keepdims=True)
    means = _logarithmic_mean(logs)
    common = flow.shares @ (means / means.sum(axis=1, keepdims=True))[:, :, None]
    return _Shared(np.exp(logs), means[:, None, :] * (flow.shares - common))


def _kernel_parts(values: Floats, step: steps.Kernel) -> Floats:
    """Use that a squared distance is a sum over the columns."""
    squared = (
        (values**2).sum(axis=1)[:, None] - 2 * values @ step.rows.T + (step.rows**2).sum(axis=1)
    )
    slopes = -step.gamma * _logarithmic_mean(-step.gamma * squared)[:, :, None] * step.weights
    sums = (values + values[0])[:, :, None] * slopes.sum(axis=1, keepdims=True)
    return np.asarray(_changes(values)[:, :, None] * (sums - 2 * step.rows.T @ slopes))


def _in_orders(flow: _Apart, step: Step, after: Floats) -> Floats:
    """Turn the reference into each row a column at a time, in fixed orders and their reverses."""
    rng, reference, columns = np.random.default_rng(0), flow.values[0], flow.columns
    count = int(np.clip(_RUNS_PER_ROW // (2 * columns), _FEWEST_ORDERS, _MOST_ORDERS))
    orders = [rng.permutation(columns) for _ in range(count)]
    differs = flow.summed((flow.values != reference)[:, :, None].astype(float))[:, :, 0] > 0
    total = np.zeros((len(after), columns, after.shape[1]))
    for order in (*orders, *(order[::-1] for order in orders)):
        turn = np.argsort(order)[flow.source]
        row, place = np.nonzero(differs[:, order])
        outputs = np.empty((len(row), after.shape[1]))
        for start, stop in spans(len(row), 1 + _BLOCK_CELLS // len(reference)):
            joined = turn <= place[start:stop, None]
            outputs[start:stop] = step(np.where(joined, flow.values[row[start:stop]], reference))
        before = np.roll(outputs, 1, axis=0)
        before[np.diff(row, prepend=-1) != 0] = after[0]
        total[row, order[place]] += outputs - before
    return total / (2 * count)
