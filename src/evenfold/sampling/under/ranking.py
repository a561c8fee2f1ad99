"""Undersampling that ranks the rows of a class, and keeps as many as are asked for."""

from typing import Annotated, Literal

import numpy as np
from numpy.random import Generator

from evenfold._core.parameters import is_amount
from evenfold._core.typing import Floats, Ints
from evenfold.sampling.parameters import Neighbors, Rule, Share, neighbor_count, parameters
from evenfold.sampling.scans import drain_potential, farthest_distances, potentials
from evenfold.sampling.space import Space
from evenfold.sampling.strategy import smallest_class
from evenfold.sampling.under.base import UnderSampler, lowest


@parameters
class NearMiss(UnderSampler):
    """Keep the rows that lie closest to the smallest class.

    Parameters
    ----------
    version : {1, 2, 3}, default=1
        1 keeps the rows closest to their nearest rows of the smallest class, and 2 those closest to
        their farthest. 3 shortlists the rows nearest to each row of the smallest class, and keeps
        those of them that version 1 would keep last; it cannot keep more than it shortlists.
    n_neighbors : int, default=3
        The number of distances added up for each row.
    n_neighbors_ver3 : int, default=3
        The number of rows that each row of the smallest class puts on the shortlist.
    sampling_strategy, scale, categorical_features, n_jobs
        See `Sampler`, also for the attributes.

    References
    ----------
    Mani I, Zhang J. kNN approach to unbalanced data distributions: a case study involving
    information extraction. Proc Workshop on Learning from Imbalanced Datasets 2003.
    """

    version: Literal[1, 2, 3] = 1
    n_neighbors: Neighbors = 3
    n_neighbors_ver3: Neighbors = 3

    def _choose(self, space: Space, code: int, count: int, rng: Generator) -> Ints:
        minority = smallest_class(space.classes, space.counts)
        rows, rivals = space.members(code), space.take(space.members(minority))
        k = neighbor_count(self.n_neighbors, counts_self=False)
        k = self._cap_neighbors(k, len(rivals), space, minority)

        def nearness(rows: Ints) -> Floats:
            sums: Floats = rivals.search(k, queries=space.points[rows])[0].sum(axis=1)
            return sums

        if self.version == 1:
            return lowest(space, rows, nearness(rows), count, rng)
        if self.version == 2:
            distances = farthest_distances(space.points[rows], rivals.points, k, space.n_jobs)
            return lowest(space, rows, distances.sum(axis=1), count, rng)
        each = neighbor_count(self.n_neighbors_ver3, counts_self=False)
        shortlist = rows[np.unique(space.take(rows).search(each, queries=rivals.points)[1])]
        if len(shortlist) < count:
            self._fall_back(
                f"NearMiss-3 shortlisted only {len(shortlist)} rows of class "
                f"{space.classes.name(code)}, not the {count} wanted. "
                "A larger n_neighbors_ver3 lists more."
            )
        return lowest(space, shortlist, -nearness(shortlist), count, rng)


@parameters
class RadialBasedUnderSampler(UnderSampler):
    """Remove, one at a time, the row where its class most outweighs the others.

    A row's potential is the sum of a Gaussian bell over the rows of its class, less that over all
    other rows. The time taken grows with the square of the number of rows.

    Parameters
    ----------
    gamma : float, default=1.0
        The width of the bell.
    ratio : float, default=1.0
        The share of the rows in excess of the target that is removed.
    sampling_strategy, scale, categorical_features, n_jobs
        See `Sampler`, also for the attributes.

    References
    ----------
    Koziarski M. Radial-based undersampling for imbalanced data classification. Pattern Recognit
    2020;102:107262.
    """

    gamma: Annotated[float, Rule("a number above 0", lambda v: is_amount(v) and v > 0)] = 1.0
    ratio: Share = 1.0

    def _choose(self, space: Space, code: int, count: int, rng: Generator) -> Ints:
        # Shuffled, so that neither ties nor the rounding of sums depend on row order.
        order = space.shuffle(np.arange(len(space)), rng)
        rows, rivals = order[space.y[order] == code], order[space.y[order] != code]
        points, others = space.points[rows] / self.gamma, space.points[rivals] / self.gamma
        potential = potentials(points, points, space.n_jobs)
        potential -= potentials(points, others, space.n_jobs)
        if np.ptp(potential) < 1e-12:
            self._fall_back(
                f"Every row of class {space.classes.name(code)} has the same potential at "
                f"gamma={self.gamma:g}, so the rows removed are arbitrary."
            )
        left = len(rows) - round(self.ratio * (len(rows) - count))
        kept: Ints = rows[drain_potential(points, potential, left)]
        return kept
