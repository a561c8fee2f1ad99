import itertools
import pickle

import hypothesis
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import xlogy
from sklearn import ensemble
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.tree import DecisionTreeClassifier
from support import shared_table

from evenfold.errors import EvenfoldError, EvenfoldWarning
from evenfold.trees import RandomForestClassifier


def one_tree(**settings):
    return RandomForestClassifier(1, bootstrap=False, max_features=None, random_state=0, **settings)


def noisy(rows=400, columns=5, classes=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns)).astype(np.float32).astype(float)
    score = X[:, 0] + X[:, 1] / 2 + rng.normal(size=rows) / 2
    return X, np.digitize(score, np.linspace(0.7, 1.7, classes - 1))


def impurity(y, weights, criterion):
    totals = np.bincount(y, weights)
    shares = totals / totals.sum()
    return totals.sum() * (
        1 - shares @ shares if criterion == "gini" else -xlogy(shares, shares).sum()
    )


def every_division(cells, category):
    gaps, values = np.isnan(cells), np.unique(cells[~np.isnan(cells)])
    sets = [values[:n] for n in range(len(values) + 1)]
    if category:
        sets = [s for n in range(len(values) + 1) for s in itertools.combinations(values, n)]
    for chosen in sets:
        yield np.isin(cells, chosen)
        yield np.isin(cells, chosen) | gaps


@hypothesis.settings(max_examples=200)
@given(
    seed=st.integers(0, 2**32),
    rows=st.sampled_from([4, 9, 30, 150]),
    levels=st.sampled_from([2, 6, 1000]),
    classes=st.sampled_from([2, 4]),
    criterion=st.sampled_from(["gini", "entropy"]),
    leaf=st.sampled_from([1, 1, 3]),
    gaps=st.sampled_from([0, 0.2]),
    whole_weights=st.booleans(),
)
def test_a_split_is_the_best_of_all(
    seed, rows, levels, classes, criterion, leaf, gaps, whole_weights
):
    rng = np.random.default_rng(seed)
    x = np.where(rng.random(rows) < gaps, np.nan, rng.integers(levels, size=rows))
    y = rng.integers(classes, size=rows) * (rng.random(rows) < 0.5)
    weights = rng.integers(1, 4, rows) if whole_weights else rng.random(rows) + 0.1
    category = levels == 6 and classes == 2 and leaf == 1
    tree = one_tree(max_depth=1, criterion=criterion, min_samples_leaf=leaf)
    tree.set_params(categorical_features=[category]).fit(x[:, None], y, weights)

    def left_over(groups):
        return sum(impurity(y[groups == g], weights[groups == g], criterion) for g in set(groups))

    allowed = [d for d in every_division(x, category) if leaf <= d.sum() <= rows - leaf]
    best = min(map(left_over, [*allowed, np.zeros(rows)]))
    groups = np.unique(tree.predict_proba(x[:, None]), axis=0, return_inverse=True)[1].ravel()
    assert left_over(groups) == pytest.approx(best)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"criterion": "entropy"},
        {"min_samples_leaf": 7},
        {"min_samples_leaf": 7, "criterion": "entropy"},
        {"min_samples_leaf": 0.01, "min_samples_split": 0.1},
        {"min_weight_fraction_leaf": 0.03},
        {"max_depth": 4},
        {"max_leaf_nodes": 12},
        {"min_impurity_decrease": 0.002},
        {"class_weight": {0: 1, 1: 5}, "max_depth": 4},
    ],
)
def test_one_tree_is_scikit_learns(settings, classes):
    X, y = noisy(3000, classes=classes)
    # Exact in binary: with rounding in its sums, scikit-learn goes on to split pure nodes.
    weights = np.random.default_rng(1).integers(512, 1536, len(y)) / 1024
    ours = one_tree(**settings).fit(X, y, weights)
    theirs = DecisionTreeClassifier(random_state=0, **settings).fit(X, y, weights)
    ours.nodes_.check(5)
    assert ours.get_n_leaves() == theirs.get_n_leaves()
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)
    # Two columns can make the same split of a small node.
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=0.03)


def test_thresholds_lie_half_way_and_unseen_gaps_go_both_ways():
    tree = one_tree().fit([[1], [2], [3], [7]], [0, 0, 0, 1])
    assert tree.predict_proba([[5], [5.001], [np.nan]])[:, 1].tolist() == [0, 1, 0.25]


def test_neighbouring_and_huge_floats_are_told_apart():
    X = np.array([[-1.7e308], [1.0], [np.nextafter(1, 2)], [1.6e308], [1.7e308]])
    assert one_tree().fit(X, [0, 1, 0, 1, 0]).predict(X).tolist() == [0, 1, 0, 1, 0]


def test_a_split_that_gains_nothing_is_still_made():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert one_tree().fit(X, y).predict(X).tolist() == y


def test_columns_are_drawn_only_until_one_varies():
    """As in scikit-learn, a rare flag that cannot fill a leaf ends the branch."""
    y = np.arange(40) % 2
    forest = RandomForestClassifier(
        200, max_features=1, min_samples_leaf=5, bootstrap=False, random_state=0
    )
    assert forest.fit(np.column_stack([np.zeros(40), y]), y).get_n_leaves() == 400
    rare = np.arange(40) == 0
    assert forest.fit(np.column_stack([rare, y]), y).get_n_leaves() == pytest.approx(300, abs=25)


