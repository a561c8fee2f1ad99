"""The imputer on its own: what it draws, and what it keeps of its patients."""

from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from evenfold.model.imputation.fit_imputer import LARGEST_BLOCK, fit_imputer
from evenfold.model.imputation.normal import conditionals
from evenfold.trees import RandomForestClassifier

IS_CATEGORY = np.array([False] * 5 + [True])


def mixed(rows, seed=0):
    """Simulate a weight, a skewed value, a count, a heap of zeros, a flag and a category."""
    rng = np.random.default_rng(seed)
    z = 0.8 * rng.normal(size=(rows, 1)) + 0.6 * rng.normal(size=(rows, 6))
    return np.column_stack(
        [
            (75 + 12 * z[:, 0]).round(1),
            np.exp(z[:, 1]).round(2),
            np.digitize(z[:, 2], [-0.5, 0.5, 1.2, 2]),
            (20 * z[:, 3].clip(0)).round(),
            1 + (z[:, 4] > 1),
            np.array([2, 0, 3, 1])[np.digitize(z[:, 5], [-0.7, 0.2, 1.3])],
        ]
    )


def fitted(values, is_category=None, patient=None, informative=None):
    is_category = np.zeros(values.shape[1], bool) if is_category is None else is_category
    patient = np.arange(len(values)) if patient is None else patient
    return fit_imputer(values, is_category, patient, informative)


def without(values, columns, rows=slice(None)):
    values = values.copy()
    values[rows, columns] = np.nan
    return values


def numbers(imputer):
    def flat(part):
        return (
            [x for own in part for x in flat(own)]
            if isinstance(part, tuple)
            else np.ravel(part).tolist()
        )

    return flat(astuple(imputer))


def test_conditionals_are_those_of_the_covariance_for_every_pattern():
    rng = np.random.default_rng(0)
    root = rng.normal(size=(2, 5, 5))
    covariance = root @ root.mT + np.eye(5)
    gaps = (np.arange(32)[:, None] >> np.arange(5) & 1).astype(bool)
    scores, checked = np.where(gaps, np.nan, rng.normal(size=(2, 32, 5))), 0
    for found in conditionals(scores, np.linalg.inv(covariance)):
        for row, block, m, mean, own in zip(*found, strict=True):
            k, whole = np.flatnonzero(~gaps[row]), covariance[block]
            slopes = whole[np.ix_(m, k)] @ np.linalg.inv(whole[np.ix_(k, k)])
            assert mean == pytest.approx(slopes @ scores[block, row, k])
            assert own.T @ own == pytest.approx(whole[np.ix_(m, m)] - slopes @ whole[np.ix_(k, m)])
            checked += 1
    assert checked == 2 * 31


@pytest.mark.parametrize("column", range(6))
def test_a_forest_cannot_tell_drawn_values_from_real_ones(column):
    imputer, values = fitted(mixed(3000), IS_CATEGORY), mixed(3000, seed=1)
    is_drawn = np.arange(3000) % 2 == 0
    filled = imputer.filled(without(values, column, is_drawn), np.random.default_rng(0))[0]
    np.testing.assert_array_equal(filled[~is_drawn], values[~is_drawn])
    forest = RandomForestClassifier(30, min_samples_leaf=5, random_state=0)
    told = forest.fit(filled[:2000], is_drawn[:2000]).predict_proba(filled[2000:])[:, 1]
    assert roc_auc_score(is_drawn[2000:], told) < 0.56
    if column in (2, 4, 5):
        assert set(filled[:, column]) == set(values[:, column])


def test_values_that_are_missing_together_are_drawn_together():
    values = mixed(4000)
    drawn = fitted(values, IS_CATEGORY).filled(values * np.nan, np.random.default_rng(0))[0]
    for each in (values, drawn):
        each[:, 1], each[:, 5] = np.log(each[:, 1]), each[:, 5] == 1
    kept = np.corrcoef(drawn.T)[0] / np.corrcoef(values.T)[0]
    assert kept[1] == pytest.approx(1, abs=0.05)
    assert ((kept > 0.6) & (kept < 1.1)).all()  # Few values keep less of their correlation.
    assert drawn.mean(axis=0) == pytest.approx(values.mean(axis=0), rel=0.05, abs=0.05)


def test_values_missing_at_random_are_not_taken_to_be_like_the_known_ones():
    values = mixed(5000)
    gaps = np.random.default_rng(1).random(5000) < np.where(values[:, 1] > 1, 0.7, 0.1)
    damaged = without(values, 0, gaps)
    means = fitted(damaged, IS_CATEGORY).mean_of(lambda rows: rows, damaged)
    assert values[gaps, 0].mean() - values[~gaps, 0].mean() > 7
    assert means[gaps, 0].mean() == pytest.approx(values[gaps, 0].mean(), abs=0.6)


