"""A tree while it is grown and pruned, and its copy into the final layout."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from evenfold._core.kernel import BORROWING, INLINED, kernel
from evenfold._core.limits import Limit
from evenfold._core.typing import Array, Floats, Ints
from evenfold.trees.lowlevel import signed
from evenfold.trees.nodes import LEAF, Nodes

T = TypeVar("T")

_ROOM = Limit(200_000_000, "nodes or routes to make room for")


class Draft(NamedTuple):
    """One tree, with its root at 0. The arrays that `Nodes` also has mean the same."""

    used: Ints  # The numbers of nodes and of routes.
    column: Array
    threshold: Floats
    child: Array
    branches: Array
    share: Floats
    route_span: Array  # (nodes, 2): where a split's routes start and stop.
    routes: Array
    counts: Floats  # (nodes, classes): the weight of the training rows.
    gain: Floats  # The fall in total impurity at a split.
    queue: Array  # Working memory for a visit to every node.

    @classmethod
    def make(cls, nodes: int, routes: int, classes: int) -> "Draft":
        """Allocate room for a tree."""
        return cls(
            used=np.zeros(2, np.int64),
            column=np.empty(nodes, np.int32),
            threshold=np.empty(nodes),
            child=np.empty(nodes, np.int32),
            branches=np.empty(nodes, np.int32),
            share=np.empty(nodes),
            route_span=np.empty((nodes, 2), np.int32),
            routes=np.empty((routes, 2), np.int32),
            counts=np.empty((nodes, classes)),
            gain=np.empty(nodes),
            queue=np.empty(nodes, np.int32),
        )


class Finished(NamedTuple):
    """The trees that have been copied out of a draft."""

    used: Ints  # The numbers of trees, nodes, routes and leaves.
    nodes: Nodes
    leaf_weights: Floats
    column_gains: Floats  # (trees, columns): the sum of the splits' gains.

    @classmethod
    def make(cls, trees: int, nodes: int, routes: int, classes: int, columns: int) -> "Finished":
        """Allocate room for this many trees, with this many nodes and routes among them."""
        layout = Nodes(
            roots=np.empty(trees, np.int32),
            column=np.empty(nodes, np.int32),
            threshold=np.empty(nodes),
            child=np.empty(nodes, np.int32),
            branches=np.empty(nodes, np.int32),
            share=np.empty(nodes),
            route_end=np.empty(nodes, np.int32),
            routes=np.empty((routes, 2), np.int32),
            value=np.empty((nodes, classes)),
        )
        return cls(np.zeros(4, np.int64), layout, np.empty(nodes), np.zeros((trees, columns)))

    def trimmed(self) -> Nodes:
        """Return a copy of the part that is filled."""
        trees, nodes, routes, leaves = self.used.tolist()
        lengths = trees, *[nodes] * 6, routes, leaves
        return Nodes(*(array[:n].copy() for array, n in zip(self.nodes, lengths, strict=True)))


def with_enough_room(attempt: Callable[[int], T | None], room: int) -> T:
    """Call `attempt` with more and more room, until it does not run out and return None.

    Missing values and categories leave a tree's size with no useful bound, and kernels do not
    allocate.
    """
    while (result := attempt(room)) is None:
        room *= 4
        _ROOM.check(room, "A tree on columns with this many levels and missing values")
    return result


@kernel(**INLINED)
def begin(draft: Draft) -> None:
    """Empty the draft, leaving a root that is a leaf."""
    draft.used[0], draft.used[1] = 1, 0
    draft.column[0], draft.share[0] = LEAF, 1.0


@kernel(**INLINED)
def branch_out(
    draft: Draft, node: int, column: int, threshold: float, branches: int, routes: int
) -> int:
    """Turn a leaf into a split that takes the next `routes` routes, and return its first child."""
    first: int = signed(draft.used[0])
    draft.column[node], draft.threshold[node] = column, threshold
    draft.child[node], draft.branches[node] = first, branches
    draft.route_span[node, 0], draft.route_span[node, 1] = draft.used[1], draft.used[1] + routes
    for child in range(first, first + branches):
        draft.column[child] = LEAF
    draft.used[0] += branches
    draft.used[1] += routes
    return first


@kernel(**BORROWING)
def finish(draft: Draft, finished: Finished) -> None:
    """Append the nodes that pruning has left, level by level, to `finished`."""
    out, used = finished.nodes, finished.used
    tree, base, routes, leaves = used[0], used[1], used[2], used[3]
    out.roots[tree] = base
    draft.queue[0], done, queued = 0, 0, 1
    while done < queued:
        node, at = draft.queue[done], base + done
        done += 1
        out.column[at], out.share[at] = draft.column[node], draft.share[node]
        counts = draft.counts[node]
        if draft.column[node] == LEAF:
            out.threshold[at], out.child[at], out.branches[at] = 0.0, leaves, 0
            weight = 0.0
            for count in counts:
                weight += count
            for label in range(len(counts)):
                out.value[leaves, label] = counts[label] / weight
            finished.leaf_weights[leaves] = max(weight, 0.0)
            leaves += 1
        else:
            out.threshold[at], out.branches[at] = draft.threshold[node], draft.branches[node]
            out.child[at] = base + queued
            finished.column_gains[tree, draft.column[node]] += draft.gain[node]
            for child in range(draft.child[node], draft.child[node] + draft.branches[node]):
                _inherit_if_empty(draft.counts[child], counts)
                draft.queue[queued] = child
                queued += 1
            for i in range(draft.route_span[node, 0], draft.route_span[node, 1]):
                out.routes[routes, 0] = draft.routes[i, 0]
                out.routes[routes, 1] = draft.routes[i, 1]
                routes += 1
        out.route_end[at] = routes
    used[0], used[1], used[2], used[3] = tree + 1, base + done, routes, leaves


@kernel(**INLINED)
def _inherit_if_empty(counts: Floats, parent: Floats) -> None:
    """Give an empty node its parent's proportions, negated so that it still has no weight."""
    largest = 0.0
    for count in counts:
        largest = max(largest, count)
    if largest == 0:
        for label in range(len(counts)):
            counts[label] = -abs(parent[label])
