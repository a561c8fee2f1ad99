"""Imputations keep what the table would have shown had nothing been missing."""

import numpy as np
import pytest
from scipy.special import expit, softmax

from evenfold.stats import imputation
from evenfold.stats.imputation import ChainedEquations
from evenfold.stats.likelihood import maximize
from evenfold.stats.logistic import LogisticLikelihood


def draws(values, y, count=1, categories=(), **units):
    is_category = np.isin(np.arange(values.shape[1]), categories)
    equations = ChainedEquations(values.T, is_category, y[:, None] * 1.0, **units)
    completed = np.tile(values, (count, 1, 1))
    for seed, own in enumerate(completed):
        for column, imputed in equations.draw(np.random.default_rng(seed)).items():
            own[np.isnan(values[:, column]), column] = imputed
    return completed


def slopes(design, y):
    return maximize(LogisticLikelihood(design, y)).parameters[1:]


def test_a_useless_marker_does_not_stand_in_for_an_incomplete_predictor():
    rng = np.random.default_rng(0)
    values = rng.multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], 20_000)
    y = (rng.random(20_000) < expit(values[:, 0] - 2)) * 1
    values[rng.random(20_000) < expit(-values[:, 1] - y), 0] = np.nan
    assert slopes(np.nan_to_num(values), y)[1] > 0.15
    found = np.mean([slopes(each, y) for each in draws(values, y, 3)], axis=0)
    assert found == pytest.approx([1, 0], abs=0.07)


def test_a_long_table_needs_only_some_of_its_donors(monkeypatch):
    monkeypatch.setattr(imputation, "_EARLY_DONORS", (300, 300))
    monkeypatch.setattr(imputation, "_LAST_DONORS", (300, None))
    rng = np.random.default_rng(0)
    values = rng.multivariate_normal([0, 0, 0], 0.4 * np.eye(3) + 0.6, 30_000)
    y = (rng.random(30_000) < expit(values @ [1, -0.5, 0] - 2)) * 1
    whole = slopes(values, y)
    for column in (0, 1):
        values[rng.random(30_000) < expit(values[:, 2] + y - 1.5), column] = np.nan
    found = np.mean([slopes(each, y) for each in draws(values, y, 3)], axis=0)
    assert found == pytest.approx(whole, abs=0.07)


def test_a_skewed_measurement_gets_real_values_and_keeps_its_shape():
    rng = np.random.default_rng(0)
    other = rng.normal(size=5000)
    full = np.exp(other + 0.5 * rng.normal(size=5000)).round(1)
    gaps = rng.random(5000) < expit(other - 1)
    (found,) = draws(np.column_stack([np.where(gaps, np.nan, full), other]), other > 9)[..., 0]
    assert (found[~gaps] == full[~gaps]).all()
    assert set(found[gaps]) <= set(full[~gaps])
    shares = [0.1, 0.5, 0.9]
    assert np.quantile(found[gaps], shares) == pytest.approx(np.quantile(full[gaps], shares), 0.1)


def test_each_level_keeps_its_own_associations():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=12_000), rng.integers(2, size=12_000)
    risks = softmax(np.column_stack([0 * x, 1.5 * x, 1.5 * y - 1, -x - 1]), axis=1)
    level = (rng.random((12_000, 1)) > risks.cumsum(axis=1)).sum(axis=1)
    gaps = rng.random(12_000) < 0.4
    (found,) = draws(np.column_stack([np.where(gaps, np.nan, level), x]), y, categories=[0])[..., 0]
    for k in range(4):
        ours, real = (gaps & (codes == k) for codes in (found, level))
        assert ours.sum() == pytest.approx(real.sum(), rel=0.15)
        assert x[ours].mean() == pytest.approx(x[real].mean(), abs=0.12)
        assert y[ours].mean() == pytest.approx(y[real].mean(), abs=0.07)


def test_columns_that_go_missing_together_stay_as_correlated():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(3000, 1)) + 0.1 * rng.normal(size=(3000, 2))
    y = (rng.random(3000) < expit(2 * values[:, 0])) * 1
    full = values[:1000].copy()
    values[:1000] = np.nan
    found = draws(values, y)[0, :1000]
    assert np.corrcoef(found.T)[0, 1] > 0.98
    ours, real = (np.corrcoef(each[:, 0], y[:1000])[0, 1] for each in (found, full))
    assert ours == pytest.approx(real, abs=0.06)


@pytest.mark.parametrize("is_flag", [False, True])
def test_imputations_vary_as_much_as_the_few_observed_values_leave_open(is_flag):
    rng = np.random.default_rng(0)
    seen = np.arange(100) % 2.0 if is_flag else rng.normal(size=100)
    values = np.append(seen, np.full(900, np.nan))[:, None]
    means = draws(values, np.zeros(1000), 300, categories=[0] * is_flag).mean(axis=(1, 2))
    assert means.var() == pytest.approx(seen.var() * (1 / 100 - 1 / 1000), rel=0.25)


@pytest.fixture(scope="module")
def visits():
    """A constant trait and a steady measurement, at four visits whose outcomes vary."""
    rng = np.random.default_rng(0)
    patient = np.arange(6000) // 4
    trait, usual = rng.integers(3, size=6000)[patient], rng.normal(size=6000)[patient]
    full = np.column_stack([trait, usual + 0.3 * rng.normal(size=6000)])
    y = (rng.random(6000) < expit(usual + 0.7 * trait - 1.5)) * 1
    gaps = (rng.random((6000, 2)) < 0.3) | (rng.random((6000, 2)) < 0.15)[patient]
    return full, gaps, y, draws(np.where(gaps, np.nan, full), y, 4, [0], groups=patient)


def test_a_patients_trait_is_copied_or_drawn_once(visits):
    full, gaps, _, found = visits
    by_patient, is_known = found[..., 0].reshape(4, -1, 4), ~gaps[:, 0].reshape(-1, 4).all(axis=1)
    assert (np.ptp(by_patient, axis=2) == 0).all()
    assert (by_patient[:, is_known, 0] == full[::4, 0][is_known]).all()
    assert np.ptp(by_patient[:, ~is_known, 0], axis=0).mean() > 0.5


def test_a_patients_measurement_follows_their_other_visits_and_keeps_its_ratio(visits):
    full, gaps, y, found = visits
    is_known, by_patient = ~gaps[:, 1].reshape(-1, 4).all(axis=1), found[0, :, 1].reshape(-1, 4)
    for own in (by_patient[is_known], by_patient[~is_known]):
        assert own.var(axis=1, ddof=1).mean() < 0.2
        assert own.var() == pytest.approx(1.09, abs=0.2)
    assert np.mean([slopes(each, y) for each in found], axis=0) == pytest.approx(
        slopes(full, y), abs=0.05
    )
