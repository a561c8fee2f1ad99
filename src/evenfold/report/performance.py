"""The parts that a study's report and a validation's have in common."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from evenfold._core.schema import Schema
from evenfold._core.typing import Bools, Floats
from evenfold.metrics import METRICS, Interval, Predictions, Scores
from evenfold.metrics.bootstrap import Weights
from evenfold.report import figures, frames
from evenfold.report.canvas import picture
from evenfold.report.formats import number, percent
from evenfold.report.page import Block, Cards, Picture, Section, Table, Text


@dataclass(frozen=True)
class Performance:
    """One model's predictions for rows that each appear `copies` times, and their estimates."""

    target: str
    names: Sequence[str]
    predictions: Predictions
    weights: Weights
    estimate: Mapping[str, Interval]
    threshold: float | None
    subgroups: Mapping[str, pd.Categorical]
    private: Set[str]
    copies: int = 1
    raw: Floats | None = None

    @property
    def binary(self) -> bool:
        """Whether there are two classes."""
        return len(self.names) == 2

    @property
    def outcome(self) -> str:
        """The positive class, named with its column."""
        return f"{self.target} = {self.names[self.predictions.positive]}"

    @cached_property
    def scores(self) -> Scores:
        """The plain scores under the bootstrap draws."""
        return Scores(self.predictions, self.weights)

    def in_words(self) -> list[str]:
        """Say how well the model separates the classes, and what its decisions come to."""
        auroc, low, high = self.estimate["auroc"]
        spread = f"AUROC {number(auroc, 2)}, 95% interval {number(low, 2)} to {number(high, 2)}"
        if not low > 0.5:
            ranks = f"The model cannot be shown to do better than chance ({spread})."
        else:
            pair = f"with {self.outcome}" if self.binary else "in a class"
            other = "without" if self.binary else "outside it"
            ranks = (
                f"Given one patient {pair} and one {other}, the model gives the first the higher "
                f"risk {percent(auroc)} of the time ({spread})."
            )
        found, cleared, right = (
            percent(self.estimate[name].value)
            for name in ("sensitivity", "specificity", "precision")
        )
        if not self.binary:
            return [ranks, f"On average it finds {found} of the patients in each class."]
        return [
            ranks,
            f"Flagging those at a risk of {percent(self.threshold or 0)} or more finds {found} of "
            f"the patients with the outcome and clears {cleared} of the others. Of those flagged, "
            f"{right} have it.",
        ]

    def cards(self) -> Cards:
        """Return the headline scores."""
        shown = ("auroc", "sensitivity", "specificity", "precision", "calibration_slope")
        return Cards(
            [
                (METRICS[name].title, number(value, 2), f"{number(low, 2)} to {number(high, 2)}")
                for name, (value, low, high) in ((name, self.estimate[name]) for name in shown)
            ]
        )

    def cohort_table(self, schema: Schema, values: Floats) -> Table:
        """Return the table that describes the patients."""
        titles = [f"{self.target} = {name}" if len(name) < 4 else name for name in self.names]
        cut = " The five largest classes are shown." if len(titles) > 5 else ""
        table = frames.cohort(
            schema, values, self.predictions.y[: len(values)], titles, self.private
        )
        return Table(
            table,
            f"Median (quartiles) or count (share of known values).{cut}",
            wraps=len(titles) > 3,
        )

    def sections(self, estimates_caption: str) -> list[Section]:
        """Return the sections on discrimination, calibration, decisions and subgroups."""
        averaged = "" if self.binary else " Scores of one class against the rest are averaged."
        estimates = Table(frames.estimates(self.estimate), estimates_caption + averaged, (0, 2))
        sections = [
            Section("Performance", [estimates, *self._discrimination(), *self._risks()]),
            Section("Decisions", self._decisions()),
        ]
        if self.subgroups:
            tables = [
                Table(frames.by_subgroup(self.predictions, self.weights, *column, self.copies))
                for column in self.subgroups.items()
            ]
            note = "Estimates with 95% intervals, under one decision rule for all the groups."
            sections.append(Section("Subgroups", [*tables, Text(note, "note")]))
        return sections

    def _facets(
        self,
        caption: str,
        labels: tuple[str, str],
        draw: Callable[[Axes, int, Bools, Floats], None],
        wide: bool = False,
    ) -> Picture:
        """Draw a panel for the positive class, or for each of several."""
        rows = self.predictions
        shown = rows.scored_classes if self.binary else frames.largest_classes(rows.y)
        if len(shown) < len(rows.scored_classes):
            caption += f" The {len(shown)} largest classes are drawn."

        def panel(k: int, axes: Axes) -> None:
            draw(axes, k, rows.y == k, rows.risks[:, k])

        titles = [self.outcome] if self.binary else [self.names[k] for k in shown]
        panels = [(title, partial(panel, k)) for title, k in zip(titles, shown, strict=True)]
        return picture(caption, panels, labels=labels, wide=wide, height=2.8 if wide else 3.5)

    def _discrimination(self) -> list[Block]:
        predicted = self.predictions.predicted
        return [
            self._facets(
                "ROC curve. The nearer the top left corner, the better the classes are separated.",
                ("1 - specificity", "Sensitivity"),
                lambda axes, k, event, risk: figures.roc(axes, event, risk, predicted == k),
            ),
            self._facets(
                "Precision and recall: how many of those flagged have the outcome, as more are "
                "found.",
                ("Sensitivity (recall)", "Precision"),
                lambda axes, k, event, risk: figures.precision_recall(
                    axes, event, risk, predicted == k
                ),
            ),
        ]

    def _risks(self) -> list[Block]:
        def calibration(axes: Axes, k: int, event: Bools, risk: Floats) -> None:
            risks = (
                {"Model": risk} if self.raw is None else {"Before": self.raw[:, k], "After": risk}
            )
            figures.calibration(axes, event, risks, self.copies)

        stages = "" if self.raw is None else ", before and after calibrating"
        return [
            self._facets(
                f"Calibration{stages}. Each point is a group of similar risk, with its 95% "
                "interval. Points on the diagonal mean that the risks can be taken at face value.",
                ("Predicted risk", "Observed share"),
                calibration,
            ),
            self._facets(
                "Decision curve. The model is of use at the thresholds where its line lies above "
                "both of the others.",
                ("Risk at which one would act", "Net benefit"),
                lambda axes, k, event, risk: figures.decision_curve(axes, event, risk),
            ),
        ]

    def _decisions(self) -> list[Block]:
        rows = self.predictions

        def spread(axes: Axes, k: int, event: Bools, risk: Floats) -> None:
            figures.distributions(axes, event, risk, self.threshold if k == rows.positive else None)

        mean = f", averaged over {self.copies} repeats" if self.copies > 1 else ""
        counts = np.bincount(rows.y, minlength=len(self.names))[rows.scored_classes] // self.copies
        classes = [self.names[k] for k in rows.scored_classes]
        return [
            self._facets(
                "Predicted risks of the patients in the class (above) and of the others (below).",
                ("Predicted risk", "Share of the group"),
                spread,
                wide=True,
            ),
            Table(
                frames.confusion(self.scores.confusion[:, :, 0] / self.copies, self.names),
                f"Confusion matrix: true classes down, predicted classes across{mean}.",
            ),
            Table(
                frames.by_class(self.scores, classes, counts),
                "Each class against the rest, with 95% intervals from this model's predictions "
                "alone.",
            ),
        ]
