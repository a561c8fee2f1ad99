"""The model against another, for the same patients: paired differences, and the other's curves."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from evenfold._core.limits import FEWEST_EVENTS_SCORED
from evenfold._core.typing import Interval, Undefinable
from evenfold.metrics import EVERY_METRIC, METRICS, Predictions, Tally
from evenfold.metrics.compare import difference, net_benefit_at
from evenfold.outcomes import FollowUp
from evenfold.study.assess.evaluation import Evaluation
from evenfold.study.assess.groups import scarcest
from evenfold.study.assess.performance import curves_by_class
from evenfold.study.fit.executors import Executor
from evenfold.study.fit.variants import predict_again, with_rows

COMPARED = ("auroc", "average_precision", "log_loss", "brier")
_FEWEST_INCOMPLETE = 0.05  # With a smaller share of the rows, leaving them out changes nothing.


@dataclass(frozen=True)
class Comparison:
    """Our model's scores less another's.

    Attributes
    ----------
    title, description : str
        The other model's name in a legend, and what it is.
    rows : int
        The rows on which both were scored.
    threshold : float
        The risk at which net benefit is compared.
    ours, theirs : dict
        Each one's scores on those rows.
    difference : dict
        With paired 95% intervals.
    curves : dict
        The other's, as in a `Performance`, if they are to be drawn.
    """

    title: str
    description: str
    rows: int
    threshold: float
    ours: dict[str, Undefinable]
    theirs: dict[str, Undefinable]
    difference: dict[str, Interval]
    curves: dict[str, pd.DataFrame]


def compare_with(
    ours: Tally, other: Predictions, threshold: float, title: str, description: str, *, drawn: bool
) -> Comparison:
    """Compare two models' predictions for the same entries."""
    theirs = Tally(other, ours.draws)
    metrics = [*map(METRICS.__getitem__, COMPARED), net_benefit_at(threshold)]
    if isinstance(other.outcome, FollowUp):
        metrics.insert(1, EVERY_METRIC["concordance"])
    return Comparison(
        title,
        description,
        len(other.risks) // other.repeats,
        threshold,
        {metric.name: float(metric(ours)[0]) for metric in metrics},
        {metric.name: float(metric(theirs)[0]) for metric in metrics},
        {metric.name: difference(metric, ours, theirs) for metric in metrics},
        curves_by_class(Tally(other)) if drawn else {},
    )


def complete_cases(
    evaluation: Evaluation, threshold: float, executor: Executor
) -> Comparison | None:
    """Compare, on the rows with no missing value, with the same model fitted to such rows alone."""
    results = evaluation.results
    complete = np.asarray(~np.isnan(results.cohort.values).any(axis=1))
    if complete.mean() > 1 - _FEWEST_INCOMPLETE or not complete.any():
        return None
    some = with_rows(results, complete)
    ours = evaluation.tally.predictions.take(complete[results.design.tested.row])
    splits = some.design.nested()
    usable = all(some.design.train(s).any() and some.design.test(s).any() for s in splits)
    if not usable or scarcest(ours) < 2 * FEWEST_EVENTS_SCORED:
        return None
    stage = "Trying complete cases"
    other = predict_again(some, evaluation.chosen.recipe, some.cohort, executor, stage)
    description = "the same model fitted only to rows with no missing value"
    tally = Tally(ours, evaluation.draws)
    return compare_with(tally, other, threshold, "Complete cases", description, drawn=False)
