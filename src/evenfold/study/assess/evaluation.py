"""Choosing a candidate, and estimating its performance with that choice allowed for.

The estimate is bootstrap bias-corrected cross-validation. In each draw the choice is made afresh on
the patients drawn, and its winner is scored on the patients left out. Scores on those left out vary
1.3 times as much as scores on those drawn. That also makes up for what the draws cannot show: that
the folds' models were fitted to one another's test rows.

In an external design, each fold makes its own choice on its training side, so there is nothing to
correct, and the draws are plain.

References
----------
Tsamardinos, Greasidou and Borboudakis (2018), Machine Learning 107:1895-1922.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from evenfold._core.threads import thread_map, threads_for
from evenfold._core.typing import Floats, Interval, Ints
from evenfold.metrics import EVERY_METRIC, METRICS, Predictions, Tally, metrics_for
from evenfold.metrics.draws import Draws, left_out_of
from evenfold.metrics.scores import MAIN_SCORES, Metric
from evenfold.study.candidates.recipe import Recipe
from evenfold.study.fit.results import Candidate, Results

# The chance, at most, that luck alone lets any other candidate displace the preferred one.
ALPHA = 0.1


@dataclass(frozen=True)
class Evaluation:
    """The choice, and the scores that follow from some results.

    Attributes
    ----------
    draws : array
        The patients on whom each draw is scored, which every interval shares.
    tallies : dict
        Each candidate's predictions under those.
    eligible : list of Candidate
        Those that could have been chosen, the preferred first.
    chosen : Candidate
    tally : Tally
        The predictions that are reported: its own, or in an external design each fold's choice's.
    by_fold : list of Candidate
        Those choices.
    estimate : dict
        The scores of that tally, corrected for any luck in the choice.
    winners : array
        The position among the eligible of the sample's choice, and then of each draw's.
    subsample : Evaluation or None
        That of a part of a very large table, if the candidates here are those that it sent on.
    """

    results: Results
    draws: Draws
    tallies: dict[Recipe, Tally]
    eligible: list[Candidate]
    chosen: Candidate
    tally: Tally
    by_fold: list[Candidate]
    estimate: dict[str, Interval]
    winners: Ints
    subsample: "Evaluation | None" = None

    @property
    def compared(self) -> "Evaluation":
        """The one in which all the candidates ran, and which answers the side questions."""
        return self.subsample or self

    @property
    def stability(self) -> float:
        """The share of draws in which the same choice is made."""
        winners = self.winners if len(self.eligible) > 1 else self.compared.winners
        return float(np.mean(winners[1:] == winners[0]))

    def at_horizon(self, position: int) -> tuple[Tally, dict[str, Interval]]:
        """Return the reported predictions by a horizon, and after the first the main scores."""
        if not position:
            return self.tally, self.estimate
        results = self.results
        reported = _spliced(results, self.by_fold, position).weighted()
        rivals = [
            Tally(replace(results.predictions(c, position), outcome=reported.outcome), self.draws)
            for c in ([] if results.design.external else self.eligible)
        ]
        tally, metrics = Tally(reported, self.draws), {name: METRICS[name] for name in MAIN_SCORES}
        return tally, _estimate(tally, rivals, self.winners, metrics)

    def table(self) -> pd.DataFrame:
        """Return a row for each candidate, the best first, with uncorrected scores."""
        if self.subsample:
            table = self.subsample.table()
            table.insert(
                len(table.columns) - 1, "subsample", len(self.subsample.results.cohort.row)
            )
            return table.assign(chosen=table["candidate"] == self.chosen.recipe.name)
        results, metric = self.results, EVERY_METRIC[self.results.options.metric]
        rows = thread_map(self._row, results.candidates.values())
        rows.sort(key=lambda row: np.nan_to_num(-metric.direction * row[metric.name], nan=np.inf))
        for recipe, why in results.failures.items():
            rows.append({**_identity(recipe), "status": "failed", "chosen": False, "notes": why})
        table = pd.DataFrame(rows)
        return table[[*table.columns.drop("notes"), "notes"]]

    def _row(self, candidate: Candidate) -> dict[str, Any]:
        ranked_by = EVERY_METRIC[self.results.options.metric]
        sample = Tally(self.tallies[candidate.recipe].predictions)
        metrics = metrics_for(self.results.outcome)
        value, low, high = ranked_by.estimate(self.tallies[candidate.recipe])
        return {
            **_identity(candidate.recipe),
            "status": "fell back" if candidate.fallbacks else "ok",
            "chosen": candidate is self.chosen,
            ranked_by.name: value,
            f"{ranked_by.name}_low": low,
            f"{ranked_by.name}_high": high,
            **{name: metric(sample)[0] for name, metric in metrics.items() if metric != ranked_by},
            "notes": " ".join([*candidate.fallbacks, candidate.barred]).strip(),
        }


def evaluate(results: Results, offered: list[set[Recipe]] | None = None) -> Evaluation:
    """Choose among the candidates, and estimate how well that choice does on new patients.

    In an external design, each fold may be held to those that it is `offered`.
    """
    design, everyone = results.design, list(results.candidates.values())
    eligible = [c for c in everyone if not c.barred] or everyone
    draws = results.draws if design.external else results.drawn_again()
    winners = np.zeros(draws.shape[1], np.int64)
    if len(eligible) > 1:
        own = (results.development(candidate).predictions for candidate in eligible)
        winners = choose(np.array(thread_map(partial(results.merit, draws=draws), own)))
    draws = draws if design.external else left_out_of(draws)
    chosen = eligible[winners[0]]
    if design.external:
        inner = np.stack([candidate.inner_merits for candidate in eligible], axis=1)
        by_fold = []
        for merits, recipes in zip(inner, offered or [set()] * len(inner), strict=True):
            among = [k for k, c in enumerate(eligible) if c.recipe in recipes]
            among = among or list(range(len(eligible)))
            by_fold.append(eligible[among[choose(merits[among])[0]]])
    else:
        by_fold = [chosen] * len(design.outer())
    reported = _spliced(results, by_fold, 0).weighted()
    tallies = {
        c.recipe: Tally(replace(results.predictions(c), outcome=reported.outcome), draws)
        for c in everyone
    }
    tally = Tally(reported, draws) if design.external else tallies[chosen.recipe]
    rivals = [] if design.external else [tallies[c.recipe] for c in eligible]
    estimate = _estimate(tally, rivals, winners, metrics_for(results.outcome))
    return Evaluation(results, draws, tallies, eligible, chosen, tally, by_fold, estimate, winners)


def _spliced(results: Results, by_fold: list[Candidate], horizon: int) -> Predictions:
    """Take each fold's predictions from its own candidate."""
    every = {c.recipe: results.predictions(c, horizon) for c in by_fold}
    entries = [(every[c.recipe], results.design.tested.fold == k) for k, c in enumerate(by_fold)]
    risks = np.concatenate([found.risks[own] for found, own in entries])
    predicted = np.concatenate([found.predicted[own] for found, own in entries])
    return replace(entries[0][0], risks=risks, predicted=predicted)


