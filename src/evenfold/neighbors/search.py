"""Choose a search's path, and share it among threads."""

import numpy as np

from evenfold.neighbors.heaps import read_lists, sort_heaps
from evenfold.neighbors.index import build_index
from evenfold.neighbors.scan import ROOT, Job, probe, scan
from evenfold.neighbors.twins import distinct
from evenfold.threads import spans, thread_map
from evenfold.typing import Array, Floats, Ints

_FEWEST_TO_PROBE = 2000
_MOST_FOR_TREE = 0.4  # Share of all pairs. Blocks meet half of them, at less cost for each.
_NEARLY_ALL = 0.85
_BLOCKS_PER_TASK = 32
_LEAVES_PER_STRIPE = 64
_TASKS_PER_THREAD = 8
_HEAP_PLACES_PER_TASK = 50_000


def search_rows(
    X: Floats, k: int, rows: Ints, keys: Array, algorithm: str, threads: int
) -> tuple[Floats, Ints]:
    """Find the nearest other rows of some rows of `X`."""
    # Twins share one list. It is one longer, since it may hold the row itself.
    size = k + 1
    index = build_index(X, keys, size, len(rows), threads)
    points, places = index.arranged.points, index.places[rows]
    wanted = np.zeros(len(points), np.bool_)
    wanted[places] = True
    share = np.count_nonzero(wanted) / len(points)
    if share > _NEARLY_ALL:
        job, lists = index.job(size), places
    else:
        asked = index.arrange(points[wanted])
        job, lists = index.job(size, asked), asked.places[wanted.cumsum()[places] - 1]
    if algorithm == "auto" and share > _MOST_FOR_TREE and len(points) >= _FEWEST_TO_PROBE:
        algorithm = "blocks" if probe(job).pairs > _MOST_FOR_TREE * len(points) ** 2 else "tree"
    if algorithm == "blocks" and share > _MOST_FOR_TREE:
        job, lists = index.job(size), places
        _meet_in_rounds(job, threads)
    else:
        _scan_each_block(job, algorithm, threads)
    return _read(job, lists, rows, k, threads)


def search_queries(
    X: Floats, k: int, queries: Floats, keys: Array, algorithm: str, threads: int
) -> tuple[Floats, Ints]:
    """Find the nearest rows of `X` to outside points."""
    points, point_of_query = distinct(queries)
    index = build_index(X, keys, k, len(points), threads)
    asked = index.arrange(points)
    job = index.job(k, asked)
    _scan_each_block(job, algorithm, threads)
    return _read(job, asked.places[point_of_query], np.full(len(queries), -1, np.int64), k, threads)


def _scan_each_block(job: Job, algorithm: str, threads: int) -> None:
    roots = np.flatnonzero(job.tree.second < 0) if algorithm == "blocks" else ROOT
    count = len(job.blocks.centres)
    size = count if threads == 1 else -(-count // (threads * _TASKS_PER_THREAD))
    tasks = spans(count, min(size, _BLOCKS_PER_TASK))
    thread_map(lambda span: scan(job, np.arange(*span, dtype=np.int64), roots), tasks, threads)


def _meet_in_rounds(job: Job, threads: int) -> None:
    """Pair off stripes of leaves, so that no two threads ever hold the same heap.

    Stripe i meets stripe i ^ step: itself first, then those nearest in the tree.
    """
    leaves = np.flatnonzero(job.tree.second < 0)
    wanted = max(threads * _TASKS_PER_THREAD, len(leaves) // _LEAVES_PER_STRIPE)
    count = 1 << (min(wanted, len(leaves)) - 1).bit_length()
    stripes = np.array_split(np.arange(len(leaves), dtype=np.int64), count)
    for step in range(count):
        pairs = [(stripes[i], leaves[stripes[i ^ step]]) for i in range(count) if i <= i ^ step]
        thread_map(lambda pair: scan(job, *pair, mutual=True), pairs, threads)


def _read(job: Job, lists: Ints, own: Ints, k: int, threads: int) -> tuple[Floats, Ints]:
    heaps, size = job.heaps, _HEAP_PLACES_PER_TASK // k + 1
    distances, indices = np.empty((len(lists), k)), np.empty((len(lists), k), np.int64)

    def read(span: tuple[int, int]) -> None:
        part = slice(*span)
        read_lists(heaps, lists[part], own[part], distances[part], indices[part])

    keys = job.members.keys
    thread_map(lambda span: sort_heaps(heaps, keys, *span), spans(len(job.queries), size), threads)
    thread_map(read, spans(len(lists), size), threads)
    return distances, indices
