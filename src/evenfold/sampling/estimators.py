"""The scikit-learn estimators that a user may hand to a sampler."""

from typing import Any

from numpy.random import Generator
from sklearn.base import clone

from evenfold.sampling.parameters import Rule

CLASSIFIER = Rule("a classifier with predict_proba", lambda value: hasattr(value, "predict_proba"))
CLUSTERER = Rule(
    "a clusterer with n_clusters",
    lambda value: hasattr(value, "fit_predict") and hasattr(value, "n_clusters"),
)


def seeded(estimator: Any, rng: Generator) -> Any:
    """Clone an estimator, giving it and its parts a seed wherever they have none."""
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return clone(estimator).set_params(**{name: int(rng.integers(2**31)) for name in unseeded})
