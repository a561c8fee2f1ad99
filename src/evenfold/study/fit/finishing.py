"""What is learned from held-out risks: calibration, a blend's weights, and the threshold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenfold._core.typing import Floats, Ints
from evenfold.model import DecisionRule
from evenfold.model.calibration import fit_calibration
from evenfold.model.steps import Step, Sum, chain
from evenfold.study.candidates.recipe import NO_SAMPLER, Recipe
from evenfold.study.options import Options

_PSEUDO_ROWS = 3.0  # Credited to each member of a blend, which draws the weights towards equal.
_EM_STEPS = 50


@dataclass(frozen=True)
class Finish:
    """The way from the uncalibrated risks of a candidate's members to its own."""

    weights: Floats
    calibration: Step

    @classmethod
    def fit(cls, recipe: Recipe, held_out: Floats, y: Ints, copies: int = 1) -> "Finish":
        """Learn it from each member's risks for rows that it was not fitted to."""
        weights = _mixture_weights(held_out[:, np.arange(len(y)), y], copies)
        trusted = recipe.sampler == NO_SAMPLER and recipe.learner.calibrated
        mixed = np.tensordot(weights, held_out, 1)
        return cls(weights, fit_calibration(mixed, y, trusted=trusted, copies=copies))

    def mix(self, risks: Floats) -> Floats:
        """Return the members' weighted mean, before calibration."""
        return np.tensordot(self.weights, risks, 1)

    def __call__(self, risks: Floats) -> Floats:
        return self.calibration(self.mix(risks))

    def after(self, members: Sequence[Step]) -> Step:
        """Return the whole predictor, given each member's."""
        mixed = Sum(tuple(members), self.weights) if len(members) > 1 else members[0]
        return chain(mixed, self.calibration)


def fit_rule(options: Options, risks: Floats, y: Ints, positive: int) -> DecisionRule:
    """Make the decision rule that was asked for, from calibrated held-out risks."""
    rule = DecisionRule.balanced(y, risks.shape[1], positive)
    if options.threshold is not None:
        return replace(rule, threshold=float(options.threshold))
    events = np.sort(risks[y == positive, positive])
    if options.sensitivity is None or not len(events):
        return rule
    # A new event falls below the i-th lowest of n with probability i / (n + 1).
    missed = math.floor((1 - options.sensitivity) * (len(events) + 1) + 1e-9)
    return replace(rule, threshold=float(events[np.clip(missed - 1, 0, len(events) - 1)]))


def _mixture_weights(likelihoods: Floats, copies: int) -> Floats:
    """Find the weights of greatest posterior by expectation-maximisation."""
    weights = np.full(len(likelihoods), 1 / len(likelihoods))
    likelihoods = likelihoods + 1e-9  # A class that the training rows lacked has no risk at all.
    for _ in range(_EM_STEPS if len(weights) > 1 else 0):
        credit = weights * (likelihoods @ (1 / (weights @ likelihoods))) + _PSEUDO_ROWS * copies
        weights = credit / credit.sum()
    return weights
