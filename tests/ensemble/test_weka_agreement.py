"""Weka 3.6.14's figures on Pima: stratified 10-fold, pooled, and averaged over ten seeds."""

import numpy as np
import pytest
from sklearn.metrics import matthews_corrcoef, roc_auc_score
from sklearn.model_selection import StratifiedKFold
from support import shared_table

from evenfold.ensemble import AdaBoostM1Classifier, BaggedClassifier
from evenfold.trees import (
    C45Classifier,
    RandomForestClassifier,
    RandomTreeClassifier,
    REPTreeClassifier,
)

SPREAD = [0.016, 0.036, 0.022]  # Weka's largest standard deviations from seed to seed.
WEKA = [
    (C45Classifier(), [0.745, 0.431, 0.753]),
    (RandomTreeClassifier(), [0.702, 0.341, 0.670]),
    (REPTreeClassifier(), [0.742, 0.419, 0.766]),
    (BaggedClassifier(RandomTreeClassifier(), 100, n_jobs=1), [0.761, 0.462, 0.824]),
    (RandomForestClassifier(criterion="entropy", max_features="log2+1"), [0.761, 0.462, 0.824]),
    (AdaBoostM1Classifier(), [0.749, 0.431, 0.802]),
    (BaggedClassifier(), [0.759, 0.456, 0.821]),
    (AdaBoostM1Classifier(RandomTreeClassifier()), [0.703, 0.346, 0.673]),
    (BaggedClassifier(RandomTreeClassifier()), [0.745, 0.417, 0.796]),
]


def cross_validated(model, X, y, seed):
    risks = np.empty(len(y))
    for fold, (train, test) in enumerate(
        StratifiedKFold(10, shuffle=True, random_state=seed).split(X, y)
    ):
        model.set_params(random_state=10 * seed + fold).fit(X[train], y[train])
        risks[test] = model.predict_proba(X[test])[:, 1]
    return np.mean((risks > 0.5) == y), matthews_corrcoef(y, risks > 0.5), roc_auc_score(y, risks)


@pytest.mark.filterwarnings("ignore:Boosting stopped")
@pytest.mark.parametrize(("model", "weka"), WEKA)
def test_accuracy_mcc_and_auroc_are_wekas(model, weka):
    X, y = shared_table("pima")
    X, y = X.to_numpy(float), np.unique(y, return_inverse=True)[1]
    ours = np.mean([cross_validated(model, X, y, seed) for seed in range(1, 11)], axis=0)
    assert (np.abs(ours - weka) <= SPREAD).all(), ours
