"""The three papers: each recipe as an estimator, and each experiment beside what it hides."""

from evenfold.papers.estimators import FHRKNNClassifier, GoutClassifier, SMOTEENNForestClassifier
from evenfold.papers.reproduction import Reproduction, reproduce

__all__ = [
    "FHRKNNClassifier",
    "GoutClassifier",
    "Reproduction",
    "SMOTEENNForestClassifier",
    "reproduce",
]
