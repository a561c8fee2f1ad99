"""Reading and writing CSV files, against pandas with its defaults."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Case
from benchmarks.inputs import simulated
from evenfold.tables import read_table, write_csv

MILLION = 1_000_000
AT_MOST_HALF_SLOWER = {"pandas": 0.67}


def numeric(rows):
    X, y = simulated(rows, 12, "mixed")
    frame = pd.DataFrame(X.round(3)).add_prefix("x").convert_dtypes()
    return frame.assign(outcome=y)


def mixed(rows):
    rng = np.random.default_rng(0)
    frame = numeric(rows)
    return frame.assign(
        x0=frame["x0"].mask(rng.random(rows) < 0.1),
        sex=rng.choice(["female", "male"], rows),
        smoking=rng.choice(["never", "former", "current", None], rows),
        site=rng.choice([f"Hospital {number}" for number in range(40)], rows),
        outcome=np.where(frame["outcome"], "readmitted", "well"),
    )


def with_ids(rows):
    rng = np.random.default_rng(0)
    days = np.datetime64("2015-01-01") + rng.integers(0, 3650, rows)
    return mixed(rows).assign(patient=[f"P{n:07}" for n in rng.permutation(rows)], admitted=days)


def cases():
    tables = [
        (numeric, MILLION, "numbers"),
        (mixed, MILLION, "numbers, text and gaps"),
        (with_ids, MILLION, "numbers, text, gaps, ids and dates"),
        (mixed, 1000, "numbers, text and gaps"),
    ]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for build, rows, content in tables:
            frame = build(rows)
            data = f"{rows:,} x {frame.shape[1]}, simulated {content}"
            write_csv(frame, path)
            yield Case(
                "Read CSV",
                data,
                partial(read_table, path),
                {"pandas": partial(pd.read_csv, path)},
                AT_MOST_HALF_SLOWER if rows == MILLION else {},
            )
            if build is with_ids:
                peers = {"pandas": partial(frame.to_csv, path, index=False)}
                yield Case("Write CSV", data, partial(write_csv, frame, path), peers)
