"""Warnings, stops and validation, each through Python and through the command."""

import io
import json
import re
import shlex
import subprocess
import sys
import warnings
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from support import QUICK, clinic

from evenfold import (
    EvenfoldError,
    EvenfoldWarning,
    read_table,
    run_study,
    save_model,
    validate_model,
)
from evenfold.cli import main
from evenfold.cli.flags import as_flag
from evenfold.errors import Choice
from evenfold.model.scoring import score


def ward(rows=400, seed=0, intercept=-1.3):
    """Simulate patients aged 50 to 96, of whom only the albumin is ever missing."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.integers(50, 97, rows).astype(float),
            "weight": (75 * np.exp(rng.normal(0, 0.22, rows))).round(1),
            "creatinine": np.exp(rng.normal(0.1, 0.45, rows)).round(2),
            "sex": (rng.random(rows) < 0.35).astype(int),
            "unit": rng.choice(["east", "north", "west"], rows),
            "albumin": np.where(rng.random(rows) < 0.2, np.nan, rng.normal(40, 4, rows).round()),
        }
    )
    score = intercept + 0.08 * (frame["age"] - 73) + 1.5 * np.log(frame["creatinine"])
    return frame.assign(died=(rng.logistic(size=rows) < score + 0.7 * frame["sex"]).astype(int))


TRAINING, NEW = ward(), ward(200, seed=1)
USUAL = {"age": 70, "weight": 75, "creatinine": 1.1, "sex": 0, "unit": "east", "albumin": 40}


@cache
def fitted(kind="ward"):
    table, target, more = {
        "ward": (TRAINING, "died", {}),
        "kilograms": (TRAINING.assign(weight=TRAINING["weight"].map("{} kg".format)), "died", {}),
        "patients": (TRAINING.assign(who=np.arange(400) // 2), "died", {"patient": "who"}),
        "classes": (clinic(600, classes=3), "outcome", {"classes": "worse"}),
        "dipstick": (TRAINING.assign(protein=np.resize(["-", "-", "+"], 400)), "died", {}),
        "flags": (TRAINING[["sex", "unit", "died"]], "died", {}),
    }[kind]
    return run_study(table, target, **{**QUICK, "models": "additive"}, **more).model


def in_python(job, model, frame, options):
    if job == "validate":
        result = validate_model(model, frame, **options)
        return SimpleNamespace(rows=result.predictions, summary=result.summary, page=result.html)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.predict(frame, **options)
    said = "\n".join(str(warning.message) for warning in caught)
    return SimpleNamespace(rows=model.predict_table(frame, **options), said=said)


@pytest.fixture
def command(tmp_path, capsys):
    def call(job, model, frame, options):
        save_model(model, tmp_path / "m")
        if isinstance(frame, pd.DataFrame):
            frame.to_csv(tmp_path / "t.csv", index=False)
        table = tmp_path / "t.csv" if isinstance(frame, pd.DataFrame) else frame
        flags = [
            as_flag(Choice(name, tuple(np.atleast_1d(x).tolist()))) for name, x in options.items()
        ]
        out = ["--out", str(tmp_path / "v"), "--force"] if job == "validate" else []
        with pytest.raises(SystemExit) as stopped:
            main([job, str(tmp_path / "m"), str(table), *out, *shlex.split(" ".join(flags))])
        written, said = capsys.readouterr()
        if stopped.value.code:
            assert stopped.value.code == 2
            raise EvenfoldError(said)
        found = SimpleNamespace(said=said, written=written)
        if out:
            written = (tmp_path / "v" / "predictions.csv").read_text("utf-8")
            found.summary = json.loads((tmp_path / "v" / "summary.json").read_text("utf-8"))
            found.page = (tmp_path / "v" / "report.html").read_text("utf-8")
        found.rows = pd.read_csv(io.StringIO(written), dtype=str).fillna({"warnings": ""})
        return found

    return call


@pytest.fixture(params=["python", "command"])
def do(request, command):
    call = in_python if request.param == "python" else command
    return lambda job, frame, kind="ward", **options: call(job, fitted(kind), frame, options)


def risks(result):
    return result.rows["p_1"].astype(float).to_numpy()


def codes(result):
    return [finding["code"] for finding in result.summary["findings"]]


@pytest.mark.parametrize(
    ("cells", "warning", "said"),
    [
        (
            {"age": 28},
            "outside the training range of age: 28 (the model expects 48 to 98)",
            "is outs",
        ),
        ({"age": 600}, "far outside the training range of age: 600", "is far outside"),
        ({"creatinine": 97}, "far outside the training range of creatinine: 97", "check the units"),
        (
            {"sex": 2},
            "far outside the training range of sex: 2 (the model expects 0 or 1",
            "coding",
        ),
        ({"sex": 0.5}, "far outside the training range of sex: 0.5", "coding"),
        ({"unit": "south"}, "unseen level of unit: south", "has not seen"),
        (
            {"weight": "heavy"},
            "unreadable value of weight: 'heavy' is not a number",
            "cannot be read",
        ),
        (
            {"weight": None},
            "missing value of weight (inferred from the other values)",
            "'weight' is missing",
        ),
    ],
)
def test_an_odd_patient_gets_a_warning_and_blocks_no_one(do, cells, warning, said):
    usual = USUAL | {"age": 52, "creatinine": 0.5}
    for others in (0, 1, 30):
        result = do("predict", pd.DataFrame([usual | cells] + [usual] * others))
        assert result.rows["warnings"].tolist()[1:] == [""] * others
        assert result.rows["warnings"].iloc[0].startswith(warning)
        assert said in result.said
        assert "See row 1." in result.said
    alone = fitted().predict_proba(pd.DataFrame([usual]))[0, 1]
    np.testing.assert_allclose(risks(result)[1:], alone)


@pytest.mark.parametrize("name", ["additive", "linear", "logistic"])
def test_one_slip_in_training_ends_neither_a_columns_warnings_nor_its_effect(name):
    slipped = TRAINING.assign(age=TRAINING["age"].mask(TRAINING.index == 0, 7230))
    model = run_study(slipped, "died", **{**QUICK, "models": name}).model
    rows = model.predict_table(pd.DataFrame([USUAL | {"age": age} for age in (55, 90, 110)]))
    assert rows["p_1"][1] > 3 * rows["p_1"][0]
    assert [text.split(" of ")[0] for text in rows["warnings"]] == [
        "",
        "",
        "outside the training range",
    ]


def test_a_rows_cautions_are_notices_with_codes():
    odd = USUAL | {"age": 28, "weight": "x", "creatinine": 97, "sex": None, "unit": "south"}
    batch = fitted().read(pd.DataFrame([USUAL, odd]))
    assert not batch.notices_of_row(0)
    assert [(n.code, *n.columns, n.detail) for n in batch.notices_of_row(1)] == [
        ("outside_range", "age", "28"),
        ("unreadable", "weight", "'x' is not a number"),
        ("far_outside_range", "creatinine", "97"),
        ("missing", "sex", ""),
        ("unseen_level", "unit", "south"),
    ]


def within_the_fifths(frame):
    """Hold each measurement at its fifth most extreme values, since no range knows the rest."""
    return frame.assign(
        **{
            name: frame[name].clip(frame[name].nsmallest(5).max(), frame[name].nlargest(5).min())
            for name in ("age", "weight", "creatinine", "albumin")
        }
    )


@pytest.mark.parametrize("method", ["predict", "predict_proba", "explain"])
def test_each_method_warns_and_stops(method):
    call = getattr(fitted(), method)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        call(within_the_fifths(TRAINING))
    with pytest.warns(EvenfoldWarning, match="'age' is outside") as caught:
        call(pd.DataFrame([USUAL | {"age": 28}]))
    assert caught[0].filename == __file__
    with pytest.raises(EvenfoldError, match="'sex' is not coded"):
        call(TRAINING.assign(sex=TRAINING["sex"] + 1))
    recoded = call(TRAINING.assign(sex=TRAINING["sex"] + 1), recode={"sex": {1: 0, 2: 1}})
    np.testing.assert_array_equal(recoded, call(TRAINING))


def test_no_decision_is_made_where_a_seldom_missing_value_could_change_it(do):
    rows = [{"age": None}, {"age": 95, "creatinine": 3, "sex": None}, {"albumin": None}]
    result = do("predict", pd.DataFrame([USUAL | cells for cells in rows]))
    assert result.rows["predicted"].fillna("").tolist() == ["", "1", "0"]
    assert np.isfinite(risks(result)).all()
    assert result.rows["warnings"][0].startswith("no decision")
    assert "missing value of age (inferred from the other values)" in result.rows["warnings"][0]
    assert "albumin (inferred from the other values)" in result.rows["warnings"][2]
    assert re.search("could depend on a missing value. They lack 'age'.*See row 1[.]", result.said)


@pytest.mark.parametrize("has_imputer", [True, False])
def test_a_decision_that_is_given_stands_once_the_missing_values_are_found(has_imputer):
    model, new = fitted(), ward(2000, seed=1)
    if not has_imputer:  # As a model of an earlier release has none.
        model = replace(model, predictor=replace(model.predictor, imputer=None))
    gaps = np.random.default_rng(0).random(new.shape) < [0.2, 0.3, 0.2, 0.5, 0.5, 0, 0]
    scored, known = (score(model, model.read(t, accept="*")) for t in (new.mask(gaps), new))
    flips = scored.predicted != known.predicted
    assert 0.2 < scored.undecided.mean() < 0.8
    assert flips[~scored.undecided].mean() < 0.01 < 0.2 < flips[scored.undecided].mean()
    assert not scored.undecided[~gaps.any(axis=1)].any()


@pytest.mark.parametrize("job", ["predict", "validate"])
@pytest.mark.parametrize(
    ("change", "expected", "remedy"),
    [
        ({"sex": NEW["sex"] + 1}, "0 or 1", {"recode": "sex:1=0,2=1"}),
        ({"sex": 2 - NEW["sex"]}, "0 or 1", {"recode": "sex:2=0"}),
        (
            {"unit": NEW["unit"].replace("east", "ost")},
            "'east', 'north'",
            {"recode": "unit:ost=east"},
        ),
        ({"creatinine": NEW["creatinine"] * 80}, "typically 1.", {"multiply": "creatinine=0.0125"}),
        ({"weight": NEW["weight"] * 2}, "typically 7", {"multiply": "weight=0.5"}),
        ({"weight": NEW["weight"] / 2}, "typically 7", {"multiply": "weight=2"}),
    ],
)
def test_a_column_that_is_wrong_throughout_stops_and_its_remedies_work(
    do, job, change, expected, remedy
):
    theirs, (name,), (option,) = NEW.assign(**change), change, remedy
    with pytest.raises(EvenfoldError, match=f"'{name}'.*{expected}.*{option}.*accept"):
        do(job, theirs)
    np.testing.assert_allclose(
        risks(do(job, theirs, **remedy)),
        fitted().predictor.risks(fitted().schema.encode(NEW[fitted().schema.names]))[:, 1],
    )
    accepted = do(job, theirs, accept=name)
    assert "on request" in (accepted.said if job == "predict" else accepted.page)


def test_two_patients_in_other_units_stop(do):
    with pytest.raises(EvenfoldError, match="'creatinine'"):
        do("predict", NEW[:2].assign(creatinine=[168, 97]))


def test_samples_of_like_patients_never_stop():
    model, pool = fitted(), ward(3000, seed=2)
    samples = [pool.sample(size, random_state=seed) for size in (2, 5, 20) for seed in range(30)]
    samples += [pool[pool["age"] > 88], pool[pool["sex"] == 1], TRAINING.nlargest(10, "creatinine")]
    assert not any(model.read(sample).accepted for sample in samples)


def test_a_factor_spares_missing_codes_and_cells_in_the_models_unit(do):
    pounds = NEW.assign(weight=(NEW["weight"] * 2).map("{} lb".format))
    with pytest.raises(EvenfoldError, match=r"is in lb.*expects kg.*multiply"):
        do("predict", pounds, "kilograms")
    pounds.loc[0, "weight"] = f"{NEW['weight'][0]} kg"
    model = fitted("kilograms")
    expected = model.read(NEW).values
    np.testing.assert_allclose(model.read(pounds, multiply="weight=0.5").values, expected)
    coded = replace(model, conventions=replace(model.conventions, missing=("weight=999",)))
    batch = coded.read(NEW[:2].assign(weight=[999, 150]), multiply="weight=0.5")
    np.testing.assert_array_equal(batch.values[:, 1], [np.nan, 75])
    assert len(do("predict", pounds, "kilograms", multiply="weight=0.5").rows) == 200


def test_another_hospitals_names_and_codes_give_the_same_validation(do):
    ours = NEW.assign(who=[f"{n:04d}" for n in range(200)])
    theirs = ours.assign(
        died=ours["died"].map({0: "home", 1: "morgue"}), creatinine=ours["creatinine"] * 80
    )
    theirs = theirs.rename(
        columns={
            "died": "fate",
            "who": "nr",
            "creatinine": "Creat",
            "age": "weight",
            "weight": "age",
        }
    )
    with pytest.raises(EvenfoldError, match=r"lacks 'creatinine'.*rename.*Creat=creatinine"):
        do("validate", theirs, "patients")
    options = {
        "rename": ["fate=died,nr=who", "creat=creatinine", "age=weight", "weight=age"],
        "recode": "fate:home=0,morgue=1",
        "multiply": "creatinine=0.0125",
    }
    found, expected = (
        do("validate", theirs, "patients", **options),
        do("validate", ours, "patients"),
    )
    assert found.rows["who"].tolist() == ours["who"].tolist()
    assert found.summary["estimate"]["auroc"] == pytest.approx(
        expected.summary["estimate"]["auroc"]
    )


def test_a_labelled_file_is_recoded_by_code_or_by_label(command, tmp_path):
    theirs = NEW.assign(sex=NEW["sex"] + 1).rename(columns={"sex": "gender"})
    labels = {"gender": {1: "woman", 2: "man"}}
    pyreadstat.write_sav(theirs, tmp_path / "t.sav", variable_value_labels=labels)
    expected = risks(in_python("predict", fitted(), NEW, {}))
    for recode in ("sex:1=0,2=1", "gender:Woman=0,man=1"):
        options = {"rename": "gender=sex", "recode": recode}
        for call, table in (
            (command, tmp_path / "t.sav"),
            (in_python, read_table(tmp_path / "t.sav")),
        ):
            np.testing.assert_allclose(risks(call("predict", fitted(), table, options)), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rename": "age"}, "THEIRS=OURS"),
        ({"rename": "aeg=x"}, "Did you mean 'age'"),
        ({"rename": "age=weight"}, "two columns called 'weight'"),
        ({"recode": "1=0"}, "COL:OLD=NEW"),
        ({"recode": "sex:1=0,1=1"}, "given twice"),
        ({"multiply": "age=ten"}, "a number other than 0"),
        ({"multiply": "unit=2"}, "no measurements"),
        ({"accept": "wieght"}, "Did you mean 'weight'"),
    ],
)
def test_a_translation_that_cannot_be_followed_is_refused(do, options, message):
    with pytest.raises(EvenfoldError, match=message):
        do("predict", NEW, **options)


@pytest.mark.parametrize("job", ["predict", "validate"])
@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Hosp No", [str(n + 10) for n in range(200)]),
        ("ticket", [f"A-{n}" for n in range(200)]),
        ("mrn", [f"{n:05d}" for n in range(200)]),
        ("row", [str(n + 7) for n in range(200)]),
    ],
)
def test_each_row_carries_its_number_and_the_tables_identifier(do, job, name, cells):
    frame = NEW.assign(note="seen", **{name: cells})
    frame.loc[1, "died"] = np.nan
    rows, kept = do(job, frame).rows, [n for n in range(200) if n != 1 or job == "predict"]
    assert rows.columns[:3].tolist() == ["row", name.replace("row", "input_row"), "p_0"]
    assert rows["row"].astype(int).tolist() == [n + 1 for n in kept]
    assert rows.iloc[:, 1].astype(str).tolist() == [cells[n] for n in kept]


def test_an_empty_row_keeps_its_number(command, tmp_path):
    lines = NEW[:3].to_csv(index=False).splitlines()
    (path := tmp_path / "gap.csv").write_text("\n".join([*lines[:2], ",,,,,,", *lines[2:]]))
    for call, table in ((command, path), (in_python, read_table(path))):
        assert call("predict", fitted(), table, {}).rows["row"].astype(int).tolist() == [1, 3, 4]


def test_several_classes_get_the_likeliest_beside_the_rules(do):
    rows = do("predict", clinic(seed=3, classes=3), "classes").rows
    assert (rows.filter(like="p_").astype(float).idxmax(axis=1) == "p_" + rows["likeliest"]).all()
    assert (rows["likeliest"] != rows["predicted"]).any()


def test_the_command_says_what_is_detected_and_imports_nothing_slow(tmp_path):
    save_model(fitted(), tmp_path / "m")
    NEW[:3].assign(age=None).to_csv(tmp_path / "t.csv", index=False)
    line = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "evenfold",
        "predict",
        "m",
        "t.csv",
        "--explain",
    ]
    said = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    assert (
        f"detects died = 1, and predicts it at a risk of {fitted().threshold:.0%} or more" in said
    )
    assert not re.search(r"\| +(numba|scipy|joblib|sklearn|matplotlib)$", said, re.MULTILINE)


@pytest.mark.parametrize(
    ("frame", "kind"),
    [
        (TRAINING.sample(frac=1, random_state=0), "ward"),
        (TRAINING.sample(60, random_state=0).astype({"weight": "float32"}), "ward"),
        (pd.concat([NEW, TRAINING[:150]], ignore_index=True), "ward"),
        (TRAINING.assign(who=np.arange(400) // 2)[:200], "patients"),
        (TRAINING[::-1], "flags"),
    ],
)
def test_training_rows_do_not_pass_for_external_validation(do, frame, kind):
    result = do("validate", frame, kind)
    assert (result.summary["external"], codes(result)[0]) == (False, "training_rows")
    assert result.page.index("not external validation") < result.page.index("AUROC")


@pytest.mark.parametrize("kind", ["ward", "flags"])
def test_new_patients_are_external_and_stand_beside_development(do, kind):
    result, card = do("validate", ward(600, seed=4), kind), fitted(kind).card
    # A few flags repeat in any cohort, so an overlap could not have been seen.
    assert result.summary["external"] is {"ward": True, "flags": None}[kind]
    assert not {"training_rows", "miscalibrated"} & set(codes(result))
    assert (
        result.summary["development"]["estimate"]["auroc"]["value"] == card.estimate["auroc"].value
    )


def test_the_report_sets_development_beside_validation():
    result, card = validate_model(fitted(), pl.from_pandas(NEW)), fitted().card
    cells = result.tables["development"].cells.set_index("")
    assert cells.loc["Patients"].tolist() == ["400", "200"]
    events = [f"{f['died'].sum()} ({f['died'].mean():.0%})" for f in (TRAINING, NEW)]
    assert cells.iloc[1].tolist() == events
    both = card.estimate["auroc"], result.estimate["auroc"]
    assert cells.loc["AUROC"].tolist() == ["{:.2f} ({:.2f} to {:.2f})".format(*x) for x in both]


@pytest.mark.parametrize("rows", [40, 400])
def test_a_model_that_expects_too_many_events_is_called_miscalibrated(do, rows):
    frame = ward(rows, seed=5, intercept=-3.3)
    result = do("validate", frame)
    (text,) = (f["message"] for f in result.summary["findings"] if f["code"] == "miscalibrated")
    assert f"too high, with {risks(result).mean():.0%} expected" in text
    assert "Nothing unusual" not in result.page


def test_each_miscalibrated_class_is_named(do):
    frame = clinic(900, classes=3, seed=6)
    frame = frame[(frame["outcome"] != "worse") | (frame.index % 6 == 0)]
    findings = do("validate", frame, "classes").summary["findings"]
    assert any("outcome = worse are too high" in finding["message"] for finding in findings)


def test_a_model_that_has_lost_its_skill_is_told_so():
    frame = ward(600, seed=7).assign(died=ward(600, seed=8)["died"])
    found = {finding.code: finding.text for finding in validate_model(fitted(), frame).findings}
    assert "too extreme" in found["calibration_slope"]
    assert f"against {fitted().card.estimate['auroc'].value:.2f}" in found["lower_discrimination"]


def test_a_validation_shows_no_small_count_and_no_cell(do):
    frame = NEW.copy()
    frame.loc[:2, "unit"], frame.loc[:1, "age"], frame.loc[5, "weight"] = "Zimmer", np.nan, 987.6
    frame.loc[6, "weight"] = 231.7
    result = do("validate", frame)
    shifts = pd.DataFrame(result.summary["shifts"]).set_index("column").drop("albumin")
    assert (shifts[["missing", "unfamiliar"]] == 0).all(axis=None)
    assert {"unseen_level", "missing", "far_outside_range", "impossible_values"} <= set(
        codes(result)
    )
    messages = " ".join(finding["message"] for finding in result.summary["findings"])
    assert not re.search(r"Zimmer|987|231|\b[1-4] rows?\b|See row", messages)


def test_a_validation_makes_a_studys_checks(do):
    few = pd.concat([NEW[NEW["died"] == 0], NEW[NEW["died"] == 1][:3]], ignore_index=True)
    with pytest.raises(EvenfoldError, match="Nothing can be said"):
        do("validate", few)
    visits = NEW.assign(hosp_no=np.arange(200) * 7 + 1000).loc[np.arange(200).repeat(2)]
    with pytest.raises(EvenfoldError, match=r"'hosp_no'.*patient"):
        do("validate", visits)
    assert do("validate", visits, patient="hosp_no").rows.columns[:2].tolist() == ["hosp_no", "row"]


def test_a_dash_is_read_alike_alone_and_beside_a_plus(do):
    pair = pd.DataFrame([USUAL | {"protein": sign} for sign in "-+"])
    together, alone = do("predict", pair, "dipstick"), do("predict", pair[:1], "dipstick")
    assert risks(alone)[0] == pytest.approx(risks(together)[0])
    assert alone.rows["warnings"].tolist() == [""]


def test_shifts_are_the_cohorts_own_numbers():
    frame = NEW.assign(age=NEW["age"] + 9, unit=NEW["unit"].mask(NEW.index < 30, "south"))
    shifts = validate_model(fitted(), frame).shifts.set_index("column")
    before, now = TRAINING["age"], frame["age"]
    expected = [before.mean(), now.mean(), (now.mean() - before.mean()) / before.std(ddof=0)]
    found = shifts.loc["age", ["training_mean", "mean", "shift"]].tolist()
    assert found == pytest.approx(expected, rel=0.01)
    assert shifts.loc["albumin", "missing"] == pytest.approx(frame["albumin"].isna().mean())
    assert shifts.loc["unit", "unfamiliar"] == 0.15
    assert shifts.index[shifts["shifted"]].tolist() == ["age", "unit"]


def test_a_level_that_training_pooled_is_named_and_stops_nothing():
    rare = [f"annexe {letter}" for letter in "abcdefghijklmnopqrst"] * 3
    units = TRAINING["unit"].mask(TRAINING.index < 60, pd.Series(rare))
    model = run_study(TRAINING.assign(unit=units), "died", **QUICK).model
    rows = model.predict_table(pd.DataFrame([USUAL | {"unit": unit} for unit in rare[:3]]))
    assert rows["warnings"].str.contains("unseen level of unit: annexe .* too rare").all()
    with pytest.raises(EvenfoldError, match="'unit' is not coded"):
        model.read(NEW.assign(unit=NEW["unit"].str[::-1]))
