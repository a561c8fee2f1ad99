"""Take blocks of queries through the boxes and leaves of a tree.

The letters a, t, y and m are those of the package's design note.
"""

from typing import NamedTuple

import numpy as np

from evenfold._core.kernel import BORROWING, INLINED, kernel
from evenfold._core.typing import Array, Floats, Ints
from evenfold.neighbors.heaps import NO_LIMIT, Heaps
from evenfold.neighbors.lanes import (
    LANES,
    add,
    at_most,
    entry,
    fill,
    greater,
    lesser,
    load,
    lowest_bit,
    multiply_add,
    store,
    subtract,
    tiles_for,
)
from evenfold.neighbors.settle import Visit, settle_nearest, settle_patches
from evenfold.neighbors.sift import GROUP, Leaf, Sieve, new_sieve, sift_head, sift_tail
from evenfold.neighbors.tree import MOST_DEPTH, STAGE, Blocks, Tree
from evenfold.neighbors.twins import Members

ROOT = np.zeros(1, np.int64)
_PROBE_SHARE = 20
_FEWEST_PROBED = 8
_REVIEW = 256  # Patches between changes to the length of the head.
_TEST_COST = 2  # Of testing a patch, in stages.
_TAIL_COST = 4  # Of storing a patch and taking it up again.


class Job(NamedTuple):
    """Queries and the points that they search, both in the order of their blocks."""

    tree: Tree
    leaves: Blocks
    points: Floats
    members: Members
    blocks: Blocks
    queries: Floats
    heaps: Heaps
    block_size: int


class Effort(NamedTuple):
    """What a search takes: the pairs that no box rules out, and the work done on them."""

    pairs: float
    work: float


