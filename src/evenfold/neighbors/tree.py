"""A k-d tree, and the layout in which its leaves are scanned."""

from typing import NamedTuple

import numpy as np

from evenfold._core.kernel import BORROWING, INLINED, kernel
from evenfold._core.typing import Array, Floats, Ints
from evenfold.neighbors.frame import margin
from evenfold.neighbors.lanes import LANES, fill, load, multiply_add, store, tiles_for

STAGE = 4  # A distance can be cut short after any multiple of this many axes.
MOST_DEPTH = 512  # No child has over 15/16 of its parent's points.
_SPREAD_SAMPLE = 48


class Tree(NamedTuple):
    """Nodes in depth-first order, so that an inner node's first child is the next node."""

    second: Ints  # The other child, or -1 - b for the leaf that is block b.
    axis: Ints
    cut: Floats
    low: Floats
    high: Floats


class Blocks(NamedTuple):
    """Runs of nearby points, as float32 offsets from a centre, in tiles of `LANES` points."""

    starts: Ints
    first_tiles: Ints
    centres: Floats
    offsets: Array  # Flat: tile, axis, lane.
    norms: Array  # Flat: tile, stage, lane. Squared, less the margin; infinite in unused lanes.


def build_tree(points: Floats, leaf_size: int) -> tuple[Tree, Ints, Ints]:
    """Return the tree, the points' order in it, and where each leaf starts in that order."""
    count, columns = points.shape
    most = 2 * (count // LANES) + 1
    second, axis, cut = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most)
    order, starts = np.arange(count, dtype=np.int64), np.zeros(most + 1, np.int64)
    pending = np.empty((MOST_DEPTH, 3), np.int64)
    scratch = np.empty(count), np.empty((2, columns))
    nodes = _grow(points, leaf_size, order, starts, second, axis, cut, pending, *scratch)
    low, high = np.empty((2, nodes, columns))
    tree = Tree(second[:nodes], axis[:nodes], cut[:nodes], low, high)
    _bound(points, order, starts, tree)
    return tree, order, starts[: nodes // 2 + 2]


def pack(points: Floats, order: Ints, starts: Ints) -> Blocks:
    """Lay out `points[order]` in blocks that begin at `starts`."""
    columns = points.shape[1]
    first_tiles = np.concatenate(([0], (-(-np.diff(starts) // LANES)).cumsum()))
    blocks = Blocks(
        starts,
        first_tiles,
        points[order[(starts[:-1] + starts[1:]) // 2]],  # Unlike a mean, no outlier drags it.
        aligned(first_tiles[-1] * LANES * columns),
        aligned(first_tiles[-1] * LANES * -(-columns // STAGE)),
    )
    _fill_tiles(points, order, blocks, 1 - margin(columns))
    return blocks


def aligned(size: int) -> Array:
    """Allocate float32 values in which no set of lanes straddles two cache lines."""
    spare = np.empty(size + LANES, np.float32)
    return spare[-spare.ctypes.data // spare.itemsize % LANES :][:size]


@kernel(**BORROWING)
def _grow(
    points: Floats,
    leaf_size: int,
    order: Ints,
    starts: Ints,
    second: Ints,
    axis: Ints,
    cut: Floats,
    pending: Ints,
    values: Floats,
    moments: Floats,
) -> int:
    nodes = leaves = waiting = 0
    start, stop = starts[0], len(points)
    while True:
        node, size = nodes, stop - start
        nodes += 1
        if size > leaf_size:
            axis[node] = _widest_axis(points, order, start, stop, moments)
            for i in range(start, stop):
                values[i] = points[order[i], axis[node]]
            middle = start + (size + leaf_size - 1) // leaf_size // 2 * leaf_size
            middle = min(middle, stop - LANES)
            below, above = _select(values, order, start, stop, middle)
            cut[node] = values[middle]
            # Cutting beside a run of equal values, not through it, leaves a gap between the boxes.
            edge = below if middle - below < above - middle else above
            if above - below > 1 and min(edge - start, stop - edge) >= max(LANES, size // 16):
                middle = edge
                if edge == above:
                    cut[node] = np.nextafter(cut[node], np.inf)
            pending[waiting, 0], pending[waiting, 1] = node, stop
            waiting += 1
            stop = middle
            continue
        leaves += 1
        second[node], starts[leaves] = -leaves, stop
        if not waiting:
            return nodes
        waiting -= 1
        second[pending[waiting, 0]] = nodes
        start, stop = stop, pending[waiting, 1]


@kernel(**INLINED)
def _widest_axis(points: Floats, order: Ints, start: int, stop: int, moments: Floats) -> int:
    columns = points.shape[1]
    for j in range(columns):
        moments[0, j] = moments[1, j] = 0.0
    origin, count = order[start], 0
    for i in range(start, stop, (stop - start) // _SPREAD_SAMPLE + 1):
        count += 1
        point = order[i]
        for j in range(columns):
            offset = points[point, j] - points[origin, j]
            moments[0, j] += offset
            moments[1, j] += offset * offset
    widest, most = 0, 0.0
    for j in range(columns):
        spread = moments[1, j] * count - moments[0, j] * moments[0, j]
        if spread > most:
            widest, most = j, spread
    return widest


@kernel(**INLINED)
def _select(values: Floats, order: Ints, start: int, stop: int, rank: int) -> tuple[int, int]:
    """Bring the value of this rank into place, and return the ends of the run that equals it."""
    draw = rank
    while True:
        draw = (draw * 1103515245 + 12345) & 0x7FFFFFFF
        pivot = values[start + draw % (stop - start)]
        below = _partition(values, order, start, stop, pivot)
        if rank < below:
            stop = below
            continue
        start = _partition(values, order, below, stop, np.nextafter(pivot, np.inf))
        if rank < start:
            return below, start


@kernel(**INLINED)
def _partition(values: Floats, order: Ints, start: int, stop: int, pivot: float) -> int:
    # Swapping every element is faster than a branch that cannot be predicted.
    for i in range(start, stop):
        value, point = values[i], order[i]
        values[i], order[i] = values[start], order[start]
        values[start], order[start] = value, point
        start += int(value < pivot)
    return start


@kernel(**BORROWING)
def _bound(points: Floats, order: Ints, starts: Ints, tree: Tree) -> None:
    low, high = tree.low, tree.high
    for node in range(len(low) - 1, -1, -1):
        second = tree.second[node]
        if second >= 0:
            for j in range(points.shape[1]):
                low[node, j] = min(low[node + 1, j], low[second, j])
                high[node, j] = max(high[node + 1, j], high[second, j])
            continue
        for j in range(points.shape[1]):
            low[node, j], high[node, j] = np.inf, -np.inf
        for i in range(starts[-1 - second], starts[-second]):
            point = order[i]
            for j in range(points.shape[1]):
                low[node, j] = min(low[node, j], points[point, j])
                high[node, j] = max(high[node, j], points[point, j])


@kernel(**BORROWING)
def _fill_tiles(points: Floats, order: Ints, blocks: Blocks, shrink: float) -> None:
    columns = points.shape[1]
    stages = (columns + STAGE - 1) // STAGE
    for block in range(len(blocks.centres)):
        start, stop = blocks.starts[block], blocks.starts[block + 1]
        for part in range(tiles_for(stop - start)):
            tile, first = blocks.first_tiles[block] + part, start + part * LANES
            used = min(LANES, stop - first)
            for lane in range(LANES):
                point = order[min(first + lane, stop - 1)]
                for j in range(columns):
                    offset = points[point, j] - blocks.centres[block, j]
                    blocks.offsets[(tile * columns + j) * LANES + lane] = offset
            norm = zero = fill(0)
            for stage in range(stages):
                for j in range(stage * STAGE, min(stage * STAGE + STAGE, columns)):
                    offsets = load(blocks.offsets, tile * columns * LANES, j * LANES)
                    norm = multiply_add(offsets, offsets, norm)
                at = (tile * stages + stage) * LANES
                store(blocks.norms, at, 0, multiply_add(norm, fill(shrink), zero))
                for lane in range(used, LANES):
                    blocks.norms[at + lane] = np.inf
