"""The rows of the nodes being worked on. A missing value is shared among the branches."""

from typing import NamedTuple

import numpy as np

from evenfold._core.kernel import INNER, kernel
from evenfold._core.typing import Array, Floats, Ints
from evenfold.trees.draft import Draft
from evenfold.trees.lowlevel import signed
from evenfold.trees.ranks import Ranked
from evenfold.trees.walk import route

TOLERANCE = 1e-6  # Of Weka's comparisons.


class Pool(NamedTuple):
    """A stack of rows and their weights, of which each node in hand has one stretch."""

    rows: Array
    weights: Floats
    span: Ints  # (nodes, 2): where each node's stretch starts and stops.
    branch: Array  # Of each row of the node being divided; -1 for a missing value.

    @classmethod
    def make(cls, rows: Ints, weights: Floats, room: int, nodes: int) -> "Pool":
        """Allocate, and give these rows to the root."""
        span, branch = np.empty((nodes, 2), np.int64), np.empty(len(rows), np.int32)
        pool = cls(np.empty(room, np.uint32), np.empty(room), span, branch)
        pool.rows[: len(rows)], pool.weights[: len(rows)], span[0] = rows, weights, (0, len(rows))
        return pool


@kernel(**INNER)
def copy_rows(pool: Pool, start: int, stop: int, to: int) -> None:
    """Copy a stretch to a place that is lower, or clear of it."""
    rows, weights = pool.rows[start:stop], pool.weights[start:stop]
    new_rows, new_weights = pool.rows[to:], pool.weights[to:]
    for i in range(len(rows)):
        new_rows[i], new_weights[i] = rows[i], weights[i]


@kernel(**INNER)
def divide(
    data: Ranked, draft: Draft, pool: Pool, node: int, top: int, share: Floats, reshare: bool
) -> int:
    """Write the rows of a split's children from `top`. Return their end, or -1 if out of room.

    With `reshare`, the children's shares are first set from the rows whose value is known.
    """
    rows = pool.rows[pool.span[node, 0] : pool.span[node, 1]]
    weights = pool.weights[pool.span[node, 0] : pool.span[node, 1]]
    first, branches = draft.child[node], draft.branches[node]
    spans, shares = pool.span[first : first + branches], share[first : first + branches]
    ranks, distinct = data.ranks[draft.column[node]], data.distinct[draft.column[node]]
    threshold, routes = draft.threshold[node], draft.route_span[node]
    for branch in range(branches):
        spans[branch, 1] = 0
        shares[branch] *= not reshare
    gaps, known = 0, 0.0
    for i in range(len(rows)):
        x = distinct[ranks[rows[i]]]
        if np.isnan(x):
            pool.branch[i] = -1
            gaps += 1
            continue
        branch = signed(x > threshold)
        if np.isnan(threshold):
            branch = route(draft.routes, signed(routes[0]), signed(routes[1]), x)
        pool.branch[i] = branch
        spans[branch, 1] += 1
        shares[branch] += weights[i] * reshare
        known += weights[i]
    for branch in range(branches):
        if reshare:
            shares[branch] = min(shares[branch] / known, 1.0) if known else 1 / branches
        size = spans[branch, 1] + gaps * (shares[branch] > TOLERANCE)
        spans[branch, 0] = spans[branch, 1] = top
        top += size
    if top > len(pool.rows):
        return -1
    for i in range(len(rows)):
        gap = pool.branch[i] < 0
        for branch in range(max(pool.branch[i], 0), branches if gap else pool.branch[i] + 1):
            part = shares[branch] if gap else 1.0
            if part > TOLERANCE:
                at = spans[branch, 1]
                pool.rows[at], pool.weights[at] = rows[i], weights[i] * part
                spans[branch, 1] += 1
    return top


@kernel(**INNER)
def hand_down(
    data: Ranked, draft: Draft, pool: Pool, node: int, share: Floats, reshare: bool
) -> bool:
    """Replace the rows of a split, which are the pool's last, with its children's, if they fit."""
    start, stop = pool.span[node, 0], pool.span[node, 1]
    top = divide(data, draft, pool, node, stop, share, reshare)
    if top < 0:
        return False
    copy_rows(pool, stop, top, start)
    for child in range(draft.child[node], draft.child[node] + draft.branches[node]):
        pool.span[child, 0] -= stop - start
        pool.span[child, 1] -= stop - start
    return True
