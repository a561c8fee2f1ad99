"""Giving an estimator the rows' weights and patients, however deep in it they are needed.

An estimator with folds of its own, such as a grid search, would put one patient on both sides of
them, and would score synthetic rows. Its splitter is replaced with one that does neither, which is
told whose each row is through scikit-learn's metadata routing.
"""

from collections.abc import Callable, Iterator
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.model_selection import GroupKFold
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from evenfold._core.typing import Array, Bools, Floats, Ints
from evenfold.errors import EvenfoldError
from evenfold.sampling.plan import Provenance
from evenfold.study.designs.cross_validation import deal

_USUAL_FOLDS = 5
# Under its usual name, routing would refuse a weight that any scorer had not been asked about.
_WEIGHT = "row_weight"


class Kinship(NamedTuple):
    """Each row's patient, that of its other parent (or the same again), and if it is made up."""

    patient: Ints
    partner: Ints
    synthetic: Bools

    @classmethod
    def of(cls, patient: Ints) -> "Kinship":
        """Describe real rows."""
        return cls(patient, patient, np.zeros(len(patient), dtype=bool))

    @classmethod
    def after(cls, provenance: Provenance, patient: Ints) -> "Kinship":
        """Describe what a sampler made of real rows."""
        source, partner, synthetic = provenance
        return cls(patient[source], patient[np.where(partner < 0, source, partner)], synthetic)

    @property
    def independent(self) -> bool:
        """Whether every row is a patient of its own."""
        return bool(np.bincount(self.patient).max() == 1 and not self.synthetic.any())


class PatientFolds(GroupKFold):
    """Stratified folds of patients, whose `groups` are the columns of a `Kinship`.

    No row that grew from a test patient is trained on. With `real_only`, synthetic rows are not
    tested either; an estimator that needs a prediction for every row cannot have that.
    """

    def __init__(self, n_splits: int, *, real_only: bool) -> None:
        super().__init__(n_splits)
        self.real_only = real_only

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """Yield the training and test rows of each fold."""
        patient, partner, synthetic = np.asarray(groups).T
        strata, unit = pd.factorize(np.asarray(y))[0], pd.factorize(patient)[0]
        fold = deal(strata, unit, self.n_splits, np.random.default_rng(0))
        for held_out in (fold == number for number in range(self.n_splits)):
            related = held_out | np.isin(partner, patient[held_out])
            tested = held_out & (synthetic == 0) if self.real_only else held_out
            yield np.flatnonzero(~related), np.flatnonzero(tested)


def fit_informed(
    estimator: Any, values: Floats, y: Ints, weights: Floats, kinship: Callable[[], Kinship]
) -> None:
    """Fit an estimator, with the weights if they differ, and the patients if it can use them."""
    weighted = bool((weights != 1).any())
    parts = [estimator, *getattr(estimator, "get_params", dict)().values()]
    parts = [part for part in parts if hasattr(part, "fit") and not isinstance(part, type)]
    splitting = [part for part in parts if _has_folds(part)]
    if splitting and kinship().independent:
        splitting = [
            p for p in splitting if get_routing_for_object(p.cv).consumes("split", ["groups"])
        ]
    if splitting or (weighted and not has_fit_parameter(estimator, "sample_weight")):
        with config_context(enable_metadata_routing=True):
            routed = {_WEIGHT: _route_weights(parts, weights)} if weighted else {}
            for part in splitting:
                part.cv = PatientFolds(_count(part.cv), real_only=hasattr(part, "scoring"))
                routed["groups"] = np.column_stack(kinship())
            estimator.fit(values, y, **routed)
        return
    given: dict[str, Array] = {"sample_weight": weights} if weighted else {}
    if has_fit_parameter(estimator, "groups"):
        given["groups"] = kinship().patient
    estimator.fit(values, y, **given)


def _has_folds(estimator: Any) -> bool:
    """Whether an estimator makes folds by a splitter that can be given metadata."""
    if not hasattr(estimator, "cv") or isinstance(estimator.cv, str):
        return False
    return isinstance(get_routing_for_object(estimator), MetadataRouter)


def _count(cv: Any) -> int:
    if isinstance(cv, Integral):
        return int(cv)
    return int(getattr(cv, "n_splits", _USUAL_FOLDS))


def _route_weights(parts: list[Any], weights: Floats) -> Floats:
    """Have every classifier inside an estimator ask for the weights."""
    takers = [p for p in parts if has_fit_parameter(p, "sample_weight") and is_classifier(p)]
    if not takers:
        raise EvenfoldError("It takes no sample_weight, so its classes cannot be weighted.")
    for taker in takers:
        taker.set_fit_request(sample_weight=_WEIGHT)
    return weights
