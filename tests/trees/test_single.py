import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import xlogy
from sklearn import datasets
from support import shared_table

from evenfold.errors import EvenfoldError
from evenfold.trees import (
    C45Classifier,
    DecisionStumpClassifier,
    RandomForestClassifier,
    RandomTreeClassifier,
    REPTreeClassifier,
)
from evenfold.trees.pruning import added_errors
from evenfold.trees.ranks import rank_rows

TREES = [C45Classifier, RandomTreeClassifier, REPTreeClassifier, DecisionStumpClassifier]


def table(name):
    loader = getattr(datasets, f"load_{name}", None)
    return loader(return_X_y=True) if loader else shared_table(name)


@pytest.mark.parametrize(
    ("name", "leaves", "correct", "root"),
    [
        ("pima", 20, 646, "Glucose <= 127"),
        ("iris", 5, 147, "x3 <= 0.6:"),
        ("wine", 5, 176, "x6 <= 1.57"),
        ("breast_cancer", 13, 564, "x23 <= 880.8"),
        ("digits", 96, 1749, "x36 <= 0"),
        ("hepatitis", 11, 143, ""),
        ("hcv", 22, 597, ""),
        ("lymphography", 21, 138, ""),
        ("thyroid_sick", 34, 3759, ""),
    ],
)
def test_c45_grows_wekas_tree(name, leaves, correct, root):
    X, y = table(name)
    tree = C45Classifier().fit(X, y)
    assert (tree.get_n_leaves(), (tree.predict(X) == y).sum()) == (leaves, correct)
    assert tree.rules().startswith(root)


def test_c45s_options_give_wekas_trees():
    assert C45Classifier(subtree_raising=False).fit(*table("digits")).get_n_leaves() == 95
    assert C45Classifier(prune=False).fit(*table("pima")).get_n_leaves() == 22


def test_c45s_error_estimates():
    assert added_errors(6.0, 0.0, 0.25, 0.67449) == pytest.approx(1.23780, abs=1e-5)
    assert added_errors(16.0, 1.0, 0.25, 0.67449) == pytest.approx(1.47571, abs=1e-5)


def test_c45_splits_a_column_of_tiny_units():
    X, y = table("iris")
    assert (C45Classifier().fit(X * 1e-9, y).predict(X * 1e-9) == y).sum() == 147


@given(
    kind=st.sampled_from([*TREES, RandomForestClassifier]),
    seed=st.integers(0, 2**31),
    rows=st.sampled_from([1, 2, 7, 60, 300]),
    gaps=st.sampled_from([0, 0.3, 0.9]),
    classes=st.sampled_from([1, 2, 5]),
)
def test_any_table_gives_sound_trees(kind, seed, rows, gaps, classes):
    rng = np.random.default_rng(seed)
    X = rng.integers([2, 5, 80, 3, 1000, 1], size=(rows, 6)).astype(float)
    y = (X[:, 1] + rng.integers(3, size=rows)).astype(int) % classes
    X[rng.random(X.shape) < gaps] = np.nan
    weights = rng.choice([0, 1e-9, 1, 3.7, 1e4], rows)
    weights[0] = 1
    tree = kind(random_state=seed, categorical_features=[0, 1, 2]).fit(X, y, weights)
    tree.nodes_.check(6)
    np.testing.assert_allclose(tree.predict_proba(np.vstack([X, X + 1])).sum(axis=1), 1)
    assert tree.rules()


@pytest.mark.parametrize("kind", TREES)
def test_every_row_ends_in_the_leaves(kind):
    X, y = table("hepatitis")
    tree = kind(random_state=0).fit(X, y)
    np.testing.assert_allclose(tree.leaf_weights_ @ tree.nodes_.value, [32, 123])


@pytest.mark.parametrize("kind", TREES)
def test_weights_that_add_up_to_one_still_grow_a_tree(kind):
    X, y = table("wine")
    weighted = kind(random_state=0).fit(X, y, np.full(len(y), 1 / len(y)))
    assert weighted.rules() == kind(random_state=0).fit(X, y).rules()


