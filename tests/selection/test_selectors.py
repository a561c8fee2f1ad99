import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks

from evenfold.errors import EvenfoldError, FallbackWarning
from evenfold.selection import (
    SELECTORS,
    ForestImportanceSelector,
    MissingShareSelector,
    PearsonSelector,
    VarianceSelector,
)


def cohort(rows=300):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=rows)
    kg = 70 + 15 * y + rng.normal(0, 8, rows)
    return pd.DataFrame(
        {
            "noise": rng.normal(size=rows),
            "lb": 2.2 * kg + rng.normal(0, 4, rows),
            "kg": kg,
            "ward": np.where(y * rng.random(rows) > 0.5, "icu", rng.choice(["a", "z"], rows)),
            "constant": 0.1,
            "rare": np.where(rng.random(rows) < 0.7, np.nan, rng.normal(size=rows)),
            "empty": np.nan,
        },
        index=np.arange(rows)[::-1],
    ), y


@pytest.mark.filterwarnings("ignore:No column passed")
@parametrize_with_checks([kind() for kind in SELECTORS.values()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", SELECTORS.values())
def test_the_container_and_its_cells_are_kept(kind):
    X, y = cohort()
    selector = kind().fit(X, y)
    names = list(selector.get_feature_names_out())
    assert "ward" in names
    assert "empty" not in names
    pd.testing.assert_frame_equal(selector.transform(X), X[names])
    assert selector.transform(pl.from_pandas(X)).equals(pl.from_pandas(X[names]))
    numbers = sparse.coo_array(X[["noise", "kg"]].to_numpy())
    assert sparse.issparse(kind().fit_transform(numbers, y))


@pytest.mark.parametrize("kind", SELECTORS.values())
def test_one_column_is_always_kept(kind):
    with pytest.warns(FallbackWarning, match="No column passed"):
        selector = kind().fit(np.full((10, 3), np.nan), np.arange(10) % 2)
    assert selector.get_support().sum() == len(selector.fallbacks_) == 1


def test_pearson_ranks_and_drops_repeats():
    X, y = cohort()
    selector = PearsonSelector().fit(X, y)
    flags = X.assign(ward=X["ward"] == "icu", rare=X["rare"].fillna(X["rare"].mean()))
    varied = ["noise", "lb", "kg", "ward", "rare"]
    expected = [abs(np.corrcoef(flags[name], y)[0, 1]) if name in varied else 0 for name in X]
    np.testing.assert_allclose(selector.correlations_, expected, atol=1e-9)
    assert selector.ranking_[1:4].tolist() == [2, 1, 3]

    def kept(**settings):
        return list(PearsonSelector(**settings).fit_transform(X, y))

    assert kept() == ["noise", "kg", "ward", "rare"]
    assert kept(threshold=1) == varied
    assert kept(min_correlation=0.2) == kept(max_features=2) == ["kg", "ward"]


def test_pearson_agrees_with_a_plain_loop_on_many_columns():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(80, 5)) @ rng.normal(size=(5, 600)), rng.integers(2, size=80)
    r = np.abs(np.corrcoef(X.T, y))
    kept = []
    for column in np.argsort(-r[-1, :-1]):
        if (r[column, kept] <= 0.9).all():
            kept.append(column)
    assert PearsonSelector().fit(X + 1e6, y).get_support(indices=True).tolist() == sorted(kept)


def test_one_versus_rest_finds_the_middle_class():
    y = np.arange(90) % 3
    X = np.column_stack([y == 1, y])
    assert PearsonSelector().fit(X, y).correlations_[0] == 1
    assert PearsonSelector(labels="integer").fit(X, y).correlations_.tolist() == [0, 1]


def test_variance_leaves_gaps_out_and_reads_two_levels_as_a_flag():
    X, _ = cohort()
    X["ward"] = X["ward"].replace("z", "a")
    selector = VarianceSelector().fit(X)
    expected = X.assign(ward=(X["ward"] == "a") * 1.0).var(ddof=0).fillna(0)
    np.testing.assert_allclose(selector.variances_, expected, atol=1e-12)
    assert list(selector.transform(X)) == ["noise", "lb", "kg", "ward", "rare"]
    assert list(VarianceSelector(5).fit_transform(X)) == ["lb", "kg"]


def test_a_column_exactly_half_missing_is_kept():
    X = pd.DataFrame({"half": ["a", "b", None, None], "more": [1, None, None, None]})
    assert list(MissingShareSelector().fit_transform(X)) == ["half"]


@pytest.mark.parametrize("importance", ["gini", "permutation"])
def test_the_forest_keeps_the_fewest_columns_that_hold_the_share(importance):
    selector = ForestImportanceSelector(0.7, importance=importance, random_state=0).fit(*cohort())
    amounts = np.maximum(selector.importances_, 0)
    held = amounts[selector.support_] / amounts.sum()
    assert held.sum() - held.min() < 0.7 <= held.sum()
    assert set(selector.get_feature_names_out()) <= {"kg", "lb", "ward"}


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (PearsonSelector, {"threshold": 90}),
        (PearsonSelector, {"labels": "ordinal"}),
        (VarianceSelector, {"threshold": -1}),
        (MissingShareSelector, {"threshold": 50}),
        (ForestImportanceSelector, {"share": 0}),
    ],
)
def test_a_bad_setting_is_named(kind, settings):
    with pytest.raises(EvenfoldError, match=next(iter(settings))):
        kind(**settings).fit(*cohort())


@pytest.mark.parametrize("rows", [1, 2, 7, 256, 70_001])
def test_missing_shares_are_exact_at_any_length(rows):
    X = np.where(np.random.default_rng(rows).random((rows, 4)) < [0, 0.1, 0.9, 1], np.nan, 1.5)
    shares = MissingShareSelector().fit(X).missing_shares_
    np.testing.assert_array_equal(shares, np.isnan(X).mean(axis=0))


@pytest.mark.parametrize("selector", SELECTORS.values())
def test_a_matrix_is_read_like_a_frame_and_left_alone(selector):
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=90), rng.integers(-1, 2, 90), rng.choice([-1, 1], (90, 2))]
    X[3, :3], X[-1, 3] = np.nan, 0.5
    X.flags.writeable = False
    y = np.arange(90) % 2
    schema = selector().fit(X, y).schema_
    assert [column.kind for column in schema.columns] == ["numeric", "count", "flag", "numeric"]
    assert schema == selector().fit(pd.DataFrame(X, columns=schema.names), y).schema_
