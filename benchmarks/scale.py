"""Whole studies beside XGBoost and R, and with many sites. The note gives each peak memory.

The comparison with R needs `Rscript`, with mice and rms.
"""

import json
import os
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.commands import peak_of, run
from benchmarks.harness import Case
from benchmarks.inputs import DATA, hospital_record, manifest
from benchmarks.release import study_of
from evenfold.simulate.follow_up import followed_cohort

FOLLOWED = "--target status --time time --positive 1"
XGBOOST = """
import json, sys
import numpy as np, pandas as pd
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from xgboost import XGBClassifier

X = pd.read_csv("classes.csv", engine="pyarrow")
y = X.pop("y")
X = X.astype({name: "category" if name[0] == "c" else np.float32 for name in X})
model = XGBClassifier(enable_categorical=True, **json.loads(sys.argv[1]))
folds = StratifiedKFold(5, shuffle=True, random_state=0)
risks = cross_val_predict(model, X, y, cv=folds, method="predict_proba")[:, 1]
model.fit(X, y)
json.dump([log_loss(y, risks), roc_auc_score(y, risks)], open("xgboost.json", "w"))
"""
SETTINGS = {
    "XGBoost's defaults": {},
    "XGBoost with 300 trees of depth 4": {
        "n_estimators": 300,
        "max_depth": 4,
        "learning_rate": 0.1,
    },
}
# Rare levels are blanked, or the fit is singular. A measurement of many values has four knots,
# and each imputation takes a core that is free.
MICE_AND_RMS = """
suppressMessages({library(mice); library(rms)})
given <- commandArgs(TRUE)
d <- read.csv(given[1], stringsAsFactors = TRUE, na.strings = "")
d <- d[setdiff(names(d), given[-1])]
d$alcohol <- suppressWarnings(as.numeric(as.character(d$alcohol)))
common <- function(x) factor(x, names(which(table(x) >= 10)))
d[] <- lapply(d, function(x) if (is.numeric(x)) x / sd(x, na.rm = TRUE) else common(x))
term <- function(x) if (length(unique(d[[x]])) > 20) sprintf("rcs(%s, 4)", x) else x
model <- reformulate(sapply(setdiff(names(d), "diabetes"), term), "diabetes")
one <- function(seed) {
  filled <- complete(mice(d, m = 1, seed = seed, printFlag = FALSE))
  validate(lrm(model, filled, x = TRUE, y = TRUE), B = 200)["Dxy", "index.corrected"]
}
stopifnot(is.numeric(unlist(parallel::mclapply(1:20, one, mc.cores = parallel::detectCores()))))
"""


def study(line, folder):
    """Return a study's peak memory, and its log loss and AUROC."""
    peak = run(f"{line} --out s --force", folder)
    found = json.loads(Path(folder, "s", "summary.json").read_text("utf-8"))["estimate"]
    return peak, found["log_loss"]["value"], found["auroc"]["value"]


def xgboost(settings, folder):
    peak = peak_of([sys.executable, "-c", XGBOOST, json.dumps(settings)], folder)
    return peak, *json.loads(Path(folder, "xgboost.json").read_text("utf-8"))


def remark(results):
    said = "{}: {:,.0f} MB, log loss {:.4f}, AUROC {:.3f}".format
    return "; ".join(said(name, peak / 1e6, *scores) for name, (peak, *scores) in results.items())


def beside_xgboost(rows, folder):
    table, data = hospital_record(rows), f"simulated {rows:,} x 30"
    table.drop(columns=["time", "status"]).to_csv(Path(folder, "classes.csv"), index=False)
    table.drop(columns="y").to_csv(Path(folder, "followed.csv"), index=False)
    del table
    peers = {name: partial(xgboost, settings, folder) for name, settings in SETTINGS.items()}
    aimed = rows == 1_000_000
    ours = partial(study, "study classes.csv --target y", folder)
    yield Case("Default `study`", data, ours, peers, {"fastest": 1} if aimed else {}, remark)
    ours = partial(study, f"study followed.csv {FOLLOWED} --horizon 1", folder)
    quickest = dict([next(iter(peers.items()))])
    yield Case("With follow-up", data, ours, quickest, {"fastest": 0.5} if aimed else {}, remark)


def by_site(rows, folder):
    site = np.random.default_rng(0).choice(20, rows, p=np.arange(5, 25) / 290)
    followed_cohort(rows).table.assign(site=site).to_csv(Path(folder, "f.csv"), index=False)
    table = hospital_record(rows).drop(columns=["time", "status"])
    table.assign(site=site).to_csv(Path(folder, "c.csv"), index=False)
    for kind, line in (
        ("classes", "c.csv --target y"),
        ("follow-up", f"f.csv {FOLLOWED} --horizon 60"),
    ):
        ours, plain = (
            partial(run, f"study {line} --{way} site --out s --force", folder)
            for way in ("site", "drop")
        )
        data = f"simulated {rows:,} rows, {kind}"
        yield Case("`--site`, of 20", data, ours, {"plain study": plain}, {"plain study": 0.25})


def cases():
    with tempfile.TemporaryDirectory() as folder:
        for rows in (2000, 20_000):
            yield from by_site(rows, folder)
        for rows in (100_000, 1_000_000):
            yield from beside_xgboost(rows, folder)
        if shutil.which("Rscript"):
            entry = manifest()["nhanes_diabetes"]
            Path(folder, "peer.R").write_text(MICE_AND_RMS, "utf-8")
            in_r = ["Rscript", "peer.R", DATA / entry["file"], *entry["drop"]]
            ours = partial(run, f"{study_of('nhanes_diabetes')} --out s", folder)
            peers = {
                "mice and rms": partial(
                    peak_of, in_r, folder, os.environ | {"OPENBLAS_NUM_THREADS": "1"}
                )
            }
            yield Case("Default `study`", "nhanes_diabetes", ours, peers, {"fastest": 100})
