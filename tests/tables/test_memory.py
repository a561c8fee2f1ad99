"""What a frame remembers of how it was read, and what that may say."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

from evenfold.errors import EvenfoldError
from evenfold.tables import conventions_of, notices_of, row_numbers, tidy


def cohort(seed=0, rows=60):
    rng = np.random.default_rng(seed)
    egfr = rng.integers(60, 120, rows)
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "age": rng.integers(40, 60, rows),
            "egfr": np.where(egfr < 85, "<85", egfr),
            "weight": [f"{kg:.1f} kg" for kg in rng.normal(70, 9, rows)],
            "smoker": rng.choice(["yes", "Y", "no"], rows),
            "protein": rng.choice(["-", "+"], rows),
            "pain": rng.choice([1, 2, 999], rows),
        }
    )


@pytest.fixture
def frame(read):
    return read("Clinic of Dr Adler\n" + cohort().to_csv(index=False), missing=999)


OTHER = pd.DataFrame({"id": np.arange(70), "cost": 999})
STEPS = {
    "filter": lambda frame: frame[frame["age"] > 45].sort_values("age"),
    "merge": lambda frame: frame.merge(OTHER, on="id"),
    "merged into": lambda frame: OTHER.merge(frame, on="id", how="left").drop(columns="id"),
    "join": lambda frame: OTHER.set_index("id").join(frame.set_index("id")).head(20),
    "beside": lambda frame: pd.concat([OTHER[["cost"]], frame], axis=1),
    "below": lambda frame: pd.concat([pd.DataFrame({"age": [1, 2]}), frame], ignore_index=True),
    "edited": lambda frame: frame.assign(age=frame["age"] / 10).merge(OTHER, on="id"),
    "pickled": lambda frame: pickle.loads(pickle.dumps(frame)),
}


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_assumptions_and_conventions_survive_pandas(frame, step):
    later = tidy(step(frame))
    assert notices_of(later) == notices_of(frame)
    assert conventions_of(later).columns == conventions_of(frame).columns
    assert {"999", "pain=999"} & set(conventions_of(later).missing)
    if "cost" in later:
        assert later["cost"].notna().all()


def test_two_files_both_keep_their_assumptions(read, frame):
    second = read(cohort(1).replace("<85", "<80").to_csv(index=False))
    both = tidy(pd.concat([frame, second]))
    assert {"<85", "<80"} <= {value for notice in notices_of(both) for value in notice.values}


def test_another_table_with_the_same_columns_recalls_nothing(frame):
    for seed in range(100, 120):
        other = cohort(seed)[["id", "age", "protein"]].assign(pain=[1, 2] * 30)
        assert notices_of(other) == notices_of(other[["age", "protein"]]) == ()


def test_what_is_recalled_blanks_nothing(frame):
    assert (tidy(cohort())["pain"] == cohort()["pain"]).all()


def test_the_later_of_two_readings_counts(read, frame):
    clean = read(frame.to_csv(index=False))
    assert notices_of(OTHER.merge(clean)) == ()


def test_a_converted_column_loses_its_unit(frame):
    units = [
        [column.unit for column in conventions_of(table).columns if column.unit]
        for table in (frame, frame.assign(weight=frame["weight"] * 2.2046))
    ]
    assert units == [["kg"], []]


def test_attrs_are_json_and_survive_parquet(frame, tmp_path):
    assert json.loads(json.dumps(frame.attrs))["assumptions"] == list(map(str, notices_of(frame)))
    frame.to_parquet(tmp_path / "t.parquet")
    back = pd.read_parquet(tmp_path / "t.parquet")
    assert (notices_of(back), conventions_of(back)) == (notices_of(frame), conventions_of(frame))


@pytest.mark.parametrize("step", [STEPS["pickled"], lambda frame: frame], ids=["saved", "live"])
def test_tidying_again_changes_nothing(frame, step):
    again = tidy(tidy(step(frame)))
    assert again.equals(frame)
    assert again.attrs == frame.attrs


def test_nothing_that_is_saved_quotes_a_patient(read):
    rows = [f"Ann Lee,{n},{n} kg" for n in range(30)] + ["ANN LEE,Bo called,5 kg", ",,", "Al,1,2"]
    text = "\n".join(["Ward of Dr Cole", "name,x,w", *rows, "", "Checked by Dee Fox"])
    frame = read(text, missing="Bo called")
    saved = repr([(n.text, n.values, n.remedies) for n in notices_of(frame)])
    saved += repr(conventions_of(frame))
    assert len(notices_of(frame)) == 5
    for private in ("ann", "bo called", "cole", "dee", "line "):
        assert private not in saved.lower()


def test_a_wide_table_gets_few_notices():
    frame = tidy(pd.DataFrame({f"x{n}": ["<1", "2", "3"] for n in range(100)}))
    assert len(notices_of(frame)) < 10
    assert [name for notice in notices_of(frame) for name in notice.columns] == list(frame)


def test_tidy_takes_the_options_that_it_advises_and_says_where():
    frame = pd.DataFrame({"x": ["1,234", "5"], "seen": ["01/02/2024", "03/04/2024"]})
    with pytest.raises(EvenfoldError, match=r"(?s)decimal='comma'.*read_table or tidy"):
        tidy(frame)
    first = tidy(frame, decimal="comma")
    assert first["x"].tolist() == [1.234, 5]
    assert "date_order=" in first.attrs["assumptions"][0]
    second = tidy(first, date_order="dmy")
    assert second["seen"][0] == pd.Timestamp("2024-02-01")
    assert second.attrs["assumptions"] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b\n1,2\n,\n3,4\n\n5,6\n7,8\n,\n", [1, 3, 5, 6]),
        ("Title\n\na,b\n,\n1,2\n3,4", [2, 3]),
        ("a,b\r\r\n1,2\r\r\n3,4\r\r\n", [1, 2]),
    ],
)
def test_an_empty_row_counts_in_the_numbers_of_the_others(read, text, expected):
    assert row_numbers(tidy(read(text))).tolist() == expected
    assert row_numbers(read(text).iloc[1:]).tolist() == list(range(1, len(expected)))
