"""The walk of several copies of a row that differ in few cells, as its imputations do.

The copies go down a tree together, as the bits of a mask, until a split parts them. One vector
comparison sends them all their ways, so a walk costs little more than one copy's would.
"""

from typing import Any, NamedTuple

import numpy as np

from evenfold._core.kernel import BORROWING, INLINED, kernel
from evenfold._core.threads import slices
from evenfold._core.typing import Array, Bools, Floats
from evenfold.trees.lowlevel import (
    LANES,
    add_to_lanes,
    count_bits,
    lanes_alike,
    lanes_by_side,
    signed,
    unsigned,
)
from evenfold.trees.nodes import LEAF, Nodes
from evenfold.trees.walk import branch_of

_BLOCK_CELLS = 2048  # Whose copies stay in cache while every tree reads them.
_BLOCK_ROWS = (8, 128)
_BATCH = 256  # Walks that take a step side by side.
_QUEUED = 16 * _BATCH  # Past this many they go one at a time, so that the stack is bounded.
_LEVEL_BITS = 64
_ALL, _ROW, _NODE = 2**LANES - 1, LANES, 32  # A walk's copies are its lowest bits.


class _Splits(NamedTuple):
    """Each node's test as `lanes_by_side` takes it. What it leaves, `branch_of` decides."""

    columns: Array  # Those that any split reads.
    is_category: Bools
    threshold: Floats
    levels: Array  # (nodes, 3): as bits, those that take the first branch, the second or a later.

    @classmethod
    def of(cls, nodes: Nodes, width: int) -> "_Splits":
        by_level, is_category = np.flatnonzero(np.isnan(nodes.threshold)), np.zeros(width + 1, bool)
        is_category[nodes.column[by_level]] = True  # The last is the leaves'.
        (level, branch), levels = nodes.routes.T, np.zeros((len(nodes.column), 3), np.uint64)
        owner = nodes.route_end.searchsorted(np.arange(len(level)), "right")
        fits = (level >= 0) & (level < _LEVEL_BITS) & np.isnan(nodes.threshold[owner])
        cells = (3 * owner + np.minimum(branch, 2))[fits]
        np.add.at(levels.reshape(-1), cells, 1 << level[fits].astype(np.uint64))
        by_level = by_level[nodes.column[by_level] != LEAF]
        unrouted = ~levels[by_level].sum(axis=1)
        for side in range(2):
            levels[by_level, side] |= unrouted * (nodes.share[nodes.child[by_level] + side] == 1)
        columns = np.flatnonzero(np.bincount(nodes.column + 1)[1:])
        threshold = np.where(is_category[nodes.column], np.nan, nodes.threshold)
        return cls(columns, is_category, threshold, levels)


class _Lanes(NamedTuple):
    """A block of rows, with each cell's copies side by side: (rows, columns, LANES).

    What is `tested` has, in the place of a level, its bit if it has one. `bits` is a view of that.
    """

    values: Floats
    tested: Floats
    bits: Array


class _Walks(NamedTuple):
    """Each one's node, row and copies in one word, and its part of those copies."""

    place: Array
    part: Floats

    @classmethod
    def sized(cls, size: int) -> "_Walks":
        return cls(np.empty(size, np.uint64), np.empty(size))


