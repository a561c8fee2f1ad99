"""The models of hazards, against known truths."""

import numpy as np
import pytest
from censoring_support import aalen_johansen, outcome_of, tied

from evenfold.learners.hazards import additive_hazards, forest_hazards
from evenfold.learners.hazards.update import revise_hazards
from evenfold.model.predictor import Member, Predictor
from evenfold.model.steps import chain
from evenfold.model.update import Method
from evenfold.simulate.follow_up import HORIZON, followed_cohort


def fit(learner, values, outcome, **options):
    return learner(
        values, np.zeros(values.shape[1], bool), outcome, np.arange(len(values)), 0, **options
    )


@pytest.mark.parametrize("learner", [additive_hazards, forest_hazards])
def test_with_nothing_to_learn_the_risk_is_kaplan_meiers_despite_ties_and_zeros(learner):
    time, status, _ = tied(0, 600)
    status, values = status.clip(0, 1), np.ones((600, 1))
    risks = fit(learner, values, outcome_of(status, time, 6))(values[:1])
    within = 1e-9 if learner is additive_hazards else 0.01
    assert risks[0, 1] == pytest.approx(aalen_johansen(time, status, 6), abs=within)


@pytest.mark.parametrize("censoring", ["dropout", "entry"])
@pytest.mark.parametrize(("learner", "error"), [(additive_hazards, 0.02), (forest_hazards, 0.07)])
def test_risks_are_right_whatever_predicts_censoring(learner, error, censoring):
    table, truth, _ = followed_cohort(8000, censoring=censoring)
    values = table.iloc[:, :6].to_numpy(float)
    risks = fit(learner, values, outcome_of(table["status"], table["time"], HORIZON))(values)
    assert risks.sum(axis=1) == pytest.approx(1)
    assert risks[:, 1].mean() == pytest.approx(truth.mean(), abs=0.015)
    assert np.abs(risks[:, 1] - truth).mean() < error


def test_hazard_ratios_and_intervals_hold_the_truth():
    table, truth, _ = followed_cohort(8000)
    values = table.iloc[:, :4].to_numpy(float)
    outcome = outcome_of(table["status"], table["time"], HORIZON)
    hazards = fit(additive_hazards, values, outcome, curves=False, tolerance=0)
    event, competing = (score.equation.coefficients[1:, 0] for score in hazards.scores)
    assert event == pytest.approx([0.7, 0.03, 0.5, -0.4], rel=0.2)
    assert competing[1] == pytest.approx(0.06, rel=0.1)
    _, low, high = (part[:, 1] for part in hazards.interval(values))
    assert np.mean((low < truth) & (truth < high)) > 0.9
    assert np.median(high - low) < 0.08


def exposed_cohort(lasts, rows=3000, end=3):
    """Return a flag that triples the hazard, for ever or only until the horizon of 1."""
    rng = np.random.default_rng(0)
    exposed = (rng.random(rows) < 0.3) * 1.0
    early, late = (rng.exponential(18 / 3 ** (exposed * acts)) for acts in (True, lasts))
    time = np.where(early <= 1, early, 1 + late)
    return exposed[:, None], outcome_of((time <= end) * 1, time.clip(max=end), 1)


@pytest.mark.parametrize("learner", ["forest", Method.SLOPE, Method.REFIT])
def test_an_effect_that_ends_at_the_horizon_is_not_diluted(learner):
    values, outcome = exposed_cohort(lasts=False, rows=20_000)
    if learner == "forest":
        found = fit(forest_hazards, values, outcome)
    else:
        old = Predictor((Member("", 1.0, chain(), fit(additive_hazards, *exposed_cohort(True))),))
        found = revise_hazards(old, learner, values, outcome, np.arange(len(values))).predictor
    observed = [np.mean(outcome.time[values[:, 0] == flag] <= 1) for flag in (0, 1)]
    assert found(np.array([[0.0], [1]]))[:, 1] == pytest.approx(observed, rel=0.03)


@pytest.mark.parametrize("lasts", [True, False])
def test_events_after_the_horizon_are_learned_from_only_while_the_effects_last(lasts):
    patients = np.array([[0.0], [1]])
    whole, censored = (
        fit(additive_hazards, *exposed_cohort(lasts, end=end)) for end in (3, 1.0001)
    )
    widths = [np.diff(np.array(h.interval(patients))[1:, 1, 1]).item() for h in (whole, censored)]
    assert (widths[0] < 0.95 * widths[1]) == lasts
    assert lasts or whole(patients) == pytest.approx(censored(patients), rel=1e-3)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_an_effect_that_reverses_is_given_a_change():
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.normal(size=4000), rng.random(4000) < 0.5])
    early, late = (rng.exponential(np.exp(sign * (values[:, 1] - 0.5))) for sign in (-1, 1))
    time = np.where(early < 0.6, early, 0.6 + late)
    hazards = fit(additive_hazards, values, outcome_of(np.ones(4000, int), time, 2))
    main, change = (score for score in hazards.scores if score.cause == 1)
    assert change.equation.columns == [1]
    patients = np.array([[0.0, 0], [0, 1]])
    average, turn = (np.diff(s.equation.scores(patients)[:, 0]).item() for s in (main, change))
    cut, flag = hazards.periods.ends[change.multiplier < 0][-1], values[:, 1].astype(int)
    logs = []
    for start, end in (0, cut), (cut, 4):
        events = np.bincount(flag, (start < time) & (time <= end))
        rates = events / np.bincount(flag, time.clip(start, end) - start)
        logs.append(np.log(rates[1] / rates[0]))
    assert turn == pytest.approx(logs[1] - logs[0], rel=0.05)
    # The average effect is too small to keep, which moves both sides alike.
    assert average + turn * change.multiplier[[0, -1]] == pytest.approx(logs, abs=0.15)
    observed = [np.mean(time[values[:, 1] == flag] <= 2) for flag in (0, 1)]
    assert hazards(patients)[:, 1] == pytest.approx(observed, abs=0.02)
