"""What is learned from held-out risks: calibration, a blend's weights, and the threshold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenfold.model import Rule
from evenfold.model.steps import Step, Sum, Take, chain
from evenfold.study.calibration import fit_calibration
from evenfold.study.options import Options
from evenfold.study.recipe import NO_SAMPLER, Recipe
from evenfold.typing import Floats, Ints

_PSEUDO_ROWS = 3.0  # Credited to each member of a blend, which draws the weights towards equal.
_EM_STEPS = 50


@dataclass(frozen=True)
class Finish:
    """The way from the members' uncalibrated risks to a candidate's."""

    calibrations: tuple[Step, ...]
    weights: Floats
    last: Step

    @classmethod
    def fit(
        cls, members: Sequence[Recipe], held_out: Sequence[Floats], y: Ints, copies: int = 1
    ) -> "Finish":
        """Learn it from each member's risks for rows that it was not fitted to."""
        calibrations = tuple(
            fit_calibration(risks, y, trusted=_is_trusted(member), copies=copies)
            for member, risks in zip(members, held_out, strict=True)
        )
        if len(members) == 1:
            return cls(calibrations, np.ones(1), chain())
        calibrated = np.array(
            [step(risks) for step, risks in zip(calibrations, held_out, strict=True)]
        )
        weights = _mixture_weights(calibrated[:, np.arange(len(y)), y], copies)
        mixed = np.tensordot(weights, calibrated, 1)
        return cls(calibrations, weights, fit_calibration(mixed, y, trusted=True, copies=copies))

    def after(self, members: Sequence[Step]) -> Step:
        """Return the whole predictor, given each member's."""
        calibrated = tuple(map(chain, members, self.calibrations))
        return chain(
            Sum(calibrated, self.weights) if len(members) > 1 else calibrated[0], self.last
        )

    def __call__(self, risks: Sequence[Floats]) -> Floats:
        columns = np.arange(len(risks) * risks[0].shape[1]).reshape(len(risks), -1)
        return self.after([Take(own) for own in columns])(np.hstack(risks))


def fit_rule(options: Options, risks: Floats, y: Ints, positive: int) -> Rule:
    """Make the decision rule that was asked for, from calibrated held-out risks."""
    rule = Rule.balanced(y, risks.shape[1], positive)
    if options.threshold is not None:
        return replace(rule, threshold=float(options.threshold))
    events = np.sort(risks[y == positive, positive])
    if options.sensitivity is None or not len(events):
        return rule
    # A new event falls below the i-th lowest of n with probability i / (n + 1).
    missed = math.floor((1 - options.sensitivity) * (len(events) + 1) + 1e-9)
    return replace(rule, threshold=float(events[np.clip(missed - 1, 0, len(events) - 1)]))


def _is_trusted(recipe: Recipe) -> bool:
    return recipe.sampler == NO_SAMPLER and recipe.learner.calibrated


def _mixture_weights(likelihoods: Floats, copies: int) -> Floats:
    """Find the weights of greatest posterior by expectation-maximisation."""
    weights = np.full(len(likelihoods), 1 / len(likelihoods))
    for _ in range(_EM_STEPS):
        credit = weights * (likelihoods @ (1 / (weights @ likelihoods))) + _PSEUDO_ROWS * copies
        weights = credit / credit.sum()
    return weights
