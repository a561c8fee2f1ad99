"""A planned model's apparent performance, and that less its optimism, by the bootstrap.

The model is fitted again to each resample of the patients. Its optimism is how much better it does,
on average, on its own resample than on the whole cohort.

References
----------
Harrell, Lee and Mark (1996), Multivariable prognostic models, Statistics in Medicine 15:361-387.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from evenfold._core.typing import Array, Floats
from evenfold.cohort import Cohort
from evenfold.errors import EvenfoldError
from evenfold.metrics import Predictions, Tally, metrics_for
from evenfold.metrics.scores import Metric
from evenfold.study.candidates.recipe import NO_SAMPLER, Recipe
from evenfold.study.fit.checkpoint import Arrays
from evenfold.study.fit.executors import Executor, fitting
from evenfold.study.fit.rows import Rows
from evenfold.study.fit.shortening import training_for
from evenfold.study.options import Options

_SCORES = ("auroc", "concordance", "calibration_slope", "brier", "log_loss")
# Optimism falls as the rows grow, and so does the need for resamples.
_RESAMPLES, _ROWS_IN_ALL = (20, 200), 400_000


@dataclass(frozen=True)
class Planned:
    """What is known of a planned model beyond its cross-validation.

    Attributes
    ----------
    fallbacks : tuple of str
        How its fit to all the rows differed from the plan.
    resamples : int
        Those to which it could be fitted.
    scores : pandas.DataFrame
        For each `score`, its `apparent` value, its `optimism`, and the `corrected` value.
    """

    fallbacks: tuple[str, ...]
    resamples: int
    scores: pd.DataFrame


def assess_planned(
    cohort: Cohort, recipe: Recipe, options: Options, executor: Executor
) -> Planned | None:
    """Fit a recipe to a cohort and to its resamples, if it is a planned model and no more."""
    if not recipe.learner.is_planned or recipe.sampler != NO_SAMPLER:
        return None
    rows, seed = Rows.for_study(cohort, options), int(options.seed)
    with fitting([recipe]):
        whole = training_for(rows, recipe, (seed,))
        fit = whole.fit(recipe.learner)
        risks, unit = fit(rows.values), pd.factorize(rows.unit)[0]
    outcome = rows.outcome.for_fitting()
    apparent = Predictions.of_one_model(outcome, risks, risks.argmax(axis=1), unit).weighted()
    # The imputer never sees the outcome, so it adds no optimism, and one filling serves.
    values = whole.filled.values if whole.filled else rows.values
    work = partial(
        _optimism, replace(rows, values=values, informative=None), apparent, recipe, seed
    )
    count = int(np.clip(_ROWS_IN_ALL // len(unit), *_RESAMPLES))
    count = _RESAMPLES[0] if recipe.shortlist else count  # Each has a whole search to repeat.
    found = executor.map("Refitting to resamples", work, range(count), [recipe])
    each = pd.DataFrame([own["optimism"] for own in found])
    scores = pd.DataFrame({"score": [metric.name for metric in _metrics(apparent)]})
    scores["apparent"], scores["optimism"] = _scores(apparent), each.mean()
    scores["corrected"] = scores["apparent"] - scores["optimism"]
    return Planned(fit.fallbacks, len(each.dropna(how="all")), scores)


def _optimism(
    rows: Rows, apparent: Predictions, recipe: Recipe, seed: int, resample: int
) -> Arrays:
    units = int(apparent.unit.max()) + 1
    drawn = np.random.default_rng([seed, resample]).integers(units, size=units)
    counts = np.bincount(drawn, minlength=units)
    some = rows.take(np.repeat(np.arange(len(rows.unit)), counts[apparent.unit]))
    # A patient who is drawn twice is two patients of the resample.
    some = replace(some, unit=np.arange(len(some.unit)))
    try:
        refit = training_for(some, recipe, (seed,)).fit(recipe.learner)
    except EvenfoldError:
        return {"optimism": np.full(len(_metrics(apparent)), np.nan)}
    found = replace(apparent, risks=refit(rows.values))
    return {"optimism": _scores(found, counts) - _scores(found)}


def _metrics(rows: Predictions) -> list[Metric]:
    return [metric for name, metric in metrics_for(rows.outcome).items() if name in _SCORES]


def _scores(rows: Predictions, counts: Array | None = None) -> Floats:
    """Score some predictions, with each unit taken so many times, or once."""
    tally = Tally.of_resample(rows, np.ones(rows.unit.max() + 1) if counts is None else counts)
    return np.array([metric(tally)[0] for metric in _metrics(rows)])
