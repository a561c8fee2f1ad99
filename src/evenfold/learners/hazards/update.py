"""Revising hazards for another cohort, by a regression of each cause that starts from the old one.

    new score = slope x old score + terms x changes

Every method estimates the baseline again. `slope` frees the slope, and `refit` the changes too,
under the priors of `evenfold.model.update`. A change of effects with time stays as it was.
Events after the last horizon are learned from only while the effects seem to last.

References
----------
van Houwelingen (2000), Validation, calibration, revision and combination of prognostic survival
models, Statistics in Medicine 19:3401-3415.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.linalg import block_diag

from evenfold._core.limits import FEWEST_EVENTS_SCORED
from evenfold._core.newton import Derivatives, Minimum, minimize
from evenfold._core.typing import Floats, Ints
from evenfold.learners.additive.likelihood import null_derivatives
from evenfold.learners.hazards.exposure import Exposure
from evenfold.learners.hazards.likelihood import PiecewiseExponential
from evenfold.learners.patients import Patients
from evenfold.model.equation import Equation
from evenfold.model.hazards import Hazards, Incidence, Score
from evenfold.model.predictor import Predictor
from evenfold.model.steps import Linear, Step, chain
from evenfold.model.update import SLOPE_DEVIATION, Method, Revision, term_priors
from evenfold.outcomes.follow_up import FollowUp
from evenfold.stats.regression import effective_weights


def revise_hazards(
    predictor: Predictor, method: Method, values: Floats, outcome: FollowUp, unit: Ints
) -> Revision:
    """Learn from encoded rows. The intercepts are the logarithms of what multiplies each baseline.

    A forest has a baseline too, but no score to give a slope.
    """
    members, slope, intercepts = [], 1.0, np.zeros(len(outcome.labels))
    for member in predictor.members:
        *before, last = chain(member.preparation, member.classifier).steps
        assert isinstance(last, Hazards | Incidence)
        exposure = Exposure.of(outcome, last.periods.ends)
        mean = partial(_mean, predictor, before, values)
        if isinstance(last, Hazards):
            last = _with_every_cause(last, exposure, outcome)
            last, slope = _new_scores(last, method, mean, exposure, outcome, unit)
            hazards = last.baseline * mean(last.evaluated, last.relative)
            factors, overall = _baseline_factors(hazards, exposure, outcome)
            step = chain(*before, replace(last, baseline=last.baseline * factors))
        else:
            factors, overall = _baseline_factors(mean(last.hazards), exposure, outcome)
            step = chain(*before, Linear(np.diag(factors.ravel()), np.zeros(factors.size)), last)
        members.append(replace(member, preparation=chain(), classifier=step))
        intercepts += member.weight * np.log(overall)
    return Revision(replace(predictor, members=tuple(members)), slope, intercepts)


def _with_every_cause(hazards: Hazards, exposure: Exposure, outcome: FollowUp) -> Hazards:
    """Give each competing event that a published model ignores one hazard for everyone."""
    baseline, scores, kept = hazards.baseline.copy(), list(hazards.scores), len(hazards.baseline)
    at_risk = np.maximum(exposure.at_risk @ exposure.weights, 1e-300)
    for cause in sorted(set(outcome.causes) - {score.cause for score in scores}):
        events = exposure.events(cause)
        baseline[:, cause] = (events @ exposure.weights / at_risk)[:kept]
        variance = np.full((1, 1, 1), 1 / max(events[:kept].sum(), 1))
        scores.append(
            Score(cause, Equation((), np.zeros((1, 1)), variance, np.zeros(1)), np.ones(kept))
        )
    return replace(hazards, baseline=baseline, scores=tuple(scores))


def _mean(predictor: Predictor, before: list[Step], values: Floats, *steps: Step) -> Floats:
    """Run a member's first steps and then some others, and average over any imputations."""
    return predictor.mean_of(chain(*before, *steps), values)


def _baseline_factors(
    hazards: Floats, exposure: Exposure, outcome: FollowUp
) -> tuple[Floats, Floats]:
    """Return observed over expected events: by period and state, and by state alone.

    A period that few reach keeps the old baseline's shape.
    """
    ends = exposure.periods.ends
    weights, is_event = exposure.weights, exposure.ending != outcome.free
    weights = effective_weights(weights, (weights * is_event)[None])
    expected = np.einsum("ji,ijk->jk", exposure.at_risk[: len(ends)] * weights, hazards)
    observed = np.zeros_like(expected)
    for cause in outcome.causes:
        observed[:, cause] = (exposure.events(cause) @ weights)[: len(ends)]
    reached = (outcome.time[:, None] >= ends).sum(axis=0) >= FEWEST_EVENTS_SCORED
    overall = (observed[reached].sum(axis=0) + 0.5) / (expected[reached].sum(axis=0) + 0.5)
    # One event's worth of the overall factor, so that no period is left with no hazard at all.
    factors = (observed + 1) / (expected + 1 / overall)
    return np.where(reached[:, None], factors, overall), overall


