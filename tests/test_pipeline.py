import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from imblearn import over_sampling, under_sampling
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context, pipeline
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from evenfold.errors import EvenfoldError
from evenfold.pipeline import Pipeline, ResampledClassifier, make_pipeline
from evenfold.sampling import SMOTE, SMOTEENN, EditedNearestNeighbours, RandomUnderSampler

pytestmark = pytest.mark.filterwarnings("error", "ignore::evenfold.errors.EvenfoldWarning")

X, y = make_classification(300, 5, weights=[0.8], random_state=0)
WEIGHTS = 1 + np.arange(300) / 300

both_wrappers = pytest.mark.parametrize("wrap", [make_pipeline, ResampledClassifier])


class Recorder(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None, groups=None, note=None):
        self.classes_ = np.unique(y)
        self.X_, self.weights_, self.groups_, self.note_ = X, sample_weight, groups, note
        return self


@both_wrappers
def test_samplers_act_in_fitting_only(wrap):
    model = wrap(SMOTEENN(random_state=0), LogisticRegression()).fit(X, y)
    by_hand = LogisticRegression().fit(*SMOTEENN(random_state=0).fit_resample(X, y))
    for method in ["predict", "predict_proba", "predict_log_proba", "decision_function"]:
        assert_array_equal(getattr(model, method)(X), getattr(by_hand, method)(X))
    assert model.score(X, y, sample_weight=WEIGHTS) == by_hand.score(X, y, WEIGHTS)
    assert_array_equal(model.classes_, [0, 1])


def test_each_step_is_fitted_on_what_the_last_one_gave():
    model = make_pipeline(
        StandardScaler(),
        SMOTE(random_state=0),
        "passthrough",
        EditedNearestNeighbours(),
        StandardScaler(),
        Recorder(),
    ).fit(X, y)
    grown = SMOTE(random_state=0).fit_resample(StandardScaler().fit_transform(X), y)
    cleaned, _ = EditedNearestNeighbours().fit_resample(*grown)
    assert_array_equal(model[-1].X_, StandardScaler().fit_transform(cleaned))
    assert model[:-1].transform(X).shape == X.shape
    assert_allclose(model[:-1].inverse_transform(model[:-1].transform(X)), X)
    assert_array_equal(clone(model[:-1]).fit_transform(X, y), model[:-1].transform(X))
    assert_array_equal(clone(model[:4]).fit_resample(X, y)[0], cleaned)


def test_weights_and_groups_follow_the_rows_through_every_sampler():
    model = make_pipeline(SMOTEENN(), RandomUnderSampler(), StandardScaler(), Recorder())
    groups = [f"p{row}" for row in range(300)]
    model.fit(
        X,
        y,
        pd.Series(WEIGHTS),
        recorder__groups=groups,
        recorder__note=[1, 2],
        standardscaler__sample_weight=WEIGHTS,
    )
    source = model[0].provenance_.source[model[1].provenance_.source]
    assert_array_equal(model[-1].weights_, WEIGHTS[source])
    assert model[-1].groups_ == [groups[row] for row in source]
    assert model[-1].note_ == [1, 2]
    assert model[2].n_samples_seen_ == pytest.approx(WEIGHTS[source].sum())


def test_weights_follow_the_rows_under_metadata_routing():
    with config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight="before")
        recorder = Recorder().set_fit_request(sample_weight=True)
        model = make_pipeline(scaler, SMOTE(), recorder).fit(X, y, WEIGHTS, before=2 * WEIGHTS)
        assert_array_equal(recorder.weights_, WEIGHTS[model[1].provenance_.source])
        assert scaler.n_samples_seen_ == pytest.approx(2 * WEIGHTS.sum())
        with pytest.raises(TypeError, match="misspelt"):
            model.fit(X, y, misspelt=WEIGHTS)


@pytest.mark.skipif(
    sklearn.__version__.startswith("1.7."),
    reason="scikit-learn 1.7 fails this with its own Pipeline",
)
def test_a_search_routes_weights_to_fit_and_score():
    with config_context(enable_metadata_routing=True):
        logistic = LogisticRegression().set_fit_request(sample_weight=True)
        model = make_pipeline(SMOTE(), logistic.set_score_request(sample_weight=True))
        search = GridSearchCV(model, {"smote__k_neighbors": [3]}, cv=2, error_score="raise")
        assert search.fit(X, y, sample_weight=WEIGHTS).best_score_ > 0.7


