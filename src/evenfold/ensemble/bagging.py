"""Bagging of any classifier."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, Self

import numpy as np
from numpy.random import Generator

from evenfold._core.inputs import generator
from evenfold._core.limits import RESAMPLED_ROWS
from evenfold._core.parameters import Count, Fraction, Switch, as_count
from evenfold._core.threads import count_threads, thread_map
from evenfold._core.typing import Floats, Ints, Seed, TableLike
from evenfold.ensemble.base import Ensemble
from evenfold.ensemble.draws import draw_rows
from evenfold.ensemble.members import Member, TreeWorkshop, Workshop
from evenfold.trees.single import REPTreeClassifier

_CELLS_PER_THREAD = 5_000  # With fewer, our trees spend their time waiting for the interpreter.


class BaggedClassifier(Ensemble):
    """Fit a classifier to many bootstrap samples, and average its answers.

    Each sample's classes are numbered afresh, so a sample may lack a class, even for XGBoost.

    Parameters
    ----------
    estimator : classifier, default=REPTreeClassifier()
        It is given the table as it came, text and gaps included.
    n_estimators : int, default=10
    voting : {"soft", "hard"}, default="soft"
        Average the members' probabilities, or count their predicted classes.
    random_state : int, RandomState or Generator, optional
    n_jobs : int, optional
        Threads; every free core by default.
    max_samples : int or float, default=1.0
        The size of each sample, or its share of the rows.
    bootstrap : bool, default=True
        Whether a row can be drawn more than once.
    categorical_features : list of names or positions, or a mask, optional
        Passed on to members that have this parameter.

    Attributes
    ----------
    estimators_ : list
        A sample with one class gives a `DummyClassifier`, unless the members are evenfold's trees.
    estimators_classes_ : list of ndarray
        For each member, the position in `classes_` of each of its probability columns.
    fallbacks_ : list of str
        Each way in which the method could not run as published. Each is also warned of.
    classes_ : ndarray
    """

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: Count = 10,
        voting: Literal["soft", "hard"] = "soft",
        random_state: Seed = None,
        n_jobs: int | None = None,
        *,
        max_samples: Count | Fraction = 1.0,
        bootstrap: Switch = True,
        categorical_features: Iterable[Any] | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.voting = voting
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.max_samples = max_samples
        self.bootstrap = bootstrap
        self.categorical_features = categorical_features

    def fit(self, X: TableLike, y: Any, sample_weight: Any = None) -> Self:
        """Fit the members. A bootstrap draws rows by weight; without one, weights are passed on."""
        count = self.n_estimators
        soft = self.voting == "soft"
        workshop = self._begin(X, y, sample_weight)
        weighted = workshop.weights.min() < workshop.weights.max()
        passed = weighted and workshop.takes_weights and not self.bootstrap
        rows = len(workshop.source)
        size = max(1, round(as_count(self.max_samples, rows)))
        size = size if self.bootstrap else min(size, rows)
        RESAMPLED_ROWS.check(size, "Each sample")
        draw = self._drawing(workshop, size, workshop.weights if weighted and not passed else None)

        def fit_member(seed: int) -> Member:
            rng = np.random.default_rng(seed)
            drawn = draw(rng)
            return workshop.fit(drawn, workshop.weights[drawn] if passed else None, rng)

        seeds = generator(self.random_state).integers(2**63, size=count)
        threads = count_threads(self.n_jobs)
        if isinstance(workshop, TreeWorkshop):
            threads = min(threads, 1 + rows * self.n_features_in_ // _CELLS_PER_THREAD)
        members = thread_map(fit_member, seeds, threads)
        fallbacks = []
        if soft and not hasattr(self._template(), "predict_proba"):
            name = type(self._template()).__name__
            fallbacks.append(f"{name} gives no probabilities, so its members' votes were counted.")
        self._keep(workshop, members, None if soft else np.ones(count), fallbacks)
        return self

    def predict_proba(self, X: TableLike) -> Floats:
        """Return the members' mean probabilities, or their shares of the votes."""
        total = self._total(X)
        # Not the number of members: XGBoost's probabilities add up to 1 only in single precision.
        mean: Floats = total / total.sum(axis=1, keepdims=True)
        return mean

    def _default_estimator(self) -> Any:
        return REPTreeClassifier()

    def _drawing(
        self, workshop: Workshop, size: int, chances: Floats | None
    ) -> Callable[[Generator], Ints]:
        """Return the function that draws one member's rows."""
        rows = len(workshop.source)
        return lambda rng: draw_rows(rng, rows, size, self.bootstrap, chances)
