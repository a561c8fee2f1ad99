"""A short study's points score: its own validation, and what was observed at each total."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from evenfold._core.limits import FEWEST_PATIENTS_SHOWN
from evenfold._core.typing import Bools, Interval, Ints
from evenfold.errors import EvenfoldError
from evenfold.metrics import Predictions, Tally, metrics_for
from evenfold.metrics.intervals import proportion_interval
from evenfold.metrics.predictions import ratio
from evenfold.model import Model
from evenfold.model.export.points_card import card_of
from evenfold.model.points import ByTotal, PointsScore
from evenfold.study.assess.comparisons import Comparison, Rival, compare_with
from evenfold.study.assess.evaluation import Evaluation

_FEWEST_WITH_NONE = 20  # Patients, for a group in which nobody had the event, or everybody.


@dataclass(frozen=True)
class Points:
    """What a record keeps of a points score.

    Attributes
    ----------
    score : PointsScore
    card : pandas.DataFrame
        The `points` of each `band` of each `predictor`. It is empty if that could name a patient.
    comparison : Comparison
        Its scores, less those of the study's model.
    """

    score: PointsScore
    card: pd.DataFrame
    comparison: Comparison


def assess_points(evaluation: Evaluation, model: Model) -> Points | None:
    """Give a model's score the estimates of those that were made afresh in each fold."""
    if model.points is None:
        return None
    results, reported = evaluation.results, evaluation.tally.predictions
    cohort, design = results.cohort, results.design
    recipe = evaluation.chosen.recipe.as_points
    if recipe not in results.companions:
        raise EvenfoldError("The points score could not be made in every fold.")
    held_out = results.predictions(results.companions[recipe])
    tally = Tally(replace(held_out, outcome=reported.outcome), evaluation.draws)
    estimate = {name: each.estimate(tally) for name, each in metrics_for(results.outcome).items()}
    comparison = compare_with(tally, reported, model.rule.cut_off, Rival("equation"))

    totals = model.points.totals(cohort.with_columns(model.schema.names).values)[design.tested.row]
    own = replace(
        reported, risks=model.points.risks[0, totals], unit=cohort.patient_unit[design.tested.row]
    )
    groups = _groups(own, totals, small_counts=results.options.small_counts)
    scored = Tally(replace(reported, risks=own.risks), results.draws)
    by_total = tuple(_by_total(scored, totals, *group) for group in groups)
    is_apparent = design.development() is None
    score = replace(model.points, estimate=estimate, by_total=by_total, is_apparent=is_apparent)
    card = pd.DataFrame(
        [
            (item.inputs[0].column.name, band, points)
            for item in card_of(model, score)
            for band, points in zip(item.bands[0], item.points.tolist(), strict=True)
        ],
        columns=["predictor", "band", "points"],
    ).astype({"points": np.int64})
    is_private = not cohort.private.isdisjoint(card["predictor"])
    return Points(score, card[:0] if is_private else card, comparison)


def _groups(rows: Predictions, totals: Ints, *, small_counts: bool) -> list[tuple[Bools, bool]]:
    """Join neighbouring totals until no count is small, and say if each group can be shown."""

    def can_be_shown(group: Bools) -> bool:
        sides = [
            rows.everyone(group & own) for own in (rows.outcome.is_event, ~rows.outcome.is_event)
        ]
        if min(sides) == 0:
            return small_counts or max(sides) >= _FEWEST_WITH_NONE
        return small_counts or min(sides) >= FEWEST_PATIENTS_SHOWN

    groups, rest = list[Bools](), np.zeros(len(totals), bool)
    for total in np.unique(totals).tolist():
        rest = rest | (totals == total)
        if can_be_shown(rest):
            groups.append(rest)
            rest = np.zeros_like(rest)
    while rest.any() and groups and not can_be_shown(rest):
        rest = rest | groups.pop()
    return [(group, can_be_shown(group)) for group in [*groups, rest] if group.any()]


def _by_total(tally: Tally, totals: Ints, group: Bools, is_shown: bool) -> ByTotal:
    own = tally.take(group)
    rows, observed = own.predictions, None
    if is_shown and rows.outcome.is_estimable:
        shares = ratio(own.sum(rows.outcome.is_event.astype(np.float64)), own.total)
        found = proportion_interval(shares[0], rows.patients(group[group]), shares[1:])
        observed = Interval(*map(float, found))
    first, last = int(totals[group].min()), int(totals[group].max())
    predicted = float(own.mean_risk(rows.outcome.positive)[0])
    return ByTotal(first, last, len(rows.risks) // rows.repeats, predicted, observed)
