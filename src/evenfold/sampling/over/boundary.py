"""Variants of SMOTE that look at the other classes around a row to choose seeds or steps."""

from typing import Any, Literal

import numpy as np
from numpy.random import Generator
from sklearn.svm import SVC

from evenfold._core.typing import Floats, Ints
from evenfold.errors import EvenfoldError
from evenfold.sampling.estimators import seeded
from evenfold.sampling.over.base import NeighborOverSampler, OverSampler, apportion, draw_pairs
from evenfold.sampling.parameters import Amount, Neighbors, neighbor_count, parameters
from evenfold.sampling.plan import NewRows, Plan
from evenfold.sampling.space import Space
from evenfold.sampling.strategy import Targets
from evenfold.sampling.synthesis import interpolate


@parameters
class BorderlineSMOTE(NeighborOverSampler):
    """SMOTE seeded only by rows near the border with another class.

    A row is in danger, and seeds, if at least half of its neighbours are of other classes, but not
    all of them.

    Parameters
    ----------
    k_neighbors : int, default=5
        A seed's partner is one of this many nearest rows.
    m_neighbors : int, default=10
        The number of neighbours that say whether a row is in danger.
    kind : {"borderline-1", "borderline-2"}, default="borderline-1"
        Whether partners are of the seed's class, or of any; a new row goes at most half way toward
        another class.
    sampling_strategy, random_state, scale, categorical_features, n_jobs
        See `Sampler`, also for the other attributes.

    Attributes
    ----------
    in_danger_indices : dict
        The input rows in danger, for each class that grew and has some.

    References
    ----------
    Han H, Wang WY, Mao BH. Borderline-SMOTE: a new over-sampling method in imbalanced data sets
    learning. Advances in Intelligent Computing 2005:878-887.
    """

    m_neighbors: Neighbors = 10
    kind: Literal["borderline-1", "borderline-2"] = "borderline-1"

    def _plan(self, space: Space, targets: Targets, rng: Generator) -> Plan:
        self.in_danger_indices: dict[Any, Ints] = {}
        return super()._plan(space, targets, rng)

    def _grow(self, space: Space, code: int, count: int, rng: Generator) -> NewRows:
        members = space.members(code)
        m = self._cap_neighbors(neighbor_count(self.m_neighbors), len(space) - 1, space)
        around = space.neighbors(max(m, self._k), members)
        share = (space.y[around[:, :m]] != code).mean(axis=1)
        in_danger = (share >= 0.5) & (share < 1)
        if not in_danger.any():
            return self._smote_instead("has no row near a border", space, code, count, rng, self._k)
        rows = self.in_danger_indices[space.classes.labels[code]] = members[in_danger]
        if self.kind == "borderline-1":
            neighbors = self._friends(space, code, self._k, rows)
        else:
            neighbors = around[in_danger, : self._k]
        seeds, partners = draw_pairs(rows, neighbors, count, rng)
        steps = rng.random(count) * np.where(space.y[partners] == code, 1, 0.5)
        return interpolate(space, seeds, partners, rng, steps)


@parameters
class SVMSMOTE(NeighborOverSampler):
    """SMOTE seeded by a support vector machine's support vectors.

    Seeds that are mostly among other classes move toward a partner, and the rest away from it.
    Seeds wholly among other classes are not used.

    Parameters
    ----------
    k_neighbors : int, default=5
        A seed's partner is one of this many nearest rows of its class.
    m_neighbors : int, default=10
        The number of neighbours that say which kind a seed is.
    svm_estimator : classifier with `support_`, default=None
        By default `SVC()`. It is fitted on the points on which distances are measured.
    out_step : float, default=0.5
        The longest step away from a partner.
    sampling_strategy, random_state, scale, categorical_features, n_jobs
        See `Sampler`, also for the other attributes.

    Attributes
    ----------
    svm_estimator_ : classifier
        The fitted machine.

    References
    ----------
    Nguyen HM, Cooper EW, Kamei K. Borderline over-sampling for imbalanced data classification. Int
    J Knowl Eng Soft Data Paradig 2011;3:4-21.
    """

    m_neighbors: Neighbors = 10
    svm_estimator: Any = None
    out_step: Amount = 0.5

    def _plan(self, space: Space, targets: Targets, rng: Generator) -> Plan:
        self.svm_estimator_ = (
            SVC() if self.svm_estimator is None else seeded(self.svm_estimator, rng)
        )
        if any(targets.values()):
            self.svm_estimator_.fit(space.points, space.y)
            if not hasattr(self.svm_estimator_, "support_"):
                raise EvenfoldError(
                    f"{type(self.svm_estimator_).__name__} has no support_ attribute, so it gives "
                    "SVMSMOTE no seeds. Use SVC or NuSVC."
                )
        return super()._plan(space, targets, rng)

    def _grow(self, space: Space, code: int, count: int, rng: Generator) -> NewRows:
        support = self.svm_estimator_.support_.astype(np.int64)
        rows = support[space.y[support] == code]
        share = _stranger_share(self, space, neighbor_count(self.m_neighbors), rows)
        rows, in_danger = rows[share < 1], share[share < 1] >= 0.5
        if not len(rows):
            reason = "has no support vector with a neighbour of its class"
            return self._smote_instead(reason, space, code, count, rng, self._k)
        inward = round(count * rng.beta(10, 10))
        if in_danger.all() or not in_danger.any():
            inward = count if in_danger.all() else 0
        friends = self._friends(space, code, self._k, rows)
        seeds, partners = np.hstack(
            [
                draw_pairs(rows[in_danger], friends[in_danger], inward, rng),
                draw_pairs(rows[~in_danger], friends[~in_danger], count - inward, rng),
            ]
        )
        steps = rng.random(count)
        steps[inward:] *= -self.out_step
        return interpolate(space, seeds, partners, rng, steps)


