"""Choosing a candidate, and estimating its performance with that choice allowed for.

The estimate is bootstrap bias-corrected cross-validation. In each draw the choice is made afresh on
the patients drawn, and its winner is scored on the patients left out. Scores on those left out vary
1.3 times as much as scores on those drawn. That also makes up for what the draws cannot show: that
the folds' models were fitted to one another's test rows.

References
----------
Tsamardinos, Greasidou and Borboudakis (2018), Machine Learning 107:1895-1922.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from evenfold._core.threads import thread_map
from evenfold._core.typing import Floats, Interval, Ints
from evenfold.metrics import METRICS, Tally
from evenfold.metrics.draws import Draws, draw_units, left_out_of
from evenfold.study.candidates.recipe import Recipe
from evenfold.study.fit.results import Candidate, Results

# The chance, at most, that luck alone lets any other candidate displace the preferred one.
LUCK = 0.1


@dataclass(frozen=True)
class Evaluation:
    """The choice, and the scores that follow from some results.

    Attributes
    ----------
    left_out : array
        The patients left out of each bootstrap draw, which every interval shares.
    tallies : dict
        Each candidate's predictions under those.
    eligible : list of Candidate
        Those that could have been chosen, the preferred first.
    chosen : Candidate
    estimate : dict
        The chosen candidate's scores, corrected for its having been chosen.
    stability : float
        The share of draws in which it is chosen again.
    """

    results: Results
    left_out: Draws
    tallies: dict[Recipe, Tally]
    eligible: list[Candidate]
    chosen: Candidate
    estimate: dict[str, Interval]
    stability: float

    def table(self) -> pd.DataFrame:
        """Return a row for each candidate, the best first, with uncorrected scores."""
        results, metric = self.results, METRICS[self.results.options.metric]
        rows = thread_map(self._row, results.candidates.values())
        rows.sort(key=lambda row: np.nan_to_num(-metric.direction * row[metric.name], nan=np.inf))
        for recipe, why in results.failures.items():
            rows.append({**_identity(recipe), "status": "failed", "chosen": False, "notes": why})
        table = pd.DataFrame(rows)
        return table[[*table.columns.drop("notes"), "notes"]]

    def _row(self, candidate: Candidate) -> dict[str, Any]:
        ranked_by = METRICS[self.results.options.metric]
        sample = Tally(self.results.predictions(candidate))
        value, low, high = ranked_by.estimate(self.tallies[candidate.recipe])
        return {
            **_identity(candidate.recipe),
            "status": "fell back" if candidate.fallbacks else "ok",
            "chosen": candidate is self.chosen,
            ranked_by.name: value,
            f"{ranked_by.name}_low": low,
            f"{ranked_by.name}_high": high,
            **{name: metric(sample)[0] for name, metric in METRICS.items() if metric != ranked_by},
            "notes": " ".join([*candidate.fallbacks, candidate.barred]).strip(),
        }


def evaluate(results: Results) -> Evaluation:
    """Choose among the candidates, and estimate how well that choice does on new patients."""
    ranked_by = METRICS[results.options.metric]
    draws = draw_units(int(results.cohort.unit.max()) + 1, results.options.seed)
    left_out = left_out_of(draws)
    everyone = list(results.candidates.values())
    tallies = {c.recipe: Tally(results.predictions(c), left_out) for c in everyone}
    eligible = [c for c in everyone if not c.barred] or everyone
    merits = thread_map(lambda c: ranked_by(Tally(results.predictions(c), draws)), eligible)
    winners = choose(ranked_by.direction * np.array(merits))
    chosen = eligible[winners[0]]

    def score_where_it_won(position: int) -> Floats:
        tally = tallies[eligible[position].recipe]
        if position != winners[0]:
            tally = Tally(tally.predictions, left_out.compress(winners == position, axis=1))
        return np.array([metric(tally) for metric in METRICS.values()])

    positions = np.unique(winners).tolist()
    scored = dict(zip(positions, thread_map(score_where_it_won, positions), strict=True))
    of_chosen = scored.pop(winners[0])
    of_winners = of_chosen.copy()
    for position, values in scored.items():
        of_winners[:, winners == position] = values
    predictions, corrected = results.predictions(chosen), map(_corrected, of_chosen, of_winners)
    estimate = {
        name: metric.interval(scores, predictions)
        for (name, metric), scores in zip(METRICS.items(), corrected, strict=True)
    }
    stability = float(np.mean(winners[1:] == winners[0]))
    return Evaluation(results, left_out, tallies, eligible, chosen, estimate, stability)


def choose(merits: Floats) -> Ints:
    """Pick a candidate (row) in each draw (column): the first, unless another clearly leads it."""
    lead = np.nan_to_num(merits - merits[0])
    needed = needed_lead(len(merits)) * lead[:, 1:].std(axis=1, keepdims=True)
    return np.asarray((lead - needed).argmax(axis=0))


def needed_lead(candidates: int) -> float:
    """Return the lead, in standard errors, that displaces the first of so many candidates."""
    return float(-ndtri(LUCK / max(candidates - 1, 1)))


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
