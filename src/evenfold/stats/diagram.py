"""The critical-difference diagram."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from evenfold._core.typing import Floats
from evenfold.stats.ranks import critical_difference, mean_ranks

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def critical_difference_diagram(
    scores: pd.DataFrame,
    *,
    higher_is_better: bool = True,
    alpha: float = 0.05,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the methods' mean ranks, with a bar joining those that Nemenyi's test cannot tell apart.

    `scores` has a row for each table and a column for each method.
    """
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(8, 1.5 + 0.2 * scores.shape[1]), layout="constrained")[1]
    ranks = mean_ranks(scores, higher_is_better=higher_is_better).sort_values(kind="stable")
    count = len(ranks)
    difference = critical_difference(count, len(scores), alpha)
    bars = _cliques(ranks.to_numpy(), difference)
    for depth, (low, high) in enumerate(bars, start=1):
        ax.plot(
            [low, high], [depth / 2] * 2, color="black", linewidth=3, solid_capstyle="projecting"
        )
    for position, (name, rank) in enumerate(ranks.items()):
        left = position < count / 2
        row = len(bars) / 2 + 1 + (position if left else count - 1 - position)
        edge = 0.8 if left else count + 0.2
        ax.plot([rank, rank, edge], [0, row, row], color="grey", linewidth=0.8, zorder=0)
        ax.text(
            edge,
            row,
            f" {name} ({rank:.2f}) ",
            ha="right" if left else "left",
            va="center",
            parse_math=False,
        )
    ax.set(xlim=(0.8, count + 0.2), ylim=(len(bars) / 2 + count / 2 + 1, 0), yticks=[])
    ax.set_xticks(range(1, count + 1))
    ax.set_xlabel(f"Mean rank (1 is best); critical difference {difference:.2f}")
    ax.xaxis.tick_top()
    ax.xaxis.set_label_position("top")
    for side, spine in ax.spines.items():
        spine.set_visible(side == "top")
    return ax


def _cliques(ranks: Floats, difference: float) -> list[tuple[float, float]]:
    """Return the ends of each longest run of sorted ranks that lie within the difference."""
    last = np.searchsorted(ranks, ranks + difference) - 1
    longest = (np.diff(last, prepend=-1) > 0) & (last > np.arange(len(ranks)))
    return list(zip(ranks[longest].tolist(), ranks[last[longest]].tolist(), strict=True))
