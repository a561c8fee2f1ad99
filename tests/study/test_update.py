"""Updating a saved model, and validating one by site and against a score. All data is simulated."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from support import QUICK, clinic

from evenfold import EvenfoldError, load_model, read_table, run_study, update_model, validate_model
from evenfold.cli import main
from evenfold.cohort import Roles
from evenfold.model.update import Method, revise
from evenfold.outcomes import Outcome
from evenfold.study.designs import CrossValidation
from evenfold.study.external import apply_model
from evenfold.study.update import Change, held_out

pytestmark = pytest.mark.filterwarnings("ignore::evenfold.EvenfoldWarning")
FORMAT_1 = Path(__file__).parents[1] / "model" / "format-1"
SHIFTS = {
    "intercept": {"level": -2.2},
    "slope": {"level": -2.0, "effects": (0.5, 0.3, 0.4)},
    "refit": {"level": -2.0, "effects": (1.0, -0.4, 0.8)},
}


def hospital(rows, seed, level=-1.0, effects=(1.0, 0.6, 0.8)):
    """Return a table, and each patient's true risk."""
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.normal(size=(rows, 2)).round(3), rng.integers(2, size=rows)])
    risk = expit(level + x @ effects)
    frame = pd.DataFrame({"age": 60 + 10 * x[:, 0], "urea": 9 + x[:, 1], "smoker": x[:, 2]})
    return frame.round(3).assign(died=(rng.random(rows) < risk).astype(int)), risk


def study(frame, target, model):
    return run_study(frame, target, samplers="none", models=model, repeats=1, folds=2)


def risks(model, frame):
    return model.predictor.risks(model.read(frame).values)


def revised(model, method, frame, unit=None):
    unit = np.arange(len(frame)) if unit is None else unit
    outcome = Outcome.numbered(frame["died"].to_numpy(), 2)
    found = revise(model.predictor, Method(method), model.read(frame).values, outcome, unit)
    return replace(model, predictor=found.predictor)


def command(*line):
    with pytest.raises(SystemExit) as stopped:
        main(list(map(str, line)))
    return stopped.value.code


@pytest.fixture(scope="module")
def developed():
    return study(hospital(800, 0)[0], "died", "additive")


@pytest.fixture(scope="module")
def model(developed):
    return developed.model


@pytest.fixture(scope="module")
def there():
    return hospital(900, 1, **SHIFTS["slope"])[0]


@pytest.fixture(scope="module")
def result(model, there):
    return update_model(model, there, method="slope")


@pytest.mark.parametrize("method", SHIFTS)
def test_a_shifted_cohort_is_calibrated_after_its_update(model, method):
    fresh, truth = hospital(2000, 3, **SHIFTS[method])
    # Over several cohorts, since one alone misjudges the slope by about 7%.
    cohorts = (hospital(4000, 100 + seed, **SHIFTS[method])[0] for seed in range(10))
    after = np.array([risks(revised(model, method, each), fresh)[:, 1] for each in cohorts])
    assert np.abs(risks(model, fresh)[:, 1] - truth).mean() > 0.12
    home, known = hospital(2000, 3)
    assert np.abs(after - truth).mean() < np.abs(risks(model, home)[:, 1] - known).mean()
    assert truth.mean() / after.mean() == pytest.approx(1, abs=0.03)
    slopes = [np.polyfit(logit(each), logit(truth), 1)[0] for each in after]
    assert np.mean(slopes) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("method", SHIFTS)
def test_the_intervals_cover_the_true_risks(model, method):
    fresh, truth = hospital(300, 4, **SHIFTS[method])
    covered, widths = [], []
    for seed in range(30):
        new = revised(model, method, hospital(500, 10 + seed, **SHIFTS[method])[0])
        _, low, high = (end[:, 1] for end in new.predict_interval(fresh))
        covered.append(np.mean((low < truth) & (truth < high)))
        widths.append(np.median(logit(high) - logit(low)))
    assert np.mean(covered) > 0.92
    _, low, high = (end[:, 1] for end in model.predict_interval(fresh))
    assert np.mean(widths) < 2 * np.median(logit(high) - logit(low))


