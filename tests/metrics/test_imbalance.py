import imblearn.metrics as peer
import numpy as np
import pytest
from sklearn.metrics import recall_score

from evenfold import EvenfoldError, metrics


def labels(classes):
    rng = np.random.default_rng(classes)
    truth = rng.integers(classes, size=200)
    return truth, np.where(rng.random(200) < 0.6, truth, rng.integers(classes, size=200))


@pytest.mark.parametrize("name", ["sensitivity_score", "specificity_score", "geometric_mean_score"])
@pytest.mark.parametrize(
    ("classes", "average"), [(2, "binary"), (4, None), (4, "micro"), (4, "macro"), (4, "weighted")]
)
def test_scores_agree_with_imbalanced_learn(name, classes, average):
    ours, theirs = (getattr(m, name)(*labels(classes), average=average) for m in (metrics, peer))
    np.testing.assert_allclose(ours, theirs)


def test_the_multiclass_geometric_mean_and_its_correction():
    assert metrics.geometric_mean_score(*labels(4)) == pytest.approx(
        peer.geometric_mean_score(*labels(4))
    )
    assert metrics.geometric_mean_score([0, 1], [0, 0]) == 0
    assert metrics.geometric_mean_score([0, 1], [0, 0], correction=0.04) == pytest.approx(0.2)


@pytest.mark.parametrize("squared", [True, False])
def test_index_balanced_accuracy_agrees_with_imbalanced_learn(squared):
    for metric, classes in ((recall_score, 2), (peer.geometric_mean_score, 4)):
        ours, theirs = (
            m.make_index_balanced_accuracy(alpha=0.3, squared=squared)(metric)(*labels(classes))
            for m in (metrics, peer)
        )
        np.testing.assert_allclose(ours, theirs)


def test_the_report_agrees_with_imbalanced_learn():
    ours, theirs = (m.classification_report_imbalanced(*labels(3)) for m in (metrics, peer))
    assert ours.split() == theirs.split()
    ours, theirs = (
        m.classification_report_imbalanced(*labels(3), output_dict=True) for m in (metrics, peer)
    )
    assert list(ours) == [str(key) for key in theirs]
    for found, expected in zip(ours.values(), theirs.values(), strict=True):
        assert found == pytest.approx(expected)


def test_weights_count_as_repeated_rows():
    found = metrics.specificity_score(
        [0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0], sample_weight=[1, 1, 1, 5, 2, 2]
    )
    assert found == 0.375


def test_binary_scores_refuse_more_classes():
    with pytest.raises(EvenfoldError, match="3 classes"):
        metrics.sensitivity_score(*labels(3))
