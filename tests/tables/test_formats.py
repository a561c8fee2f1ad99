import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st

from evenfold._core import limits
from evenfold.errors import EvenfoldError
from evenfold.tables import notices_of, read_table, tidy, write_csv

WORDS = ["None", "mild", "Größe", "µmol", "a, b", "x;y", 'say "no"', "it's", "5 ft 3", "a|b"]


def simulated(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([1, 2, 5, 30]))
    frame = pd.DataFrame(
        {
            "id": [f"{number:05}" for number in rng.integers(0, 9999, rows)],
            "age": rng.integers(-5, 99, rows),
            # Spreadsheets keep 15 digits.
            "crp": [
                float(f"{x:.15g}") for x in rng.normal(size=rows) * 10.0 ** rng.integers(-9, 9)
            ],
            "word": rng.choice(WORDS, rows),
            "seen": (np.datetime64("1930-01-01") + rng.integers(0, 33000, rows)).astype("M8[us]"),
            "dead": rng.choice(["True", "False"], rows),
        }
    )
    for name in ("crp", "word", "seen"):
        frame[name] = frame[name].mask((rng.random(rows) < 0.2) & (frame.index > 0))
    return frame[rng.permutation(frame.columns)]


def native(frame):
    return frame.assign(dead=frame["dead"] == "True")


def in_nanoseconds(frame):
    # pyreadstat 1.3.0 miswrites the gaps of any other unit.
    return frame.astype({"seen": "M8[ns]"})


def save_xls(frame, path):
    book = xlwt.Workbook()
    sheet, day = book.add_sheet("data"), xlwt.easyxf(num_format_str="yyyy-mm-dd")
    for row, cells in enumerate([list(frame), *native(frame).astype(object).to_numpy()]):
        for column, cell in enumerate(cells):
            if pd.notna(cell):
                sheet.write(row, column, cell, *[day] * isinstance(cell, pd.Timestamp))
    book.save(path)


def save_arff(frame, path):
    def spelt(cell):
        return "?" if pd.isna(cell) else repr(str(cell))

    header = [f"@attribute '{name}' string" for name in frame]
    rows = [", ".join(map(spelt, row)) for row in frame.to_numpy()]
    path.write_text("\n".join(["% note", "@RELATION r", *header, "@data", *rows]), "utf-8")


SAVERS = {
    "xlsx": lambda frame, path: native(frame).to_excel(path, index=False),
    "ods": lambda frame, path: native(frame).to_excel(path, index=False, startrow=2, startcol=1),
    "xls": save_xls,
    "arff": save_arff,
    "sav": lambda frame, path: pyreadstat.write_sav(in_nanoseconds(frame), path),
    "dta": lambda frame, path: pyreadstat.write_dta(in_nanoseconds(frame), path),
    "xpt": pyreadstat.write_xport,
    "parquet": lambda frame, path: native(frame).to_parquet(path),
    "csv": write_csv,
}


@pytest.mark.parametrize("kind", SAVERS)
@pytest.mark.parametrize("seed", range(8))
def test_every_format_gives_the_same_table_under_any_name(tmp_path, kind, seed):
    frame, path = simulated(seed), tmp_path / f"table.{kind}"
    SAVERS[kind](frame, path)
    misnamed = path.rename(tmp_path / "table.xls")
    pd.testing.assert_frame_equal(read_table(misnamed), frame, check_exact=True)


@settings(max_examples=150)
@given(
    seed=st.integers(0, 10**6),
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    gap=st.sampled_from(["", "NA", "?", "#N/A", "null"]),
    title=st.sampled_from(["", "Cohort, 2024\n", "Cohort\n\n"]),
    quoting=st.sampled_from([0, 1]),
)
def test_every_dialect_gives_the_same_table(
    tmp_path_factory, seed, separator, decimal, encoding, ending, gap, title, quoting
):
    frame, path = simulated(seed), tmp_path_factory.getbasetemp() / "dialect.txt"
    text = frame.to_csv(
        index=False,
        sep=separator,
        decimal=decimal,
        na_rep=gap,
        quoting=quoting,
        lineterminator="\n",
    )
    path.write_bytes((title + text).replace("\n", ending).encode(encoding))
    pd.testing.assert_frame_equal(read_table(path), frame, check_exact=True)


def test_other_encodings_come_by_name(read):
    assert read("пол\nж".encode("cp1251"), encoding="cp1251")["пол"].tolist() == ["ж"]


def test_sparse_arff_and_keel(read):
    head = "@relation r\n@attribute a integer[0,9]\n@attribute g{1,2,3}\n@inputs a\n@data\n"
    frame = read(head + "{0 4}\n{1 3}\n<null>, 2 % unsure\n")
    assert frame["a"].tolist()[:2] == [4, 0]
    assert np.isnan(frame["a"][2])
    assert frame["g"].tolist() == ["1", "3", "2"]
    with pytest.raises(EvenfoldError, match="line 6 has 3 values for 2"):
        read(head + "1,2,3")