def test_the_intercept_and_slope_are_those_of_logistic_recalibration(model, there, result):
    old, y = logit(risks(model, there)[:, 1]), there["died"]
    shift = brentq(lambda a: expit(old + a).mean() - y.mean(), -5, 5)
    new = logit(risks(revised(model, "intercept", there), there)[:, 1])
    np.testing.assert_allclose(new, old + shift, atol=0.001)
    oracle, said = LogisticRegression(C=1e9).fit(old[:, None], y), result.summary["update"]
    assert said["slope"] == pytest.approx(oracle.coef_[0, 0], abs=0.03)
    new = logit(risks(result.model, there)[:, 1])
    np.testing.assert_allclose(new, said["slope"] * old + said["intercepts"]["1"])
    assert (
        f"{said['slope']:.3f} times the original ones, less {-said['intercepts']['1']:.3f}"
        in result.html
    )
    printed = result.tables["equation"].data
    np.testing.assert_array_equal(printed["Before"], model.predictor.equation.coefficients[:, 0])
    np.testing.assert_array_equal(
        printed["After"], result.model.predictor.equation.coefficients[:, 0]
    )


def test_a_refit_on_few_patients_beats_starting_from_nothing(model):
    fresh, truth = hospital(500, 5)
    ours, theirs = [], []
    for seed in range(10):
        few = hospital(80, 50 + seed)[0]
        ours.append(risks(revised(model, "refit", few), fresh)[:, 1] - truth)
        anew = LogisticRegression(C=1e9, solver="newton-cholesky").fit(few.iloc[:, :3], few["died"])
        theirs.append(anew.predict_proba(fresh.iloc[:, :3])[:, 1] - truth)
    assert np.mean(np.square(ours)) < 0.8 * np.mean(np.square(theirs))


def test_weights_are_relative_and_add_no_evidence_to_an_update(model, there, monkeypatch):
    once = revised(model, "refit", there).predictor.equation
    monkeypatch.setattr(Outcome, "weights", np.full(len(there), 2.0))
    weighted = revised(model, "refit", there).predictor.equation
    np.testing.assert_allclose(weighted.covariance, once.covariance, atol=1e-9)


def test_copies_of_a_patient_do_not_narrow_the_intervals(model, there):
    once = revised(model, "refit", there).predictor.equation
    rows = np.tile(np.arange(len(there)), 4)
    often = revised(model, "refit", there.iloc[rows], rows).predictor.equation
    np.testing.assert_allclose(often.covariance, once.covariance, atol=1e-6)


@pytest.mark.parametrize("method", Method)
def test_a_folds_own_outcomes_cannot_move_its_predictions(model, there, method):
    options = dict.fromkeys(["rename", "recode", "multiply", "accept", "unknown"])
    cohort = apply_model(model, there, options, Roles(target="died"), 0).cohort
    design = CrossValidation.deal(cohort.outcome.strata, cohort.unit, 5, 1, 0)
    own = design.test(design.outer()[0])
    flipped = replace(cohort.outcome, y=np.where(own, 1 - cohort.outcome.y, cohort.outcome.y))
    one, other = (
        held_out(model, Change(method, None), each, design)[0]
        for each in (cohort, replace(cohort, outcome=flipped))
    )
    np.testing.assert_array_equal(one.risks[own], other.risks[own])
    np.testing.assert_array_equal(one.predicted[own], other.predicted[own])
    assert (one.risks[~own] != other.risks[~own]).all()


def test_a_patients_rows_are_held_out_together(model, there):
    few = there.head(200).assign(who=range(200))
    visits = pd.concat([few.assign(age=few["age"] + visit / 100) for visit in range(3)])
    once, often = (update_model(model, t, method="refit", patient="who") for t in (few, visits))
    assert often.model.card.patients == 200
    assert often.estimate["log_loss"] == pytest.approx(once.estimate["log_loss"], abs=0.001)


