"""Bagging and boosting in which each member sees balanced classes, named as in imbalanced-learn."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.random import Generator
from sklearn.base import clone

from evenfold._core.parameters import Count, Switch, parameters
from evenfold._core.typing import Floats, Ints, Seed, TableLike
from evenfold.ensemble.bagging import BaggedClassifier
from evenfold.ensemble.base import margins
from evenfold.ensemble.boosting import Draw, LearningRate, SAMMEClassifier
from evenfold.ensemble.draws import Quotas
from evenfold.ensemble.members import Workshop
from evenfold.errors import EvenfoldError
from evenfold.sampling.parameters import Strategy
from evenfold.trees.single import RandomTreeClassifier


@parameters
class BalancedBaggingClassifier(BaggedClassifier):
    """Bagging in which each bootstrap sample is balanced by a sampler.

    The samples are drawn class by class, so none loses a rare class. The probabilities are those of
    a balanced population, and overstate a rare class's risk until they are calibrated.

    Parameters
    ----------
    estimator : classifier, default=RandomTreeClassifier(max_features=None)
    sampler : object with `fit_resample`, default=random undersampling
    sampling_strategy : str, float, dict or callable, default="auto"
        As for the sampler. "auto" leaves a given sampler's own setting.
    replacement : bool, default=False
        Whether the default undersampling can draw a row more than once.

    Notes
    -----
    The other parameters, and the attributes, are those of `BaggedClassifier`.

    References
    ----------
    Wang S, Yao X. Diversity analysis on imbalanced data sets by using ensemble models. Proc IEEE
    Symposium on Computational Intelligence and Data Mining 2009.
    """

    sampling_strategy: Strategy = "auto"
    replacement: Switch = False
    sampler: Any = None

    def decision_function(self, X: TableLike) -> Floats:
        """Return each class's lead in `predict_proba`, or with two classes the second's."""
        return margins(self._total(X))

    def _default_estimator(self) -> Any:
        return RandomTreeClassifier(max_features=None)

    def _sampler(self) -> Any:
        if self.sampler is not None and not hasattr(self.sampler, "fit_resample"):
            raise EvenfoldError(f"sampler must have fit_resample, but {self.sampler!r} does not.")
        if self.sampler is None or self.sampling_strategy == "auto":
            return self.sampler
        return clone(self.sampler).set_params(sampling_strategy=self.sampling_strategy)

    def _drawing(
        self, workshop: Workshop, size: int, chances: Floats | None
    ) -> Callable[[Generator], Ints]:
        counts = np.bincount(workshop.labels, minlength=len(self.classes_))
        sizes = -(-counts * size // counts.sum())
        bag = Quotas(counts.tolist(), sizes.tolist(), self.bootstrap)
        if self.sampler is not None:
            return lambda rng: bag.draw(rng, chances)
        kept = Quotas.undersampling(sizes, self.classes_, self.sampling_strategy, self.replacement)
        return lambda rng: bag.draw(rng, chances)[kept.draw(rng)]


class EasyEnsembleClassifier(BalancedBaggingClassifier):
    """The mean of several boosted classifiers, each fitted to its own undersample.

    Parameters
    ----------
    n_estimators : int, default=10
    estimator : classifier, default=SAMMEClassifier()
        The default boosts 50 stumps.
    sampling_strategy, replacement, n_jobs, random_state, warm_start, verbose, categorical_features
        As for `BalancedBaggingClassifier`, whose attributes this has too.

    References
    ----------
    Liu XY, Wu J, Zhou ZH. Exploratory undersampling for class-imbalance learning. IEEE Trans Syst
    Man Cybern B 2009;39:539-550.
    """

    bootstrap = False

    def __init__(
        self,
        n_estimators: Count = 10,
        estimator: Any = None,
        *,
        sampling_strategy: Strategy = "auto",
        replacement: Switch = False,
        n_jobs: int | None = None,
        random_state: Seed = None,
        warm_start: Switch = False,
        verbose: int = 0,
        categorical_features: Iterable[Any] | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.estimator = estimator
        self.sampling_strategy = sampling_strategy
        self.replacement = replacement
        self.n_jobs = n_jobs
        self.warm_start = warm_start
        self.verbose = verbose
        self.random_state = random_state
        self.categorical_features = categorical_features

    def _default_estimator(self) -> Any:
        return SAMMEClassifier()


class RUSBoostClassifier(SAMMEClassifier):
    """Boosting in which each member is fitted to a random undersample, and judged on every row.

    A round that does no better than guessing is drawn again, up to ten times in all.

    Parameters
    ----------
    sampling_strategy, replacement
        As for `RandomUnderSampler`.
    estimator, n_estimators, learning_rate, random_state, categorical_features
        As for `SAMMEClassifier`, whose attributes this has too.

    References
    ----------
    Seiffert C, Khoshgoftaar TM, Van Hulse J, Napolitano A. RUSBoost: a hybrid approach to
    alleviating class imbalance. IEEE Trans Syst Man Cybern A 2010;40:185-197.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: Count = 50,
        learning_rate: LearningRate = 1.0,
        sampling_strategy: Strategy = "auto",
        replacement: Switch = False,
        random_state: Seed = None,
        categorical_features: Iterable[Any] | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.sampling_strategy = sampling_strategy
        self.replacement = replacement
        self.random_state = random_state
        self.categorical_features = categorical_features

    def _drawing(self, workshop: Workshop) -> Draw:
        counts = np.bincount(workshop.labels, minlength=len(self.classes_))
        kept = Quotas.undersampling(counts, self.classes_, self.sampling_strategy, self.replacement)

        def draw(rng: Generator, weights: Floats) -> tuple[Ints, Floats | None]:
            if not workshop.takes_weights:
                return kept.draw(rng, weights), None
            rows = kept.draw(rng)
            return rows, weights[rows]

        return draw

    def _settles(self, error: float) -> bool:
        return 0 < error < self._error_limit()
