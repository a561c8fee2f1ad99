"""Prepare a table for searching, and queries to search it with."""

from typing import NamedTuple

import numpy as np

from evenfold.neighbors.frame import Frame, centred_frame, least_limits, sample, turned_frames
from evenfold.neighbors.heaps import empty_heaps
from evenfold.neighbors.scan import Job, probe
from evenfold.neighbors.tree import Blocks, Tree, build_tree, pack
from evenfold.neighbors.twins import Members, distinct, list_members
from evenfold.typing import Array, Floats, Ints

_FEWEST_TO_TURN = 4000  # With fewer points or queries, finding the axes costs more than it saves.
_POINTS_PER_AXIS = 20
_TRIAL_SHARE = 8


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

    def job(self, size: int, queries: Arranged | None = None) -> Job:
        """Start a search for the `size` nearest rows of some queries, or of every point."""
        own, asked = self.arranged, queries or self.arranged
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


def build_index(X: Floats, keys: Array, size: int, queries: int, threads: int) -> Index:
    """Index `X`, with as much care as is worthwhile for this many queries of this size."""
    points, point_of_row = distinct(X)
    frame = centred_frame(points)
    count, columns = points.shape
    if min(count, queries) >= _FEWEST_TO_TURN and 1 < columns <= count // _POINTS_PER_AXIS:
        # Principal axes suit correlated measurements, but smear out the gaps in discrete columns.
        some = np.ascontiguousarray(sample(points, count // _TRIAL_SHARE))
        frame = min(turned_frames(points, frame), key=lambda f: _trial_work(some, f, size))
    return _index(points, point_of_row, keys, frame, threads)


def _trial_work(points: Floats, frame: Frame, size: int) -> float:
    rows = np.arange(len(points), dtype=np.int64)
    index = _index(points, rows, np.zeros(len(points), np.uint64), frame, threads=1)
    return probe(index.job(size // _TRIAL_SHARE + 2)).work


def _index(points: Floats, point_of_row: Ints, keys: Array, frame: Frame, threads: int) -> Index:
    arranged = _arrange(points, frame, threads)
    places = arranged.places[point_of_row]
    return Index(frame, arranged, list_members(places, keys), places, threads)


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
