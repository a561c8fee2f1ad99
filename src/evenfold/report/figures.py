"""What each panel of a performance figure draws."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator, PercentFormatter

from evenfold._core.typing import Bools, Floats
from evenfold.metrics import curves
from evenfold.report.canvas import BLUE, GREY, ORANGE, short


def roc(axes: Axes, event: Bools, risk: Floats, called: Bools) -> None:
    """Draw the ROC curve, and the point at which the decision rule works."""
    curve = curves.roc(event, risk)
    axes.plot(curve["false_alarms"], curve["sensitivity"], color=BLUE, label="Model")
    axes.plot([0, 1], [0, 1], ":", color=GREY, label="Chance")
    axes.plot(called[~event].mean(), called[event].mean(), "o", color=ORANGE, label="Decision rule")


def precision_recall(axes: Axes, event: Bools, risk: Floats, called: Bools) -> None:
    """Draw precision against sensitivity, above the prevalence."""
    curve = curves.precision_recall(event, risk)
    axes.plot(curve["sensitivity"], curve["precision"], color=BLUE, label="Model")
    axes.axhline(event.mean(), linestyle=":", color=GREY, label="Prevalence")
    precision = event[called].mean() if called.any() else np.nan
    axes.plot(called[event].mean(), precision, "o", color=ORANGE, label="Decision rule")
    axes.set(xlim=(-0.05, 1.05), ylim=(-0.05, 1.05))


def calibration(axes: Axes, event: Bools, risks: Mapping[str, Floats], copies: int) -> None:
    """Draw observed against predicted risk. The last of `risks` is the main one."""
    top = 0.0
    for (name, risk), main in zip(risks.items(), [False, True][-len(risks) :], strict=True):
        curve = curves.reliability(event, risk, copies)
        colour = BLUE if main else ORANGE
        axes.plot(
            curve["risk"],
            curve["observed"],
            "o-" if main else "s--",
            color=colour,
            ms=4,
            label=name,
        )
        if main:
            axes.vlines(curve["risk"], curve["low"], curve["high"], color=colour, linewidth=0.8)
        top = max(top, curve["risk"].max(), curve["high" if main else "observed"].max())
    axes.plot([0, top], [0, top], ":", color=GREY, label="Ideal")
    _in_percent(axes.xaxis, axes.yaxis)


def decision_curve(axes: Axes, event: Bools, risk: Floats) -> None:
    """Draw net benefit over the thresholds that the model's risks reach."""
    curve = curves.net_benefit(event, risk, np.linspace(0, _top(event, risk, 0.95), 101)[1:])
    axes.plot(curve["threshold"], curve["model"], color=BLUE, label="Model")
    axes.plot(curve["threshold"], curve["all"], "--", color=ORANGE, label="Act on all")
    axes.axhline(0, linestyle=":", color=GREY, label="Act on none")
    axes.set_ylim(-0.2 * event.mean(), 1.1 * event.mean())
    _in_percent(axes.xaxis)


def distributions(axes: Axes, event: Bools, risk: Floats, threshold: float | None) -> None:
    """Draw the risks of rows in the class above the axis, and of the others below it."""
    edges = np.linspace(0, _top(event, risk, 1.0), 26)
    for rows, side, colour, name in (
        (event, 1, ORANGE, "In the class"),
        (~event, -1, BLUE, "Not in it"),
    ):
        counts = np.histogram(np.minimum(risk[rows], edges[-1]), edges)[0]
        axes.stairs(side * counts / rows.sum(), edges, fill=True, color=colour, label=name)
    if threshold is not None:
        axes.axvline(threshold, linestyle="--", color="black", linewidth=1, label="Threshold")
    _in_percent(axes.xaxis)
    axes.yaxis.set_major_formatter(lambda share, _: f"{abs(share):.0%}")


def bars(axes: Axes, values: pd.Series) -> None:
    """Draw a bar for each name, the first at the top."""
    axes.barh(np.arange(len(values)), values, color=BLUE)
    axes.set_yticks(np.arange(len(values)), [short(name, 40) for name in values.index])
    axes.set_ylim(len(values) - 0.4, -0.6)


def bar_height(count: int) -> float:
    """Return the inches that a figure needs for so many rows."""
    return 0.9 + 0.2 * count


def _top(event: Bools, risk: Floats, most: float) -> float:
    """Return a risk that few rows exceed, even among those in the class."""
    return float(min(max(np.quantile(risk[event], 0.98) * 1.1, 2 * event.mean()), most))


def _in_percent(*axes: Axis) -> None:
    for axis in axes:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(PercentFormatter(1))
