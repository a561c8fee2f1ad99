"""The one layout of fitted trees."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from evenfold._core.threads import count_threads, spans, thread_map
from evenfold._core.typing import Array, Floats
from evenfold.errors import EvenfoldError

LEAF = -1
_LARGEST_VALUE = 1e100  # No sum over trees can then overflow.
_BLOCK_CELLS = 16_384  # Of the table, which then stay in cache while every tree reads them.
_WALKS_PER_THREAD = 100_000  # Fewer take less time than waking a thread.


class Nodes(NamedTuple):
    """Any number of trees, as plain arrays. Saved models hold these, so the layout is fixed.

    A split's children are consecutive nodes that come after it. A split on a number sends
    `x <= threshold` to its first child and larger values to its second. A split on a category
    looks the level up in its routes. A missing value, or a level with no route, goes to every
    child, weighted by the children's shares.

    Attributes
    ----------
    roots : int32 array of shape (trees,)
        Each tree's first node.
    column : int32 array of shape (nodes,)
        The column that a split reads; -1 at a leaf.
    threshold : float64 array of shape (nodes,)
        NaN at a split on a category; 0 at a leaf.
    child : int32 array of shape (nodes,)
        A split's first child, or a leaf's row of `value`.
    branches : int32 array of shape (nodes,)
        The number of children: 0 at a leaf, and otherwise 2 or more.
    share : float64 array of shape (nodes,)
        The part of its parent's missing values that a node receives; 1 at a root.
    route_end : int32 array of shape (nodes,)
        Where a node's rows of `routes` end. They start where the previous node's end.
    routes : int32 array of shape (routes, 2)
        A level's code and the branch that it takes, ascending by code within a node.
    value : float64 array of shape (leaves, outputs)
        What each leaf predicts.
    """

    roots: Array
    column: Array
    threshold: Floats
    child: Array
    branches: Array
    share: Floats
    route_end: Array
    routes: Array
    value: Floats

    def predict(self, values: Floats, n_jobs: int | None = None) -> Floats:
        """Return the mean over the trees of each row's leaf values, for an encoded table."""
        # Numba is slow to import, and a model with no trees does without it.
        from evenfold.trees.walk import add_leaves

        values = self._readable(values, 2)
        rows = len(values)
        total = np.zeros((rows, self.value.shape[1]))
        threads = min(count_threads(n_jobs), 1 + rows * len(self.roots) // _WALKS_PER_THREAD)

        def walk(span: tuple[int, int]) -> None:
            part, size = slice(*span), len(self.column)
            block = min(max(_BLOCK_CELLS // (values.shape[1] or 1), 32), 2048)
            room = np.empty((4, block), np.uint32), np.empty(size, np.int32), np.empty(size)
            add_leaves(self, values[part], total[part], *room)

        if threads > 1:
            thread_map(walk, spans(rows, -(-rows // threads)), threads)
        else:
            walk((0, rows))
        total /= len(self.roots)
        return total

    def predict_copies(self, copies: Floats) -> Floats:
        """Predict (copies, rows, columns) that differ in few cells, by one walk for each row."""
        from evenfold.trees.copies import sum_leaves

        return sum_leaves(self, self._readable(copies, 3)) / len(self.roots)

    def _readable(self, values: Floats, dimensions: int) -> Floats:
        values = np.require(values, np.float64, ["C", "W"])
        if values.ndim != dimensions or values.shape[-1] <= self.column.max():
            raise EvenfoldError(
                f"The trees read {self.column.max() + 1} columns, but got shape {values.shape}."
            )
        return values

    def tree(self, position: int) -> "Nodes":
        """Return a view that predicts with one of the trees. It is not for saving."""
        return self._replace(roots=self.roots[[position]])

    def routes_of(self, node: int) -> Array:
        """Return a node's rows of `routes`."""
        return self.routes[self.route_end[node - 1] if node else 0 : self.route_end[node]]

    def check(self, n_columns: int) -> None:
        """Refuse arrays on which `predict` could leave its memory, run long or not be finite."""
        self._check_shapes()
        size = len(self.column)
        leaf = self.column == LEAF
        _require(((self.column >= LEAF) & (self.column < n_columns)).all(), "a column is unknown")
        _require(np.where(leaf, self.branches == 0, self.branches >= 2).all(), "bad branch counts")
        _require(_within(self.child[leaf], len(self.value)), "a leaf has no value")
        _require((np.abs(self.value) <= _LARGEST_VALUE).all(), "a leaf's value is not finite")

        splits = np.flatnonzero(~leaf)
        first, count = self.child[splits].astype(np.int64), self.branches[splits].astype(np.int64)
        _require((first > splits).all(), "a child comes before its parent")
        _require(count.sum() + len(self.roots) == size, "the nodes do not form trees")
        starts = np.cumsum(count) - count
        children = np.repeat(first - starts, count) + np.arange(count.sum())
        reached = np.sort(np.concatenate([self.roots, children]))
        _require((reached == np.arange(size)).all(), "the nodes do not form trees")
        _require(((self.share >= 0) & (self.share <= 1)).all(), "a share is not between 0 and 1")
        sums = np.add.reduceat(self.share[children], starts)
        _require((np.abs(sums - 1) < 1e-9).all(), "a split's shares do not add up to 1")

        lengths: Array = np.diff(self.route_end.astype(np.int64), prepend=0)
        _require((lengths >= 0).all() and lengths.sum() == len(self.routes), "bad route ends")
        owner = np.repeat(np.arange(size), lengths)
        level, branch = self.routes.T
        _require(_within(branch, self.branches[owner]), "a level has no branch")
        _require(((level[1:] > level[:-1]) | (np.diff(owner) > 0)).all(), "levels are out of order")

    def _check_shapes(self) -> None:
        for name, array in self._asdict().items():
            dtype = np.dtype(np.float64 if name in {"threshold", "share", "value"} else np.int32)
            dimensions = 2 if name in {"routes", "value"} else 1
            _require(
                isinstance(array, np.ndarray) and array.dtype == dtype and array.ndim == dimensions,
                f"{name!r} should be a {dimensions}-dimensional array of {dtype}",
            )
        per_node = self.column, self.threshold, self.child, self.branches, self.share
        _require(all(len(array) == len(self.route_end) for array in per_node), "lengths differ")
        _require(self.routes.shape[1] == 2, "'routes' should have two columns")
        _require(len(self.roots) and self.value.size, "there are none")

    @classmethod
    def concatenate(cls, parts: Sequence["Nodes"]) -> "Nodes":
        """Join the trees of several parts, in order, into new arrays."""
        joined = cls(*map(np.concatenate, zip(*parts, strict=True)))
        if max(len(joined.column), len(joined.routes)) > np.iinfo(np.int32).max:
            raise EvenfoldError("The trees have too many nodes. Grow fewer or smaller trees.")
        trees = nodes = routes = leaves = 0
        for part in parts:
            if nodes:
                own = slice(nodes, nodes + len(part.column))
                joined.roots[trees : trees + len(part.roots)] += nodes
                joined.child[own] += nodes + (part.column == LEAF) * np.int32(leaves - nodes)
                joined.route_end[own] += routes
            trees += len(part.roots)
            nodes += len(part.column)
            routes += len(part.routes)
            leaves += len(part.value)
        return joined

    @classmethod
    def from_binary(
        cls,
        feature: ArrayLike,
        threshold: ArrayLike,
        left: ArrayLike,
        right: ArrayLike,
        missing_left: ArrayLike,
        value: ArrayLike,
    ) -> "Nodes":
        """Build one tree from arrays in scikit-learn's style, with an entry for each node.

        Node 0 is the root, and `left` is -1 at a leaf. `x <= threshold` goes left, and a missing
        value goes wholly left or right. `value` has shape (nodes, outputs). Unreachable nodes are
        dropped.
        """
        pairs = np.column_stack([left, right])
        layers = [np.zeros(1, np.int64)]
        reached = 1
        while len(below := pairs[layers[-1]][pairs[layers[-1], 0] != LEAF].ravel()):
            layers.append(below)
            reached += len(below)
            _require(reached <= len(pairs), "the nodes do not form trees")
        order = np.concatenate(layers)
        split = pairs[order, 0] != LEAF
        missing_left = np.asarray(missing_left, bool)[order[split]]
        child = np.where(split, 2 * np.cumsum(split) - 1, np.cumsum(~split) - 1)
        return cls(
            roots=np.zeros(1, np.int32),
            column=np.where(split, np.asarray(feature)[order], LEAF).astype(np.int32),
            threshold=np.where(split, np.asarray(threshold, np.float64)[order], 0.0),
            child=child.astype(np.int32),
            branches=2 * split.astype(np.int32),
            share=np.append(1.0, np.column_stack([missing_left, ~missing_left])),
            route_end=np.zeros(len(order), np.int32),
            routes=np.empty((0, 2), np.int32),
            value=np.ascontiguousarray(np.asarray(value, np.float64)[order[~split]]),
        )


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise EvenfoldError(f"The trees are damaged: {fault}.")


def _within(indices: Array, stop: int | Array) -> bool:
    return bool(((indices >= 0) & (indices < stop)).all())
