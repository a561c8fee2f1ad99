"""SMOTE on natural neighbours, which needs no k."""

from typing import Literal

import numpy as np
from numpy.random import Generator

from evenfold._core.typing import Ints
from evenfold.sampling.natural import MOST_ROUNDS, NaturalNeighbors, search_naturally
from evenfold.sampling.over.base import OverSampler, apportion
from evenfold.sampling.parameters import parameters
from evenfold.sampling.plan import NewRows, Plan
from evenfold.sampling.space import Space
from evenfold.sampling.strategy import Targets
from evenfold.sampling.synthesis import interpolate, vote_on_categories


@parameters
class _NaturalOverSampler(OverSampler):
    step: Literal["feature", "row"] = "feature"

    def _search(self, space: Space, code: int) -> NaturalNeighbors:
        alike = space.take(space.members(code))
        found = search_naturally(len(alike), alike.neighbors)
        if found.rounds == MOST_ROUNDS:
            self._fall_back(
                f"The natural-neighbour search in class {space.classes.name(code)} was stopped "
                f"after {MOST_ROUNDS} rounds, as happens when many rows are identical."
            )
        return found

    def _along(self, links: Ints, space: Space, code: int, count: int, rng: Generator) -> NewRows:
        """Spread `count` rows evenly over the rows that have links, and over their links."""
        members = space.members(code)
        degrees = np.bincount(links[:, 0], minlength=len(members))
        shares = apportion(degrees > 0, count, rng)
        owners = np.repeat(np.arange(len(members)), shares)
        drawn = (np.cumsum(degrees) - degrees)[owners] + rng.integers(degrees[owners])
        seeds, partners = members[owners], members[links[drawn, 1]]
        steps = rng.random((count, space.values.shape[1] if self.step == "feature" else 1))
        new = interpolate(space, seeds, partners, rng, steps)
        if not space.level_counts.any():
            return new
        voters = np.insert(partners, np.cumsum(shares) - shares, members)
        ballots = np.repeat(np.arange(len(members)), shares + 1)
        return vote_on_categories(space, new, voters, ballots, owners)


class ENaNSMOTE(_NaturalOverSampler):
    """SMOTE between extended natural neighbours, with no k to choose.

    Every row seeds equally often. A category takes the commonest level among the seed and the
    partners that were drawn for it.

    Parameters
    ----------
    step : {"feature", "row"}, default="feature"
        Whether each cell takes its own step toward the partner, or the whole row takes one.
    sampling_strategy, random_state, scale, categorical_features, n_jobs
        See `Sampler`, also for the attributes.

    References
    ----------
    Guan, Zhao, Dong, Chen. Eng Appl Artif Intell 2023:106570.
    """

    def _grow(self, space: Space, code: int, count: int, rng: Generator) -> NewRows:
        return self._along(self._search(space, code).extended, space, code, count, rng)


class NaNSMOTE(_NaturalOverSampler):
    """SMOTE between mutual natural neighbours, dropping the rows that have none.

    Each dropped row is made up for by a new one, so the class still reaches its target.

    Parameters
    ----------
    step : {"feature", "row"}, default="feature"
        Whether each cell takes its own step toward the partner, or the whole row takes one.
    sampling_strategy, random_state, scale, categorical_features, n_jobs
        See `Sampler`, also for the attributes.

    Attributes
    ----------
    outliers_ : ndarray of int
        The input rows that were dropped.

    References
    ----------
    Li J, Zhu Q, Wu Q, Fan Z. A novel oversampling technique for class-imbalanced learning based on
    SMOTE and natural neighbors. Inf Sci 2021;565:438-455.
    """

    def _plan(self, space: Space, targets: Targets, rng: Generator) -> Plan:
        self.outliers_ = np.empty(0, dtype=np.int64)
        plan = super()._plan(space, targets, rng)
        return Plan(np.delete(plan.kept, self.outliers_), plan.new)

    def _grow(self, space: Space, code: int, count: int, rng: Generator) -> NewRows:
        links = self._search(space, code).natural
        outliers = np.delete(space.members(code), links[:, 0])
        self.outliers_ = np.sort(np.concatenate([self.outliers_, outliers]))
        return self._along(links, space, code, count + len(outliers), rng)
