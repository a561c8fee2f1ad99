"""The parameters and attributes that code written for imbalanced-learn uses."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn import ensemble as imblearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from support import clinic

from evenfold import EvenfoldError, EvenfoldWarning, ensemble
from evenfold.ensemble import BalancedBaggingClassifier as Bagging
from evenfold.ensemble import BalancedRandomForestClassifier as Forest
from evenfold.learners.to_steps import to_steps
from evenfold.sampling import SMOTE
from evenfold.trees import RandomTreeClassifier

X, Y = make_classification(400, 6, n_informative=4, weights=[0.8], flip_y=0.1, random_state=0)


@pytest.mark.parametrize("name", imblearn.__all__)
def test_every_parameter_is_taken(name):
    ours, theirs = (getattr(module, name)().get_params() for module in (ensemble, imblearn))
    assert {key: ours[key] for key in theirs if key != "algorithm"}.items() <= theirs.items()


@pytest.mark.parametrize("kind", [Bagging, Forest, ensemble.EasyEnsembleClassifier])
def test_a_warm_start_gives_what_one_fit_gives(kind, capsys):
    warm = kind(n_estimators=2, warm_start=True, random_state=0, verbose=1).fit(X, Y)
    warm.set_params(n_estimators=5).fit(X, Y)
    assert "members 3 to 5" in capsys.readouterr().out
    with pytest.warns(EvenfoldWarning, match="without increasing"):
        warm.fit(X + 1, Y)
    cold = kind(n_estimators=5, random_state=0).fit(X, Y)
    assert_allclose(warm.predict_proba(X), cold.predict_proba(X))
    with pytest.raises(EvenfoldError, match="larger or equal"):
        warm.set_params(n_estimators=4).fit(X, Y)
    with pytest.raises(EvenfoldError, match="classes of the first fit"):
        warm.set_params(n_estimators=6).fit(X, Y + 1)


@pytest.mark.parametrize("repeats", [False, True])
def test_members_can_be_rebuilt_from_their_rows_and_columns(repeats):
    settings = {"max_features": 4, "bootstrap_features": repeats, "oob_score": True}
    bag = Bagging(LogisticRegression(tol=1e-9), 20, random_state=0, **settings).fit(X, Y)
    risks, unseen = np.empty((20, len(X))), np.ones((20, len(X)))
    drawn = zip(bag.estimators_samples_, bag.estimators_features_, strict=True)
    for member, (rows, columns) in enumerate(drawn):
        rebuilt = LogisticRegression(tol=1e-9).fit(X[rows][:, columns], Y[rows])
        risks[member], unseen[member, rows] = rebuilt.predict_proba(X[:, columns])[:, 1], 0
    assert any(len(set(columns)) < 4 for columns in bag.estimators_features_) == repeats
    assert_allclose(bag.predict_proba(X)[:, 1], risks.mean(axis=0), atol=1e-5)
    out_of_bag = np.average(risks, axis=0, weights=unseen)
    assert_allclose(bag.oob_decision_function_[:, 1], out_of_bag, atol=1e-5)
    assert bag.oob_score_ == np.mean((out_of_bag > 0.5) == Y)
    assert_allclose(to_steps(bag)(X), bag.predict_proba(X))


@pytest.mark.filterwarnings("ignore::evenfold.errors.FallbackWarning")
@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas])
def test_drawn_columns_keep_their_kinds(container):
    frame = clinic().assign(code=np.arange(240) % 3)
    y, table = frame.pop("outcome").to_numpy(), container(frame)
    settings = {"sampler": SMOTE(), "categorical_features": ["code"], "random_state": 0}
    bag = Bagging(max_features=3, bootstrap_features=True, **settings).fit(table, y)
    for tree, columns in zip(bag.estimators_, bag.estimators_features_, strict=True):
        assert_array_equal(tree.schema_.is_category, columns >= 3)
    assert bag.score(table, y) > 0.75


def test_a_forest_is_the_mean_of_its_trees_and_apply_finds_their_leaves():
    frame = clinic().dropna()
    y = frame.pop("outcome")
    forest = Forest(5, max_depth=4, random_state=0).fit(frame, y)
    each = [tree.predict_proba(frame) for tree in forest.estimators_]
    assert_allclose(np.mean(each, axis=0), forest.predict_proba(frame))
    nodes, leaves = forest.nodes_, forest.apply(frame)
    for position, rows in enumerate(forest.estimators_samples_):
        reached = nodes.value[nodes.child[nodes.roots[position] + leaves[rows, position]]]
        assert_allclose(reached, each[position][rows])
        count = len(set(leaves[:, position]))
        assert forest.estimators_[position].tree_ == (2 * count - 1, count, 4)
    assert (nodes.column[nodes.roots + forest.apply(clinic().iloc[:, :-1])] == -1).all()


def test_pruning_shrinks_the_trees_as_far_as_imbalanced_learns():
    ours, theirs = (
        np.mean([tree.tree_.node_count for tree in forest.fit(X, Y).estimators_])
        for kind in (Forest, imblearn.BalancedRandomForestClassifier)
        for forest in [kind(60, ccp_alpha=0.02, random_state=0)]
    )
    assert ours == pytest.approx(theirs, rel=0.15)


@pytest.mark.parametrize("sign", [-1, 1])
def test_a_monotonic_constraint_holds(sign):
    forest = Forest(20, monotonic_cst=[sign, 0, 0, 0, 0, 0], random_state=0).fit(X, Y)
    rise = forest.predict_proba(X + np.eye(6)[0])[:, 1] - forest.predict_proba(X)[:, 1]
    assert (sign * rise).min() >= 0
    assert rise.any()


@pytest.mark.parametrize("classes", [2, 3])
def test_boostings_stages_and_importances_are_scikit_learns(classes):
    y, stump = Y + (classes - 2) * (X[:, 0] > 1), DecisionTreeClassifier(max_depth=1)
    ours, theirs = (
        kind(stump, n_estimators=6, random_state=0).fit(X, y)
        for kind in (ensemble.SAMMEClassifier, AdaBoostClassifier)
    )
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-12)
    assert_allclose(*(list(m.staged_decision_function(X)) for m in (ours, theirs)), atol=1e-12)
    assert_allclose(*(list(model.staged_score(X, y)) for model in (ours, theirs)))
    assert_allclose(list(ours.staged_predict_proba(X))[-1], ours.predict_proba(X))


def test_a_single_trees_importances_are_scikit_learns():
    ours = RandomTreeClassifier(max_features=None, max_depth=2).fit(X, Y)
    theirs = DecisionTreeClassifier(criterion="entropy", max_depth=2).fit(X, Y)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)
