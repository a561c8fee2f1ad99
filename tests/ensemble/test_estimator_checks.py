import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from evenfold import ensemble, trees

DRAW_NO_ROWS = [
    trees.C45Classifier(),
    trees.RandomTreeClassifier(),
    trees.DecisionStumpClassifier(),
    ensemble.AdaBoostM1Classifier(),
    ensemble.SAMMEClassifier(n_estimators=10),
]
DRAW_ROWS = [
    trees.REPTreeClassifier(),
    trees.RandomForestClassifier(10),
    ensemble.BaggedClassifier(n_estimators=5),
    ensemble.BalancedBaggingClassifier(n_estimators=5),
    ensemble.BalancedRandomForestClassifier(10),
    ensemble.EasyEnsembleClassifier(2, ensemble.SAMMEClassifier(n_estimators=10)),
    ensemble.RUSBoostClassifier(n_estimators=10),
]


def exceptions(estimator):
    if type(estimator) not in map(type, DRAW_ROWS):
        return {}
    reason = "a row of weight 2 is drawn as one, where two copies are drawn separately"
    return {f"check_sample_weight_equivalence_on_{x}_data": reason for x in ("dense", "sparse")}


@pytest.mark.filterwarnings("ignore:Boosting stopped")
@parametrize_with_checks(DRAW_NO_ROWS + DRAW_ROWS, expected_failed_checks=exceptions)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
