"""Choosing a candidate, and estimating its performance with that choice allowed for.

The estimate is bootstrap bias-corrected cross-validation (Tsamardinos et al. 2018). In each draw
the choice is made afresh on the patients drawn, and its winner is scored on the patients left out.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from evenfold._core.threads import thread_map
from evenfold._core.typing import Floats, Ints
from evenfold.metrics import METRICS, Interval, Scores, draw_weights, interval
from evenfold.metrics.bootstrap import Weights
from evenfold.study.candidates.recipe import Recipe
from evenfold.study.fit.results import Candidate, Results

# The chance, at most, that luck alone lets any other candidate displace the steadiest.
LUCK = 0.1


@dataclass(frozen=True)
class Evaluation:
    """The choice, and the scores that follow from some results.

    Attributes
    ----------
    weights : array
        The bootstrap draws of patients, which every interval shares.
    scores : dict
        Each candidate's plain cross-validated scores under those draws.
    chosen : Candidate
    estimate : dict
        The chosen candidate's scores, corrected for its having been chosen.
    margin : float
        The lead, in standard errors, that was needed to displace the steadiest candidate.
    stability : float
        The share of draws in which it is chosen again.
    """

    results: Results
    weights: Weights
    scores: dict[Recipe, Scores]
    chosen: Candidate
    estimate: dict[str, Interval]
    margin: float
    stability: float

    def table(self) -> pd.DataFrame:
        """Return a row for each candidate, the best first, with uncorrected scores."""
        results, metric = self.results, self.results.options.metric
        rows = thread_map(self._row, results.candidates.values())
        rows.sort(
            key=lambda row: np.nan_to_num(-METRICS[metric].direction * row[metric], nan=np.inf)
        )
        for recipe, why in results.failures.items():
            rows.append({**_identity(recipe), "status": "failed", "chosen": False, "notes": why})
        table = pd.DataFrame(rows)
        return table[[*table.columns.drop("notes"), "notes"]]

    def _row(self, candidate: Candidate) -> dict[str, Any]:
        metric = self.results.options.metric
        plain = Scores(self.results.predictions(candidate))
        _, low, high = interval(self.scores[candidate.recipe][metric])
        return {
            **_identity(candidate.recipe),
            "status": "fell back" if candidate.fallbacks else "ok",
            "chosen": candidate is self.chosen,
            metric: plain[metric][0],
            f"{metric}_low": low,
            f"{metric}_high": high,
            **{name: plain[name][0] for name in METRICS},
            "notes": " ".join([*candidate.fallbacks, candidate.barred]).strip(),
        }


def evaluate(results: Results) -> Evaluation:
    """Choose among the candidates, and estimate how well that choice does on new patients."""
    metric = results.options.metric
    weights = draw_weights(int(results.cohort.unit.max()) + 1, results.options.seed)
    everyone = list(results.candidates.values())
    scores = {c.recipe: Scores(results.predictions(c), weights) for c in everyone}
    eligible = [c for c in everyone if not c.barred] or everyone
    merits = thread_map(lambda c: METRICS[metric].direction * scores[c.recipe][metric], eligible)
    winners = choose(np.array(merits))
    chosen = eligible[winners[0]]

    left_out = (weights == 0).view(np.uint8)
    left_out[:, 0] = 1

    def score_where_it_won(position: int) -> Floats:
        draws = (
            left_out if position == winners[0] else left_out.compress(winners == position, axis=1)
        )
        found = Scores(results.predictions(eligible[position]), draws)
        return np.array([found[name] for name in METRICS])

    positions = np.unique(winners).tolist()
    scored = dict(zip(positions, thread_map(score_where_it_won, positions), strict=True))
    of_chosen = scored.pop(winners[0])
    of_winners = of_chosen.copy()
    for position, values in scored.items():
        of_winners[:, winners == position] = values
    estimate = dict(zip(METRICS, map(_corrected, of_chosen, of_winners), strict=True))
    stability = float(np.mean(winners[1:] == winners[0]))
    return Evaluation(
        results, weights, scores, chosen, estimate, needed_lead(len(eligible)), stability
    )


def choose(merits: Floats) -> Ints:
    """Pick a candidate (row) in each draw (column): the first, unless another clearly leads it."""
    lead = np.nan_to_num(merits - merits[0])
    needed = needed_lead(len(merits)) * lead[:, 1:].std(axis=1, keepdims=True)
    return np.asarray((lead - needed).argmax(axis=0))


def needed_lead(candidates: int) -> float:
    """Return the lead, in standard errors, that displaces the steadiest of so many candidates."""
    return float(-ndtri(LUCK / max(candidates - 1, 1)))


def _corrected(of_chosen: Floats, of_winners: Floats) -> Interval:
    # Applying the mean difference, rather than taking the winners' mean, leaves out the bias that
    # scores such as precision have in samples as small as those left out.
    difference = (of_winners - of_chosen)[1:]
    known = difference[np.isfinite(difference)]
    value = of_chosen[0] + (known.mean() if len(known) else 0.0)
    return interval(np.append(value, of_winners[1:]))


def _identity(recipe: Recipe) -> dict[str, Any]:
    return {
        "candidate": recipe.name,
        "select": " + ".join(part.name for part in recipe.select),
        "sampler": recipe.sampler.name,
        "model": recipe.learner.name,
        "paper": recipe.paper,
    }
