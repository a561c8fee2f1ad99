"""C4.5's pruning by estimated errors, and pruning by the errors on held-out rows."""

from typing import Any, NamedTuple

import numpy as np

from evenfold._core.kernel import BORROWING, INNER, kernel
from evenfold._core.typing import Array, Floats
from evenfold.trees.draft import Draft
from evenfold.trees.lowlevel import flag, signed
from evenfold.trees.nodes import LEAF
from evenfold.trees.pool import TOLERANCE, Pool, copy_rows, divide, hand_down
from evenfold.trees.ranks import Ranked

_MARGIN = 0.1  # Of estimated errors, in favour of the smaller tree.


class Trial(NamedTuple):
    """Working memory for sending rows through a draft without changing it."""

    counts: Floats
    share: Floats
    errors: Floats  # Of each node's subtree.
    path: Array  # (nodes, 2): the nodes being pruned, and whether their children have been.

    @classmethod
    def make(cls, draft: Draft) -> "Trial":
        """Allocate for a grown draft."""
        nodes = draft.used[0]
        counts = np.zeros((nodes, draft.counts.shape[1]))
        return cls(counts, np.zeros(nodes), np.zeros(nodes), np.zeros((nodes, 2), np.int64))


@kernel(**BORROWING)
def added_errors(weight: float, errors: float, confidence: float, z: float) -> Any:
    """Return what C4.5 adds to a leaf's errors; `z` is the normal quantile of 1 - `confidence`."""
    counted = max(errors, 1.0)
    added = max(weight - counted, 0.0)
    if counted + 0.5 < weight:
        rate, shift = (counted + 0.5) / weight, z * z / weight
        root = np.sqrt(rate * (1 - rate) / weight + shift / (4 * weight))
        added = weight * (rate + shift / 2 + z * root) / (1 + shift) - counted
    if errors >= 1:
        return added
    faultless = weight * (1 - confidence ** (1 / weight))
    return faultless + errors * (added - faultless)


@kernel(**INNER)
def _weigh(counts: Floats) -> tuple[float, int]:
    """Return a node's weight, and the first of its heaviest classes."""
    weight, best = 0.0, 0
    for label in range(len(counts)):
        weight += counts[label]
        best = label if counts[label] > counts[best] + TOLERANCE else best
    return weight, best


@kernel(**INNER)
def _estimate(counts: Floats, confidence: float, z: float) -> Any:
    """Estimate the errors that a node would make as a leaf."""
    weight, best = _weigh(counts)
    errors = weight - counts[best]
    return errors + added_errors(weight, errors, confidence, z) if weight > TOLERANCE else 0.0


@kernel(**INNER)
def _pour(
    data: Ranked, draft: Draft, pool: Pool, root: int, counts: Floats, share: Floats, reshare: bool
) -> int:
    """Send a node's rows, the pool's last, through its subtree, and fill `counts`.

    Return the number of leaves, which are listed at the end of the queue; 0 if out of room.
    """
    draft.queue[0], waiting, leaves = root, 1, 0
    while waiting:
        waiting -= 1
        node = signed(draft.queue[waiting])
        counts[node] = 0
        for i in range(pool.span[node, 0], pool.span[node, 1]):
            counts[node, data.labels[pool.rows[i]]] += pool.weights[i]
        if draft.column[node] == LEAF:
            leaves += 1
            draft.queue[-leaves] = node
            continue
        if not hand_down(data, draft, pool, node, share, reshare):
            return 0
        for child in range(draft.child[node], draft.child[node] + draft.branches[node]):
            draft.queue[waiting] = child
            waiting += 1
    return leaves


@kernel(**BORROWING)
def collapse(draft: Draft, trial: Trial) -> None:
    """Make a leaf of each split whose subtree makes no fewer training errors than it would."""
    for node in range(draft.used[0] - 1, -1, -1):
        weight, best = _weigh(draft.counts[node])
        own = trial.errors[node] = weight - draft.counts[node, best]
        if draft.column[node] != LEAF:
            trial.errors[node] = _below(draft, trial, node)
            if trial.errors[node] >= own - 1e-3:
                draft.column[node] = LEAF


@kernel(**INNER)
def _below(draft: Draft, trial: Trial, node: int) -> float:
    errors = 0.0
    for child in range(draft.child[node], draft.child[node] + draft.branches[node]):
        errors += trial.errors[child]
    return errors


