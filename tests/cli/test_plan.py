"""A plan repeats its study exactly."""

import tomllib
from pathlib import Path

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB
from support import QUICK, clinic

from evenfold import EvenfoldError, run_study

LINE = (
    "--target outcome --patient who --sensitivity 0.8 --samplers rus --models linear --folds 4 "
    "--repeats 1 --seed 7 --baseline age --subgroup ward --missing age=55 --header-row 2"
)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_a_registered_plan_gives_the_same_files(run):
    frame = clinic().assign(who=np.arange(240) // 2).rename(columns={"smoker": 'a "b"\\'})
    Path("t.csv").write_text("My clinic,,,,,\n" + frame.to_csv(index=False))
    assert run(f"study t.csv {LINE} --out registered --plan-only")[0] == 0
    assert run(f"study t.csv {LINE} --out first")[0] == 0
    assert run("study t.csv --plan registered/plan.toml --out again")[0] == 0
    assert contents("first") == contents("again")
    assert contents("registered") == {"plan.toml": contents("first")["plan.toml"]}
    assert run("study t.csv --plan first/plan.toml --seed 8 --out other")[0] == 0
    changed = tomllib.loads(Path("other/plan.toml").read_text("utf-8"))
    assert (changed["study"]["seed"], changed["study"]["folds"]) == (8, 4)
    assert changed["file"] == {"header_row": 2, "missing": ["age=55"]}


def test_python_writes_and_reads_plans_too(tmp_path):
    options = {**QUICK, "folds": np.array(list("abc"))[np.arange(240) % 3], "positive": "well"}
    run_study(clinic(), "outcome", **options).save(tmp_path / "a")
    run_study(clinic(), plan=tmp_path / "a" / "plan.toml").save(tmp_path / "b")
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_a_plan_does_not_pretend_to_hold_an_estimator(tmp_path):
    result = run_study(clinic(), "outcome", **{**QUICK, "models": ["linear", GaussianNB()]})
    result.save(tmp_path)
    with pytest.raises(EvenfoldError, match=r"'models' were estimators.*models="):
        run_study(clinic(), plan=tmp_path / "plan.toml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[study]\ntarget = 'outcome'\nsede = 1", "Did you mean 'seed'"),
        ("[study]\nseed = 1", "--target"),
        ("[study]\ntarget = 'outcome'\nthreshold = 'high'", "threshold"),
        ("[study]\ntarget = 'outcome'\nmetric = 3", "metric"),
        ("[study]\ntarget = 'outcome'\n[file]\nshet = 1", "Did you mean 'sheet'"),
        ("[study]\ntarget = 'outcome'\n[file]\nheader_row = 'two'", "header_row"),
        ("study = 3", "tables of options"),
        ("target: outcome", "not a TOML file"),
    ],
)
def test_a_faulty_plan_gets_one_message(run, text, message):
    Path("plan.toml").write_text(text)
    status, _, notices = run("study t.csv --plan plan.toml --out s")
    assert status == 2
    assert message in notices
