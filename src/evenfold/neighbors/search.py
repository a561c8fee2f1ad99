"""Choose a search's path, and share it among threads."""

import numpy as np

from evenfold._core.threads import spans, thread_map
from evenfold._core.typing import Array, Bools, Floats, Ints
from evenfold.neighbors.direct import compare_all, suits_direct
from evenfold.neighbors.heaps import Heaps, read_lists, sort_heaps, watching
from evenfold.neighbors.index import build_index, index_points
from evenfold.neighbors.scan import ROOT, Job, probe, scan
from evenfold.neighbors.twins import distinct, list_members

_FEWEST_TO_PROBE = 2000
_MOST_FOR_TREE = 0.42  # Share of all pairs. Blocks meet half of them, at less cost for each.
_DOMINANT = 0.75  # Share of the rows from which a class is worth searching apart.
_BLOCKS_PER_TASK = 32
_LEAVES_PER_STRIPE = 64
_TASKS_PER_THREAD = 8
_HEAP_PLACES_PER_TASK = 20_000


def search_rows(
    X: Floats, k: int, rows: Ints, keys: Array, algorithm: str, threads: int
) -> tuple[Floats, Ints]:
    """Find the nearest other rows of some rows of `X`."""
    # Twins share one list. It is one longer, since it may hold the row itself.
    size = k + 1
    if algorithm == "auto" and suits_direct(X, len(rows)):
        points, point_of_row = distinct(X)
        members, queries, lists = list_members(point_of_row, keys), points, point_of_row[rows]
        if len(rows) < len(points):
            queries, lists = points[lists], np.arange(len(rows), dtype=np.int64)
        heaps = compare_all(queries, points, members, size)
        return _read(heaps, members.keys, lists, rows, k, threads)
    index = build_index(X, keys, size, len(rows), threads)
    asked, lists = index.select(rows)
    job = index.job(size, asked)
    count = len(job.points)
    most_rows = len(job.queries) > _MOST_FOR_TREE * count
    if algorithm == "auto" and most_rows and count >= _FEWEST_TO_PROBE:
        algorithm = "blocks" if probe(job).pairs > _MOST_FOR_TREE * count**2 else "tree"
    if algorithm == "blocks" and most_rows:
        if asked is not index.arranged:
            job, lists = index.job(size, index.arranged), index.places[rows]
        _meet_in_rounds(job, threads)
    else:
        _scan_each_block(job, algorithm, threads)
    return _read(job.heaps, job.members.keys, lists, rows, k, threads)


def search_strangers(
    X: Floats, classes: Ints, k: int, rows: Ints, keys: Array, threads: int
) -> Bools:
    """Tell whether any of each row's `k` nearest other rows is of another class."""
    common = classes == np.bincount(classes).argmax()
    if common.all():
        return np.zeros(len(rows), np.bool_)
    quick = common[rows]
    if common.mean() < _DOMINANT or np.count_nonzero(quick) < _FEWEST_TO_PROBE:
        quick[:] = False
    nearest = np.empty((len(rows), k), np.int64)
    if quick.any():
        nearest[quick] = _until_outnumbered(X, common, k, rows[quick], keys, threads)
    if not quick.all():
        nearest[~quick] = search_rows(X, k, rows[~quick], keys, "auto", threads)[1]
    return np.asarray((classes[nearest] != classes[rows, None]).any(axis=1))


def search_queries(
    X: Floats, k: int, queries: Floats, keys: Array, algorithm: str, threads: int
) -> tuple[Floats, Ints]:
    """Find the nearest rows of `X` to outside points."""
    points, point_of_query = distinct(queries)
    no_rows = np.full(len(queries), -1, np.int64)
    if algorithm == "auto" and suits_direct(X, len(points)):
        own, point_of_row = distinct(X)
        members = list_members(point_of_row, keys)
        heaps = compare_all(points, own, members, k)
        return _read(heaps, members.keys, point_of_query, no_rows, k, threads)
    index = build_index(X, keys, k, len(points), threads)
    asked = index.arrange(points)
    job = index.job(k, asked)
    _scan_each_block(job, algorithm, threads)
    return _read(job.heaps, job.members.keys, asked.places[point_of_query], no_rows, k, threads)


def _until_outnumbered(
    X: Floats, common: Bools, k: int, rows: Ints, keys: Array, threads: int
) -> Ints:
    """Return `k` rows that hold a stranger if and only if the `k` nearest do.

    The strangers are few, so the nearest of them is cheap to find. The search among a row's own
    class then ends as soon as `k` of it are nearer still, which is usually at once.
    """
    inside, outside = np.flatnonzero(common), np.flatnonzero(~common)
    friends = build_index(X[inside], keys[inside], k + 1, len(rows), threads).within(inside, keys)
    asked, lists = friends.select(inside.searchsorted(rows))
    strangers = index_points(*distinct(X[outside]), keys[outside], friends.frame, threads)
    first = strangers.within(outside, keys).job(1, asked)
    _scan_each_block(first, "tree", threads)
    second = friends.job(k + 1, asked)
    second = second._replace(heaps=watching(second.heaps, first.heaps))
    _scan_each_block(second, "tree", threads)
    return _read(second.heaps, second.members.keys, lists, rows, k, threads)[1]


def _scan_each_block(job: Job, algorithm: str, threads: int) -> None:
    roots = np.flatnonzero(job.tree.second < 0) if algorithm == "blocks" else ROOT
    count = len(job.blocks.centres)
    size = count if threads == 1 else -(-count // (threads * _TASKS_PER_THREAD))
    tasks = spans(count, min(size, _BLOCKS_PER_TASK))
    thread_map(lambda span: scan(job, np.arange(*span, dtype=np.int64), roots), tasks, threads)


def _meet_in_rounds(job: Job, threads: int) -> None:
    """Pair off stripes of leaves, so that no two threads ever hold the same heap.

    Stripe i meets stripe i ^ step: itself first, then those nearest in the tree. Its leaves are
    taken from last to first, so that each meets itself before any other.
    """
    leaves = np.flatnonzero(job.tree.second < 0)
    # Each round then has a pair for every thread. More would only add rounds to wait for.
    wanted = max(2 * threads, len(leaves) // _LEAVES_PER_STRIPE)
    count = 1 << (min(wanted, len(leaves)) - 1).bit_length()
    stripes = np.array_split(np.arange(len(leaves), dtype=np.int64), count)
    for step in range(count):
        pairs = [
            (stripes[i][::-1].copy(), leaves[stripes[i ^ step]])
            for i in range(count)
            if i <= i ^ step
        ]
        thread_map(lambda pair: scan(job, *pair, mutual=True), pairs, threads)


def _read(
    heaps: Heaps, keys: Array, lists: Ints, own: Ints, k: int, threads: int
) -> tuple[Floats, Ints]:
    size = _HEAP_PLACES_PER_TASK // k + 1
    distances, indices = np.empty((len(lists), k)), np.empty((len(lists), k), np.int64)

    def read(span: tuple[int, int]) -> None:
        part = slice(*span)
        read_lists(heaps, lists[part], own[part], distances[part], indices[part])

    thread_map(lambda span: sort_heaps(heaps, keys, *span), spans(len(heaps.rows), size), threads)
    thread_map(read, spans(len(lists), size), threads)
    return distances, indices
