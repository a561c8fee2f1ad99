"""A whole default study with its report, in a warm process, beside one fit of AutoGluon.

Both have every core. It needs `autogluon.tabular[lightgbm,catboost]`, and is skipped without it.
"""

import os
import tempfile
from functools import partial
from importlib.util import find_spec

import evenfold
from benchmarks.harness import Case
from benchmarks.inputs import manifest, public_frame
from benchmarks.peers import autogluon
from benchmarks.risks import TABLES


def study(frame, target):
    return evenfold.run_study(frame, target).html


def fit(frame, target):
    with tempfile.TemporaryDirectory() as folder:
        autogluon(frame.drop(columns=target), frame[target], folder, cores=os.cpu_count())


def cases():
    if not (find_spec("autogluon") and manifest()):
        return
    for position, name in enumerate(TABLES):
        frame, entry = public_frame(name)
        ours, theirs = (partial(job, frame, entry["target"]) for job in (study, fit))
        if not position:  # Both load their libraries first.
            ours(), theirs()
        yield Case("Warm study", name, ours, {"AutoGluon": theirs}, {"AutoGluon": 5})
