"""A long design is read in blocks, which must add up to the whole."""

import numpy as np
import pytest

from evenfold.learners.additive import screening
from evenfold.stats import cox, logistic

RNG = np.random.default_rng(0)
DESIGN, Y, TIME = RNG.normal(size=(300, 5)), RNG.integers(3, size=300), RNG.integers(40, size=300)
WEIGHTS = RNG.uniform(0.5, 2, 300)


@pytest.mark.parametrize(
    "likelihood",
    [
        logistic.LogisticLikelihood(DESIGN, Y, WEIGHTS),
        logistic.LogisticLikelihood(DESIGN, Y, WEIGHTS, ordered=True),
        cox.PartialLikelihood(DESIGN, cox.RiskSets(TIME, Y == 1, WEIGHTS)),
    ],
)
def test_the_derivatives(likelihood, monkeypatch):
    parameters = likelihood.start() + 0.2
    whole = likelihood.derivatives(parameters)
    for module in (cox, logistic):
        monkeypatch.setattr(module, "BLOCK_ROWS", 70)
    monkeypatch.setattr(cox, "_CELLS_AT_ONCE", 200)
    for found, expected in zip(likelihood.derivatives(parameters), whole, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-9)


def test_the_score_tests(monkeypatch):
    given = DESIGN, np.zeros(5, bool), (Y - Y.mean())[None], WEIGHTS[None]
    whole = screening.z_statistics(*given)
    monkeypatch.setattr(screening, "_CELLS_AT_ONCE", 200)
    np.testing.assert_allclose(screening.z_statistics(*given), whole)
