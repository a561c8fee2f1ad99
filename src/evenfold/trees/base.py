"""What the classifiers that predict from `Nodes` have in common."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from evenfold._core.inputs import learn_classes, learn_columns, read_columns, row_weights
from evenfold._core.limits import CLASSES
from evenfold._core.typing import Array, Floats, Ints, TableLike
from evenfold.errors import EvenfoldError, unknown
from evenfold.trees.ranks import Ranked, rank_rows
from evenfold.trees.rules import write_rules


class Training(NamedTuple):
    """A checked and encoded training table."""

    values: Floats
    labels: Ints
    weights: Floats


class TableClassifier(ClassifierMixin, BaseEstimator):
    """A classifier of tables with categories and gaps, which answers its likeliest class."""

    def predict(self, X: TableLike) -> Array:
        """Return the likeliest class of each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        labels: Array = self.classes_[likeliest]
        return labels

    def predict_log_proba(self, X: TableLike) -> Floats:
        """Return the logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            logarithms: Floats = np.log(self.predict_proba(X))
        return logarithms

    def _learn(self, X: TableLike, y: Any, sample_weight: Any) -> Training:
        """Check what `fit` was given, and set `schema_`, `classes_` and the feature names."""
        values = learn_columns(self, X, self._categories())
        self.classes_, labels = learn_classes(X, y, len(values))
        CLASSES.check(len(self.classes_), "y")
        return Training(values, labels, row_weights(sample_weight, len(values)))

    def _categories(self) -> Iterable[Any] | None:
        categories: Iterable[Any] | None = self.categorical_features
        return categories

    def _rank(self, training: Training) -> Ranked:
        values, labels, weights = training
        return rank_rows(values, labels, weights > 0, self.schema_.is_category, self.n_jobs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags


class NodesClassifier(TableClassifier):
    """A tree or a forest."""

    def predict_proba(self, X: TableLike) -> Floats:
        """Return each row's probability of each of `classes_`."""
        values = read_columns(self, X)
        probabilities: Floats = self.nodes_.predict(values, self.n_jobs)
        return probabilities

    def get_n_leaves(self) -> int:
        """Return the number of leaves, over all trees."""
        check_is_fitted(self)
        return len(self.nodes_.value)

    def rules(self, tree: int = 0) -> str:
        """Write a tree as indented rules, in the table's own names and units."""
        check_is_fitted(self)
        leaf_weights = getattr(self, "leaf_weights_", None)
        return write_rules(self.nodes_.tree(tree), self.schema_, self.classes_, leaf_weights)


def whole_number(name: str, value: Any, least: int = 1) -> int:
    """Check a parameter that counts something."""
    if not isinstance(value, Integral) or int(value) < least:
        raise EvenfoldError(f"{name} must be a whole number of {least} or more, not {value!r}.")
    return int(value)


def number_within(name: str, value: Any, low: float, high: float = np.inf) -> float:
    """Check a parameter that lies from `low` to `high`."""
    if not isinstance(value, Real) or not low <= float(value) <= high:
        bounds = f"of {low:g} or more" if high == np.inf else f"from {low:g} to {high:g}"
        raise EvenfoldError(f"{name} must be a number {bounds}, not {value!r}.")
    return float(value)


def count_or_share(name: str, value: Any, whole: int, least: int = 1) -> float:
    """Check a parameter that is a count, or else a share of `whole`; return it as a count."""
    if isinstance(value, Integral):
        return whole_number(name, value, least)
    if not isinstance(value, Real) or not 0 < float(value) <= 1:
        raise EvenfoldError(
            f"{name} must be a whole number, or a share above 0 and up to 1, not {value!r}."
        )
    return float(value) * whole


def one_of(name: str, value: Any, *choices: str) -> str:
    """Check a parameter that names a choice."""
    if value not in choices:
        raise unknown(name, value, choices)
    return str(value)


def columns_to_try(max_features: Any, columns: int) -> int:
    """Resolve `max_features` as scikit-learn does; "log2+1" is Weka's default."""
    if isinstance(max_features, str):
        named = {"sqrt": columns**0.5, "log2": np.log2(columns), "log2+1": np.log2(columns) + 1}
        return max(1, int(named[one_of("max_features", max_features, *named)]))
    if max_features is None:
        return columns
    return min(columns, max(1, int(count_or_share("max_features", max_features, columns))))
