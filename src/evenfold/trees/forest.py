"""The random forest."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import check_is_fitted

from evenfold._core.inputs import generator, read_columns
from evenfold._core.limits import RESAMPLED_ROWS
from evenfold._core.parameters import (
    Amount,
    Count,
    Fraction,
    Rule,
    Switch,
    as_count,
    between,
    parameters,
    whole_from,
)
from evenfold._core.threads import count_threads, spans, thread_map
from evenfold._core.typing import Array, Floats, Ints, Seed, TableLike
from evenfold.errors import EvenfoldError
from evenfold.trees.base import MaxFeatures, NodesClassifier, Training, columns_to_try
from evenfold.trees.cart import Settings, count_draws, grow_trees
from evenfold.trees.committee import Committee, no_rows_left_out
from evenfold.trees.inspection import TreeShape, leaves_reached, shares_of
from evenfold.trees.nodes import Nodes
from evenfold.trees.ranks import Ranked

# Turns a seed for each of some trees into the number of times that each draws each ranked row.
Draw = Callable[[Array], Floats]
_ClassWeights = Annotated[dict[Any, float], Rule("a dict", lambda value: isinstance(value, dict))]

_ROWS_PER_TASK = 100_000  # Summed over the task's trees.


@parameters
class RandomForestClassifier(NodesClassifier, Committee):
    """A random forest with exact splits, which takes categories and missing values as they are.

    A split on a category divides its levels into two sets. A split sends missing values to the side
    that suits the training rows, or down both sides if it saw none.

    Parameters
    ----------
    n_estimators : int, default=100
    criterion : {"gini", "entropy", "log_loss"}, default="gini"
    max_depth : int, optional
    min_samples_split : int or float, default=2
    min_samples_leaf : int or float, default=1
        Both count distinct rows, or are a share of the training rows.
    min_weight_fraction_leaf : float, default=0.0
    max_features : {"sqrt", "log2", "log2+1"}, int, float or None, default="sqrt"
        The number of columns tried at each split. A category is one column.
    max_leaf_nodes : int, optional
        Keep this many leaves of each tree, taking the best splits first.
    min_impurity_decrease : float, default=0.0
    bootstrap : bool, default=True
    oob_score : bool or callable, default=False
        Predict each row from the trees that did not draw it, and score the predicted classes by
        accuracy, or by `oob_score(y, predicted)`.
    n_jobs : int, optional
        Threads; every free core by default. The result does not depend on it.
    random_state : int, RandomState or Generator, optional
    class_weight : dict, "balanced" or "balanced_subsample", optional
        Multiplies the rows' weights. A bootstrap draws rows in proportion to their weights;
        without one, they weigh in the splits. "balanced_subsample" weighs each tree's sample.
    max_samples : int or float, optional
        The size of each bootstrap sample.
    categorical_features : list of names or positions, or a mask, optional
        Columns of numbers to treat as categories, beside the text and category columns.

    Attributes
    ----------
    nodes_ : Nodes
    schema_ : Schema
    classes_ : ndarray
    feature_importances_ : ndarray
        Each column's share of the fall in impurity, averaged over the trees.
    oob_decision_function_ : ndarray of shape (rows, classes)
        With `oob_score`. NaN for a row that every tree drew.
    oob_score_ : float

    References
    ----------
    Breiman L. Random forests. Mach Learn 2001;45:5-32.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": [31, 35, None, 62, 70, 75], "smoker": list("nnnyyy")})
    >>> RandomForestClassifier(random_state=0).fit(X, [0, 0, 0, 1, 1, 1]).predict(X)
    array([0, 0, 0, 1, 1, 1])
    """

    n_estimators: Count = field(default=100, kw_only=False)
    criterion: Literal["gini", "entropy", "log_loss"] = "gini"
    max_depth: Count | None = None
    min_samples_split: Annotated[int, whole_from(2)] | Fraction = 2
    min_samples_leaf: Count | Fraction = 1
    min_weight_fraction_leaf: Annotated[float, between(0, 0.5)] = 0.0
    max_features: MaxFeatures = "sqrt"
    max_leaf_nodes: Annotated[int, whole_from(2)] | None = None
    min_impurity_decrease: Amount = 0.0
    bootstrap: Switch = True
    oob_score: bool | Callable[[Array, Array], float] = False
    n_jobs: int | None = None
    random_state: Seed = None
    class_weight: Literal["balanced", "balanced_subsample"] | _ClassWeights | None = None
    max_samples: Count | Fraction | None = None
    categorical_features: Iterable[Any] | None = None

    def fit(self, X: TableLike, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees."""
        training = self._learn(X, y, sample_weight)
        shape = 2, self.n_estimators
        self._plant(
            training, generator(self.random_state).integers(2**64, size=shape, dtype=np.uint64)
        )
        return self

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the fall in impurity, averaged over the trees."""
        check_is_fitted(self)
        return shares_of(shares_of(self._gains).sum(axis=0))

    @property
    def estimators_(self) -> list["ForestTree"]:
        """A view of each tree."""
        check_is_fitted(self)
        return [ForestTree(self, position) for position in range(len(self.nodes_.roots))]

    @property
    def estimators_samples_(self) -> list[Ints]:
        """The rows that each tree drew, as often as it drew them."""
        check_is_fitted(self)
        return list(map(self._bags.drawn, range(len(self.nodes_.roots))))

    def apply(self, X: TableLike) -> Ints:
        """Return the number of each row's leaf in each tree."""
        values = read_columns(self, X)
        return leaves_reached(self.nodes_, values)

    def _plant(self, training: Training, seeds: Array, kept: int = 0) -> None:
        """Keep some trees, and grow the rest. Each has two seeds: to draw, and to split."""
        training = self._weigh_classes(training)
        data, trees = self._rank(training), seeds.shape[1] - kept
        settings = self._settings(*data.ranks.shape)
        weights = training.weights[data.source]
        # A power of two changes no split, and keeps the squares of the weights in range.
        weights = np.ldexp(weights, 1 - np.frexp(weights.max())[1])
        # A pure leaf is the same under any weights, so deep trees heed them only through the draw.
        by_weight = self.bootstrap and weights.min() < weights.max()
        draw = self._drawing(data, weights if by_weight else None)

        def grow(span: tuple[int, int]) -> tuple[Nodes, Floats]:
            drawing, splitting = seeds[:, kept + span[0] : kept + span[1]]
            counts = draw(drawing)
            if self.class_weight == "balanced_subsample":
                counts = np.array([_balanced(drawn, data.labels) for drawn in counts])
            if not by_weight:
                counts *= weights
            return self._grow(training, data, counts, splitting, settings)

        threads = count_threads(self.n_jobs)
        tasks = threads * math.ceil(trees * len(weights) / _ROWS_PER_TASK / threads)
        parts, gains = zip(
            *thread_map(grow, spans(trees, math.ceil(trees / tasks)), threads), strict=True
        )
        if kept:
            parts, gains = (self.nodes_, *parts), (self._gains, *gains)
        self.nodes_: Nodes = parts[0] if len(parts) == 1 else Nodes.concatenate(parts)
        self._gains: Floats = gains[0] if len(gains) == 1 else np.concatenate(gains)
        self._bags = _Bags(draw, seeds[0], data.source, training.labels)

        def out_of_bag(tree: int) -> tuple[Ints, Floats]:
            rows = self._bags.left_out(tree)
            return rows, self.nodes_.tree(tree).predict(training.values[rows], self.n_jobs)

        self._score_out_of_bag(training.labels, map(out_of_bag, range(seeds.shape[1])))

    def _grow(
        self, training: Training, data: Ranked, weights: Floats, seeds: Array, settings: Settings
    ) -> tuple[Nodes, Floats]:
        """Grow a tree for each row of `weights`. Return them, and their gains by column."""
        return grow_trees(data, weights, seeds, settings)

    def oob_permutation_importance(self, X: TableLike, random_state: Seed = 0) -> Floats:
        """Return how much shuffling each column raises the trees' out-of-bag Brier score.

        `X` is the table that `fit` was given. Each tree is judged on the rows that it did not draw.
        For trees with pure leaves, this is Breiman's mean decrease in accuracy.
        """
        check_is_fitted(self)
        values, labels = read_columns(self, X), self._bags.labels
        if len(values) != len(labels):
            raise EvenfoldError(
                f"X has {len(values)} rows. Pass the {len(labels)} rows that fit was given."
            )
        ends = [*self.nodes_.roots[1:], len(self.nodes_.column)]
        seeds = generator(random_state).integers(2**63, size=len(ends))

        def judge(tree: int) -> Floats | None:
            if not len(rows := self._bags.left_out(tree)):
                return None
            nodes, unseen = self.nodes_.tree(tree), values[rows]
            truth = np.eye(len(self.classes_))[labels[rows]]
            shuffled = np.random.default_rng(seeds[tree]).permutation(rows)
            before = np.square(nodes.predict(unseen) - truth).sum()
            rises = np.zeros(values.shape[1])
            for column in np.unique(nodes.column[nodes.roots[0] : ends[tree]])[1:]:
                unseen[:, column] = values[shuffled, column]
                rises[column] = np.square(nodes.predict(unseen) - truth).sum() - before
                unseen[:, column] = values[rows, column]
            return rises / (2 * len(rows))

        judged = [r for r in thread_map(judge, range(len(ends)), self.n_jobs) if r is not None]
        if not judged:
            raise no_rows_left_out()
        importances: Floats = np.mean(judged, axis=0)
        return importances

    def _weigh_classes(self, training: Training) -> Training:
        values, labels, weights = training
        if isinstance(self.class_weight, str):
            if self.class_weight == "balanced":
                weights = _balanced(weights, labels)
        elif self.class_weight is not None:
            by_class = compute_class_weight(
                self.class_weight, classes=self.classes_, y=self.classes_[labels]
            )
            weights = weights * by_class[labels]
            if not (np.isfinite(by_class).all() and by_class.min() >= 0 and weights.any()):
                raise EvenfoldError("class_weight must be finite, not negative, and not all zero.")
        return Training(values, labels, weights)

    def _settings(self, columns: int, rows: int) -> Settings:
        min_leaf = math.ceil(as_count(self.min_samples_leaf, rows))
        min_split = math.ceil(as_count(self.min_samples_split, rows))
        leaves, depth = int(self.max_leaf_nodes or rows), int(self.max_depth or rows)
        return Settings(
            entropy=self.criterion != "gini",
            max_features=columns_to_try(self.max_features, columns),
            max_depth=min(depth, leaves - 1, rows),
            max_leaves=min(leaves, rows),
            min_split=min(max(min_split, 2 * min_leaf), rows + 1),
            min_leaf=min(min_leaf, rows),
            min_leaf_share=float(self.min_weight_fraction_leaf),
            min_decrease=float(self.min_impurity_decrease),
        )

    def _drawing(self, data: Ranked, chances: Floats | None) -> Draw:
        """Decide how each tree draws its rows, given their relative chances in a bootstrap."""
        rows = len(data.source)
        return _Bootstrap(rows, self._bootstrap_size(rows), chances)

    def _bootstrap_size(self, rows: int) -> int | None:
        if self.max_samples is None:
            return rows if self.bootstrap else None
        if not self.bootstrap:
            raise EvenfoldError("max_samples is the size of a bootstrap; set bootstrap=True.")
        size = max(1, round(as_count(self.max_samples, rows)))
        RESAMPLED_ROWS.check(size, "Each tree")
        return size


