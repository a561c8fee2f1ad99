"""No command loses or mixes files, and one that cannot write says so."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from support import QUICK, clinic

from evenfold import load_study, run_study, validate_model
from evenfold.api import study
from evenfold.cli import main

STUDY = "study t.csv --target outcome --samplers none --models logistic --repeats 1"
VALIDATE = "validate study/model.evenfold u.csv"
REPRODUCE = "reproduce fhr-knn t.csv --target outcome"
PREDICT = "predict study/model.evenfold u.csv"
RESAMPLE = "resample t.csv --target outcome --sampler ros"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    clinic().to_csv(folder / "t.csv", index=False)
    clinic(seed=1).to_csv(folder / "u.csv", index=False)
    result = run_study(clinic(), "outcome", **QUICK)
    result.save(folder / "study")
    validate_model(result.model, clinic(seed=1)).save(folder / "validation")
    return folder


@pytest.fixture
def run(saved, tmp_path, monkeypatch, capsys):
    shutil.copytree(saved, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def call(line):
        with pytest.raises(SystemExit) as stopped:
            main(line.split())
        return stopped.value.code, capsys.readouterr().err

    return call


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def refused(run, line):
    before = everything()
    status, notices = run(line)
    assert (status, notices.count("Error")) == (2, 1)
    assert everything() == before
    return notices


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize(("line", "other"), [(PREDICT, RESAMPLE), (RESAMPLE, PREDICT)])
def test_only_a_commands_own_output_is_replaced_unasked(run, line, other, suffix):
    read, write = pd.read_csv, pd.DataFrame.to_csv
    if suffix == ".xlsx":
        read, write = partial(pd.read_excel, engine="openpyxl"), pd.DataFrame.to_excel
    out = f"--out out{suffix}"
    assert run(f"{line} {out}" + (" --explain" if line == PREDICT else ""))[0] == 0
    assert run(f"{line} {out}")[0] == 0
    refused(run, f"{other} {out}")
    for theirs in (read(f"out{suffix}").assign(seen_by="Dr A"), clinic()):
        write(theirs, f"out{suffix}", index=False)
        assert "--force" in refused(run, f"{line} {out}")
    Path(f"out{suffix}").write_bytes(b"\xff\x00 not a table")
    refused(run, f"{line} {out}")
    assert run(f"{line} {out} --force")[0] == 0
    assert len(read(f"out{suffix}")) >= 240


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("kept.csv", "read-only"),
        ("risks.parquet", ".csv or .xlsx"),
        ("risks.xls", ".csv or .xlsx"),
        ("study", "is a folder"),
        ("u.csv", "an input"),
        ("t.csv/risks.csv", "is a file"),
        ("study/predictions.csv", "part of a study"),
        ("validation/predictions.csv", "part of a validation"),
    ],
)
def test_what_even_force_does_not_write(run, out, message):
    Path("kept.csv").touch(0o444)
    assert message in refused(run, f"{PREDICT} --out {out} --force")


@pytest.mark.parametrize("force", ["", "--force"])
@pytest.mark.parametrize(
    ("line", "out"),
    [(VALIDATE, "study"), (REPRODUCE, "study"), (STUDY, "validation"), (REPRODUCE, "validation")],
)
def test_a_result_never_replaces_another_kind(run, line, out, force):
    notices = refused(run, f"{line} --out {out} {force}")
    assert f"holds a {out}" in notices
    assert "--force" not in notices


def test_a_reproduction_is_known_for_one(run):
    assert run(f"{REPRODUCE} --out paper")[0] == 0
    assert "holds a reproduction" in refused(run, f"{STUDY} --out paper --force")


def test_a_study_with_a_damaged_summary_is_still_kept(run):
    Path("study/summary.json").write_text("")
    assert "holds a study" in refused(run, f"{VALIDATE} --out study --force")


def test_a_second_run_into_a_folder_is_refused_before_it_fits(run, monkeypatch):
    fit, second = study.run_study, []

    def fit_beside_another(*arguments, **options):
        monkeypatch.setattr(study, "run_study", None)
        with ThreadPoolExecutor() as pool:
            second.extend(pool.submit(run, f"{STUDY} --out new --force").result())
        return fit(*arguments, **options)

    monkeypatch.setattr(study, "run_study", fit_beside_another)
    assert run(f"{STUDY} --out new --seed 3")[0] == 0
    assert second[0] == 2
    assert "Another run" in second[1]
    assert load_study("new").summary["seed"] == 3


def test_what_was_made_from_an_earlier_study_is_set_aside(run):
    for name in ("study/figures/roc.png", "study/manuscript.docx", "study/a.txt", "new/tables/a"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("edited")
    assert "superseded-1" in run(f"{STUDY} --out study --force")[1]
    assert run(f"{STUDY} --out new")[0] == 0
    assert {path.as_posix() for path, text in everything().items() if text == b"edited"} == {
        "study/superseded-1/figures/roc.png",
        "study/superseded-1/manuscript.docx",
        "study/a.txt",
        "new/tables/a",
    }


@pytest.mark.parametrize("line", [f"{STUDY} --out shut/s", f"{PREDICT} --out shut/risks.csv"])
def test_a_folder_that_cannot_be_written_is_refused_before_the_work(run, monkeypatch, line):
    def denied(path, *arguments, **options):  # Root is never denied in earnest.
        raise PermissionError(13, "Permission denied", path)

    monkeypatch.setattr(study, "run_study", None)
    monkeypatch.setattr(Path, "mkdir", denied)
    assert "Permission denied" in refused(run, line)


@pytest.mark.skipif(os.name != "posix", reason="the redirections are a POSIX shell's")
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full here")
@pytest.mark.parametrize(
    ("line", "redirect"),
    [
        ("--help", ">/dev/full"),
        ("--version", ">&-"),
        ("--version", ""),
        (PREDICT, ">/dev/full"),
        (PREDICT, ""),
        (f"{STUDY} --out new", ">/dev/full"),
        (f"{STUDY} --out new", ">&-"),
    ],
)
def test_a_full_or_closed_standard_output(run, line, redirect):
    unread, pipe = os.pipe()
    os.close(unread)
    command = ["sh", "-c", f'"$0" -m evenfold {line} {redirect}', sys.executable]
    done = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, text=True)
    os.close(pipe)
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].startswith("Error: Cannot write to standard output")
    assert "Traceback" not in done.stderr
    assert not Path("new").exists()
