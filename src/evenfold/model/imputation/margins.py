"""Each column's own distribution, as a map from its values to normal scores, and a map back."""

from dataclasses import dataclass

import numpy as np

from evenfold._core.threads import spans
from evenfold._core.typing import Floats, Ints
from evenfold.model.encoding import Recoder

CACHED_CELLS = 30_000
_NARROWEST = 1e-300  # A ramp of no width is a step.


@dataclass(frozen=True)
class Margins:
    """Two broken lines for each column. Names and fields are those of the model file.

    Attributes
    ----------
    knots, scores : arrays of shape (columns, knots)
        Values in ascending order, and the score of each. Other values are interpolated.
    starts, ends : arrays of shape (columns, knots - 1)
        The scores between which a drawn value rises from each knot to the next. Elsewhere it stays
        at a knot, which is how a level, or a heap of zeros, gets its share of the draws.
    decimals : array of shape (columns,)
        The places to which a drawn value is rounded.
    ranks, levels : Recoder
        From a category's codes to the ranks that its knots are of, and back. The last of the
        `ranks` is for every higher code too, which training may not have met.
    """

    knots: Floats
    scores: Floats
    starts: Floats
    ends: Floats
    decimals: Ints
    ranks: Recoder
    levels: Recoder

    def to_scores(self, values: Floats) -> Floats:
        """Return the scores of encoded rows, which are NaN where the values are."""
        lows, highs = self.knots[:, :-1], self.knots[:, 1:]
        categories, held = self.ranks.columns, values.copy(order="F")
        held[:, categories] = np.minimum(held[:, categories], self.ranks.codes.shape[1] - 1)
        ranked = self.ranks(held)
        scores = np.empty_like(ranked)
        for start, stop in spans(len(lows), 1 + CACHED_CELLS // (len(values) + 1)):
            own = slice(start, stop)
            scores[:, own] = _broken_line(ranked[:, own], lows[own], highs[own], self.scores[own])
        return scores

    def to_values(self, scores: Floats, columns: Ints) -> Floats:
        """Return the encoded values of some scores, whose last axis is of these `columns`."""
        values = _broken_line(scores, self.starts[columns], self.ends[columns], self.knots[columns])
        per_unit = 10.0 ** self.decimals[columns]
        values = np.floor(values * per_unit + 0.5) / per_unit
        place = np.full(len(self.knots), -1)
        place[self.levels.columns] = np.arange(len(self.levels.columns))
        is_category = place[columns] >= 0
        ranks = values[..., is_category].astype(np.int64)
        values[..., is_category] = self.levels.codes[place[columns[is_category]], ranks]
        return np.asarray(values)


@np.errstate(over="ignore")
def _broken_line(x: Floats, starts: Floats, ends: Floats, heights: Floats) -> Floats:
    """Start at the first height, and rise to each next one as x goes from a start to its end."""
    total, ramp = np.zeros_like(x) + heights[:, 0], np.empty_like(x)
    widths = np.maximum(ends - starts, _NARROWEST)
    pieces = (np.ascontiguousarray(each.T) for each in (starts, widths, np.diff(heights)))
    # In place, since this is most of the cost of imputing a large table.
    for start, width, rise in zip(*pieces, strict=True):
        np.subtract(x, start, out=ramp)
        ramp /= width
        ramp.clip(0, 1, out=ramp)
        ramp *= rise
        total += ramp
    return np.asarray(total)
