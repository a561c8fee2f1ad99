import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest

from evenfold.errors import EvenfoldError
from evenfold.tables import looks_like_dates, tidy


@pytest.mark.parametrize(
    ("cells", "expected", "said"),
    [
        (["1", "1.0", "+2", "1e2"], [1, 1, 2, 100], ""),
        (["1,5", "2,25", "1,234"], [1.5, 2.25, 1.234], "decimal="),
        (["1,234.5", "12,000", "3"], [1234.5, 12000, 3], "thousands"),
        (["1.234,5", "12.000"], [1234.5, 12000], "thousands"),
        (["1\xa0234,5", "2'500", "1,00,000"], [1234.5, 2500, 100000], ""),
        (["1,5", "2.5"], [1.5, 2.5], "decimal="),
        (["−3", "\xa04 ", "５"], [-3, 4, 5], ""),
        (["<0.3", "12", "> 100", "≤2"], [0.3, 12, 100, 2], "'<0.3' in line 2"),
        (["<0.3"], [0.3], "limit"),
        (["12%", "0", "7.5 %"], [12, 0, 7.5], "unit"),
        (["70 kg", "81.5kg", "66"], [70, 81.5, 66], "unit"),
        (["5.1 mmol/L", "6 mmol/l"], [5.1, 6], "unit"),
        (["1", "NA", "n/a", "?", ".", "-", "#DIV/0!", "None"], [1] + [None] * 7, "not_missing="),
        (["None", "Mild", "unknown", "NULL"], ["None", "Mild", "unknown", None], "'NULL'"),
        (["None", "10", "20"] * 3, ["None", "10", "20"] * 3, "'None' in line 2"),
        (["-", "+", "2+"], ["-", "+", "2+"], ""),
        (["007", "12", "NA"], ["007", "12", None], "numeric="),
        (["07", "7", "12"], [7, 7, 12], ""),
        (['=""007""', '=""012""'], ["007", "012"], ""),
        (["12345678901234567890", "", "5"], ["12345678901234567890", None, "5"], "line 2"),
        (["428", "V57", "250.01", "414"], ["428", "V57", "250.01", "414"], "'V57' in line 3"),
        (["1st", "1st", "2nd"], ["1st", "1st", "2nd"], ""),
        (["<65", ">=65"], ["<65", ">=65"], ""),
        (["1", "2", ">2"], ["1", "2", ">2"], "numeric="),
        (["0 No", "1 Yes", "1 Yes"] * 5, ["0 No", "1 Yes", "1 Yes"] * 5, ""),
        (["TRUE", "false", "True", ""], ["True", "False", "True", None], ""),
        (["yes ", "YES", "yes", "no"], ["yes", "yes", "yes", "no"], "keep_case="),
        (["e\u0301", "é"], ["é", "é"], ""),
    ],
)
def test_cells(column, cells, expected, said):
    values, notes = column(cells)
    assert values == expected
    assert said in notes


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1", "999", "999.0"], {"missing": [999]}, [1, None, None]),
        (["1", "2", "3", "Refused"], {"missing": "refused"}, [1, 2, 3, None]),
        (["EU", "NA"], {"not_missing": ["na"]}, ["EU", "NA"]),
        (["1.50", " a", "A", "?"], {"text": ["X", "absent"]}, ["1.50", "a", "A", None]),
        (["007", "012"], {"numeric": "x"}, [7, 12]),
        (["a", "A"], {"keep_case": True}, ["a", "A"]),
        (["1,234", "5"], {"decimal": "comma"}, [1.234, 5]),
        (["1,234", "5"], {"decimal": "."}, [1234, 5]),
    ],
)
def test_each_assumption_can_be_overridden(column, cells, options, expected):
    assert column(cells, **options)[0] == expected


@pytest.mark.parametrize(
    ("cells", "separator", "message"),
    [
        (["1", "2", "hemolysed", "4"], ",", "'hemolysed' in line 4.*missing=.*text='x'"),
        ([*map(str, range(50)), *["pending"] * 60], ",", "'pending' in line 52"),
        (["70 kg", "80 kg", "150 lb"], ",", "'150 lb' in line 4"),
        (["12%", "15%", "0.2"], ",", "'0.2' in line 4"),
        (["5", "1,234"], ",", "'1,234' in line 3.*decimal="),
        (["709", "2.523"], ";", "'2.523' in line 3.*decimal="),
        (["1,5", "2.5", "1.234"], ",", "'1.234' in line 4.*decimal="),
    ],
)
def test_doubt_is_refused_with_its_place_and_flag(column, cells, separator, message):
    with pytest.raises(EvenfoldError, match=message):
        column(cells, separator)


def test_one_column_settles_the_decimal_mark_of_another(read):
    assert read("a;b\n1,5;2.523\n2;709\n")["b"].tolist() == [2523, 709]


