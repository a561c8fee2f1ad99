import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn import ensemble as imbalanced
from sklearn.ensemble import AdaBoostClassifier, HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from support import shared_table
from xgboost import XGBClassifier

from evenfold import ensemble
from evenfold.ensemble import (
    AdaBoostM1Classifier,
    BaggedClassifier,
    BalancedBaggingClassifier,
    BalancedRandomForestClassifier,
    RUSBoostClassifier,
    SAMMEClassifier,
)
from evenfold.errors import EvenfoldError, FallbackWarning
from evenfold.sampling import SMOTE
from evenfold.trees import C45Classifier, RandomForestClassifier, RandomTreeClassifier

BALANCED = [
    "BalancedBaggingClassifier",
    "BalancedRandomForestClassifier",
    "EasyEnsembleClassifier",
    "RUSBoostClassifier",
]


def shifted(*counts, seed=0):
    y = np.repeat(np.arange(len(counts)), counts)
    return np.random.default_rng(seed).normal(size=(len(y), 3)) + y[:, None] * 0.8, y


class Recorder(LogisticRegression):
    def fit(self, X, y):
        self.rows_, self.counts_ = X, np.bincount(y).tolist()
        return super().fit(X, y)


def test_xgboost_survives_bags_that_lack_a_class():
    X, y = shifted(1, 40, 1, 40)
    bag = BaggedClassifier(XGBClassifier(n_estimators=3), random_state=0)
    risks = bag.fit(X, np.array(list("abcd"))[y]).predict_proba(X)
    assert {len(classes) for classes in bag.estimators_classes_} == {2, 3, 4}
    expected = np.zeros_like(risks)
    for member, classes in zip(bag.estimators_, bag.estimators_classes_, strict=True):
        expected[:, classes] += member.predict_proba(X) / 10
    np.testing.assert_allclose(risks, expected, atol=1e-6)
    assert np.mean(bag.predict(X) == np.array(list("abcd"))[y]) > 0.8


def test_a_bag_of_one_class_answers_that_class():
    X, y = shifted(1, 30)
    bag = BaggedClassifier(LogisticRegression(), random_state=0).fit(X, y)
    lone = [classes.tolist() for classes in bag.estimators_classes_].count([1])
    assert lone
    assert bag.predict_proba(X)[:, 1].min() >= lone / 10


def test_a_members_own_categories_are_left_to_it():
    X, y = shifted(60, 60)
    member = HistGradientBoostingClassifier(max_iter=3, categorical_features="from_dtype")
    bag = BaggedClassifier(member, 2, random_state=0).fit(X, y)
    assert bag.estimators_[0].categorical_features == "from_dtype"
    tree = C45Classifier(categorical_features=[1])
    levels = BaggedClassifier(tree).fit(X.round(), y).estimators_[0].schema_.is_category
    assert levels.tolist() == [False, True, False]


def test_class_weights_follow_the_renumbering():
    X, y = shifted(50, 50)
    labels = np.array(["ill", "well"])[y]
    member = make_pipeline(LogisticRegression(class_weight={"ill": 1e4, "well": 1}))
    assert np.mean(BaggedClassifier(member).fit(X, labels).predict(X) == "ill") > 0.9


def test_hard_voting_counts_votes():
    X, y = shifted(60, 30)
    bag = BaggedClassifier(voting="hard", random_state=0).fit(X, y)
    votes = np.mean([tree.predict(X) for tree in bag.estimators_], axis=0)
    np.testing.assert_allclose(bag.predict_proba(X)[:, 1], votes)


def test_members_with_no_probabilities_vote_and_say_so():
    X, y = shifted(60, 30)
    with pytest.warns(FallbackWarning, match="LinearSVC gives no probabilities"):
        bag = BaggedClassifier(LinearSVC(), random_state=0).fit(X, y)
    assert len(bag.fallbacks_) == 1
    assert bag.score(X, y) > 0.7


@pytest.mark.parametrize("kind", [BaggedClassifier, AdaBoostM1Classifier, RUSBoostClassifier])
def test_the_shared_table_gives_the_trees_that_separate_fits_would(kind):
    class Separate(RandomTreeClassifier):
        def fit(self, X, y, sample_weight=None):
            return super().fit(X, y, sample_weight)

    X, y = shared_table("hepatitis")
    shared, separate = (
        kind(tree(max_depth=2), n_estimators=8, random_state=0).fit(X, y).predict_proba(X)
        for tree in (RandomTreeClassifier, Separate)
    )
    np.testing.assert_allclose(shared, separate)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("member", [C45Classifier(), RandomForestClassifier(3)])
def test_text_and_categories_reach_the_members(frame, member):
    X = frame({"ward": ["a", "b", "c"] * 20, "code": [1, 2, 3, 4] * 15})
    bag = BaggedClassifier(member, categorical_features=["code"]).fit(X, [0, 1, 0] * 20)
    assert bag.score(X, [0, 1, 0] * 20) == 1
    assert bag.estimators_[0].schema_.is_category.all()
    assert member.categorical_features is None


@pytest.mark.parametrize("member", [C45Classifier(), DecisionTreeClassifier(max_features=1)])
def test_results_ignore_threads(member):
    X, y = shifted(3000, 600)
    bags = [BaggedClassifier(member, random_state=0, n_jobs=n).fit(X, y) for n in (1, 3)]
    np.testing.assert_array_equal(*(bag.predict_proba(X) for bag in bags))


