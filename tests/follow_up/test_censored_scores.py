"""Weights, observed risks and scores under censoring, against naive computations."""

import numpy as np
import pytest
from censoring_support import aalen_johansen, outcome_of, tied

from evenfold.metrics import EVERY_METRIC, Predictions, Tally
from evenfold.metrics.draws import draw_units
from evenfold.simulate.follow_up import HORIZON, followed_cohort


def tally_of(outcome, risk, draws=None):
    risks = np.column_stack([0.7 * (1 - risk), risk, 0.3 * (1 - risk)])
    return Tally(Predictions.of_one_model(outcome, risks, (risk >= 0.3).astype(int)), draws)


def uncensored_before(time, status, when):
    chance = 1.0
    for now in range(when):
        censored = np.sum((time == now) & (status == 0))
        chance *= 1 - censored / (np.sum(time > now) + censored)
    return chance


@pytest.mark.parametrize("seed", range(3))
def test_scores_match_their_definitions_with_ties_and_competing_events(seed):
    time, status, risk = tied(seed)
    outcome, horizon = outcome_of(status, time, 6), 6
    chance = np.array([uncensored_before(time, status, min(t, horizon)) for t in time])
    weight = ((status > 0) | (time >= horizon)) / chance
    case, observed = (status == 1) & (time <= horizon), aalen_johansen(time, status, horizon)
    higher = (risk[:, None] > risk) + (risk[:, None] == risk) / 2
    pairs = np.outer(weight * case, weight * ~case)
    later = (time > time[:, None]) | ((time == time[:, None]) & (status == 0))
    earlier = (status == 2) & (time <= time[:, None])
    ordered = (weight * case)[:, None] * (later / chance[:, None] + earlier * weight)
    brier, flagged = np.mean(weight * (case - risk) ** 2), risk >= 0.3
    expected = {
        "auroc": (pairs * higher).sum() / pairs.sum(),
        "concordance": (ordered * higher).sum() / ordered.sum(),
        "brier": brier,
        "scaled_brier": 1 - brier / (observed * (1 - observed)),
        "log_loss": -np.mean(weight * np.log(np.where(case, risk, 1 - risk))),
        "observed_expected": observed / risk.mean(),
        "sensitivity": weight @ (case & flagged) / (weight @ case),
        "precision": weight @ (case & flagged) / (weight @ flagged),
        "accuracy": np.mean(weight * (case == flagged)),
    }
    tally = tally_of(outcome, risk)
    assert {name: EVERY_METRIC[name](tally)[0] for name in expected} == pytest.approx(expected)
    assert outcome.prevalence[1] == pytest.approx(observed)
    by = np.array([0, 3, 6, 20])
    known = [aalen_johansen(time, status, each) for each in by[:-1]]
    found = outcome.life_table.incidence(status == 1, by)
    assert found == pytest.approx([*known, np.nan], nan_ok=True)


def test_a_draws_concordance_is_that_of_its_patients():
    time, _, risk = tied(0)
    status, draws = 1 + np.arange(150) % 2, draw_units(150, 0)
    found = EVERY_METRIC["concordance"](tally_of(outcome_of(status, time, 6), risk, draws))
    for draw in (1, 1000):
        rows = np.repeat(np.arange(150), draws[:, draw])
        again = tally_of(outcome_of(status[rows], time[rows], 6), risk[rows])
        assert found[draw] == pytest.approx(EVERY_METRIC["concordance"](again)[0])


def test_the_censored_are_not_counted_as_evidence():
    time, status, risk = tied(0)
    rows = tally_of(outcome_of(status, time, 6), risk).predictions
    assert rows.patients(np.ones(150, bool)) == np.sum((status > 0) | (time >= 6))


def test_recognising_late_entrants_earns_nothing():
    table = followed_cohort(3000, censoring="entry").table
    plain = outcome_of(table["status"], table["time"], HORIZON)
    allowed = outcome_of(
        table["status"], table["time"], HORIZON, year=table["year"], a=table["lab_a"]
    )
    risk = (table["year"].to_numpy() - 2009) / 10
    assert EVERY_METRIC["auroc"](tally_of(plain, risk))[0] > 0.6
    assert EVERY_METRIC["auroc"](tally_of(allowed, risk))[0] == pytest.approx(0.5, abs=0.04)
    assert allowed.censoring.strata.columns == ("year",)
    assert not allowed.weights[table["year"] > 2014].any()


def test_weights_allow_for_dropout_of_the_ill():
    table, risk, had_event = followed_cohort(30_000)
    plain = outcome_of(table["status"], table["time"], HORIZON)
    allowed = outcome_of(table["status"], table["time"], HORIZON, marker=table["marker"])
    assert plain.prevalence[1] < had_event.mean() - 0.015
    assert EVERY_METRIC["observed_expected"](tally_of(allowed, risk))[0] == pytest.approx(
        1, abs=0.03
    )


def test_weights_are_learned_from_their_own_rows_and_from_each_once():
    table = followed_cohort(1200).table
    own, kept = np.arange(600), table.copy()
    table.loc[600:, ["status", "time", "marker"]] = 0, 1.0, 9.0
    first, second = (
        outcome_of(t["status"], t["time"], HORIZON, marker=t["marker"]) for t in (table, kept)
    )
    assert first.take(own).censoring.strata.columns == ("marker",)
    np.testing.assert_array_equal(first.take(own).weights, second.take(own).weights)
    np.testing.assert_array_equal(
        first.take(np.tile(own, 2)).weights[:600], first.take(own).weights
    )
