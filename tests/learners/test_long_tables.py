"""A long table is fitted in one pass, and must give what a fit to its whole design would."""

from dataclasses import replace

import numpy as np
import pytest

from evenfold._core.inputs import Coded
from evenfold._core.odds import Z, expit, logit
from evenfold.learners import AdditiveClassifier
from evenfold.learners.additive import fitting, pilot, posterior, table
from evenfold.learners.additive.likelihood import Multinomial
from evenfold.learners.equations import UNPLANNED
from evenfold.learners.hazards.likelihood import PiecewiseExponential
from evenfold.learners.patients import Patients
from evenfold.model.imputation.fit_imputer import fit_imputer

ROWS = 24_000
IS_CATEGORY = np.array([False, False, False, False, True])
RARE = 19  # A level of 40 patients.


@pytest.fixture
def both(monkeypatch):
    """Return what fits a table in one pass after a pilot of a tenth, and then whole, to the end."""
    monkeypatch.setattr(pilot, "PILOT_ROWS", ROWS // 10)
    monkeypatch.setattr(pilot, "BLOCK_ROWS", 5000)

    def run(fit):
        found = []
        for limit in (0, ROWS):
            monkeypatch.setattr(fitting, "LONG_TABLE", limit)
            found.append(fit())
            monkeypatch.setattr(posterior, "_TOLERANCE", 1e-4)
            monkeypatch.setattr(posterior, "_STALE", 0)
        return found

    return run


def cohort():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(ROWS, 5))
    x[:, 1] += x[:, 0]
    x[:, 3] = np.arange(ROWS) % 800 == 5
    x[:, 4] = np.where(np.arange(ROWS) % 600, rng.integers(RARE, size=ROWS), RARE)
    score = x[:, :4] @ [0.6, -0.3, 0.4, 2] + 2.5 * (x[:, 4] == RARE) + 0.2 * (x[:, 4] % 2)
    return x, score, rng


def contrasts(equation):
    """Leave out what the data cannot tell: a shift of every class, or of every level."""
    found = equation.coefficients.copy()
    found[-RARE - 1 :] -= found[-RARE - 1 :].mean(axis=0)
    return found - found.mean(axis=1, keepdims=True) if found.shape[1] > 1 else found


def assert_alike(equations):
    """Each coefficient is within a third of its standard error, which is itself within 15%."""
    ours, theirs = equations
    errors = [np.sqrt(np.diagonal(own.covariance, 0, 1, 2)).T for own in equations]
    sizes = [np.abs(contrasts(own)) for own in equations]
    assert [len(term.basis) for term in ours.terms] == [len(term.basis) for term in theirs.terms]
    # The intercepts are at centres that may differ, and a flag may be measured from either value.
    assert (np.abs(sizes[0] - sizes[1]) < errors[1] / 3)[1:].all()
    np.testing.assert_allclose(errors[0][1:], errors[1][1:], rtol=0.15)


@pytest.mark.parametrize("kind", ["two", "three", "stages", "weighted", "visits", "imputed"])
def test_one_pass_gives_the_coefficients_and_intervals_of_all_the_rows(both, kind):
    x, score, rng = cohort()
    cuts = [3] if kind not in ("three", "stages") else [2, 3.5]
    y, given, imputed = np.digitize(score + rng.logistic(size=ROWS), cuts), {}, None
    if kind == "weighted":
        given["sample_weight"] = rng.uniform(0.2, 3, ROWS)
    elif kind == "visits":
        x, y = x[: ROWS // 3].repeat(3, axis=0), y[: ROWS // 3].repeat(3)
        given["groups"] = np.arange(ROWS) // 3
    elif kind == "imputed":
        x[rng.random(ROWS) < 0.3, 0] = np.nan
        x, imputed = fit_imputer(x, IS_CATEGORY, np.arange(ROWS)).filled(x, rng)
    model = AdditiveClassifier(curves=False, max_pairs=0, tolerance=0, ordered=kind == "stages")
    equations = both(lambda: model.fit(Coded(x, IS_CATEGORY, imputed), y, **given).equation_)
    if kind == "stages":
        equations = [
            replace(e, coefficients=e.coefficients[:, [1]], covariance=e.step_covariance[None])
            for e in equations
        ]
    elif kind == "two":
        assert equations[0](x)[:, 1].mean() == pytest.approx(y.mean(), rel=0.005)
    assert_alike(equations)


def test_hazards_are_alike_even_if_the_table_is_sorted_by_its_outcome(both):
    x, score, rng = cohort()
    time = rng.exponential(size=ROWS) * np.exp(2.5 - score)
    x, time = x[time.argsort()], np.sort(time)
    starts = np.array([[0], [0.5]])
    events = ((time > starts) & (time <= starts + 0.5)) * 1.0
    likelihood = PiecewiseExponential(events, (time - starts).clip(0, 0.5), np.ones(2), None)
    rows = table.TrainingTable(x, IS_CATEGORY, Patients.of(np.ones(ROWS), None)[0])
    lines = UNPLANNED._replace(curves={})
    assert_alike(
        both(
            lambda: fitting.fit_equation(rows, likelihood.weighted, lines, max_pairs=0, tolerance=0)
        )
    )


def test_curves_and_a_pair_too_weak_for_the_pilot_are_found(both):
    x, score, rng = cohort()
    score += 0.3 * x[:, 2] ** 2 + 0.11 * x[:, 0] * x[:, 2] - 1
    y = score + rng.logistic(size=ROWS) > 0
    fits = both(lambda: AdditiveClassifier().fit(Coded(x, IS_CATEGORY), y).equation_)
    for equation in fits:
        assert {0, 2} in [set(term.columns) for term in equation.terms]
    errors = [np.mean((own(x)[:, 1] - expit(score)) ** 2) for own in fits]
    assert errors[0] < 1.25 * errors[1]
    widths = [np.mean(logit(r.high) - logit(r.low)) / Z for r in (own.interval(x) for own in fits)]
    assert widths[0] == pytest.approx(widths[1], rel=0.15)


def test_a_pilot_stands_for_the_table_and_has_every_event_of_a_rare_outcome(monkeypatch):
    monkeypatch.setattr(pilot, "PILOT_ROWS", 2000)
    x, _, rng = cohort()
    y = (rng.random(ROWS) < 0.005) * 1
    rows = table.TrainingTable(x, IS_CATEGORY, Patients.of(np.ones(ROWS), None)[0])
    likelihood = Multinomial.of(y, 2, np.ones(ROWS))
    drawn = pilot.Pilot.of(rows, np.arange(5), fitting.null_derivatives(likelihood, ROWS)[0])
    assert len(drawn.rows) < 2200
    assert y[drawn.rows].sum() == y.sum()
    assert x[drawn.rows, 3].sum() == x[:, 3].sum()
    assert drawn.times.sum() == pytest.approx(ROWS, rel=0.1)
    assert 0.85 < drawn.worth.min() < 1
