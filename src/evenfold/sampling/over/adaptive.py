"""Adaptive-neighbour SMOTE."""

import numpy as np
from numpy.random import Generator

from evenfold._core.typing import Ints
from evenfold.sampling.over.base import OverSampler, apportion
from evenfold.sampling.plan import NewRows, Plan
from evenfold.sampling.scans import draw_within
from evenfold.sampling.space import Space
from evenfold.sampling.strategy import Targets
from evenfold.sampling.synthesis import interpolate

_HIGHEST_CUTOFF = 29
_DEFAULT_CUTOFF = 5
_LEVELLED_OFF = 0.01


class ANS(OverSampler):
    """Adaptive-neighbour SMOTE: set outcasts aside, and take partners from within a radius.

    An outcast is a row whose nearest row of its own class comes late among its neighbours. It is
    kept, but is never a parent. The radius is the least that leaves every other row a partner.

    Parameters
    ----------
    sampling_strategy, random_state, scale, categorical_features, n_jobs
        See `Sampler`, also for the other attributes.

    Attributes
    ----------
    outcasts_ : ndarray of int
        The input rows that are outcasts.
    cutoff_ : dict
        For each class that grew, the rank from which a row is an outcast.
    radius_ : dict
        For each class that grew, the distance within which partners lie.

    References
    ----------
    Siriseriwan W, Sinapiromsaran K. Adaptive neighbor synthetic minority oversampling technique
    under 1NN outcast handling. Songklanakarin J Sci Technol 2017;39:565-576.
    """

    def _plan(self, space: Space, targets: Targets, rng: Generator) -> Plan:
        self.outcasts_ = np.empty(0, dtype=np.int64)
        self.cutoff_: dict[object, int] = {}
        self.radius_: dict[object, float] = {}
        return super()._plan(space, targets, rng)

    def _grow(self, space: Space, code: int, count: int, rng: Generator) -> NewRows:
        members, label = space.members(code), space.classes.labels[code]
        friendly = space.y[space.neighbors(_HIGHEST_CUTOFF, members)] == code
        ranks = np.where(friendly.any(axis=1), friendly.argmax(axis=1), _HIGHEST_CUTOFF) + 1
        cutoff = self.cutoff_[label] = _cutoff(ranks, min(_HIGHEST_CUTOFF, len(space) // 4))
        self.outcasts_ = np.sort(np.concatenate([self.outcasts_, members[ranks >= cutoff]]))
        usable = members[ranks < cutoff]
        if len(usable) < 2:
            reason = "has fewer than two rows that are not outcasts"
            return self._smote_instead(reason, space, code, count, rng)
        alike = space.take(usable)
        radius = self.radius_[label] = float(alike.search(1)[0].max())
        shares = apportion(np.ones(len(usable)), count, rng)
        picks = draw_within(alike.points, radius, shares, rng.random(count), space.n_jobs)
        return interpolate(space, np.repeat(usable, shares), usable[picks], rng)


def _cutoff(ranks: Ints, highest: int) -> int:
    """Return the first rank at which the share of rows ranked beyond it has stopped falling."""
    falls = np.bincount(ranks, minlength=highest + 1)[2 : highest + 1] / len(ranks)
    levelled = np.flatnonzero(falls < _LEVELLED_OFF)
    return int(levelled[0]) + 2 if len(levelled) else _DEFAULT_CUTOFF