class ForestTree:
    """One tree of a fitted forest. It takes the same tables, and answers in the same classes."""

    def __init__(self, forest: RandomForestClassifier, position: int) -> None:
        self._forest, self._nodes = forest, forest.nodes_.tree(position)
        self.classes_ = forest.classes_
        self.feature_importances_ = shares_of(forest._gains[position])

    @property
    def tree_(self) -> TreeShape:
        """Its `node_count`, `n_leaves` and `max_depth`."""
        return TreeShape.of(self._nodes)

    def predict_proba(self, X: TableLike) -> Floats:
        """Return each row's probability of each of `classes_`."""
        return self._nodes.predict(read_columns(self._forest, X), self._forest.n_jobs)

    def predict(self, X: TableLike) -> Array:
        """Return the likeliest class of each row."""
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])

    def apply(self, X: TableLike) -> Ints:
        """Return the number of each row's leaf."""
        return leaves_reached(self._nodes, read_columns(self._forest, X))[:, 0]

    def get_depth(self) -> int:
        """Return the most splits on the way to a leaf."""
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        return self.tree_.n_leaves


@dataclass(frozen=True)
class _Bootstrap:
    rows: int
    size: int | None  # None takes every row once.
    chances: Floats | None

    def __call__(self, seeds: Array) -> Floats:
        if self.size is not None and self.chances is not None:
            shares = self.chances / self.chances.sum()
            generators = map(np.random.default_rng, seeds)
            return np.array([rng.multinomial(self.size, shares) for rng in generators], np.float64)
        counts = np.full((len(seeds), self.rows), float(self.size is None))
        count_draws(seeds.copy(), self.size or 0, counts)
        return counts


class _Bags(NamedTuple):
    """Enough to draw each tree's rows again, which takes less memory than keeping them."""

    draw: Draw
    seeds: Array
    source: Ints
    labels: Ints

    def drawn(self, tree: int) -> Ints:
        return np.repeat(self.source, self.draw(self.seeds[[tree]])[0].astype(np.int64))

    def left_out(self, tree: int) -> Ints:
        return np.delete(np.arange(len(self.labels)), self.drawn(tree))


def _balanced(weights: Floats, labels: Ints) -> Floats:
    """Rescale the weights so that every class has the same total."""
    totals = np.bincount(labels, weights)
    balanced: Floats = weights / np.where(totals > 0, totals, 1)[labels] * totals.max()
    return balanced
