"""What the classifiers that predict from `Nodes` have in common."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from evenfold._core.inputs import learn_classes, learn_columns, read_columns, row_weights
from evenfold._core.limits import CLASSES
from evenfold._core.parameters import Count, Fraction, as_count, check_parameters
from evenfold._core.typing import Array, Floats, Ints, TableLike
from evenfold.trees.ranks import Ranked, rank_rows
from evenfold.trees.rules import write_rules

MaxFeatures: TypeAlias = Literal["sqrt", "log2", "log2+1"] | Count | Fraction | None


class Training(NamedTuple):
    """A checked and encoded training table."""

    values: Floats
    labels: Ints
    weights: Floats


class TableClassifier(ClassifierMixin, BaseEstimator):
    """A classifier of tables with categories and missing values, by their likeliest class."""

    def predict(self, X: TableLike) -> Array:
        """Return the likeliest class of each row."""
        positions = likeliest(self.predict_proba(X))
        labels: Array = self.classes_[positions]
        return labels

    def predict_log_proba(self, X: TableLike) -> Floats:
        """Return the logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            logarithms: Floats = np.log(self.predict_proba(X))
        return logarithms

    def _learn(self, X: TableLike, y: Any, sample_weight: Any) -> Training:
        """Check what `fit` was given, and set `schema_`, `classes_` and the feature names."""
        check_parameters(self)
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


def likeliest(risks: Floats) -> Ints:
    """Return the position of each row's highest risk, or of the first among equals."""
    if risks.shape[1] == 2:  # `argmax` makes a call for each row.
        return (risks[:, 1] > risks[:, 0]).astype(np.int64)
    return np.asarray(risks.argmax(axis=1))


def columns_to_try(max_features: MaxFeatures, columns: int) -> int:
    """Resolve `max_features` as scikit-learn does; "log2+1" is Weka's default."""
    if isinstance(max_features, str):
        named = {"sqrt": columns**0.5, "log2": np.log2(columns), "log2+1": np.log2(columns) + 1}
        return max(1, int(named[max_features]))
    if max_features is None:
        return columns
    return min(columns, max(1, int(as_count(max_features, columns))))