def test_a_category_splits_into_sets_of_levels():
    X = pd.DataFrame({"ward": ["a", "b", "c", "d", None] * 4})
    tree = one_tree().fit(X, ["ill", "well", "ill", "well", "ill"] * 4)
    assert sorted(tree.rules().splitlines()) == [
        "ward in {a, c} or missing: ill (100%)",
        "ward in {b, d}: well (100%)",
    ]
    assert tree.predict(pd.DataFrame({"ward": ["new", "d"]})).tolist() == ["ill", "well"]


def test_many_levels_of_noise_do_not_crowd_out_the_signal():
    X, y = noisy(2000)
    codes = np.random.default_rng(0).integers(300, size=(len(y), 3))

    def loss(X, categories):
        forest = RandomForestClassifier(50, min_samples_leaf=5, random_state=0)
        forest.set_params(categorical_features=categories).fit(X[:1000], y[:1000])
        forest.nodes_.check(X.shape[1])
        return log_loss(y[1000:], forest.predict_proba(X[1000:]))

    wide = np.column_stack([codes, X])
    assert loss(wide, [0, 1, 2]) < 1.1 * loss(wide, None)


def test_results_ignore_threads_and_survive_pickling():
    X, y = noisy(3000)
    X[::7, 0], X[:, 2] = np.nan, np.round(X[:, 2] * 9)
    forests = [
        RandomForestClassifier(40, n_jobs=n, random_state=3, categorical_features=[2]).fit(X, y)
        for n in (1, 3)
    ]
    forests[1] = pickle.loads(pickle.dumps(forests[1]))
    for one, other in zip(forests[0].nodes_, forests[1].nodes_, strict=True):
        np.testing.assert_array_equal(one, other)
    np.testing.assert_array_equal(*(forest.predict_proba(X) for forest in forests))
    np.testing.assert_array_equal(*(forest.feature_importances_ for forest in forests))


@pytest.mark.parametrize("scale", [2.0**-900, 2.0**900])
def test_the_weights_scale_does_not_matter(scale):
    X, y = noisy()
    forest = RandomForestClassifier(5, random_state=0)
    plain = forest.fit(X, y).predict_proba(X)
    np.testing.assert_array_equal(forest.fit(X, y, np.full(400, scale)).predict_proba(X), plain)


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample"])
def test_balanced_weights_even_the_classes(class_weight):
    forest = RandomForestClassifier(class_weight=class_weight, random_state=0)
    forest.fit(np.zeros((200, 1)), [0] * 170 + [1] * 30)
    assert forest.predict_proba([[0]])[0, 1] == pytest.approx(0.5, abs=0.02)


def test_out_of_bag_rows_were_not_learnt():
    X, y = noisy(600)
    shuffled = np.random.default_rng(0).permutation(y)
    forest = RandomForestClassifier(oob_score=True, random_state=0)
    assert roc_auc_score(shuffled, forest.fit(X, shuffled).oob_decision_function_[:, 1]) < 0.58
    assert roc_auc_score(y, forest.fit(X, y).oob_decision_function_[:, 1]) > 0.88
    assert forest.oob_score_ == np.mean(forest.oob_decision_function_.argmax(axis=1) == y)


def test_rows_never_out_of_bag_are_marked():
    X, y = noisy()
    with pytest.warns(EvenfoldWarning, match="drawn by every member"):
        forest = RandomForestClassifier(1, oob_score=True, random_state=0).fit(X, y)
    assert np.isnan(forest.oob_decision_function_[:, 0]).mean() == pytest.approx(0.63, abs=0.06)


def test_permutation_importance_is_nil_for_noise():
    X, y = noisy(1000)
    forest = RandomForestClassifier(random_state=0).fit(X, y)
    importances = forest.oob_permutation_importance(X)
    assert importances[0] > importances[1] > 0.02
    assert np.abs(importances[2:]).max() < 0.005
    with pytest.raises(EvenfoldError, match="the 1000 rows"):
        forest.oob_permutation_importance(X[:10])


@pytest.mark.parametrize(
    "settings",
    [
        {"n_estimators": 0},
        {"criterion": "ginny"},
        {"max_depth": 0},
        {"min_samples_leaf": 1.5},
        {"min_samples_split": 1},
        {"max_features": "auto"},
        {"max_leaf_nodes": 1},
        {"min_impurity_decrease": -1},
        {"class_weight": "even"},
        {"class_weight": {0: -1, 1: 1}},
        {"max_samples": 0.5, "bootstrap": False},
        {"bootstrap": False, "oob_score": True},
    ],
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(EvenfoldError, match=next(iter(settings))):
        RandomForestClassifier(**settings).fit(*noisy(30))


@pytest.mark.parametrize("name", ["hepatitis", "indo_rct", "thyroid_sick", "cervical_cancer"])
def test_raw_tables_predict_as_well_as_imputed_one_hot_ones(name):
    X, y = shared_table(name)
    flags = pd.get_dummies(X.dropna(axis=1, how="all"), dtype=float)
    folds = StratifiedKFold(3, shuffle=True, random_state=0)

    def loss(forest, X):
        model = forest(min_samples_leaf=5, random_state=0)
        return log_loss(y, cross_val_predict(model, X, y, cv=folds, method="predict_proba"))

    theirs = loss(ensemble.RandomForestClassifier, flags.fillna(flags.median()))
    assert loss(RandomForestClassifier, X) < 1.01 * theirs