def test_value_labels_and_declared_gaps(tmp_path):
    path = tmp_path / "table.sav"
    pyreadstat.write_sav(
        pd.DataFrame({"sex": [1, 2, 9, 1], "age": [50, 999, 61, 7], "pain": [0, 3, 5, 10]}),
        path,
        variable_value_labels={
            "sex": {1: "F", 2: "M", 9: "declined"},
            "age": {999: "Unknown"},
            "pain": {0: "none", 10: "worst"},
        },
        missing_ranges={"sex": [9]},
    )
    expected = {"sex": ["F", "M", None, "F"], "age": [50, None, 61, 7], "pain": [0, 3, 5, 10]}
    assert read_table(path).equals(pd.DataFrame(expected))
    assert read_table(path, not_missing=9)["sex"][2] == "declined"
    assert read_table(path, value_labels=False)["sex"].dropna().tolist() == [1, 2, 1]


def test_what_a_file_declares_is_never_merged_or_blanked(read, tmp_path):
    levels = ["?", "NA", "-", "aa", "AA", "yes", "Y"]
    head = f"@relation r\n@attribute a {{{','.join(map(repr, levels))}}}\n@data\n"
    arff = read(head + "\n".join([*map(repr, levels), "?"]))
    pd.DataFrame({"a": pd.Categorical([*levels, None])}).to_parquet(tmp_path / "t.parquet")
    codes = pd.DataFrame({"a": [*range(7), np.nan]})
    labels = {"a": dict(enumerate(levels))}
    pyreadstat.write_sav(codes, tmp_path / "t.sav", variable_value_labels=labels)
    for frame in (arff, read_table(tmp_path / "t.parquet"), read_table(tmp_path / "t.sav")):
        for table in (frame, tidy(frame.iloc[::-1]).iloc[::-1]):
            assert table["a"].fillna("gap").tolist() == [*levels, "gap"]


def test_a_weight_in_arff_is_not_taken_for_a_cell(read):
    head = "@relation r\n@attribute a real\n@attribute b real\n@attribute c {x,y}\n@data\n"
    assert read(head + "{1 4}, {1}").iloc[0].tolist() == [0, 4, "x"]
    with pytest.raises(EvenfoldError, match="Line 6 gives its row a weight"):
        read(head + "{1 4}, {2}")


@pytest.mark.parametrize(
    ("code", "label", "kept"),
    [
        (-9, "Missing value", False),
        (998, "Not asked", False),
        (888, "ei kysytty", False),
        (-7, "weigert", False),
        (999, "250 or more", True),
        (60, "lowest", True),
    ],
)
def test_a_labelled_code_among_measurements(tmp_path, code, label, kept):
    frame = pd.DataFrame({"sbp": [120, 130, 140, code]})
    pyreadstat.write_dta(frame, tmp_path / "t.dta", variable_value_labels={"sbp": {code: label}})
    assert read_table(tmp_path / "t.dta")["sbp"].count() == 3 + kept


@pytest.mark.parametrize(
    ("kind", "shown_as", "count", "expected"),
    [
        ("dta", "%tdDD-Mon-YY", 21000, "2017-06-30"),
        ("dta", "%-tdCCYY", -1, "1959-12-31"),
        ("dta", "%tcHH:MM_dd", 86_400_000 * 366, "1961-01-01"),
        ("dta", "%tm", 721, "2020-02-01"),
        ("dta", "%tq", 241, "2020-04-01"),
        ("dta", "%tw", 53, "1961-01-08"),
        ("xpt", "WORDDATE18.", 21000, "2017-06-30"),
        ("xpt", "MONYY7.", 21000, "2017-06-30"),
        ("xpt", "DATEAMPM18.", 86_400 * 366, "1961-01-01"),
        ("sav", "MOYR8", 86_400 * 18, "1582-11-01"),
    ],
)
def test_a_date_is_told_by_its_display_format(tmp_path, kind, shown_as, count, expected):
    write = getattr(pyreadstat, f"write_{'xport' if kind == 'xpt' else kind}")
    frame = pd.DataFrame({"died": [count, np.nan], "n": 1})
    write(frame, tmp_path / "t", variable_format={"died": shown_as})
    assert read_table(tmp_path / "t")["died"].tolist() == [pd.Timestamp(expected), pd.NaT]


def test_parquet_types(tmp_path):
    long = pd.array([2**60 + 1, None], dtype="Int64")
    frame = pd.DataFrame({"x": np.float32([0.1, 2]), "id": long}, index=[5, 3])
    frame.to_parquet(tmp_path / "t.parquet")
    result = read_table(tmp_path / "t.parquet")
    assert list(result) == ["x", "id"]
    assert result.iloc[0].tolist() == [0.1, str(2**60 + 1)]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def test_choosing_a_sheet(tmp_path):
    path, table = tmp_path / "t.xlsx", [["a", "b"], [1, 2]]
    workbook(path, notes=[["Read me"]], cohort=table)
    assert "sheet 'cohort'" in read_table(path).attrs["assumptions"][0]
    workbook(path, first=table, second=[["c", "d"], [3, 4]])
    with pytest.raises(EvenfoldError, match=r"'first'.*'second'.*sheet="):
        read_table(path)
    assert list(read_table(path, sheet="SECOND")) == list(read_table(path, sheet=3)) == ["c", "d"]
    with pytest.raises(EvenfoldError, match="Did you mean 'second'"):
        read_table(path, sheet="secnod")


