"""The figures of a report, each made from a record's numbers."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from evenfold.report import plots
from evenfold.report.figure import Figure
from evenfold.report.plots import BLUE, GREY, ORANGE, Lines
from evenfold.study.assess.performance import Performance

_MOST_BARS = 15
_STYLES = {
    "Model": ("-", BLUE),
    "Decision rule": ("o", ORANGE),
    "Act on all": ("--", ORANGE),
    **dict.fromkeys(["Chance", "Prevalence", "Ideal", "Act on none"], (":", GREY)),
}

_Curves = Mapping[str, pd.DataFrame]


def roc(performance: Performance) -> Figure:
    """Draw the ROC curve, and the point at which the decision rule works."""

    def panel(curves: _Curves) -> pd.DataFrame:
        rule = curves["rule"]
        point = {"false_positive_rate": 1 - rule["specificity"], "sensitivity": rule["sensitivity"]}
        chance = {"false_positive_rate": [0.0, 1.0], "sensitivity": [0.0, 1.0]}
        return _series({"Model": curves["roc"], "Chance": chance, "Decision rule": point})

    return Figure(
        "roc",
        _panels(performance, panel),
        Lines("false_positive_rate", "sensitivity", _STYLES),
        "ROC curve. The nearer the top left corner, the better the classes are separated."
        + _classes_left_out(performance),
        ("1 - specificity", "Sensitivity"),
    )


def precision_recall(performance: Performance) -> Figure:
    """Draw precision against sensitivity, above the prevalence."""

    def panel(curves: _Curves) -> pd.DataFrame:
        level = {"sensitivity": [0.0, 1.0], "precision": curves["rule"]["prevalence"].item()}
        point = curves["rule"][["sensitivity", "precision"]]
        return _series(
            {"Model": curves["precision_recall"], "Prevalence": level, "Decision rule": point}
        )

    return Figure(
        "precision_recall",
        _panels(performance, panel),
        Lines("sensitivity", "precision", _STYLES, floor=-0.05),
        "Precision and recall: how many of those flagged have the outcome, as more are found.",
        ("Sensitivity (recall)", "Precision"),
    )


def calibration(performance: Performance) -> Figure:
    """Draw observed against predicted risk."""
    recalibrated = "uncalibrated" in performance.curves

    def panel(curves: _Curves) -> pd.DataFrame:
        lines: dict[str, Any] = {"Model": curves["calibration"]}
        if recalibrated:
            lines = {"Before": curves["uncalibrated"][["predicted", "observed"]], **lines}
        top = _series(lines)[["predicted", "observed", "high"]].max(axis=None)
        return _series(lines | {"Ideal": {"predicted": [0.0, top], "observed": [0.0, top]}})

    styles = _STYLES | {"Model": ("o-", BLUE), "Before": ("s--", ORANGE)}
    before = " The dashed line is the model before it was recalibrated." if recalibrated else ""
    return Figure(
        "calibration",
        _panels(performance, panel),
        Lines("predicted", "observed", styles, percent="xy"),
        "Calibration. Each point is a group of similar risk, with its 95% interval. Points on the "
        f"diagonal mean that the risks can be taken at face value.{before}",
        ("Predicted risk", "Observed share"),
    )


def decision_curve(performance: Performance) -> Figure:
    """Draw net benefit over the thresholds that the model's risks reach."""

    def panel(curves: _Curves) -> pd.DataFrame:
        curve = curves["decision"]
        benefits = {"Model": curve["model"], "Act on all": curve["all"], "Act on none": 0.0}
        return _series(
            {
                name: {"threshold": curve["threshold"], "net_benefit": y}
                for name, y in benefits.items()
            }
        )

    return Figure(
        "decision_curve",
        _panels(performance, panel),
        Lines("threshold", "net_benefit", _STYLES, percent="x", floor=-0.2),
        "Decision curve. The model is of use at the thresholds where its line lies above both of "
        "the others.",
        ("Risk at which one would act", "Net benefit"),
    )


def risk_distribution(performance: Performance) -> Figure:
    """Draw the risks of those with the outcome, and of the others."""
    data = _panels(performance, lambda curves: curves["distribution"])
    ruled = data["panel"] == _title(performance, performance.names[performance.positive])
    data["threshold"] = pd.Series(performance.threshold, data.index, dtype=float).where(ruled)
    return Figure(
        "risk_distribution",
        data,
        plots.mirrored_histogram,
        "Predicted risks of the patients with the outcome (above) and of the others (below).",
        ("Predicted risk", "Share of the group"),
        height=2.8,
        wide=True,
    )


def importance(sizes: Mapping[str, float]) -> Figure:
    """Draw a bar for each of the predictors that matter most."""
    top = list(sizes.items())[:_MOST_BARS]
    return Figure(
        "importance",
        pd.DataFrame([(name, 100 * size) for name, size in top], columns=["predictor", "points"]),
        plots.bars,
        "How far each predictor moves a patient's risk from a typical patient's, on average "
        "(estimated Shapley values of the final model). This describes the model, not causes.",
        ("Mean change in risk (percentage points)", ""),
        height=plots.bar_height(len(top)),
        wide=True,
    )


def _series(lines: Mapping[str, Any]) -> pd.DataFrame:
    return stacked("series", {name: pd.DataFrame(line) for name, line in lines.items()})


def _panels(performance: Performance, panel: Callable[[_Curves], pd.DataFrame]) -> pd.DataFrame:
    """Make a panel of each class's curves."""
    panels = {}
    for name in performance.curves["rule"]["class"]:
        own = {
            kind: curve[curve["class"] == name].drop(columns="class")
            for kind, curve in performance.curves.items()
        }
        panels[_title(performance, name)] = panel(own)
    return stacked("panel", panels)


def stacked(column: str, frames: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Join frames end to end, with a first column that says which each row is from."""
    return pd.concat(frames, names=[column]).reset_index(column).reset_index(drop=True)


def _title(performance: Performance, name: str) -> str:
    return performance.event if len(performance.names) == 2 else name


def _classes_left_out(performance: Performance) -> str:
    drawn = len(performance.curves["rule"])
    if 1 < drawn < len(performance.names):
        return f" The figures draw {drawn} of the {len(performance.names)} classes."
    return ""
