"""Small classifiers that the catalogue needs and the libraries lack. They take numbers only."""

from evenfold.learners.knn import KNNClassifier
from evenfold.learners.margins import MarginClassifier
from evenfold.learners.ridge import RidgeLogisticClassifier

__all__ = ["KNNClassifier", "MarginClassifier", "RidgeLogisticClassifier"]
