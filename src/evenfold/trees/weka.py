"""The grower of C4.5 and Weka's other trees.

They choose by information gain, give a category a branch for each level, and send a row with a
missing value down every branch in proportion to the known rows. A stump instead has a branch for
the missing values.
"""

from typing import Any, NamedTuple

import numpy as np

from evenfold._core.kernel import BORROWING, INLINED, INNER, kernel
from evenfold._core.typing import Array, Floats
from evenfold.trees.draft import Draft, begin, branch_out
from evenfold.trees.lowlevel import draw_next, flag, signed
from evenfold.trees.pool import TOLERANCE, Pool, hand_down
from evenfold.trees.ranks import Ranked
from evenfold.trees.search import (
    GAIN_SLACK,
    NO_CUT,
    Bench,
    Site,
    best_of_two_by_entropy,
    best_rated,
    first_cut_with,
    midpoint,
    name_slots,
    place,
    rate_cuts,
    straddle,
    survey,
    tally,
    xlogx,
)

C45, PLAIN, STUMP = range(3)
_GAIN, _RATIO, _THRESHOLD = range(3)


class Rules(NamedTuple):
    """How a tree is grown."""

    kind: int
    max_features: int
    max_depth: int
    min_leaf: float
    two_branches: bool  # Whether a plain tree refuses a best split without two of `min_leaf`.


class _Rating(NamedTuple):
    gain: float  # In bits for each unit of weight; NO_CUT if the column cannot be split.
    ratio: float
    threshold: float  # For a stump's category, the rank of the level that is set apart.
    large_branches: int


@kernel(**BORROWING)
def grow(
    data: Ranked,
    rules: Rules,
    bench: Bench,
    pool: Pool,
    draft: Draft,
    ratings: Floats,
    depth: Array,
) -> bool:
    """Grow a tree on the root's rows in the pool. Return False if there is too little room."""
    begin(draft)
    draft.queue[0], depth[0], waiting, rows_given = 0, 0, 1, pool.span[0, 1]
    while waiting:
        waiting -= 1
        node = signed(draft.queue[waiting])
        rows = pool.rows[pool.span[node, 0] : pool.span[node, 1]]
        weights = pool.weights[pool.span[node, 0] : pool.span[node, 1]]
        site = survey(data, bench, rows, weights, draft.counts[node])
        heaviest = 0.0
        for present in range(site.classes):
            heaviest = max(heaviest, bench.totals[present])
        if site.weight - heaviest < TOLERANCE or site.weight < 2 * rules.min_leaf - TOLERANCE:
            continue
        if depth[node] >= rules.max_depth:
            continue
        column = _choose(data, rules, bench, site, rows, weights, ratings, rows_given)
        if column < 0:
            continue
        if not _record(data, rules, draft, node, column, ratings[column, _THRESHOLD]):
            return False
        draft.gain[node] = ratings[column, _GAIN] * site.weight
        if not hand_down(data, draft, pool, node, draft.share, rules.kind != STUMP):
            return False
        for child in range(draft.child[node], draft.used[0]):
            draft.queue[waiting], depth[child] = child, depth[node] + 1
            waiting += 1
    return True


@kernel(**INNER)
def _record(
    data: Ranked, rules: Rules, draft: Draft, node: int, column: int, threshold: float
) -> bool:
    """Make a node a split, if there is room."""
    levels = data.n_distinct[column] * data.is_category[column]
    branches = 3 if rules.kind == STUMP else max(levels, 2)
    if draft.used[0] + branches > len(draft.column) or draft.used[1] + levels > len(draft.routes):
        return False
    routes = draft.routes[draft.used[1] :]
    for level in range(levels):
        routes[level, 0] = data.distinct[column, level + 1]
        routes[level, 1] = signed(level + 1 != threshold) if rules.kind == STUMP else level
    first = branch_out(draft, node, column, np.nan if levels else threshold, branches, levels)
    for branch in range(branches):
        draft.share[first + branch] = branch == 2  # A stump's; the other trees set their own.
    return True


