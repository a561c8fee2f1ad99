import io
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyreadstat
import pytest
from support import clinic, shared_file

from evenfold import load_model
from evenfold.sampling import SAMPLERS

QUICK = "--samplers none --models logistic --repeats 1"
FILES = {
    "report.html",
    "model.evenfold",
    "scores.csv",
    "predictions.csv",
    "summary.json",
    "record.zip",
    "plan.toml",
    "calculator.html",
}


def test_study_predict_and_validate(run, tmp_path):
    status, out, _ = run(f"study t.csv --target OUTCOME --out s --subgroup ward {QUICK}")
    assert status == 0
    assert "ridge logistic regression" in out
    assert {path.name for path in (tmp_path / "s").iterdir()} == FILES
    risks = pd.read_csv(io.StringIO(run("predict s/model.evenfold t.csv --explain")[1]))
    np.testing.assert_allclose(
        risks[["p_ill", "p_well"]], load_model("s/model.evenfold").predict_proba(clinic())
    )
    assert risks["feature_1"].mode()[0] == "glucose"
    assert run("validate s/model.evenfold t.csv --out v")[0] == 0
    assert (
        json.loads((tmp_path / "v" / "summary.json").read_text("utf-8"))["estimate"]["auroc"]["low"]
        > 0.6
    )


