"""Agreement with imbalanced-learn, where it is deterministic and right."""

import inspect

import numpy as np
import pytest
from imblearn import FunctionSampler, combine, over_sampling, under_sampling
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_array_equal
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from evenfold import sampling

pytestmark = pytest.mark.filterwarnings(
    "ignore::evenfold.errors.EvenfoldWarning", "ignore:The number of the samples to be selected"
)

PEERS = {
    name: getattr(module, name)
    for module in (over_sampling, under_sampling, combine)
    for name in module.__all__
} | {"FunctionSampler": FunctionSampler}

DETERMINISTIC = [
    ("EditedNearestNeighbours", {}),
    ("EditedNearestNeighbours", {"kind_sel": "mode", "n_neighbors": 4}),
    ("EditedNearestNeighbours", {"sampling_strategy": "all"}),
    ("EditedNearestNeighbours", {"n_neighbors": NearestNeighbors(n_neighbors=3)}),
    ("RepeatedEditedNearestNeighbours", {}),
    ("RepeatedEditedNearestNeighbours", {"kind_sel": "mode", "max_iter": 2}),
    ("AllKNN", {}),
    ("AllKNN", {"n_neighbors": 6, "allow_minority": True}),
    ("TomekLinks", {}),
    ("TomekLinks", {"sampling_strategy": "all"}),
    ("TomekLinks", {"sampling_strategy": [1]}),
    ("NeighbourhoodCleaningRule", {}),
    ("NeighbourhoodCleaningRule", {"n_neighbors": 5, "threshold_cleaning": 2}),
    ("NearMiss", {"version": 1}),
    ("NearMiss", {"version": 2}),
    ("NearMiss", {"version": 3}),
    ("NearMiss", {"version": 3, "n_neighbors_ver3": 10, "n_neighbors": 2}),
    ("NearMiss", {"sampling_strategy": {0: 90, 1: 20}}),
]


def table(weights=(0.85, 0.15)):
    return make_classification(
        500,
        6,
        n_informative=4,
        n_classes=len(weights),
        weights=list(weights),
        class_sep=1.1,
        random_state=0,
    )


@pytest.mark.parametrize("weights", [(0.85, 0.15), (0.4, 0.6), (0.28, 0.12, 0.6)])
@pytest.mark.parametrize(("name", "params"), DETERMINISTIC)
def test_deterministic_samplers_keep_the_same_rows(name, params, weights):
    X, y = table(weights)
    ours, peer = getattr(sampling, name)(scale=False, **params), PEERS[name](**params)
    ours.fit_resample(X, y)
    peer.fit_resample(X, y)
    assert_array_equal(ours.sample_indices_, np.sort(peer.sample_indices_))
    assert ours.sampling_strategy_ == peer.sampling_strategy_


def test_scaling_is_standardising():
    X, y = table()
    ours, peer = sampling.EditedNearestNeighbours(), under_sampling.EditedNearestNeighbours()
    ours.fit_resample(X, y)
    peer.fit_resample(StandardScaler().fit_transform(X), y)
    assert_array_equal(ours.sample_indices_, np.sort(peer.sample_indices_))


def test_borderline_finds_the_same_rows_in_danger():
    ours, peer = sampling.BorderlineSMOTE(scale=False), over_sampling.BorderlineSMOTE()
    ours.fit_resample(*table())
    peer.fit_resample(*table())
    assert_array_equal(ours.in_danger_indices[1], peer.in_danger_indices[1])


@pytest.mark.parametrize("name", PEERS)
def test_parameters_have_the_same_names_and_defaults(name):
    ours = inspect.signature(getattr(sampling, name)).parameters
    for key, parameter in inspect.signature(PEERS[name]).parameters.items():
        if key != "categorical_encoder":
            assert parameter.default in (ours[key].default, parameter.empty)


@pytest.mark.parametrize(
    ("name", "strategy"),
    [
        *[("SMOTE", s) for s in ["auto", "all", "minority", "not minority", "not majority"]],
        *[("NearMiss", s) for s in ["auto", "all", "majority", "not minority", "not majority"]],
        ("SMOTE", {"b": 200}),
        ("SMOTE", lambda y: {y[0]: 400}),
        ("RandomUnderSampler", {"a": 70, "c": 9}),
        ("TomekLinks", ["a", "c"]),
        ("SMOTE", 0.57),
        ("RandomUnderSampler", 0.57),
    ],
)
def test_every_form_of_strategy_gives_the_same_targets(name, strategy):
    X, y = table((0.8, 0.2) if isinstance(strategy, float) else (0.6, 0.28, 0.12))
    y = np.array(["c", "a", "b"])[y]
    ours = getattr(sampling, name)(sampling_strategy=strategy).fit(X, y)
    peer = PEERS[name](sampling_strategy=strategy).fit(X, y)
    assert list(ours.sampling_strategy_.items()) == list(peer.sampling_strategy_.items())


@pytest.mark.parametrize("name", sampling.SAMPLERS)
def test_samplers_work_in_its_pipeline(name):
    X, y = table()
    model = make_pipeline(StandardScaler(), sampling.SAMPLERS[name](), LogisticRegression())
    assert model.fit(X[:150], y[:150]).predict_proba(X).shape == (500, 2)


def test_its_pipeline_can_search_our_parameters():
    model = make_pipeline(sampling.SMOTE(random_state=0), LogisticRegression())
    search = GridSearchCV(model, {"smote__k_neighbors": [1, 7]}, scoring="neg_log_loss", cv=2)
    assert len(set(search.fit(*table()).cv_results_["mean_test_score"])) == 2
