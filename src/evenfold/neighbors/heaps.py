"""Each query's nearest rows so far. Everything here is exact."""

from typing import NamedTuple

import numpy as np

from evenfold._core.kernel import BORROWING, INLINED, kernel
from evenfold._core.typing import Array, Floats, Ints
from evenfold.neighbors.frame import margin
from evenfold.neighbors.lanes import LANES
from evenfold.neighbors.twins import Members

NO_LIMIT = 2.0**126  # Finite, so that the infinite norm of an unused lane is still above it.
_UNDERFLOW = 2.0**-1050
_NONE = np.empty(0, np.int64)


class Heaps(NamedTuple):
    """A heap for each query with the worst row first, and the filter's limit that it implies."""

    squared: Floats
    rows: Ints
    limits: Array
    least_limits: Floats
    scale: float
    margin: float
    no_row: int
    watched: Ints  # If not empty, a query's search ends once this row has left its heap.

    def clear(self, queries: slice) -> None:
        """Give every place to a row past the last, infinitely far away."""
        self.squared[queries], self.rows[queries] = np.inf, self.no_row
        self.limits[queries] = NO_LIMIT


def empty_heaps(least_limits: Floats, size: int, no_row: int, scale: float, columns: int) -> Heaps:
    """Make a heap with `size` places for each query."""
    shape = len(least_limits), size
    limits = np.empty(len(least_limits) + LANES, np.float32)
    squared, rows = np.empty(shape), np.empty(shape, np.int64)
    heaps = Heaps(squared, rows, limits, least_limits, scale, margin(columns), no_row, _NONE)
    heaps.clear(slice(None))
    return heaps


def watching(heaps: Heaps, found: Heaps) -> Heaps:
    """Fill each heap with the one row already found for its query, and watch that row."""
    heaps.squared[:], heaps.rows[:], heaps.limits[:] = found.squared, found.rows, found.limits
    return heaps._replace(watched=found.rows.ravel())


@kernel(**INLINED)
def squared_distance(queries: Floats, query: int, points: Floats, point: int) -> float:
    """Return the sum that defines the order of neighbours."""
    total = 0.0
    for j in range(points.shape[1]):
        difference = queries[query, j] - points[point, j]
        total += difference * difference
    return total


@kernel(**INLINED)
def offer(heaps: Heaps, query: int, squared: float, members: Members, point: int) -> None:
    """Let the rows of a point into a query's heap, for as long as they beat its worst."""
    if squared > heaps.squared[query, 0]:
        return
    for member in range(members.starts[point], members.starts[point + 1]):
        row = members.rows[member]
        if not _before(squared, row, heaps.squared[query, 0], heaps.rows[query, 0], members.keys):
            break
        _replace_worst(heaps, query, heaps.rows.shape[1], squared, row, members.keys)
    reach = (heaps.squared[query, 0] + _UNDERFLOW) * heaps.scale * heaps.scale
    limit = reach * (1 + 4 * heaps.margin) + heaps.least_limits[query]
    over = len(heaps.watched) > 0 and heaps.rows[query, 0] != heaps.watched[query]
    heaps.limits[query] = -NO_LIMIT if over else min(limit, NO_LIMIT)


@kernel(**BORROWING)
def sort_heaps(heaps: Heaps, keys: Array, start: int, stop: int) -> None:
    """Turn heaps into lists with the nearest row first."""
    for query in range(start, stop):
        for last in range(heaps.rows.shape[1] - 1, 0, -1):
            squared, row = heaps.squared[query, last], heaps.rows[query, last]
            heaps.squared[query, last] = heaps.squared[query, 0]
            heaps.rows[query, last] = heaps.rows[query, 0]
            _replace_worst(heaps, query, last, squared, row, keys)


@kernel(**BORROWING)
def read_lists(heaps: Heaps, queries: Ints, own: Ints, distances: Floats, indices: Ints) -> None:
    """Copy out the sorted list of each query, skipping the row `own` if it is there."""
    for i in range(len(queries)):
        place = 0
        for rank in range(indices.shape[1]):
            place += int(heaps.rows[queries[i], place] == own[i])
            distances[i, rank] = np.sqrt(heaps.squared[queries[i], place])
            indices[i, rank] = heaps.rows[queries[i], place]
            place += 1


@kernel(**INLINED)
def _before(squared: float, row: int, other_squared: float, other: int, keys: Array) -> bool:
    if squared != other_squared:
        return squared < other_squared
    return bool(keys[row] < keys[other] or (keys[row] == keys[other] and row < other))


@kernel(**INLINED)
def _replace_worst(
    heaps: Heaps, query: int, size: int, squared: float, row: int, keys: Array
) -> None:
    held, rows = heaps.squared[query], heaps.rows[query]
    place, child = 0, 1
    while child < size:
        if child + 1 < size:
            child += int(_before(held[child], rows[child], held[child + 1], rows[child + 1], keys))
        if not _before(squared, row, held[child], rows[child], keys):
            break
        held[place], rows[place] = held[child], rows[child]
        place, child = child, 2 * child + 1
    held[place], rows[place] = squared, row