def test_before_and_after_are_paired(model, there, result):
    table = result.tables["before_and_after"].data.set_index("score")
    assert table.loc["log_loss", "before"] == pytest.approx(
        log_loss(there["died"], risks(model, there))
    )
    apparent = log_loss(there["died"], risks(result.model, there))
    assert apparent < table.loc["log_loss", "after"] < apparent + 0.01
    np.testing.assert_allclose(table["after"] - table["before"], table["difference"], atol=1e-12)
    assert result.difference["auroc"] == pytest.approx((0, 0, 0))
    assert result.summary["comparisons"]["before"]["log_loss"]["high"] < 0
    assert "predicted better than the original" in result.html


def test_the_card_gives_the_new_scores_and_tells_of_the_old(model, there, result):
    card = result.model.card
    assert (card.patients, card.counts[1]) == (900, there["died"].sum())
    assert card.estimate == result.estimate != model.card.estimate
    assert "developed on 800 patients" in card.updates[0]
    assert f"{model.card.estimate['auroc'].value:.2f}" in card.updates[0]
    again = update_model(result.model, there, threshold=0.3)
    assert again.model.card.updates[:-1] == card.updates
    assert again.findings[0].code == "training_rows"
    assert model.card.updates == ()


def test_a_validation_knows_both_cohorts_and_claims_no_more(there, result):
    tables = there, hospital(800, 0)[0], hospital(300, 6)[0]
    found = [validate_model(result.model, table) for table in tables]
    assert [each.summary["external"] for each in found] == [False, False, None]
    assert "Last update" in found[2].tables["development"].cells


def test_only_a_default_threshold_follows_the_prevalence(model, there, result):
    assert result.model.threshold == pytest.approx(there["died"].mean())
    moved = update_model(model, there, threshold=0.3)
    np.testing.assert_array_equal(risks(moved.model, there), risks(model, there))
    flagged = risks(model, there)[there["died"] == 1, 1] >= 0.3
    assert moved.model.card.estimate["sensitivity"].value == pytest.approx(flagged.mean())
    assert update_model(moved.model, there).model.threshold == 0.3


def test_a_positive_class_that_comes_first_is_described_as_such(model, there):
    first = replace(
        model, rule=replace(model.rule, positive=0), endpoint=replace(model.endpoint, positive=0)
    )
    found = update_model(first, there)
    shift = logit(risks(found.model, there)[:, 0]) - logit(risks(model, there)[:, 0])
    np.testing.assert_allclose(shift, found.summary["update"]["intercepts"]["0"])


@pytest.mark.parametrize(("learner", "method"), [("additive", "refit"), ("linear", "slope")])
def test_several_classes(learner, method, tmp_path):
    old = study(clinic(300, 3), "outcome", learner).model
    other = clinic(900, 3, seed=1)
    other = other[(other["outcome"] != "well") | (other.index % 3 == 0)]
    found = update_model(old, other, method=method)
    found.save(tmp_path)
    new = load_model(tmp_path / "model.evenfold")
    shares = [np.mean(other["outcome"] == label) for label in old.endpoint.labels]
    np.testing.assert_allclose(risks(new, other).mean(axis=0), shares, atol=0.002)
    assert found.difference["log_loss"].high < 0
    with pytest.raises(EvenfoldError, match="fewer in 'worse'"):
        update_model(old, other[other["outcome"] != "worse"])


@pytest.mark.parametrize("name", ["linear", "tree"])
def test_a_file_of_format_1(name, tmp_path):
    old = load_model(FORMAT_1 / f"{name}.evenfold")
    table = clinic(400, len(old.endpoint.labels), seed=2)
    if "ill" not in old.endpoint.labels:
        table["outcome"] = table["outcome"].map({"well": 0, "ill": 1, "worse": 2})
    found = update_model(old, table, method="slope")
    found.save(tmp_path)
    new = load_model(tmp_path / "model.evenfold")
    shares = [np.mean(table["outcome"] == label) for label in old.endpoint.labels]
    np.testing.assert_allclose(risks(new, table).mean(axis=0), shares, atol=0.002)
    assert len(new.card.updates) == 1
    with pytest.raises(EvenfoldError, match=r"Only an equation.*method='slope'"):
        update_model(old, table, method="refit")


