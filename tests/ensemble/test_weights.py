"""Weights move an ensemble's risks as far as they move scikit-learn's."""

import numpy as np
import pytest
from imblearn import ensemble as imblearn
from sklearn import ensemble as sklearn
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier

from evenfold import ensemble, trees

pytest.importorskip("sklearn", "1.9", reason="it draws by weight only from 1.9")

X, Y = make_classification(1500, 8, weights=[0.85], class_sep=0.5, flip_y=0.1, random_state=0)
TREE = DecisionTreeClassifier()


@pytest.mark.parametrize(
    ("ours", "theirs", "settings", "weight"),
    [
        (trees.RandomForestClassifier, sklearn.RandomForestClassifier, settings, weight)
        for settings, weight in [
            ({}, 5),
            ({"bootstrap": False}, 5),
            ({"class_weight": "balanced"}, 1),
            ({"class_weight": "balanced", "max_samples": 0.3}, 1),
            ({"class_weight": "balanced_subsample"}, 1),
            ({"class_weight": {0: 1, 1: 9}}, 1),
        ]
    ]
    + [
        (
            ensemble.BaggedClassifier,
            sklearn.BaggingClassifier,
            {"estimator": TREE, "max_samples": 500},
            5,
        ),
        (ensemble.BalancedRandomForestClassifier, imblearn.BalancedRandomForestClassifier, {}, 5),
        (
            ensemble.BalancedRandomForestClassifier,
            imblearn.BalancedRandomForestClassifier,
            {"bootstrap": True},
            5,
        ),
    ],
)
def test_the_mean_risk_is_the_peers(ours, theirs, settings, weight):
    def mean_risk(kind):
        model = kind(n_estimators=60, random_state=0, **settings)
        model.fit(X[:500], Y[:500], sample_weight=np.where(Y[:500], weight, 1))
        return model.predict_proba(X[500:])[:, 1].mean()

    assert mean_risk(ours) == pytest.approx(mean_risk(theirs), abs=0.02)