def test_a_gap_goes_down_every_branch():
    X = pd.DataFrame({"ward": ["a"] * 6 + ["b"] * 2 + [None] * 2})
    tree = RandomTreeClassifier().fit(X, [0] * 6 + [1] * 4)
    assert tree.rules() == "ward = a: 0 (80% of 7.5)\nward = b: 1 (100% of 2.5)"
    assert tree.predict_proba(X)[-1].tolist() == pytest.approx([0.6, 0.4])


def test_a_random_tree_sends_the_midpoint_right():
    tree = RandomTreeClassifier().fit([[1], [3]], [0, 1])
    assert tree.predict([[1.999], [2]]).tolist() == [0, 1]


def test_a_stump_keeps_gaps_apart():
    X = pd.DataFrame({"ward": ["a", "a", "b", "c", None], "tested": [1, 1, 1, None, None]})
    assert DecisionStumpClassifier().fit(X[["ward"]], list("xxyyz")).rules().splitlines() == [
        "ward = a: x (100% of 2)",
        "ward in {b, c}: y (100% of 2)",
        "ward is missing: z (100% of 1)",
    ]
    assert DecisionStumpClassifier().fit(X[["tested"]], list("xxxyy")).rules().splitlines() == [
        "tested is known: x (100% of 3)",
        "tested is missing: y (100% of 2)",
    ]


def test_reptree_prunes_noise_away():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(900, 4)), rng.random(900) < 0.2
    assert REPTreeClassifier(prune=False).fit(X, y).get_n_leaves() > 80
    assert REPTreeClassifier(random_state=0).fit(X, y).get_n_leaves() < 15


def test_a_very_deep_tree_grows_predicts_and_prints():
    X, y = np.arange(1500.0)[:, None], np.arange(1500) % 2
    tree = RandomTreeClassifier().fit(X, y)
    assert (tree.predict(X) == y).all()
    assert len(tree.rules().splitlines()) == 2998


def test_a_bad_setting_is_named():
    with pytest.raises(EvenfoldError, match="confidence must be"):
        C45Classifier(confidence=0.9).fit(*table("iris"))


@pytest.mark.parametrize("seed", range(40))
def test_a_weighted_stump_leaves_the_least_entropy_of_any_cut(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(300, 6))
    y = X.sum(axis=1) * rng.choice([0, 0.3, 3]) + rng.normal(size=300) > rng.choice([0, 1.5])
    weights = np.exp(rng.normal(size=300) * rng.choice([0.1, 3]))

    def entropy(left):
        cells = np.bincount(2 * left + y, weights, minlength=4).reshape(2, 2)
        return xlogy(cells.sum(axis=1), cells.sum(axis=1)).sum() - xlogy(cells, cells).sum()

    nodes = DecisionStumpClassifier().fit(X, y, weights).nodes_
    least = min(entropy(column <= value) for column in X.T for value in column)
    assert entropy(X[:, nodes.column[0]] <= nodes.threshold[0]) == pytest.approx(least, rel=1e-9)


def test_ranks_tell_apart_values_that_differ_in_their_last_bits():
    rng = np.random.default_rng(0)
    steps = rng.integers(-300, 300, (500, 1))
    X = np.hstack([1 + steps * 2.0**-52, -1 + steps * 2.0**-52, steps * 5e-324, steps * 5e305])
    X[:4] = np.array([[np.nan], [0.0], [-0.0], [np.nan]])
    data = rank_rows(X, np.zeros(500, np.int64), np.ones(500, bool), np.zeros(4, bool), 1)
    for column, ranks, distinct in zip(X.T, data.ranks, data.distinct, strict=True):
        np.testing.assert_array_equal(distinct[ranks], column)
        np.testing.assert_array_equal(distinct[1 : ranks.max() + 1], np.unique(column)[:-1])
