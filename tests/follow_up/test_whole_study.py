"""A study of follow-up: its report, its model, and its other designs."""

import numpy as np
import pandas as pd
import pytest
from censoring_support import aalen_johansen

from evenfold import EvenfoldError, load_study, run_study
from evenfold.report.document import Text
from evenfold.simulate.follow_up import followed_cohort
from evenfold.study.fit import executors

COLUMNS = ["marker", "age", "smoker", "year", "time", "status"]
TABLE = followed_cohort(700, censoring="random").table[COLUMNS]
TABLE["time"] = np.ceil(TABLE["time"]).astype(int)
ASKED = {"time": "time", "horizon": [60, 24], "positive": 1, "models": "linear", "repeats": 1}


def study(table=TABLE, **options):
    return run_study(table, "status", **ASKED | options)


def observed(table, by=60):
    return aalen_johansen(table["time"].to_numpy(), table["status"].to_numpy(), by)


@pytest.fixture(scope="module")
def result():
    return study(subgroup="smoker", repeats=2)


def test_observed_risks_are_aalen_johansens(result):
    summary = result.summary
    assert summary["observed_risk"] == pytest.approx(observed(TABLE))
    assert summary["follow_up"]["observed_risks"][1] == pytest.approx(observed(TABLE, 24))
    for line, (_, own) in zip(summary["subgroups"], TABLE.groupby("smoker"), strict=True):
        assert line["observed"] == pytest.approx(observed(own))
        assert line["events"] == len(own.query("status == 1 and time <= 60"))
    assert summary["follow_up"]["by_first_horizon"]["censored"] == len(
        TABLE.query("status == 0 and time < 60")
    )


def test_groups_of_risk_and_numbers_at_risk(result):
    predictions = result.predictions
    assert predictions["observed"].isna().equals((TABLE["status"] == 0) & (TABLE["time"] < 60))
    groups, at_risk = result.tables["risk_groups"].data, result.tables["at_risk"].data
    share = pd.qcut(predictions["p_1"], len(groups), labels=groups["group"].tolist())
    for line in groups.itertuples():
        own, curve = TABLE[share == line.group], at_risk[at_risk["group"] == line.group]
        assert line.observed == pytest.approx(observed(own))
        assert line.low < line.observed < line.high
        assert line.expected == pytest.approx(predictions["p_1"][own.index].mean())
        assert curve["at_risk"].tolist() == [(own["time"] >= t).sum() for t in curve["time"]]
        for point in curve.itertuples():
            events = len(own[(own["status"] == 1) & (own["time"] <= point.time)])
            shown = np.nan if 0 < events < 5 else observed(own, int(point.time))
            assert point.risk == pytest.approx(shown, nan_ok=True)


def test_the_printed_equation_gives_the_worked_patients_risk(result):
    terms, baseline = result.tables["equation"].cells, result.tables["baseline"].cells
    parts = terms["Coefficient"].astype(float) * terms["Worked patient"].astype(float)
    scores = parts.groupby(terms["Part"].replace("", None).ffill()).sum()
    free, risk = 1.0, 0.0
    for _, period in baseline.iterrows():
        own, other = (
            float(period[f"Baseline for {k}"]) * np.exp(scores[f"Score for {k}"]) for k in "12"
        )
        risk += free * (1 - np.exp(-own - other)) * own / (own + other)
        free *= np.exp(-own - other)
    patient = pd.DataFrame([result.record.equation.example]).astype(float)
    assert result.model.predict_proba(patient)[0, 1] == pytest.approx(risk, abs=1e-4)
    assert any(
        f"{risk:.1%} within 60 time units" in b.text for b in result.report if isinstance(b, Text)
    )
    ratio = result.tables["hazard_ratios"].data.query("cause == '1' and predictor == 'smoker'")
    coefficient = result.tables["equation"].data.query("term == 'smoker'")["coefficient"].iloc[0]
    assert ratio["low"].item() < np.exp(coefficient) < ratio["hazard_ratio"].item()  # It is shrunk.


def test_a_saved_study_predicts_each_horizon_and_repeats_from_its_plan(result, tmp_path):
    result.save(tmp_path / "out")
    loaded = load_study(tmp_path / "out")
    assert str(loaded.summary) == str(result.summary)
    out = loaded.model.predict_table(TABLE.drop(columns=["time", "status"]), explain=True)
    assert out["p_1"].equals(out["p_1_by_60"])
    assert (out["p_1_by_24"] < out["p_1"]).all()
    assert out["p_1_by_24"].mean() == pytest.approx(observed(TABLE, 24), abs=0.01)
    assert out[["p_0", "p_1", "p_2"]].sum(axis=1).to_numpy() == pytest.approx(1)
    assert run_study(TABLE, plan=tmp_path / "out" / "plan.toml").estimate == result.estimate


def test_the_forest_is_saved_with_its_horizons(tmp_path):
    study(TABLE[:300], models="forest", folds=2).save(tmp_path / "out")
    model = load_study(tmp_path / "out").model
    out = model.predict_table(TABLE)
    assert out["p_1_by_24"].mean() == pytest.approx(observed(TABLE[:300], 24), abs=0.02)
    moves = model.explain(TABLE[:5]).sum(axis=1)
    assert np.ptp(out["p_1"][:5] - moves) < 1e-9


def test_a_folds_own_follow_up_cannot_move_its_risks_or_decisions():
    table, folds = (
        followed_cohort(600).table[["marker", "age", "time", "status"]],
        np.arange(600) % 3,
    )
    changed = table.copy()
    changed.loc[folds == 0, ["time", "status"]] = table[folds == 1][["time", "status"]].to_numpy()
    first, second = (
        study(t, models="blend", folds=folds, sensitivity=0.8)
        .predictions_of("none + blend")
        .loc[folds == 0, ["p_1", "predicted"]]
        for t in (table, changed)
    )
    pd.testing.assert_frame_equal(first, second, check_exact=True)


def test_sites_and_rivals_with_a_site_that_never_reaches_the_horizon():
    table = TABLE.assign(site=np.arange(700) % 4, points=(3 * TABLE["marker"]).round())
    short = (table["site"] == 3) & (table["time"] > 30)
    table.loc[short, ["time", "status"]] = 30, 0
    summary = study(table, site="site", score="points", baseline="age").summary
    for line, (site, own) in zip(summary["sites"], table.groupby("site"), strict=True):
        assert line["observed"] == pytest.approx(observed(own) if site < 3 else np.nan, nan_ok=True)
    assert summary["comparisons"]["baseline"]["concordance"]["low"] > 0
    assert abs(summary["comparisons"]["score"]["auroc"]["value"]) < 0.1


def test_later_years_are_scored_only_if_they_reach_the_horizon():
    later = study(period="year", from_=2015).summary
    assert later["observed_risk"] == pytest.approx(observed(TABLE.query("year >= 2015")))
    with pytest.raises(EvenfoldError, match="followed that long"):
        study(followed_cohort(700, censoring="entry").table, period="year", from_=2015)


def test_it_resumes(tmp_path, monkeypatch):
    first = study(checkpoint=tmp_path)
    monkeypatch.setattr(executors, "run_task", lambda *_, **__: pytest.fail("It was fitted again."))
    assert study(checkpoint=tmp_path).estimate == first.estimate
