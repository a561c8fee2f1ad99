"""Scores for imbalanced outcomes, and their bootstrap intervals."""

from evenfold.metrics.bootstrap import Interval, draw_weights, interval
from evenfold.metrics.imbalance import (
    classification_report_imbalanced,
    geometric_mean_score,
    make_index_balanced_accuracy,
    sensitivity_score,
    sensitivity_specificity_support,
    specificity_score,
)
from evenfold.metrics.scores import METRICS, Predictions, Scores

__all__ = [
    "METRICS",
    "Interval",
    "Predictions",
    "Scores",
    "classification_report_imbalanced",
    "draw_weights",
    "geometric_mean_score",
    "interval",
    "make_index_balanced_accuracy",
    "sensitivity_score",
    "sensitivity_specificity_support",
    "specificity_score",
]
