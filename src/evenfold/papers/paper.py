"""What there is to know of a paper, and pieces that the three reports share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from evenfold._core.typing import Floats, Ints
from evenfold.cohort.roles import Cohort
from evenfold.papers.protocols import Cell, Experiment, Protocol
from evenfold.report import figures
from evenfold.report.canvas import COLOURS, MARKERS, picture, short
from evenfold.report.formats import number
from evenfold.report.page import Items, Picture, Section
from evenfold.selection import PearsonSelector
from evenfold.simulate import SimulatedCohort
from evenfold.study.candidates.recipe import Recipe

TITLES = {
    "mcc": "MCC",
    "auroc": "ROC AUC",
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity (recall)",
    "specificity": "Specificity",
    "precision": "Precision",
    "f1": "F1",
    "weighted_precision": "Weighted precision",
    "weighted_f1": "Weighted F1",
    "mean_tpr_tnr": "Mean of TPR and TNR",
}
MOST_POINTS = 700
_MOST_BARS = 25


@dataclass(frozen=True)
class Paper:
    """A paper's recipe and design, its published figures, and the rest of its experiment.

    `published` maps the data that figures came from to the figures. `grids` runs the comparisons
    and returns their sections.
    """

    title: str
    citation: str
    protocol: str
    recipe: Recipe
    design: Protocol
    metrics: tuple[str, ...]
    published: Mapping[str, Mapping[str, float]]
    simulate: Callable[..., SimulatedCohort]
    grids: Callable[[Experiment], list[Section]]


def score_table(cells: Mapping[str, Cell], metrics: Sequence[str], heading: str) -> pd.DataFrame:
    """Tabulate some scores of each cell."""
    lines = [[name, *(number(cell.scores[m]) for m in metrics)] for name, cell in cells.items()]
    return pd.DataFrame(lines, columns=[heading, *(TITLES[metric] for metric in metrics)])


def fallback_notes(cells: Mapping[str, Cell]) -> Items:
    """List the first way in which each cell did not run as published."""
    return Items(list(dict.fromkeys(f"{n}: {c.notes[0]}" for n, c in cells.items() if c.notes)))


def correlations(cohort: Cohort) -> pd.Series:
    """Return each column's absolute correlation with the outcome, the strongest first."""
    selector = PearsonSelector(categorical_features=cohort.schema.is_category)
    found = selector.fit(cohort.values, cohort.y).correlations_
    return pd.Series(found, cohort.schema.names).sort_values(ascending=False, kind="stable")


def bar_chart(caption: str, label: str, values: pd.Series) -> Picture:
    """Draw the first of some named values as bars."""
    top = values.head(_MOST_BARS)
    panels = [("", partial(figures.bars, values=top))]
    return picture(caption, panels, labels=(label, ""), height=figures.bar_height(len(top)))


def sample_rows(y: Ints) -> Ints:
    """Choose few enough rows to draw, in the classes' proportions."""
    return np.sort(np.random.default_rng(0).permutation(len(y))[:MOST_POINTS])


def scatter(axes: Axes, points: Floats, group: Ints, names: Sequence[str]) -> None:
    """Draw points of two or three dimensions, with a colour and a shape for each group."""
    for k, name in enumerate(names):
        axes.plot(
            *points[group == k].T,
            MARKERS[(k + k // len(MARKERS)) % len(MARKERS)],
            color=COLOURS[k % len(COLOURS)],
            markersize=3.5,
            markeredgewidth=0,
            alpha=0.7,
            label=f" {short(name)}",  # Matplotlib leaves a label that starts with _ out of legends.
        )


def two_best_columns(cohort: Cohort) -> list[int]:
    """Return the two columns to plot: those of many values that correlate best with the outcome."""
    hidden = {at for at, name in enumerate(cohort.schema.names) if name in cohort.private}
    ranked = [cohort.schema.names.index(name) for name in correlations(cohort).index]
    ranked.sort(key=lambda column: len(np.unique(cohort.values[:1000, column])) < 8)
    ranked.sort(key=lambda column: cohort.schema.is_category[column] or column in hidden)
    return [ranked[0], ranked[min(1, len(ranked) - 1)]]
