"""Whether resampling helped: each sampler against the same model with only its threshold moved."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from evenfold._core.threads import thread_map
from evenfold._core.typing import Floats, Ints
from evenfold.errors import listed
from evenfold.metrics import METRICS, Scores
from evenfold.study.assess.evaluation import Evaluation
from evenfold.study.candidates.recipe import NO_SAMPLER, Recipe

COMPARED = ("balanced_accuracy", "auroc", "log_loss")


@dataclass(frozen=True)
class Verdict:
    """The answer in words, and a row of paired differences for each resampled candidate.

    For balanced accuracy the resampled model predicts its likeliest class, as it would in a paper,
    and the other uses the moved threshold. AUROC and log loss compare calibrated risks.
    """

    text: str
    table: pd.DataFrame


def judge(evaluation: Evaluation) -> Verdict:
    """Compare each resampled candidate with its unsampled twin, on the same folds and draws."""
    candidates = evaluation.results.candidates
    sampled = [r for r in candidates if r.sampler != NO_SAMPLER and r.unsampled in candidates]
    if not sampled:
        return Verdict("No sampler was compared.", pd.DataFrame())
    needed = list(dict.fromkeys([*sampled, *(recipe.unsampled for recipe in sampled)]))
    scores = dict(zip(needed, thread_map(lambda r: _scores(evaluation, r), needed), strict=True))
    differences = np.nan_to_num([scores[recipe] - scores[recipe.unsampled] for recipe in sampled])
    value, margin = differences[:, :, 0], _simultaneous_margins(differences)
    gain = value * [METRICS[name].direction for name in COMPARED]
    better, worse = (gain > margin).any(axis=1), (gain < -margin).any(axis=1)
    table = pd.DataFrame({"candidate": [recipe.name for recipe in sampled]})
    table["verdict"] = np.select(
        [better & worse, better, worse], ["mixed", "helped", "hurt"], "unclear"
    )
    for name, middle, half in zip(COMPARED, value.T, margin.T, strict=True):
        table[name], table[f"{name}_low"], table[f"{name}_high"] = (
            middle,
            middle - half,
            middle + half,
        )
    return Verdict(_in_words(table), table)


def _scores(evaluation: Evaluation, recipe: Recipe) -> Floats:
    candidate = evaluation.results.candidates[recipe]
    decided: Ints = candidate.balanced if recipe.sampler == NO_SAMPLER else candidate.raw.argmax(1)
    predictions = replace(evaluation.results.predictions(candidate), predicted=decided)
    decisions, risks = Scores(predictions, evaluation.weights), evaluation.scores[recipe]
    return np.array([decisions["balanced_accuracy"], risks["auroc"], risks["log_loss"]])


def _simultaneous_margins(differences: Floats) -> Floats:
    """Return half-widths that hold for all the comparisons at once, 95 times in 100.

    With a separate interval for each, one of many would often say "helped" by luck.
    """
    deviations = differences[:, :, 1:] - differences[:, :, 1:].mean(axis=2, keepdims=True)
    error = deviations.std(axis=2, keepdims=True)
    largest = (np.abs(deviations) / np.where(error > 0, error, 1)).max(axis=(0, 1))
    return np.asarray(np.quantile(largest, 0.95) * error[:, :, 0] + 1e-12)


def _in_words(table: pd.DataFrame) -> str:
    total = f"{len(table)} comparison{'s' * (len(table) > 1)}"
    helped = table["candidate"][table["verdict"] == "helped"]
    hurt = int((table["verdict"] == "hurt").sum())
    harm = f" It was clearly worse in {hurt}." if hurt else ""
    if len(helped):
        return (
            f"Resampling or weighting helped in {len(helped)} of {total} with the same model and a "
            f"moved threshold: {listed(helped)}.{harm}"
        )
    return (
        f"Resampling did not help: in {total}, it was never clearly better than the same model "
        f"with a moved threshold.{harm}"
    )
