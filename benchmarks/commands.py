"""Each command from a shell, start-up included. The note gives its peak memory, with workers."""

import itertools
import os
import shlex
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
import psutil

from benchmarks.harness import Case
from benchmarks.inputs import simulated
from evenfold.simulate.follow_up import followed_cohort
from evenfold.tables import write_csv

AFTERWARDS = (
    "predict s/model.evenfold t.csv --out o.csv --force",
    "validate s/model.evenfold t.csv --out v --force",
    "update s/model.evenfold t.csv --method refit --out u --force",
    "manuscript s --force",
    "export s/model.evenfold --to calculator --out c.html --force",
    "export s/model.evenfold --to excel --out c.xlsx --force",
    "export s/model.evenfold --to sql --out c.sql --force",
)
OF_A_SHORT_MODEL = (
    "export s/model.evenfold --to points --out p.html --force",
    "export s/model.evenfold --to nomogram --out n.svg --force",
)


def run(line, folder, cold=False, source=None):
    """Run a command, with no compiled code at hand if `cold`, and return its peak memory."""
    cache = {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)} if cold else {}
    if source:
        cache["PYTHONPATH"] = str(source)
    # An installed package has its bytecode.
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **cache}
    return peak_of([sys.executable, "-m", "evenfold", *shlex.split(line)], folder, environment)


def peak_of(command, folder, environment=None):
    """Run a program, and return the peak memory of all its processes together."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process, peak = psutil.Popen(command, cwd=folder, env=environment, **quiet), 0
    family, turns = [process], itertools.count()
    while process.poll() is None:
        try:
            if next(turns) % 20 == 0:  # Looking for them takes the program's time.
                family = [process, *process.children(recursive=True)]
            family = [each for each in family if each.is_running()]
            peak = max(peak, sum(each.memory_info().rss for each in family))
            process.wait(0.02)
        except psutil.Error:
            continue
    assert not process.returncode, command
    return peak


def cases():
    with tempfile.TemporaryDirectory() as folder:

        def case(line, data, cold=False):
            job = f"`{line.partition(' --out')[0]}`{', first use' if cold else ''}"
            peak = lambda results: f"peak {results['evenfold'] / 1e6:,.0f} MB"  # noqa: E731
            return Case(job, data, partial(run, line, folder, cold), remark=peak)

        def table(rows):
            X, y = simulated(rows, 14, "mixed")
            write_csv(
                pd.DataFrame(X.round(3)).add_prefix("x").assign(y=y)[:rows], Path(folder, "t.csv")
            )
            return f"{rows:,} x 14 mixed"

        yield case("--help", "")
        yield case("methods", "")
        yield case("demo", "5,716 x 11")
        yield case("demo --follow-up", "316 x 6")
        yield case("reproduce smote-enn --out r --force", "361 x 7, simulated")
        yield case("reproduce fhr-knn --out r --force", "402 x 14, simulated")
        yield case("size --prevalence 0.1 --parameters 20 --auroc 0.8", "")
        for rows in (1000, 100_000):
            data = f"{rows:,} rows, followed up"
            cohort = followed_cohort(rows).table
            cohort = cohort.assign(site=cohort.index % 8, year=2000 + cohort.index % 13)
            write_csv(cohort, Path(folder, "t.csv"))
            asked = "study t.csv --target status --time time --horizon 60 --positive 1"
            yield case(f"{asked} --site site --drop year --out s --force", data)
            yield case(f"{asked} --period year --drop site --out s --force", data)
            yield case(f"{asked} --drop site,year --out s --force", data)
            yield from (case(line, data) for line in AFTERWARDS)
        for rows in (1000, 100_000, 1_000_000):
            data = table(rows)
            yield case("check t.csv --target y", data)
            yield case("resample t.csv --target y --sampler smote-enn --out r.csv --force", data)
            yield case("study t.csv --target y --out s --force", data)
            yield from (case(line, data) for line in AFTERWARDS)
            if rows < 1_000_000:
                yield case("study t.csv --target y --models plain --out s --force", data)
                yield case("study t.csv --target y --max-predictors 5 --out s --force", data)
                yield from (case(line, data) for line in OF_A_SHORT_MODEL)
            if rows == 1000:
                yield case("reproduce gout t.csv --target y --out r --force", data)
                yield case("predict s/model.evenfold t.csv --explain --out o.csv", data)
                yield case("predict s/model.evenfold t.csv --out o.csv", table(1), cold=True)
                yield case("predict s/model.evenfold t.csv --out o.csv", table(1))
