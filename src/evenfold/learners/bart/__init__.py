"""Bayesian additive regression trees for classes.

`bins` gives each column a few round cut points, `chain` samples the trees with the kernel of
`sweep`, and `draws` makes the mean of the samples one set of `Nodes`.
"""

from evenfold.learners.bart.classifier import BARTClassifier

__all__ = ["BARTClassifier"]
