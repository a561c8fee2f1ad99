"""The walk from a tree's root to a row's leaves."""

from typing import Any, NamedTuple

import numpy as np

from evenfold._core.kernel import BORROWING, INLINED, INNER, kernel
from evenfold._core.typing import Array, Floats
from evenfold.trees.lowlevel import count_bits, signed, unsigned
from evenfold.trees.nodes import LEAF, MOST_COPIES, Nodes


class Pending(NamedTuple):
    """Walks that wait: where each is, its part of the row, and its copies of the row as bits."""

    node: Array
    part: Floats
    copies: Array

    @classmethod
    def for_trees(cls, nodes: Nodes) -> "Pending":
        """Make room for every node, and for every copy to be waiting above them."""
        size = len(nodes.column) + MOST_COPIES
        return cls(np.empty(size, np.int32), np.empty(size), np.empty(size, np.uint64))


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


@kernel(**INLINED)
def _first(copies: Any) -> Any:
    return count_bits(~copies & (copies - unsigned(1)))


@kernel(**INLINED)
def _going_alike(nodes: Nodes, node: Any, draws: Floats, copies: Any) -> tuple[Any, Any]:
    """Return a branch that some of the `copies` take at a split, and which those are, as bits."""
    threshold, alike = nodes.threshold[node], unsigned(0)
    if np.isnan(threshold):
        branch, left = branch_of(nodes, node, draws[_first(copies)]), copies
        while left:  # Each level is looked up once.
            level, same = draws[_first(left)], left & ~(left - unsigned(1))
            for copy in range(len(draws)):
                same |= unsigned(draws[copy] == level) << unsigned(copy)
            alike |= same if branch_of(nodes, node, level) == branch else unsigned(0)
            left &= ~same
        return branch, alike & copies
    for copy in range(len(draws)):
        alike |= unsigned(draws[copy] > threshold) << unsigned(copy)
    return (signed(1), alike & copies) if alike & copies else (signed(0), copies)


@kernel(**INNER)
def _spread(
    nodes: Nodes, node: Any, row: Floats, cells: Array, draws: Floats, total: Floats, stack: Pending
) -> None:
    """Add to `total` every leaf that a row with missing values reaches from `node`.

    Its copies go down together until their draws part them.
    """
    everyone = ~unsigned(0) >> unsigned(64 - draws.shape[1])
    stack.node[0], stack.part[0], stack.copies[0], waiting = node, 1.0, everyone, 1
    while waiting:
        waiting -= 1
        at, part = np.uint32(stack.node[waiting]), stack.part[waiting]
        copies = stack.copies[waiting]
        while nodes.column[at] != LEAF:
            column = np.uint32(nodes.column[at])
            branch = branch_of(nodes, at, row[column])
            if branch < 0 and cells[column] >= 0:
                branch, alike = _going_alike(nodes, at, draws[cells[column]], copies)
                stack.node[waiting], stack.part[waiting] = at, part
                stack.copies[waiting] = copies ^ alike
                waiting += copies != alike
                copies = alike
            if branch < 0:
                break
            at = np.uint32(nodes.child[at] + branch)
        first = nodes.child[at]
        if nodes.column[at] == LEAF:
            for output in range(len(total)):
                value = part * nodes.value[first, output]
                for copy in range(draws.shape[1]):
                    total[output, copy] += value if copies >> unsigned(copy) & unsigned(1) else 0.0
        for child in range(first, first + nodes.branches[at]):
            if nodes.share[child] > 0:
                stack.node[waiting], stack.part[waiting] = child, part * nodes.share[child]
                stack.copies[waiting] = copies
                waiting += 1


@kernel(**BORROWING)
def add_leaves(
    nodes: Nodes,
    values: Floats,
    cells: Array,
    draws: Floats,
    total: Floats,
    by_copy: Floats,
    places: Array,
    stack: Pending,
) -> None:
    """Add every tree's leaf values to `total`, or to `by_copy` if a missing value was read.

    `cells` has each missing value's row of `draws`, or -1. One row of it may serve for all.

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
                    if branch < 0 and not len(draws):
                        branch = _sole_heir(nodes, at)
                    if branch < 0:
                        own, whole = cells[min(start + row, len(cells) - 1)], by_copy[start + row]
                        _spread(nodes, at, block[row], own, draws, whole, stack)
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
