import numpy as np
import pandas as pd
import pytest
from support import MANIFEST, QUICK, clinic, shared_file

from evenfold import EvenfoldError, check_table, read_table, run_study

FRAME = clinic(400)
ILL = (FRAME["outcome"] == "ill").to_numpy()
ROW = np.arange(400)
NOISE = np.random.default_rng(0).normal(size=400)
SHUFFLED = np.random.default_rng(0).permutation(400)


def codes_for(name, cells, **options):
    found = check_table(FRAME.assign(**{name: cells}), "outcome", **options)
    own = [finding for finding in found if finding.code not in ("text", "date_order")]
    return [(finding.code, finding.stops) for finding in own if name in finding.columns]


@pytest.mark.parametrize(
    ("name", "cells", "code", "stops"),
    [
        ("copy", ILL * 1, "leaking_values", True),
        ("noisy_copy", ILL ^ (ROW % 50 == 0), "leaking_values", True),
        ("days", 10 * ILL + NOISE, "leaking_values", True),
        ("band", np.where(ILL, NOISE / 10, np.sign(NOISE) + NOISE), "leaking_values", True),
        (
            "unit",
            np.where(ILL, ROW % 3, 3 + ROW % 4).astype(str).astype(object) + "u",
            "leaking_values",
            True,
        ),
        ("chapter", np.where(ILL, NOISE, np.nan), "leaking_gaps", True),
        ("ticked", np.where(ILL & (ROW % 3 > 0), "x", None), "leaking_gaps", True),
        ("discharge_bmi", np.where(ILL, np.nan, NOISE), "leaking_gaps", True),
        ("patient_id", ROW // 2, "repeated_identifier", True),
        ("patient_id", 40_000 + ROW // 2, "repeated_identifier", True),
        ("seen", 44_000 + 3 * ROW, "date", False),
        ("MRN", [f"{n:07d}" for n in ROW // 3], "repeated_identifier", True),
        ("who", [f"P{n:03d}" for n in ROW // 2], "repeated_identifier", True),
        ("id", 5 * SHUFFLED, "identifier", False),
        ("n", SHUFFLED, "identifier", False),
        ("barcode", [f"x{n:x}y" for n in ROW], "identifier", False),
        ("notes", [f"seen in clinic {n} and sent home" for n in ROW], "free_text", False),
        ("seen", pd.date_range("2020", periods=400), "date", False),
        ("seen", pd.date_range("2020", periods=400).strftime("%d/%m/%Y"), "date", False),
        ("site", "here", "constant", False),
        ("tbg", np.nan, "empty", False),
        ("admission_type_id", ROW % 7, "category_code", False),
        ("hospital_id", ROW % 25, "category_code", False),
        ("bmi", np.where(ROW % 20, (27 + 4 * NOISE).round(1), 0), "missing_code", False),
        ("pack_years", np.where(ROW % 20, ROW % 30, 999), "missing_code", False),
    ],
)
def test_a_column_is_found_out(name, cells, code, stops):
    assert codes_for(name, cells) == [(code, stops)]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("troponin", 3 * ILL + NOISE),
        ("birth_weight", 2000 + 5 * SHUFFLED),
        ("PT", 10 + ROW % 25),
        ("platelets", (150 + SHUFFLED) * 10**9),
        ("patient_age", 20 + ROW % 60),
        ("body_mass_index", 18 + ROW % 45),
        ("cigarettes", np.where(ROW % 2, 0, ROW % 41)),
        ("icd", [f"{'EI'[n % 2]}{n % 25:02d}" for n in ROW]),
        ("rare_test", np.where(~ILL & (ROW % 9 == 0), NOISE, np.nan)),
    ],
)
def test_an_honest_predictor_is_left_alone(name, cells):
    assert codes_for(name, cells) == []


def test_a_leak_stops_a_study_until_it_is_named():
    frame = FRAME.assign(copy=ILL * 1)
    with pytest.raises(EvenfoldError, match=r"(?s)'copy'.*drop='copy'.*keep='copy'"):
        run_study(frame, "outcome", **QUICK)
    assert "copy" not in run_study(frame, "outcome", drop="COPY", **QUICK).model.schema.names
    kept = run_study(frame, "outcome", keep="copy", **QUICK)
    assert kept.estimate["auroc"].value == 1
    assert "kept_leak" in [finding.code for finding in kept.findings]


@pytest.mark.parametrize("option", ["patient", "drop", "keep"])
def test_naming_a_repeated_identifier_lifts_the_stop(option):
    expected = [("joined_patients", False)] if option == "drop" else []
    assert codes_for("patient_id", ROW // 2, **{option: "patient_id"}) == expected


def test_duplicate_rows_share_a_fold_only_beyond_chance():
    predictions = run_study(pd.concat([FRAME, FRAME]), "outcome", **QUICK).predictions
    np.testing.assert_array_equal(predictions["fold"][:400], predictions["fold"][400:])
    by_chance = check_table(FRAME[["age", "smoker", "outcome"]], "outcome")
    assert "duplicate_rows" not in [finding.code for finding in by_chance]


def test_rows_with_no_outcome_are_reported_and_left_out():
    result = run_study(FRAME.assign(outcome=FRAME["outcome"].mask(ROW < 7)), "outcome", **QUICK)
    assert result.findings[0].message.startswith("7 of 400 rows")
    assert result.predictions["row"].tolist() == list(range(8, 401))


@pytest.mark.parametrize(
    "file", [file for file in MANIFEST if file.startswith("tables/")] or ["none"]
)
def test_no_public_table_is_stopped_given_its_manifest(file):
    path, entry = shared_file(file)
    found = check_table(
        read_table(path), entry["target"], patient=entry["patient"], drop=entry["drop"]
    )
    assert not [finding.message for finding in found if finding.stops]
    codes = {(finding.code, *finding.columns) for finding in found}
    expected = {"maternal_health_risk": ("duplicate_rows",), "pima": ("missing_code", "Insulin")}
    assert expected.get(path.stem, next(iter(codes))) in codes
