"""From a table and a likelihood to an equation."""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations

import numpy as np

from evenfold._core.limits import LONG_TABLE, PAIRED_PREDICTORS
from evenfold._core.typing import Floats, Ints
from evenfold.learners.additive import screening, terms
from evenfold.learners.additive.blocks import candidate_blocks
from evenfold.learners.additive.likelihood import Likelihood, null_derivatives
from evenfold.learners.additive.pilot import Pilot, quadratic_of_all
from evenfold.learners.additive.posterior import INTERCEPT_PRECISION, Posterior
from evenfold.learners.additive.shrinkage import Shrinkage, Unfitted, pair_log_odds
from evenfold.learners.additive.table import TrainingTable
from evenfold.learners.additive.tails import tails_of
from evenfold.learners.additive.terms import Block
from evenfold.learners.additive.thinning import thinned
from evenfold.learners.additive.writing import write_equation
from evenfold.learners.equations import PlannedTerms
from evenfold.model.equation import Equation, TermKind

# These bound the design's width, and with it the cost of a row and the size of the model.
_PREDICTORS = (250, 400)
_THINNING = 2.5  # What the knots that go may move the scores by, as a multiple of the tolerance.

# At 1, correlated noise would pass for signal; at 0, a signal shared by many columns for noise.
_DISCOUNT = 0.7
_MOST_NULL_PROBABILITY = 0.02  # If it is likelier that no predictor matters, no pair is sought.
_PAIR_LOG_ODDS = -1.0  # Below these, a pair is not worth a second fit.


def fit_equation(
    table: TrainingTable,
    weighted: Callable[[Floats], Likelihood],
    planned: PlannedTerms,
    *,
    max_pairs: int,
    tolerance: float,
    rare_curves: bool = False,
    inflation: float = 1.0,
) -> Equation:
    """Fit the likelihood that `weighted` makes, given a weight for each row.

    If that likelihood counts every row several times over, the intervals undo this `inflation`.
    """
    patients = table.patients
    residuals = null_derivatives(weighted(patients.weights), len(table.values))[0]
    likelihood = weighted(patients.discounted(residuals))
    gradient, curvature = null_derivatives(likelihood, len(table.values))
    columns, unfitted = _screen(table, gradient, curvature, planned.columns)
    information, null = float(curvature.sum()), null_equation(likelihood, curvature / inflation)
    whole, of_whole, pilot = table, likelihood, None
    if len(table.values) > LONG_TABLE:
        pilot = Pilot.of(table, columns, gradient)
        table = whole.take(pilot.rows, columns.tolist(), pilot.times)
        likelihood = of_whole.take(pilot.rows, pilot.worth * pilot.times)
        gradient, curvature = null_derivatives(likelihood, len(pilot.rows))
    blocks, marks, table = candidate_blocks(
        table, columns, planned, gradient, curvature / inflation
    )
    if not blocks:
        return null
    rare_curves &= planned.curves is None

    def prior_of(posterior: Posterior, candidates: int) -> Shrinkage:
        fitted = [block.term for block in posterior.blocks]
        return Shrinkage(
            fitted,
            posterior.sizes,
            unfitted,
            candidates,
            information=information,
            rare_curves=rare_curves,
        )

    posterior = Posterior(blocks, likelihood.start(), len(table.values))
    prior = prior_of(posterior, 0)
    posterior.refine(likelihood, prior)
    if planned.pairs is not None or prior.null_probability > _MOST_NULL_PROBABILITY:
        max_pairs = 0
    paired = PAIRED_PREDICTORS[pilot is not None] if max_pairs else 0
    candidates = _candidate_pairs(table, posterior, paired)
    if pilot:
        mean = np.pad(posterior.mean, ((0, 0), (0, len(candidates))))
        every = blocks + candidates
        quadratic, scale = quadratic_of_all(whole, list(marks), every, mean, of_whole, weighted)
        evidence = quadratic.evidence_after(posterior.design.width)
    else:
        evidence = screening.evidence(candidates, posterior, likelihood)
    pairs = _promising(candidates, evidence, table, max_pairs)
    if pairs:
        posterior.widen(blocks + [candidates[k] for k in pairs])
        prior = prior_of(posterior, len(candidates))
    if pilot:
        main = range(mean.shape[1] - len(candidates))
        surrogate = of_whole.take(pilot.rows, scale * pilot.times)
        posterior.stand_for(surrogate, quadratic.among([*main, *(len(main) + k for k in pairs)]))
        posterior.refine(surrogate, prior)
    elif pairs or not patients.are_simple:
        # What the predictors explain no longer makes a patient's rows alike.
        residuals = likelihood.derivatives(*posterior.scores())[0]
        likelihood = weighted(patients.discounted(residuals))
        posterior.refine(likelihood, prior)
    posterior.finish(likelihood)
    equation = write_equation(posterior, likelihood, table.shares, tolerance, planned.columns)
    gradient, curvature = (each / inflation for each in likelihood.derivatives(*posterior.scores()))
    equation = thinned(equation, table, curvature, _THINNING * tolerance, planned.curves or ())
    return replace(
        equation,
        covariance=inflation * equation.covariance,
        omitted_variance=equation.omitted_variance + prior.unseen_variance,
        tails=tails_of(equation, marks, table, gradient, curvature),
    )


