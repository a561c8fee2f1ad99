"""Samplers, with imbalanced-learn's names, for tables with any type of column.

The rows are embedded once as a `Space`. A sampler implements only its `Plan`: the rows kept, and
the parents of each new row. `Sampler` turns the plan into the user's kind of table.
"""

from collections.abc import Callable
from functools import partial

from evenfold.sampling.base import Sampler
from evenfold.sampling.hybrid import ROSRUS, SMOTEENN, ENaNSMOTETomek, SMOTETomek
from evenfold.sampling.natural import NaturalNeighbors, natural_neighbors
from evenfold.sampling.over.natural import ENaNSMOTE, NaNSMOTE
from evenfold.sampling.over.random import RandomOverSampler
from evenfold.sampling.over.smote import SMOTE, SMOTEN, SMOTENC, GaussianSMOTE
from evenfold.sampling.plan import Provenance
from evenfold.sampling.under.editing import (
    AllKNN,
    EditedNearestNeighbours,
    NeighbourhoodCleaningRule,
    RepeatedEditedNearestNeighbours,
)
from evenfold.sampling.under.random import RandomUnderSampler
from evenfold.sampling.under.tomek import TomekLinks

SAMPLERS: dict[str, Callable[..., Sampler]] = {
    "ros": RandomOverSampler,
    "smoothed-ros": partial(RandomOverSampler, shrinkage=1.0),
    "smote": SMOTE,
    "smote-nc": SMOTENC,
    "smote-n": SMOTEN,
    "gaussian-smote": GaussianSMOTE,
    "nan-smote": NaNSMOTE,
    "enan-smote": ENaNSMOTE,
    "rus": RandomUnderSampler,
    "enn": EditedNearestNeighbours,
    "repeated-enn": RepeatedEditedNearestNeighbours,
    "all-knn": AllKNN,
    "tomek": TomekLinks,
    "neighbourhood-cleaning": NeighbourhoodCleaningRule,
    "ros-rus": ROSRUS,
    "smote-enn": SMOTEENN,
    "smote-tomek": SMOTETomek,
    "enan-tomek": ENaNSMOTETomek,
}

__all__ = [
    "ROSRUS",
    "SAMPLERS",
    "SMOTE",
    "SMOTEENN",
    "SMOTEN",
    "SMOTENC",
    "AllKNN",
    "ENaNSMOTE",
    "ENaNSMOTETomek",
    "EditedNearestNeighbours",
    "GaussianSMOTE",
    "NaNSMOTE",
    "NaturalNeighbors",
    "NeighbourhoodCleaningRule",
    "Provenance",
    "RandomOverSampler",
    "RandomUnderSampler",
    "RepeatedEditedNearestNeighbours",
    "SMOTETomek",
    "Sampler",
    "TomekLinks",
    "natural_neighbors",
]
