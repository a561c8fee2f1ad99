"""The few steps from which every saved predictor is built. Each maps a matrix to a matrix.

A logistic regression is a `Chain` of an `Encoder`, a `Linear` and a softmax; a network has more of
them; a bagged model is a `Sum`. Names and fields are those of the model file, so they are fixed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import reduce
from typing import Protocol

import numpy as np

from evenfold._core.threads import spans
from evenfold._core.typing import Floats, Ints
from evenfold.trees.nodes import Nodes

_KERNEL_CELLS = 2_000_000


class Step(Protocol):
    """Anything that maps a matrix with a row for each patient to another."""

    def __call__(self, values: Floats, /) -> Floats:
        """Apply the step."""


@dataclass(frozen=True)
class Chain:
    """Steps applied one after another."""

    steps: tuple[Step, ...]

    def __call__(self, values: Floats) -> Floats:
        for step in self.steps:
            values = step(values)
        return values


@dataclass(frozen=True)
class Sum:
    """The weighted sum of several steps' outputs."""

    members: tuple[Step, ...]
    weights: Floats

    def __call__(self, values: Floats) -> Floats:
        parts = zip(self.weights, self.members, strict=True)
        return np.asarray(sum(weight * member(values) for weight, member in parts))


@dataclass(frozen=True)
class Take:
    """Some of the columns."""

    columns: Ints

    def __call__(self, values: Floats) -> Floats:
        # `take` would first copy a table that is stored by columns.
        return values[:, self.columns] if np.isfortran(values) else values.take(self.columns, 1)


@dataclass(frozen=True)
class Linear:
    """A matrix product and an offset."""

    weights: Floats
    bias: Floats

    def __call__(self, values: Floats) -> Floats:
        return values @ self.weights + self.bias


class Function(StrEnum):
    """What an `Activation` applies."""

    IDENTITY = "identity"
    RELU = "relu"
    TANH = "tanh"
    LOGISTIC = "logistic"
    LOG = "log"
    SOFTMAX = "softmax"
    VOTE = "vote"  # 1 for a row's first largest entry, and 0 for the others.


def _softmax(scores: Floats) -> Floats:
    by_class = np.asfortranarray(scores)  # NumPy is slow to reduce short rows.
    powers = np.exp(by_class - by_class.max(axis=1, keepdims=True))
    return np.ascontiguousarray(powers / powers.sum(axis=1, keepdims=True))


_FUNCTIONS: dict[Function, Callable[[Floats], Floats]] = {
    Function.IDENTITY: lambda x: x,
    Function.RELU: lambda x: np.maximum(x, 0),
    Function.TANH: np.tanh,
    Function.LOGISTIC: lambda x: (1 + np.tanh(x / 2)) / 2,
    Function.LOG: np.log,
    Function.SOFTMAX: _softmax,
    Function.VOTE: lambda x: (np.arange(x.shape[1]) == x.argmax(axis=1)[:, None]).astype(float),
}


@dataclass(frozen=True)
class Activation:
    """A fixed function of each entry or each row."""

    function: Function

    def __call__(self, values: Floats) -> Floats:
        return _FUNCTIONS[self.function](values)


SOFTMAX = Activation(Function.SOFTMAX)


@dataclass(frozen=True)
class Trees:
    """The mean of some trees' leaves."""

    nodes: Nodes

    def __call__(self, values: Floats) -> Floats:
        return self.nodes.predict(values)


@dataclass(frozen=True)
class Neighbors:
    """Each class's share of the votes of the `k` nearest stored rows."""

    rows: Floats
    votes: Floats
    k: int

    def __call__(self, values: Floats) -> Floats:
        from evenfold.neighbors import nearest_neighbors  # Slow to import, and seldom needed.

        nearest = nearest_neighbors(self.rows, self.k, queries=values)[1]
        tally = np.asarray(sum(self.votes[column] for column in nearest.T))
        return np.asarray(tally / tally.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class Kernel:
    """A weighted sum of exp(-gamma x squared distance) to the stored rows, for each output."""

    rows: Floats
    weights: Floats
    gamma: float

    def __call__(self, values: Floats) -> Floats:
        out = np.empty((len(values), self.weights.shape[1]))
        lengths = (self.rows**2).sum(axis=1)
        for start, stop in spans(len(values), 1 + _KERNEL_CELLS // len(self.rows)):
            block = values[start:stop]
            squared = (block**2).sum(axis=1)[:, None] - 2 * block @ self.rows.T + lengths
            out[start:stop] = np.exp(-self.gamma * np.maximum(squared, 0)) @ self.weights
        return out


def chain(*steps: Step) -> Chain:
    """Join steps and chains into one flat chain."""
    parts = (step.steps if isinstance(step, Chain) else (step,) for step in steps)
    return Chain(tuple(step for part in parts for step in part))


def over(step: Step, copies: Floats) -> Floats:
    """Apply a step to each copy of some rows, on the first axis. Trees share what they can."""
    match step:
        case Chain(steps):
            return reduce(lambda found, each: over(each, found), steps, copies)
        case Sum(members, weights):
            parts = zip(weights, members, strict=True)
            return np.asarray(sum(weight * over(member, copies) for weight, member in parts))
        case Trees(nodes):
            return nodes.predict_copies(copies)
    found = step(copies.reshape(-1, copies.shape[-1]))
    return found.reshape(*copies.shape[:-1], *found.shape[1:])


def among_classes(positions: Ints, classes: int) -> Linear:
    """Place the risks of the classes that a classifier saw among those of all the classes."""
    return Linear(np.eye(classes)[positions], np.zeros(classes))
