"""imbalanced-learn's smaller tools, and inputs on which it is wrong or silent."""

import numpy as np
import pytest
from imblearn import metrics as their_metrics
from imblearn import model_selection as their_selection
from imblearn.metrics import pairwise as their_pairwise
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from evenfold import FallbackWarning, metrics, sampling
from evenfold.datasets import make_imbalance
from evenfold.model_selection import InstanceHardnessCV
from evenfold.pipeline import make_pipeline

RNG = np.random.default_rng(0)
Y = np.repeat([0, 1], [100, 20])
X = RNG.normal(size=(120, 3)) + Y[:, None]


def test_a_ratio_is_not_rounded_down_by_floating_point():
    for count in range(20, 101):
        sampler = sampling.RandomOverSampler(sampling_strategy=count / 100)
        assert sampler.fit_resample(X, Y)[1].sum() == count
        sampler = sampling.RandomUnderSampler(sampling_strategy=20 / count)
        assert len(sampler.fit_resample(X, Y)[1]) == 20 + count


@pytest.mark.parametrize(
    "name", ["enn", "repeated-enn", "all-knn", "tomek", "neighbourhood-cleaning"]
)
@pytest.mark.parametrize("scale", [True, False])
def test_equal_classes_are_cleaned_alike_however_they_are_spelt(name, scale):
    y, sampler = np.arange(120) % 2, sampling.SAMPLERS[name](scale=scale)
    kept = [sampler.fit_resample(X + y[:, None], labels)[0] for labels in (y, 1 - y)]
    assert_array_equal(*kept)
    assert len(kept[0]) < 120


def test_smote_says_when_it_only_copies():
    twins = X.copy()
    twins[100:] = X[np.arange(20) % 3]
    with pytest.warns(FallbackWarning, match="copies of a few"):
        sampling.SMOTE(random_state=0).fit_resample(twins, Y)


class Centres(BaseEstimator):
    def __init__(self, n_clusters=2):
        self.n_clusters = n_clusters

    def fit(self, X, y=None):
        self.cluster_centers_ = KMeans(self.n_clusters, random_state=0).fit(X).cluster_centers_
        return self


def test_a_clusterer_need_only_have_centres():
    duck, real = (
        sampling.ClusterCentroids(estimator=clusterer, random_state=0).fit_resample(X, Y)[0]
        for clusterer in (Centres(), KMeans(random_state=0))
    )
    assert_allclose(duck, real)


@pytest.mark.parametrize("last", [None, "passthrough"])
def test_a_pipeline_that_ends_in_nothing_resamples(last):
    smote = sampling.SMOTE(random_state=0)
    rows, labels = make_pipeline(smote, StandardScaler(), last).fit_resample(X, Y)
    assert_allclose(rows, StandardScaler().fit_transform(smote.fit_resample(X, Y)[0]))
    assert labels.sum() == 100


def test_a_nested_sampler_is_refused_rather_than_ignored():
    inner = make_pipeline(sampling.SMOTE(), StandardScaler())
    with pytest.raises(TypeError, match="separate steps"):
        make_pipeline(inner, LogisticRegression()).fit(X, Y)


def test_validation_rows_are_not_resampled_whatever_their_number():
    class Last(BaseEstimator):
        def fit(self, X, y, **params):
            self.lengths_ = {name: len(value) for name, value in params.items()}

    given = {"X_val": X, "y_val": Y, "sample_weight_val": Y, "interval": Y}
    model = make_pipeline(sampling.SMOTE(), Last())
    model.fit(X, Y, **{f"last__{name}": value for name, value in given.items()})
    assert model[-1].lengths_ == dict.fromkeys(given, 120) | {"interval": 200}


@pytest.mark.parametrize(("k", "r"), [(1, 2), (2, 1), (3, 3)])
def test_the_value_difference_metric(k, r):
    codes, y = np.random.default_rng(0).integers(4, size=(60, 3)), np.arange(60) % 3
    ours, theirs = (
        module.ValueDifferenceMetric(k=k, r=r).fit(codes, y).pairwise(codes[:9], codes)
        for module in (metrics, their_pairwise)
    )
    assert_allclose(ours, theirs)


def test_the_macro_averaged_error():
    true, predicted, weights = np.random.default_rng(0).integers(1, 5, size=(3, 50))
    ours, theirs = (
        module.macro_averaged_mean_absolute_error(true, predicted, sample_weight=weights)
        for module in (metrics, their_metrics)
    )
    assert ours == pytest.approx(theirs)


@pytest.mark.parametrize("positive", [None, 0])
def test_folds_by_hardness(positive):
    ours, theirs = (
        [test for _, test in kind(LogisticRegression(), pos_label=positive).split(X, Y)]
        for kind in (InstanceHardnessCV, their_selection.InstanceHardnessCV)
    )
    assert_array_equal(ours, theirs)


def test_make_imbalance_passes_keywords_to_a_function():
    _, y = make_imbalance(X, Y, sampling_strategy=lambda y, events: {1: events}, events=5)
    assert np.bincount(y).tolist() == [100, 5]
