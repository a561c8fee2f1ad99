"""Intervals and verdicts with few events: `python -m benchmarks.few_events [STUDIES]`.

Each cohort is simulated: 10% of its patients have the outcome, and it has six measurements, of
which the outcome shifts three. The truth is the final model's score on 20,000 new patients.
"""

import sys

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import precision_score, recall_score, roc_auc_score

import evenfold

EVENTS = (10, 20, 50)
SHIFTS = (0.5, 1.0)  # The best possible AUROC is 0.73 and 0.89.
SCORES = ("auroc", "sensitivity", "specificity", "precision")


def cohort(events, shift, seed):
    rng = np.random.default_rng([events, round(10 * shift), seed])
    y = rng.permutation(np.arange(10 * events) < events).astype(int)
    values = rng.normal(size=(len(y), 6)) + shift * np.outer(y, [1, 1, 1, 0, 0, 0])
    return pd.DataFrame(values.round(2)).add_prefix("v").assign(outcome=y)


def study(frame, seed, **options):
    # A few strong signals would stop as leaks, and leaving those out would flatter the result.
    keep = frame.columns.drop("outcome")
    return evenfold.run_study(frame, "outcome", keep=keep, seed=seed, jobs=1, **options)


def covered(events, seed):
    shift = SHIFTS[seed % len(SHIFTS)]
    result, fresh = study(cohort(events, shift, seed), seed), cohort(2000, shift, seed)
    model, y = result.model, fresh["outcome"]
    flagged = model.predict(fresh).astype(int)
    truth = {
        "auroc": roc_auc_score(y, model.predict_proba(fresh)[:, 1]),
        "sensitivity": recall_score(y, flagged),
        "specificity": recall_score(1 - y, 1 - flagged),
        "precision": precision_score(y, flagged, zero_division=np.nan),
    }
    external = evenfold.validate_model(model, cohort(events, shift, 10**6 + seed))
    return [
        {"job": job, "events": events, "bias": found.estimate["auroc"].value - truth["auroc"]}
        | {
            name: found.estimate[name].low <= truth[name] <= found.estimate[name].high
            for name in SCORES
        }
        for job, found in (("study", result), ("validate", external))
    ]


def helped(case, events, shift, seed, **options):
    verdicts = study(cohort(events, shift, seed), seed, **options).verdict.table["verdict"]
    return [{"case": case, "events": events, "helped": (verdicts == "helped").any()}]


def summarise(calls, by):
    table = pd.DataFrame([line for lines in Parallel(-1)(calls) for line in lines]).groupby(by)
    print(table.mean().assign(studies=table.size()).round(3).to_string(), flush=True)


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if sys.argv[1:] else 100)
    summarise([delayed(covered)(n, seed) for n in EVENTS for seed in seeds], ["job", "events"])
    noise = [delayed(helped)("noise", n, 0.0, seed) for n in EVENTS for seed in seeds]
    # C4.5 prunes a rare class away, unless the classes are balanced first.
    tree = {"samplers": "rus", "models": "c45"}
    real = [delayed(helped)("C4.5", n, 0.6, seed, **tree) for n in (50, 200) for seed in seeds]
    summarise(noise + real, ["case", "events"])
