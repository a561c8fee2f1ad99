"""All that a study found, as plain numbers and text that can be saved and loaded again.

Reports and summaries are functions of a record. It holds each row's outcome and risks, but neither
an identifier nor any patient's value of a predictor.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from evenfold._core.archive import Format
from evenfold._core.codec import TaggedUnion, require
from evenfold._core.labels import find
from evenfold._core.typing import Array, Bools, Floats, Ints
from evenfold.cohort.flow import Counts
from evenfold.errors import EvenfoldError
from evenfold.model.card import AtHorizon
from evenfold.model.nomogram import Nomogram
from evenfold.model.scoring import risk_table
from evenfold.outcomes import Endpoint
from evenfold.outcomes.kinds import ENDPOINTS
from evenfold.study.assess.benchmark import Benchmark
from evenfold.study.assess.contributions import Explanation
from evenfold.study.assess.effects import Stability
from evenfold.study.assess.evaluation import Evaluation
from evenfold.study.assess.imputation import RiskImputation
from evenfold.study.assess.missingness import MissingPattern
from evenfold.study.assess.optimism import Planned
from evenfold.study.assess.periods import TimeTrend
from evenfold.study.assess.points import Points
from evenfold.study.assess.sizes import Sizes
from evenfold.study.assess.specification import Link, Logit, Specification
from evenfold.study.assess.verdict import Verdict
from evenfold.study.assessment import Assessment
from evenfold.study.designs import Scheme
from evenfold.study.follow_up.equation import BaselineHazard
from evenfold.study.procedure import Procedure
from evenfold.study.ratios.table import Ratios
from evenfold.study.record_formats import MIGRATIONS

_EACH_FOLDS_CHOICE = "as chosen in each fold"


def observed_table(
    names: Sequence[str], y: Ints, weight: Floats | None, scored: Bools
) -> dict[str, Array]:
    """Lay out what happened. Under follow-up there is a weight, and a row with none is empty."""
    observed = np.array(names, dtype=object)[y]
    if weight is None:
        return {"observed": observed}
    observed[weight == 0] = None
    return {"observed": observed, "weight": weight} | ({} if scored.all() else {"scored": scored})


@dataclass(frozen=True)
class HeldOut:
    """Every candidate's predictions in long form, with each entry's row of the table, from 1."""

    row: Ints
    repeat: Ints
    fold: Ints
    observed: Ints
    risks: dict[str, Floats]
    predicted: dict[str, Ints]
    weight: Floats | None = None  # For censoring, under follow-up.
    unscored: Ints | None = None  # The entries that no weight could score.

    @classmethod
    def of(cls, evaluation: Evaluation) -> "HeldOut":
        """Take them from a study's results."""
        results, tested = evaluation.results, evaluation.results.design.tested
        named = {recipe.name: tally.predictions for recipe, tally in evaluation.tallies.items()}
        if any(candidate is not evaluation.chosen for candidate in evaluation.by_fold):
            named[_EACH_FOLDS_CHOICE] = evaluation.tally.predictions
        outcome = evaluation.tally.predictions.outcome
        first_fold = tested.fold[np.searchsorted(tested.repeat, tested.repeat)]
        return cls(
            results.cohort.row[tested.row],
            tested.repeat,
            tested.fold - first_fold + 1,
            results.outcome.y,
            {name: own.risks for name, own in named.items()},
            {name: own.predicted for name, own in named.items()},
            outcome.published_weights,
            None if outcome.scored.all() else np.flatnonzero(~outcome.scored),
        )

    def reported(self, chosen: str) -> str:
        """Name the predictions that the study's estimates are of."""
        return _EACH_FOLDS_CHOICE if _EACH_FOLDS_CHOICE in self.risks else chosen

    def table(self, candidate: str, repeat: int, names: Sequence[str]) -> pd.DataFrame:
        """Lay out one candidate's predictions in one repeat, in the order of the table's rows."""
        name, repeats = find(candidate, self.risks, "candidate"), int(self.repeat.max()) + 1
        if not -repeats <= repeat < repeats:
            raise EvenfoldError(f"There is no repeat {repeat}: they go from 0 to {repeats - 1}.")
        entries = np.flatnonzero(self.repeat == repeat % repeats)
        entries = entries[np.argsort(self.row[entries], kind="stable")]
        known = pd.DataFrame({"row": self.row[entries], "fold": self.fold[entries]})
        weight = None if self.weight is None else self.weight[entries]
        scored = ~np.isin(entries, () if self.unscored is None else self.unscored)
        known = known.assign(**observed_table(names, self.observed[entries], weight, scored))
        risks, predicted = self.risks[name][entries], self.predicted[name][entries]
        return known.join(risk_table(tuple(names), risks, predicted))


