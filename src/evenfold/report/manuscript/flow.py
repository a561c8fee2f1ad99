"""The participant flow diagram."""

from typing import TYPE_CHECKING

import pandas as pd

from evenfold._core.words import counted
from evenfold.report.figure import Figure, short
from evenfold.study.record import Record

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CLASSES = 6
_BOX = {"boxstyle": "square,pad=0.6", "facecolor": "white", "linewidth": 0.8}


def flow(record: Record) -> Figure:
    """Follow the table's rows to those that were analysed."""
    sample = record.sample
    boxes = [(0.0, 0.0, sample.table_rows, "in the data")]
    if lost := sample.table_rows - sample.rows:
        joined = any(notice.code == "joined_records" for notice in sample.notices)
        lack = "no outcome or no time" if record.performance.course else "no outcome"
        why = f"joined to another row, or with {lack}" if joined else f"excluded: {lack}"
        boxes.append((0.5, 0.62, lost, why))
    patients = (
        f", of {counted(sample.patients, 'patient')}" if sample.patients < sample.rows else ""
    )
    boxes.append((1, 0.0, sample.rows, f"analysed{patients}"))
    groups = [
        (
            rows,
            f"{short(sample.outcome, 16)} = "
            f"{short(sample.captions.level(sample.target, name), 16)}",
        )
        for name, rows in sample.counts.items()
    ]
    if record.periods:
        sides = record.periods.table.groupby("side")["rows"].sum()
        groups = [
            (sides["earlier"], "earlier, for development"),
            (sides["later"], "later, for testing"),
        ]
        if neither := sample.rows - sides.sum():
            groups.append((neither, "on neither side"))
    if len(groups) <= _MOST_CLASSES:
        boxes += [(2, (2 * k + 1) / len(groups) - 1, *group) for k, group in enumerate(groups)]
    data = pd.DataFrame(boxes, columns=["step", "place", "rows", "what"])
    caption = "It starts from the table as it was given."
    return Figure("flow", data, _draw, caption, height=3.0, wide=len(groups) > 2)


def _draw(axes: "Axes", data: pd.DataFrame) -> None:
    for step, place, rows, what in data.to_numpy():
        if step:
            # An exclusion branches from the stem; any other box hangs from the one above.
            across = step if step % 1 else step - 0.5
            path = [0, 0, place, place], [min(across, max(step - 1, 0)), across, across, step]
            axes.plot(*path, color="black", linewidth=0.8, zorder=0)
        text = f"{counted(int(rows), 'record')}\n{what}"
        axes.text(place, step, text, ha="center", va="center", bbox=_BOX)
    axes.set(xlim=(-1.05, 1.05), ylim=(data["step"].max() + 0.3, -0.3))
    axes.set_axis_off()
