"""A study's steps, in turn."""

from dataclasses import dataclass, replace

import numpy as np

from evenfold._core.labels import find
from evenfold._core.typing import TableLike
from evenfold.cohort import Cohort, make_cohort, size
from evenfold.errors import Notice, stop_on
from evenfold.metrics import metrics_for
from evenfold.model import Model
from evenfold.study.assess import rivals
from evenfold.study.assess.evaluation import Evaluation, evaluate
from evenfold.study.candidates.lineup import line_up
from evenfold.study.designs import Design
from evenfold.study.fit.executors import Executor
from evenfold.study.fit.final import refit
from evenfold.study.fit.runner import compare
from evenfold.study.options import Options
from evenfold.study.record import Record
from evenfold.study.recording import make_record
from evenfold.study.splitting import make_design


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
    return Study(make_record(evaluation, model, executor), model, evaluation)


def evaluate_candidates(table: TableLike, options: Options, executor: Executor) -> Evaluation:
    """Take a study as far as its choice and its estimates."""
    lineup = line_up(options)
    executor.report("Checking the table", 0, 1)
    cohort = make_cohort(table, options)
    stop_on(cohort.notices)
    find(options.metric, metrics_for(cohort.outcome), "metric of this kind of outcome")
    lineup = lineup.for_outcome(cohort.outcome)
    if options.sets_threshold:
        cohort = replace(cohort, outcome=replace(cohort.outcome, leads=True))
    # The rivals are fitted last, but a fault in them is refused before any fitting.
    rivals.baseline_predictors(cohort, options)
    if cohort.score is not None:
        rivals.with_score_alone(cohort, cohort.score)
    design, notices = make_design(cohort, options)
    cohort = replace(cohort, notices=(*_sized_for(design, cohort), *notices))
    results = compare(cohort, design, lineup, options, executor)
    executor.report("Estimating", 0, 1)
    return evaluate(results)


def _sized_for(design: Design, cohort: Cohort) -> list[Notice]:
    """Return a cohort's notices, with its sample size judged on the rows that develop the model."""
    if not (split := design.development()):
        return list(cohort.notices)
    rows = design.train(split)
    unit = np.unique(cohort.patient_unit[rows], return_inverse=True)[1]
    own = size.to_develop(cohort.schema, cohort.values[rows], cohort.outcome.take(rows), unit)
    own = replace(own, text=f"Only the earlier rows develop the model. {own.text}")
    return [own if n.code in ("sample_size", "small_sample") else n for n in cohort.notices]
