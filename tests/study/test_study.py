import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.over_sampling import SMOTE
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from support import QUICK, clinic

from evenfold import EvenfoldError, EvenfoldWarning, Options, load_model, run_study
from evenfold.study.candidates.lineup import line_up


def study(frame=None, **options):
    return run_study(clinic() if frame is None else frame, "outcome", **{**QUICK, **options})


def test_the_default_candidates():
    recipes = line_up(Options(target="y")).recipes
    names = [recipe.name for recipe in recipes]
    assert names[:2] == ["none + additive", "none + blend"]
    assert names[-2:] == ["class-weight + additive", "smote-enn + forest"]
    assert all(recipe.unsampled in recipes and not recipe.paper for recipe in recipes)


def test_all_the_papers_are_compared_but_none_that_memorises_is_chosen():
    planned = line_up(Options(target="y", papers="all"))
    assert {recipe.paper for recipe in planned.recipes} == {"", "smote-enn", "fhr-knn", "gout"}
    assert all(recipe.unsampled in planned.recipes for recipe in planned.recipes)
    barred = {recipe.learner.name for recipe in planned.recipes if not planned.may_save(recipe)}
    assert barred == {"knn-2", "deep-forest"}


def test_a_model_that_stores_rows_is_chosen_when_named():
    assert study(models="knn").chosen == "none + knn"


def test_one_seed_gives_the_same_files_on_any_number_of_threads(tmp_path):
    contents = []
    for jobs, seed in ((1, 0), (3, 0), (3, 1)):
        folder = tmp_path / f"{jobs}-{seed}"
        study(models="blend", samplers="smote", jobs=jobs, seed=seed, folds=3).save(folder)
        contents.append({path.name: path.read_bytes() for path in folder.iterdir()})
    assert len(contents[0]) == 8
    assert contents[0] == contents[1]
    assert contents[0]["predictions.csv"] != contents[2]["predictions.csv"]


def test_the_summary_keeps_its_contract(tmp_path):
    study().save(tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text("utf-8"))
    assert (summary["rows"], summary["classes"]) == (240, {"ill": 60, "well": 180})
    assert (summary["features"], summary["chosen"]) == (
        ["glucose", "age", "smoker", "ward"],
        "none + logistic",
    )
    assert {tuple(finding) for finding in summary["findings"]} == {("code", "columns", "message")}
    for name in ("auroc", "log_loss", "brier", "mcc", "sensitivity"):
        found = summary["estimate"][name]
        assert found["low"] < found["value"] < found["high"]
    with pytest.raises(EvenfoldError, match="force=True"):
        study().save(tmp_path)


def test_polars_and_untidy_cells_give_the_same_risks():
    untidy = clinic().rename(columns={"outcome": " OUTCOME"})
    untidy.loc[::7, " OUTCOME"] = untidy[" OUTCOME"].str.upper() + " "
    expected = study().predictions
    for frame in (untidy, pl.from_pandas(clinic())):
        pd.testing.assert_frame_equal(study(frame).predictions, expected)


@pytest.mark.parametrize("labels", [(False, True), (-1, 1), (0.5, 1.5), ("no", "yes")])
def test_the_model_predicts_the_labels_that_it_was_given(labels):
    frame = clinic()
    frame["outcome"] = np.array(labels)[(frame["outcome"] == "ill") * 1]
    model = study(frame).model
    assert model.classes_.tolist() == list(labels)
    assert (model.predict(frame) == frame["outcome"]).mean() > 0.6


def test_a_rare_class_is_predicted_by_default():
    frame = clinic(1600)
    result = study(frame[(frame["outcome"] == "well") | (frame.index % 8 == 0)])
    assert result.model.threshold == pytest.approx((result.predictions["observed"] == "ill").mean())
    assert min(result.estimate["sensitivity"].value, result.estimate["specificity"].value) > 0.6


def test_the_threshold_is_the_one_asked_for():
    result = study(threshold=0.4)
    assert result.model.threshold == 0.4
    assert (
        (result.predictions["p_ill"] >= 0.4) == (result.predictions["predicted"] == "ill")
    ).all()
    model, fresh = study(clinic(2000), sensitivity=0.9).model, clinic(8000, seed=1)
    assert (model.predict(fresh[fresh["outcome"] == "ill"]) == "ill").mean() == pytest.approx(
        0.9, abs=0.03
    )


@pytest.mark.parametrize("rows", [1, 2])
def test_classes_smaller_than_the_number_of_folds(rows):
    frame = clinic(80)
    frame.loc[: rows - 1, "outcome"] = "rare"
    result = study(frame, classes="rare", samplers="smote", models="blend")
    assert set(result.scores["status"]) <= {"ok", "fell back"}
    assert "fell back" in set(result.scores["status"])
    np.testing.assert_allclose(result.model.predict_proba(frame).sum(axis=1), 1)
    assert "rare" in result.html
    if rows == 2:
        assert result.scores["notes"].str.contains("Class 'rare' has only one row").any()


class Broken(DummyClassifier):
    def fit(self, X, y):
        raise RuntimeError("It does not work.")


def test_a_candidate_that_fails_is_shown_and_the_run_goes_on():
    result = study(models=["logistic", Broken()])
    failed = result.scores.set_index("model").loc["Broken"]
    assert (failed["status"], failed["notes"]) == ("failed", "It does not work.")
    assert "It does not work." in result.html
    with pytest.raises(EvenfoldError, match="No candidate"):
        study(models=[Broken()])


def test_estimators_of_ones_own_are_compared_and_saved(tmp_path):
    models = {
        "mine": make_pipeline(StandardScaler(), LogisticRegression()),
        "margins": LinearSVC(),
        "bayes": GaussianNB(),
    }
    result = study(models=models, samplers=[SMOTE()], select=[SelectKBest(k=2)])
    assert (result.scores["status"] == "ok").sum() == 6
    assert "bayes" not in result.chosen
    result.save(tmp_path)
    model = load_model(tmp_path / "model.evenfold")
    assert len(model.schema.names) == 2
    np.testing.assert_array_equal(
        model.predict_proba(clinic()), result.model.predict_proba(clinic())
    )


def test_a_lone_ensemble_is_one_model():
    assert study(models=ExtraTreesClassifier(5)).chosen == "none + ExtraTreesClassifier"


def test_an_estimator_that_cannot_be_saved_works_in_memory(tmp_path):
    result = study(models=[GaussianNB()])
    assert result.model.predict_proba(clinic()).shape == (240, 2)
    study().save(tmp_path)
    with pytest.warns(EvenfoldWarning, match="cannot be saved"):
        result.save(tmp_path, force=True)
    assert len(list(tmp_path.iterdir())) == 6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "logistc"}, "Did you mean 'logistic'"),
        ({"samplers": "smote_enn"}, "Did you mean 'smote-enn'"),
        ({"metric": "auc"}, "Did you mean 'auroc'"),
        ({"positive": "il"}, "Did you mean 'ill'"),
        ({"threshold": 0.2, "sensitivity": 0.9}, "not both"),
        ({"threshold": 20}, "between 0 and 1"),
        ({"folds": 1}, "from 2 to"),
        ({"drop": "outcome"}, "cannot be both"),
        ({"models": [GaussianNB]}, "instance"),
    ],
)
def test_bad_options_say_what_to_do(options, message):
    with pytest.raises(EvenfoldError, match=message):
        study(**options)
