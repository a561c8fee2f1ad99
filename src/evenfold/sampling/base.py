"""The base of every sampler: it reads the input, asks for a plan, and writes the output."""

import warnings
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.random import Generator
from sklearn.base import BaseEstimator, OneToOneFeatureMixin
from sklearn.utils.validation import validate_data

from evenfold._core import limits
from evenfold._core.inputs import generator
from evenfold._core.parameters import check_parameters
from evenfold._core.typing import Bools, Ints, Seed, TableLike
from evenfold.errors import EvenfoldWarning, FallbackWarning
from evenfold.sampling.classes import read_classes
from evenfold.sampling.containers import (
    Encoded,
    as_table,
    encode,
    extend_index,
    take_rows,
    write_table,
)
from evenfold.sampling.embedding import Scaling, identifiers
from evenfold.sampling.parameters import Categories, Strategy, Switch, parameters
from evenfold.sampling.plan import Plan, Stage
from evenfold.sampling.space import Space
from evenfold.sampling.strategy import Action, Targets, resolve


class Sampler(OneToOneFeatureMixin, BaseEstimator, ABC):
    """The base of every sampler. A subclass sets `_action` and implements `_plan`.

    Parameters
    ----------
    sampling_strategy : str, float, dict, list or callable, default="auto"
        Which classes change, and by how much. The names are "auto", "all", "not minority",
        "not majority", and "minority" (when adding rows) or "majority" (when removing them). A
        float is the ratio of smaller to larger classes to reach. A dict, or a function of `y` that
        returns one, gives the final count of each class. Cleaning samplers cannot aim at a count,
        and take a name or a list of classes.
    random_state : int, RandomState, Generator or None, default=None
        The seed, for samplers that draw at random.
    scale : bool, default=True
        Whether distances are measured on standardised columns. False is the textbook method.
    categorical_features : list of str, int or bool, default=None
        Columns of numbers that are really categories, by name, by position or as a mask. Text and
        category columns need not be listed.
    n_jobs : int, default=None
        The number of threads; None means every free core. It never changes the result.

    Attributes
    ----------
    sampling_strategy_ : dict
        For each class that changes, the rows to add (oversamplers) or to keep (undersamplers).
    provenance_ : Provenance
        The `source`, `partner` and `synthetic` of each output row.
    stages_ : list of (str, dict)
        The name of each stage and the class counts after it, beginning with "input".
    fallbacks_ : list of str
        Each way in which the sampler could not run as published. Each is also warned of.
    sample_indices_ : ndarray of int
        The input row behind each output row, for samplers that only select or copy rows.
    n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    _action: ClassVar[Action]
    _scaling: ClassVar[Scaling] = "deviation"
    _selects_rows: ClassVar[bool] = False
    _cleans: ClassVar[bool] = False

    # What holds for a sampler that lacks the parameter.
    sampling_strategy: Strategy = "auto"
    random_state: Seed = 0
    scale: bool = True
    categorical_features: Categories = None
    n_jobs: int | None = None

    @abstractmethod
    def _plan(self, space: Space, targets: Targets, rng: Generator) -> Plan:
        """Decide which rows to keep and which to add."""

    def fit(self, X: TableLike, y: Any) -> Self:
        """Check the input and work out `sampling_strategy_`, without resampling."""
        self._aim(self._read(as_table(X), y)[1])
        return self

    def fit_resample(self, X: TableLike, y: Any) -> tuple[Any, Any]:
        """Resample a training table.

        Parameters
        ----------
        X : array, list of rows, pandas or polars frame, or sparse matrix
            Columns of any type, with or without missing values.
        y : array, list or series
            The class of each row.

        Returns
        -------
        X, y
            In the containers and dtypes given. The real rows that are kept come first, unchanged
            and in their input order.
        """
        table = as_table(X)
        encoded, space = self._read(table, y)
        plan = self._run(space, generator(self.random_state))
        self.provenance_ = plan.provenance()
        source = self.provenance_.source
        for sentence in self.fallbacks_:
            warnings.warn(sentence, FallbackWarning, stacklevel=2)
        if self._cleans:
            _warn_if_reversed(space, space.classes.sizes(space.y[source]))
        resampled = write_table(table, encoded, plan, self.n_jobs)
        index = extend_index(y.index, plan) if isinstance(y, pd.Series | pd.DataFrame) else None
        return resampled.tolist() if isinstance(X, list) else resampled, take_rows(y, source, index)

    def _categories(self, columns: int) -> Categories:
        """Return the columns that are categories whatever they hold."""
        return self.categorical_features

    def _encode(self, X: TableLike) -> Encoded:
        return encode(X, self._categories(X.shape[1]))

    def _read(self, X: TableLike, y: Any) -> tuple[Encoded, Space]:
        check_parameters(self)
        if isinstance(X, np.ndarray):
            self.__dict__.pop("feature_names_in_", None)
            self.n_features_in_ = X.shape[1]
        else:
            validate_data(self, X, skip_check_array=True)
        classes, codes = read_classes(X, y, X.shape[0])
        values, level_counts, is_time = encoded = self._encode(X)
        ignored = identifiers(level_counts, len(values))
        return encoded, Space(values, codes, classes, level_counts, is_time, ignored)

    def _aim(self, space: Space) -> Targets:
        targets = resolve(self.sampling_strategy, self._action, space.classes, space.y)
        labels, listing = space.classes
        self.sampling_strategy_ = {labels[c]: targets[c] for c in listing if c in targets}
        if self._action == "over":
            rows = len(space) + sum(targets.values())
            limits.RESAMPLED_ROWS.check(rows, "The table")
            limits.CELLS.check(rows * self.n_features_in_, "The resampled table")
        return targets

    def _run(self, space: Space, rng: Generator) -> Plan:
        """Make the plan, alone or as a stage of a hybrid, and record what happened."""
        self.fallbacks_: list[str] = []
        self.stages_: list[Stage] = [("input", space.classes.tally(space.y))]
        space = replace(space, scaling=self._scaling if self.scale else "none", n_jobs=self.n_jobs)
        plan = self._plan(space, self._aim(space), rng)
        if self._selects_rows:
            self.sample_indices_ = plan.source
        if len(self.stages_) == 1:  # A hybrid has listed its stages itself.
            self.stages_.append((type(self).__name__, space.classes.tally(space.y[plan.source])))
        return plan

    def _fall_back(self, sentence: str) -> None:
        if sentence not in self.fallbacks_:
            self.fallbacks_.append(sentence)

    def _cap_neighbors(self, k: int, available: int, space: Space, code: int | None = None) -> int:
        """Shrink k to the neighbours available in a class, or in the table, and say so."""
        if k > available:
            where = "The table" if code is None else f"Class {space.classes.name(code)}"
            rows = len(space) if code is None else space.counts[code]
            self._fall_back(
                f"{where} has too few rows ({rows}) for {k} neighbours, "
                f"so {type(self).__name__} used {available}."
            )
        return min(k, available)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        accepts = tags.input_tags
        accepts.allow_nan = accepts.sparse = accepts.string = True
        return tags


@parameters
class DistanceSampler(Sampler):
    """A sampler that measures distances between rows."""

    sampling_strategy: Strategy = "auto"
    scale: Switch = True
    categorical_features: Categories = None
    n_jobs: int | None = None


def rows_in(space: Space, targets: Targets) -> Bools:
    """Mark the rows of the targeted classes."""
    targeted = np.zeros(len(space.counts), dtype=bool)
    targeted[list(targets)] = True
    return targeted[space.y]


def _warn_if_reversed(space: Space, after: Ints) -> None:
    before = space.counts
    if before[0] > before[-1] and after[0] < after[-1]:
        warnings.warn(
            f"Cleaning reversed the imbalance: class {space.classes.name(0)}, which was the "
            f"largest, now has fewer rows than class {space.classes.name(-1)}, which was the "
            "smallest.",
            EvenfoldWarning,
            stacklevel=3,
        )
