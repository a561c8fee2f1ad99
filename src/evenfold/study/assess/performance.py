"""How one model did, as numbers: for a study's held-out predictions, or on another cohort."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from evenfold._core.limits import FEWEST_EVENTS_SCORED
from evenfold._core.typing import Floats, Interval
from evenfold.cohort.disclosure import withheld
from evenfold.metrics import METRICS, Predictions, Tally, curves
from evenfold.metrics.draws import Draws

BY_GROUP = ("auroc", "sensitivity", "specificity", "precision", "observed_expected")
MOST_CLASSES_DRAWN = 12

_USUAL_THRESHOLDS = np.array([0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5])
_UNDEFINED = Interval(math.nan, math.nan, math.nan)


@dataclass(frozen=True)
class Performance:
    """Scores, tables and curves. None of them holds a patient's row.

    Attributes
    ----------
    target, names, positive, leads
        As in the outcome.
    threshold : float or None
        The risk at which the positive class is predicted.
    scarcest : float
        The patients on the smaller side of what the scores compare.
    estimate : dict
        Each score with its interval.
    confusion : array
        Rows by true and predicted class, in one repeat on average.
    classes, subgroups : pandas.DataFrame
        A row for each, with its size, observed and expected share, and scores with their limits.
    curves : dict of pandas.DataFrame
        Each has the curve of one `class` after another.
    """

    target: str
    names: tuple[str, ...]
    positive: int
    leads: bool
    threshold: float | None
    scarcest: float
    repeats: int
    draws: int
    estimate: dict[str, Interval]
    confusion: Floats
    classes: pd.DataFrame
    subgroups: pd.DataFrame
    curves: dict[str, pd.DataFrame]

    @property
    def event(self) -> str:
        """The positive class, named with its column."""
        return f"{self.target} = {self.names[self.positive]}"


def measure(
    tally: Tally,
    estimate: dict[str, Interval],
    threshold: float | None,
    subgroups: Mapping[str, pd.Categorical],
    *,
    uncalibrated: Floats | None = None,
    small_counts: bool = False,
) -> Performance:
    """Gather the numbers of a report. `subgroups` gives the group of each entry of the tally."""
    rows, outcome = tally.predictions, tally.predictions.outcome
    by_class = [
        {"class": name}
        | _group(rows.led_by(k), tally.draws, estimate if rows.scored_classes == [k] else None)
        for k, name in enumerate(outcome.names)
        if len(outcome.labels) > 2 or k == outcome.positive
    ]
    by_group = [
        line
        for name, groups in subgroups.items()
        for line in _subgroups(tally, name, groups, small_counts=small_counts)
    ]
    drawn = {
        outcome.names[k]: _curves(Tally(rows.led_by(k), tally.draws), uncalibrated)
        for k in _drawn_classes(rows)
    }
    return Performance(
        target=outcome.target,
        names=tuple(outcome.names),
        positive=outcome.positive,
        leads=outcome.leads,
        threshold=threshold,
        scarcest=scarcest(rows),
        repeats=rows.repeats,
        draws=tally.draws.shape[1] - 1,
        estimate=estimate,
        confusion=tally.confusion[:, :, 0] / rows.repeats,
        classes=pd.DataFrame(by_class),
        subgroups=pd.DataFrame(by_group),
        curves={
            kind: pd.concat({name: found[kind] for name, found in drawn.items()}, names=["class"])
            .reset_index("class")
            .reset_index(drop=True)
            for kind in next(iter(drawn.values()))
        },
    )


def scarcest(rows: Predictions) -> float:
    """Count the patients on the smaller side: of the leading class, or else of the largest."""
    outcome = rows.outcome
    inside = outcome.y == (outcome.positive if outcome.leads else np.bincount(outcome.y).argmax())
    return min(rows.patients(inside), rows.patients(~inside))


def _group(
    rows: Predictions, draws: Draws, known: Mapping[str, Interval] | None = None
) -> dict[str, Any]:
    """Describe some rows, with scores that are `known` already or else worth working out."""
    outcome, tally = rows.outcome, Tally(rows, draws)
    event, total = outcome.y == outcome.positive, tally.weight.sum()
    line: dict[str, Any] = {
        "rows": len(event) // rows.repeats,
        "events": float(event.sum() // rows.repeats),
        "observed": tally.weight @ event / total,
        "expected": tally.weight @ rows.risks[:, outcome.positive] / total,
    }
    enough = scarcest(rows) >= FEWEST_EVENTS_SCORED
    for name in BY_GROUP:
        found = known[name] if known else METRICS[name].estimate(tally) if enough else _UNDEFINED
        line |= dict(zip((name, f"{name}_low", f"{name}_high"), found, strict=True))
    return line


def _subgroups(
    tally: Tally, column: str, groups: pd.Categorical, *, small_counts: bool
) -> Iterator[dict[str, Any]]:
    rows = tally.predictions
    members = [groups.codes == code for code in range(len(groups.categories))]
    event = rows.outcome.y == rows.outcome.positive
    patients = np.array([[rows.patients(m & event), rows.patients(m & ~event)] for m in members])
    secret = np.zeros(len(members), dtype=bool) if small_counts else withheld(patients)
    for name, member, hidden in zip(groups.categories, members, secret, strict=True):
        line = {"column": column, "group": str(name)} | _group(rows.take(member), tally.draws)
        if hidden:  # Each of these, beside the size of the group, would give its events.
            telling = ("events", "observed", "precision")
            line |= {key: math.nan for key in line if key.startswith(telling)}
        yield line


def _drawn_classes(rows: Predictions) -> list[int]:
    outcome = rows.outcome
    if len(outcome.labels) == 2:
        return [outcome.positive]
    counts = np.bincount(outcome.y, minlength=len(outcome.labels))
    largest = np.argsort(-counts, kind="stable")[:MOST_CLASSES_DRAWN].tolist()
    leading = [outcome.positive] if outcome.leads else []
    return [k for k in dict.fromkeys([*leading, *sorted(largest)]) if counts[k]]


def _curves(tally: Tally, uncalibrated: Floats | None) -> dict[str, pd.DataFrame]:
    rows = tally.predictions
    sample, top = Tally(rows), min(curves.highest_usual_risk(rows), 0.95)
    at_rule = {name: METRICS[name](sample) for name in ("sensitivity", "specificity", "precision")}
    prevalence = sample.observed[rows.outcome.positive] / sample.total
    found = {
        "rule": pd.DataFrame(at_rule).assign(prevalence=prevalence),
        "roc": curves.roc(rows),
        "precision_recall": curves.precision_recall(rows),
        "calibration": curves.reliability(tally),
        "decision": curves.net_benefit(rows, np.linspace(0, top, 101)[1:]),
        "net_benefit": curves.net_benefit(rows, _USUAL_THRESHOLDS),
        "distribution": curves.distribution(rows),
    }
    if uncalibrated is not None:
        found["uncalibrated"] = curves.reliability(Tally(replace(rows, risks=uncalibrated)))
    return found