def test_a_wide_table_keeps_each_column_with_its_partner():
    rng = np.random.default_rng(0)
    half = rng.normal(size=(150, 60))
    values = np.hstack([half, half + 0.3 * rng.normal(size=half.shape)])
    imputer = fitted(values)
    assert imputer.blocks.shape[1] <= LARGEST_BLOCK
    new = np.tile(rng.normal(size=(100, 60)), 2)
    means = imputer.mean_of(lambda rows: rows, without(new, slice(60)))
    assert np.mean((means - new)[:, :60] ** 2) < 0.15


def test_a_level_that_training_never_met_is_kept_and_counts_as_the_commonest():
    values = mixed(500)
    imputer, rows = fitted(values, IS_CATEGORY), without(values[[0, 0]], 0)
    rows[:, 5] = 9, np.bincount(values[:, 5].astype(int)).argmax()
    means = imputer.mean_of(lambda own: own, rows)
    assert means[0].tolist() == [*means[1, :5], 9]


def test_a_rows_imputations_depend_on_no_other_row():
    imputer, new = fitted(mixed(500), IS_CATEGORY), mixed(40, seed=1)
    new[np.random.default_rng(0).random(new.shape) < 0.4] = np.nan
    alone = [imputer.mean_of(np.square, row[None]) for row in new]
    np.testing.assert_allclose(imputer.mean_of(np.square, new), np.vstack(alone), rtol=1e-14)


@pytest.mark.parametrize(("patients", "kept"), [(4, ()), (5, (0,))])
def test_a_column_stays_missing_only_if_asked_and_enough_patients_lacked_it(patients, kept):
    patient = np.arange(600) // 3
    values = without(mixed(600), slice(2), patient < patients)
    imputer = fitted(values, IS_CATEGORY, patient, np.arange(6) == 0)
    filled = imputer.filled(values, np.random.default_rng(0))[0]
    assert tuple(np.flatnonzero(np.isnan(filled).any(axis=0))) == imputer.informative == kept


@settings(max_examples=40)
@given(
    st.integers(0, 10**6),
    st.integers(3, 300),
    st.integers(0, 3),
    st.sampled_from([1, 4]),
    st.sampled_from([-1e6, -3.0, 0.5, 1e6]),
)
def test_moving_the_four_most_extreme_patients_outwards_changes_nothing(
    seed, patients, column, visits, by
):
    each = mixed(patients, seed)
    further = each.copy()
    further[np.argsort(-by * each[:, column])[:4], column] += by
    patient = np.arange(patients).repeat(visits)
    before, after = (fitted(values[patient], IS_CATEGORY, patient) for values in (each, further))
    assert numbers(after) == numbers(before)


@pytest.mark.parametrize("is_category", [False, True])
def test_a_value_of_one_to_four_patients_leaves_no_trace(is_category):
    def kept(patients):
        patient = np.arange(600) // 3
        values = np.column_stack([mixed(200)[patient, :2], patient < patients])
        imputer = fitted(values, np.array([False, False, is_category]), patient)
        return numbers(imputer)

    assert kept(1) == kept(2) == kept(3) == kept(4) != kept(5)


def test_two_flags_that_few_patients_share_are_not_linked():
    def precision(shared):
        patient = np.arange(300)
        flags = np.column_stack([patient < 10, (patient >= 10 - shared) & (patient < 20 - shared)])
        return fitted(flags.astype(float)).precision[0, 0, 1]

    assert precision(4) == precision(1) == 0 > precision(5)


@pytest.mark.parametrize("rows", [1, 9, 60])
def test_degenerate_columns_are_all_filled(rows):
    rng = np.random.default_rng(0)
    x, empty = rng.normal(size=rows), np.full(rows, np.nan)
    columns = [x, x, -x, 0 * x + 7, empty, 1e150 * x, 1e-150 * x, 1.7e9 + 1e7 * x]
    values = np.column_stack([*columns, empty, np.arange(rows), np.arange(rows) % 12])
    imputer = fitted(values, np.arange(11) >= 8)
    filled = imputer.filled(np.full((50, 11), np.nan), rng)[0]
    assert np.isfinite(filled).all()
    if rows == 60:
        assert (filled[:, 3] == 7).all()
        assert (np.abs(np.corrcoef(filled[:, [0, 1, 2, 5, 6, 7]].T)) > 0.9).all()
