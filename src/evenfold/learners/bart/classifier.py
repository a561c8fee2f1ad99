"""Bayesian additive regression trees as a scikit-learn classifier."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from evenfold._core.inputs import generator, read_columns
from evenfold._core.parameters import Count
from evenfold._core.threads import serial_blas
from evenfold._core.typing import Floats, Seed, TableLike
from evenfold.errors import EvenfoldError
from evenfold.learners.additive.likelihood import Multinomial, at_start, to_risks
from evenfold.learners.bart.bins import bin_table
from evenfold.learners.bart.chain import Chain
from evenfold.learners.bart.draws import Draws
from evenfold.learners.patients import Patients
from evenfold.model.steps import SOFTMAX, Linear, chain
from evenfold.trees.base import TableClassifier

_BURN_IN = 0.25  # The share of the sweeps that is discarded.
_MOST_DRAWS = 50


class BARTClassifier(TableClassifier):
    """Bayesian additive regression trees: a sum of small trees, averaged over its posterior.

    Every leaf holds five patients or more, and is shrunk by as much as the data call for.

    Parameters
    ----------
    n_trees : int, default 100
        The trees in the sum.
    n_sweeps : int, default 200
        How many times each tree is drawn afresh. Strong signals gain from more.
    categorical_features : list of names or positions, or a mask, optional
        Numeric columns to treat as categories. Text and category columns always are.
    random_state : int or generator, optional

    Attributes
    ----------
    nodes_ : Nodes
        Trees whose mean is the posterior mean of the sum.
    link_ : Step
        Turns that into the risks nearest to the posterior's average risks.
    """

    def __init__(
        self,
        n_trees: Count = 100,
        *,
        n_sweeps: Count = 200,
        categorical_features: Iterable[Any] | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_trees = n_trees
        self.n_sweeps = n_sweeps
        self.categorical_features = categorical_features
        self.random_state = random_state

    def fit(
        self,
        X: TableLike,
        y: Any,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Sample the trees. Weights and `groups` are as for `AdditiveClassifier`."""
        values, labels, weights = self._learn(X, y, sample_weight)
        trees, sweeps, classes = self.n_trees, self.n_sweeps, len(self.classes_)
        if classes < 2:
            raise EvenfoldError("y has only one class, and the trees need two or more.")
        patients, used = Patients.of(weights, groups)
        labels, to_classes = labels[used], np.eye(classes)
        if classes == 2:
            # The chain mixes well when the class that has the score is the rarer.
            rarer = np.bincount(labels, patients.weights, 2).argmin()
            labels, to_classes = (labels == rarer).astype(np.int64), to_classes[[rarer]]

        with serial_blas:
            residuals = at_start(Multinomial.of(labels, classes, patients.weights), len(labels))[0]
            likelihood = Multinomial.of(labels, classes, patients.discounted(residuals))
            emphasis = np.abs(residuals).sum(axis=0)
            bins = bin_table(values[used], self.schema_.is_category, patients, emphasis)
            sampler = Chain(bins, likelihood, patients.parts, trees, generator(self.random_state))
            kept = np.linspace(sweeps - 1, int(_BURN_IN * sweeps), _MOST_DRAWS).astype(np.int64)
            draws, intercepts = Draws(), np.zeros(len(residuals))
            scores, risks = np.zeros((2, *residuals.shape))
            for sweep in range(sweeps):
                sampler.step()
                if sweep in kept:
                    draws.add(sampler.forest)
                    intercepts += sampler.intercepts
                    scores += sampler.scores
                    risks += to_risks(sampler.scores)
            slope, offsets = likelihood.nearest(scores / draws.count, risks / draws.count)
        offsets += slope * intercepts / draws.count
        self.nodes_ = draws.nodes(bins)
        self.link_ = chain(Linear(slope * to_classes, offsets @ to_classes), SOFTMAX)
        return self

    def predict_proba(self, X: TableLike) -> Floats:
        """Return each row's risk of each of `classes_`."""
        values = read_columns(self, X)
        return self.link_(self.nodes_.predict(values))