def test_predictors_that_a_hospital_lacks_or_never_varies(model, there):
    found = update_model(model, there.assign(urea=np.nan, smoker=0), method="refit")
    assert np.isfinite(found.model.predict_interval(there)).all()
    assert found.estimate["observed_expected"].value == pytest.approx(1, abs=0.03)


def test_what_cannot_be_done_is_refused(model, there):
    for options, words in [({"method": "slop"}, "mean 'slope'"), ({"threshold": 20}, "0 and 1")]:
        with pytest.raises(EvenfoldError, match=words):
            update_model(model, there, **options)
    with pytest.raises(EvenfoldError, match="other way round"):
        update_model(model, there.assign(died=1 - there["died"]), method="slope")
    with pytest.raises(EvenfoldError, match="urea"):
        update_model(model, there.assign(urea=there["urea"] * 100))


def test_the_command_translates_and_spares_its_inputs(developed, there, result, tmp_path):
    first, second, table = tmp_path / "study", tmp_path / "new", tmp_path / "t.csv"
    developed.save(first)
    theirs = there.assign(urea=there["urea"] * 100, smoker=there["smoker"] + 1)
    theirs.rename(columns={"age": "years"}).to_csv(table, index=False)
    flags = ["--rename", "years=age", "--multiply", "urea=0.01", "--recode", "smoker:1=0,2=1"]
    flags += ["--method", "slope", "--force", "--out"]
    assert command("update", first / "model.evenfold", table, *flags, second) == 0
    new = load_model(second / "model.evenfold")
    np.testing.assert_allclose(risks(new, there), risks(result.model, there))
    assert json.loads((second / "summary.json").read_text("utf-8"))["update"]["method"] == "slope"

    files = {path: path.read_bytes() for path in tmp_path.glob("*/*")}
    for source, out in [(first, first), (second, first), (second, second)]:
        assert command("update", source / "model.evenfold", table, *flags, out) == 2
    with pytest.raises(EvenfoldError, match="holds the model that was updated"):
        update_model(new, there).save(second, force=True)
    with pytest.raises(EvenfoldError, match="holds a model update"):
        developed.save(second, force=True)
    assert files == {path: path.read_bytes() for path in tmp_path.glob("*/*")}
    result.save(second, force=True)


def test_validation_against_a_stated_risk(model, there):
    stated = expit((there["age"] - 90) / 20).mask(there.index < 50)
    found = validate_model(model, there.assign(old=stated), score="old")
    y, ours, theirs = there["died"][50:], risks(model, there)[50:, 1], stated[50:]
    paired = found.summary["comparisons"]["score"]
    for name, oracle in {"auroc": roc_auc_score, "log_loss": log_loss}.items():
        assert paired[name]["value"] == pytest.approx(oracle(y, ours) - oracle(y, theirs))
    assert "50 rows with no 'old'" in " ".join(notice.text for notice in found.findings)
    for name in ("roc", "calibration", "decision_curve"):
        assert "Existing score" in set(found.figures[name].data["series"])
    few = there.index.isin(there.groupby("died").head(4).index)
    with pytest.raises(EvenfoldError, match="too few to compare"):
        validate_model(model, there.assign(old=there["age"].where(few)), score="old")


