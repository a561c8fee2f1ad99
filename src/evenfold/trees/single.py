"""C4.5 and Weka's other single trees."""

from collections.abc import Callable, Iterable
from functools import partial
from statistics import NormalDist
from typing import Annotated, Any, NamedTuple, Self, TypeAlias

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from evenfold._core.inputs import generator
from evenfold._core.parameters import Count, Switch, between, whole_from
from evenfold._core.typing import Floats, Ints, Seed, TableLike
from evenfold.trees.base import MaxFeatures, NodesClassifier, columns_to_try
from evenfold.trees.draft import Draft, Finished, finish, with_enough_room
from evenfold.trees.inspection import information_gains, shares_of
from evenfold.trees.pool import Pool
from evenfold.trees.pruning import Trial, collapse, prune_by_estimate, prune_by_holdout
from evenfold.trees.ranks import Ranked
from evenfold.trees.search import Bench
from evenfold.trees.weka import C45, PLAIN, STUMP, Rules, grow

LeafWeight: TypeAlias = Annotated[float, between(1)]

_ANY_DEPTH = 2**31 - 1
_POOL_ROOM = 8  # For each node that there is room for.


class _Sample(NamedTuple):
    rows: Ints  # Of the ranked table; a row may be repeated.
    weights: Floats

    def pool(self, nodes: int) -> Pool:
        rows, weights = self
        # Merging repeats takes time in proportion to the whole table, however small the sample.
        if (rows[1:] <= rows[:-1]).any() or not weights.all():
            merged = np.bincount(rows, weights).astype(np.float64, copy=False)
            rows = np.flatnonzero(merged > 0)
            weights = merged[rows]
        return Pool.make(rows, weights, _POOL_ROOM * nodes, nodes)


