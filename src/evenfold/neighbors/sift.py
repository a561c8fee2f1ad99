"""The innermost loops: float32 estimates of the distances from some queries to one leaf.

A *patch* is a group of queries against a tile of points. Most patches are ruled out by their
leading axes, the *head*; the others are stored, and finished with the *tail*. The two loops are
kept out of line, since within a larger function their sums would be spilled from the registers.
"""

from typing import NamedTuple

import numpy as np

from evenfold._core.kernel import INLINED, INNER, kernel
from evenfold._core.typing import Array, Ints
from evenfold.neighbors.lanes import (
    LANES,
    Lanes,
    add,
    add_product,
    at_most,
    entry,
    fill,
    least,
    load,
    place_in_tiles,
    store,
    subtract_entry,
)
from evenfold.neighbors.tree import STAGE, aligned

GROUP = 6  # The sums of this many queries fill 12 of AVX2's 16 registers.
PATCH = GROUP * LANES
_ROWS = tuple(range(0, PATCH, LANES))

Group = tuple[int, int, int, int, int, int]


class Sieve(NamedTuple):
    """One thread's queries, as seen from the centre of the leaf in hand, and their patches."""

    active: Ints  # The block's queries that are near the leaf.
    patches: Ints  # Each one's first position in `active`, and its tile.
    shifted: Array  # -2t, laid out like a block's offsets.
    head_terms: Array  # The part of an estimate that depends on the query alone.
    tail_terms: Array
    sums: Array  # For each patch, the estimates less the points' norms.
    spare: Array  # One set of lanes.


class Leaf(NamedTuple):
    """The points in hand, and the limits against which they are sifted."""

    offsets: Array
    norms: Array
    query_limits: Array
    point_limits: Array
    mutual: bool  # Whether the points' limits count too.
    columns: int
    stages: int
    tiles: int


def new_sieve(size: int, columns: int) -> Sieve:
    """Allocate working space for blocks and leaves of up to `size` points."""
    patches = -(-size // GROUP) * (size // LANES)
    return Sieve(
        np.empty(size + GROUP, np.int64),
        np.empty((patches, 2), np.int64),
        *map(aligned, (size * columns, size, size, patches * PATCH, LANES)),
    )


@kernel(**INNER)
def sift_head(sieve: Sieve, leaf: Leaf, count: int, head: int) -> int:
    """Keep the patches of `count` queries that pass on `head` stages; return how many."""
    kept = 0
    for first in range(0, count, GROUP):
        group = _group(sieve.active, first)
        for tile in range(leaf.tiles):
            sums = entry(sieve.head_terms, 0, group)
            sums = _add_axes(sieve, leaf, sums, group, tile, range(head))
            if _passes(leaf, sums, group, tile, head):
                store(sieve.sums, kept * PATCH, _ROWS, sums)
                sieve.patches[kept, 0], sieve.patches[kept, 1] = first, tile
                kept += 1
    return kept


@kernel(**INNER)
def sift_tail(sieve: Sieve, leaf: Leaf, patches: int, head: int) -> int:
    """Finish the stored patches, and keep those that still pass; return how many."""
    kept = 0
    for patch in range(patches):
        first, tile = sieve.patches[patch, 0], sieve.patches[patch, 1]
        group = _group(sieve.active, first)
        sums = add(load(sieve.sums, patch * PATCH, _ROWS), entry(sieve.tail_terms, 0, group))
        sums = _add_axes(sieve, leaf, sums, group, tile, range(head, leaf.stages))
        if _passes(leaf, sums, group, tile, leaf.stages):
            store(sieve.sums, kept * PATCH, _ROWS, sums)
            sieve.patches[kept, 0], sieve.patches[kept, 1] = first, tile
            kept += 1
    return kept


@kernel(**INLINED)
def _group(active: Ints, i: int) -> Group:
    return active[i], active[i + 1], active[i + 2], active[i + 3], active[i + 4], active[i + 5]


@kernel(**INLINED)
def _add_axes(
    sieve: Sieve, leaf: Leaf, sums: Lanes, group: Group, tile: int, stages: range
) -> Lanes:
    places = place_in_tiles(group, leaf.columns)
    for j in range(stages.start * STAGE, min(stages.stop * STAGE, leaf.columns)):
        y = load(leaf.offsets, tile * leaf.columns * LANES, j * LANES)
        sums = add_product(sums, y, sieve.shifted, j * LANES, places)
    return sums


@kernel(**INLINED)
def _passes(leaf: Leaf, sums: Lanes, group: Group, tile: int, stages: int) -> bool:
    at = (tile * leaf.stages + stages - 1) * LANES
    if leaf.mutual:
        nearest = add(least(sums), load(leaf.norms, at, 0))
        if at_most(nearest, load(leaf.point_limits, tile * LANES, 0)):
            return True
    excess = least(subtract_entry(sums, leaf.query_limits, 0, group))
    return bool(at_most(add(excess, load(leaf.norms, at, 0)), fill(0)))
