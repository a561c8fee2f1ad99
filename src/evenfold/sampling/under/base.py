"""What the samplers that remove rows have in common."""

from abc import abstractmethod

import numpy as np
from numpy.random import Generator

from evenfold._core.typing import Bools, Floats, Ints
from evenfold.sampling.base import DistanceSampler
from evenfold.sampling.plan import Plan
from evenfold.sampling.space import Space
from evenfold.sampling.strategy import Targets


class Cleaner(DistanceSampler):
    """A sampler that removes whichever rows break its rule. A subclass implements `_clean`."""

    _action = "clean"
    _selects_rows = True
    _cleans = True

    @abstractmethod
    def _clean(self, space: Space, targets: Targets, rng: Generator) -> Bools:
        """Mark the rows to keep."""

    def _plan(self, space: Space, targets: Targets, rng: Generator) -> Plan:
        keep = np.ones(len(space), dtype=bool)
        if targets:
            self._remove(np.flatnonzero(~self._clean(space, targets, rng)), keep, space)
        return Plan.keeping(keep)

    def _remove(self, rows: Ints, alive: Bools, space: Space) -> bool:
        """Take `rows` out of `alive`, sparing a class that would vanish; if so, return False."""
        emptied = space.classes.sizes(space.y[rows]) == space.classes.sizes(space.y[alive])
        for code in np.flatnonzero(emptied).tolist():
            self._fall_back(
                f"{type(self).__name__} would have emptied class {space.classes.name(code)}, "
                "so its rows were kept."
            )
        alive[rows[~emptied[space.y[rows]]]] = False
        return not emptied.any()


class UnderSampler(DistanceSampler):
    """A sampler that cuts each class to a count. A subclass implements `_choose`."""

    _action = "under"
    _selects_rows = True

    @abstractmethod
    def _choose(self, space: Space, code: int, count: int, rng: Generator) -> Ints:
        """Return the `count` rows to keep of a class that has more."""

    def _plan(self, space: Space, targets: Targets, rng: Generator) -> Plan:
        keep = np.ones(len(space), dtype=bool)
        for code, count in targets.items():
            if count < space.counts[code]:
                keep[space.members(code)] = False
                keep[self._choose(space, code, count, rng)] = True
        return Plan.keeping(keep)


def lowest(space: Space, rows: Ints, scores: Floats, count: int, rng: Generator) -> Ints:
    """Return the `count` rows with the lowest scores. Ties are settled at random."""
    if count >= len(rows):
        return rows
    cut = np.partition(scores, count - 1)[count - 1]
    return np.concatenate([rows[scores < cut], space.shuffle(rows[scores == cut], rng)])[:count]
