"""Samplers, with imbalanced-learn's names, for tables with any type of column.

The rows are embedded once as a `Space`. A sampler implements only its `Plan`: the rows kept, and
the parents of each new row. `Sampler` turns the plan into the user's kind of table.
"""

from collections.abc import Callable
from functools import partial

from evenfold.sampling.base import Sampler
from evenfold.sampling.function import FunctionSampler
from evenfold.sampling.hybrid import ROSRUS, SMOTEENN, SMOTEIPF, ENaNSMOTETomek, SMOTETomek
from evenfold.sampling.natural import NaturalNeighbors, natural_neighbors
from evenfold.sampling.over.adaptive import ANS
from evenfold.sampling.over.boundary import ADASYN, SVMSMOTE, BorderlineSMOTE, SafeLevelSMOTE
from evenfold.sampling.over.clustered import CURESMOTE, KMeansSMOTE
from evenfold.sampling.over.natural import ENaNSMOTE, NaNSMOTE
from evenfold.sampling.over.random import RandomOverSampler
from evenfold.sampling.over.smote import SMOTE, SMOTEN, SMOTENC, GaussianSMOTE
from evenfold.sampling.plan import Provenance
from evenfold.sampling.under.centroids import ClusterCentroids
from evenfold.sampling.under.condensing import CondensedNearestNeighbour, OneSidedSelection
from evenfold.sampling.under.editing import (
    AllKNN,
    EditedNearestNeighbours,
    NeighbourhoodCleaningRule,
    RepeatedEditedNearestNeighbours,
)
from evenfold.sampling.under.learned import InstanceHardnessThreshold, IterativePartitioningFilter
from evenfold.sampling.under.random import RandomUnderSampler
from evenfold.sampling.under.ranking import NearMiss, RadialBasedUnderSampler
from evenfold.sampling.under.tomek import TomekLinks

SAMPLERS: dict[str, Callable[..., Sampler]] = {
    "ros": RandomOverSampler,
    "smoothed-ros": partial(RandomOverSampler, shrinkage=1.0),
    "smote": SMOTE,
    "smote-nc": SMOTENC,
    "smote-n": SMOTEN,
    "borderline-smote": BorderlineSMOTE,
    "borderline-smote-2": partial(BorderlineSMOTE, kind="borderline-2"),
    "svm-smote": SVMSMOTE,
    "adasyn": ADASYN,
    "kmeans-smote": KMeansSMOTE,
    "gaussian-smote": GaussianSMOTE,
    "cure-smote": CURESMOTE,
    "ans": ANS,
    "safe-level-smote": SafeLevelSMOTE,
    "nan-smote": NaNSMOTE,
    "enan-smote": ENaNSMOTE,
    "rus": RandomUnderSampler,
    "near-miss-1": NearMiss,
    "near-miss-2": partial(NearMiss, version=2),
    "near-miss-3": partial(NearMiss, version=3),
    "instance-hardness": InstanceHardnessThreshold,
    "rbu": RadialBasedUnderSampler,
    "cluster-centroids": ClusterCentroids,
    "enn": EditedNearestNeighbours,
    "repeated-enn": RepeatedEditedNearestNeighbours,
    "all-knn": AllKNN,
    "tomek": TomekLinks,
    "condensed-nn": CondensedNearestNeighbour,
    "one-sided": OneSidedSelection,
    "neighbourhood-cleaning": NeighbourhoodCleaningRule,
    "ros-rus": ROSRUS,
    "smote-enn": SMOTEENN,
    "smote-tomek": SMOTETomek,
    "smote-ipf": SMOTEIPF,
    "enan-tomek": ENaNSMOTETomek,
}

__all__ = [
    "ADASYN",
    "ANS",
    "CURESMOTE",
    "ROSRUS",
    "SAMPLERS",
    "SMOTE",
    "SMOTEENN",
    "SMOTEIPF",
    "SMOTEN",
    "SMOTENC",
    "SVMSMOTE",
    "AllKNN",
    "BorderlineSMOTE",
    "ClusterCentroids",
    "CondensedNearestNeighbour",
    "ENaNSMOTE",
    "ENaNSMOTETomek",
    "EditedNearestNeighbours",
    "FunctionSampler",
    "GaussianSMOTE",
    "InstanceHardnessThreshold",
    "IterativePartitioningFilter",
    "KMeansSMOTE",
    "NaNSMOTE",
    "NaturalNeighbors",
    "NearMiss",
    "NeighbourhoodCleaningRule",
    "OneSidedSelection",
    "Provenance",
    "RadialBasedUnderSampler",
    "RandomOverSampler",
    "RandomUnderSampler",
    "RepeatedEditedNearestNeighbours",
    "SMOTETomek",
    "SafeLevelSMOTE",
    "Sampler",
    "TomekLinks",
    "natural_neighbors",
]
