"""The tables that the benchmarks run on: simulated ones of any shape, and the public ones."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd

DATA = Path(os.environ.get("EVENFOLD_DATA", Path(__file__).parents[2] / "shared" / "data"))


def simulated(rows, columns, kind="continuous", classes=2, seed=0):
    """Return X and y with correlated columns; 90% of the rows are in class 0.

    `kind` is "continuous", "independent" (no correlation: the worst case for a k-d tree), "mixed"
    (a third each of measurements, counts and flags) or "discrete" (0, 1 or 2, with heavy ties).
    """
    rng = np.random.default_rng([seed, rows, columns])
    y = np.where(rng.random(rows) < 0.9, 0, rng.integers(1, classes, rows))
    X = rng.standard_normal((rows, columns))
    if kind != "independent":
        factors = max(2, columns // 3)
        loadings = rng.standard_normal((factors, columns)) / np.sqrt(factors)
        X = 0.5 * X + rng.standard_normal((rows, factors)) @ loadings
    X += (rng.standard_normal((classes, columns)) * 0.8 / np.sqrt(columns))[y]
    if kind == "mixed":
        X[:, 1::3] = np.round(np.exp(X[:, 1::3] / 2))
        X[:, 2::3] = X[:, 2::3] > 0.8
    elif kind == "discrete":
        X = np.digitize(X, [0.3, 1.2]).astype(float)
    return X, y


def hospital_record(rows, seed=0):
    """Simulate 24 correlated measurements, of which 8 are 15% missing, and six categories.

    The event's hazard has lines, curves, a product and a threshold. `y` says whether it came within
    a unit of time, as it does for 9%; `time` and `status` are the same with censoring.
    """
    truth, rng = np.random.default_rng(seed), np.random.default_rng([seed, rows])
    loadings = truth.standard_normal((6, 24)) / np.sqrt(6)
    x = 0.7 * rng.standard_normal((rows, 24)) + 0.7 * rng.standard_normal((rows, 6)) @ loadings
    score = x[:, :16] @ truth.normal(0, 0.15, 16) + 0.15 * x[:, 1] ** 2 + 0.4 * np.tanh(2 * x[:, 2])
    score += 0.2 * x[:, 3] * x[:, 4] + 0.6 * ((x[:, 5] > 1) & (x[:, 7] < 0))
    x[:, 1::4] = np.exp(x[:, 1::4] / 2)
    x[:, ::3][rng.random((rows, 8)) < 0.15] = np.nan
    table = pd.DataFrame((50 + 10 * x).round(2)).add_prefix("x")
    for number, count in enumerate((2, 2, 3, 4, 6, 12)):
        codes = rng.choice(count, rows, p=truth.dirichlet(np.full(count, 4.0)))
        table[f"c{number}"] = pd.Categorical.from_codes(codes, list("abcdefghijkl"[:count]))
        score += truth.normal(0, 0.2, count)[codes]
    event = rng.exponential(size=rows) * np.exp(-score)
    event, censored = event / np.quantile(event, 0.09), rng.uniform(0.2, 3, rows)
    time = np.minimum(event, censored).round(3) + 0.001
    return table.assign(y=(event <= 1) * 1, time=time, status=(event <= censored) * 1)


def manifest():
    """Describe each public table by name; empty where they are absent."""
    if not DATA.is_dir():
        return {}
    entries = json.loads((DATA / "manifest.json").read_text("utf-8"))
    return {Path(e["file"]).stem: e for e in entries if e["file"].startswith("tables/")}


def public_frame(name):
    """Return a public table without its leaking columns, and its manifest entry."""
    entry = manifest()[name]
    frame = pd.read_csv(DATA / entry["file"], keep_default_na=False, na_values=[""])
    return frame.drop(columns=entry["drop"]), entry


def public(name):
    """Return X and y of a public table as every peer takes them: numbers with no gaps."""
    frame, entry = public_frame(name)
    features = frame.drop(columns=[entry["target"], *filter(None, [entry["patient"]])])
    features = features.dropna(axis=1, how="all")
    for column in features.select_dtypes(exclude="number"):
        features[column] = pd.factorize(features[column], sort=True)[0]
    X = features.fillna(features.median()).to_numpy(float)
    return np.ascontiguousarray(X), pd.factorize(frame[entry["target"]], sort=True)[0]
