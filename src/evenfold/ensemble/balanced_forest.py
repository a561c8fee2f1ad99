"""The random forest whose trees see balanced classes."""

from dataclasses import dataclass

import numpy as np

from evenfold._core.parameters import Switch, parameters
from evenfold._core.typing import Array, Floats
from evenfold.ensemble.draws import Quotas, draw_rows
from evenfold.sampling.parameters import Strategy
from evenfold.trees.forest import Draw, RandomForestClassifier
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

    Notes
    -----
    The other parameters, and the attributes, are those of `RandomForestClassifier`.
    """

    bootstrap: Switch = False
    sampling_strategy: Strategy = "all"
    replacement: Switch = True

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
