"""The walk from a tree's root to a row's leaves."""

from typing import Any

import numpy as np

from evenfold._core.kernel import BORROWING, INLINED, INNER, kernel
from evenfold._core.typing import Array, Floats
from evenfold.trees.lowlevel import signed, unsigned
from evenfold.trees.nodes import LEAF, Nodes


@kernel(**INLINED)
def route(routes: Array, start: int, stop: int, level: float) -> int:
    """Return the branch that `routes[start:stop]` gives a level, or -1 if there is none."""
    if start == stop:
        return -1
    size = stop - start
    while size > 1:
        half = size >> 1
        start += half * (routes[start + half, 0] <= level)
        size -= half
    return routes[start, 1] if routes[start, 0] == level else -1


@kernel(**INLINED)
def branch_of(nodes: Nodes, node: Any, x: float) -> Any:
    """Return the branch that a value takes at a split, or -1 if it goes down them all."""
    threshold = nodes.threshold[node]
    if not (np.isnan(x) | np.isnan(threshold)):
        return signed(x > threshold)
    start = nodes.route_end[signed(node) - 1] if node else 0
    return route(nodes.routes, signed(start), signed(nodes.route_end[node]), x)


@kernel(**INLINED)
def _sole_heir(nodes: Nodes, node: Any) -> Any:
    """Return which of a split's first two branches takes all its missing values, or else -1."""
    first = unsigned(nodes.child[node])
    return signed(nodes.share[first] == 1) + 2 * signed(nodes.share[first + unsigned(1)] == 1) - 1


@kernel(**INNER)
def _spread(
    nodes: Nodes, node: Any, row: Floats, total: Floats, pending: Array, parts: Floats
) -> None:
    """Add to `total` every leaf that a row with missing values reaches from `node`."""
    pending[0], parts[0], waiting = node, 1.0, 1
    while waiting:
        waiting -= 1
        at, part = np.uint32(pending[waiting]), parts[waiting]
        while nodes.column[at] != LEAF:
            branch = branch_of(nodes, at, row[nodes.column[at]])
            if branch < 0:
                break
            at = np.uint32(nodes.child[at] + branch)
        first = nodes.child[at]
        if nodes.column[at] == LEAF:
            for output in range(len(total)):
                total[output] += part * nodes.value[first, output]
        for child in range(first, first + nodes.branches[at]):
            if nodes.share[child] > 0:
                pending[waiting], parts[waiting] = child, part * nodes.share[child]
                waiting += 1


@kernel(**BORROWING)
def add_leaves(
    nodes: Nodes, values: Floats, total: Floats, places: Array, pending: Array, parts: Floats
) -> None:
    """Add every tree's leaf values to `total`.

    A block of rows descends one level at a time. The steps of different rows then overlap in the
    processor, and none waits on a wrongly guessed branch.
    """
    moving, onward, place, column = places[0], places[1], places[2], places[3]
    for start in range(0, len(values), len(place)):
        block, sums = values[start : start + len(place)], total[start : start + len(place)]
        for root in nodes.roots:
            for row in range(len(block)):
                moving[row], place[row], column[row] = row, root, nodes.column[root]
            count = 0 if nodes.column[root] == LEAF else len(block)
            while count:
                for turn in range(count):
                    row = moving[turn]
                    at = place[row]
                    branch = branch_of(nodes, at, block[row, column[row]])
                    if branch < 0:
                        branch = _sole_heir(nodes, at)
                    if branch < 0:
                        _spread(nodes, at, block[row], sums[row], pending, parts)
                        column[row] = LEAF
                    else:
                        place[row] = at = np.uint32(nodes.child[at] + branch)
                        column[row] = nodes.column[at]
                # A loop of its own, or each step would wait to learn where the last one writes.
                kept = unsigned(0)
                for turn in range(count):
                    onward[kept] = row = moving[turn]
                    kept += unsigned(np.int32(column[row]) != LEAF)
                moving, onward, count = onward, moving, signed(kept)
            for row in range(len(block)):
                at = place[row]
                if nodes.column[at] == LEAF:
                    leaf = np.uint32(nodes.child[at])
                    for output in range(sums.shape[1]):
                        sums[row, output] += nodes.value[leaf, output]
