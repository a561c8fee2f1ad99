"""Fitting copies of one classifier to parts of one table, and asking them for their answers."""

import copy
from abc import ABC, abstractmethod
from collections import Counter
from typing import Any, NamedTuple, Self

import narwhals as nw
import numpy as np
from numpy.random import Generator
from scipy import sparse
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.utils.validation import has_fit_parameter

from evenfold._core.parameters import check_parameters
from evenfold._core.schema import is_frame
from evenfold._core.threads import native_threads
from evenfold._core.typing import Array, Bools, Floats, Ints, TableLike
from evenfold.sampling.containers import as_table, take_rows
from evenfold.trees.base import Training, likeliest
from evenfold.trees.ranks import Ranked, group_by_class
from evenfold.trees.single import SingleTree


class BaseLearner(NamedTuple):
    """A fitted classifier, and the ensemble's class that each of its own stands for."""

    estimator: Any
    classes: Ints
    columns: Ints | None = None  # Those that it reads, unless it reads all in order.
    fallbacks: tuple[str, ...] = ()
    reads_encoded: bool = False  # Whether it is one of our trees, on the ensemble's own encoding.


class Workshop(ABC):
    """Fits members to the training rows that have weight, which are grouped by class."""

    takes_weights: bool

    def __init__(self, training: Training, source: Ints) -> None:
        self.source = source
        self.labels, self.weights = training.labels[source], training.weights[source]

    @abstractmethod
    def fit(self, rows: Ints, weights: Floats | None, rng: Generator) -> BaseLearner:
        """Fit a member to ascending positions in `source`, with a weight for each if given."""

    @abstractmethod
    def answers(self, member: BaseLearner) -> Ints:
        """Return the class that a member predicts for each row of `source`."""


class TreeWorkshop(Workshop):
    """For evenfold's own trees, which share one checked, encoded and ranked table."""

    takes_weights = True

    def __init__(self, tree: SingleTree, ensemble: Any, training: Training, data: Ranked) -> None:
        super().__init__(training, data.source)
        check_parameters(tree)
        self._tree, self._data, self._values = tree, data, training.values
        for name in ("schema_", "classes_", "n_features_in_", "feature_names_in_"):
            if hasattr(ensemble, name):
                setattr(tree, name, getattr(ensemble, name))

    def fit(self, rows: Ints, weights: Floats | None, rng: Generator) -> BaseLearner:
        """Grow a tree."""
        tree = copy.copy(self._tree)
        tree.random_state = _seed(rng)
        tree.fit_ranked(self._data, rows, np.ones(len(rows)) if weights is None else weights)
        return BaseLearner(tree, np.arange(len(tree.classes_)), reads_encoded=True)

    def answers(self, member: BaseLearner) -> Ints:
        """Walk the tree."""
        risks = member.estimator.nodes_.predict(self._values, self._tree.n_jobs)
        return likeliest(risks)[self.source]


class GeneralWorkshop(Workshop):
    """For any classifier, which is given the table as it came, and classes numbered from 0."""

    def __init__(
        self, estimator: Any, sampler: Any, X: TableLike, classes: Array, training: Training
    ) -> None:
        self._table = X.tocsr() if sparse.issparse(X) else as_table(X)
        super().__init__(training, group_by_class(training.labels, training.weights > 0))
        self._estimator, self._sampler, self._classes = estimator, sampler, classes
        self.takes_weights = sampler is None and has_fit_parameter(estimator, "sample_weight")
        self._columns: Ints | None = None

    def narrowed(self, columns: Ints, is_category: Bools) -> Self:
        """Return a workshop whose classifier and sampler are given only these columns."""
        narrow = copy.copy(self)
        narrow._table, narrow._columns = take_columns(self._table, columns), columns
        narrow._estimator, narrow._sampler = (
            clone(part).set_params(categorical_features=np.flatnonzero(is_category[columns]))
            if getattr(part, "categorical_features", None) is not None
            else part
            for part in (self._estimator, self._sampler)
        )
        return narrow

    def fit(self, rows: Ints, weights: Floats | None, rng: Generator) -> BaseLearner:
        """Fit a copy of the classifier, after resampling if there is a sampler."""
        # In the table's own order: some classifiers hold out, or batch, consecutive rows.
        order = np.argsort(self.source[rows], kind="stable")
        X, labels = take_rows(self._table, self.source[rows[order]]), self.labels[rows[order]]
        sampler = None
        if self._sampler is not None and labels.min() < labels.max():
            sampler = _seeded(self._sampler, rng)
            X, y = sampler.fit_resample(X, self._classes[labels])
            labels = np.searchsorted(self._classes, y)
        present, y = np.unique(labels, return_inverse=True)
        estimator = DummyClassifier() if len(present) == 1 else self._for_classes(present, rng)
        with native_threads():
            estimator.fit(X, y, **({} if weights is None else {"sample_weight": weights[order]}))
        fallbacks = (*getattr(sampler, "fallbacks_", ()), *getattr(estimator, "fallbacks_", ()))
        return BaseLearner(estimator, present, self._columns, fallbacks)

    def answers(self, member: BaseLearner) -> Ints:
        """Ask the classifier."""
        votes = probabilities(member.estimator, self._table, vote=True)
        return member.classes[likeliest(votes)[self.source]]

    def _for_classes(self, present: Ints, rng: Generator) -> Any:
        """Copy the classifier, renumbering the classes that its parameters name."""
        estimator = _seeded(self._estimator, rng)
        numbers = {label: number for number, label in enumerate(self._classes[present])}
        renumbered = {
            name: {numbers[label]: amount for label, amount in value.items() if label in numbers}
            for name, value in estimator.get_params().items()
            if name.endswith(("class_weight", "sampling_strategy")) and isinstance(value, dict)
        }
        return estimator.set_params(**renumbered)


def take_columns(X: TableLike, columns: Ints) -> TableLike:
    """Take columns by position. In a frame, one that is taken again gets a name of its own."""
    if not is_frame(X):
        return (X.tocsr() if sparse.issparse(X) else as_table(X))[:, columns]
    frame = nw.from_native(X, eager_only=True)
    names, taken = frame.columns, Counter[int]()
    chosen = []
    for column in columns.tolist():
        taken[column] += 1
        name = str(names[column]) if taken[column] == 1 else f"{names[column]} ({taken[column]})"
        chosen.append(frame[:, column].alias(name))
    return frame.select(chosen).to_native()


def probabilities(estimator: Any, X: TableLike, *, vote: bool) -> Floats:
    """Return a general member's probabilities, or with `vote` a 1 for its predicted class."""
    with native_threads():
        if vote or not hasattr(estimator, "predict_proba"):
            return np.eye(len(estimator.classes_))[np.asarray(estimator.predict(X), np.int64)]
        return np.asarray(estimator.predict_proba(X), np.float64)


def _seed(rng: Generator) -> int:
    return int(rng.integers(2**31 - 1))


def _seeded(estimator: Any, rng: Generator) -> Any:
    names = [name for name in estimator.get_params() if name.endswith("random_state")]
    return clone(estimator).set_params(**{name: _seed(rng) for name in names})
