"""The random forest whose trees see balanced classes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

from evenfold._core.inputs import generator
from evenfold._core.parameters import Amount, Switch, parameters
from evenfold._core.typing import Array, Floats, TableLike
from evenfold.ensemble.draws import Quotas, draw_rows
from evenfold.errors import EvenfoldError
from evenfold.sampling.parameters import Strategy
from evenfold.trees.base import Training, columns_to_try
from evenfold.trees.cart import Settings
from evenfold.trees.foreign import from_scikit_learn
from evenfold.trees.forest import Draw, RandomForestClassifier
from evenfold.trees.nodes import Nodes
from evenfold.trees.ranks import Ranked


@parameters
class BalancedRandomForestClassifier(RandomForestClassifier):
    """A random forest in which each tree draws the same number of rows from every class.

    The probabilities are those of a balanced population, and overstate a rare class's risk until
    they are calibrated.

    Parameters
    ----------
    sampling_strategy : str, float, dict or callable, default="all"
    replacement : bool, default=True
        Both as for `RandomUnderSampler`.
    bootstrap : bool, default=False
        Whether each tree takes a bootstrap sample of its undersample.
    warm_start : bool, default=False
        Whether `fit` keeps the trees that there are, and adds the rest of `n_estimators`.
    verbose : int, default=0
        Above 0, `fit` prints which trees it grows.
    ccp_alpha : float, default=0.0
    monotonic_cst : list of -1, 0 or 1, optional
        As in scikit-learn, which grows the trees if either is set. It takes no categories.

    Attributes
    ----------
    estimator_ : DecisionTreeClassifier
        The trees' settings, as an unfitted tree of scikit-learn's.

    Notes
    -----
    The other parameters and attributes are those of `RandomForestClassifier`.

    References
    ----------
    Chen C, Liaw A, Breiman L. Using random forest to learn imbalanced data. University of
    California, Berkeley, 2004.
    """

    bootstrap: Switch = False
    sampling_strategy: Strategy = "all"
    replacement: Switch = True
    warm_start: Switch = False
    verbose: int = 0
    ccp_alpha: Amount = 0.0
    monotonic_cst: Any = None

    def fit(self, X: TableLike, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees."""
        if (kept := self._members_kept()) == self.n_estimators:
            return self
        training = (self._learn_more if kept else self._learn)(X, y, sample_weight)
        shared = DecisionTreeClassifier().get_params().keys() - {"class_weight", "random_state"}
        settings = {name: value for name, value in self.get_params().items() if name in shared}
        settings["max_features"] = columns_to_try(self.max_features, self.n_features_in_)
        self.estimator_ = DecisionTreeClassifier(**settings)
        # Tree by tree, so that a warm start draws the seeds that one fit would have.
        shape = self.n_estimators, 2
        seeds = generator(self.random_state).integers(2**64, size=shape, dtype=np.uint64)
        self._plant(training, seeds.T.copy(), kept)
        return self

    def _grow(
        self, training: Training, data: Ranked, weights: Floats, seeds: Array, settings: Settings
    ) -> tuple[Nodes, Floats]:
        if not self.ccp_alpha and self.monotonic_cst is None:
            return super()._grow(training, data, weights, seeds, settings)
        if data.is_category.any():
            raise EvenfoldError("ccp_alpha and monotonic_cst need numbers. Encode the categories.")
        trees, gains = [], []
        for weight, seed in zip(weights, seeds, strict=True):
            drawn = np.flatnonzero(weight)
            tree = clone(self.estimator_).set_params(random_state=int(seed) >> 32)
            tree.fit(training.values[data.source[drawn]], data.labels[drawn], weight[drawn])
            risks = tree.tree_.value[:, 0] @ np.eye(len(self.classes_))[tree.classes_]
            trees.append(from_scikit_learn(tree.tree_, risks))
            gains.append(tree.feature_importances_)
        return Nodes.concatenate(trees), np.array(gains)

    def _drawing(self, data: Ranked, chances: Floats | None) -> Draw:
        counts = np.diff(data.class_end, prepend=0)
        kept = Quotas.undersampling(counts, self.classes_, self.sampling_strategy, self.replacement)
        return _Undersample(kept, self._bootstrap_size(kept.size), chances)


@dataclass(frozen=True)
class _Undersample:
    kept: Quotas
    bootstrap_size: int | None
    chances: Floats | None

    def __call__(self, seeds: Array) -> Floats:
        counts = np.empty((len(seeds), sum(self.kept.counts)))
        for drawn, seed in zip(counts, seeds, strict=True):
            rng = np.random.default_rng(seed)
            rows = self.kept.draw(rng)
            if self.bootstrap_size is not None:
                chances = None if self.chances is None else self.chances[rows]
                rows = rows[draw_rows(rng, len(rows), self.bootstrap_size, True, chances)]
            drawn[:] = np.bincount(rows, minlength=len(drawn))
        return counts
