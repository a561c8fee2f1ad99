"""Ways to draw a frame on some axes. They take the numbers as they are."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from evenfold.report.figure import short

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#7a8590"
COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", GREY)
MARKERS = "os^Dv<>P"
DASHES = ("-", "--", "-.", ":")


@dataclass(frozen=True)
class Lines:
    """A line of column `y` against `x` for each `series`, with any `low` and `high` limits.

    `styles` gives a series its Matplotlib format and colour. `percent` names the axes of shares,
    and a `floor` is the lowest that the view goes, as a multiple of the highest value.
    """

    x: str
    y: str
    styles: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    percent: str = ""
    floor: float | None = None

    def __call__(self, axes: "Axes", data: pd.DataFrame) -> None:
        """Draw them."""
        for k, (name, rows) in enumerate(data.groupby("series", sort=False)):
            usual = MARKERS[k % len(MARKERS)] + DASHES[k % len(DASHES)], COLOURS[k % len(COLOURS)]
            style, colour = self.styles.get(str(name), usual)
            axes.plot(
                rows[self.x], rows[self.y], style, color=colour, ms=4.5, label=legend_label(name)
            )
            if "low" in rows and rows["low"].notna().any():
                limits = rows[self.x], rows["low"], rows["high"]
                if style in DASHES:
                    band(axes, *limits, colour)
                else:
                    axes.vlines(*limits, color=colour, linewidth=0.8)
        if self.floor is not None and (top := data[self.y].max()) > 0:
            axes.set_ylim(self.floor * top, 1.08 * top)
        for name in self.percent:
            in_percent(getattr(axes, f"{name}axis"))


def mirrored_histogram(axes: "Axes", data: pd.DataFrame) -> None:
    """Draw the share of `events` in each band above the axis, and of the `others` below it."""
    edges = np.append(data["from"], data["to"].iloc[-1])
    axes.stairs(data["events"], edges, fill=True, color=ORANGE, label="With the outcome")
    axes.stairs(-data["others"], edges, fill=True, color=BLUE, label="Without it")
    for threshold in data["threshold"].dropna().unique():
        axes.axvline(threshold, linestyle="--", color="black", linewidth=1, label="Threshold")
    in_percent(axes.xaxis)
    axes.yaxis.set_major_formatter(lambda share, _: f"{abs(share):.0%}")


def bars(axes: "Axes", data: pd.DataFrame) -> None:
    """Draw a bar of the second column for each name in the first, the first row at the top."""
    axes.barh(np.arange(len(data)), data.iloc[:, 1], color=BLUE)
    axes.set_yticks(np.arange(len(data)), [short(name, 40) for name in data.iloc[:, 0]])
    axes.set_ylim(len(data) - 0.4, -0.6)


def bar_height(count: int) -> float:
    """Return the inches that a figure needs for so many rows."""
    return 0.9 + 0.2 * count


def scatter(axes: "Axes", data: pd.DataFrame) -> None:
    """Draw points at `x`, `y` and any `z`, with a colour and a shape for each level of `series`."""
    for k, (name, rows) in enumerate(data.groupby("series", observed=False)):
        axes.plot(
            *(rows[column] for column in "xyz" if column in rows),
            MARKERS[(k + k // len(MARKERS)) % len(MARKERS)],
            color=COLOURS[k % len(COLOURS)],
            markersize=3.5,
            markeredgewidth=0,
            alpha=0.7,
            label=legend_label(name),
        )


def band(axes: "Axes", x: pd.Series, low: pd.Series, high: pd.Series, colour: str) -> None:
    """Shade a curve's interval."""
    axes.fill_between(x, low, high, color=colour, alpha=0.16, linewidth=0)


def legend_label(name: object) -> str:
    """Fit a name into a legend."""
    text = short(name)
    return f" {text}" if text.startswith("_") else text  # Or Matplotlib leaves it out of legends.


def in_percent(axis: "Axis") -> None:
    """Label an axis of shares with round percentages."""
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda share, _: f"{100 * share:zg}%")
