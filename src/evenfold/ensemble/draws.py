"""Drawing the rows of one member, from a table whose rows are grouped by class."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from evenfold._core.typing import Array, Floats, Ints
from evenfold.sampling import RandomUnderSampler


def draw_rows(
    rng: Generator, rows: int, size: int, replace: bool, chances: Floats | None = None
) -> Ints:
    """Draw positions under `rows`, in ascending order. Unequal chances imply replacement."""
    if chances is not None:
        cumulative = np.cumsum(chances)
        points = np.sort(rng.random(size)) * cumulative[-1]
        return np.asarray(np.searchsorted(cumulative, points))
    if replace:
        return np.sort(rng.integers(rows, size=size))
    return np.sort(rng.choice(rows, size, replace=False, shuffle=False))


class Quotas(NamedTuple):
    """How many rows to draw from each class. A class with no quota is taken whole."""

    counts: list[int]
    quotas: list[int | None]
    replace: bool

    @classmethod
    def undersampling(cls, counts: Ints, classes: Array, strategy: Any, replace: bool) -> "Quotas":
        """Work out, once for all the members, what `RandomUnderSampler` would keep."""
        targets = {}
        if np.count_nonzero(counts) > 1:
            y = np.repeat(classes, counts)
            sampler = RandomUnderSampler(sampling_strategy=strategy).fit(np.zeros((len(y), 1)), y)
            targets = sampler.sampling_strategy_
        return cls(counts.tolist(), [targets.get(label) for label in classes], bool(replace))

    @property
    def size(self) -> int:
        """The number of rows in a draw."""
        pairs = zip(self.counts, self.quotas, strict=True)
        return sum(count if quota is None else quota for count, quota in pairs)

    def draw(self, rng: Generator, chances: Floats | None = None) -> Ints:
        """Draw positions, in ascending order."""
        drawn, start = [], 0
        for count, quota in zip(self.counts, self.quotas, strict=True):
            own = None if chances is None else chances[start : start + count]
            if not count or (quota is None and own is None):
                drawn.append(np.arange(start, start + count))
            else:
                drawn.append(start + draw_rows(rng, count, quota or count, self.replace, own))
            start += count
        return np.concatenate(drawn)
