"""Distance work that is not a search for the k nearest, in memory linear in the rows.

Points are held column by column, so that the distances from one point to many are vector loops.
Long jobs go through the other points a tile at a time, which then stays in cache.
"""

import numpy as np

from evenfold._core.kernel import kernel
from evenfold._core.typing import Bools, Floats, Ints
from evenfold.sampling.chunks import in_chunks

_TILE = 512
# The engine and these kernels add up a distance in different orders.
_ROUNDING = 1e-12


def by_column(points: Floats) -> Floats:
    """Copy points into the layout that the kernels take."""
    return points.T.copy(order="C")


def mean_distance(points: Floats, n_jobs: int | None) -> float:
    """Return the mean distance between two different points."""
    columns, sums = by_column(points), np.zeros(len(points))

    def add_up(part: slice) -> None:
        _sum_distances(points, columns, part.start, part.stop, sums)

    in_chunks(add_up, len(points), len(points), n_jobs)
    return float(2 * sums.sum() / (len(points) * (len(points) - 1)))


def farthest_distances(points: Floats, others: Floats, k: int, n_jobs: int | None) -> Floats:
    """Return the distances from each point to the k farthest of `others`."""
    # Outlying points first: they set a bar that few of the rest clear.
    reach = np.square(others - others.mean(axis=0)).sum(axis=1)
    columns, squares = by_column(others[np.argsort(-reach)]), np.zeros((len(points), k))
    in_chunks(lambda p: _farthest(points[p], columns, squares[p]), len(points), len(others), n_jobs)
    return np.sqrt(squares)


def draw_within(
    points: Floats, radius: float, shares: Ints, draws: Floats, n_jobs: int | None
) -> Ints:
    """For each point in turn, pick its share of the others within `radius`, by uniform `draws`."""
    columns, picks = by_column(points), np.empty(len(draws), dtype=np.int64)
    starts = np.append(0, np.cumsum(shares))
    limit = radius**2 * (1 + _ROUNDING)

    def pick(part: slice) -> None:
        _draw_within(points, columns, limit, part.start, part.stop, starts, draws, picks)

    in_chunks(pick, len(points), len(points), n_jobs)
    return picks


def potentials(points: Floats, others: Floats, n_jobs: int | None) -> Floats:
    """Sum exp(-squared distance) from each point to all of `others`."""
    columns, sums = by_column(others), np.zeros(len(points))
    in_chunks(lambda p: _sum_bells(points[p], columns, sums[p]), len(points), len(others), n_jobs)
    return sums


def drain_potential(points: Floats, potential: Floats, count: int) -> Ints:
    """Remove the point of highest potential until `count` are left, and return those."""
    left = np.arange(len(points))
    _drain(points, by_column(points), potential.copy(), left, count)
    return left[:count]


def condense(points: Floats, radii: Floats, seeds: int, needed: int, *, grow: bool) -> Bools:
    """Mark the first `seeds` points, and each with under `needed` stored points inside its radius.

    The store holds the seeds and, with `grow`, each point as it is marked.
    """
    marked = np.zeros(len(points), dtype=bool)
    limits = np.square(radii) * (1 - _ROUNDING)
    _condense(points, limits, seeds, needed, grow, np.empty(points.shape[::-1]), marked)
    return marked


@kernel(fastmath={"contract"})
def _tile_distances(point: Floats, columns: Floats, start: int, stop: int, out: Floats) -> None:
    size, width = stop - start, len(point)
    for i in range(size):
        out[i] = 0.0
    for j in range(0, width - 3, 4):
        a, b = columns[j, start:stop], columns[j + 1, start:stop]
        c, d = columns[j + 2, start:stop], columns[j + 3, start:stop]
        p, q, r, s = point[j], point[j + 1], point[j + 2], point[j + 3]
        for i in range(size):
            out[i] += (a[i] - p) ** 2 + (b[i] - q) ** 2 + (c[i] - r) ** 2 + (d[i] - s) ** 2
    for j in range(width - width % 4, width):
        a, p = columns[j, start:stop], point[j]
        for i in range(size):
            out[i] += (a[i] - p) ** 2


@kernel
def squared_distances(point: Floats, columns: Floats, out: Floats) -> None:
    """Write the squared distances from `point` to every point into `out`."""
    for start in range(0, len(out), _TILE):
        _tile_distances(point, columns, start, min(start + _TILE, len(out)), out[start:])


