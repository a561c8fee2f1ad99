import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from evenfold import simulate

COHORTS = [
    (simulate.missed_abortion, 7, [249, 112]),
    (simulate.preeclampsia, 14, [374, 7, 6, 5, 5, 5]),
    (simulate.gout, 39, [133, 281, 1993, 1955]),
]


@pytest.mark.parametrize(("make", "columns", "counts"), COHORTS)
def test_columns_and_counts_are_the_papers(make, columns, counts):
    cohort = make()
    assert cohort.frame.shape[1] == columns + 1
    assert cohort.frame[cohort.target].value_counts()[cohort.risks.columns].tolist() == counts
    assert "Simulated" in cohort.description
    assert cohort.frame.equals(make(seed=0).frame)
    assert not cohort.frame.equals(make(seed=1).frame)
    assert len(make(37).frame) == 37


@pytest.mark.parametrize("make", [make for make, *_ in COHORTS])
def test_the_true_risks_are_calibrated(make):
    cohort = make(60_000)
    for label, risk in cohort.risks.clip(1e-12, 1 - 1e-12).items():
        odds = np.log(risk / (1 - risk)).to_frame()
        fit = LogisticRegression(C=1e6).fit(odds, cohort.frame[cohort.target] == label)
        assert fit.coef_[0, 0] == pytest.approx(1, abs=0.08)
        assert fit.intercept_[0] == pytest.approx(0, abs=0.2)
