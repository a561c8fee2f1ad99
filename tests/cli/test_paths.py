"""Python's jobs take paths and results, and then do what the commands do."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import EQUATION, clinic

from evenfold import (
    EvenfoldError,
    check_table,
    export_model,
    load_study,
    run_study,
    update_model,
    validate_model,
    write_manuscript,
)

FLAGS = "--samplers none --models linear --repeats 1"


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def write_titled(frame, path):
    """Write a table under a title, with identifiers that would be changed if read as numbers."""
    frame = frame.assign(who=[f"{n // 4}.{1 + n // 2 % 2 * 9}" for n in range(len(frame))])
    Path(path).write_text("My clinic,,,,,\n" + frame.to_csv(index=False))


@pytest.fixture(scope="module")
def study():
    return run_study(clinic(), "outcome", **EQUATION)


@pytest.fixture
def saved(run, study):
    study.save("s")
    return "s"


def test_a_study_of_a_path_equals_the_commands_and_so_does_its_plan(run):
    write_titled(clinic(), "t.csv")
    line = f"study t.csv --target outcome --patient who --missing age=55 --header-row 2 {FLAGS}"
    assert run(f"{line} --out command")[0] == 0
    options = {"patient": "who", "missing": "age=55", "file_options": {"header_row": np.int64(2)}}
    options |= {"samplers": ["none"], "models": ["linear"], "repeats": 1}
    run_study("t.csv", "outcome", **options).save("python")
    result = run_study(Path("t.csv"), plan="command/plan.toml")
    result.save("planned")
    assert contents("command") == contents("python") == contents("planned")
    assert {"0.1", "0.10"} <= set(result.predictions["who"])


def test_a_check_reads_a_path_with_a_plans_file_options_unless_they_are_overridden(run):
    clinic().assign(unit=["a"] * 200 + ["b"] * 40).to_csv("t.csv", index=False)
    Path("plan.toml").write_text("[study]\ntarget = 'outcome'\n[file]\nlast_row = 150")
    assert "constant" in [n.code for n in check_table("t.csv", plan="plan.toml")]
    whole = check_table("t.csv", plan="plan.toml", file_options={"last_row": 241})
    assert "constant" not in [n.code for n in whole]


@pytest.mark.parametrize(
    ("job", "function"), [("validate", validate_model), ("update", update_model)]
)
def test_a_model_is_taken_in_every_form(run, study, saved, job, function):
    write_titled(clinic(seed=1).rename(columns={"age": "years"}), "u.csv")
    flags = "--patient who --rename years=age --missing age=60 --header-row 2"
    assert run(f"{job} s u.csv {flags} --out command")[0] == 0
    options = {"patient": "who", "rename": {"years": "age"}, "missing": ["age=60"]}
    for model in (study, study.model, "s", Path("s/model.evenfold")):
        result = function(model, "u.csv", **options, file_options={"header_row": 2})
        result.save("python", force=True)
        assert contents("python") == contents("command")


def test_an_updates_result_and_folder_are_models_too(run, study):
    updated = update_model(study, clinic(seed=1), threshold=0.4)
    updated.save("u")
    for name, model in {"a": updated.model, "b": updated, "c": "u", "d": study}.items():
        export_model(model, f"{name}.sql", to="sql")
    a, b, c, d = (Path(f"{name}.sql").read_text("utf-8") for name in "abcd")
    assert a == b == c != d
    assert validate_model(updated, clinic(seed=2)).record.card.updates


def test_a_manuscript_is_written_from_a_result_as_from_its_folder(study, saved):
    assert write_manuscript(study, "paper") == Path("paper/manuscript.docx")
    assert write_manuscript(folder=saved) == Path("s/manuscript.docx")
    assert contents("paper/tables") == contents("s/tables")
    with pytest.raises(EvenfoldError, match="folder="):
        write_manuscript(study)


def test_no_result_overwrites_what_it_was_made_from(run, study, saved, monkeypatch, tmp_path):
    def refused(write):
        before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
        with pytest.raises(EvenfoldError, match="would overwrite an input"):
            write()
        assert before == {path: path.read_bytes() for path in tmp_path.rglob("*.*")}

    Path("out/tables").mkdir(parents=True)
    for name in ("predictions.csv", "summary.json", "tables/t.txt"):
        clinic(seed=1).to_csv(f"out/{name}", index=False)
    results = [
        run_study("out/predictions.csv", "outcome", **EQUATION),
        validate_model(study, "out/predictions.csv"),
        update_model(study, "out/summary.json"),
    ]
    other = run_study("out/tables/t.txt", "outcome", **EQUATION)
    refused(lambda: write_manuscript(other, "out", force=True))
    refused(lambda: export_model(other, "out/tables/t.txt", to="sql", force=True))
    monkeypatch.chdir("out")
    for result in results:
        refused(lambda result=result: result.save(".", force=True))


def test_a_command_never_overwrites_the_model_in_a_folder(run, saved):
    assert run("update s t.csv --out u")[0] == 0
    code, _, message = run("update u t.csv --out u --force")
    assert (code, "would overwrite an input" in message) == (2, True)
    assert run("predict s t.csv")[1] == run("predict s/model.evenfold t.csv")[1]


def test_what_was_assumed_of_a_file_is_printed_once_and_even_if_the_work_stops(run, saved):
    write_titled(clinic(seed=1), "u.csv")
    for line in (
        f"study u.csv --target outcome --patient who {FLAGS} --out a",
        "study u.csv --target outcom --out b",
        "validate s u.csv --patient who --out c",
        "check u.csv --target outcome --patient who",
    ):
        assert "".join(run(line)[1:]).count("Skipped what is above the column names") == 1


@pytest.mark.parametrize(
    ("table", "file_options", "message"),
    [
        ("t.csv", {"shet": 1}, "Did you mean 'sheet'"),
        ("t.csv", {"header_row": "two"}, "header_row cannot be 'two'"),
        ("t.csv", "sheet", "a dict"),
        (clinic(), {"sheet": 1}, "need a path"),
        ("absent.csv", None, "no such file"),
    ],
)
def test_a_mistake_about_the_file_gets_a_message(run, study, table, file_options, message):
    with pytest.raises(EvenfoldError, match=message):
        run_study(table, "outcome", file_options=file_options)
    with pytest.raises(EvenfoldError, match=message):
        validate_model(study, table, file_options=file_options)


def test_what_holds_no_model_gets_a_message(saved):
    Path("s/model.evenfold").unlink()
    for model, message in [
        (pd.DataFrame({"model": [1]}), "is not a model"),
        ("s", "no model file"),
        (load_study("s"), "lacks its model"),
    ]:
        with pytest.raises(EvenfoldError, match=message):
            validate_model(model, clinic())
