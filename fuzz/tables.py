"""Coverage-guided fuzzing of the text readers: any bytes give a table or an EvenfoldError.

Run as `python fuzz/tables.py -max_total_time=120`, with atheris installed. The first byte of an
input picks the options, and whether the rest are bytes or stand for pieces of a table. Each input
is read the ordinary way and through the short cut for large files. A table that is read must be
unchanged by `tidy`, and must survive `write_csv`.
"""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["evenfold"]):
    from evenfold.errors import EvenfoldError
    from evenfold.tables import large, looks_like_dates, read_table, tidy, write_csv

OPTIONS = [
    {},
    {"header_row": 0},
    {"header_row": 2, "last_row": 5},
    {"separator": ";", "decimal": ","},
    {"encoding": "utf-8", "date_order": "ymd", "keep_case": True},
    {"text": ["a"], "numeric": ["b"], "missing": ["9"], "not_missing": ["NA"], "first_row": 3},
]
PIECES = [
    *",,,,,,\n\n\n\n;;\t| \"\r'{}%019",
    *"=-+.#ab",
    *["NA", "None", "Total", "TRUE", "007", "1.5", "1,234", "<0.3", "70kg", "1e999", "V57"],
    *["2024-02-30", "01/13/24", "5 May 1970", " 25:61 pm+99", "a note here", "9" * 20, "µ"],
    *["120/80", "38+2", "5'6", " H", " x10^9/L", "yes", "Y", "Aa", "aa", "428.0", "414.01", "UNK"],
    *["@attribute a ", "@data\n"],
]
SEEDS = [
    b"a,b,c\n" + b"1,2.5,x\n3,,y\n" * 6,
    b'Title\n\na;b;c\n007;1,5;"x\ny"\n012;<0,3;NA\n\nTotal;2;\n',
    b"sep=|\na|b\n2024-01-31 08:30+01:00|70 kg\n5 May 1970|12%\n01/02/03|1,234.5\n",
    b"@relation r\n@attribute a {x,'y z',w}\n@attribute b real\n@data\n'y z',1 % note\n{1 2}\n",
    "a\tb\nµ\tTRUE\n'=1\tfalse\n".encode("utf-16"),
]


def read(path, head_bytes, options):
    """Return the table, or None if it is refused."""
    large.HEAD_BYTES = large.BLOCK_BYTES = head_bytes
    try:
        return read_table(path, **options)
    except EvenfoldError:
        return None


def check(data, folder):
    """Raise on anything but a sound table or a clear refusal."""
    path = folder / "table.csv"
    content = data[1:]
    if data and data[0] & 0x80:  # Chance alone would seldom spell a date or a note.
        content = "".join(PIECES[byte % len(PIECES)] for byte in content).encode()
    path.write_bytes(content)
    options = OPTIONS[data[0] % len(OPTIONS)] if data else {}
    frame = read(path, len(data), options)
    read(path, len(data) // 3, options)
    if frame is not None:
        assert len(frame) > 0
        assert frame.columns.is_unique
        assert tidy(frame).equals(frame)
        assert tidy(frame, text=list(frame)).shape == frame.shape
        looks_like_dates(frame.iloc[:, 0])
        write_csv(frame, path)


def main():
    """Fuzz from the seeds, in a temporary folder."""
    with tempfile.TemporaryDirectory() as name:
        corpus = Path(name) / "corpus"
        corpus.mkdir()
        for number, seed in enumerate(SEEDS):
            (corpus / str(number)).write_bytes(b"\0" + seed)
        (corpus / "pieces").write_bytes(b"\x84" + bytes(map(PIECES.index, "a,b\n" + "1,9\n" * 6)))
        atheris.Setup(
            [*sys.argv, "-max_len=400", "-len_control=0", str(corpus)],
            lambda d: check(d, Path(name)),
        )
        atheris.Fuzz()


if __name__ == "__main__":
    main()
