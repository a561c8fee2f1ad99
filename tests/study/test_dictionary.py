"""A data dictionary changes the words of every output, and no number."""

import numpy as np
import pandas as pd
import pytest
from support import clinic

import evenfold
from evenfold import EvenfoldError, check_table, run_study
from evenfold.tables.dictionary import as_dictionary

OURS = """\
Name,Label,Unit,Levels
GLUCOSE,Fasting <b>glucose</b>,mg/dL,
age,Age,years,999=Not recorded
smoker,Current smoker,,0=No; 1=Yes
ward,Ward,,"1=East, upper; 2=North; 3=West"
outcome,Relapse,,"0=Absent, 1=Present"
"""
REDCAP = """\
"Variable / Field Name","Form Name","Field Type","Field Label",\
"Choices, Calculations, OR Slider Labels","Field Note","Text Validation Type OR Show Slider Number"
record_id,base,text,Record,,,
weight,base,text,<p>Weight &amp; clothes:</p>,,kg,number
seen,base,text,Seen on,,D-M-Y,date_dmy
bmi,base,calc,BMI,"round([weight]/[height]^2, 1)",,
race,base,radio,Race,"1, White | 2, Black, African | -1, Other",,
drugs,base,checkbox,Drugs,"1, Statin | -9, None",,
smoker,base,yesno,Smoker,,,
"""
OPTIONS = {"samplers": "none", "models": "linear", "repeats": 1, "subgroup": "smoker"}


@pytest.fixture(scope="module")
def frame():
    frame = clinic(400)
    frame["ward"] = frame["ward"].map({"east": 1, "north": 2, "west": 3})
    return frame.assign(outcome=(frame["outcome"] == "ill").astype(int))


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("dictionary") / "dictionary.csv"
    path.write_text(OURS)
    return path


@pytest.fixture(scope="module")
def study(frame, file):
    return run_study(frame, "outcome", dictionary=file, **OPTIONS)


def test_the_report_shows_labels_units_and_levels(study):
    tables, figures = study.tables, study.figures
    assert study.report.title == "Predicting relapse"
    assert tables["cohort"].cells["Predictor"].str.strip().tolist() == [
        *("Fasting <b>glucose</b> (mg/dL)", "Age (years)", "Current smoker"),
        *("Ward", "East, upper", "North", "West"),
    ]
    assert "Relapse (n=100)" in tables["cohort"].cells
    ratios = tables["odds_ratios"].cells.set_index("Predictor")["Comparison"]
    assert ratios["Current smoker"] == "Yes vs No"
    assert ratios["Age"].endswith(" years")
    assert tables["subgroups of smoker"].cells["Current smoker"].tolist() == ["No", "Yes"]
    assert tables["confusion"].cells["Observed"].tolist() == ["No relapse", "Relapse"]
    assert "Current smoker" in figures["importance"].data["predictor"].tolist()
    assert {"West", "Yes"} <= set(figures["effects"].data["level"])
    assert "<b>glucose" not in study.html


def test_it_changes_no_number_but_for_taking_codes_as_a_category(study, frame):
    plain = run_study(frame, "outcome", categorical="ward", **OPTIONS)
    pd.testing.assert_frame_equal(study.predictions, plain.predictions)


def test_saved_files_keep_it_and_the_plan_needs_no_other_file(study, frame, tmp_path):
    study.save(tmp_path)
    page = (tmp_path / "calculator.html").read_text("utf-8")
    assert all(text in page for text in ("Risk of relapse", "Current smoker", "West", "years"))
    assert "<b>glucose" not in page
    loaded = evenfold.load_study(tmp_path)
    assert loaded.html == study.html
    assert "Age (years)" in evenfold.validate_model(loaded.model, frame).html
    assert run_study(frame, plan=tmp_path / "plan.toml").html == study.html


def test_a_code_that_is_named_as_a_gap_is_one(frame, file):
    coded = frame.assign(age=np.where(frame.index % 9, frame["age"], 999))
    found = run_study(coded, "outcome", dictionary=file, **OPTIONS)
    blank = run_study(coded.replace({"age": {999: np.nan}}), "outcome", dictionary=file, **OPTIONS)
    pd.testing.assert_frame_equal(found.predictions, blank.predictions)
    assert found.model.predict_proba(coded) == pytest.approx(blank.model.predict_proba(coded))


def test_two_columns_with_one_label_stay_apart(frame):
    same = {"age": {"label": "Value"}, "glucose": {"label": "Value"}}
    result = run_study(frame, "outcome", dictionary=same, **OPTIONS)
    assert {"Value [age]", "Value [glucose]"} <= set(result.figures["effects"].data["panel"])


def test_it_gives_the_time_of_follow_up_its_unit(frame):
    timed = frame.assign(t=np.random.default_rng(0).exponential(30, len(frame)).round(1))
    options = OPTIONS | {"time": "t", "horizon": 24, "dictionary": {"T": {"unit": "Months"}}}
    assert run_study(timed, "outcome", **options).record.performance.event.endswith("24 months")


def test_redcaps_own_file(tmp_path):
    (tmp_path / "redcap.csv").write_text(REDCAP, "utf-8-sig")
    answers = {"0": "No", "1": "Yes"}
    assert as_dictionary(tmp_path / "redcap.csv") == as_dictionary(
        {
            "record_id": {"label": "Record"},
            "weight": {"label": "Weight & clothes", "unit": "kg"},
            "seen": {"label": "Seen on"},
            "bmi": {"label": "BMI"},
            "race": {
                "label": "Race",
                "levels": {"1": "White", "2": "Black, African", "-1": "Other"},
            },
            "drugs___1": {"label": "Drugs: Statin", "levels": answers},
            "drugs____9": {"label": "Drugs: None", "levels": answers},
            "smoker": {"label": "Smoker", "levels": answers},
        }
    )


@pytest.mark.parametrize(
    "saved",
    [
        lambda table, path: table.to_csv(path, sep=";", index=False),
        lambda table, path: table.to_excel(path.open("wb"), index=False, engine="openpyxl"),
        lambda table, path: path.write_text(
            "Our variables\n\n" + table.to_csv(index=False) + ",,,\n"
        ),
    ],
)
def test_it_reads_alike_however_it_was_saved(saved, file, tmp_path):
    saved(pd.read_csv(file), tmp_path / "other")
    assert as_dictionary(tmp_path / "other") == as_dictionary(file)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2\n", "needs the column name"),
        ("name,label\n,Age\n,Sex\n", "names is empty"),
        ("name,levels\nward,East; West\n", "1=Low"),
        ("name,levels\nward,1=East; 1=West\n", "each code once"),
        ("name,label\nage,Age\nage,Years\n", "twice"),
        ("name,label\nheight,Height\nweight,Weight\n", "none of the table's columns"),
    ],
)
def test_a_faulty_dictionary_is_refused(text, message, frame, tmp_path):
    (tmp_path / "bad.csv").write_text(text)
    with pytest.raises(EvenfoldError, match=message):
        run_study(frame, "outcome", dictionary=tmp_path / "bad.csv")


def test_a_value_that_it_does_not_name_is_noticed(frame):
    levels = {1: "East", 2: "North", 3: "West"}
    odd = frame.assign(ward=frame["ward"].mask(frame.index % 10 == 0, 4))
    found = check_table(odd, "outcome", dictionary={"ward": {"levels": levels}})
    assert "unnamed_levels" in [notice.code for notice in found]