def _estimate(
    tally: Tally, rivals: list[Tally], winners: Ints, metrics: Mapping[str, Metric]
) -> dict[str, Interval]:
    """Score a tally, corrected for its having been chosen if it was one of some `rivals`."""
    if rivals:
        return _bias_corrected(rivals, winners, metrics)
    return {name: metric.estimate(tally) for name, metric in metrics.items()}


def _bias_corrected(
    tallies: list[Tally], winners: Ints, metrics: Mapping[str, Metric]
) -> dict[str, Interval]:
    def score_where_it_won(position: int) -> Floats:
        tally = tallies[position]
        if position != winners[0]:
            tally = Tally(tally.predictions, tally.draws.compress(winners == position, axis=1))
        threads = threads_for(len(tally.weight))
        return np.array(thread_map(lambda metric: metric(tally), metrics.values(), threads))

    positions = np.unique(winners).tolist()
    scored = dict(zip(positions, thread_map(score_where_it_won, positions), strict=True))
    of_chosen = scored.pop(winners[0])
    of_winners = of_chosen.copy()
    for position, values in scored.items():
        of_winners[:, winners == position] = values
    predictions, corrected = tallies[winners[0]].predictions, map(_corrected, of_chosen, of_winners)
    return {
        name: metric.interval(scores, predictions)
        for (name, metric), scores in zip(metrics.items(), corrected, strict=True)
    }


def choose(merits: Floats) -> Ints:
    """Pick a candidate (row) in each draw (column): the first, unless another clearly leads it."""
    lead = np.nan_to_num(merits - merits[0])
    needed = needed_lead(len(merits)) * lead[:, 1:].std(axis=1, keepdims=True)
    return np.asarray((lead - needed).argmax(axis=0))


def needed_lead(candidates: int) -> float:
    """Return the lead, in standard errors, that displaces the first of so many candidates."""
    return float(-ndtri(ALPHA / max(candidates - 1, 1)))


def _corrected(of_chosen: Floats, of_winners: Floats) -> Floats:
    # Applying the mean difference, rather than taking the winners' mean, leaves out the bias that
    # scores such as precision have in samples as small as those left out.
    difference = (of_winners - of_chosen)[1:]
    known = difference[np.isfinite(difference)]
    return np.append(of_chosen[0] + (known.mean() if len(known) else 0.0), of_winners[1:])


def _identity(recipe: Recipe) -> dict[str, Any]:
    return {
        "candidate": recipe.name,
        "select": " + ".join(part.name for part in recipe.select),
        "sampler": recipe.sampler.name,
        "model": recipe.learner.name,
        "paper": recipe.paper,
    }