@dataclass(frozen=True)
class Selection:
    """Which candidate was chosen, and how.

    Attributes
    ----------
    chosen, sampler, description : str
        Its name, its sampler's, and what its model is.
    predictors : tuple of str
        Those that the final model uses.
    metric : str
    eligible : int
        The number of candidates that could have been chosen.
    stability : float
        The share of bootstrap draws that make the same choice.
    savable : bool
        Whether its model can be written to a file.
    scores : pandas.DataFrame
        A row for each candidate, the best first.
    is_projected : bool
        Whether it was fitted to the risks from a model of more predictors.
    """

    chosen: str
    sampler: str
    description: str
    predictors: tuple[str, ...]
    metric: str
    eligible: int
    stability: float
    savable: bool
    scores: pd.DataFrame
    is_projected: bool = False

    @property
    def ran(self) -> pd.DataFrame:
        """The scores of the candidates that did not fail."""
        return self.scores[self.scores["status"] != "failed"]

    @property
    def selectors(self) -> list[str]:
        """The names of the selectors of those."""
        return sorted({name for names in self.ran["select"] for name in names.split(" + ") if name})


@dataclass(frozen=True, kw_only=True)
class Record(Assessment):
    """One study. Its fields are those of the saved file, so one that is added has a default.

    Attributes
    ----------
    plan : str
        The text of `plan.toml`.
    scheme : Scheme
    procedure : Procedure or None
        A record of format 1 has none, but the `stored_methods` that were worded from it.
    equation : Specification or None
        The chosen model's, or else that of the best candidate that has one.
    effects : pandas.DataFrame
        A typical patient's risk at each value of each main predictor.
    uncertainty : str
        Whether their limits, and those of `stability`, are "posterior", "Wald" or "jackknife".
    other_horizons : tuple of AtHorizon
        The rule and the main scores by each horizon after the first.
    ratios : Ratios or None
        A record of an earlier release has none, but its equation's shrunk ones.
    sizes : Sizes or None
        Performance by the number of predictors, in a default study or a short one.
    points : Points or None
        A short study's points score.
    nomogram : Nomogram or None
        That of the `equation`, if it can be drawn as one.
    planned : Planned or None
        The optimism of the chosen model, if that is a plain regression.
    benchmark, explanation
        What a comparison of methods shows, if the user named some.
    subsample : Counts or None
        The part of a very large table that gave the candidates' scores, the verdict, the sizes, the
        complete cases and the test of being unmeasured. All else is of the whole table.
    """

    seed: int
    plan: str
    scheme: Scheme
    procedure: Procedure | None
    selection: Selection
    verdict: Verdict
    importance: dict[str, float]
    held_out: HeldOut
    equation: Specification | None
    effects: pd.DataFrame
    uncertainty: str
    stability: Stability | None
    periods: TimeTrend | None = None
    other_horizons: tuple[AtHorizon, ...] = ()
    stored_methods: tuple[str, ...] = ()
    ratios: Ratios | None = None
    missing_patterns: tuple[MissingPattern, ...] = ()
    risk_imputation: RiskImputation | None = None
    sizes: Sizes | None = None
    points: Points | None = None
    nomogram: Nomogram | None = None
    planned: Planned | None = None
    benchmark: Benchmark | None = None
    explanation: Explanation | None = None
    subsample: Counts | None = None


def _check(record: Record) -> None:
    held_out, classes = record.held_out, len(record.performance.endpoint.names)
    entries = len(held_out.row)
    codes = held_out.observed, *held_out.predicted.values()
    columns = held_out.row, held_out.repeat, held_out.fold, *codes
    require(
        entries
        and record.selection.chosen in held_out.risks
        and held_out.risks.keys() == held_out.predicted.keys()
        and all(risks.shape == (entries, classes) for risks in held_out.risks.values())
        and all(column.shape == (entries,) for column in columns)
        and (held_out.weight is None or held_out.weight.shape == (entries,))
        and all(((code >= 0) & (code < classes)).all() for code in codes),
        "Its predictions do not fit one another.",
    )


_LINKS = TaggedUnion("link", {"logit": Logit, "baseline hazard": BaselineHazard})
UNIONS = {Endpoint: ENDPOINTS, Link: _LINKS}
FORMAT = Format("record", Record, _check, MIGRATIONS, UNIONS)