def _new_scores(
    hazards: Hazards,
    method: Method,
    mean: Callable[..., Floats],
    exposure: Exposure,
    outcome: FollowUp,
    unit: Ints,
) -> tuple[Hazards, float]:
    """Revise each cause's main score, and return the slope of the event's."""
    patients = Patients.of(exposure.weights, unit)[0]
    relative = mean(hazards.evaluated, hazards.relative)
    # The period after the last horizon has the effects of the one before it.
    period = np.arange(len(exposure.lengths)).clip(max=len(hazards.baseline) - 1)
    scores, slopes = list(hazards.scores), {}
    for position, score in enumerate(scores):
        if score.changes or not score.equation.terms:
            continue
        terms, own = mean(score.equation.design_matrix)[:, 1:], exposure
        offset = relative[:, period, score.cause].T
        tested = np.hstack([terms @ score.equation.coefficients[1:], terms])
        is_category = np.zeros(tested.shape[1], dtype=bool)
        if own.changes_after_horizons(score.cause, tested, is_category, own.at_risk * offset):
            own = own.up_to_horizons()
        events, scaled = own.events(score.cause), own.at_risk * offset
        likelihood = PiecewiseExponential(events, scaled, np.ones(len(events)), patients.weights)
        residuals = null_derivatives(likelihood, len(unit))[0]
        likelihood = likelihood.weighted(patients.discounted(residuals))
        equation, slopes[score.cause] = _revised(score.equation, method, terms, likelihood)
        early = int(np.count_nonzero(outcome.y == score.cause))
        equation.covariance[0, 0, 0] += 1 / max(early, 1)
        scores[position] = replace(score, equation=equation)
    return replace(hazards, scores=tuple(scores)), slopes.get(outcome.positive, 1.0)


def _revised(
    equation: Equation, method: Method, terms: Floats, likelihood: PiecewiseExponential
) -> tuple[Equation, float]:
    """Return an equation, with no variance yet for the level of its baseline, and its slope."""
    old = equation.coefficients[1:]
    new, covariance, slope = old, equation.covariance[0, 1:, 1:], 1.0
    if method is not Method.INTERCEPT:
        directions, priors = old, [np.empty((0, 0))]
        if method is Method.REFIT:
            directions = np.hstack([old, np.eye(len(old))])
            priors = [prior[0] for prior in term_priors(equation, terms)]
        design = terms @ directions
        priors = [block_diag(SLOPE_DEVIATION**-2, prior) for prior in priors]
        modes = [_posterior_mode(likelihood, design, prior) for prior in priors]
        mode = modes[np.argmax(list(map(Minimum.log_evidence, modes, priors)))]
        new, slope = old + directions @ mode.x[:, None], 1 + float(mode.x[0])
        kept = max(slope**2, 1) * covariance if method is Method.SLOPE else 0
        covariance = kept + directions @ np.linalg.inv(mode.hessian) @ directions.T
    # The baseline is best known for a patient like those who had the event.
    events = likelihood.weights * likelihood.events.sum(axis=0)
    centre = events @ terms / max(events.sum(), 1e-300)
    whole = np.vstack([-centre, np.eye(len(old))])
    coefficients = np.vstack([equation.coefficients[:1], new])
    covariance = whole @ covariance @ whole.T
    return replace(equation, coefficients=coefficients, covariance=covariance[None]), slope


def _posterior_mode(likelihood: PiecewiseExponential, design: Floats, prior: Floats) -> Minimum:
    """Fit a design's coefficients, under a normal prior about 0 whose precision is `prior`."""
    weights = likelihood.weights
    by_row, by_period = weights * likelihood.events.sum(axis=0), likelihood.events @ weights

    def derivatives(x: Floats) -> Derivatives:
        scores = design @ x
        scaled = weights * likelihood.scaled(scores)
        totals = np.maximum(scaled.sum(axis=1), 1e-300)
        shares = scaled / totals[:, None]
        expected, centres = by_period @ shares, shares @ design
        return Derivatives(
            gradient=(expected - by_row) @ design + prior @ x,
            hessian=(design.T * expected) @ design - (centres.T * by_period) @ centres + prior,
            loss=float(by_period @ np.log(totals) - by_row @ scores + x @ prior @ x / 2),
        )

    start = np.zeros(len(prior))
    return minimize(derivatives, start, length=lambda _, s: np.ptp(design @ s) / 4, tolerance=1e-6)
