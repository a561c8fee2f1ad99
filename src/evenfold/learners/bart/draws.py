"""The mean of many draws of the trees, in which a tree that recurs is stored once."""

import math
from typing import NamedTuple

import numpy as np

from evenfold._core.kernel import INNER, kernel
from evenfold._core.typing import Array, Floats, Ints
from evenfold.learners.bart.bins import Bins
from evenfold.learners.bart.sweep import ABSENT, LEAF, NODES, Forest
from evenfold.trees.nodes import Nodes

_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Draws(NamedTuple):
    """The draws so far.

    Attributes
    ----------
    counts : array
        Of the draws, and of their leaves.
    heaps : array of shape (draws x trees, 2, NODES)
        Each tree's columns and cuts.
    digests : array of shape (draws x trees,)
        A 64-bit hash of those.
    leaves, logs : arrays
        Each leaf's position among all the trees' nodes, and the logarithms of its factors.
    intercepts, scores, risks : arrays
        Their sums over the draws.
    """

    counts: Ints
    heaps: Array
    digests: Array
    leaves: Ints
    logs: Floats
    intercepts: Floats
    scores: Floats
    risks: Floats

    @classmethod
    def room_for(cls, draws: int, forest: Forest) -> "Draws":
        """Allocate for so many draws."""
        trees, scores = draws * len(forest.column), forest.factor.shape[2]
        by_row = scores, forest.leaf.shape[1]
        return cls(
            counts=np.zeros(2, np.int64),
            heaps=np.empty((trees, 2, NODES), np.int32),
            digests=np.empty(trees, np.uint64),
            leaves=np.empty(trees * NODES // 2, np.int64),
            logs=np.empty((trees * NODES // 2, scores)),
            intercepts=np.zeros(scores),
            scores=np.zeros(by_row),
            risks=np.zeros(by_row),
        )

    def nodes(self, bins: Bins) -> Nodes:
        """Return trees whose mean is the mean, over the draws, of the sum of the log factors."""
        count, leaves = self.counts
        _, firsts, kinds = np.unique(self.digests, return_index=True, return_inverse=True)
        heaps = self.heaps[firsts]
        present = heaps[:, 0] != ABSENT
        tree, node = np.nonzero(present)
        column, cut = heaps[tree, 0, node], heaps[tree, 1, node]
        position = np.zeros(present.shape, np.int64)
        position[tree, node] = np.arange(len(node))
        is_leaf = column == LEAF
        leaf_row = is_leaf.cumsum() - 1

        drawn = self.leaves[:leaves]
        own_row = leaf_row[position[kinds[drawn // NODES], drawn % NODES]]
        value = np.column_stack([np.bincount(own_row, logs) for logs in self.logs[:leaves].T])

        mark = bins.marks[column, cut >> 1]
        routed = bins.is_category[column] & ~is_leaf
        # Where training met no missing values, a missing value goes the way of the median.
        learned = (bins.has_missing | bins.is_category)[column]
        missing_left = np.where(learned, cut & 1, cut >> 1 >= bins.middle[column])
        return Nodes(
            roots=position[:, 1].astype(np.int32),
            column=np.where(is_leaf, LEAF, bins.source[column]).astype(np.int32),
            threshold=np.select([is_leaf, routed], [0.0, np.nan], mark),
            child=np.where(is_leaf, leaf_row, position[tree, 2 * node % NODES]).astype(np.int32),
            branches=2 * (~is_leaf).astype(np.int32),
            share=np.where(node == 1, 1.0, missing_left[position[tree, node >> 1]] ^ (node & 1)),
            route_end=routed.cumsum(dtype=np.int32),
            routes=np.column_stack([mark[routed], np.zeros(routed.sum())]).astype(np.int32),
            value=value * len(heaps) / count,
        )


@kernel(**INNER)
def record(
    forest: Forest, intercepts: Floats, scores: Floats, powers: Floats, draws: Draws
) -> None:
    """Add the chain's present state to the draws."""
    first, leaves = draws.counts[0] * len(forest.column), draws.counts[1]
    for tree in range(len(forest.column)):
        digest = _MIXER
        for node in range(NODES):
            column, cut = forest.column[tree, node], forest.cut[tree, node]
            draws.heaps[first + tree, 0, node], draws.heaps[first + tree, 1, node] = column, cut
            if column >= 0:
                digest = (digest ^ np.uint64(column << 16 | cut << 6 | node)) * _MIXER
                digest ^= digest >> np.uint64(32)
            elif column == LEAF:
                draws.leaves[leaves] = (first + tree) * NODES + node
                for score in range(len(scores)):
                    draws.logs[leaves, score] = math.log(forest.factor[tree, node, score])
                leaves += 1
        draws.digests[first + tree] = digest
    draws.counts[0], draws.counts[1] = draws.counts[0] + 1, leaves
    for score in range(len(scores)):
        draws.intercepts[score] += intercepts[score]
    for row in range(scores.shape[1]):
        total = 1.0 if len(scores) == 1 else 0.0
        for score in range(len(scores)):
            total += powers[score, row]
        for score in range(len(scores)):
            draws.scores[score, row] += scores[score, row]
            draws.risks[score, row] += powers[score, row] / total
