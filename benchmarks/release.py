"""The default study as a whole command, beside the last release, which is taken from git."""

import io
import shlex
import subprocess
import sys
import tarfile
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.commands import run
from benchmarks.harness import Case
from benchmarks.inputs import DATA, manifest

RELEASE = "3385d85"
TABLES = ("haberman", "pima", "indo_rct", "framingham_stroke", "nhanes_diabetes")


def study_of(name):
    entry = manifest()[name]
    words = ["study", DATA / entry["file"], "--target", entry["target"], "--force"]
    words += [f"--drop={column}" for column in entry["drop"]]
    words += ["--patient", entry["patient"]] if entry["patient"] else []
    return shlex.join(map(str, words))


def cases():
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(
            ["git", "archive", RELEASE, "src"], capture_output=True, check=True
        )
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder, filter="data")
        old = partial(run, folder=folder, source=Path(folder, "src"))

        def beside(data, line):
            peers = {RELEASE: partial(old, f"{line} --out old")}
            ours = partial(run, f"{line} --out new", folder)
            return Case("Default `study`", data, ours, peers, {RELEASE: 1})

        small = study_of("pima")
        old(f"{small} --out old")  # Both compile first.
        run(f"{small} --out new", folder)
        first = partial(run, f"{small} --out new", folder, cold=True)
        peers = {RELEASE: partial(old, f"{small} --out old", cold=True)}
        yield Case("Default `study`, first use", "pima", first, peers, {RELEASE: 1})
        libraries = "import pandas, numba, sklearn.base, matplotlib.figure"
        load = partial(subprocess.run, [sys.executable, "-c", libraries])
        yield Case("Loading the libraries", "", load)
        yield from (beside(name, study_of(name)) for name in TABLES)

        line = study_of("pima").split()
        run(f"{small} --out new", folder)
        pd.read_csv(line[1]).head(3).to_csv(Path(folder, "few.csv"), index=False)
        predict = partial(run, "predict new/model.evenfold few.csv", folder)
        pandas = {"import pandas": partial(subprocess.run, [sys.executable, "-c", "import pandas"])}
        yield Case("`predict`", "3 rows of pima", predict, pandas, {"import pandas": 0.67})

        yield beside("diabetes_readmission", study_of("diabetes_readmission"))
        rng = np.random.default_rng(0)
        y = rng.permutation(np.arange(150) < 45).astype(int)
        wide = rng.normal(size=(150, 5000)) + 0.7 * np.outer(y, np.arange(5000) < 10)
        table = pd.DataFrame(wide.round(3)).add_prefix("x").assign(y=y)
        table.to_csv(Path(folder, "wide.csv"), index=False)
        yield beside("simulated 150 x 5,000", "study wide.csv --target y --force")