@kernel(**BORROWING)
def prune_by_estimate(
    data: Ranked, draft: Draft, pool: Pool, trial: Trial, confidence: float, z: float, raising: bool
) -> bool:
    """Prune as C4.5 does, given the training rows. Return False if there is too little room."""
    # A node on the path keeps its rows, so it is marked with where the pool's free room starts.
    path, waiting, top = trial.path, 1, pool.span[0, 1]
    path[0, 0] = path[0, 1] = 0
    while waiting:
        node, mark = path[waiting - 1, 0], path[waiting - 1, 1]
        if draft.column[node] != LEAF and not mark:
            path[waiting - 1, 1] = top
            top = divide(data, draft, pool, node, top, draft.share, flag(False))
            if top < 0:
                return False
            for child in range(draft.child[node], draft.child[node] + draft.branches[node]):
                path[waiting, 0], path[waiting, 1] = child, 0
                waiting += 1
            continue
        as_leaf = trial.errors[node] = _estimate(draft.counts[node], confidence, z)
        waiting -= 1
        if draft.column[node] == LEAF:
            continue
        top, as_tree, heaviest = mark, _below(draft, trial, node), _heaviest_child(draft, node)
        as_raised = np.inf
        if raising:
            leaves = _try(data, draft, pool, node, heaviest, top, trial.counts, trial.share)
            if not leaves:
                return False
            as_raised = 0.0
            for leaf in draft.queue[len(draft.queue) - leaves :]:
                as_raised += _estimate(trial.counts[leaf], confidence, z)
        if as_leaf <= min(as_tree, as_raised) + _MARGIN + TOLERANCE:
            draft.column[node] = LEAF
        elif as_raised <= as_tree + _MARGIN + TOLERANCE:
            _try(data, draft, pool, node, heaviest, top, draft.counts, draft.share)
            _replace(draft, node, heaviest)
            path[waiting, 1] = 0
            waiting += 1
        else:
            trial.errors[node] = as_tree
    return True


@kernel(**INNER)
def _try(
    data: Ranked,
    draft: Draft,
    pool: Pool,
    node: int,
    child: int,
    top: int,
    counts: Floats,
    share: Floats,
) -> int:
    """Pour a copy of all a node's rows through one of its children."""
    start, stop = pool.span[node, 0], pool.span[node, 1]
    if top + stop - start > len(pool.rows):
        return 0
    copy_rows(pool, start, stop, top)
    pool.span[child, 0], pool.span[child, 1] = top, top + stop - start
    return _pour(data, draft, pool, child, counts, share, flag(True))


@kernel(**INNER)
def _heaviest_child(draft: Draft, node: int) -> Any:
    heaviest, most = 0, 0.0
    for child in range(draft.child[node], draft.child[node] + draft.branches[node]):
        weight, _ = _weigh(draft.counts[child])
        if weight >= most - TOLERANCE:
            heaviest, most = child, weight
    return heaviest


@kernel(**INNER)
def _replace(draft: Draft, node: int, child: int) -> None:
    draft.column[node], draft.threshold[node] = draft.column[child], draft.threshold[child]
    draft.child[node], draft.branches[node] = draft.child[child], draft.branches[child]
    for end in range(2):
        draft.route_span[node, end] = draft.route_span[child, end]


@kernel(**BORROWING)
def prune_by_holdout(data: Ranked, draft: Draft, pool: Pool, trial: Trial) -> bool:
    """Prune by the errors on the rows in the pool, and then add those rows to the counts."""
    held = trial.counts
    if not _pour(data, draft, pool, signed(0), held, draft.share, flag(False)):
        return False
    answers = trial.path[:, 0]
    for node in range(draft.used[0]):
        weight, best = _weigh(draft.counts[node])
        if weight > 0:
            answers[node] = best
        if draft.column[node] != LEAF:
            answers[draft.child[node] : draft.child[node] + draft.branches[node]] = answers[node]
    for node in range(draft.used[0] - 1, -1, -1):
        trial.errors[node] = _weigh(held[node])[0] - held[node, answers[node]]
        if draft.column[node] != LEAF:
            below = _below(draft, trial, node)
            if trial.errors[node] <= below + TOLERANCE:
                draft.column[node] = LEAF
            else:
                trial.errors[node] = below
        for label in range(held.shape[1]):
            draft.counts[node, label] += held[node, label]
    return True
