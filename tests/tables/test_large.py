"""The short cut for large files gives what the ordinary reader gives, or declines."""

import numpy as np
import pandas as pd
import pytest

from evenfold.errors import EvenfoldError
from evenfold.tables import large, read_table, write_csv
from evenfold.tables.raw import Reading

HEADER = "x,n,sex,code,last"
ROWS = [f"{n / 7},{n},{'FM'[n % 2]},{'V57' if n % 9 else 428},{n % 3 or ''}" for n in range(400)]
# fmt: off
SURPRISES = [
    "1.5,007,F,428,1", "1.5, 007,F,428,1", '1.5,"007",F,428,1', "1.5,1,F,038,1", "NA,1,f ,428,?",
    "<0.3,1,F,428,1", "oops,1,F,428,1", "1.5,12345678901234567,F,428,1", "inf,1,F,428,1",
    "1.5,1,F,428", "1.5,1,F,428,1,2", "1.5,1,F,428,1,", "1.5,1,F,428\n1.5,1,F,428,1,2", "", ",,,,",
    " , , , , ", HEADER, '1.5,1,"a,b",428,1', '1.5,1,"a\nb",428,1', '1.5,1, "a",428,1',
    '1.5,1,5" x,428,1', '1.5,1,"a"b,428,1', '1.5,1,"a""b",428,1', "1.5,True,F,428,1",
    "1.5,1,é,428,1", "1.5,1,F\0,428,1", '"1,5",1,F,428,1', "1.5,1.0,7,428,1", "Total,1,,,",
    "nan,1,NA,428,1", "1.5,1,F\r1.5,428,1", "1e3,1e3,F,1e3,1",
]
# fmt: on


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(large, "HEAD_BYTES", 2000)
    monkeypatch.setattr(large, "BLOCK_BYTES", 1000)


def outcome(path, **options):
    try:
        frame = read_table(path, **options)
    except EvenfoldError as error:
        return str(error)
    return frame.to_csv(), frame.dtypes.tolist(), sorted(frame.attrs["assumptions"])


def assert_same(path, monkeypatch, **options):
    quick = outcome(path, **options)
    monkeypatch.setattr(large, "read", lambda *_: None)
    assert quick == outcome(path, **options)


@pytest.mark.parametrize("surprise", SURPRISES)
@pytest.mark.parametrize("at", [5, 200, 400])
def test_surprises_are_read_the_ordinary_way(tmp_path, monkeypatch, surprise, at):
    path = tmp_path / "t.csv"
    path.write_bytes("\n".join([HEADER, *ROWS[:at], surprise, *ROWS[at:]]).encode())
    assert_same(path, monkeypatch)


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (str.encode, {}),
        (str.encode, {"text": ["N", "x"], "missing": ["2", "m"]}),
        (lambda text: ("Title\n\n" + text).encode(), {}),
        (lambda text: text.replace(",", ";").replace(".", ",").encode(), {}),
        (lambda text: text.replace(",", ", ").encode(), {}),
        (lambda text: text.replace("F", '"F, é"').replace("\n", "\r\n").encode("cp1252"), {}),
        (lambda text: text.replace(",\n", ",NA\n").encode("utf-8-sig"), {}),
    ],
)
def test_regular_files_take_the_short_cut(tmp_path, monkeypatch, change, options):
    path = tmp_path / "t.csv"
    path.write_bytes(change("\n".join([HEADER, *ROWS, ""])))
    assert large.read(path, Reading())
    assert_same(path, monkeypatch, **options)


@pytest.mark.parametrize("last", ["", "428.0,1", ",133", "Summa,133"])
@pytest.mark.parametrize("name", ["x", "icd"])
def test_codes_and_totals_are_read_the_ordinary_way(tmp_path, monkeypatch, name, last):
    rows = [f"{['414.01', '486', '250.5'][n % 3]},{n % 3 // 2}" for n in range(400)]
    path = tmp_path / "t.csv"
    path.write_text("\n".join([f"{name},y", *rows, last]))
    assert_same(path, monkeypatch)


def test_numbers_are_exact_and_codes_keep_their_spelling_across_pandas_chunks(tmp_path):
    rng = np.random.default_rng(0)
    rows = 300_000
    frame = pd.DataFrame(
        {"x": rng.normal(size=rows), "code": ["V57"] * 900 + ["1.50"] * (rows - 900)}
    )
    frame.loc[rows - 100 :, "code"] = "V58"
    write_csv(frame, tmp_path / "t.csv")
    assert read_table(tmp_path / "t.csv").equals(frame)
