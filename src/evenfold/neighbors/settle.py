"""Hand the pairs that pass the filter to the exact heaps."""

from typing import NamedTuple

import numpy as np

from evenfold._core.kernel import INLINED, INNER, kernel
from evenfold._core.typing import Floats
from evenfold.neighbors.heaps import Heaps, offer, squared_distance
from evenfold.neighbors.lanes import (
    LANES,
    Lanes,
    add,
    at_most,
    count_bits,
    entry,
    fill,
    greater,
    lesser,
    load,
    lowest_bit,
    store,
)
from evenfold.neighbors.sift import GROUP, PATCH, Leaf, Sieve
from evenfold.neighbors.twins import Members

# Pairs are gathered as bits of a word, since a loop for each set of lanes is mostly mispredicted.
_PER_WORD = 3


class Visit(NamedTuple):
    """The exact side of one block's meeting with one leaf."""

    queries: Floats
    first_query: int
    points: Floats
    first_point: int
    members: Members
    heaps: Heaps


@kernel(**INNER)
def settle_patches(visit: Visit, sieve: Sieve, leaf: Leaf, count: int, patches: int) -> None:
    """Settle each pair in the stored patches whose estimate is within a limit."""
    for patch in range(patches):
        group, tile = sieve.patches[patch, 0], sieve.patches[patch, 1]
        floor = load(leaf.point_limits, tile * LANES, 0) if leaf.mutual else fill(0)
        for first in range(group, min(group + GROUP, count), _PER_WORD):
            at = patch * PATCH + (first - group) * LANES
            pairs = 0
            for i in range(_PER_WORD):
                limit = greater(entry(leaf.query_limits, 0, sieve.active[first + i]), floor)
                pairs |= at_most(_estimates(sieve, leaf, at + i * LANES, tile), limit) << i * LANES
            pairs &= (1 << min(_PER_WORD, count - first) * LANES) - 1
            while pairs:
                pair = lowest_bit(pairs)
                pairs &= pairs - 1
                query = sieve.active[first + pair // LANES]
                _settle(visit, sieve, leaf, at + pair, query, tile, pair % LANES)


@kernel(**INNER)
def settle_nearest(visit: Visit, sieve: Sieve, leaf: Leaf, count: int) -> None:
    """Fill empty heaps with the points that look nearest, so that few others need to be tried.

    Every patch of the leaf must be stored.
    """
    enough = min(visit.heaps.rows.shape[1], LANES)
    for i in range(count):
        at = i // GROUP * leaf.tiles * PATCH + i % GROUP * LANES
        best = fill(np.inf)
        for tile in range(leaf.tiles):
            best = lesser(best, _estimates(sieve, leaf, at + tile * PATCH, tile))
        guess = _ranked(sieve, best, enough)
        for first in range(0, leaf.tiles, _PER_WORD):
            pairs = 0
            for tile in range(first, min(first + _PER_WORD, leaf.tiles)):
                near = at_most(_estimates(sieve, leaf, at + tile * PATCH, tile), guess)
                pairs |= near << (tile - first) * LANES
            while pairs:
                pair = lowest_bit(pairs)
                pairs &= pairs - 1
                tile, lane = first + pair // LANES, pair % LANES
                place = at + tile * PATCH + lane
                _settle(visit, sieve, leaf, place, sieve.active[i], tile, lane)
                sieve.sums[place] = np.inf  # Or it would be offered twice.


@kernel(**INLINED)
def _estimates(sieve: Sieve, leaf: Leaf, at: int, tile: int) -> Lanes:
    return add(load(sieve.sums, at, 0), load(leaf.norms, _norms_at(leaf, tile), 0))


@kernel(**INLINED)
def _norms_at(leaf: Leaf, tile: int) -> int:
    return ((tile + 1) * leaf.stages - 1) * LANES


@kernel(**INLINED)
def _ranked(sieve: Sieve, values: Lanes, rank: int) -> Lanes:
    """Put the `rank`-th smallest of the values in every lane."""
    store(sieve.spare, 0, 0, values)
    found = none = np.float32(np.inf)
    for lane in range(LANES):
        below = count_bits(at_most(values, entry(sieve.spare, 0, lane)))
        found = min(found, sieve.spare[lane] if below >= rank else none)
    return fill(found)


@kernel(**INLINED)
def _settle(
    visit: Visit, sieve: Sieve, leaf: Leaf, at: int, query: int, tile: int, lane: int
) -> None:
    estimate = sieve.sums[at] + leaf.norms[_norms_at(leaf, tile) + lane]
    query, point = visit.first_query + query, visit.first_point + tile * LANES + lane
    # The limits may have fallen since the patch was sifted.
    limits = visit.heaps.limits
    if estimate <= limits[query] or (leaf.mutual and estimate <= limits[point]):
        squared = squared_distance(visit.queries, query, visit.points, point)
        for _ in range(1 + leaf.mutual):
            offer(visit.heaps, query, squared, visit.members, point)
            query, point = point, query