@parameters
class ADASYN(OverSampler):
    """SMOTE in which a row seeds more, the more of its neighbours are of other classes.

    Parameters
    ----------
    n_neighbors : int, default=5
        The number of neighbours that weigh a seed, and of rows of its class that give it a partner.
    sampling_strategy, random_state, scale, categorical_features, n_jobs
        See `Sampler`, also for the attributes.

    References
    ----------
    He H, Bai Y, Garcia EA, Li S. ADASYN: adaptive synthetic sampling approach for imbalanced
    learning. Proc IJCNN 2008:1322-1328.
    """

    n_neighbors: Neighbors = 5

    def _grow(self, space: Space, code: int, count: int, rng: Generator) -> NewRows:
        members, k = space.members(code), neighbor_count(self.n_neighbors)
        hardness = _stranger_share(self, space, k, members)
        if not hardness.any():
            return self._smote_instead("has no row near another class", space, code, count, rng, k)
        shares = apportion(hardness, count, rng)
        rows = members[shares > 0]
        friends = self._friends(space, code, k, rows)
        owners = np.repeat(np.arange(len(rows)), shares[shares > 0])
        partners = friends[owners, rng.integers(friends.shape[1], size=count)]
        return interpolate(space, rows[owners], partners, rng)


@parameters
class SafeLevelSMOTE(NeighborOverSampler):
    """SMOTE that keeps each new row nearer the parent with more neighbours of its own class.

    That number is a row's safe level, and rows at level 0 do not seed.

    Parameters
    ----------
    k_neighbors : int, default=5
        A seed's partner is one of this many nearest rows of its class.
    m_neighbors : int, default=5
        The number of neighbours that set a row's safe level.
    sampling_strategy, random_state, scale, categorical_features, n_jobs
        See `Sampler`, also for the attributes.

    References
    ----------
    Bunkhumpornpat C, Sinapiromsaran K, Lursinsap C. Safe-level-SMOTE: safe-level-synthetic minority
    over-sampling technique for handling the class imbalanced problem. Proc PAKDD 2009:475-482.
    """

    m_neighbors: Neighbors = 5

    def _grow(self, space: Space, code: int, count: int, rng: Generator) -> NewRows:
        members, level = space.members(code), np.zeros(len(space))
        level[members] = 1 - _stranger_share(self, space, neighbor_count(self.m_neighbors), members)
        rows = np.flatnonzero(level)
        if not len(rows):
            return self._smote_instead("has no safe row", space, code, count, rng, self._k)
        seeds, partners = draw_pairs(rows, self._friends(space, code, self._k, rows), count, rng)
        own, other = level[seeds], level[partners]
        steps = rng.random(count) * np.minimum(own, other) / np.maximum(own, other)
        return interpolate(space, seeds, partners, rng, np.where(own < other, 1 - steps, steps))


def _stranger_share(sampler: OverSampler, space: Space, k: int, rows: Ints) -> Floats:
    """Return the share of each row's k nearest that are of another class."""
    neighbors = space.neighbors(sampler._cap_neighbors(k, len(space) - 1, space), rows)
    share: Floats = (space.y[neighbors] != space.y[rows, None]).mean(axis=1)
    return share
