"""The scikit-learn estimators that a user may hand to a sampler."""

from typing import Any

import numpy as np
from numpy.random import Generator
from sklearn.base import clone
from sklearn.metrics import pairwise_distances_argmin

from evenfold._core.typing import Floats, Ints
from evenfold.errors import EvenfoldError
from evenfold.sampling.parameters import Rule

CLASSIFIER = Rule("a classifier with predict_proba", lambda value: hasattr(value, "predict_proba"))
CLUSTERER = Rule(
    "a clusterer with n_clusters",
    lambda value: hasattr(value, "fit") and hasattr(value, "n_clusters"),
)


def seeded(estimator: Any, rng: Generator) -> Any:
    """Clone an estimator, giving it and its parts a seed wherever they have none."""
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return clone(estimator).set_params(**{name: int(rng.integers(2**31)) for name in unseeded})


def cluster_labels(clusterer: Any, points: Floats) -> Ints:
    """Fit a clusterer, and return each point's cluster, in whichever way it tells them."""
    if hasattr(clusterer, "fit_predict"):
        return np.asarray(clusterer.fit_predict(points))
    clusterer.fit(points)
    if hasattr(clusterer, "cluster_centers_"):
        return np.asarray(pairwise_distances_argmin(points, clusterer.cluster_centers_))
    if hasattr(clusterer, "predict"):
        return np.asarray(clusterer.predict(points))
    name = type(clusterer).__name__
    raise EvenfoldError(f"{name} has no fit_predict, cluster_centers_ or predict.")
