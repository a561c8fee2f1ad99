"""Access to the public clinical tables, which are kept outside the repository."""

import json
import os
from pathlib import Path

import pandas as pd
import pytest

DATA = Path(os.environ.get("EVENFOLD_DATA", Path(__file__).parents[2] / "shared" / "data"))
MANIFEST = {}
if DATA.is_dir():
    MANIFEST = {e["file"]: e for e in json.loads((DATA / "manifest.json").read_text("utf-8"))}


def shared_file(file):
    """Return the path and the manifest entry of, say, "tables/pima.csv"."""
    if file not in MANIFEST:
        pytest.skip("the public clinical tables are absent; set EVENFOLD_DATA")
    return DATA / file, MANIFEST[file]


def shared_table(name):
    """Return X and y of, say, "pima", without its leaking and patient columns."""
    path, entry = shared_file(f"tables/{name}.csv")
    frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
    unused = [entry["target"], *entry["drop"], *filter(None, [entry["patient"]])]
    return frame.drop(columns=unused), frame[entry["target"]]
