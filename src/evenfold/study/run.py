"""A study's steps, in turn."""

from dataclasses import dataclass, replace
from importlib.metadata import version

import numpy as np

from evenfold._core.typing import TableLike
from evenfold.cohort import Cohort, make_cohort
from evenfold.cohort.sample import Sample
from evenfold.errors import EvenfoldError, stop_on
from evenfold.model import Model
from evenfold.study.assess.dominance import dominant_predictor
from evenfold.study.assess.evaluation import Evaluation, evaluate
from evenfold.study.assess.importance import importance
from evenfold.study.assess.performance import measure
from evenfold.study.assess.verdict import judge
from evenfold.study.candidates.lineup import line_up
from evenfold.study.designs import CrossValidation, Design
from evenfold.study.fit.executors import Executor
from evenfold.study.fit.final import refit
from evenfold.study.fit.runner import compare
from evenfold.study.methods import methods
from evenfold.study.options import Options
from evenfold.study.record import HeldOut, Record, Selection

_SMALL_TABLE = 1000  # Rows, for two classes and up to 30 columns.


@dataclass(frozen=True)
class Study:
    """A finished study: what is kept of it, its model, and the live objects behind both."""

    record: Record
    model: Model
    evaluation: Evaluation


def conduct(table: TableLike, options: Options, executor: Executor) -> Study:
    """Check the table, compare the candidates, and refit the one chosen."""
    evaluation = evaluate_candidates(table, options, executor)
    executor.report("Refitting", 0, 1)
    model = refit(evaluation.results, evaluation.chosen, evaluation.estimate)
    return Study(_record(evaluation, model, executor), model, evaluation)


def evaluate_candidates(table: TableLike, options: Options, executor: Executor) -> Evaluation:
    """Take a study as far as its choice and its estimates."""
    lineup = line_up(options, len(table))
    executor.report("Checking the table", 0, 1)
    cohort = make_cohort(table, options)
    stop_on(cohort.notices)
    if options.sets_threshold:
        cohort = replace(cohort, outcome=replace(cohort.outcome, leads=True))
    results = compare(cohort, make_design(cohort, options), lineup, options, executor)
    executor.report("Estimating", 0, 1)
    return evaluate(results)


def make_design(cohort: Cohort, options: Options) -> Design:
    """Make the design that was asked for. Small tables are noisy and quick, so they repeat."""
    outcome, seed = cohort.outcome, options.seed
    if not isinstance(options.folds, int | np.integer):
        given = np.asarray(options.folds)
        if given.shape != (cohort.table_rows,):
            raise EvenfoldError(f"The folds need an entry for each of {cohort.table_rows} rows.")
        folds = given[cohort.position]
        return CrossValidation.given(folds, outcome.strata, cohort.patient_unit, seed)
    rows, columns = cohort.values.shape
    work = rows * (len(outcome.labels) - 1) * max(1, columns / 30)
    repeats = options.repeats or (2 if work <= _SMALL_TABLE else 1)
    return CrossValidation.deal(outcome.strata, cohort.unit, int(options.folds), repeats, seed)


def _record(evaluation: Evaluation, model: Model, executor: Executor) -> Record:
    results, chosen = evaluation.results, evaluation.chosen
    cohort, options, recipe = results.cohort, results.options, chosen.recipe
    tested = results.design.tested.row
    sizes = importance(model, cohort)
    if dominant := dominant_predictor(evaluation, sizes, executor):
        cohort = replace(cohort, notices=(dominant, *cohort.notices))
    return Record(
        version=version("evenfold"),
        seed=int(options.seed),
        sample=Sample.of(cohort, small_counts=options.small_counts),
        selection=Selection(
            chosen=recipe.name,
            sampler=recipe.sampler.name,
            description=recipe.learner.description,
            predictors=tuple(model.schema.names),
            metric=options.metric,
            eligible=len(evaluation.eligible),
            stability=evaluation.stability,
            savable=chosen.savable,
            scores=evaluation.table(),
        ),
        performance=measure(
            evaluation.tallies[recipe],
            evaluation.estimate,
            model.threshold,
            {name: groups[tested] for name, groups in cohort.subgroups.items()},
            uncalibrated=chosen.raw,
            small_counts=options.small_counts,
        ),
        verdict=judge(evaluation),
        importance=sizes,
        methods=methods(evaluation, model),
        held_out=HeldOut.of(results),
    )