@pytest.mark.parametrize("name", ["pima", "hcv", "framingham_visits"])
def test_public_tables_go_from_file_to_risks(run, name):
    path, entry = shared_file(f"tables/{name}.csv")
    patient = ["--patient", entry["patient"]] if entry["patient"] else []
    line = "study --out s --samplers smote-enn --models logistic --repeats 1 --target"
    assert (
        run(line, entry["target"], path, *patient, *(f"--drop={c}" for c in entry["drop"]))[0] == 0
    )
    assert run("predict --out p.csv s/model.evenfold", path)[0] == 0
    risks = pd.read_csv("p.csv")
    assert len(risks) == entry["rows"]
    counts = entry["class_counts"]
    limited = counts if len(counts) > 2 else [min(counts, key=counts.get)]
    assert set(risks) - {"id", "likeliest"} == {
        *patient[1:],
        *(f"p_{c}" for c in counts),
        *(f"{side}_{c}" for side in ("low", "high") for c in limited),
        "row",
        "predicted",
        "warnings",
        "most_helpful",
    }


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("study u.csv --target outcome", "no such file"),
        ("study t.csv --target outcom", "Did you mean 'outcome'?"),
        ("study t.csv --target outcome --drop glucos", "Did you mean 'glucose'?"),
        ("study one.csv --target outcome", "only one class"),
        ("study t.csv --target glucose", "continuous"),
        ("study t.csv --target age", "continuous"),
        ("study t.csv --target outcome --models foret", "Did you mean 'forest'?"),
        ("study t.csv --target outcome --jobs 0", "cannot be 0"),
        ("resample t.csv --target outcome --sampler smoat", "Did you mean 'smote'?"),
        ("predict t.csv t.csv", "not an evenfold model"),
        ("reproduce gout t.csv", "--target"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(run, tmp_path, line, message):
    clinic().assign(outcome="well").to_csv("one.csv", index=False)
    status, out, notices = run(f"{line} --out s")
    assert (status, out) == (2, "")
    assert notices.count("Error") == 1
    assert message in notices
    assert not (tmp_path / "s").exists()


def test_nothing_is_overwritten_unasked(run, tmp_path):
    line = f"study t.csv --target outcome --out s {QUICK}"
    assert [run(line)[0], run(line)[0], run(f"{line} --force")[0], run("demo --out s")[0]] == [
        0,
        2,
        0,
        2,
    ]
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    for line in (
        "predict s/model.evenfold t.csv --out ./t.csv",
        "predict s/model.evenfold t.csv --out s/model.evenfold",
        "resample t.csv --target outcome --sampler smote --out t.csv",
        "study s/predictions.csv --target observed --out s --force",
        "study t.csv --target outcome --out t.csv",
    ):
        assert run(line)[0] == 2
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*.*")}


def test_missing_codes_hold_for_new_tables(run):
    frame = clinic()
    frame.assign(glucose=frame["glucose"].fillna(0)).to_csv("zeros.csv", index=False)
    assert run(f"study zeros.csv --target outcome --out s --missing glucose=0 {QUICK}")[0] == 0
    assert run("predict s/model.evenfold zeros.csv")[1] == run("predict s/model.evenfold t.csv")[1]
    model = load_model("s/model.evenfold")
    np.testing.assert_array_equal(
        model.predict_proba(pd.read_csv("zeros.csv")), model.predict_proba(frame)
    )


def test_a_stray_word_matters_only_in_a_column_that_is_used(run):
    clinic().assign(crp=["haemolysed", *range(239)]).to_csv("t.csv", index=False)
    assert run(f"study t.csv --target outcome --out s {QUICK}")[0] == 2
    assert run(f"study t.csv --target outcome --out s --drop crp {QUICK}")[0] == 0
    assert run("predict s/model.evenfold t.csv")[0] == 0


def test_every_form_of_a_table_gives_the_same_risks(run):
    frame = clinic()
    assert run(f"study t.csv --target outcome --out s {QUICK}")[0] == 0
    frame.to_csv("a.txt", sep=";", decimal=",", encoding="utf-16", na_rep="n/a", index=False)
    frame.rename(columns=str.upper).to_csv("b.tsv", sep="\t", lineterminator="\r", index=False)
    frame.to_excel("c.xlsx", startrow=2, index=False)
    frame.to_excel("d.ods", index=False)
    frame.to_parquet("e.parquet")
    frame.fillna({"ward": ""}).to_stata("f.dta", write_index=False)
    pyreadstat.write_sav(frame, "g.sav")
    expected = run("predict s/model.evenfold t.csv")[1]
    for path in Path().glob("[a-g].*"):
        assert run("predict s/model.evenfold", path)[1] == expected
        assert run(f"study {path} --target outcome --out other --force {QUICK}")[0] == 0
        assert Path("other/predictions.csv").read_bytes() == Path("s/predictions.csv").read_bytes()


def test_text_stays_text_in_the_terminal_and_in_csv(run):
    frame = clinic().assign(who=[f"=cmd|{n // 2}" for n in range(240)], **{"[red]\x1b[2J": 1})
    frame.assign(outcome=frame["outcome"].map({"ill": "@ill[/]", "well": "-1"})).to_csv(
        "t.csv", index=False
    )
    status, out, notices = run(f"study t.csv --target outcome --patient who --out s {QUICK}")
    assert status == 0
    assert "\x1b" not in out + notices
    assert "@ill[/]" in out
    risks = pd.read_csv(io.StringIO(run("predict s/model.evenfold t.csv")[1]))
    assert risks["who"].str.startswith("'=").all()
    assert set(risks["predicted"]) == {"'@ill[/]", "-1"}


def test_check_lists_findings_and_fails_on_a_leak(run):
    clinic().assign(site=1, copy=clinic()["outcome"]).to_csv("t.csv", index=False)
    status, out, notices = run("check t.csv --target outcome")
    assert status == 2
    assert "[constant]" in out
    assert "--drop copy" in notices
    assert run("check t.csv --target outcome --drop copy")[0] == 0


def test_resample_keeps_the_columns_and_marks_new_rows(run):
    frame = clinic().assign(id=[f"{n:04d}" for n in range(240)], seen="2021-03-04")
    frame.loc[::2, "seen"] = "2021-05-06"
    frame.to_csv("t.csv", index=False)
    status, out, notices = run("resample t.csv --target outcome --sampler smote")
    table = pd.read_csv(io.StringIO(out), dtype={"id": str})
    assert status == 0
    assert table["synthetic"].tolist() == [False] * 240 + [True] * 120
    pd.testing.assert_frame_equal(table.iloc[:240, :-2], frame, check_dtype=False)
    assert table[["id", "seen"]][240:].isna().all(axis=None)
    assert table["parent_row"][:240].tolist() == list(range(1, 241))
    assert table["outcome"].tolist() == frame["outcome"][table["parent_row"] - 1].tolist()
    assert table["outcome"].value_counts().tolist() == [180, 180]
    assert "training only" in notices
    assert ["SMOTE", "180", "180"] in [line.split() for line in notices.splitlines()]


def test_methods_lists_every_name(run):
    names = {line.split()[0] for line in run("methods")[1].splitlines()}
    assert names > {"none", "pearson", "logistic", "c45", "bagged-xgboost", "knn", *SAMPLERS}


def loaded_by(*arguments, **environment):
    code = "import sys, atexit; from evenfold.cli import main; "
    code += "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    command = [sys.executable, "-c", code, *arguments]
    done = subprocess.run(
        command, capture_output=True, check=True, env={**os.environ, **environment}
    )
    return set(done.stderr.decode("ascii", "replace").split()), done.stdout


@pytest.mark.parametrize("command", [[], ["study"], ["reproduce"]])
def test_help_imports_no_numerical_library(command):
    assert not loaded_by(*command, "--help")[0] & {"numpy", "pandas", "scipy", "sklearn", "numba"}


def test_predict_loads_no_training_library_and_assumes_no_locale(run):
    frame = clinic().replace({"ill": "病"})
    frame.to_csv("t.csv", index=False)
    assert (
        run("study t.csv --target outcome --out s --samplers none --models blend --repeats 1")[0]
        == 0
    )
    frame[:1].to_csv("one.csv", index=False)
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    modules, out = loaded_by("predict", "s/model.evenfold", "one.csv", **ascii_only)
    assert not modules & {"sklearn", "xgboost", "matplotlib"}
    assert out.decode().splitlines()[0] == "row,p_well,p_病,predicted,warnings,most_helpful"


@pytest.mark.parametrize("name", ["age", "years"])
def test_a_missing_code_holds_under_either_name_of_a_renamed_column(run, name):
    run(f"study t.csv --target outcome --out s {QUICK}")
    new = clinic(seed=1)
    new.replace({"age": {60: np.nan}}).to_csv("blank.csv", index=False)
    new.rename(columns={"age": "years"}).to_csv("coded.csv", index=False)
    _, found, said = run(
        f"predict s/model.evenfold coded.csv --rename years=age --missing {name}=60"
    )
    assert found == run("predict s/model.evenfold blank.csv")[1]
    assert "No column" not in said


def test_a_flag_in_another_languages_letters_stops(run):
    run(f"study t.csv --target outcome --out s {QUICK}")
    clinic(seed=1).replace({"smoker": {0: "N", 1: "S"}}).to_csv("sim.csv", index=False)
    status, _, said = run("predict s/model.evenfold sim.csv")
    assert status == 2
    assert "'smoker' is not coded as in training" in said
    assert "'S'" in said


def test_the_commands_own_process_has_workers_and_gives_the_same_files(run):
    line = "study t.csv --target outcome --repeats 1 --jobs 2 --out"
    with psutil.Popen([sys.executable, "-m", "evenfold", *line.split(), "shared"]) as command:
        workers = []
        while not workers and command.poll() is None:
            workers = [
                c for c in command.children(True) if "evenfold._core.processes" in c.cmdline()
            ]
            time.sleep(0.05)
    assert (command.returncode, run(line, "alone")[0]) == (0, 0)
    assert workers
    assert not any(worker.is_running() for worker in workers)
    for file in Path("alone").iterdir():
        assert file.read_bytes() == Path("shared", file.name).read_bytes()
