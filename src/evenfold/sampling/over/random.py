"""Oversampling by copying rows."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from numpy.random import Generator

from evenfold._core.parameters import is_amount
from evenfold._core.typing import Seed, TableLike
from evenfold.errors import EvenfoldError
from evenfold.sampling.base import Sampler
from evenfold.sampling.containers import Encoded, leave_unread
from evenfold.sampling.embedding import Summary
from evenfold.sampling.parameters import Categories, Rule, Strategy, parameters
from evenfold.sampling.plan import NewRows, Plan
from evenfold.sampling.space import Space
from evenfold.sampling.strategy import Targets
from evenfold.sampling.synthesis import jitter

_SHRINKAGE = Rule(
    "a number of 0 or more, or a dict of such numbers by class",
    lambda value: all(map(is_amount, value.values() if isinstance(value, Mapping) else [value])),
)


@parameters
class RandomOverSampler(Sampler):
    """Copy random rows of the smaller classes, exactly or with a little noise.

    Parameters
    ----------
    shrinkage : float or dict, default=None
        If given, add normal noise to the copies' measurements and counts: this multiple of
        Silverman's bandwidth, for all classes or by class.
    sampling_strategy, random_state, categorical_features
        See `Sampler`, also for the attributes.

    References
    ----------
    Batista GEAPA, Prati RC, Monard MC. A study of the behavior of several methods for balancing
    machine learning training data. SIGKDD Explor 2004;6:20-29.

    Menardi G, Torelli N. Training and assessing classification rules with imbalanced data. Data Min
    Knowl Discov 2014;28:92-122.
    """

    _action = "over"
    _selects_rows = True

    sampling_strategy: Strategy = "auto"
    random_state: Seed = None
    shrinkage: Annotated[float | Mapping[Any, float], _SHRINKAGE] | None = None
    categorical_features: Categories = None

    def _encode(self, X: TableLike) -> Encoded:
        return leave_unread(X) if self.shrinkage is None else super()._encode(X)

    def _plan(self, space: Space, targets: Targets, rng: Generator) -> Plan:
        parts = [self._copy(space, code, count, rng) for code, count in targets.items() if count]
        return Plan(np.arange(len(space)), NewRows.join(parts, space.values))

    def _copy(self, space: Space, code: int, count: int, rng: Generator) -> NewRows:
        members = space.members(code)
        seeds = members[rng.integers(len(members), size=count)]
        if not (shrinkage := self._shrinkage_of(space, code)):
            return NewRows.of(seeds)
        rows, columns = space.values.shape
        bandwidth = (4 / ((columns + 2) * rows)) ** (1 / (columns + 4))
        noise = rng.standard_normal((count, columns))
        noise *= shrinkage * bandwidth * Summary.of(space.values[members]).deviation
        return jitter(space, seeds, noise, rng)

    def _shrinkage_of(self, space: Space, code: int) -> float | None:
        if not isinstance(self.shrinkage, Mapping):
            return self.shrinkage
        by_code = {space.classes.code(label): value for label, value in self.shrinkage.items()}
        if code not in by_code:
            raise EvenfoldError(
                f"shrinkage has no entry for class {space.classes.name(code)}. "
                "Give one for each class that grows."
            )
        return by_code[code]
