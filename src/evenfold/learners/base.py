"""What the classifiers of this package share."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from evenfold._core.inputs import Coded, learn_classes, row_weights
from evenfold._core.threads import serial_blas
from evenfold._core.typing import Array, Floats, Imputations, Ints, TableLike
from evenfold.errors import EvenfoldError
from evenfold.learners.patients import Patients
from evenfold.trees.base import TableClassifier


class NumericClassifier(ClassifierMixin, BaseEstimator, ABC):
    """Check the input, so that a subclass sees only floats, class numbers and weights."""

    def fit(self, X: ArrayLike, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to a table of numbers with no missing values."""
        values = validate_data(self, X, dtype=np.float64)
        self.classes_, codes = learn_classes(X, y, len(values))
        self._fit(values, codes, row_weights(sample_weight, len(values)))
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return each row's risk of each class."""
        check_is_fitted(self)
        return self._risks(validate_data(self, X, dtype=np.float64, reset=False))

    def predict(self, X: ArrayLike) -> Array:
        """Return each row's likeliest class, which on a tie is the first."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    @abstractmethod
    def _fit(self, values: Floats, y: Ints, weights: Floats) -> None: ...

    @abstractmethod
    def _risks(self, values: Floats) -> Floats: ...


class BayesianClassifier(TableClassifier, ABC):
    """A classifier whose shrinkage depends on how many patients its rows stand for."""

    def fit(
        self,
        X: TableLike,
        y: Any,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit to a table. `groups` names each row's patient, where some have several rows.

        Whole-number weights count identical patients, unless `groups` is given. Any others are
        taken as relative, as sampling weights are.
        """
        values, labels, weights = self._learn(X, y, sample_weight)
        if len(self.classes_) < 2:
            raise EvenfoldError("y has only one class, and there must be two or more.")
        patients, used = Patients.of(weights, groups)
        imputed = X.imputations if isinstance(X, Coded) and used.all() else None
        with serial_blas:
            values = np.asfortranarray(values if used.all() else values[used])
            self._fit(values, labels[used], patients, imputed or {})
        return self

    @abstractmethod
    def _fit(self, values: Floats, y: Ints, patients: Patients, imputed: Imputations) -> None: ...
