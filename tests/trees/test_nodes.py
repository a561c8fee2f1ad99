import subprocess
import sys

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from evenfold.errors import EvenfoldError
from evenfold.learners import BARTClassifier
from evenfold.trees import C45Classifier, Nodes, RandomForestClassifier


def converted(seed, **settings):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(300, 4)).astype(np.float32).astype(float)
    y = X[:, :2] + rng.normal(size=(300, 2))
    X[rng.random(X.shape) < 0.2] = np.nan
    model = DecisionTreeRegressor(random_state=0, **settings).fit(X, y)
    t = model.tree_
    arrays = t.feature, t.threshold, t.children_left, t.children_right, t.missing_go_to_left
    return Nodes.from_binary(*arrays, t.value[:, :, 0]), model, X


def three_levels():
    """Levels 0, 2 and 5 of column 0 lead to the values 10, 20 and 40."""
    return Nodes(
        roots=np.int32([0]),
        column=np.int32([0, -1, -1, -1]),
        threshold=np.array([np.nan, 0, 0, 0]),
        child=np.int32([1, 0, 1, 2]),
        branches=np.int32([3, 0, 0, 0]),
        share=np.array([1, 0.5, 0.25, 0.25]),
        route_end=np.int32([3, 3, 3, 3]),
        routes=np.int32([[0, 0], [2, 1], [5, 2]]),
        value=np.array([[10.0], [20.0], [40.0]]),
    )


def test_joined_trees_predict_the_mean_of_scikit_learns():
    parts = [converted(0), converted(1, max_leaf_nodes=9), converted(2, min_samples_split=999)]
    nodes = Nodes.concatenate([part[0] for part in parts])
    nodes.check(4)
    X = np.tile(parts[0][2], (30, 1))
    expected = np.mean([model.predict(X) for _, model, _ in parts], axis=0)
    np.testing.assert_allclose(nodes.predict(X, n_jobs=1), expected, atol=1e-12)
    np.testing.assert_array_equal(nodes.predict(X, n_jobs=1), nodes.predict(X, n_jobs=3))
    np.testing.assert_array_equal(nodes.tree(1).predict(X), parts[1][1].predict(X))
    assert nodes.predict(X[:0]).shape == (0, 2)


def test_gaps_and_unknown_codes_take_every_branch():
    nodes = Nodes.concatenate([three_levels(), three_levels()])
    nodes.check(1)
    codes = np.array([[0, 2, 5, np.nan, 1, -1, 6, 2.5, 1e300, -np.inf]]).T
    assert nodes.predict(codes).ravel().tolist() == [10, 20, 40] + [20] * 7


@pytest.mark.parametrize("count", [1, 16, 17, 40])
def test_copies_that_walk_together_are_predicted_as_each_alone(count):
    rng = np.random.default_rng(count)
    levels = three_levels()._replace(value=np.array([[10.0, 1], [20, 2], [40, 3]]))
    nodes = Nodes.concatenate([converted(0)[0], levels, converted(1, max_leaf_nodes=9)[0]])
    copies = np.tile(converted(2)[2], (count, 1, 1))
    copies[:, ::2, 0] = rng.choice([0, 2, 5, 3], 150)
    varies = (rng.random(copies.shape[1:]) < 0.3) & ~np.isnan(copies[0])
    copies[:, varies] = rng.choice([0, 2, 5, 3, -0.4, 0.7], (count, varies.sum()))
    for _ in range(2):
        alone = [nodes.predict(own) for own in copies]
        np.testing.assert_allclose(nodes.predict_copies(copies), alone, atol=1e-12)
        copies[0, 0] = np.nan


@pytest.mark.parametrize("model", [RandomForestClassifier, BARTClassifier, C45Classifier])
def test_copies_with_high_levels_and_many_gaps(model):
    rng = np.random.default_rng(0)
    X = np.column_stack(
        [rng.integers(100, size=3000), rng.integers(5, size=3000), rng.normal(size=(3000, 3))]
    )
    y = rng.normal(size=100)[X[:, 0].astype(int)] + X[:, 1] % 2 + X[:, 2] > rng.normal(size=3000)
    nodes = model(categorical_features=[0, 1]).fit(X, y).nodes_
    copies = np.where(
        rng.random((16, 300, 5)) < 0.2, X[rng.integers(3000, size=(16, 300))], X[:300]
    )
    copies[:, 250:, :2] += rng.choice([0, 0.5, -7, 200, np.inf], (16, 50, 2))
    copies[:, :130] = np.nan  # Each of these reaches every leaf, and fills the stack.
    copies[rng.random(copies.shape) < 0.02] = np.nan
    alone = [nodes.predict(own) for own in copies]
    np.testing.assert_allclose(nodes.predict_copies(copies), alone, atol=1e-12)


def test_a_narrow_table_is_refused():
    with pytest.raises(EvenfoldError, match="read 4 columns"):
        converted(0)[0].predict(np.zeros((3, 2)))


@pytest.mark.parametrize(
    "damage",
    [
        {"roots": np.int32([])},
        {"roots": np.int32([1])},
        {"roots": np.int32([0, 0])},
        {"roots": np.int64([0])},
        {"column": np.int32([1, -1, -1, -1])},
        {"column": np.int32([-2, -1, -1, -1])},
        {"child": np.int32([0, 0, 1, 2])},
        {"child": np.int32([2, 0, 1, 2])},
        {"child": np.int32([1, 0, 1, 3])},
        {"branches": np.int32([2**31 - 1, 0, 0, 0])},
        {"threshold": np.zeros(3)},
        {"share": np.array([1, 1, 1, 1.0])},
        {"share": np.array([1, np.nan, 0, 1])},
        {"route_end": np.int32([4, 3, 3, 3])},
        {"routes": np.int32([[0, 0], [2, 1], [5, 3]])},
        {"routes": np.int32([[2, 0], [0, 1], [5, 2]])},
        {"routes": np.int32([[0], [2], [5]])},
        {"value": np.array([[1], [np.inf], [1]])},
        {"value": np.full((3, 1), 1e308)},
        {"value": np.ones(3)},
    ],
)
def test_damaged_arrays_are_refused(damage):
    with pytest.raises(EvenfoldError, match="damaged"):
        three_levels()._replace(**damage).check(1)


def test_the_layout_loads_without_scikit_learn():
    code = "import sys, evenfold.trees.nodes; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
