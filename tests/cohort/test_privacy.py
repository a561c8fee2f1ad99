import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import QUICK, clinic

from evenfold import load_model, run_study
from evenfold.cohort import Roles, make_cohort

FRAME = clinic(240)
ROW = np.arange(240)
NAMES = np.array([f"Zoe{a} Quill{b}" for a in "abcdefgh" for b in "uvwxy"])


def cohort_of(frame, **options):
    return make_cohort(frame, Roles(target="outcome", **options))


def all_text(folder):
    parts = []
    for path in Path(folder).iterdir():
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                parts += map(archive.read, archive.namelist())
        else:
            parts.append(path.read_bytes())
    return b"".join(parts).decode(errors="replace")


def test_no_name_note_or_rare_text_is_saved_or_printed(command):
    frame = FRAME.assign(
        Paciente_A=NAMES[ROW // 6],
        comment=[f"ring Quentin on 555-01{n:02d} before" if n < 12 else None for n in ROW],
        job=np.where(ROW % 30, np.where(ROW % 2, "clerk", "nurse"), [f"Quaestor{n}" for n in ROW]),
    )
    frame.to_csv("t.csv", index=False)
    quick = "--samplers none --models logistic --repeats 1"
    status, printed = command(f"study t.csv --target outcome --subgroup job --out s {quick}")
    assert status == 0
    for secret in ("Quill", "Quentin", "Quaestor"):
        assert secret not in printed + all_text("s")
    assert load_model("s/model.evenfold").schema.columns[-1].levels == ("clerk", "nurse", "(other)")


@pytest.mark.parametrize("names", [NAMES, np.char.replace(NAMES, " Q", "q")])
def test_rows_that_share_a_name_stay_together(names):
    cohort = cohort_of(FRAME.assign(x=names[ROW // 6]))
    assert "x" not in cohort.schema.names
    np.testing.assert_array_equal(cohort.unit, ROW // 6)


def test_a_shared_first_name_joins_no_one():
    cohort = cohort_of(FRAME.assign(first_name=NAMES[ROW // 6]))
    assert "first_name" not in cohort.schema.names
    assert cohort.patient_unit.max() == 239


def test_a_pooled_level_and_an_unseen_one_get_the_same_risk():
    job = np.where(ROW % 10, np.where(ROW % 2, "clerk", "nurse"), [f"job{n}" for n in ROW])
    model = run_study(FRAME.assign(job=job), "outcome", **QUICK).model
    column = model.schema.columns[-1]
    encoded = column.encode(pd.Series(["nurse", "job10", "pilot", None]))
    np.testing.assert_array_equal(encoded, [1, 2, 2, np.nan])
    np.testing.assert_array_equal(column.is_unlisted(encoded), [False, True, True, True])


@pytest.mark.parametrize(
    "cells",
    [
        (ROW < 1) * 1,
        (ROW > 3) * 1,
        np.where(ROW < 4, "yes", "no"),
        np.where(ROW < 4, 2.5 + ROW, 0),
        np.where(ROW < 4, 1, np.nan),
        np.where(ROW % 9, ROW < 4, np.nan),
    ],
)
def test_what_fewer_than_five_patients_have_is_left_out(check, cells):
    assert check(FRAME.assign(herpes=cells))["rare_values"].columns == ("herpes",)
    assert "herpes" not in cohort_of(FRAME.assign(herpes=cells)).schema.names


def test_rarity_is_counted_in_patients():
    frame = FRAME.assign(who=ROW // 4, flag=ROW < 16, kind=np.array(["a", "b"])[ROW % 2])
    frame.loc[:15, "kind"] = "c"
    by_rows, by_patients = cohort_of(frame, keep="who"), cohort_of(frame, patient="who")
    assert by_rows.schema.columns[-1].levels == ("a", "b", "c")
    assert by_patients.schema.columns[-1].levels == ("a", "b")
    assert "flag" in set(by_rows.schema.names) - set(by_patients.schema.names)


def test_subgroups_are_named_by_their_cuts_alone():
    groups = cohort_of(FRAME.assign(x=ROW % 120 + 0.5), subgroup="x").subgroups["x"]
    assert groups.value_counts().to_dict() == {
        "up to 40.17": 80,
        "over 40.17 to 79.83": 80,
        "over 79.83": 80,
    }


def test_a_new_row_from_resample_carries_only_its_parents_row_number(command):
    private = {
        "Nombre": NAMES[ROW // 6],
        "nr": 500_000 + 7 * ROW + ROW % 5,
        "born": pd.date_range("1950", periods=240, freq="53D").astype(str),
        "bed": ROW % 11,
    }
    FRAME.assign(**private).to_csv("t.csv", index=False)
    command("resample t.csv --target outcome --sampler smote --drop bed --out r.csv")
    table = pd.read_csv("r.csv")
    new = table[table["synthetic"]]
    assert len(new) == 120
    assert new[list(private)].isna().all(axis=None)
    assert table[list(private)][:240].notna().all(axis=None)
    assert (FRAME["outcome"][new["parent_row"] - 1] == "ill").all()
