"""95% intervals for any rows' risks, by any model.

An equation has them from its posterior. Another model is fitted again without each fifth of the
patients, and the variance of its log odds is the delete-a-group jackknife's: 4/5 of the sum of the
five fits' squared deviations.

References
----------
Kott (2001), The delete-a-group jackknife, Journal of Official Statistics 17:521-526.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from evenfold._core.threads import thread_map
from evenfold._core.typing import Floats
from evenfold.metrics.intervals import Z
from evenfold.model import Model
from evenfold.study.candidates.recipe import Recipe
from evenfold.study.designs.cross_validation import deal
from evenfold.study.fit.executors import fitting
from evenfold.study.fit.training import Fitted, Rows, TrainingSet

_GROUPS = 5
_LEAST_RISK = 1e-4


class Uncertainty(NamedTuple):
    """A map from encoded rows to their risks and limits, and where those come from."""

    limits: Callable[[Floats], tuple[Floats, Floats, Floats]]
    source: str

    def __call__(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the risks, and their lower and upper limits."""
        return self.limits(values)


def uncertainty(model: Model, members: tuple[Recipe, ...], rows: Rows, seed: int) -> Uncertainty:
    """Find a model's intervals. `rows` are those that it was fitted to, in its own columns."""
    if equation := model.predictor.equation or model.predictor.hazards:
        return Uncertainty(equation.interval, "the equation's posterior distribution")
    unit = pd.factorize(rows.unit)[0]
    group = deal(rows.outcome.strata, unit, _GROUPS, np.random.default_rng(seed))

    def without(number: int) -> list[Fitted]:
        training = TrainingSet(rows.take(group != number), (), members[0].sampler, (seed,))
        return [training.fit(member.learner) for member in members]

    with fitting(members):
        refits = thread_map(without, range(_GROUPS))

    def limits(values: Floats) -> tuple[Floats, Floats, Floats]:
        risks, others = model.risks(values), []
        for fits in refits:
            pairs = zip(fits, model.predictor.members, strict=True)
            parts = tuple(replace(fit.in_memory(), weight=own.weight) for fit, own in pairs)
            others.append(_log_odds(replace(model.predictor, members=parts)(values)))
        margin = Z * np.sqrt((_GROUPS - 1) * np.var(others, axis=0))
        low, high = expit(_log_odds(risks) - margin), expit(_log_odds(risks) + margin)
        return risks, np.minimum(low, risks), np.maximum(high, risks)

    return Uncertainty(limits, f"a jackknife of {_GROUPS} refits, and are approximate")


def _log_odds(risks: Floats) -> Floats:
    return np.asarray(logit(risks.clip(_LEAST_RISK, 1 - _LEAST_RISK)))
