"""What the oversamplers that interpolate have in common."""

from abc import abstractmethod

import numpy as np
from numpy.random import Generator

from evenfold._core.typing import Array, Ints, Seed
from evenfold.sampling.base import DistanceSampler
from evenfold.sampling.parameters import Neighbors, neighbor_count, parameters
from evenfold.sampling.plan import NewRows, Plan
from evenfold.sampling.space import Space
from evenfold.sampling.strategy import Targets
from evenfold.sampling.synthesis import interpolate

_FEWEST_JUDGED, _MOST_JUDGED = 10, 100


@parameters
class OverSampler(DistanceSampler):
    """A sampler that grows each class in turn. A subclass implements `_grow`."""

    _action = "over"

    random_state: Seed = None

    @abstractmethod
    def _grow(self, space: Space, code: int, count: int, rng: Generator) -> NewRows:
        """Make `count` rows of a class that has at least two."""

    def _plan(self, space: Space, targets: Targets, rng: Generator) -> Plan:
        parts = []
        for code, count in targets.items():
            if count and space.counts[code] == 1:
                self._fall_back(
                    f"Class {space.classes.name(code)} has only one row, so it was copied."
                )
                parts.append(NewRows.of(np.repeat(space.members(code), count)))
            elif count:
                parts.append(self._grow(space, code, count, rng))
                if _mostly_repeats(parts[-1], space):
                    self._fall_back(
                        f"Class {space.classes.name(code)} has so many identical rows that most "
                        f"of {type(self).__name__}'s new rows are copies of a few."
                    )
        return Plan(np.arange(len(space)), NewRows.join(parts, space.values))

    def _friends(self, space: Space, code: int, k: int, rows: Ints | None = None) -> Ints:
        """Return the k nearest rows of the same class, for each of its rows or for `rows`."""
        members = space.members(code)
        k = self._cap_neighbors(k, len(members) - 1, space, code)
        positions = None if rows is None else np.searchsorted(members, rows)
        return members[space.take(members).neighbors(k, positions)]

    def _smote_instead(
        self, reason: str, space: Space, code: int, count: int, rng: Generator, k: int = 5
    ) -> NewRows:
        """Fall back on plain SMOTE, because the class has no seed that the method can use."""
        self._fall_back(
            f"Class {space.classes.name(code)} {reason}, so plain SMOTE stood in for "
            f"{type(self).__name__}."
        )
        pairs = draw_pairs(space.members(code), self._friends(space, code, k), count, rng)
        return interpolate(space, *pairs, rng)


@parameters
class NeighborOverSampler(OverSampler):
    """An oversampler whose partners are among a seed's `k_neighbors` nearest rows."""

    k_neighbors: Neighbors = 5

    @property
    def _k(self) -> int:
        return neighbor_count(self.k_neighbors)


def _mostly_repeats(new: NewRows, space: Space) -> bool:
    """Whether, in a sample, most new rows equal their seeds and few differ from each other."""
    if new.values is None or len(new.seeds) < _FEWEST_JUDGED:
        return False
    sample = slice(None, None, 1 + len(new.seeds) // _MOST_JUDGED)
    rows, seeds = new.values[sample], space.values[new.seeds[sample]]
    copies = ((rows == seeds) | np.isnan(rows)).all(axis=1)
    return bool(copies.mean() > 0.5) and len({row.tobytes() for row in rows}) <= len(rows) / 5


def draw_pairs(rows: Ints, neighbors: Ints, count: int, rng: Generator) -> tuple[Ints, Ints]:
    """Draw `count` seeds from `rows`, each with a partner from its row of `neighbors`."""
    picks = rng.integers(neighbors.size, size=count)
    return rows[picks // neighbors.shape[1]], neighbors.ravel()[picks]


def apportion(weights: Array, total: int, rng: Generator) -> Ints:
    """Share out exactly `total` by weight: the largest remainders, ties at random, get one more."""
    exact = weights * (total / weights.sum())
    shares: Ints = exact.astype(np.int64)
    order = rng.permutation(len(weights))
    order = order[np.argsort((shares - exact)[order], kind="stable")]
    shares[order[: total - shares.sum()]] += 1
    return shares
