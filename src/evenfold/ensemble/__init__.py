"""Bagging and boosting of any classifier, and their balanced forms."""

from evenfold.ensemble.bagging import BaggedClassifier
from evenfold.ensemble.balanced import (
    BalancedBaggingClassifier,
    EasyEnsembleClassifier,
    RUSBoostClassifier,
)
from evenfold.ensemble.balanced_forest import BalancedRandomForestClassifier
from evenfold.ensemble.boosting import AdaBoostM1Classifier, SAMMEClassifier

__all__ = [
    "AdaBoostM1Classifier",
    "BaggedClassifier",
    "BalancedBaggingClassifier",
    "BalancedRandomForestClassifier",
    "EasyEnsembleClassifier",
    "RUSBoostClassifier",
    "SAMMEClassifier",
]
