"""A study's steps, in turn."""

from dataclasses import dataclass, replace

from evenfold._core.memory import release_memory
from evenfold._core.typing import TableLike
from evenfold.cohort import Cohort
from evenfold.cohort.question import say_back
from evenfold.errors import stop_on
from evenfold.model import Model
from evenfold.study.assess.benchmark import is_comparison
from evenfold.study.assess.evaluation import Evaluation, evaluate
from evenfold.study.designs import Design
from evenfold.study.families import family_of
from evenfold.study.fit.executors import Executor
from evenfold.study.fit.final import refit
from evenfold.study.fit.runner import compare
from evenfold.study.options import Options
from evenfold.study.preparation import prepare
from evenfold.study.record import Record
from evenfold.study.recording import make_record
from evenfold.study.subsample import finalists, subsample_of


@dataclass(frozen=True)
class Study:
    """A finished study: what is kept of it, its model, and the live objects behind both."""

    record: Record
    model: Model
    evaluation: Evaluation


def conduct(table: TableLike, options: Options, executor: Executor) -> Study:
    """Check the table, compare the candidates, and refit the one chosen."""
    cohort, design = _checked(table, options, executor)
    del table  # The cohort has all that is needed of it, and a file's may be large.
    release_memory(cohort.values.size)
    evaluation = _evaluated(cohort, design, options, executor)
    release_memory(cohort.values.size)
    executor.report("Refitting", 0, 1)
    final = refit(evaluation.results, evaluation.chosen)
    return Study(*make_record(evaluation, final, executor), evaluation)


def evaluate_candidates(table: TableLike, options: Options, executor: Executor) -> Evaluation:
    """Take a study as far as its choice and its estimates."""
    return _evaluated(*_checked(table, options, executor), options, executor)


def _checked(table: TableLike, options: Options, executor: Executor) -> tuple[Cohort, Design]:
    executor.report("Checking the table", 0, 1)
    cohort, design = prepare(table, options)
    stop_on(cohort.notices)
    assert design is not None
    say_back(cohort)
    return cohort, design


def _evaluated(cohort: Cohort, design: Design, options: Options, executor: Executor) -> Evaluation:
    lineup = family_of(options).line_up(options).for_cohort(cohort).shortened(options)
    compared = offered = final = None
    is_needed = len(lineup.recipes) > 1 and not is_comparison(options)
    if is_needed and (some := subsample_of(cohort, design, options.seed)):
        compared = evaluate(compare(*some, lineup, options, executor, "Comparing in a subsample"))
        lineup, offered = finalists(lineup, compared)
        final = (
            lineup.recipes[0] if len(lineup.recipes) == 1 and not options.max_predictors else None
        )
        release_memory(cohort.values.size)
    results = compare(cohort, design, lineup, options, executor, final=final)
    release_memory(cohort.values.size)
    executor.report("Estimating", 0, 1)
    return replace(evaluate(results, offered), subsample=compared)
