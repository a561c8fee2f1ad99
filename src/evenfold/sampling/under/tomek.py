"""Cleaning by Tomek links."""

from itertools import count, islice
from typing import Literal, TypeAlias

import numpy as np
from numpy.random import Generator

from evenfold._core.typing import Bools, Ints
from evenfold.sampling.base import rows_in
from evenfold.sampling.keys import combine, find_repeats
from evenfold.sampling.parameters import Count, parameters
from evenfold.sampling.space import Space, Survivors
from evenfold.sampling.strategy import Targets
from evenfold.sampling.under.base import Cleaner

Passes: TypeAlias = Count | None
Ends: TypeAlias = Literal["both", "larger"]


@parameters
class TomekLinks(Cleaner):
    """Remove rows of different classes that are each other's nearest neighbour.

    Identical rows of different classes are paired off, one to one, and each pair is a link.

    Parameters
    ----------
    max_passes : int or None, default=1
        The most times to find and remove links; None goes on until no link can be removed.
    remove : {"both", "larger"}, default="both"
        The ends of a link that go, if `sampling_strategy` covers their class: both, or only the
        one from the class that was larger in the input.
    sampling_strategy, scale, categorical_features, n_jobs
        See `Sampler`, also for the attributes.

    References
    ----------
    Tomek I. Two modifications of CNN. IEEE Trans Syst Man Cybern 1976;6:769-772.
    """

    max_passes: Passes = 1
    remove: Ends = "both"

    def _clean(self, space: Space, targets: Targets, rng: Generator) -> Bools:
        survivors, targeted = Survivors(space, 1), rows_in(space, targets)
        for _ in islice(count(), self.max_passes):
            links = tomek_links(survivors)
            if self.remove == "larger":
                links = np.where(space.y[links[0]] < space.y[links[1]], links[0], links[1])
            linked = np.zeros(len(space), dtype=bool)
            linked[links] = True
            doomed = np.flatnonzero(linked & targeted)
            if not len(doomed) or not self._remove(doomed, survivors.alive, space):
                break
        return survivors.alive


def tomek_links(survivors: Survivors) -> Ints:
    """Return the two ends, as two rows, of each link among the rows that survive."""
    single, twin_links = _pair_twins(survivors.space, np.flatnonzero(survivors.alive))
    return np.hstack([twin_links, _mutual_strangers(survivors, single)])


def _pair_twins(space: Space, rows: Ints) -> tuple[Bools, Ints]:
    """Mark those of `rows` that have no twin, and return the ends of the links between twins."""
    content = space.content[rows]
    first = find_repeats(content)[0]
    twinned = np.bincount(first)[first] > 1
    single = np.zeros(len(space), dtype=bool)
    single[rows[~twinned]] = True
    # Smallest class first, so that where three classes meet, both links go to the smallest.
    twins = np.flatnonzero(twinned)
    twins = twins[np.argsort(-space.y[rows[twins]], kind="stable")]
    rows, content = rows[twins], content[twins]
    turn = find_repeats(combine(content, space.y[rows]))[1]
    mates = rows[find_repeats(combine(content, turn))[0]]
    return single, np.array([rows, mates])[:, rows != mates]


def _mutual_strangers(survivors: Survivors, single: Bools) -> Ints:
    """Return the two ends of each link between rows that have no twin."""
    space = survivors.space
    # Every link has an end outside the largest class, so most rows need no search.
    rows = np.flatnonzero(single & (space.y != space.counts.argmax()))
    nearest = survivors.neighbors(1, rows)[:, 0]
    pairs = np.array([rows, nearest])[:, (space.y[rows] != space.y[nearest]) & single[nearest]]
    links: Ints = pairs[:, survivors.neighbors(1, pairs[1])[:, 0] == pairs[0]]
    return links
