"""The rows that a sampler works on, and the questions that it can ask about them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.random import Generator

from evenfold._core.typing import Bools, Floats, Ints
from evenfold.neighbors import has_stranger, nearest_neighbors
from evenfold.sampling.classes import Classes
from evenfold.sampling.embedding import Embedding, Scaling, Summary
from evenfold.sampling.keys import Keys, fingerprints, tie_keys
from evenfold.sampling.plan import Plan

T = TypeVar("T")


class lazy(Generic[T]):
    """Like `functools.cached_property`, whose lock in Python 3.11 makes all threads take turns."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value


@dataclass(eq=False)
class Space:
    """Labelled rows, with one Euclidean distance over columns of every type.

    Nothing is measured until it is asked for, so a sampler pays only for what it uses.

    Attributes
    ----------
    values : ndarray of shape (rows, columns)
        The encoded table: a category is a level's code, and a missing value is NaN.
    y : ndarray of int
        Each row's class code. The input's largest class is 0, the next 1, and so on.
    classes : Classes
        The labels behind the codes.
    level_counts : ndarray of int
        The number of levels of each column, which is 0 for numbers.
    is_time : ndarray of bool
        The columns of dates and durations, which are measured but never interpolated.
    ignored : ndarray of bool
        The columns of identifiers, which are not measured.
    """

    values: Floats
    y: Ints
    classes: Classes
    level_counts: Ints
    is_time: Bools
    ignored: Bools
    scaling: Scaling = "deviation"
    n_jobs: int | None = None

    def __len__(self) -> int:
        return len(self.y)

    @lazy
    def counts(self) -> Ints:
        """Count the rows in each class."""
        return self.classes.sizes(self.y)

    @lazy
    def summary(self) -> Summary:
        """Find the range, mean and standard deviation of each column."""
        return Summary.of(self.values, self.n_jobs)

    @lazy
    def embedding(self) -> Embedding:
        """Fit the map from encoded rows to points."""
        return Embedding(self.summary, self.level_counts, self.ignored, self.scaling)

    @lazy
    def points(self) -> Floats:
        """Place each row as a point."""
        return self.embedding(self.values, self.n_jobs)

    @lazy
    def keys(self) -> Keys:
        """Fix the order in which rows win ties: lower first."""
        return tie_keys(self.values, self.y, self.summary.low, self.summary.high)

    @lazy
    def content(self) -> Keys:
        """Give identical rows, and only those, the same key."""
        return fingerprints(self.values)

    def members(self, code: int) -> Ints:
        """Return the rows of one class."""
        return np.flatnonzero(self.y == code)

    def shuffle(self, rows: Ints, rng: Generator) -> Ints:
        """Put rows in a random order that owes nothing to their order in the input, or to units."""
        first = self.values[rows, 0]
        order = np.argsort(first)
        if not (np.diff(first[order]) > 0).all():
            order = np.lexsort([self.y[rows], *self.values[rows].T[::-1]])
        return rng.permutation(rows[order])

    def take(self, rows: Ints) -> "Space":
        """Return some of the rows, with distances measured as they are here."""
        part = replace(self, values=self.values.take(rows, axis=0), y=self.y[rows])
        vars(part).update(summary=self.summary, embedding=self.embedding)
        for name in vars(self).keys() & {"points", "keys"}:
            vars(part)[name] = vars(self)[name].take(rows, axis=0)
        return part

    def after(self, plan: Plan) -> "Space":
        """Return the rows that a plan gives, to be measured afresh."""
        values = plan.stack(self.values, self.n_jobs)
        return replace(self, values=values, y=self.y[plan.source])

    def search(
        self, k: int, rows: Ints | None = None, *, queries: Floats | None = None
    ) -> tuple[Floats, Ints]:
        """Find the k nearest rows to each row, or to `rows` only, or to outside points."""
        return nearest_neighbors(
            self.points, k, rows=rows, queries=queries, tie_break=self.keys, n_jobs=self.n_jobs
        )

    def neighbors(self, k: int, rows: Ints | None = None) -> Ints:
        """Return the k nearest other rows of each row, or of `rows` only, nearest first."""
        return self.search(k, rows)[1]

    def has_stranger(self, k: int, rows: Ints) -> Bools:
        """Return whether any of the k nearest rows of each of `rows` is of another class."""
        return has_stranger(
            self.points, self.y, k, rows=rows, tie_break=self.keys, n_jobs=self.n_jobs
        )


class Survivors:
    """A space that loses rows in rounds. Only the rows that lose a neighbour search again."""

    def __init__(self, space: Space, k: int) -> None:
        self.space = space
        self._known = np.full((len(space), min(k, len(space) - 1)), -1)
        # One slot more, always false, so that -1 (not searched yet) reads as a deleted row.
        self._alive = np.append(np.ones(len(space), dtype=bool), False)
        self.alive: Bools = self._alive[:-1]

    def neighbors(self, k: int, rows: Ints) -> Ints:
        """Return the k nearest surviving rows of each of `rows`."""
        living = np.flatnonzero(self.alive)
        k = min(k, len(living) - 1)
        stale = rows[~self._alive[self._known[rows, :k]].all(axis=1)]
        if len(stale):
            space = self.space if len(living) == len(self.alive) else self.space.take(living)
            found = space.neighbors(self._known.shape[1], np.searchsorted(living, stale))
            self._known[stale, : found.shape[1]] = living[found]
        return self._known[rows, :k]