def test_validation_rows_are_transformed_but_not_resampled():
    with config_context(enable_metadata_routing=True):
        recorder = Recorder().set_fit_request(note=True)
        steps = StandardScaler(), SMOTE(), StandardScaler(), recorder
        model = make_pipeline(*steps, transform_input=["note"]).fit(X, y, note=X[:7])
        assert_array_equal(recorder.note_, model[:-1].transform(X[:7]))


def test_weights_follow_the_rows_in_a_stock_pipeline():
    model = pipeline.make_pipeline(StandardScaler(), ResampledClassifier(SMOTEENN(), Recorder()))
    inner = model.fit(X, y, resampledclassifier__sample_weight=WEIGHTS)[-1]
    assert_array_equal(inner.estimator_.weights_, WEIGHTS[inner.sampler_.provenance_.source])


@both_wrappers
def test_imbalanced_learns_samplers_are_steps_too(wrap):
    assert wrap(over_sampling.SMOTE(), LogisticRegression()).fit(X, y).score(X, y) > 0.7
    model = wrap(under_sampling.TomekLinks(), Recorder()).fit(X, y, sample_weight=WEIGHTS)
    recorder = model[-1] if wrap is make_pipeline else model.estimator_
    assert_array_equal(X[np.searchsorted(WEIGHTS, recorder.weights_)], recorder.X_)
    with pytest.raises(EvenfoldError, match="cannot follow the rows"):
        wrap(over_sampling.SMOTE(), Recorder()).fit(X, y, sample_weight=WEIGHTS)


@both_wrappers
@pytest.mark.parametrize("weights", [{}, {"sample_weight": WEIGHTS}])
def test_search_calibration_and_threshold_tuning(wrap, weights):
    model = wrap(SMOTE(random_state=0), LogisticRegression())
    key = "smote__k_neighbors" if wrap is make_pipeline else "sampler__k_neighbors"
    search = GridSearchCV(model, {key: [1, 9]}, scoring="neg_log_loss", cv=3).fit(X, y, **weights)
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    calibrated = CalibratedClassifierCV(model, cv=3).fit(X, y, **weights)
    assert calibrated.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.02)
    assert TunedThresholdClassifierCV(model, cv=3, thresholds=10).fit(X, y).best_score_ > 0.7


@both_wrappers
def test_it_behaves_as_its_classifier_does(wrap):
    frame = pd.DataFrame(X, columns=list("abcde"))
    model = wrap(SMOTE(random_state=0), LinearSVC())
    assert is_classifier(model)
    assert not hasattr(model, "predict_proba")
    assert not hasattr(model, "fit_resample")
    with pytest.raises(NotFittedError):
        model.predict(frame)
    copy = pickle.loads(pickle.dumps(model.fit(frame, y)))
    assert_array_equal(copy.predict(frame), clone(model).fit(frame, y).predict(frame))
    assert (copy.n_features_in_, copy.feature_names_in_.tolist()) == (5, list("abcde"))


def test_feature_names_and_frames_pass_through():
    frame = pd.DataFrame(X, columns=list("abcde"))
    model = make_pipeline(StandardScaler(), SMOTE(), Recorder()).set_output(transform="pandas")
    assert model.fit(frame, pd.Series(y))[-1].X_.columns.tolist() == list("abcde")
    assert model[:-1].get_feature_names_out().tolist() == list("abcde")


def test_memory_caches_transformers_and_samplers(tmp_path):
    model = make_pipeline(StandardScaler(), SMOTE(), Recorder(), memory=str(tmp_path))
    first, second = clone(model).fit(X, y), clone(model).fit(X, y)
    assert_array_equal(first[-1].X_, second[-1].X_)  # Although the sampler has no seed.
    assert_allclose(second[0].mean_, X.mean(axis=0))


def test_mistakes_are_refused():
    with pytest.raises(EvenfoldError, match="No step takes the parameter 'recoder__note'"):
        make_pipeline(SMOTE(), Recorder()).fit(X, y, recoder__note=1)
    with pytest.raises(EvenfoldError, match="both resamples and transforms"):
        make_pipeline(make_pipeline(StandardScaler(), SMOTE()), Recorder()).fit(X, y)
    with pytest.raises(EvenfoldError, match="a name of its own"):
        Pipeline([("step", SMOTE()), ("step", Recorder())]).fit(X, y)
    with pytest.raises(EvenfoldError, match="The sampler comes first"):
        ResampledClassifier(Recorder(), SMOTE()).fit(X, y)
