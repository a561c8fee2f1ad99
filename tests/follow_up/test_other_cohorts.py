"""A model of follow-up, validated and updated on a cohort with other hazards."""

import numpy as np
import pytest
from censoring_support import aalen_johansen

from evenfold import EvenfoldError, load_model, run_study, update_model, validate_model
from evenfold.simulate.follow_up import followed_cohort


def cohort(rows, seed, pace=1.0):
    table = followed_cohort(rows, censoring="random", seed=seed).table
    table["time"] = np.ceil(table["time"] / pace).astype(int)
    return table[["marker", "age", "smoker", "time", "status"]]


def developed(model):
    options = {"time": "time", "horizon": [48, 24], "positive": 1, "folds": 2, "repeats": 1}
    return run_study(cohort(1000, 0), "status", models=model, **options).model


def observed(table, by):
    return aalen_johansen(table["time"].to_numpy(), table["status"].to_numpy(), by)


@pytest.fixture(scope="module")
def model():
    return developed("linear")


SICKER = cohort(1500, 1, pace=1.8)


def test_validation_is_against_the_observed_incidence(model):
    found = validate_model(model, SICKER.rename(columns={"time": "fu"}), time="fu")
    expected = model.predict_proba(SICKER)[:, 1].mean()
    assert found.summary["observed_risk"] == pytest.approx(observed(SICKER, 48))
    assert found.estimate["observed_expected"].value == pytest.approx(
        observed(SICKER, 48) / expected
    )
    assert "miscalibrated" in {notice.code for notice in found.findings}
    lost = (SICKER["status"] == 0) & (SICKER["time"] < 48)
    assert found.predictions["observed"].isna().equals(lost)
    with pytest.raises(EvenfoldError, match="lacks 'time'"):
        validate_model(model, SICKER.drop(columns="time"))


def assert_is_calibrated(model, table):
    risks = model.predict_table(table)
    for horizon in (48, 24):
        assert risks[f"p_1_by_{horizon}"].mean() == pytest.approx(
            observed(table, horizon), abs=0.015
        )


@pytest.mark.parametrize("method", ["intercept", "slope", "refit"])
def test_an_update_mends_every_horizon(model, method, tmp_path):
    found = update_model(model, SICKER, method=method)
    found.save(tmp_path)
    assert_is_calibrated(load_model(tmp_path / "model.evenfold"), SICKER)
    assert found.difference["log_loss"].high < 0


def test_a_slope_and_a_refit_find_effects_that_differ(model):
    def coefficients(table, method):
        revised = update_model(model, table, method=method, accept="*")
        return revised.model.predictor.hazards.scores[0].equation.coefficients[1:, 0]

    old = model.predictor.hazards.scores[0].equation.coefficients[1:, 0]
    stretched = SICKER.assign(marker=2 * SICKER["marker"], age=2 * SICKER["age"] - 62)
    assert coefficients(stretched, "slope") / old == pytest.approx(0.55, abs=0.12)
    flipped = SICKER.assign(smoker=1 - SICKER["smoker"])
    assert coefficients(flipped, "refit")[2] == pytest.approx(-0.5, abs=0.25)


def test_a_forest_gets_a_new_baseline_only():
    forest = developed("forest")
    assert_is_calibrated(update_model(forest, SICKER).model, SICKER)
    with pytest.raises(EvenfoldError, match="Only the baseline"):
        update_model(forest, SICKER, method="slope")
