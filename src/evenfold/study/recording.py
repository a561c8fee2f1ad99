"""From a study's predictions and its final model to its record."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from evenfold.cohort.flow import Counts
from evenfold.errors import EvenfoldError
from evenfold.metrics import Tally
from evenfold.model import Model
from evenfold.model.card import AtHorizon
from evenfold.model.nomogram import Nomogram, nomogram_of
from evenfold.study.assess import rivals
from evenfold.study.assess.benchmark import benchmark, is_comparison
from evenfold.study.assess.cards import make_card
from evenfold.study.assess.comparisons import Comparison, Rival, compare_with, complete_cases
from evenfold.study.assess.contributions import Contributions
from evenfold.study.assess.dominance import dominant_predictor
from evenfold.study.assess.effects import effects, stability
from evenfold.study.assess.evaluation import Evaluation
from evenfold.study.assess.imputation import RiskImputation
from evenfold.study.assess.missingness import missing_patterns
from evenfold.study.assess.optimism import assess_planned
from evenfold.study.assess.periods import TimeTrend, by_period
from evenfold.study.assess.points import assess_points
from evenfold.study.assess.sites import Sites, by_site
from evenfold.study.assess.sizes import assess_sizes
from evenfold.study.assess.unmeasured import try_unmeasured
from evenfold.study.assess.verdict import judge
from evenfold.study.assessment import assess
from evenfold.study.designs import LaterPeriod, LeaveSiteOut
from evenfold.study.families import family_of
from evenfold.study.fit.executors import Executor
from evenfold.study.fit.final import Refitted, developed_on, refit
from evenfold.study.fit.results import Candidate
from evenfold.study.fit.rows import Rows
from evenfold.study.fit.uncertainty import uncertainty
from evenfold.study.plan import write_plan
from evenfold.study.procedure import Procedure
from evenfold.study.ratios.table import estimate_ratios
from evenfold.study.record import HeldOut, Record, Selection


def make_record(
    evaluation: Evaluation, final: Refitted, executor: Executor
) -> tuple[Record, Model]:
    """Work out all that a report says, and what the model says of itself."""
    results, chosen, model = evaluation.results, evaluation.chosen, final.model
    cohort, options, design = results.cohort, results.options, results.design
    learned, family, split = developed_on(results), family_of(model.endpoint), design.development()
    contributions = Contributions.of(model, learned)
    sizes = contributions.importance()
    found = assess(
        cohort,
        evaluation.tally,
        design.tested.row,
        evaluation.estimate,
        model.threshold,
        developed=design.train(split) if split else None,
        small_counts=options.small_counts,
    ).noting(filter(None, [dominant_predictor(evaluation, model, sizes, executor)]))
    some, subsample = evaluation.compared.results.cohort, None
    if evaluation.subsample:
        subsample = Counts.of(some, np.arange(len(some.values)))
    unmeasured = try_unmeasured(evaluation.compared, model.rule.cut_off, executor)
    found = found.noting((), unmeasured.notices(subsample) if unmeasured else ())

    cards = []
    weighted = results.development(chosen).predictions.weighted().outcome
    for position, outcome in enumerate(weighted.at_each_horizon):
        tally, estimate = evaluation.at_horizon(position)
        card = make_card(learned, tally.predictions, estimate, found.sample.notices)
        cards.append(family.complete(card, outcome))
    others = tuple(map(AtHorizon, model.endpoint.horizons[1:], final.other_rules, cards[1:]))
    model = replace(model, card=cards[0], other_horizons=others)

    rows = Rows.for_study(learned.with_columns(model.schema.names), options)
    threshold = model.rule.cut_off
    limits, source = uncertainty(model, results, chosen, rows)
    steadiness = (
        stability(model, rows.values, threshold, limits) if model.endpoint.one_vs_rest else None
    )
    del rows  # A copy of the table, which the ratios need room for.
    stand_in = _best_equation(evaluation)
    compared = {c.rival.kind: c for c in _comparisons(evaluation, stand_in, threshold, executor)}
    written = refit(results, stand_in) if stand_in else final
    is_shrunk = not (stand_in or chosen).recipe.learner.is_planned
    is_projected = (stand_in or chosen).recipe.is_projected
    equation = family.specify(written.model, learned, is_fit=True, is_projected=is_projected)
    points = assess_points(evaluation, model)
    model = replace(model, points=points.score if points else None)
    record = Record(
        **vars(replace(found, comparisons=compared, sites=_sites(evaluation))),
        seed=int(options.seed),
        plan=write_plan(options, cohort.statement),
        scheme=design.scheme,
        procedure=Procedure.of(evaluation, model),
        selection=_selection(evaluation, model),
        verdict=replace(judge(evaluation.compared), subsample=subsample),
        importance=sizes,
        held_out=HeldOut.of(evaluation),
        equation=equation and replace(equation, unselected=written.unselected, is_shrunk=is_shrunk),
        effects=effects(model, learned, sizes, limits),
        uncertainty=source,
        stability=steadiness,
        periods=_periods(evaluation),
        other_horizons=others,
        ratios=estimate_ratios(
            learned,
            family.responses(learned, written.model),
            sizes,
            final.unselected,
            seed=int(options.seed),
            small_counts=options.small_counts,
            executor=executor,
        ),
        planned=assess_planned(learned, chosen.recipe, options, executor),
        benchmark=benchmark(evaluation),
        explanation=contributions.explanation() if is_comparison(options) else None,
        missing_patterns=missing_patterns(cohort, small_counts=options.small_counts),
        risk_imputation=RiskImputation.of(model, written.model, results, unmeasured),
        sizes=assess_sizes(evaluation.compared, executor),
        points=points,
        nomogram=_nomogram(written.model) if equation else None,
        subsample=subsample,
    )
    return record, model


def _nomogram(model: Model) -> Nomogram | None:
    with suppress(EvenfoldError):
        return nomogram_of(model)
    return None


def _selection(evaluation: Evaluation, model: Model) -> Selection:
    recipe = evaluation.chosen.recipe
    return Selection(
        chosen=recipe.name,
        sampler=recipe.sampler.name,
        description=recipe.learner.description,
        predictors=tuple(model.schema.names),
        metric=evaluation.results.options.metric,
        eligible=len(evaluation.compared.eligible),
        stability=evaluation.stability,
        savable=evaluation.chosen.savable,
        scores=evaluation.table(),
        is_projected=recipe.is_projected,
    )


def _best_equation(evaluation: Evaluation) -> Candidate | None:
    """Return the preferred candidate that is an equation, unless the chosen one is."""
    if evaluation.chosen.recipe.learner.is_equation:
        return None
    return next((c for c in evaluation.eligible if c.recipe.learner.is_equation), None)


def _comparisons(
    evaluation: Evaluation, equation: Candidate | None, threshold: float, executor: Executor
) -> Iterator[Comparison]:
    results = evaluation.results
    if results.options.baseline:
        yield rivals.against_baseline(evaluation, threshold, executor)
    if (score := results.cohort.score) is not None:
        regression = family_of(results.options).regression
        yield rivals.against_score(evaluation, score, regression, threshold, executor)
    if equation:
        ours, theirs = evaluation.tallies[evaluation.chosen.recipe], results.predictions(equation)
        yield compare_with(ours, theirs, threshold, Rival("equation"))
    yield from filter(None, [complete_cases(evaluation.compared, threshold, executor)])


def _sites(evaluation: Evaluation) -> Sites | None:
    results, design = evaluation.results, evaluation.results.design
    if not isinstance(design, LeaveSiteOut):
        return None
    site, patient = design.tested.fold, results.cohort.patient_unit[design.tested.row]
    tally, small_counts = evaluation.tally, results.options.small_counts
    return by_site(tally, design.column, design.sites, site, patient, small_counts=small_counts)


def _periods(evaluation: Evaluation) -> TimeTrend | None:
    results, design = evaluation.results, evaluation.results.design
    if not isinstance(design, LaterPeriod) or (period := results.cohort.period) is None:
        return None
    held_out = results.development(evaluation.chosen).predictions.weighted()
    earlier = Tally(held_out, evaluation.draws), period[design.train(design.development())]
    later = evaluation.tally, period.iloc[design.tested.row]
    return by_period(design.start, earlier, later, small_counts=results.options.small_counts)
