"""The Markov chain: the trees, and between sweeps everything that they share.

Given a latent gamma variable for each row, the multinomial likelihood is Poisson in each score, so
the leaves have conjugate priors. The size of the leaves and the columns' chances are learned.

References
----------
Chipman, George and McCulloch (2010). BART: Bayesian additive regression trees. Annals of Applied
Statistics 4.
Murray (2021). Log-linear Bayesian additive regression trees for multinomial logistic and count
regression models. Journal of the American Statistical Association 116.
Linero (2018). Bayesian regression trees for high-dimensional prediction and variable selection.
Journal of the American Statistical Association 113.
"""

import math

import numpy as np

from evenfold._core.typing import Floats
from evenfold.learners.additive.likelihood import Multinomial
from evenfold.learners.bart.bins import Bins
from evenfold.learners.bart.sweep import ABSENT, LEAF, NODES, Forest, Rows, Scratch, sweep

_BASE, _POWER = 0.95, 2.0  # A node at depth d splits with probability base / (1 + d)^power.
_SPREAD, _SPREAD_SD = 1.0, 0.7  # The median of the spread's prior, and the SD of its logarithm.
_JUMP = 0.15  # The SD of a proposed change in that logarithm.
_LEAST_SHAPE = 1.5  # Below it, the approximations to the gamma distribution would fail.
# The Dirichlet prior of the columns' chances, as splits credited to each column and to them all.
_CREDIT, _TOTAL_CREDIT = 2.0, 200.0


def split_odds() -> Floats:
    """Return the prior odds that a node splits into two leaves."""
    depth = np.log2(np.arange(NODES).clip(1)).astype(np.int64)
    chance = _BASE / (1 + np.arange(depth[-1] + 2)) ** _POWER
    chance[depth[-1] :] = 0
    return np.asarray(chance[depth] / (1 - chance[depth]) * (1 - chance[depth + 1]) ** 2)


class Chain:
    """The sampler's state. `patients` is the part of a patient that each row is.

    Attributes
    ----------
    forest : Forest
    intercepts : array of shape (scores,)
    scores : array of shape (scores, rows)
        The intercepts, plus the logarithms of each row's factors.
    spread : float
        The prior standard deviation of a sum over the trees.
    """

    def __init__(
        self,
        bins: Bins,
        likelihood: Multinomial,
        patients: Floats,
        trees: int,
        rng: np.random.Generator,
    ) -> None:
        start, weight, events = likelihood.start(), likelihood.weights, likelihood.events
        label = np.where(events.any(axis=0), events.argmax(axis=0), len(events))
        column = np.full((trees, NODES), ABSENT)
        column[:, 1] = LEAF
        factor, leaf = np.ones((trees, NODES, len(start))), np.ones((trees, len(label)), np.uint8)
        self.forest = Forest(column, np.zeros_like(column), factor, leaf)
        self.intercepts, self.spread = start.copy(), _SPREAD
        self.scores = np.repeat(start[:, None], len(label), axis=1)
        self._rows = Rows(label.astype(np.uint8), weight, patients, np.empty_like(self.scores))
        self._events = events * weight
        self._work = Scratch.sized(len(label), len(start))
        self._bins, self._rng, self._split_odds = bins, rng, split_odds()

    def step(self) -> None:
        """Draw everything once."""
        rng, forest, expected = self._rng, self.forest, self._rows.expected
        trees = len(forest.column)
        powers = np.exp(self.scores)
        latent = (rng.standard_gamma(self._rows.weight) + 1e-200) / _total(powers)
        np.multiply(powers, latent, out=expected)
        counts = self._events.sum(axis=1) + 0.5
        change = rng.standard_gamma(counts) / (expected.sum(axis=1) + 1e-9)
        expected *= change[:, None]
        self.intercepts += np.log(change)

        columns = len(self._bins.sizes)
        used = np.bincount(forest.column[forest.column >= 0], minlength=columns)
        chances = rng.standard_gamma(used + min(_CREDIT, _TOTAL_CREDIT / columns)).cumsum()
        offered = chances[:-1].searchsorted(rng.random(trees) * chances[-1])
        most_leaves = int(used.sum()) + 2 * trees
        sweep(
            forest,
            self._bins,
            self._rows,
            self._work,
            self._shape(self.spread),
            self._split_odds,
            offered,
            rng.random((trees, 3)),
            rng.standard_normal(most_leaves * len(expected)),
        )
        self.scores = np.log(expected / latent)
        if len(expected) > 1:  # Only their differences matter, so nothing else stops them drifting.
            self.scores -= self.intercepts.mean()
            self.intercepts -= self.intercepts.mean()
        self._stretch()

    def _shape(self, spread: float) -> float:
        return _LEAST_SHAPE + len(self.forest.column) / spread**2

    def _stretch(self) -> None:
        """Draw the spread by two Metropolis steps: with the leaves stretched, and with them fixed.

        The first mixes well where the data are weak, and the second where they are strong.
        """
        leaves = self.forest.column == LEAF
        logs = np.log(self.forest.factor[leaves])
        jumps, bars = np.exp(_JUMP * self._rng.standard_normal(2)), -self._rng.exponential(size=2)
        ratio = math.sqrt(self._shape(self.spread) / self._shape(self.spread * jumps[0]))
        centre = self.scores.mean(axis=1)
        stretched = centre[:, None] + ratio * (self.scores - centre[:, None])
        prior = self._log_prior(logs, self.spread)
        proposed = self._log_prior(ratio * logs, self.spread * jumps[0])
        gain = self._log_likelihood(stretched) - self._log_likelihood(self.scores)
        if gain + proposed - prior + logs.size * math.log(ratio) > bars[0]:
            logs, prior, self.scores = ratio * logs, proposed, stretched
            self.forest.factor[leaves] = np.exp(logs)
            self.intercepts = centre + ratio * (self.intercepts - centre)
            self.spread *= jumps[0]
        if self._log_prior(logs, self.spread * jumps[1]) - prior > bars[1]:
            self.spread *= jumps[1]

    def _log_prior(self, logs: Floats, spread: float) -> float:
        a = self._shape(spread)
        leaves = logs.size * (a * math.log(a - 0.5) - math.lgamma(a))
        leaves += a * logs.sum() - (a - 0.5) * np.exp(logs).sum()
        return float(leaves - (math.log(spread / _SPREAD) / _SPREAD_SD) ** 2 / 2)

    def _log_likelihood(self, scores: Floats) -> float:
        totals = np.log(_total(np.exp(scores)))
        return float(np.vdot(self._events, scores) - self._rows.weight @ totals)


def _total(powers: Floats) -> Floats:
    return np.asarray(1 + powers[0] if len(powers) == 1 else powers.sum(axis=0))