def null_equation(likelihood: Likelihood, curvature: Floats) -> Equation:
    """Return the equation that has no terms, given the curvature there."""
    variance = 1 / (curvature.sum(axis=1) + INTERCEPT_PRECISION)
    return Equation((), likelihood.start()[None], variance[:, None, None], 0 * variance)


def _screen(
    table: TrainingTable, gradient: Floats, curvature: Floats, named: set[int]
) -> tuple[Ints, Unfitted]:
    """Return the columns to fit, with all the named ones, and the evidence about the rest."""
    # Each score has a matrix to invert, at a cost of the cube of its width.
    most = int(np.clip(table.patients.counts.sum() // 4, *_PREDICTORS) / np.cbrt(len(gradient)))
    if table.values.shape[1] <= most:
        return np.arange(table.values.shape[1]), Unfitted(np.empty(0), np.empty(0))
    z = screening.z_statistics(table.values, table.is_category, gradient, curvature)
    order = np.lexsort((-z, ~np.isin(np.arange(len(z)), list(named))))
    most = max(most, len(named))
    redundancy = screening.redundancy(table.values[table.patients.first_rows])
    precision = np.full(len(order) - most, redundancy * curvature.sum() / len(curvature))
    score_statistic = z[order[most:]] * np.sqrt(precision)
    return np.sort(order[:most]), Unfitted(precision, score_statistic, redundancy**-_DISCOUNT)


def _candidate_pairs(table: TrainingTable, posterior: Posterior, count: int) -> list[Block]:
    """Return the products of so many of the strongest predictors."""
    sizes = (posterior.mean**2).sum(axis=0)
    simple = [
        (sizes[end], block)
        for block, end in zip(posterior.blocks, posterior.sizes.cumsum(), strict=True)
        if len(block.term.basis) == 1 and block.term.kind is not TermKind.MISSING
    ]
    strongest = sorted(simple, key=lambda entry: -entry[0])[:count]
    return [terms.pair(a, b, table.shares) for (_, a), (_, b) in combinations(strongest, 2)]


def _promising(
    candidates: list[Block], evidence: tuple[Floats, Floats], table: TrainingTable, most: int
) -> list[int]:
    """Return the positions of the pairs that are worth fitting."""
    if not candidates:
        return []
    log_odds, enough = pair_log_odds(*evidence), table.patients.are_enough
    best = [k for k in np.argsort(-log_odds, kind="stable")[:most] if log_odds[k] > _PAIR_LOG_ODDS]
    return [int(k) for k in best if enough(candidates[k].term(table.values)[:, 0] != 0)]
