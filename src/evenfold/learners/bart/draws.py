"""The mean of many draws of the trees, in which a tree that recurs is stored once."""

import numpy as np
import pandas as pd

from evenfold._core.typing import Floats, Ints
from evenfold.learners.bart.bins import Bins
from evenfold.learners.bart.sweep import ABSENT, LEAF, NODES, Forest
from evenfold.trees.nodes import Nodes


class Draws:
    """The draws so far."""

    def __init__(self) -> None:
        self.count = 0
        self._shapes: list[bytes] = []
        self._leaves: list[Ints] = []
        self._logs: list[Floats] = []

    def add(self, forest: Forest) -> None:
        """Record the trees as they are now."""
        leaves = forest.column == LEAF
        self._leaves.append(len(self._shapes) * NODES + np.flatnonzero(leaves))
        self._logs.append(np.log(forest.factor[leaves]))
        self._shapes += map(bytes, np.hstack([forest.column, forest.cut]).astype(np.int32))
        self.count += 1

    def nodes(self, bins: Bins) -> Nodes:
        """Return trees whose mean is the mean, over the draws, of the sum of the log factors."""
        kinds, shapes = pd.factorize(np.array(self._shapes, dtype=object))
        heaps = np.frombuffer(b"".join(shapes), np.int32).reshape(len(shapes), 2, NODES)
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
            value=value * len(shapes) / self.count,
        )
