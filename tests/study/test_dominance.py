import numpy as np
import pandas as pd
import pytest
from support import QUICK, clinic

from evenfold import run_study

FRAME = clinic(400)
ILL = (FRAME["outcome"] == "ill").to_numpy()
RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    "cells",
    [
        (2.3 * ILL + RNG.normal(size=400)).round(2),
        np.where(
            RNG.random(400) < np.where(ILL, 0.85, 0.12), RNG.normal(size=400).round(2), np.nan
        ),
    ],
)
def test_the_answer_names_a_column_that_carries_the_model(cells):
    result = run_study(FRAME.assign(marker=cells), "outcome", informative_missing="marker", **QUICK)
    without = run_study(FRAME, "outcome", **QUICK).estimate["auroc"]
    answer = " ".join(getattr(block, "text", "") for block in result.report.sections[0].blocks)
    assert "Column 'marker'" in answer
    assert "Without it the AUROC is {:.2f} ({:.2f} to {:.2f})".format(*without) in answer
    assert result.summary["findings"][0]["code"] == "dominant_predictor"


def test_predictors_that_share_the_work_are_not_named():
    signals = {name: (ILL + RNG.normal(size=400)).round(2) for name in "ab"}
    result = run_study(FRAME.assign(**signals), "outcome", **QUICK)
    assert "dominant_predictor" not in [finding.code for finding in result.findings]


def test_a_leading_predictor_that_the_others_can_do_without_needs_no_refit():
    rng, stages = np.random.default_rng(0), []
    x = rng.normal(size=(4000, 12))
    y = x @ [0.7, *[0.4] * 11] + rng.logistic(size=4000) > 1
    table = pd.DataFrame(x.round(2)).add_prefix("x").assign(y=y)
    options = QUICK | {"models": "linear", "progress": lambda stage, *_: stages.append(stage)}
    first, second, *_ = run_study(table, "y", **options).record.importance.values()
    assert first > 1.5 * second
    assert "Trying without the main predictor" not in stages
