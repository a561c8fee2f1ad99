"""Sampling weights and a stated prevalence: the figures are the population's."""

import numpy as np
import pandas as pd
import pytest
from ratios_support import FOLLOW_UP, PREDICTORS, admissions, in_r, per_unit
from scipy.special import expit
from sklearn.metrics import brier_score_loss, roc_auc_score
from support import clinic, finding, prose

from evenfold import EvenfoldError, check_table, load_study, run_study, update_model, validate_model
from evenfold.model.export.about import description
from evenfold.model.imputation.fit_imputer import fit_imputer

QUICK = {"samplers": "none", "folds": 2, "repeats": 1}
TIMED = {"time": "years", "horizon": 1}


def population(rows=100_000, seed=1):
    """Simulate a rare outcome, as a class and as an event within a year, with the true risk."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"age": rng.normal(60, 10, rows).round(), "flag": rng.random(rows) < 0.3})
    risk = expit(0.07 * (frame["age"] - 60) + 0.8 * frame["flag"] - 2.9)
    event, lost = rng.exponential(1 / -np.log1p(-risk)), rng.uniform(0.3, 3, rows)
    years = np.minimum(event, lost).round(3) + 0.001
    return frame.assign(risk=risk, ill=(event < 1) * 1, died=(event < lost) * 1, years=years)


POPULATION = population()


def cases_and_controls(target, seed=0, each=500):
    rng, is_case = np.random.default_rng(seed), POPULATION[target] == 1
    chance = np.where(is_case, each / is_case.sum(), each / (~is_case).sum())
    return POPULATION.assign(w=1 / chance)[rng.random(len(chance)) < chance].reset_index(drop=True)


def study(sample, target, **options):
    named = [options[role] for role in ("weights", "time", "patient") if role in options]
    return run_study(sample[["age", "flag", *named, target]], target, **QUICK | options)


def risks_of(model, table):
    return model.predict_proba(table, accept="*")[:, model.endpoint.positive]


@pytest.mark.filterwarnings("ignore::evenfold.EvenfoldWarning")
@pytest.mark.parametrize("how", ["weights", "prevalence"])
@pytest.mark.parametrize(
    ("target", "model"),
    [
        *(("ill", name) for name in ("additive", "plain", "logistic", "bart", "forest", "knn")),
        *(("died", name) for name in ("additive", "plain", "forest")),
    ],
)
def test_cases_and_controls_give_the_populations_risks(target, model, how):
    stated = {"weights": "w"} if how == "weights" else {"prevalence": POPULATION["ill"].mean()}
    options = stated | {"models": model} | (TIMED if target == "died" else {})
    result, new = study(cases_and_controls(target), target, **options), POPULATION[:4000]
    risks, true = risks_of(result.model, new), new["risk"]
    assert risks.mean() == pytest.approx(true.mean(), abs=0.01)
    assert np.abs(risks - true).mean() < (0.012 if result.model.predictor.regression else 0.03)
    assert result.model.threshold == pytest.approx(true.mean(), abs=0.01)
    assert finding(result, "even_classes") is None


def test_a_sampler_and_class_weights_are_calibrated_to_the_population():
    sample = cases_and_controls("ill")
    result = study(sample, "ill", weights="w", models="linear", samplers="smote,class-weight")
    assert len(result.scores) == 3
    np.testing.assert_allclose(result.scores["observed_expected"], 1, atol=0.1)


@pytest.fixture(scope="module")
def weighted():
    sample = cases_and_controls("ill")
    return sample, study(sample, "ill", weights="w", models="linear", subgroup="flag")


def test_every_score_is_weighted(weighted):
    sample, trained = weighted
    sample = cases_and_controls("ill", seed=1)
    result = validate_model(trained, sample.drop(columns="died"), weights="w", subgroup="flag")
    y, w, risk = sample["ill"], sample["w"], risks_of(trained.model, sample)
    flagged = risk >= trained.model.threshold
    expected = {
        "auroc": roc_auc_score(y, risk, sample_weight=w),
        "brier": brier_score_loss(y, risk, sample_weight=w),
        "observed_expected": (w @ y) / (w @ risk),
        "precision": np.average(y[flagged], weights=w[flagged]),
        "specificity": np.average(~flagged[y == 0], weights=w[y == 0]),
    }
    assert {name: result.estimate[name].value for name in expected} == pytest.approx(expected)
    own = sample["flag"]
    group = result.summary["subgroups"][-1]
    assert group["observed"] == pytest.approx(np.average(y[own], weights=w[own]))
    assert group["expected"] == pytest.approx(np.average(risk[own], weights=w[own]))
    assert (group["rows"], group["events"]) == (own.sum(), y[own].sum())
    np.testing.assert_allclose(result.predictions["weight"], w / w.mean())


@pytest.mark.parametrize("target", ["ill", "died"])
def test_whole_weights_score_as_repeated_rows(target):
    options = {"models": "plain"} | (TIMED if target == "died" else {})
    model, sample = study(POPULATION[:3000], target, **options).model, POPULATION[3000:5000]
    sample = sample.assign(w=1 + np.arange(2000) % 3 * (1 + (sample["ill"] == 0)))
    sample = sample[["age", "flag", target, "w", *["years"] * (target == "died")]]
    rows = sample.loc[sample.index.repeat(sample["w"])].drop(columns="w").reset_index(names="id")
    one, other = (
        validate_model(model, sample, weights="w"),
        validate_model(model, rows, patient="id"),
    )
    for name in one.estimate.keys() - {"calibration_error"}:
        assert one.estimate[name].value == pytest.approx(other.estimate[name].value), name
    for name in ("brier", "observed_expected", "calibration_slope"):
        np.testing.assert_allclose(one.estimate[name], other.estimate[name], rtol=1e-6)


@pytest.mark.filterwarnings("ignore::evenfold.EvenfoldWarning")
@pytest.mark.parametrize(
    ("model", "target", "tolerance"),
    [
        *((name, "ill", 1e-3) for name in ("plain", "additive", "linear", "logistic")),
        ("plain", "died", 1e-3),
        ("additive", "died", 0.01),
    ],
)
def test_whole_weights_give_the_model_of_repeated_rows(model, target, tolerance):
    sample = cases_and_controls(target, each=200)
    sample["w"] = np.where(sample[target], 1, 4) + np.arange(len(sample)) % 2
    rows = sample.loc[sample.index.repeat(sample["w"])].reset_index(names="id")
    options = {"models": model} | (TIMED if target == "died" else {})
    one, other = (
        study(sample, target, weights="w", **options),
        study(rows, target, patient="id", **options),
    )
    found, expected = (np.array(r.model.predict_interval(sample)) for r in (one, other))
    np.testing.assert_allclose(found[0], expected[0], atol=tolerance)
    np.testing.assert_allclose(found[1:], expected[1:], atol=3 * tolerance)
    assert one.model.threshold == pytest.approx(other.model.threshold)
    assert one.summary["patients"] == other.summary["patients"] == len(sample)


def test_the_scale_of_the_weights_changes_nothing(weighted):
    sample, result = weighted
    again = study(sample.assign(w=sample["w"] / 7000), "ill", weights="w", models="linear")
    np.testing.assert_allclose(
        list(again.estimate.values()), list(result.estimate.values()), atol=1e-6
    )


def test_the_cohort_table_is_weighted_and_counts_patients(weighted):
    sample, result = weighted
    data = result.tables["cohort"].data.query("group == 'All'").set_index("predictor")
    assert data.loc["flag", "count"] == sample["flag"].sum()
    assert data.loc["flag", "share"] == pytest.approx(
        np.average(sample["flag"], weights=sample["w"])
    )
    median = np.quantile(sample["age"], 0.5, weights=sample["w"], method="inverted_cdf")
    assert data.loc["age", "median"] == median < sample["age"].median()
    assert f"there are {len(sample):,}" in (finding(result, "sample_size") or "")


def test_every_output_says_whom_it_stands_for(weighted, tmp_path):
    sample, result = weighted
    share = np.average(sample["ill"], weights=sample["w"])
    assert result.summary["population"]["shares"]["1"] == pytest.approx(share)
    effective = round(sample["w"].sum() ** 2 / (sample["w"] ** 2).sum())
    assert f"effective sample size was {effective:,} of {len(sample):,}" in prose(result.report)
    assert f"{share:.1%}" in description(result.model)["Whom it is for"]
    result.save(tmp_path / "s")
    assert prose(load_study(tmp_path / "s").report) == prose(result.report)


def test_ratios_with_weights_are_rs():
    table = admissions()
    options = QUICK | {"models": "linear", "weights": "weight"}
    odds = run_study(table[[*PREDICTORS, "weight", "ill"]], "ill", **options)
    np.testing.assert_allclose(
        per_unit(odds.summary["odds_ratios"]), in_r("logistic, weights"), atol=1e-4
    )
    timed = table[[*PREDICTORS, "weight", "months", "status"]]
    hazards = run_study(timed, "status", **options, **FOLLOW_UP).summary["hazard_ratios"]
    expected = in_r("Cox, weights")
    np.testing.assert_allclose(per_unit(hazards)[: len(expected)], expected, atol=1e-4)


def test_a_prevalence_moves_only_the_intercept():
    sample = cases_and_controls("ill")
    plain, moved = (study(sample, "ill", models="plain", **p) for p in ({}, {"prevalence": "2%"}))
    change = (
        moved.model.predictor.equation.coefficients - plain.model.predictor.equation.coefficients
    )
    share = sample["ill"].mean()
    np.testing.assert_allclose(
        change[:, 0], [np.log(0.02 / 0.98 * (1 - share) / share), 0, 0], atol=1e-8
    )
    assert moved.summary["odds_ratios"] == plain.summary["odds_ratios"]
    assert moved.summary["observed_risk"] == pytest.approx(0.02)


@pytest.mark.parametrize("model", ["linear", "forest"])
def test_a_test_rows_outcome_cannot_reach_its_risk_through_the_prevalence(model):
    sample = cases_and_controls("ill", each=150)
    folds = np.arange(len(sample)) % 3
    flipped = sample.assign(ill=sample["ill"].mask(folds == 0, sample["age"] > 52).astype(int))
    options = {"prevalence": 0.05, "models": model, "folds": folds, "repeats": None}
    one, other = (study(table, "ill", **options).predictions for table in (sample, flipped))
    own = one["row"].isin(np.flatnonzero(folds == 0) + 1)
    pd.testing.assert_frame_equal(
        one.loc[own, ["p_1", "predicted"]], other.loc[own, ["p_1", "predicted"]]
    )


def test_each_of_several_classes_can_have_its_share():
    table, shares = clinic(400, classes=3), {"ill": 0.05, "worse": 0.01}
    result = run_study(table, "outcome", prevalence=shares, models="linear", **QUICK)
    assert result.summary["population"]["shares"] == pytest.approx(shares | {"well": 0.94})
    expected = {line["class"]: line["expected"] for line in result.summary["by_class"]}
    assert expected == pytest.approx(shares | {"well": 0.94}, abs=0.01)


@pytest.mark.filterwarnings("ignore::evenfold.EvenfoldWarning")
@pytest.mark.parametrize("method", ["intercept", "refit"])
@pytest.mark.parametrize("target", ["ill", "died"])
def test_an_update_moves_a_model_to_the_population(target, method):
    options = {"models": "linear"} | (TIMED if target == "died" else {})
    wrong, new = study(cases_and_controls(target), target, **options), POPULATION[:4000]
    sample = cases_and_controls(target, seed=1).drop(columns=list({"ill", "died"} - {target}))
    updated = update_model(wrong, sample, weights="w", method=method)
    assert risks_of(wrong.model, new).mean() > 3 * new["risk"].mean()
    risks, low, high = (p[:, 1] for p in updated.model.predict_interval(new, accept="*"))
    assert risks.mean() == pytest.approx(new["risk"].mean(), abs=0.01)
    if method == "refit":  # A Cox model of unweighted cases and controls has wrong slopes too.
        assert np.mean((low < new["risk"]) & (new["risk"] < high)) > 0.8


def test_the_imputer_is_the_populations():
    sample = cases_and_controls("ill", each=1500)
    values, patient = sample[["age", "flag"]].to_numpy(float), np.arange(len(sample))
    imputer = fit_imputer(values, np.zeros(2, bool), patient, weights=sample["w"].to_numpy())
    drawn = imputer.filled(np.full((20_000, 2), np.nan), np.random.default_rng(0))[0]
    assert abs(drawn[:, 0].mean() - 60) < 0.6 < 2 < sample["age"].mean() - 60


def test_even_classes_are_asked_about():
    sample = cases_and_controls("ill")
    result = study(sample, "ill", models="linear")
    assert "Were the patients sampled so" in finding(result, "even_classes")
    assert "Were the patients sampled so" in prose(result.report)
    assert "even_classes" not in {notice.code for notice in check_table(clinic(), "outcome")}


@pytest.mark.parametrize(
    ("cell", "message"),
    [(0, "is 0 in 1 row"), (-2, "is negative in 1 row"), (np.nan, "is missing in 1 row")],
)
def test_a_weight_that_cannot_be_is_named_with_its_row(cell, message):
    table = clinic().assign(w=lambda frame: np.where(frame.index == 6, cell, 2.5))
    with pytest.raises(EvenfoldError, match=message) as raised:
        run_study(table, "outcome", weights="w")
    assert "See row 7." in str(raised.value)


@pytest.mark.parametrize(
    ("prevalence", "message"),
    [(15, "such as 0.15 or 15%"), ("ill=0.5,well=0.7", "add up to 1.2"), ("sick=0.1", "sick")],
)
def test_a_prevalence_that_cannot_be_is_refused(prevalence, message):
    with pytest.raises(EvenfoldError, match=message):
        run_study(clinic(), "outcome", prevalence=prevalence)


def test_the_dictionary_can_name_the_weight(weighted):
    sample, result = weighted
    table, options = sample[["age", "flag", "w", "ill"]], QUICK | {"models": "linear"}
    again = run_study(table, "ill", dictionary={"w": {"role": "weight"}}, **options)
    assert again.estimate == result.estimate