def probe(job: Job) -> Effort:
    """Estimate the effort of the tree path from a few queries, and leave the job as it was."""
    count, starts = len(job.blocks.centres), job.blocks.starts
    tried = min(max(count // _PROBE_SHARE, _FEWEST_PROBED), count)
    blocks = (2 * np.arange(tried, dtype=np.int64) + 1) * count // (2 * tried)
    pairs, work = scan(job, blocks, ROOT, tiles=1)
    for block in blocks:
        job.heaps.clear(slice(starts[block], starts[block + 1]))
    times = len(job.queries) / (tried * LANES)
    return Effort(pairs * times, work * times)


def scan(job: Job, blocks: Ints, roots: Ints, *, mutual: bool = False, tiles: int = -1) -> Effort:
    """Offer these blocks the points under these nodes.

    If `mutual`, the blocks and the roots are leaves, and each pair of them is met once. `tiles` has
    a bit for each tile of a block that takes part.
    """
    columns = job.points.shape[1]
    pending, box = np.empty((MOST_DEPTH, 2), np.int64), np.empty(2 * columns, np.float32)
    sieve = new_sieve(job.block_size, columns)
    return Effort(*scan_blocks(job, blocks, roots, mutual, tiles, pending, box, sieve))


@kernel(**BORROWING)
def scan_blocks(
    job: Job,
    blocks: Ints,
    roots: Ints,
    mutual: bool,
    root_tiles: int,
    pending: Ints,
    box: Array,
    sieve: Sieve,
) -> tuple[int, int]:
    """Do the work of `scan`, in memory that it has allocated."""
    tree = job.tree
    stages = head = (job.points.shape[1] + STAGE - 1) // STAGE
    pairs = work = begun = finished = 0
    for block in blocks:
        for root in roots:
            if mutual and -1 - tree.second[root] < block:
                continue
            # Nodes to visit, each with a bit for every tile of queries that may need it.
            pending[0, 0], pending[0, 1] = root, root_tiles
            waiting = 1
            while waiting:
                waiting -= 1
                node = pending[waiting, 0]
                second = tree.second[node]
                leaf = -1 - second
                both = mutual and leaf != block
                floor = _widest_limit(job, leaf) if both else 0.0
                tiles, count = _near_box(job, block, node, pending[waiting, 1], floor, box, sieve)
                if not tiles:
                    continue
                if second >= 0:
                    near, far = node + 1, second
                    if job.blocks.centres[block, tree.axis[node]] >= tree.cut[node]:
                        near, far = far, near
                    pending[waiting, 0], pending[waiting + 1, 0] = far, near
                    pending[waiting, 1] = pending[waiting + 1, 1] = tiles
                    waiting += 2
                    continue
                _shift(job, block, leaf, tiles, head, box, sieve)
                patches, passed = _scan_leaf(job, block, leaf, count, head, both, sieve)
                wasted = passed * (stages - head + _TAIL_COST) if head < stages else 0
                pairs += count * (job.leaves.starts[leaf + 1] - job.leaves.starts[leaf])
                work += patches * (head + _TEST_COST) + wasted
                begun, finished = begun + patches, finished + passed
                if begun >= _REVIEW:
                    head = _better_head(head, stages, finished / begun)
                    begun = finished = 0
    return pairs, work


@kernel(**INLINED)
def _better_head(head: int, stages: int, passed: float) -> int:
    """Lengthen the head if the tails cost more than another stage would, and the reverse."""
    tails = passed * (stages - head + _TAIL_COST)
    if tails > 1.5:
        return min(head + 1, stages)
    return max(head - 1, 1) if tails < 0.5 else head


@kernel(**INLINED)
def _widest_limit(job: Job, leaf: int) -> float:
    widest = 0.0
    for point in range(job.leaves.starts[leaf], job.leaves.starts[leaf + 1]):
        widest = max(widest, job.heaps.limits[point])
    return widest


@kernel(**INLINED)
def _near_box(
    job: Job, block: int, node: int, tiles: int, floor: float, box: Array, sieve: Sieve
) -> tuple[int, int]:
    """Return the tiles that have a query within its limit (or `floor`) of a node's box.

    At a leaf, also list those queries and return their number.
    """
    blocks, columns = job.blocks, job.points.shape[1]
    stages = (columns + STAGE - 1) // STAGE
    for j in range(columns):
        box[j] = job.tree.low[node, j] - blocks.centres[block, j]
        box[columns + j] = job.tree.high[node, j] - blocks.centres[block, j]
    start = blocks.starts[block]
    size = blocks.starts[block + 1] - start
    tiles &= (1 << tiles_for(size)) - 1
    needed = count = 0
    while tiles:
        part = lowest_bit(tiles)
        tiles &= tiles - 1
        tile = blocks.first_tiles[block] + part
        norm = load(blocks.norms, tile * stages * LANES, (stages - 1) * LANES)
        total = multiply_add(norm, fill(-job.heaps.margin), fill(0))
        for j in range(columns):
            a = load(blocks.offsets, tile * columns * LANES, j * LANES)
            gap = subtract(a, lesser(greater(a, entry(box, 0, j)), entry(box, columns, j)))
            total = multiply_add(gap, gap, total)
        near = at_most(total, greater(load(job.heaps.limits, start, part * LANES), fill(floor)))
        near &= (1 << min(LANES, size - part * LANES)) - 1
        needed |= int(near != 0) << part
        if near and job.tree.second[node] < 0:
            for lane in range(LANES):
                sieve.active[np.uint64(count)] = part * LANES + lane
                count += near >> lane & 1
    return needed, count


@kernel(**INLINED)
def _shift(
    job: Job, block: int, leaf: int, tiles: int, head: int, box: Array, sieve: Sieve
) -> None:
    """Move tiles of queries to a leaf's centre, and find their terms of the estimate."""
    blocks, columns = job.blocks, job.points.shape[1]
    stages, split = (columns + STAGE - 1) // STAGE, min(head * STAGE, columns)
    for j in range(columns):
        box[j] = job.leaves.centres[leaf, j] - blocks.centres[block, j]
    zero, shrink = fill(0), fill((1 - job.heaps.margin) / 4)
    while tiles:
        part = lowest_bit(tiles)
        tiles &= tiles - 1
        tile = blocks.first_tiles[block] + part
        total = head_total = zero
        for j in range(columns):
            back = subtract(
                entry(box, 0, j), load(blocks.offsets, tile * columns * LANES, j * LANES)
            )
            doubled = store(sieve.shifted, part * columns * LANES, j * LANES, add(back, back))
            total = multiply_add(doubled, doubled, total)
            if j == split - 1:
                head_total, total = total, zero
        norm = load(blocks.norms, tile * stages * LANES, (stages - 1) * LANES)
        slack = multiply_add(norm, fill(-job.heaps.margin), zero)
        store(sieve.head_terms, 0, part * LANES, multiply_add(head_total, shrink, slack))
        store(sieve.tail_terms, 0, part * LANES, multiply_add(total, shrink, zero))


@kernel(**INLINED)
def _scan_leaf(
    job: Job, block: int, leaf: int, count: int, head: int, both: bool, sieve: Sieve
) -> tuple[int, int]:
    """Search a leaf for the active queries; return the patches, and how many passed the head."""
    leaves, limits, columns = job.leaves, job.heaps.limits, job.points.shape[1]
    stages = (columns + STAGE - 1) // STAGE
    first_query, first_point = job.blocks.starts[block], leaves.starts[leaf]
    first_tile = leaves.first_tiles[leaf]
    view = Leaf(
        leaves.offsets[first_tile * columns * LANES :],
        leaves.norms[first_tile * stages * LANES :],
        limits[first_query:],
        limits[first_point:],
        both,
        columns,
        stages,
        leaves.first_tiles[leaf + 1] - first_tile,
    )
    for spare in range(count, count + GROUP):
        sieve.active[spare] = sieve.active[count - 1]
    kept = passed = sift_head(sieve, view, count, head)
    if head < stages:
        kept = sift_tail(sieve, view, passed, head)
    patches = (count + GROUP - 1) // GROUP * view.tiles
    visit = Visit(job.queries, first_query, job.points, first_point, job.members, job.heaps)
    if kept == patches and limits[first_query + sieve.active[0]] >= NO_LIMIT:
        settle_nearest(visit, sieve, view, count)
    settle_patches(visit, sieve, view, count, kept)
    return patches, passed