@kernel(fastmath={"contract"})
def _bell(square: float) -> float:
    # exp(-square), to within 1e-14: as the 64th power of a series, it vectorises, and exp does not.
    x = min(square, 40.0) / -64.0
    series = 1.0
    for term in range(11, 0, -1):
        series = 1.0 + series * (x * (1.0 / term))
    for _ in range(6):
        series *= series
    return series if square < 40.0 else 0.0


@kernel(fastmath={"contract", "reassoc"})
def _sum_bells(points: Floats, columns: Floats, sums: Floats) -> None:
    squares = np.empty(_TILE)
    for start in range(0, columns.shape[1], _TILE):
        stop = min(start + _TILE, columns.shape[1])
        for row in range(len(points)):
            _tile_distances(points[row], columns, start, stop, squares)
            total = 0.0
            for i in range(stop - start):
                total += _bell(squares[i])
            sums[row] += total


@kernel
def _drain(points: Floats, columns: Floats, potential: Floats, left: Ints, count: int) -> None:
    squares = np.empty(_TILE)
    for last in range(len(left) - 1, count - 1, -1):
        top, highest = 0, potential[0]
        for i in range(last + 1):
            if potential[i] > highest:
                top, highest = i, potential[i]
        removed = points[left[top]]
        left[top], potential[top] = left[last], potential[last]
        for j in range(len(columns)):
            columns[j, top] = columns[j, last]
        for start in range(0, last, _TILE):
            stop = min(start + _TILE, last)
            _tile_distances(removed, columns, start, stop, squares)
            tile = potential[start:stop]
            for i in range(stop - start):
                tile[i] -= _bell(squares[i])


@kernel(fastmath={"reassoc"})
def _sum_distances(points: Floats, columns: Floats, first: int, last: int, sums: Floats) -> None:
    squares = np.empty(_TILE)
    for start in range(0, last, _TILE):
        for row in range(max(first, start + 1), last):
            stop = min(start + _TILE, row)
            _tile_distances(points[row], columns, start, stop, squares)
            total = 0.0
            for i in range(stop - start):
                total += np.sqrt(squares[i])
            sums[row] += total


@kernel
def _farthest(points: Floats, columns: Floats, best: Floats) -> None:
    squares = np.empty(_TILE)
    for start in range(0, columns.shape[1], _TILE):
        stop = min(start + _TILE, columns.shape[1])
        for row in range(len(points)):
            _tile_distances(points[row], columns, start, stop, squares)
            held = best[row]
            if _count_below(squares, stop - start, held[0]) == stop - start:
                continue
            for i in range(stop - start):
                place = 0
                while place < len(held) and held[place] < squares[i]:
                    if place:
                        held[place - 1] = held[place]
                    held[place] = squares[i]
                    place += 1


@kernel
def _count_below(squares: Floats, size: int, limit: float) -> int:
    count = 0
    for i in range(size):
        count += squares[i] < limit
    return count


@kernel
def _draw_within(
    points: Floats,
    columns: Floats,
    limit: float,
    first: int,
    last: int,
    starts: Ints,
    draws: Floats,
    picks: Ints,
) -> None:
    squares, inside = np.empty(len(points)), np.empty(len(points), dtype=np.int64)
    for row in range(first, last):
        if starts[row] == starts[row + 1]:
            continue
        squared_distances(points[row], columns, squares)
        found = 0
        for i in range(len(points)):
            inside[found] = i
            found += (squares[i] <= limit) & (i != row)
        for draw in range(starts[row], starts[row + 1]):
            picks[draw] = inside[int(draws[draw] * found)]


@kernel
def _condense(
    points: Floats,
    limits: Floats,
    seeds: int,
    needed: int,
    grow: bool,
    store: Floats,
    marked: Bools,
) -> None:
    squares = np.empty(_TILE)
    stored = 0
    for row in range(len(points)):
        inside = 0
        for start in range(0, stored, _TILE):
            stop = min(start + _TILE, stored)
            _tile_distances(points[row], store, start, stop, squares)
            inside += _count_below(squares, stop - start, limits[row])
            if inside >= needed:
                break
        marked[row] = row < seeds or inside < needed
        if row < seeds or (grow and marked[row]):
            for j in range(len(store)):
                store[j, stored] = points[row, j]
            stored += 1
