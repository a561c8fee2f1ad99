"""Comparing methods over many tables, after Demšar (2006), and over the folds of one."""

from evenfold.stats.diagram import critical_difference_diagram
from evenfold.stats.paired import corrected_t_test, holm, wilcoxon, wilcoxon_holm
from evenfold.stats.ranks import critical_difference, friedman, friedman_from_ranks, mean_ranks

__all__ = [
    "corrected_t_test",
    "critical_difference",
    "critical_difference_diagram",
    "friedman",
    "friedman_from_ranks",
    "holm",
    "mean_ranks",
    "wilcoxon",
    "wilcoxon_holm",
]