def sum_leaves(nodes: Nodes, copies: Floats) -> Floats:
    """Add up every tree's leaf values for (copies, rows, columns): (copies, rows, outputs)."""
    _, rows, width = copies.shape
    splits, totals = _Splits.of(nodes, width), []
    values, tested = np.zeros(
        (2, np.clip(_BLOCK_CELLS // (width or 1), *_BLOCK_ROWS), width, LANES)
    )
    lanes = _Lanes(values, tested, tested.view(np.uint64))
    # One batch may overshoot, and then each node of one path may leave its other children waiting.
    room = _QUEUED + _BATCH * (LANES + int(nodes.branches.max())) + 2 * len(nodes.column)
    walks = _Walks.sized(room), _Walks.sized(_BATCH), _Walks.sized(_BATCH)
    for some in slices(len(copies), LANES):
        total = np.zeros((rows, nodes.value.shape[1], LANES))
        _walk(nodes, splits, copies[some], total, lanes, *walks)
        totals.append(total.transpose(2, 0, 1))
    return np.concatenate(totals)[: len(copies)]


@kernel(**BORROWING)
def _walk(
    nodes: Nodes,
    splits: _Splits,
    copies: Floats,
    total: Floats,
    lanes: _Lanes,
    stack: _Walks,
    moving: _Walks,
    ended: _Walks,
) -> None:
    """Add to `total`. Walks are sorted and stacked by arithmetic, with no branch to guess."""
    everyone, one = unsigned(_ALL >> (LANES - len(copies))), unsigned(1)
    width, outputs = unsigned(copies.shape[2]), unsigned(total.shape[1])
    for start in range(0, len(total), len(lanes.values)):
        sums = total[start : start + len(lanes.values)]
        _fill(splits, copies, start, len(sums), lanes)
        for root in nodes.roots:
            for row in range(len(sums)):
                stack.place[row], stack.part[row] = _place(root, row, everyone), 1.0
            top = unsigned(len(sums))
            while top:
                bottom = top - (min(top, unsigned(_BATCH)) if top <= _QUEUED else one)
                steps = ends = unsigned(0)
                for turn in range(bottom, top):
                    moving.place[steps] = ended.place[ends] = place = stack.place[turn]
                    moving.part[steps] = ended.part[ends] = stack.part[turn]
                    is_leaf = unsigned(nodes.column[place >> unsigned(_NODE)] == LEAF)
                    steps, ends = steps + one - is_leaf, ends + is_leaf
                top = bottom
                for turn in range(steps):
                    (node, row, own), part = _parts(moving.place[turn]), moving.part[turn]
                    cell, first = row * width + unsigned(nodes.column[node]), nodes.child[node]
                    levels = splits.levels[node, 0], splits.levels[node, 1]
                    sides = lanes_by_side(lanes.tested, cell, splits.threshold[node], *levels)
                    top = _pushed(stack, top, first, row, sides[0] & own, part)
                    top = _pushed(stack, top, first + 1, row, sides[1] & own, part)
                    left = own & ~(sides[0] | sides[1])
                    if left:
                        values = lanes.values[row, unsigned(nodes.column[node])]
                        top = _push_others(nodes, stack, top, node, row, left, part, values)
                for turn in range(ends):
                    node, row, own = _parts(ended.place[turn])
                    for output in range(outputs):
                        value = ended.part[turn] * nodes.value[unsigned(nodes.child[node]), output]
                        add_to_lanes(sums, row * outputs + output, own, value)


@kernel(**INLINED)
def _fill(splits: _Splits, copies: Floats, start: int, rows: int, lanes: _Lanes) -> None:
    for copy in range(len(copies)):
        for row in range(rows):
            for column in splits.columns:
                x = copies[copy, start + row, column]
                lanes.values[row, column, copy] = lanes.tested[row, column, copy] = x
                if splits.is_category[column]:
                    level = signed(x if 0 <= x < _LEVEL_BITS else 0.5)
                    lanes.bits[row, column, copy] = unsigned(level == x) << unsigned(level)


@kernel(**INLINED)
def _place(node: Any, row: Any, own: Any) -> Any:
    return unsigned(node) << unsigned(_NODE) | unsigned(row) << unsigned(_ROW) | own


@kernel(**INLINED)
def _parts(place: Any) -> tuple[Any, Any, Any]:
    return (
        place >> unsigned(_NODE),
        place >> unsigned(_ROW) & unsigned(_ALL),
        place & unsigned(_ALL),
    )


@kernel(**INLINED)
def _pushed(stack: _Walks, top: Any, node: Any, row: Any, own: Any, part: float) -> Any:
    """Stack a walk if it has any copies, and return the new top."""
    stack.place[top], stack.part[top] = _place(node, row, own), part
    return top + unsigned(own != 0)


@kernel(**INLINED)
def _push_others(
    nodes: Nodes, stack: _Walks, top: Any, node: Any, row: Any, left: Any, part: float, x: Floats
) -> Any:
    """Stack the copies that are `left` at a split: gaps, high or unknown levels, third branches."""
    first, lost = signed(nodes.child[node]), unsigned(0)
    while left:
        value = x[count_bits(~left & (left - unsigned(1)))]
        alike = left & lanes_alike(x, value)
        left, branch = left & ~alike, branch_of(nodes, node, value)
        if branch < 0:
            lost |= alike
        else:
            top = _pushed(stack, top, first + branch, row, alike, part)
    for child in range(first, first + nodes.branches[node] * (lost != 0)):
        if nodes.share[child] > 0:
            top = _pushed(stack, top, child, row, lost, part * nodes.share[child])
    return top
