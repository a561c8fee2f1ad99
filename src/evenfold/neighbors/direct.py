"""Compare every query with every point, where that takes less time than building an index.

A tile of queries is measured against each point in float64, with fused products, and the sum is
rounded to float32. No term is negative, so that estimate errs by a relative 2**-23 at most, or by
underflow, at any offset of the data. The points are taken in groups of four. If a heap has s
places, its worst distance cannot exceed the s-th smallest of the groups' least distances, so only
the points whose estimates are within that bound are measured exactly and offered.
"""

import numpy as np

from evenfold._core.kernel import BORROWING, kernel
from evenfold._core.typing import Array, Floats
from evenfold.neighbors.heaps import Heaps, empty_heaps, offer, squared_distance
from evenfold.neighbors.lanes import (
    LANES,
    add_squared_gap,
    at_most,
    fill,
    fill_wide,
    greater,
    least,
    lesser,
    load,
    load_wide,
    lowest_bit,
    multiply_add,
    narrow,
    store,
)
from evenfold.neighbors.twins import Members

_GROUP = 4  # A word has a bit for each pair of a tile and this many points.
_ROWS = tuple(range(0, _GROUP * LANES, LANES))
_ROUNDING = 1 + 2.0**-20
_UNDERFLOW = 2.0**-126
_PAIR_COST = 4  # Of sifting a pair, in columns.
_MOST_WORK = 12_000_000  # Pairs times columns. Beyond this, an index repays its fixed cost.


def suits_direct(X: Floats, queries: int) -> bool:
    """Whether this many queries of `X` are answered sooner without an index."""
    work: int = len(X) * max(queries, LANES) * (X.shape[1] + _PAIR_COST)
    return work <= _MOST_WORK


def compare_all(queries: Floats, points: Floats, members: Members, size: int) -> Heaps:
    """Return a heap of the `size` nearest rows of each query."""
    count, columns = points.shape
    heaps = empty_heaps(np.zeros(len(queries)), size, len(members.keys) - 1, 1.0, columns)
    estimates = np.empty((count + _GROUP) * LANES, np.float32)
    tile, smallest = np.empty(columns * LANES), np.empty(size * LANES, np.float32)
    compare_tiles(queries, points, points.ravel(), members, heaps, tile, estimates, smallest)
    return heaps


@kernel(**BORROWING)
def compare_tiles(
    queries: Floats,
    points: Floats,
    cells: Floats,
    members: Members,
    heaps: Heaps,
    tile: Floats,
    estimates: Array,
    smallest: Array,
) -> None:
    """Fill the heaps, for one tile of queries at a time."""
    count, columns = points.shape
    groups, zero = (count + _GROUP - 1) // _GROUP, fill_wide(0)
    for first in range(0, len(queries), LANES):
        used = min(LANES, len(queries) - first)
        for at in range(len(tile)):
            tile[at] = queries[first + min(at % LANES, used - 1), at // LANES]
        for at in range(0, len(smallest), LANES):
            store(smallest, at, 0, fill(np.inf))
        for group in range(groups):
            # A group's points are far apart in the table, whose next row is often a neighbour.
            # The first stands in for any past the end, since no point may count in two groups.
            b, c, d = group + groups, group + 2 * groups, group + 3 * groups
            starts = (
                group * columns,
                (b if b < count else group) * columns,
                (c if c < count else group) * columns,
                (d if d < count else group) * columns,
            )
            sums = zero, zero, zero, zero
            for j in range(columns):
                sums = add_squared_gap(sums, load_wide(tile, 0, j * LANES), cells, j, starts)
            entering = least(store(estimates, group * _GROUP * LANES, _ROWS, narrow(sums)))
            for at in range(0, len(smallest), LANES):
                held = load(smallest, at, 0)
                store(smallest, at, 0, lesser(held, entering))
                entering = greater(held, entering)
        bound = load(smallest, len(smallest), -LANES)
        limit = multiply_add(bound, fill(_ROUNDING), fill(_UNDERFLOW))
        for group in range(groups):
            near = at_most(load(estimates, group * _GROUP * LANES, _ROWS), limit)
            pairs = near[0] | near[1] << LANES | near[2] << 2 * LANES | near[3] << 3 * LANES
            while pairs:
                pair = lowest_bit(pairs)
                pairs &= pairs - 1
                query, point = first + pair % LANES, group + pair // LANES * groups
                if query < len(queries) and point < count:
                    squared = squared_distance(queries, query, points, point)
                    offer(heaps, query, squared, members, point)
