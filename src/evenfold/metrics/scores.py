"""Every score of a set of predictions, on the sample and on all its bootstrap draws at once."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from evenfold._core.typing import Bools, Floats, Ints
from evenfold.metrics.bootstrap import Weights, ranking_scores, weighted_sums

_SMALLEST_RISK = 1e-12


class Metric(NamedTuple):
    """A score's name in print, and whether more (1) or less (-1) is better, or neither (0)."""

    title: str
    direction: int


METRICS = {
    "auroc": Metric("AUROC", 1),
    "average_precision": Metric("Average precision", 1),
    "log_loss": Metric("Log loss", -1),
    "brier": Metric("Brier score", -1),
    "calibration_slope": Metric("Calibration slope", 0),
    "calibration_intercept": Metric("Calibration intercept", 0),
    "sensitivity": Metric("Sensitivity", 1),
    "specificity": Metric("Specificity", 1),
    "precision": Metric("Precision (PPV)", 1),
    "npv": Metric("Negative predictive value", 1),
    "f1": Metric("F1", 1),
    "mcc": Metric("MCC", 1),
    "g_mean": Metric("Geometric mean", 1),
    "balanced_accuracy": Metric("Balanced accuracy", 1),
    "accuracy": Metric("Accuracy", 1),
}


@dataclass(frozen=True)
class Predictions:
    """Risks and decisions for rows whose classes, numbered from 0, are known.

    `unit` is each row's line in the bootstrap weights, and `fold` the model that predicted it.
    With two classes, scores describe `positive`; with more, they are averaged over the classes.
    """

    y: Ints
    risks: Floats
    predicted: Ints
    unit: Ints
    fold: Ints
    positive: int

    @property
    def scored_classes(self) -> list[int]:
        """The classes that are each scored against the rest."""
        classes = self.risks.shape[1]
        return [self.positive] if classes == 2 else list(range(classes))

    def take(self, rows: Bools) -> "Predictions":
        """Return the predictions for some of the rows."""
        arrays = ("y", "risks", "predicted", "unit", "fold")
        return replace(self, **{name: getattr(self, name)[rows] for name in arrays})


