"""A check refuses what a study does, and a bad plan or folder gets one message."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomli_w
from support import clinic

from evenfold import EvenfoldError, Options, check_table, load_study, run_study
from evenfold._core.files import holding
from evenfold._core.options import FILE_OPTIONS

QUICK = "--models linear --samplers none --repeats 1"


@pytest.mark.parametrize(
    "options",
    [
        {"baseline": "glucos"},
        {"baseline": "glucose,age,smoker,ward,year,centre"},
        {"site": "centre"},
        {"models": "forrest"},
        {"models": "ordinal"},
        {"samplers": "smoat"},
        {"metric": "concordance"},
        {"period": "year", "from_": 2030},
        {"period": "ward"},
        {"score": "centre", "drop": "nothing"},
        {"folds": 50, "patient": "year"},
    ],
)
def test_a_check_refuses_what_a_study_does(run, options):
    table = clinic().assign(centre="A", year=2010 + np.arange(240) % 8)
    table.to_csv("t.csv", index=False)
    with pytest.raises(EvenfoldError) as refused:
        run_study(table, "outcome", **options)
    try:
        found = [notice for notice in check_table(table, "outcome", **options) if notice.stops]
    except EvenfoldError as error:
        found = error.notices
    assert [n.text for n in found] == [n.text for n in refused.value.notices]
    flags = " ".join(f"--{name.rstrip('_')} {value}" for name, value in options.items())
    code, _, message = run(f"check t.csv --target outcome {flags}")
    assert (code, found[0].text in message) == (2, True)


WRONG = [["a", "b"], [["a"]], {"a": 1}, True, 1.5, "no", []]
KEYS = [
    ("study", f.name.rstrip("_"))
    for f in fields(Options)
    if f.name not in ("jobs", "scheduler", "checkpoint")
]


@pytest.mark.parametrize(("part", "key"), KEYS + [("file", name) for name in FILE_OPTIONS])
def test_a_value_of_any_type_in_a_plan_is_used_or_gets_one_message(run, part, key):
    for value in WRONG:
        plan = {"study": {"target": "outcome"}, "file": {}}
        plan[part][key] = value
        Path("plan.toml").write_text(tomli_w.dumps(plan))
        code, _, message = run("check t.csv --plan plan.toml")
        assert code == 0 or (code == 2 and "Error: " in message)


@pytest.mark.parametrize("option", ["real_rows", "small_counts"])
def test_the_word_no_is_not_taken_for_true(option):
    with pytest.raises(EvenfoldError, match="true or false"):
        run_study(clinic(), "outcome", **{option: "no"})


def test_an_edited_file_of_predictions_gets_one_message_and_spares_the_manuscript(run):
    clinic().assign(id=np.arange(240) // 2).to_csv("t.csv", index=False)
    assert run(f"study t.csv --target outcome --patient id {QUICK} --out s")[0] == 0
    saved = pd.read_csv("s/predictions.csv")
    for edited in saved[["id"]], pd.concat([saved, saved]), saved.drop(columns="id"):
        edited.to_csv("s/predictions.csv", index=False)
        with pytest.raises(EvenfoldError, match="has been edited"):
            load_study("s")
    assert run("manuscript s")[0] == 0


def test_a_plan_is_not_written_into_the_folder_of_a_running_study(run):
    with ThreadPoolExecutor(1) as other, holding("s"):
        code, _, message = other.submit(
            run, "study t.csv --target outcome --plan-only --out s"
        ).result()
    assert (code, "Another run is writing" in message) == (2, True)
    assert not Path("s/plan.toml").exists()


def test_a_study_never_overwrites_its_own_plan(run):
    assert run(f"study t.csv --target outcome {QUICK} --plan-only --out s")[0] == 0
    registered = Path("s/plan.toml").read_text("utf-8")
    for more in "", "--plan-only":
        code, _, message = run(f"study t.csv --plan s/plan.toml --seed 3 --out s --force {more}")
        assert (code, "would overwrite an input" in message) == (2, True)
    with pytest.raises(EvenfoldError, match="would overwrite an input"):
        run_study(clinic(), plan="s/plan.toml", seed=3).save("s", force=True)
    assert Path("s/plan.toml").read_text("utf-8") == registered
