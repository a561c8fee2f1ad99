"""The random forest whose trees see balanced classes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from evenfold._core.typing import Array, Floats, Seed
from evenfold.ensemble.draws import Quotas, draw_rows
from evenfold.sampling.parameters import Strategy
from evenfold.trees.forest import Draw, RandomForestClassifier
from evenfold.trees.ranks import Ranked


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

    Notes
    -----
    The other parameters, and the attributes, are those of `RandomForestClassifier`.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: str | float | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: bool | Callable[[Array, Array], float] = False,
        sampling_strategy: Strategy = "all",
        replacement: bool = True,
        n_jobs: int | None = None,
        random_state: Seed = None,
        class_weight: dict[Any, float] | str | None = None,
        max_samples: float | None = None,
        categorical_features: Iterable[Any] | None = None,
    ) -> None:
        super().__init__(
            n_estimators,
            criterion=criterion,
            max_depth=max_depth,
            min_samples_split=min_samples_split,
            min_samples_leaf=min_samples_leaf,
            min_weight_fraction_leaf=min_weight_fraction_leaf,
            max_features=max_features,
            max_leaf_nodes=max_leaf_nodes,
            min_impurity_decrease=min_impurity_decrease,
            bootstrap=bootstrap,
            oob_score=oob_score,
            n_jobs=n_jobs,
            random_state=random_state,
            class_weight=class_weight,
            max_samples=max_samples,
            categorical_features=categorical_features,
        )
        self.sampling_strategy = sampling_strategy
        self.replacement = replacement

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
