import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats as oracle

from evenfold import EvenfoldError, stats

PAPERS_RANKS = [8.33, 7.17, 10.00, 3.67, 4.50, 4.83, 6.17, 9.17, 2.00, 11.83, 9.33, 1.00]
SCORES = pd.DataFrame(
    np.random.default_rng(0).normal(size=(20, 4)) + np.array([0, 0, 0.2, 3]), columns=list("abcd")
)


def test_the_papers_ranks_give_its_statistics():
    found = stats.friedman_from_ranks(PAPERS_RANKS, 6)
    assert (round(found.chi_square, 2), round(found.f, 1)) == (57.69, 34.7)
    assert found.critical_f == pytest.approx(1.968, abs=1e-3)


def test_friedman_agrees_with_scipy_without_ties():
    assert stats.friedman(SCORES)[:2] == pytest.approx(
        oracle.friedmanchisquare(*SCORES.T.to_numpy())
    )


def test_perfect_agreement_gives_an_infinite_f():
    assert stats.friedman(pd.DataFrame([[1, 2, 3]] * 4))[2:4] == (np.inf, 0)


@pytest.mark.parametrize(("negative", "pvalue"), [(0, 0.03125), (1, 0.0625), (2, 0.09375)])
def test_wilcoxon_is_exact(negative, pvalue):
    differences = [-d if d == negative else d for d in range(7)]
    assert stats.wilcoxon(differences, [0] * 7) == (21 - negative, negative, pvalue)


def test_wilcoxon_averages_ties_that_rounding_hides():
    assert stats.wilcoxon([0.3, 0.1, 0.9], [0.2, 0.2, 0.1])[:2] == (4.5, 1.5)


def test_holm_steps_down():
    np.testing.assert_allclose(stats.holm([0.04, 0.01, 0.03, 0.9]), [0.09, 0.04, 0.09, 0.9])
    tests = stats.wilcoxon_holm(SCORES)
    assert tests[tests["holm"] < 0.01]["second"].tolist() == ["d"] * 3


def test_the_critical_difference_matches_demsars_table():
    assert stats.critical_difference(4, 14) == pytest.approx(2.569 * np.sqrt(20 / 84), abs=1e-3)


def test_the_diagram_joins_only_the_methods_that_are_alike():
    axes = stats.critical_difference_diagram(SCORES, ax=Figure().add_subplot())
    ranks = stats.mean_ranks(SCORES)[list("abc")]
    bars = [list(line.get_xdata()) for line in axes.lines if line.get_linewidth() == 3]
    assert bars == [[ranks.min(), ranks.max()]]


def test_the_corrected_t_test_widens_the_plain_one():
    found, plain = (
        stats.corrected_t_test(SCORES["d"], SCORES["a"], 0.1),
        oracle.ttest_rel(SCORES["d"], SCORES["a"]),
    )
    assert found.statistic == pytest.approx(plain.statistic / np.sqrt(1 + 20 / 9))


def test_missing_values_are_refused():
    with pytest.raises(EvenfoldError, match="missing values"):
        stats.wilcoxon([1, np.nan], [2, 3])