@kernel(**INNER)
def _choose(
    data: Ranked,
    rules: Rules,
    bench: Bench,
    site: Site,
    rows: Array,
    weights: Floats,
    ratings: Floats,
    rows_given: int,
) -> Any:
    """Return the column to split on, or -1, and leave its rating in `ratings`."""
    columns, best, best_gain, large = len(ratings), -1, 0.0, 0
    for drawn in range(columns):
        if drawn >= rules.max_features and best >= 0:
            break
        column = drawn
        if rules.max_features < columns:
            column = draw_next(bench.state, bench.columns, drawn)
        gain, ratio, threshold, large_branches = _rate(
            data, rules, bench, site, rows, weights, column, best_gain
        )
        ratings[column, _GAIN], ratings[column, _RATIO] = gain, ratio
        ratings[column, _THRESHOLD] = threshold
        tied = abs(gain - best_gain) <= 1e-12
        if gain > TOLERANCE and (column < best if tied else gain > best_gain):
            best, best_gain, large = column, gain, large_branches
    if rules.kind == C45:
        return _best_ratio(data, ratings, rows_given)
    return -1 if rules.two_branches and large < 2 else best


@kernel(**INNER)
def _best_ratio(data: Ranked, ratings: Floats, rows_given: int) -> Any:
    """Return the column of highest gain ratio among those of at least average gain, or -1."""
    total = all_total = 0.0
    counted = all_counted = many_valued = 0
    for column in range(len(ratings)):
        # A category with nearly a level for each row would raise the average past all the others.
        many = data.is_category[column] and data.n_distinct[column] >= 0.3 * rows_given
        many_valued += many
        if ratings[column, _GAIN] > NO_CUT:
            all_total, all_counted = all_total + ratings[column, _GAIN], all_counted + 1
            total, counted = total + ratings[column, _GAIN] * (not many), counted + (not many)
    if many_valued == len(ratings):
        total, counted = all_total, all_counted
    best, best_ratio = -1, 0.0
    for column in range(len(ratings) if counted else 0):
        gain, ratio = ratings[column, _GAIN], ratings[column, _RATIO]
        if gain >= total / counted - 1e-3 and ratio > best_ratio + TOLERANCE:
            best, best_ratio = column, ratio
    return best


@kernel(**INLINED)
def _rate(
    data: Ranked,
    rules: Rules,
    bench: Bench,
    site: Site,
    rows: Array,
    weights: Floats,
    column: int,
    rival: float,
) -> _Rating:
    """Find a column's best split. Outside C4.5, one that gains under `rival` may be NO_CUT."""
    category, side = data.is_category[column], signed(0)
    n_slots = place(data, bench, site, rows, column, side, rules.kind != C45 and not category)
    tally(bench, site, weights, side, n_slots)
    threshold, penalty, first, last = np.nan, 0.0, signed(1), n_slots - 1
    if category or rules.kind == C45:
        name_slots(bench, site.size, side, n_slots)
    if not category:
        gain, to_beat = NO_CUT, (rival - GAIN_SLACK) * site.weight
        for present in range(site.classes):
            if bench.table[present * n_slots]:  # With missing values, the cut's gain is no bound.
                to_beat = NO_CUT
        if rules.kind != C45 and site.classes == 2:
            gain, last = best_of_two_by_entropy(bench, site, n_slots, to_beat)
        else:
            known = rate_cuts(bench, site, n_slots, first, flag(True), flag(True), (first, first))
            if rules.kind == C45:
                last, candidates = _c45_cut(data, rules, bench, site, column, n_slots, known)
                if not candidates:
                    return _Rating(NO_CUT, 0.0, 0.0, 0)
                penalty = np.log2(candidates) / site.weight
            else:
                gain = best_rated(bench, site, first, n_slots - 1, known, 0.0)
                last = first_cut_with(bench, first, gain) if gain > NO_CUT else last
        if rules.kind != C45 and gain < to_beat:
            return _Rating(NO_CUT, 0.0, 0.0, 0)
        low, high = straddle(bench, site.size, side, last)
        threshold = _threshold(data, rules, column, low, high)
    elif rules.kind == STUMP:
        first = last = _most_telling_level(bench, site, n_slots)
        threshold = bench.slot_keys[first] if first else 0.0
    if not category or rules.kind == STUMP:
        n_slots = _fold(bench, site, n_slots, first, last)
    gain, spread, large = _information(rules, bench, site, n_slots)
    gain -= penalty
    if rules.kind == C45 and (large < 2 or (gain < TOLERANCE and not category)):
        gain = NO_CUT
    return _Rating(gain, gain / spread if spread > TOLERANCE else 0.0, threshold, large)


