"""Whether one predictor gives most of a model's skill, as a column that leaks would."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.special import entr

from evenfold._core.words import number, percent, ranged
from evenfold.errors import Notice, remedy
from evenfold.metrics import METRICS, Tally
from evenfold.model import Model
from evenfold.study.assess.evaluation import Evaluation
from evenfold.study.candidates.informative import is_informative
from evenfold.study.fit.executors import Executor
from evenfold.study.fit.variants import predict_again

_STAGE = "Trying without the main predictor"
_MOST = 0.5
# The refit is not worth its time unless the first predictor stands out in one of these ways.
_SHARE_OF_ALL = 0.3
_MULTIPLE_OF_NEXT = 1.5
_CLEARLY_LESS = 0.35  # Nor if an equation loses only this share of its skill when it is held still.


def unskilled_loss(tally: Tally) -> float:
    """Return the log loss of giving every entry the observed risk."""
    outcome, shares = tally.predictions.outcome, tally.observed[:, 0] / tally.total[0]
    if not outcome.endpoint.is_multiclass:
        shares = np.array([shares[outcome.positive], 1 - shares[outcome.positive]])
    return float(entr(shares).sum())


def dominant_predictor(
    evaluation: Evaluation, model: Model, importance: Mapping[str, float], executor: Executor
) -> Notice | None:
    """Validate the chosen model again without its main predictor, and say if it then does badly.

    Skill is the share of the log loss of the prevalence that a model removes.
    """
    results, chosen = evaluation.results, evaluation.chosen.recipe
    cohort, (name, *_), sizes = results.cohort, importance, list(importance.values())
    if len(sizes) < 2 or not evaluation.estimate["auroc"].low > 0.5:
        return None
    if sizes[0] < _SHARE_OF_ALL * sum(sizes) and sizes[0] < _MULTIPLE_OF_NEXT * sizes[1]:
        return None
    if (some := evaluation.subsample) and not dominant_predictor(some, model, importance, executor):
        return None
    outcome, unskilled = evaluation.tally.predictions.outcome, unskilled_loss(evaluation.tally)
    skill = unskilled - METRICS["log_loss"](evaluation.tally)[0]
    if (
        model.predictor.regression
        and _cost_of_holding(model, name, evaluation) < _CLEARLY_LESS * skill
    ):
        return None
    reduced = cohort.with_columns([other for other in cohort.schema.names if other != name])
    # If a blend's first member does well enough alone, there is no need to fit the others.
    for recipe in dict.fromkeys([evaluation.chosen.members[0], chosen]):
        again = predict_again(results, recipe, reduced, executor, _STAGE)
        without = Tally(replace(again, outcome=outcome), evaluation.draws)
        left = unskilled - METRICS["log_loss"](without)[0]
        if not 0 < _MOST * skill > left:
            return None
    at, asked = cohort.schema.names.index(name), results.options.informative_missing
    gaps = is_informative(asked, cohort.schema)[at] and np.isnan(cohort.values[:, at]).any()
    text = (
        f"Column {name!r}{', or its being empty,' if gaps else ''} gives most of the model's skill "
        f"({percent(min(1 - left / skill, 1))} of it). Without it the AUROC is "
        f"{ranged(*METRICS['auroc'].estimate(without), 2)}, against "
        f"{number(evaluation.estimate['auroc'].value, 2)}."
    )
    way = remedy("if it is not", drop=name)
    return Notice("dominant_predictor", text, (name,), remedies=(way,))


def _cost_of_holding(model: Model, name: str, evaluation: Evaluation) -> float:
    """Return the rise in log loss if a predictor is held at a typical value. A refit loses less."""
    results, tally, at = evaluation.results, evaluation.tally, model.schema.names.index(name)
    values, losses = results.cohort.with_columns(model.schema.names).values.copy(), []
    for column in (values[:, at], model.reader.typical[at]):
        values[:, at] = column
        risks = model.predictor.risks(values)[results.design.tested.row]
        losses.append(
            METRICS["log_loss"](Tally(replace(tally.predictions, risks=risks), tally.draws))
        )
    return float(losses[1][0] - losses[0][0])
