"""Undersampling at random."""

import numpy as np
from numpy.random import Generator

from evenfold._core.typing import Seed, TableLike
from evenfold.sampling.base import Sampler, rows_in
from evenfold.sampling.containers import Encoded, leave_unread
from evenfold.sampling.parameters import Strategy, Switch, parameters
from evenfold.sampling.plan import Plan
from evenfold.sampling.space import Space
from evenfold.sampling.strategy import Targets


@parameters
class RandomUnderSampler(Sampler):
    """Keep a random sample of the larger classes.

    Parameters
    ----------
    replacement : bool, default=False
        Whether a row can be drawn more than once. Its later draws count as added copies.
    sampling_strategy, random_state
        See `Sampler`, also for the attributes.

    References
    ----------
    Batista GEAPA, Prati RC, Monard MC. A study of the behavior of several methods for balancing
    machine learning training data. SIGKDD Explor 2004;6:20-29.
    """

    _action = "under"
    _selects_rows = True

    sampling_strategy: Strategy = "auto"
    random_state: Seed = None
    replacement: Switch = False

    def _encode(self, X: TableLike) -> Encoded:
        return leave_unread(X)

    def _plan(self, space: Space, targets: Targets, rng: Generator) -> Plan:
        drawn = [
            rng.choice(space.members(code), count, replace=self.replacement, shuffle=False)
            for code, count in targets.items()
        ]
        return Plan.drawing(np.concatenate([np.flatnonzero(~rows_in(space, targets)), *drawn]))