@kernel(**INLINED)
def _c45_cut(
    data: Ranked, rules: Rules, bench: Bench, site: Site, column: int, n_slots: int, known: float
) -> tuple[int, int]:
    """Return the best of the rated cuts that C4.5 allows, and their number."""
    least = 0.1 * known / len(data.class_end)
    least = (rules.min_leaf if least <= rules.min_leaf else min(least, 25.0)) - TOLERANCE
    distinct = data.distinct[column]
    # Weka's fixed 1e-5 would see no cut at all in a column of tiny units, such as mol/L.
    width = distinct[data.n_distinct[column]] - distinct[1]
    apart = 1e-5 if width > 1e-2 else 1e-5 * width
    best, cut, candidates, last = 0.0, 0, 0, 0
    for slot in range(1, n_slots):
        if not bench.slot_keys[slot]:
            continue
        below, above = distinct[bench.slot_keys[last]], distinct[bench.slot_keys[slot]]
        smaller = min(bench.left[last], known - bench.left[last])
        if last and below + apart < above and smaller >= least:
            candidates += 1
            if bench.gains[last] / site.weight > best + TOLERANCE:
                best, cut = bench.gains[last] / site.weight, last
        last = slot
    return cut, candidates if cut else 0


@kernel(**INLINED)
def _threshold(data: Ranked, rules: Rules, column: int, low: int, high: int) -> Any:
    middle = midpoint(data, column, low, high)
    if rules.kind == STUMP or not (low and high):
        return middle
    distinct = data.distinct[column]
    if rules.kind == PLAIN:  # Here the midpoint itself goes right.
        return max(np.nextafter(middle, -np.inf), distinct[low])
    # C4.5 takes the largest value in the whole table that is not above the midpoint.
    middle += TOLERANCE * min(1.0, distinct[high] - distinct[low])
    while high - low > 1:
        probe = (low + high) // 2
        low, high = (probe, high) if distinct[probe] <= middle else (low, probe)
    return distinct[low]


@kernel(**INNER)
def _most_telling_level(bench: Bench, site: Site, n_slots: int) -> Any:
    """Return the slot that gains most by being set against the other known ones, or 0."""
    best, best_slot = NO_CUT, 0
    for slot in range(1, n_slots):
        gain = inside = outside = 0.0
        for present in range(site.classes):
            cell = bench.table[present * n_slots + slot]
            rest = bench.totals[present] - bench.table[present * n_slots] - cell
            gain += xlogx(cell) + xlogx(rest)
            inside, outside = inside + cell, outside + rest
        gain -= xlogx(inside) + xlogx(outside)
        if inside > 0 and gain > best + TOLERANCE:
            best, best_slot = gain, slot
    return best_slot


@kernel(**INLINED)
def _fold(bench: Bench, site: Site, n_slots: int, first: int, last: int) -> int:
    """Reduce the table to three slots: the missing values, `first` to `last`, and the rest."""
    if n_slots < 3:
        return n_slots
    for present in range(site.classes):
        cells, inside, outside = bench.table[present * n_slots :], 0.0, 0.0
        for slot in range(1, n_slots):
            chosen = (first <= slot) & (slot <= last)
            inside, outside = inside + cells[slot] * chosen, outside + cells[slot] * (not chosen)
        folded = bench.table[3 * present :]
        folded[0], folded[1], folded[2] = cells[0], inside, outside
    return 3


@kernel(**INLINED)
def _information(rules: Rules, bench: Bench, site: Site, n_slots: int) -> tuple[float, float, int]:
    """Rate a branch for each slot: its gain, its own entropy, and the branches of `min_leaf`.

    C4.5 leaves the missing values out of the gain, a plain tree shares them out, a stump keeps them
    apart.
    """
    gain = gaps = 0.0
    for present in range(site.classes):
        missing = bench.table[present * n_slots]
        gaps += missing
        gain -= xlogx(bench.totals[present] - missing * (rules.kind == C45))
        gain += xlogx(missing) * (rules.kind == STUMP)
    gain += xlogx(site.weight - gaps * (rules.kind == C45)) - xlogx(gaps) * (rules.kind == STUMP)
    spread, large, known = xlogx(site.weight) - xlogx(gaps), 0, site.weight - gaps
    if known < TOLERANCE:
        return NO_CUT, 0.0, 0
    for slot in range(1, n_slots):
        weight = 0.0
        for present in range(site.classes):
            weight += bench.table[present * n_slots + slot]
        part = weight / known * (rules.kind == PLAIN)
        for present in range(site.classes):
            cells = bench.table[present * n_slots :]
            gain += xlogx(cells[slot] + part * cells[0])
        gain -= xlogx(weight + part * gaps)
        spread -= xlogx(weight)
        large += weight + part * gaps >= rules.min_leaf - TOLERANCE
    return gain / site.weight, spread / site.weight, large
