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

from evenfold._core.typing import Floats, Ints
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
        label, scored = events.argmax(axis=0), np.flatnonzero(events.any(axis=0))
        column = np.full((trees, NODES), ABSENT)
        column[:, 1] = LEAF
        factor, leaf = np.ones((trees, NODES, len(start))), np.ones((trees, len(label)), np.uint8)
        self.forest = Forest(column, np.zeros_like(column), factor, leaf)
        self.intercepts, self.spread = start.copy(), _SPREAD
        self.scores = np.repeat(start[:, None], len(label), axis=1)
        self._rows = Rows(
            label.astype(np.uint8), scored.astype(np.uint32), weight, patients, 0 * self.scores
        )
        self._powers = np.exp(self.scores)
        self._shapes = weight if np.ptp(weight) else float(weight[0])  # One shape is drawn faster.
        self._events = events * weight
        self._counts = self._events.sum(axis=1) + 0.5
        self._work = Scratch.sized(len(label), len(start))
        self._bins, self._rng, self._split_odds = bins, rng, split_odds()

    def step(self) -> None:
        """Draw everything once."""
        rng, forest, expected = self._rng, self.forest, self._rows.expected
        trees = len(forest.column)
        latent = (rng.standard_gamma(self._shapes, expected.shape[1]) + 1e-200) / _total(
            self._powers
        )
        np.multiply(self._powers, latent, out=expected)
        change = rng.standard_gamma(self._counts) / (expected.sum(axis=1) + 1e-9)
        expected *= change[:, None]
        self.intercepts += np.log(change)

        columns = len(self._bins.sizes)
        used = forest.column[forest.column >= 0]
        offered = _offers(used, columns, trees, rng)
        most_leaves = len(used) + 2 * trees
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
        self._powers = expected / latent
        if len(expected) > 1:  # Only their differences matter, so nothing else stops them drifting.
            level = self.intercepts.sum() / len(expected)
            self._powers *= math.exp(-level)
            self.intercepts -= level
        self.scores = np.log(self._powers)
        self._stretch()

    def _shape(self, spread: float) -> float:
        return _LEAST_SHAPE + len(self.forest.column) / spread**2

    def _stretch(self) -> None:
        """Draw the spread by two Metropolis steps: with the leaves stretched, and with them fixed.

        The first mixes well where the data are weak, and the second where they are strong.
        """
        leaves, logs = self.forest.leaves()
        jumps = np.exp(_JUMP * self._rng.standard_normal(2)).tolist()
        bars = (-self._rng.exponential(size=2)).tolist()
        ratio = math.sqrt(self._shape(self.spread) / self._shape(self.spread * jumps[0]))
        centre = self.scores.sum(axis=1) / self.scores.shape[1]
        stretched = ratio * self.scores + (1 - ratio) * centre[:, None]
        powers, factors = np.exp(stretched), np.exp(ratio * logs)
        sums = logs.size, float(logs.sum()), float(np.exp(logs).sum())
        new_sums = logs.size, ratio * sums[1], float(factors.sum())
        prior = self._log_prior(*sums, self.spread)
        proposed = self._log_prior(*new_sums, self.spread * jumps[0])
        gain = np.vdot(self._events, stretched - self.scores)
        gain -= self._rows.weight @ np.log(_total(powers) / _total(self._powers))
        if gain + proposed - prior + logs.size * math.log(ratio) > bars[0]:
            sums, prior, self.scores, self._powers = new_sums, proposed, stretched, powers
            self.forest.factor.reshape(-1, len(powers))[leaves] = factors
            self.intercepts = centre + ratio * (self.intercepts - centre)
            self.spread *= jumps[0]
        if self._log_prior(*sums, self.spread * jumps[1]) - prior > bars[1]:
            self.spread *= jumps[1]

    def _log_prior(self, count: int, logs: float, factors: float, spread: float) -> float:
        """Return that of a spread, and of so many factors with these sums."""
        a = self._shape(spread)
        leaves = count * (a * math.log(a - 0.5) - math.lgamma(a)) + a * logs - (a - 0.5) * factors
        return leaves - (math.log(spread / _SPREAD) / _SPREAD_SD) ** 2 / 2


def _offers(used: Ints, columns: int, trees: int, rng: np.random.Generator) -> Ints:
    """Draw a column for each tree, with chances from their Dirichlet posterior."""
    counts = np.bincount(used, minlength=columns)
    chances = rng.standard_gamma(counts + min(_CREDIT, _TOTAL_CREDIT / columns)).cumsum()
    return np.asarray(chances[:-1].searchsorted(rng.random(trees) * chances[-1]))


def _total(powers: Floats) -> Floats:
    return np.asarray(1 + powers[0] if len(powers) == 1 else powers.sum(axis=0))
