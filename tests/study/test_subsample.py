"""A very large table's candidates are compared in a subsample, and every output says so."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from evenfold import EvenfoldError, Options, load_study, run_study
from evenfold.study import subsample
from evenfold.study.fit.executors import Executor
from evenfold.study.preparation import prepare
from evenfold.study.run import evaluate_candidates

SAID = "In a random subsample of 500 patients"


def registry(rows=2000, sharp=False):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(rows, 4)).round(2), columns=list("abcd"))
    score = 0.8 * table.a + 0.7 * table.b + 0.6 * table.c - 1.5
    if sharp:
        score = 5 * ((table.a > 0) & (table.b > 0) & (table.c > -0.5)) - 3
    table.loc[rng.random(rows) < 0.2, "d"] = np.nan
    return table.assign(y=(score + rng.logistic(size=rows) > 0) * 1)


@pytest.fixture(scope="module", autouse=True)
def _small_limits():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(subsample, "ROWS", (500, 1000))
        patch.setattr(subsample, "ENOUGH_EVENTS", 50)
        yield


@pytest.fixture(scope="module")
def result():
    return run_study(registry(), "y")


def test_the_model_and_its_estimates_are_of_every_row(result):
    record, predictions = result.record, result.predictions
    assert result.chosen == "none + additive"
    assert len(predictions) == record.sample.flow.developed.rows == 2000
    assert record.ratios.adjustments[0].rows == 2000
    loss = log_loss(predictions["observed"].astype(int), predictions["p_1"])
    assert record.performance.estimate["log_loss"].value == pytest.approx(loss)
    assert result.scores["subsample"].eq(500).all()
    assert result.scores.query("chosen")["candidate"].tolist() == [result.chosen]
    assert len(result.scores) == record.selection.eligible == 7


def test_each_finding_of_the_subsample_says_so(result, tmp_path):
    result.save(tmp_path / "study")
    again = load_study(tmp_path / "study")
    assert again.summary["subsample"]["rows"] == 500
    assert again.summary["resampling"]["verdict"] == again.verdict.text
    assert again.verdict.text.startswith(SAID)
    assert again.verdict.text.count(SAID) == 1
    assert "compared in a random subsample of 500 patients" in " ".join(again.summary["methods"])
    for name in ("candidates", "resampling", "by_size"):
        assert again.tables[name].caption.startswith(SAID)
    assert again.figures["by_size"].caption.startswith(SAID)
    for opening in ("being unmeasured", "the model", "resampling"):
        assert f"{SAID}, {opening}" in again.html
    assert not again.tables["estimates"].caption.startswith(SAID)
    with pytest.raises(EvenfoldError, match="ran only in a subsample"):
        again.predictions_of("none + forest")


def test_a_model_fitted_beside_its_folds_is_that_of_a_resumed_run(result, tmp_path):
    table = registry()
    for _ in range(2):
        again = run_study(table, "y", checkpoint=tmp_path).model
        np.testing.assert_array_equal(again.predict_proba(table), result.model.predict_proba(table))


def test_a_candidate_that_leads_in_the_subsample_goes_on():
    found = evaluate_candidates(registry(sharp=True), Options(target="y"), Executor())
    assert found.chosen.recipe.name != "none + additive"
    assert len(found.chosen.raw) == 2000
    assert found.eligible[0].recipe.name == "none + additive"


def test_named_candidates_all_run_on_every_row():
    result = run_study(registry(), "y", models="linear", samplers="class-weight")
    assert result.record.subsample is None
    assert "subsample" not in result.html
    assert len(result.predictions_of("class-weight + linear")) == 2000


def drawn(table, **options):
    found = subsample.subsample_of(*prepare(table, Options(target="y", **options)), 0)
    return found and found[0].position


def test_it_keeps_patients_whole_and_the_outcome_in_proportion():
    table = registry().assign(patient=np.arange(2000) // 2)
    some = table.iloc[drawn(table, patient="patient")]
    assert some["patient"].value_counts().eq(2).all()
    assert some["y"].mean() == pytest.approx(table["y"].mean(), abs=0.02)
    assert drawn(registry(1900)) is None


def test_the_outcomes_of_one_site_do_not_move_who_is_drawn_at_another():
    table = registry().assign(site=np.arange(2000) % 3)
    other = table.assign(y=np.where(table["site"] == 0, np.roll(table["y"], 3), table["y"]))
    first, second = (drawn(own, site="site") for own in (table, other))
    assert first[first % 3 > 0].tolist() == second[second % 3 > 0].tolist()