@pytest.mark.parametrize("sign", [1, -1])
def test_validation_against_points_that_run_either_way(model, there, sign):
    points = (there["age"] // 10 + there["smoker"]).to_numpy()
    found = validate_model(model, there.assign(old=sign * points), score="old")
    theirs, y = found.record.comparisons["score"].theirs, there["died"]
    assert theirs["auroc"] == pytest.approx(roc_auc_score(y, points))
    apparent = log_loss(
        y, LogisticRegression().fit(points[:, None], y).predict_proba(points[:, None])
    )
    assert apparent < theirs["log_loss"] < apparent + 0.01


def test_validation_by_site(model, there):
    table = there.assign(
        centre=np.array(["a", "b", "c", None])[there.index % 4], risk=risks(model, there)[:, 1]
    )
    table.loc[table.index[table["died"] == 0][:20], "centre"] = "quiet"
    found = validate_model(model, table, site="centre")
    sites, placed = found.summary["sites"], table.dropna()
    assert [site["name"] for site in sites] == ["a", "b", "c", "quiet"]
    ordered = pairs = 0
    for site, (_, own) in zip(sites[:3], placed.groupby("centre"), strict=False):
        assert (site["rows"], site["events"]) == (len(own), own["died"].sum())
        assert site["auroc"] == pytest.approx(roc_auc_score(own["died"], own["risk"]))
        count = site["events"] * (site["rows"] - site["events"])
        ordered, pairs = ordered + site["auroc"] * count, pairs + count
    pooled = found.summary["site_summary"]
    assert pooled["within_site_auroc"]["value"] == pytest.approx(ordered / pairs)
    assert pooled["pooled_auroc"]["value"] == pytest.approx(
        roc_auc_score(placed["died"], placed["risk"])
    )
    assert "sites" in found.figures
    assert "A new site can expect" in found.html
    with pytest.raises(EvenfoldError, match="of 1 site"):
        validate_model(model, there.assign(centre="a"), site="centre")


def test_a_model_of_follow_up_is_scored_with_its_censoring():
    def followed(rows, seed):
        table, risk = hospital(rows, seed)
        rng = np.random.default_rng(seed + 1)
        event, lost = rng.exponential(-5 / np.log1p(-risk)), rng.uniform(0.5, 9, rows)
        ended = np.minimum(event, lost).round(3) + 0.001
        return table.assign(years=ended, died=(event < lost).astype(int)), risk

    options = {"time": "years", "horizon": 5, "models": "linear", "repeats": 1, "folds": 2}
    model = run_study(followed(400, 0)[0], "died", **options).model
    other, truth = followed(1500, 7)
    table = other.assign(old=other["age"] // 10, centre=other.index % 3)
    found = validate_model(model, table, score="old", site="centre")
    assert np.mean((other["died"] == 1) & (other["years"] <= 5)) < truth.mean() - 0.04
    assert found.summary["observed_risk"] == pytest.approx(truth.mean(), abs=0.03)
    assert found.summary["comparisons"]["score"]["auroc"]["low"] > 0
    assert "within 5 years" in found.report.subtitle
    moved = update_model(model, other, threshold=0.5)
    assert moved.report.subtitle == found.report.subtitle
    assert moved.estimate["auroc"].value == pytest.approx(found.estimate["auroc"].value)


def test_a_missing_code_in_an_existing_score_is_no_score():
    model, new = run_study(clinic(), "outcome", **QUICK).model, clinic(300, seed=1)
    points = np.where(new.index % 10, (new["age"] // 10).clip(3, 8), 999)
    coded, blank = (
        validate_model(model, new.assign(points=cells), score="points").summary["comparisons"]
        for cells in (points, np.where(points == 999, np.nan, points))
    )
    assert coded == blank


def test_a_cohort_is_not_called_external_if_an_overlap_could_not_be_seen():
    frame = clinic(400)[["smoker", "ward", "outcome"]]
    model = run_study(frame, "outcome", **QUICK).model
    assert validate_model(model, frame.iloc[:300]).summary["external"] is None


def test_an_outcomes_codes_take_the_value_labels_of_the_training_file(tmp_path):
    pyreadstat = pytest.importorskip("pyreadstat")
    old, new = (clinic(seed=seed) for seed in (0, 1))
    old, new = (frame.assign(outcome=(frame["outcome"] == "well") * 1) for frame in (old, new))
    labels = {"outcome": {0: "Yes", 1: "No"}}
    pyreadstat.write_sav(
        old.drop(columns="ward"), tmp_path / "old.sav", variable_value_labels=labels
    )
    model = run_study(read_table(tmp_path / "old.sav"), "outcome", **QUICK).model
    assert validate_model(model, new).summary["classes"] == {"No": 180, "Yes": 60}


def test_a_reversed_outcome_is_refused(model, there):
    with pytest.raises(EvenfoldError, match="higher risks do not go with more died"):
        update_model(model, there.assign(died=1 - there["died"]))
