"""SMOTE, and its variants that change how a row is made from its parents."""

from dataclasses import field
from typing import Literal

import numpy as np
from numpy.random import Generator

from evenfold._core.typing import Floats, Ints, TableLike
from evenfold.sampling.containers import Encoded, encode
from evenfold.sampling.over.base import NeighborOverSampler, draw_pairs
from evenfold.sampling.parameters import Amount, Categories, parameters
from evenfold.sampling.plan import NewRows
from evenfold.sampling.space import Space
from evenfold.sampling.synthesis import interpolate, vote_on_categories


class SMOTE(NeighborOverSampler):
    """Add rows on the lines between neighbours of the same class.

    Parameters
    ----------
    k_neighbors : int, default=5
        A seed's partner is one of this many nearest rows of its class.
    sampling_strategy, random_state, scale, categorical_features, n_jobs
        See `Sampler`, also for the attributes.

    References
    ----------
    Chawla NV, Bowyer KW, Hall LO, Kegelmeyer WP. SMOTE: synthetic minority over-sampling technique.
    J Artif Intell Res 2002;16:321-357.

    Examples
    --------
    >>> X, y = [[0.5], [1.5], [2.5], [3.5], [7.5], [8.5]], [0, 0, 0, 0, 1, 1]
    >>> smote = SMOTE(k_neighbors=1, random_state=0)
    >>> smote.fit_resample(X, y)[1]
    [0, 0, 0, 0, 1, 1, 1, 1]
    >>> smote.stages_
    [('input', {0: 4, 1: 2}), ('SMOTE', {0: 4, 1: 4})]
    """

    def _grow(self, space: Space, code: int, count: int, rng: Generator) -> NewRows:
        pairs = draw_pairs(space.members(code), self._friends(space, code, self._k), count, rng)
        return interpolate(space, *pairs, rng)


@parameters
class SMOTENC(NeighborOverSampler):
    """SMOTE in which each category takes the commonest level among the seed's neighbours.

    Parameters
    ----------
    categorical_features : "auto", or list of str, int or bool, default="auto"
        The categories, besides the text and category columns that "auto" finds.
    k_neighbors : int, default=5
        The number of nearest rows of the seed's class that vote, and that give it a partner.
    sampling_strategy, random_state, scale, n_jobs
        See `Sampler`, also for the attributes.

    References
    ----------
    Chawla NV, Bowyer KW, Hall LO, Kegelmeyer WP. SMOTE: synthetic minority over-sampling technique.
    J Artif Intell Res 2002;16:321-357.
    """

    categorical_features: Categories = field(default="auto", kw_only=False)

    def _categories(self, columns: int) -> Categories:
        named = self.categorical_features
        return None if isinstance(named, str) and named == "auto" else named

    def _grow(self, space: Space, code: int, count: int, rng: Generator) -> NewRows:
        members, friends = space.members(code), self._friends(space, code, self._k)
        new = interpolate(space, *draw_pairs(members, friends, count, rng), rng)
        return _vote(space, new, members, friends)


class SMOTEN(NeighborOverSampler):
    """SMOTE for tables of categories only: a seed and its neighbours vote on every column.

    Two levels are near each other when the classes have similar shares in both (the value
    difference metric), so `scale` and `categorical_features` change nothing.

    Parameters
    ----------
    k_neighbors : int, default=5
        The number of nearest rows of the seed's class that vote with it.
    sampling_strategy, random_state, n_jobs
        See `Sampler`, also for the attributes.

    References
    ----------
    Chawla NV, Bowyer KW, Hall LO, Kegelmeyer WP. SMOTE: synthetic minority over-sampling technique.
    J Artif Intell Res 2002;16:321-357.
    """

    def _categories(self, columns: int) -> Categories:
        return range(columns)

    def _encode(self, X: TableLike) -> Encoded:
        encode(X, None)  # Refuses an infinite cell, which would otherwise pass for a level.
        return super()._encode(X)

    def _grow(self, space: Space, code: int, count: int, rng: Generator) -> NewRows:
        members = space.members(code)
        k = self._cap_neighbors(self._k, len(members) - 1, space, code)
        alike = space.take(members)
        alike.points = np.hstack(
            [_class_shares(space, j, members) for j in range(len(space.level_counts))]
        )
        voters = np.column_stack([members, members[alike.neighbors(k)]])
        return _vote(space, NewRows.of(rng.choice(members, count)), members, voters)


@parameters
class GaussianSMOTE(NeighborOverSampler):
    """SMOTE with normal noise added, so that new rows leave the lines between real ones.

    Parameters
    ----------
    k_neighbors : int, default=5
        A seed's partner is one of this many nearest rows of its class.
    sigma : float, default=1.0
        The standard deviation of the noise: in each column's own standard deviations, or in its
        units with `scale=False`.
    perturb : {"features", "step"}, default="features"
        Whether the noise goes to every measurement and count, or to the step along the line.
    sampling_strategy, random_state, scale, categorical_features, n_jobs
        See `Sampler`, also for the attributes.

    References
    ----------
    Lee H, Kim J, Kim S. Gaussian-based SMOTE algorithm for solving skewed class distributions. Int
    J Fuzzy Log Intell Syst 2017;17:229-234.
    """

    sigma: Amount = 1.0
    perturb: Literal["features", "step"] = "features"

    def _grow(self, space: Space, code: int, count: int, rng: Generator) -> NewRows:
        pairs = draw_pairs(space.members(code), self._friends(space, code, self._k), count, rng)
        if self.perturb == "step":
            return interpolate(space, *pairs, rng, rng.normal(rng.random(count), self.sigma))
        deviation = space.summary.deviation
        noise = rng.standard_normal((count, len(deviation)))
        noise *= self.sigma * (deviation if self.scale else deviation > 0)
        return interpolate(space, *pairs, rng, noise=noise)


def _vote(space: Space, new: NewRows, members: Ints, voters: Ints) -> NewRows:
    ballots = np.repeat(np.arange(len(members)), voters.shape[1])
    ballot_of = np.searchsorted(members, new.seeds)
    return vote_on_categories(space, new, voters.ravel(), ballots, ballot_of)


def _class_shares(space: Space, column: int, rows: Ints) -> Floats:
    """Return the share of each class in the level of each of `rows`. Missing is a level too."""
    levels = np.fmax(space.values[:, column], -1).astype(np.int64) + 1
    classes = len(space.counts)
    cells = (space.level_counts[column] + 1) * classes
    table = np.bincount(levels * classes + space.y, minlength=cells).reshape(-1, classes)
    counts = table[levels[rows]]
    # The last share follows from the others when there are two.
    shares: Floats = (counts if classes > 2 else counts[:, :1]) / counts.sum(axis=1, keepdims=True)
    return shares