@pytest.mark.parametrize("text", ['a,b\n"1,2",1.015\n3,1.020', "a\tb\n1,2\t1.015\nx\t1.020\ny\t"])
def test_a_list_of_choices_does_not_turn_decimals_into_thousands(read, text):
    assert read(text)["b"].tolist()[:2] == [1.015, 1.02]


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d%b%Y", "%B %d, %Y", "%d-%b-%Y"],
)
@pytest.mark.parametrize("clock", ["", " %H:%M", "T%H:%M:%SZ", " %I:%M %p"])
def test_dates(column, spelling, clock):
    moments = [dt.datetime(2024, 2, 1, 13, 5), dt.datetime(1931, 12, 25, 0, 30)]
    expected = moments if clock else [moment.replace(hour=0, minute=0) for moment in moments]
    assert column([moment.strftime(spelling + clock) for moment in moments])[0] == expected


@pytest.mark.parametrize("cells", [["01/02/2024", "03/04/2024"], ["01/02/24", "25/12/24"]])
def test_unclear_dates_stay_as_written_until_the_order_is_given(column, cells):
    values, notes = column(cells)
    assert values == cells
    assert "date_order=" in notes
    assert looks_like_dates(pd.Series(values))
    assert column(cells, date_order="dmy")[0][0] == dt.datetime(2024, 2, 1)


def test_offsets_are_brought_to_utc(column):
    assert column(["2024-02-01T10:00-03:30"])[0] == [dt.datetime(2024, 2, 1, 13, 30)]


def test_an_impossible_date_is_named(column):
    assert "'2023-02-30' in line 3" in column(["2023-01-01", "2023-02-30"])[1]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["08:30", "17:45", None], True),
        (["2024-01", "Mar 2023"], True),
        ([dt.date(2024, 1, 1)], True),
        (pd.to_datetime(["2024-01-01"]), True),
        (pd.Categorical(["2024-01-01"]), True),
        (["120/80", "130/85"], False),
        (["1:40", "1:80"], False),
        (["20-29", "30-39"], False),
        ([2019, 2020], False),
        ([20240131, 19991201, None, 20230615], True),
        ([20240131, 19991201, 20231315], False),
        (list(range(44209, 44900, 30)), True),
        (list(range(9000, 60000, 3000)), False),
        ([None], False),
    ],
)
def test_looks_like_dates(cells, expected):
    assert looks_like_dates(pd.Series(cells)) is expected


def test_tidy_keeps_rows_and_index_and_leaves_its_input_alone():
    frame = pd.DataFrame(
        {
            " sex ": ["F", "f", None, "F"],
            "crp": ["<0.3", 4, None, "?"],
            "grade": pd.Categorical(["low", "Low ", None, "low"]),
            "count": pd.array([1, 2, None, 4], dtype="Int8"),
            "odd": [True, 1, None, [2]],
            "": np.nan,
        },
        index=list("aabc"),
    )
    before = frame.copy()
    result = tidy(frame, text="odd")
    assert frame.equals(before)
    assert not frame.attrs
    assert result.index.equals(frame.index)
    assert list(result) == ["sex", "crp", "grade", "count", "odd", "column_6"]
    assert result["sex"].dropna().tolist() == ["F"] * 3
    assert result["crp"].dropna().tolist() == [0.3, 4]
    assert result["grade"].cat.categories.tolist() == ["low"]
    assert result["count"].dtype == "Int8"
    assert result["odd"].dropna().tolist() == ["True", "1", "[2]"]
    assert tidy(result).equals(result)
    result.iloc[0, 3] = 9
    assert frame.equals(before)


def test_tidy_gives_pandas_polars_and_files_the_same(read):
    data = {"a": ["x", "X", "x"], "b": [1.5, None, 2.0], "c": [True, False, True]}
    expected = read("a,b,c\nx,1.5,TRUE\nX,,FALSE\nx,2,TRUE")
    assert tidy(pd.DataFrame(data)).equals(expected)
    assert tidy(pl.DataFrame(data)).equals(expected)


def test_tidy_respects_how_a_frame_was_read(read):
    options = {"text": "a", "not_missing": "NA", "keep_case": True}
    frame = read("a,b\n1,NA\n2,eu\n3,EU\nx,EU", **options)
    assert tidy(frame[["a", "b"]]).equals(frame)
    assert tidy(frame.assign(a=1.5))["a"].dtype == float


def test_the_spelling_that_wins_ignores_row_order(column):
    assert column(["abc", "ABC"])[0] == column(["ABC", "abc"])[0]


@pytest.mark.parametrize("late", ["p1", " P5", "NA", "P5", "'=1"])
@pytest.mark.parametrize("levels", [3, 3000])
def test_the_end_of_a_long_column_is_tidied_like_its_start(late, levels):
    cells = pd.DataFrame({"x": [f"P{n % levels}" for n in range(3000)] + [late]})
    assert tidy(cells).equals(tidy(cells.astype(object)))