class Scores:
    """Map each name in `METRICS` to an array with its score under each column of `weights`.

    Scores are computed when first asked for. Without `weights` there is one: the sample's.
    """

    def __init__(self, predictions: Predictions, weights: Weights | None = None) -> None:
        self._rows = predictions
        if weights is None:
            weights = np.ones((predictions.unit.max() + 1, 1), dtype=np.uint8)
        self._weights = weights

    def __getitem__(self, name: str) -> Floats:
        rows, support = self._rows, self.support
        total = support.sum(axis=0)
        match name:
            case "log_loss":
                own = rows.risks[np.arange(len(rows.y)), rows.y]
                return _ratio(self._sum(-np.log(np.maximum(own, _SMALLEST_RISK))), total)
            case "brier":
                errors = sum((rows.risks[:, k] - (rows.y == k)) ** 2 for k in rows.scored_classes)
                return _ratio(self._sum(np.asarray(errors)), total)
            case "accuracy":
                return _ratio(np.trace(self.confusion), total)
            case "balanced_accuracy":
                return _mean(self.rates["sensitivity"])
            case "g_mean":
                with np.errstate(divide="ignore"):
                    return np.exp(_mean(np.log(self.rates["sensitivity"])))
            case "mcc":
                called = self.confusion.sum(axis=0)
                agreement = np.trace(self.confusion) * total - (called * support).sum(axis=0)
                spread = (total**2 - (called**2).sum(axis=0)) * (
                    total**2 - (support**2).sum(axis=0)
                )
                return _ratio(agreement, np.sqrt(spread), undefined=0.0)
        events = support[rows.scored_classes]
        # A class of a few rows has a wild calibration line, which would swamp a plain mean.
        by_size = name.startswith("calibration")
        return _mean(self.by_class(name), events if by_size else np.minimum(events, 1))

    def by_class(self, name: str) -> Floats:
        """Score each of `Predictions.scored_classes` against the rest."""
        if name in ("auroc", "average_precision"):
            return np.array([pair[name != "auroc"] for pair in self._rankings])
        if name.startswith("calibration"):
            slope = name == "calibration_slope"
            return np.array([self._calibration(k, slope) for k in self._rows.scored_classes])
        return self.rates[name][self._rows.scored_classes]

    @cached_property
    def confusion(self) -> Floats:
        """Counts by true class, predicted class and draw."""
        rows, classes = self._rows, self._rows.risks.shape[1]
        cells = rows.y * classes + rows.predicted
        counts = weighted_sums(self._weights, rows.unit, np.ones(len(cells)), cells, classes**2)
        return counts.reshape(classes, classes, -1)

    @cached_property
    def support(self) -> Floats:
        """Counts by true class and draw."""
        counts: Floats = self.confusion.sum(axis=1)
        return counts

    @cached_property
    def rates(self) -> dict[str, Floats]:
        """Sensitivity, specificity, precision, NPV and F1, by class and draw."""
        hits, called = np.diagonal(self.confusion).T, self.confusion.sum(axis=0)
        total = self.support.sum(axis=0)
        cleared = total - self.support - called + hits
        return {
            "sensitivity": _ratio(hits, self.support),
            "specificity": _ratio(cleared, total - self.support),
            "precision": _ratio(hits, called, undefined=0.0),
            "npv": _ratio(cleared, total - called, undefined=0.0),
            "f1": _ratio(2 * hits, called + self.support, undefined=0.0),
        }

    @cached_property
    def _rankings(self) -> list[tuple[Floats, Floats]]:
        rows = self._rows
        return [
            ranking_scores(self._weights, rows.unit, rows.risks[:, k], rows.y == k, rows.fold)
            for k in rows.scored_classes
        ]

    def _sum(self, values: Floats) -> Floats:
        total: Floats = weighted_sums(self._weights, self._rows.unit, values)[0]
        return total

    def _calibration(self, k: int, slope: bool) -> Floats:
        """Regress the outcome on the log odds: for their slope, or with that fixed at 1 the level.

        Each draw takes one Newton step from the sample's fit, in place of a fit of its own.
        """
        event = self._rows.y == k
        odds = logit(np.clip(self._rows.risks[:, k], _SMALLEST_RISK, 1 - _SMALLEST_RISK))
        ones = np.ones_like(odds)
        design = np.array([ones, odds - odds.mean()] if slope else [ones])
        offset = 0 * odds if slope else odds
        fit = _logistic_fit(design, offset, event)
        if fit is None:
            return np.full(self._weights.shape[1], np.nan)
        risk = expit(offset + fit @ design)
        gradient = np.array([self._sum(x * (event - risk)) for x in design]).T
        spread = risk * (1 - risk)
        hessian = np.array([[self._sum(a * b * spread) for a in design] for b in design]).T
        step = np.linalg.pinv(hessian, hermitian=True) @ gradient[:, :, None]
        return np.asarray(fit[-1] + step[:, -1, 0])


def _logistic_fit(design: Floats, offset: Floats, event: Bools) -> Floats | None:
    """Fit a small logistic regression by damped Newton steps; None if it has no finite optimum."""
    fit = np.zeros(len(design))
    for _ in range(50):
        risk = expit(offset + fit @ design)
        hessian = (design * (risk * (1 - risk))) @ design.T
        if np.linalg.eigvalsh(hessian)[0] < 1e-9:
            break
        step = np.linalg.solve(hessian, design @ (event - risk))
        if np.abs(step).max() < 1e-8:
            return fit
        fit += step / max(1.0, np.abs(step @ design).mean())
    return None


def _ratio(part: Floats, whole: Floats, undefined: float = np.nan) -> Floats:
    ratio: Floats = np.divide(part, whole, out=np.full(part.shape, undefined), where=whole > 0)
    return ratio


def _mean(by_class: Floats, weights: Floats | float = 1.0) -> Floats:
    """Average over the classes for which the score is defined."""
    known = ~np.isnan(by_class)
    return _ratio((np.where(known, by_class, 0) * weights).sum(0), (known * weights).sum(0))
