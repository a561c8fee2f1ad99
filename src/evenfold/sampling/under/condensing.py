"""Cleaning that keeps only the rows needed to draw the border with the smallest class."""

import numpy as np
from numpy.random import Generator

from evenfold._core.typing import Bools, Seed
from evenfold.sampling.base import rows_in
from evenfold.sampling.parameters import Count, Neighbors, neighbor_count, parameters
from evenfold.sampling.scans import condense
from evenfold.sampling.space import Space, Survivors
from evenfold.sampling.strategy import Targets, smallest_class
from evenfold.sampling.under.base import Cleaner
from evenfold.sampling.under.tomek import tomek_links


@parameters
class _Condenser(Cleaner):
    random_state: Seed = None
    n_neighbors: Neighbors | None = None
    n_seeds_S: Count = 1

    def _condense(self, space: Space, targets: Targets, rng: Generator, *, grow: bool) -> Bools:
        keep = ~rows_in(space, targets)
        minority = smallest_class(space.classes, space.counts)
        k = 1 if self.n_neighbors is None else neighbor_count(self.n_neighbors, counts_self=False)
        for code in targets:
            rows = space.shuffle(space.members(code), rng)
            rivals = np.flatnonzero(space.y != code if code == minority else space.y == minority)
            # A row wins its vote if `needed` stored rows come before its `rank`-th rival.
            needed = (k + 1) // 2
            rank = self._cap_neighbors(k - needed + 1, len(rivals), space, minority)
            points = space.points[rows]
            radii = space.take(rivals).search(rank, queries=points)[0][:, -1]
            keep[rows] = condense(points, radii, self.n_seeds_S, needed, grow=grow)
        return keep


class CondensedNearestNeighbour(_Condenser):
    """Keep only the rows that a nearest-neighbour rule on the rows kept so far gets wrong.

    The rule starts from the smallest class and a few seeds, and sees each row once, shuffled.

    Parameters
    ----------
    n_neighbors : int, default=None
        The size of the rule's vote; None means 1.
    n_seeds_S : int, default=1
        The number of random rows of each class to start from.
    sampling_strategy, random_state, scale, categorical_features, n_jobs
        See `Sampler`, also for the attributes.

    References
    ----------
    Hart P. The condensed nearest neighbor rule. IEEE Trans Inf Theory 1968;14:515-516.
    """

    def _clean(self, space: Space, targets: Targets, rng: Generator) -> Bools:
        return self._condense(space, targets, rng, grow=True)


class OneSidedSelection(_Condenser):
    """Drop rows that are nearer a random seed than the smallest class, then Tomek links.

    Parameters
    ----------
    n_neighbors : int, default=None
        The size of the vote between the seeds and the smallest class; None means 1.
    n_seeds_S : int, default=1
        The number of seeds in each class.
    sampling_strategy, random_state, scale, categorical_features, n_jobs
        See `Sampler`, also for the attributes.

    References
    ----------
    Kubat M, Matwin S. Addressing the curse of imbalanced training sets: one-sided selection. Proc
    ICML 1997:179-186.
    """

    def _clean(self, space: Space, targets: Targets, rng: Generator) -> Bools:
        keep = self._condense(space, targets, rng, grow=False)
        survivors = Survivors(space, 1)
        survivors.alive[:] = keep
        ends = np.unique(tomek_links(survivors))
        self._remove(ends[rows_in(space, targets)[ends]], keep, space)
        return keep
