"""A blend's weights."""

import numpy as np
import pytest

from evenfold.study.fit.stacking import mixture_weights


@pytest.mark.parametrize(("rows", "noise"), [(0, 1.0), (30, 1.0), (400, 0.3), (3000, 4.0)])
def test_they_are_where_expectation_maximisation_ends(rows, noise):
    rng, credit = np.random.default_rng(rows), np.array([9.0, 3.0, 3.0])
    likelihoods = rng.random(rows) * np.exp(noise * rng.normal(size=(3, rows)) - [[0], [0], [1]])
    counts, expected = rng.random(rows), np.full(3, 1 / 3)
    for _ in range(3000):
        shares = expected * (likelihoods @ (counts / (expected @ likelihoods))) + credit
        expected = shares / shares.sum()
    np.testing.assert_allclose(mixture_weights(likelihoods, counts, credit), expected, atol=1e-5)
