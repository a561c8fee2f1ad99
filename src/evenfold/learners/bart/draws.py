"""The mean of many draws of the trees, in which a tree that recurs is stored once."""

import numpy as np

from evenfold._core.typing import Array, Floats, Ints
from evenfold.learners.bart.bins import Bins
from evenfold.learners.bart.sweep import ABSENT, LEAF, NODES, Forest
from evenfold.trees.nodes import Nodes

# Trees that differ get the same sum of products with these with negligible chance.
_MIXERS = np.random.default_rng(0).integers(2**64, size=2 * NODES, dtype=np.uint64)


class Draws:
    """The draws so far."""

    def __init__(self) -> None:
        self.count = 0
        self._heaps: list[Array] = []
        self._leaves: list[Ints] = []
        self._logs: list[Floats] = []

    def add(self, forest: Forest) -> None:
        """Record the trees as they are now."""
        leaves, logs = forest.leaves()
        self._leaves.append(self.count * forest.column.size + leaves)
        self._logs.append(logs)
        self._heaps.append(np.concatenate([forest.column, forest.cut], axis=1, dtype=np.int32))
        self.count += 1

    def nodes(self, bins: Bins) -> Nodes:
        """Return trees whose mean is the mean, over the draws, of the sum of the log factors."""
        heaps = np.concatenate(self._heaps)
        digests = heaps.view(np.uint32) @ _MIXERS
        _, firsts, kinds = np.unique(digests, return_index=True, return_inverse=True)
        heaps = heaps[firsts].reshape(-1, 2, NODES)
        present = heaps[:, 0] != ABSENT
        tree, node = np.nonzero(present)
        column, cut = heaps[tree, 0, node], heaps[tree, 1, node]
        position = present.cumsum().reshape(present.shape) - 1
        is_leaf = column == LEAF
        leaf_row = is_leaf.cumsum() - 1

        drawn, logs = np.concatenate(self._leaves), np.concatenate(self._logs)
        value = np.zeros((is_leaf.sum(), logs.shape[1]))
        np.add.at(value, leaf_row[position[kinds[drawn // NODES], drawn % NODES]], logs)

        mark = bins.marks[column, cut >> 1]
        routed = bins.is_category[column] & ~is_leaf
        # Where training met no gaps, a gap goes the way of the median.
        learned = (bins.has_gaps | bins.is_category)[column]
        gaps_left = np.where(learned, cut & 1, cut >> 1 >= bins.middle[column])
        return Nodes(
            roots=position[:, 1].astype(np.int32),
            column=np.where(is_leaf, LEAF, bins.source[column]).astype(np.int32),
            threshold=np.select([is_leaf, routed], [0.0, np.nan], mark),
            child=np.where(is_leaf, leaf_row, position[tree, 2 * node % NODES]).astype(np.int32),
            branches=2 * (~is_leaf).astype(np.int32),
            share=np.where(node == 1, 1.0, gaps_left[position[tree, node >> 1]] ^ (node & 1)),
            route_end=routed.cumsum(dtype=np.int32),
            routes=np.column_stack([mark[routed], np.zeros(routed.sum())]).astype(np.int32),
            value=value * len(heaps) / self.count,
        )
