"""A candidate fitted again to some of the columns or rows, on the same splits."""

from dataclasses import replace

from evenfold._core.typing import Bools
from evenfold.cohort import Cohort
from evenfold.metrics import Predictions
from evenfold.study.candidates.lineup import Lineup
from evenfold.study.candidates.recipe import Recipe
from evenfold.study.fit.executors import Executor
from evenfold.study.fit.results import Results
from evenfold.study.fit.runner import compare


def predict_again(
    results: Results, recipe: Recipe, cohort: Cohort, executor: Executor, stage: str
) -> Predictions:
    """Return a recipe's held-out predictions for the same rows, with other predictors."""
    lineup = Lineup(tuple(dict.fromkeys([recipe, *recipe.members])), frozenset())
    again = compare(cohort, results.design, lineup, results.options, executor, stage)
    return again.predictions(again.candidates[recipe])


def with_columns(cohort: Cohort, names: list[str]) -> Cohort:
    """Return a cohort with some of its predictors."""
    wanted = set(names)
    kept = [at for at, name in enumerate(cohort.schema.names) if name in wanted]
    return replace(cohort, schema=cohort.schema.take(kept), values=cohort.values[:, kept])


def with_rows(results: Results, rows: Bools) -> Results:
    """Return a study of some of the rows, not yet fitted. Its patients keep their numbers."""
    cohort, design = results.cohort, results.design
    unit, outcome = cohort.unit[rows], cohort.outcome.take(rows)
    return replace(
        results,
        cohort=replace(
            cohort,
            outcome=outcome,
            values=cohort.values[rows],
            patient_unit=cohort.patient_unit[rows],
            unit=unit,
        ),
        design=replace(design, parts=design.parts[:, rows], unit=unit),
    )
