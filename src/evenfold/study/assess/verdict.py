"""Whether resampling helped: each sampler against the same model without it, under one rule."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtrit

from evenfold._core.limits import FEWEST_EVENTS_SCORED
from evenfold._core.threads import thread_map
from evenfold._core.typing import Floats
from evenfold._core.words import counted, joined
from evenfold.cohort.flow import Counts, within
from evenfold.metrics import METRICS, Tally
from evenfold.study.assess.evaluation import Evaluation
from evenfold.study.assess.groups import minority_size
from evenfold.study.candidates.recipe import NO_SAMPLER, Recipe

COMPARED = ("balanced_accuracy", "auroc", "log_loss")


@dataclass(frozen=True)
class Verdict:
    """A row of paired differences for each resampled candidate.

    A resampled model is recalibrated, and both sides predict the class whose risk is the largest
    multiple of its prevalence. So what a moved threshold would gain is not credited to a sampler.
    """

    table: pd.DataFrame
    has_evidence: bool = True
    subsample: Counts | None = None

    @property
    def text(self) -> str:
        """The answer, with the candidates by their names."""
        return self.worded(repr)

    def worded(self, title: Callable[[str], str]) -> str:
        """Give the answer, with a title for each candidate."""
        return within(self.subsample, self._worded(title))

    def _worded(self, title: Callable[[str], str]) -> str:
        if self.table.empty:
            return "No sampler was compared."
        if not self.has_evidence:
            return "There were too few events to tell whether resampling helps."
        return _in_words(self.table, title)


def judge(evaluation: Evaluation) -> Verdict:
    """Compare each resampled candidate with its unsampled twin, on the same folds and draws."""
    candidates = evaluation.results.candidates
    sampled = [r for r in candidates if r.sampler != NO_SAMPLER and r.unsampled in candidates]
    if not sampled:
        return Verdict(pd.DataFrame())
    twins = [recipe.unsampled for recipe in sampled]
    needed = list(dict.fromkeys([*sampled, *twins]))
    scores = dict(zip(needed, thread_map(lambda r: _scores(evaluation, r), needed), strict=True))
    with_sampler, without = (np.array([scores[r] for r in side]) for side in (sampled, twins))
    events = minority_size(evaluation.tallies[sampled[0]].predictions)
    differences = with_sampler - without
    value, margin = np.nan_to_num(differences[..., 0]), _simultaneous_margins(differences, events)
    gain = value * [METRICS[name].direction for name in COMPARED]

    # Of two models that have learned nothing, one can be less overfitted; neither is of any use.
    skill = np.array([with_sampler, without])[:, :, COMPARED.index("auroc")] - 0.5
    has_evidence = events >= FEWEST_EVENTS_SCORED
    useful = has_evidence & (skill[..., 0] > _simultaneous_margins(skill, events))
    better = (gain > margin).any(axis=1) & useful[0]
    worse = (gain < -margin).any(axis=1) & useful[1]
    table = pd.DataFrame({"candidate": [recipe.name for recipe in sampled]})
    table["verdict"] = np.select(
        [better & worse, better, worse], ["mixed", "helped", "hurt"], "unclear"
    )
    for name, middle, half in zip(COMPARED, value.T, margin.T, strict=True):
        table[[name, f"{name}_low", f"{name}_high"]] = middle[:, None] + np.outer(half, [0, -1, 1])
    return Verdict(table, has_evidence)


def _scores(evaluation: Evaluation, recipe: Recipe) -> Floats:
    risks = evaluation.tallies[recipe]
    balanced = replace(risks.predictions, predicted=evaluation.results.candidates[recipe].balanced)
    tallies = Tally(balanced, evaluation.draws), risks, risks
    return np.array([METRICS[name](tally) for name, tally in zip(COMPARED, tallies, strict=True)])


def _simultaneous_margins(scores: Floats, events: float) -> Floats:
    """Return half-widths that hold for all the scores at once, 95 times in 100.

    With a separate interval for each, one of many would often say "helped" by luck. The standard
    errors rest on the events, so the bootstrap's normal quantile is widened to Student's.
    """
    draws = np.ma.masked_invalid(scores[..., 1:])
    deviations = (draws - draws.mean(axis=-1, keepdims=True)).filled(0)
    error = draws.std(axis=-1).filled(0)
    standardised = np.abs(deviations) / np.where(error > 0, error, 1)[..., None]
    normal = np.quantile(standardised.reshape(-1, draws.shape[-1]).max(axis=0), 0.95)
    return np.asarray(stdtrit(max(events - 1, 1), ndtr(normal)) * error + 1e-12)


def _in_words(table: pd.DataFrame, title: Callable[[str], str]) -> str:
    total = f"{counted(len(table), 'comparison')} with the same model and decision rule"
    helped = table["candidate"][table["verdict"] == "helped"]
    hurt, mixed = (int((table["verdict"] == verdict).sum()) for verdict in ("hurt", "mixed"))
    others = f" It was better on one score and worse on another in {mixed}." if mixed else ""
    if len(helped):
        if hurt:
            others += f" It was clearly worse in {hurt}."
        which = joined(map(title, helped))
        return f"Resampling or weighting helped in {len(helped)} of {total}: {which}.{others}"
    if hurt:
        worse = f"it was clearly worse in {hurt} of {total}"
        return f"Resampling or weighting did not help: {worse}.{others}"
    return f"Resampling or weighting showed no clear gain or loss in {total}.{others}"
