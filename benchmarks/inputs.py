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
