"""Whether being unmeasured would predict the outcome, beyond all that the values tell.

A score test of each column's being missing, on the held-out residuals, says whether to look. If so,
a candidate is validated again with every such indicator. It is not given just those that passed,
since the test rows' outcomes picked them.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from evenfold._core.typing import Bools, Floats, Ints
from evenfold._core.words import number, ranged
from evenfold.cohort.flow import Counts, within
from evenfold.errors import Notice, listed, remedy
from evenfold.metrics import Predictions, Tally
from evenfold.model.imputation.fit_imputer import often_missing
from evenfold.stats.regression import effective_weights
from evenfold.study.assess.comparisons import Comparison, Rival, compare_with
from evenfold.study.assess.evaluation import Evaluation
from evenfold.study.candidates.informative import ALL, is_informative
from evenfold.study.fit.executors import Executor
from evenfold.study.fit.variants import predict_again

_ALPHA = 0.05  # For all the columns and classes together.
_STAGE = "Trying whether being unmeasured predicts"


@dataclass(frozen=True)
class Unmeasured:
    """What was found of the predictors that were imputed, and that enough patients lacked.

    Attributes
    ----------
    tested : int
        How many they are.
    columns : tuple of str
        Those whose absence goes with the model's errors, the clearest first.
    model : str
        If there are any, the learner that was validated again.
    comparison : Comparison or None
        Its scores with the indicators, against its own without them.
    """

    tested: int
    columns: tuple[str, ...] = ()
    model: str = ""
    comparison: Comparison | None = None

    @property
    def gain(self) -> str:
        """Say what the indicators did to the scores."""
        found = self.comparison
        assert found is not None
        change = found.difference["log_loss"]
        return (
            f"With every predictor's being unmeasured as a predictor, the {self.model} model's log "
            f"loss changes by {ranged(*change)}, where less is better, and its AUROC from "
            f"{number(found.theirs['auroc'])} to {number(found.ours['auroc'])}. That is "
            f"{'a' if change.high < 0 else 'no'} clear gain."
        )

    def notices(self, subsample: Counts | None = None) -> list[Notice]:
        """Return a finding, unless the indicators made neither of those scores better."""
        found = self.comparison
        if found is None or found.verdict == "untested":
            return []
        if found.difference["log_loss"].value >= 0 >= found.difference["auroc"].value:
            return []
        text = (
            "Being unmeasured predicts the outcome beyond the model's risks, most clearly for "
            f"{listed(self.columns)}. {self.gain} Any gain would last only while habits of "
            "measuring stay the same."
        )
        way = remedy("if they will stay the same", informative_missing=self.columns)
        return [
            Notice("informative_missing", within(subsample, text), self.columns, remedies=(way,))
        ]


def try_unmeasured(
    evaluation: Evaluation, threshold: float, executor: Executor
) -> Unmeasured | None:
    """Test the imputed predictors, unless too few patients lacked any."""
    results = evaluation.results
    cohort, asked = results.cohort, results.options.informative_missing
    is_tested = often_missing(cohort.values, cohort.unit) & ~is_informative(asked, cohort.schema)
    if not len(tested := np.flatnonzero(is_tested)):
        return None
    gaps = np.isnan(cohort.values[:, tested])
    z = _score_tests(evaluation.tally.predictions, results.design.tested.row, gaps)
    tests = len(tested) * max(len(cohort.outcome.labels) - 1, 1)
    clearest = np.argsort(-z, kind="stable")[: np.count_nonzero(z > -ndtri(_ALPHA / (2 * tests)))]
    if not len(clearest):
        return Unmeasured(len(tested))
    # An equation is the quickest to fit, and the model that a report writes out.
    equations = (c for c in evaluation.eligible if c.recipe.learner.is_equation)
    recipe = next((c.recipe for c in equations), evaluation.chosen.members[0])
    every = replace(results, options=replace(results.options, informative_missing=(ALL,)))
    marked = Tally(
        predict_again(every, recipe, cohort, executor, _STAGE).weighted(), evaluation.draws
    )
    imputed = results.predictions(results.candidates[recipe])
    found = replace(compare_with(marked, imputed, threshold, Rival("imputed")), curves={})
    names = tuple(cohort.schema.names[column] for column in tested[clearest])
    return Unmeasured(len(tested), names, recipe.learner.name, found)


def _score_tests(rows: Predictions, tested: Ints, gaps: Bools) -> Floats:
    """Return each column's largest absolute z, over the classes, for being missing."""
    outcome = rows.outcome
    errors = (outcome.y[:, None] == np.arange(rows.risks.shape[1])) - rows.risks
    # A row's repeats are added up, and are one piece of evidence.
    distinct, first, place = np.unique(tested, return_index=True, return_inverse=True)
    residuals = np.array(
        [np.bincount(place, outcome.weights * own) for own in errors.T], np.float64
    )
    centred = gaps[distinct] - gaps[distinct].mean(axis=0)
    variance = np.outer(residuals.var(axis=1), (centred**2).sum(axis=0))
    variance /= effective_weights(np.ones(len(first)), residuals, rows.unit[first])[0]
    return np.asarray((np.abs(residuals @ centred) / np.sqrt(variance + 1e-300)).max(axis=0))
