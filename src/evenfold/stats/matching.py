"""Predictive mean matching: a row that lacks a value takes that of a donor with a like prediction.

So every imputed value is a real one, whatever the column's skew, bounds or rounding.

References
----------
Little (1988), Missing-data adjustments in large surveys, Journal of Business and Economic
Statistics 6:287-296.
"""

from typing import NamedTuple

import numpy as np

from evenfold._core.typing import Floats, Ints

DONORS = 5  # The mean number from whom one is drawn.
_TIED = 2e-6  # Predictions this near differ by rounding alone. They are of standardised values.
_HIGHEST_CORRELATION = 0.99


class Matcher(NamedTuple):
    """Draws donors in proportion to each row's weight. Donors and recipients are rows."""

    weights: Floats
    rng: np.random.Generator

    def nearest(self, predicted: Floats, donors: Ints, recipients: Ints) -> Ints:
        """Draw for each recipient from the donors on either side, or from all who tie with it."""
        offered, wanted = predicted[donors], predicted[recipients]
        order = offered.argsort()
        donors, ordered = donors[order], offered[order]
        edges = np.zeros(len(donors) + 1)
        self.weights[donors].cumsum(out=edges[1:])
        by_size = wanted.argsort()  # A search for sorted values stays in the cache.
        low = edges[ordered.searchsorted(wanted[by_size] - _TIED)]
        high = edges[ordered.searchsorted(wanted[by_size] + _TIED)]
        reach = np.maximum(DONORS * edges[-1] / len(donors) - (high - low), 0) / 2
        low, high = np.maximum(low - reach, 0), np.minimum(high + reach, edges[-1])
        drawn = low + (high - low) * self.rng.random(len(recipients))
        chosen = np.empty_like(recipients)
        chosen[by_size] = donors[edges[1:-1].searchsorted(drawn)]
        return chosen

    def within_groups(
        self, predicted: Floats, donors: Ints, recipients: Ints, target: Floats, groups: Ints
    ) -> Ints:
        """Match on the prediction plus a random intercept, from the other rows of the same group.

        In a group with no donor, one row is matched without that, and the others then follow it.
        """
        size = int(groups.max()) + 1
        residuals = target[donors] - predicted[donors]
        counts = np.bincount(groups[donors], minlength=size)
        sums = np.asarray(np.bincount(groups[donors], residuals, size), np.float64)
        has_peers = counts[groups[donors]] > 1
        squares = residuals @ residuals
        if has_peers.sum() < 2 * DONORS or not squares:
            return self.nearest(predicted, donors, recipients)
        covariance = (sums @ sums - squares) / (counts @ (counts - 1))
        correlation = np.clip(covariance * len(donors) / squares, 0, _HIGHEST_CORRELATION)

        def intercept(total: Floats, count: Ints) -> Floats:
            return np.asarray(correlation * total / (1 + (count - 1) * correlation))

        adjusted, peers = predicted.copy(), donors[has_peers]
        others = sums[groups[peers]] - residuals[has_peers]
        adjusted[peers] += intercept(others, counts[groups[peers]] - 1)

        chosen, own = np.empty_like(recipients), groups[recipients]
        leads = np.zeros(len(recipients), dtype=bool)
        leads[np.unique(own, return_index=True)[1]] = True
        leads &= counts[own] == 0
        chosen[leads] = self.nearest(predicted, donors, recipients[leads])
        sums[own[leads]] = target[chosen[leads]] - predicted[recipients[leads]]
        counts[own[leads]] = 1

        adjusted[recipients] += intercept(sums[own], counts[own])
        chosen[~leads] = self.nearest(adjusted, peers, recipients[~leads])
        return chosen