class SingleTree(NodesClassifier):
    """One tree in Weka's manner. A subclass gives its rules, and may hold rows out and prune."""

    def fit(self, X: TableLike, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree.

        A weight counts as that many rows. Weights that average under 1 are scaled to average 1.
        """
        training = self._learn(X, y, sample_weight)
        data = self._rank(training)
        rows = np.arange(len(data.source))
        return self.fit_ranked(data, rows, training.weights[data.source])

    def fit_ranked(self, data: Ranked, rows: Ints, weights: Floats) -> Self:
        """Grow the tree on `rows` of a table that an ensemble has ranked for all its trees.

        The caller sets `schema_`, `classes_` and `n_features_in_`.
        """
        rules, rng = self._rules(len(data.ranks)), generator(self.random_state)
        if (mean := weights.mean()) < 1 - 1e-9:
            weights = weights / mean
        growing, pruning = self._hold_out(_Sample(rows, weights), data, rng)
        columns, classes = len(data.ranks), len(data.class_end)
        seed = rng.integers(2**63)

        def attempt(nodes: int) -> Draft | None:
            bench, draft = Bench.make(data, len(rows)), Draft.make(nodes, nodes, classes)
            bench.state[0] = seed
            ratings, depths = np.empty((columns, 3)), np.empty(nodes, np.int32)
            grown = grow(data, rules, bench, growing.pool(nodes), draft, ratings, depths)
            return (
                draft if grown and self._prune(data, draft, partial(pruning.pool, nodes)) else None
            )

        draft = with_enough_room(attempt, 2 * len(rows) + 8)
        finished = Finished.make(1, draft.used[0], draft.used[1], classes, columns)
        finish(draft, finished)
        self.nodes_ = finished.trimmed()
        self.leaf_weights_ = finished.leaf_weights[: len(self.nodes_.value)].copy()
        return self

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the fall in entropy."""
        check_is_fitted(self)
        return shares_of(information_gains(self.nodes_, self.leaf_weights_, self.n_features_in_))

    def _rules(self, columns: int) -> Rules:
        raise NotImplementedError

    def _hold_out(
        self, sample: _Sample, data: Ranked, rng: np.random.Generator
    ) -> tuple[_Sample, _Sample]:
        """Return the rows to grow on and the rows to prune by."""
        return sample, sample

    def _prune(self, data: Ranked, draft: Draft, pool: Callable[[], Pool]) -> bool:
        """Prune the draft; return False if the pool was too small."""
        return True

    def _depth_and_leaf(self) -> tuple[int, float]:
        depth = self.max_depth or _ANY_DEPTH
        return int(min(depth, _ANY_DEPTH)), float(self.min_samples_leaf)


class C45Classifier(SingleTree):
    """Quinlan's C4.5, as Weka's J48 grows and prunes it.

    Parameters
    ----------
    confidence : float, default=0.25
        Up to 0.5. Lower values prune more.
    min_samples_leaf : float, default=2
        The weight that two branches of a split must each have.
    prune : bool, default=True
    subtree_raising : bool, default=True
        Let pruning replace a split with its heaviest branch.
    max_depth : int, optional
    categorical_features : list of names or positions, or a mask, optional
        Columns of numbers to treat as categories, beside the text and category columns.
    n_jobs : int, optional
        Threads for sorting the columns and for predicting; every free core by default.
    random_state : ignored
        C4.5 draws nothing. The parameter lets it stand in for the other trees.

    Attributes
    ----------
    nodes_ : Nodes
    leaf_weights_ : ndarray
        The weight of the training rows in each leaf.
    schema_ : Schema
    classes_ : ndarray

    References
    ----------
    Quinlan JR. C4.5: Programs for Machine Learning. Morgan Kaufmann, 1993.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"glucose": [85, 90, 99, 140, 155, 170]})
    >>> print(C45Classifier().fit(X, ["no"] * 3 + ["yes"] * 3).rules())
    glucose <= 99: no (100% of 3)
    glucose > 99: yes (100% of 3)
    """

    def __init__(
        self,
        *,
        confidence: Annotated[float, between(1e-12, 0.5)] = 0.25,
        min_samples_leaf: LeafWeight = 2,
        prune: Switch = True,
        subtree_raising: Switch = True,
        max_depth: Count | None = None,
        categorical_features: Iterable[Any] | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.confidence = confidence
        self.min_samples_leaf = min_samples_leaf
        self.prune = prune
        self.subtree_raising = subtree_raising
        self.max_depth = max_depth
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _rules(self, columns: int) -> Rules:
        return Rules(C45, columns, *self._depth_and_leaf(), two_branches=True)

    def _prune(self, data: Ranked, draft: Draft, pool: Callable[[], Pool]) -> bool:
        confidence = float(self.confidence)
        z, trial = NormalDist().inv_cdf(1 - confidence), Trial.make(draft)
        collapse(draft, trial)
        raising = bool(self.subtree_raising)
        return not self.prune or prune_by_estimate(
            data, draft, pool(), trial, confidence, z, raising
        )


class RandomTreeClassifier(SingleTree):
    """Weka's RandomTree: unpruned, choosing each split among a few columns drawn at random.

    Parameters
    ----------
    max_features : {"log2+1", "sqrt", "log2"}, int, float or None, default="log2+1"
        The number of columns drawn. More are drawn until one gains information.
    min_samples_leaf : float, default=1
        A node of under twice this weight is not split.
    max_depth, categorical_features, n_jobs
        As for `C45Classifier`, whose attributes this tree has too.
    random_state : int, RandomState or Generator, optional

    References
    ----------
    Hall M, Frank E, Holmes G, Pfahringer B, Reutemann P, Witten IH. The WEKA data mining software:
    an update. SIGKDD Explor 2009;11:10-18.
    """

    def __init__(
        self,
        *,
        max_features: MaxFeatures = "log2+1",
        min_samples_leaf: LeafWeight = 1,
        max_depth: Count | None = None,
        categorical_features: Iterable[Any] | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.max_depth = max_depth
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _rules(self, columns: int) -> Rules:
        drawn = columns_to_try(self.max_features, columns)
        return Rules(PLAIN, drawn, *self._depth_and_leaf(), two_branches=False)


class REPTreeClassifier(SingleTree):
    """Weka's REPTree: grown on most of the rows, and pruned by its errors on the rest.

    Parameters
    ----------
    n_folds : int, default=3
        One of this many stratified parts is held out. It joins the leaves' counts after pruning.
    min_samples_leaf : float, default=2
        A node is a leaf unless two branches of its best split have this weight.
    prune : bool, default=True
        If False, the tree is grown on every row.
    max_depth, categorical_features, n_jobs
        As for `C45Classifier`, whose attributes this tree has too.
    random_state : int, RandomState or Generator, optional

    References
    ----------
    Hall M, Frank E, Holmes G, Pfahringer B, Reutemann P, Witten IH. The WEKA data mining software:
    an update. SIGKDD Explor 2009;11:10-18.
    """

    def __init__(
        self,
        *,
        n_folds: Annotated[int, whole_from(2)] = 3,
        min_samples_leaf: LeafWeight = 2,
        prune: Switch = True,
        max_depth: Count | None = None,
        categorical_features: Iterable[Any] | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_folds = n_folds
        self.min_samples_leaf = min_samples_leaf
        self.prune = prune
        self.max_depth = max_depth
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _rules(self, columns: int) -> Rules:
        return Rules(PLAIN, columns, *self._depth_and_leaf(), two_branches=True)

    def _hold_out(
        self, sample: _Sample, data: Ranked, rng: np.random.Generator
    ) -> tuple[_Sample, _Sample]:
        rows, weights = sample
        held = np.zeros(len(rows), bool)
        if self.prune and len(rows) > 1:
            held[np.argsort(data.labels[rows] + rng.random(len(rows)))[:: self.n_folds]] = True
        return _Sample(rows[~held], weights[~held]), _Sample(rows[held], weights[held])

    def _prune(self, data: Ranked, draft: Draft, pool: Callable[[], Pool]) -> bool:
        return not self.prune or prune_by_holdout(data, draft, pool(), Trial.make(draft))


class DecisionStumpClassifier(SingleTree):
    """Weka's DecisionStump: one two-way split by entropy, with a third branch for missing values.

    A category is split into one level and the rest.

    Parameters
    ----------
    categorical_features, n_jobs, random_state
        As for `C45Classifier`, whose attributes this tree has too.

    References
    ----------
    Hall M, Frank E, Holmes G, Pfahringer B, Reutemann P, Witten IH. The WEKA data mining software:
    an update. SIGKDD Explor 2009;11:10-18.
    """

    def __init__(
        self,
        *,
        categorical_features: Iterable[Any] | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _rules(self, columns: int) -> Rules:
        return Rules(STUMP, columns, max_depth=1, min_leaf=0.0, two_branches=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags
