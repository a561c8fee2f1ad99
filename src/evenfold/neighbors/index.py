"""Prepare a table for searching, and queries to search it with."""

from typing import NamedTuple

import numpy as np

from evenfold._core.threads import thread_map
from evenfold._core.typing import Array, Floats, Ints
from evenfold.neighbors.frame import Frame, centred_frame, least_limits, sample, turned_frames
from evenfold.neighbors.heaps import empty_heaps
from evenfold.neighbors.scan import Job, probe
from evenfold.neighbors.tree import Blocks, Tree, build_tree, pack
from evenfold.neighbors.twins import Members, distinct, list_members, with_last_key

_FEWEST_TO_TURN = 4000  # With fewer points or queries, finding the axes costs more than it saves.
_POINTS_PER_AXIS = 20
_TIES_SAMPLE = 64
_FEWEST_AXES_TO_TRY = 10
_TRIAL_SHARE = 8
_NEARLY_ALL = 0.85


class Arranged(NamedTuple):
    """Points in the order of a tree's leaves."""

    points: Floats
    places: Ints  # Where each point, as it was given, now is.
    tree: Tree
    blocks: Blocks
    least_limits: Floats


class Index(NamedTuple):
    """A table that is ready to be searched."""

    frame: Frame
    arranged: Arranged
    members: Members
    places: Ints  # The place of each row's point.
    threads: int

    def job(self, size: int, asked: Arranged) -> Job:
        """Start a search for the `size` nearest rows of each query."""
        own = self.arranged
        columns = own.points.shape[1]
        no_row = len(self.members.keys) - 1
        heaps = empty_heaps(asked.least_limits, size, no_row, self.frame.scale, columns)
        return Job(
            own.tree,
            own.blocks,
            own.points,
            self.members,
            asked.blocks,
            asked.points,
            heaps,
            _leaf_size(columns),
        )

    def arrange(self, queries: Floats) -> Arranged:
        """Sort distinct queries into blocks of nearby ones."""
        return _arrange(queries, self.frame, self.threads)

    def select(self, rows: Ints) -> tuple[Arranged, Ints]:
        """Return queries that cover some of the table's rows, and the query of each row."""
        places = self.places[rows]
        wanted = np.zeros(len(self.arranged.points), np.bool_)
        wanted[places] = True
        if np.count_nonzero(wanted) > _NEARLY_ALL * len(wanted):
            return self.arranged, places
        asked = self.arrange(self.arranged.points[wanted])
        return asked, asked.places[wanted.cumsum()[places] - 1]

    def within(self, rows: Ints, keys: Array) -> "Index":
        """Renumber the rows for a larger table with these keys, in which they are `rows`."""
        members = Members(self.members.starts, rows[self.members.rows], with_last_key(keys))
        return self._replace(members=members)


def build_index(X: Floats, keys: Array, size: int, queries: int, threads: int) -> Index:
    """Index `X`, with as much care as is worthwhile for this many queries of this size."""
    points, point_of_row = distinct(X)
    frame = centred_frame(points)
    count, columns = points.shape
    if min(count, queries) >= _FEWEST_TO_TURN and 1 < columns <= count // _POINTS_PER_AXIS:
        frame = _best_frame(points, frame, size, threads)
    return index_points(points, point_of_row, keys, frame, threads)


def index_points(
    points: Floats, point_of_row: Ints, keys: Array, frame: Frame, threads: int
) -> Index:
    """Index distinct points in a given frame."""
    arranged = _arrange(points, frame, threads)
    places = arranged.places[point_of_row]
    return Index(frame, arranged, list_members(places, keys), places, threads)


def _best_frame(points: Floats, frame: Frame, size: int, threads: int) -> Frame:
    """Choose the axes. Principal ones suit measurements, but blur the gaps in discrete columns."""
    values = np.sort(sample(points, _TIES_SAMPLE), axis=0)
    discrete = ((values[1:] == values[:-1]).mean(axis=0) > 0.5).any()
    if discrete and points.shape[1] < _FEWEST_AXES_TO_TRY:
        return frame
    plain, principal = turned_frames(points, frame)
    if not discrete:
        return principal
    some = np.ascontiguousarray(points[::_TRIAL_SHARE])
    work = thread_map(lambda tried: _trial_work(some, tried, size), (plain, principal), threads)
    return principal if work[1] < work[0] else plain


def _trial_work(points: Floats, frame: Frame, size: int) -> float:
    rows = np.arange(len(points), dtype=np.int64)
    index = index_points(points, rows, np.zeros(len(points), np.uint64), frame, threads=1)
    return probe(index.job(size // _TRIAL_SHARE + 2, index.arranged)).work


def _arrange(points: Floats, frame: Frame, threads: int) -> Arranged:
    projected = frame.project(points, threads)
    tree, order, starts = build_tree(projected, _leaf_size(points.shape[1]))
    blocks, limits = pack(projected, order, starts), least_limits(projected)[order]
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    in_order = points.take(order, axis=0, out=projected, mode="clip")  # "raise" would buffer.
    return Arranged(in_order, places, tree, blocks, limits)


def _leaf_size(columns: int) -> int:
    return 64 if columns < 8 else 128 if columns < 32 else 256
