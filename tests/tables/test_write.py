import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evenfold.errors import EvenfoldError
from evenfold.tables import read_table, write, write_csv
from evenfold.tables.write import write_xlsx


def written(frame):
    stream = io.StringIO()
    write_csv(frame, stream)
    return stream.getvalue()


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize(
    "formula", ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1", "-1+A1", "＝1"]
)
def test_formulas_stay_text(formula, dtype):
    text = written(pd.DataFrame({formula: pd.Series([formula], dtype=dtype)}))
    assert list(csv.reader(io.StringIO(text))) == [["'" + formula]] * 2


def test_negative_numbers_stay_numbers():
    frame = pd.DataFrame({"label": ["-1", "-2.5e-3", "-"], "x": [-1.5, -2, np.nan], "n": -3})
    assert written(frame) == "label,x,n\n-1,-1.5,-3\n-2.5e-3,-2.0,-3\n-,,-3\n"


def test_agrees_with_pandas_on_every_dtype(monkeypatch):
    monkeypatch.setattr(write, "_BLOCK_CELLS", 1)
    frame = pd.DataFrame(
        {
            "a": np.float32([0.1, np.nan]),
            "b": pd.array([None, 2**60], dtype="Int64"),
            "c": [True, False],
            "d": pd.to_datetime(["2024-01-31", None]),
            "e": pd.to_datetime(["2024-01-31 00:00", "2024-01-31 08:30"]),
            "f": pd.Series([1, True], dtype=object),
            "g": pd.Categorical([None, 'a "b",\nc']),
        }
    )
    assert written(frame) == frame.to_csv(index=False, lineterminator="\n")


@settings(max_examples=150)
@given(
    cells=st.lists(st.text("ab=+-@'\",;|\n é", min_size=1, max_size=6), min_size=1, max_size=5),
    number=st.floats(allow_nan=False, allow_infinity=False),
)
def test_what_is_written_reads_back(tmp_path_factory, cells, number):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    frame = pd.DataFrame({"=text": [cell.strip() or "a" for cell in cells], "x": number})
    write_csv(frame, path)
    result = read_table(path, not_missing=["-", "--", "---", "'--"])
    assert result["=text"].tolist() == frame["=text"].tolist()
    assert (result["x"] == number).all()
    assert pd.read_csv(path).shape == frame.shape


def test_only_text_beyond_ascii_gets_excels_mark(tmp_path):
    for word, start in (("a", b"x\n"), ("é", b"\xef\xbb\xbfx\n")):
        write_csv(pd.DataFrame({"x": [word]}), tmp_path / "t.csv")
        assert (tmp_path / "t.csv").read_bytes().startswith(start)
        assert pd.read_csv(tmp_path / "t.csv")["x"][0] == word


def test_a_row_of_gaps_is_not_lost(tmp_path):
    frame = pd.DataFrame({"x": [1.5, None, 2]})
    write_csv(frame, tmp_path / "t.csv")
    assert read_table(tmp_path / "t.csv").equals(frame)
    assert pd.read_csv(tmp_path / "t.csv").equals(frame)


def test_a_failure_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(frame):
        yield "x\n"
        raise OSError(28, "No space left on device")

    path = tmp_path / "t.csv"
    path.write_text("old")
    monkeypatch.setattr(write, "_blocks", full_disk)
    with pytest.raises(EvenfoldError, match="No space"):
        write_csv(pd.DataFrame({"x": [1]}), path)
    assert [file.read_text("utf-8") for file in tmp_path.iterdir()] == ["old"]


def test_a_workbook_keeps_text_as_text_and_numbers_as_numbers(tmp_path):
    text = ["=1+1", "007", "{=A1}", "https://a.example", "<r><t>a</t></r>", " 1e3 "]
    days = pd.to_datetime(["2021-03-04", None, "1890-01-01"] * 2)
    numbers = {"risk": [0.25, np.nan, np.inf] * 2, "id": [7, 2**60, -1] * 2, "flag": True}
    write_xlsx(pd.DataFrame({"=note": text, "day": days, **numbers}), tmp_path / "t.xlsx")
    note, *others = openpyxl.load_workbook(tmp_path / "t.xlsx").active.columns
    assert [(cell.value, cell.data_type) for cell in note] == [(t, "s") for t in ["=note", *text]]
    assert [[cell.value for cell in column[1:4]] for column in others] == [
        [days[0], None, "1890-01-01 00:00:00"],
        [0.25, None, "inf"],
        [7, str(2**60), -1],
        [True] * 3,
    ]


@pytest.mark.parametrize("cells", [np.zeros(2**20), ["a" * 2**15]], ids=["rows", "text"])
def test_a_table_that_a_workbook_would_cut_short_is_refused(tmp_path, cells):
    with pytest.raises(EvenfoldError, match="at most"):
        write_xlsx(pd.DataFrame({"a": cells}), tmp_path / "t.xlsx")
    assert not list(tmp_path.iterdir())