@pytest.mark.parametrize(
    "member", [C45Classifier(), LogisticRegression(), KNeighborsClassifier(25)]
)
def test_weights_count_whether_or_not_the_members_take_them(member):
    X, y = np.random.default_rng(0).normal(size=(400, 1)), np.arange(400) % 2
    bag = BaggedClassifier(member, random_state=0).fit(X, y, 1 + 8 * y)
    assert bag.predict_proba(X)[:, 1].mean() == pytest.approx(0.9, abs=0.15)


@pytest.mark.parametrize(
    ("kind", "counts"), [(AdaBoostM1Classifier, (90, 60)), (SAMMEClassifier, (50, 40, 40, 30))]
)
def test_boosting_gives_scikit_learns_votes(kind, counts):
    X, y = shifted(*counts)
    stump = DecisionTreeClassifier(max_depth=1)
    ours = kind(stump, n_estimators=12, random_state=0).fit(X, y)
    theirs = AdaBoostClassifier(stump, n_estimators=12, random_state=0).fit(X, y)
    np.testing.assert_allclose(ours.estimator_weights_, theirs.estimator_weights_)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))


def test_boosted_probabilities_are_the_softmax_of_the_votes():
    X, y = shifted(90, 60)
    boosted = AdaBoostM1Classifier().fit(X, y)
    margins = boosted.estimator_weights_ @ [2 * tree.predict(X) - 1 for tree in boosted.estimators_]
    np.testing.assert_allclose(boosted.predict_proba(X)[:, 1], 1 / (1 + np.exp(-margins)))


def test_boosting_that_stops_at_one_model_says_so():
    X, y = shifted(90, 60)
    with pytest.warns(FallbackWarning, match="no training errors"):
        boosted = AdaBoostM1Classifier(RandomTreeClassifier()).fit(X, y)
    assert len(boosted.estimators_) == len(boosted.fallbacks_) == 1
    boosted.set_params(resample=True, random_state=0).fit(X, y)
    assert (len(boosted.estimators_), boosted.fallbacks_) == (10, [])

    X, y = shifted(*[30] * 5)
    with pytest.warns(FallbackWarning, match="of the weight"):
        boosted = AdaBoostM1Classifier().fit(X, y)
    np.testing.assert_array_equal(boosted.predict_proba(X), boosted.estimators_[0].predict_proba(X))


@pytest.mark.parametrize(
    ("model", "counts"),
    [
        (BalancedBaggingClassifier(Recorder()), [12, 12, 12]),
        (BalancedBaggingClassifier(Recorder(), sampling_strategy=0.5), [24, 24, 12]),
        (BalancedBaggingClassifier(Recorder(), sampling_strategy={0: 20}), [20, 40, 12]),
        (BalancedBaggingClassifier(Recorder(), max_samples=0.5), [6, 6, 6]),
        (BalancedBaggingClassifier(Recorder(), sampler=SMOTE()), [100, 100, 100]),
        (ensemble.EasyEnsembleClassifier(3, Recorder()), [12, 12, 12]),
        (RUSBoostClassifier(Recorder(), n_estimators=3), [12, 12, 12]),
    ],
)
def test_each_member_sees_its_own_balanced_sample(model, counts):
    members = model.set_params(random_state=0).fit(*shifted(100, 40, 12)).estimators_
    assert all(member.counts_ == counts for member in members)
    assert not np.array_equal(members[0].rows_, members[1].rows_)


def test_a_samplers_fallbacks_are_recorded():
    with pytest.warns(FallbackWarning, match="too few rows"):
        bag = BalancedBaggingClassifier(sampler=SMOTE(), random_state=0).fit(*shifted(40, 3))
    # Once, although every member fell back. A bag that repeats a row may have another of its own.
    assert sum("too few rows" in sentence for sentence in bag.fallbacks_) == 1
    assert len(set(bag.fallbacks_)) == len(bag.fallbacks_)


def test_the_balanced_forests_trees_see_even_classes():
    forest = BalancedRandomForestClassifier(oob_score=True, random_state=0)
    forest.fit(np.zeros((100, 1)), [0] * 90 + [1] * 10)
    np.testing.assert_array_equal(forest.oob_decision_function_, 0.5)
    forest.set_params(bootstrap=True).fit(np.zeros((100, 1)), [0] * 90 + [1] * 10)
    assert 0.05 < forest.nodes_.value[:, 0].std() < 0.2


@pytest.mark.parametrize("name", BALANCED)
def test_balanced_ensembles_rank_as_well_as_imbalanced_learns(name):
    (X, y), (new_X, new_y) = shifted(1500, 100), shifted(3000, 1000, seed=1)
    ours, theirs = (
        roc_auc_score(new_y, getattr(m, name)(random_state=0).fit(X, y).predict_proba(new_X)[:, 1])
        for m in (ensemble, imbalanced)
    )
    assert ours > theirs - 0.02


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (BaggedClassifier(voting="firm"), "voting"),
        (BaggedClassifier("tree"), "estimator must be"),
        (AdaBoostM1Classifier(n_estimators=0), "n_estimators"),
        (BalancedBaggingClassifier(sampler="smote"), "sampler must"),
        (RUSBoostClassifier(sampling_strategy="some"), "sampling_strategy"),
    ],
)
def test_a_bad_setting_is_named(model, message):
    with pytest.raises(EvenfoldError, match=message):
        model.fit(*shifted(20, 10))