def test_formulas_without_results_stop_unless_their_column_is_unused(tmp_path):
    path = tmp_path / "t.xlsx"
    workbook(path, data=[["kg", "double"], [70, 140], [80, "=2*A3"]])
    with pytest.raises(EvenfoldError, match=r"'double' has formulas.*row 3"):
        read_table(path)
    assert read_table(path, used="kg")["double"].isna().tolist() == [False, True]


def test_hidden_rows_and_columns_are_read_with_a_notice(tmp_path):
    path = tmp_path / "t.xlsx"
    book = workbook(path, data=[["a", "b"], [1, 2], [3, 4]])
    book["data"].row_dimensions[2].hidden = book["data"].column_dimensions["B"].hidden = True
    book.save(path)
    frame = read_table(path)
    assert frame.shape == (2, 2)
    assert "hidden rows and columns" in notices_of(frame)[0].text


@pytest.mark.parametrize("cell", ["CL1048576", "XFD1048576", "A900000", "XFD200"])
def test_a_stray_far_cell_is_skipped(tmp_path, cell):
    path = tmp_path / "t.xlsx"
    book = workbook(path, data=[["a", "b"], *[[n, 2] for n in range(300)]])
    book["data"][cell] = "x"
    book.save(path)
    frame = read_table(path)
    assert frame.shape == (300, 2)
    assert cell in notices_of(frame)[0].detail


def test_merged_error_and_typed_in_cells(tmp_path):
    path = tmp_path / "t.xlsx"
    book = workbook(path, data=[["id", "x"], ["P1", 1.234], [None, "#DIV/0!"], ["P2", "2,5"]])
    book["data"].merge_cells("A2:A3")
    book.save(path)
    frame = read_table(path)
    assert frame.equals(pd.DataFrame({"id": ["P1", "P1", "P2"], "x": [1.234, None, 2.5]}))
    assert "#DIV/0!" in " ".join(frame.attrs["assumptions"])


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"", {}, "empty"),
        (bytes(range(256)), {}, "encoding="),
        (b"\x1f\x8b\x08", {}, "Unpack"),
        (b"PK\x03\x04 cut short", {}, "damaged"),
        (b"<html><table>", {}, "web page"),
        (b"x" * 8 + b"ENCRYPTEDSAV", {}, "encrypted"),
        (b"a," * 20_001 + b"\n1", {}, "the limit is 20,000"),
        (b"a\n\xe9", {"encoding": "utf-8"}, "not utf-8"),
        (b"a\n1", {"encoding": "klingon"}, "no encoding"),
        (b"a\n1", {"separator": "ab"}, "separator="),
        (b"a\n1", {"decimal": ";"}, "decimal="),
        (b"a\n1", {"date_order": "x"}, "date_order="),
        (b"a\n1", {"header_row": 9}, "that row is empty"),
        (b"a\n1", {"last_row": 0}, "last_row="),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input(read, content, options, message):
    with pytest.raises(EvenfoldError, match=message):
        read(content, **options)


@pytest.mark.parametrize("kind", ["xlsx", "ods", "xls", "sav", "dta", "xpt", "parquet"])
def test_a_file_cut_short_is_refused(tmp_path, kind):
    path = tmp_path / f"table.{kind}"
    SAVERS[kind](simulated(0), path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 3 | 1])
    with pytest.raises(EvenfoldError, match="damaged"):
        read_table(path)


def test_absent_files_and_folders(tmp_path):
    (tmp_path / "cohort.csv").touch()
    with pytest.raises(EvenfoldError, match=r"Did you mean .*cohort\.csv"):
        read_table(tmp_path / "Cohort.xlsx")
    with pytest.raises(EvenfoldError, match="is a folder"):
        read_table(tmp_path)
    with pytest.raises(EvenfoldError, match="no folder"):
        read_table(tmp_path / "absent" / "cohort.csv")


def test_oversized_input_is_refused(tmp_path, monkeypatch):
    path = tmp_path / "t.xlsx"
    book = workbook(path, data=[["a"]])
    book["data"]["XFD1048576"] = book["data"]["XFD1048575"] = 1
    book.save(path)
    with pytest.raises(EvenfoldError, match="far apart"):
        read_table(path)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as bomb:
        bomb.writestr("xl/sharedStrings.xml", bytes(101_000_000))
    with pytest.raises(EvenfoldError, match="would unpack"):
        read_table(path)
    monkeypatch.setattr("evenfold.tables.read.FILE_BYTES", limits.Limit(10, "bytes"))
    with pytest.raises(EvenfoldError, match="the limit is 10"):
        read_table(path)


def test_a_missing_extra_is_named(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(EvenfoldError, match="formats extra"):
        read(b"$FL2 and so on")


def test_heavy_libraries_are_not_imported():
    heavy = {"sklearn", "numba", "pyreadstat", "python_calamine"}
    code = f"import sys, evenfold.tables; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
