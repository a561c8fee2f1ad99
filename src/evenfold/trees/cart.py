"""The forest's grower: two-way splits, with each row going one way.

A split sends the missing values to whichever side gains more. Where the node saw no missing value,
later missing values go down both sides, by weight. A category's levels are put in order of risk and
then cut like a number.
"""

from typing import Any, NamedTuple

import numpy as np

from evenfold._core.kernel import BORROWING, INLINED, INNER, kernel
from evenfold._core.typing import Array, Floats, Ints
from evenfold.trees.draft import Draft, Finished, begin, branch_out, finish, with_enough_room
from evenfold.trees.lowlevel import draw_next, flag, random_below, signed, unsigned
from evenfold.trees.nodes import LEAF, Nodes
from evenfold.trees.ranks import Ranked
from evenfold.trees.search import (
    NO_CUT,
    Bench,
    Site,
    add_up,
    best_of_two_classes,
    best_rated,
    first_cut_with,
    midpoint,
    name_slots,
    place,
    rate_cuts,
    straddle,
    survey,
    tally,
)

_NONE_MISSING, _MISSING_LEFT, _MISSING_RIGHT = -1, 0, 1
_FREE_LEVELS = 4  # With so few, a category has no more ways to be lucky than a number has.
_MOST_PENDING = 64  # The smaller child is grown first, so at most log2(rows) nodes wait.


class Settings(NamedTuple):
    """When a tree stops growing, and how its splits are chosen."""

    entropy: bool
    max_features: int
    max_depth: int
    max_leaves: int
    min_split: int
    min_leaf: int
    min_leaf_share: float  # Of the tree's weight.
    min_decrease: float


class _Work(NamedTuple):
    rows: Array  # Each node's rows are one stretch of these.
    spare: Array
    weights: Floats  # Of the rows of the node in hand.
    pending: Ints  # Each waiting node, where its rows start and stop, and its depth.
    sizes: Array  # The number of rows in each slot.
    level_order: Array  # The slots of a category's levels, by risk.
    level_place: Array  # Each slot's position in that order.


class _Split(NamedTuple):
    gain: float
    column: int
    side: int  # Of the bench, where the column's keys and slots are.
    cut: int  # The last slot that goes left.
    gaps: int
    routes: int


def grow_trees(
    data: Ranked, weights: Floats, seeds: Array, settings: Settings
) -> tuple[Nodes, Floats]:
    """Grow a tree for each seed and row of `weights`. Return them, and their gains by column."""
    (trees, rows), classes = weights.shape, len(data.class_end)
    bench = Bench.make(data, rows)
    slots = len(bench.left)
    work = _Work(
        rows=np.empty(rows, np.uint32),
        spare=np.empty(rows, np.uint32),
        weights=np.empty(rows),
        pending=np.empty((_MOST_PENDING, 4), np.int64),
        sizes=np.empty(slots, np.uint32),
        level_order=np.empty(slots, np.uint32),
        level_place=np.empty(slots, np.uint32),
    )

    def attempt(routes: int) -> tuple[Nodes, Floats] | None:
        draft = Draft.make(2 * rows, routes, classes)
        finished = Finished.make(trees, trees * 2 * rows, trees * routes, classes, len(data.ranks))
        if not grow_all(data, weights, seeds, settings, bench, work, draft, finished):
            return None
        return finished.trimmed(), finished.column_gains

    return with_enough_room(attempt, 4 * rows if data.is_category.any() else 0)


@kernel(**BORROWING)
def count_draws(seeds: Array, draws: int, counts: Floats) -> None:
    """Add a bootstrap sample of `draws` rows to each row of `counts`."""
    for tree in range(len(seeds)):
        state, drawn = seeds[tree : tree + 1], counts[tree]
        for _ in range(draws):
            drawn[unsigned(random_below(state, len(drawn)))] += 1


@kernel(**BORROWING)
def grow_all(
    data: Ranked,
    all_weights: Floats,
    seeds: Array,
    settings: Settings,
    bench: Bench,
    work: _Work,
    draft: Draft,
    finished: Finished,
) -> bool:
    """Grow each tree in `draft` and copy it to `finished`. Return False if room runs out."""
    for tree in range(len(seeds)):
        row_weights, size = all_weights[tree], 0
        for row in range(len(row_weights)):
            work.rows[unsigned(size)] = row
            size += row_weights[row] > 0
        bench.state[0] = seeds[tree]
        for column in range(len(bench.columns)):
            bench.columns[column] = column
        tree_weight = add_up(row_weights)
        least_gain = (settings.min_decrease - 1e-15) * tree_weight
        least_weight = settings.min_leaf_share * (1 - 1e-9) * tree_weight
        begin(draft)
        work.pending[0] = 0
        work.pending[0, 2] = size
        waiting = 1
        while waiting:
            waiting -= 1
            entry = work.pending[waiting]
            node, start, stop, depth = entry[0], entry[1], entry[2], entry[3]
            rows, weights = work.rows[start:stop], work.weights[: stop - start]
            for i in range(len(rows)):
                weights[i] = row_weights[rows[i]]
            site = survey(data, bench, rows, weights, draft.counts[node])
            if site.classes < 2 or site.size < settings.min_split or depth >= settings.max_depth:
                continue
            split = _choose(data, settings, bench, work, draft, site, rows, least_weight)
            if split.routes < 0:
                return False
            if split.gain == NO_CUT or (settings.min_decrease > 0 and split.gain < least_gain):
                continue
            middle = start + _divide(data, bench, work, draft, node, split, rows)
            left = signed(draft.child[node])
            left_first = middle - start < stop - middle
            _set_pending(work.pending[waiting + left_first], (left, start, middle, depth + 1))
            _set_pending(
                work.pending[waiting + 1 - left_first], (left + 1, middle, stop, depth + 1)
            )
            waiting += 2
        if draft.used[0] >= 2 * settings.max_leaves:
            _keep_best_splits(draft, settings.max_leaves - 1)
        _share_by_weight(draft)
        finish(draft, finished)
    return True


@kernel(**INLINED)
def _set_pending(entry: Ints, fields: tuple[int, int, int, int]) -> None:
    entry[0], entry[1], entry[2], entry[3] = fields


@kernel(**INLINED)
def _choose(
    data: Ranked,
    settings: Settings,
    bench: Bench,
    work: _Work,
    draft: Draft,
    site: Site,
    rows: Array,
    least_weight: float,
) -> _Split:
    """Try `max_features` columns, and then more until one varies, as scikit-learn does."""
    best, best_merit, side = _Split(NO_CUT, 0, 0, 0, 0, 0), NO_CUT, signed(0)
    varied = False
    for drawn in range(len(bench.columns)):
        if drawn >= settings.max_features and varied:
            break
        column = draw_next(bench.state, bench.columns, drawn)
        category = data.is_category[column]
        # A least leaf size can force the cut to fall within a run of one class, which is slower to
        # search. It seldom matters: most columns lose without it, or win with enough on each side.
        min_leaf, gain, cut, gaps, n_slots, placed = 1, NO_CUT, 0, 0, 0, 0
        while True:
            if min_leaf == 1 or not category:
                merge = min_leaf == 1 and not least_weight and not category
                n_slots = placed = place(data, bench, site, rows, column, side, merge)
                varied = varied or _varies(bench.keys[side, : site.size])
                if not varied:
                    break
                tally(bench, site, work.weights, side, n_slots)
                if category:
                    n_slots = _order_levels(bench, work, site, side, n_slots)
            least = min_leaf, least_weight
            gain, cut, gaps = _best_cut(
                settings, bench, work, site, side, n_slots, least, best_merit
            )
            if gain == NO_CUT or min_leaf == settings.min_leaf:
                break
            min_leaf = settings.min_leaf
            if _smaller_side(bench.slots[side, : site.size], cut, gaps) >= min_leaf:
                break
        merit = gain
        if category and n_slots - 1 > _FREE_LEVELS:
            merit -= _chance_gain(settings, bench, site, work.weights, n_slots - 1)
        if merit > best_merit:
            routes = _write_routes(data, bench, work, draft, column, placed, cut) if category else 0
            best, best_merit = _Split(gain, column, side, cut, gaps, routes), merit
            side = 1 - side
    return best


@kernel(**INLINED)
def _varies(keys: Array) -> bool:
    last = len(keys) - 1
    while last and keys[unsigned(last)] == keys[0]:
        last -= 1
    return last > 0


@kernel(**INLINED)
def _best_cut(
    settings: Settings,
    bench: Bench,
    work: _Work,
    site: Site,
    side: int,
    n_slots: int,
    least: tuple[int, float],
    to_beat: float,
) -> tuple[float, int, int]:
    """Return the gain and slot of a tallied column's best cut, if over `to_beat`, and `gaps`.

    Each side must have the `least` rows and weight.
    """
    has_missing, slots, (min_leaf, least_weight) = False, bench.slots[side], least
    for present in range(site.classes):
        has_missing |= bench.table[present * n_slots] > 0
    if min_leaf > 1:
        for slot in range(n_slots):
            work.sizes[slot] = 0
        for i in range(site.size):
            work.sizes[slots[i]] += np.uint32(1)
    best, cut, gaps = to_beat, 0, _NONE_MISSING
    # Starting from slot 1 leaves the missing values on the right.
    for first in range(1 + has_missing):
        start, stop = first, n_slots - 1
        if min_leaf > 1:
            start, stop = _allowed_cuts(work.sizes, first, n_slots, min_leaf)
        if site.classes == 2 and not settings.entropy and not least_weight:
            gain = best_of_two_classes(bench, site, n_slots, first, start, stop)
        else:
            spare = start, start if least_weight else stop - 1
            weight = rate_cuts(bench, site, n_slots, first, flag(False), settings.entropy, spare)
            gain = best_rated(bench, site, start, stop, weight, least_weight)
        if gain > best:
            best, cut = gain, first_cut_with(bench, start, gain)
            gaps = first if has_missing else _NONE_MISSING
    return (best if best > to_beat else NO_CUT), cut, gaps


@kernel(**INLINED)
def _smaller_side(slots: Array, cut: int, gaps: int) -> Any:
    lowest, left = np.uint32(gaps == _MISSING_RIGHT), np.int32(0)
    for i in range(len(slots)):
        left = np.int32(left + (np.uint32(slots[i] - lowest) <= np.uint32(cut - lowest)))
    return min(left, len(slots) - left)


@kernel(**INLINED)
def _allowed_cuts(sizes: Array, first: int, n_slots: int, min_leaf: int) -> tuple[int, int]:
    """Return the range of cuts that leave `min_leaf` rows on each side."""
    start, left = first, signed(sizes[first]) if first < n_slots else 0
    while left < min_leaf and start < n_slots - 1:
        start += 1
        left += sizes[start]
    stop, right = n_slots, signed(sizes[0]) * first
    while right < min_leaf and stop > start:
        stop -= 1
        right += sizes[stop]
    return start, min(stop, n_slots - 1)


@kernel(**INNER)
def _chance_gain(settings: Settings, bench: Bench, site: Site, weights: Floats, levels: int) -> Any:
    """Return how much more a category of pure noise is expected to gain than a number would.

    Each level adds a degree of freedom to a chi-squared. Without this handicap, a column such as a
    diagnosis code wins nearly every split that it is drawn for, and the forest learns its noise.
    """
    squares = 0.0
    for i in range(site.size):
        squares += weights[i] * weights[i]
    freedom = 0.5 / np.log(2)
    if not settings.entropy:
        freedom = 0.0
        for total in bench.totals[: site.classes]:
            freedom += total * (site.weight - total) / site.weight**2 / (site.classes - 1)
    return (levels - _FREE_LEVELS) * freedom * squares / site.weight


@kernel(**INNER)
def _order_levels(bench: Bench, work: _Work, site: Site, side: int, n_slots: int) -> int:
    """Tally a category again with its levels in order of one class's rate; count the new slots.

    With two classes, the best set of levels is a cut in that order. With more, the class is drawn.
    """
    name_slots(bench, site.size, side, n_slots)
    order, rates, levels = work.level_order, bench.gains, 0
    target = random_below(bench.state, site.classes)
    for slot in range(1, n_slots):
        if bench.slot_keys[slot]:
            weight = 0.0
            for present in range(site.classes):
                weight += bench.table[present * n_slots + slot]
            rates[slot] = bench.table[target * n_slots + slot] / weight
            order[levels] = slot
            levels += 1
    stride = levels
    while stride > 1:  # Shell sort.
        stride = max(1, stride * 5 // 11)
        for i in range(stride, levels):
            moved, j = order[i], i
            while j >= stride and rates[order[j - stride]] > rates[moved]:
                order[j] = order[j - stride]
                j -= stride
            order[j] = moved
    work.level_place[0] = 0
    for position in range(levels):
        work.level_place[order[position]] = position + 1
    slots = bench.slots[side]
    for i in range(site.size):
        slots[i] = work.level_place[slots[i]]
    tally(bench, site, work.weights, side, levels + 1)
    return levels + 1


@kernel(**INNER)
def _write_routes(
    data: Ranked, bench: Bench, work: _Work, draft: Draft, column: int, n_slots: int, cut: int
) -> int:
    """Write the routes of the category just ordered into the draft's free room; -1 if too many."""
    free, written = draft.routes[draft.used[1] :], 0
    for slot in range(1, n_slots):
        if bench.slot_keys[slot]:
            if written == len(free):
                return -1
            free[written, 0] = data.distinct[column, bench.slot_keys[slot]]
            free[written, 1] = work.level_place[slot] > cut
            written += 1
    return written


@kernel(**INLINED)
def _divide(
    data: Ranked, bench: Bench, work: _Work, draft: Draft, node: int, split: _Split, rows: Array
) -> Any:
    """Record a split and move its left rows to the front, keeping their order; count them."""
    threshold = np.nan
    if not data.is_category[split.column]:
        low, high = straddle(bench, len(rows), split.side, split.cut)
        threshold = midpoint(data, split.column, low, high)
    first = branch_out(draft, node, split.column, threshold, signed(2), split.routes)
    draft.gain[node] = split.gain
    draft.share[first] = (
        np.nan if split.gaps == _NONE_MISSING else 1.0 * (split.gaps == _MISSING_LEFT)
    )

    slots, spare = bench.slots[split.side], work.spare
    # If the missing values go right, slot 0 wraps round to the largest number.
    lowest = unsigned(split.gaps == _MISSING_RIGHT)
    width, left = unsigned(split.cut) - lowest, unsigned(0)
    for i in range(unsigned(len(rows))):
        rows[left] = spare[i - left] = rows[i]
        left += unsigned(slots[i] - lowest <= width)
    right = rows[signed(left) :]
    for i in range(len(right)):
        right[i] = spare[i]
    return signed(left)


@kernel(**INNER)
def _share_by_weight(draft: Draft) -> None:
    """Complete the shares, which `_divide` leaves as NaN for a split that saw no missing value."""
    for left in range(1, draft.used[0], 2):
        if np.isnan(draft.share[left]):
            weight = other = 0.0
            for label in range(draft.counts.shape[1]):
                weight += draft.counts[left, label]
                other += draft.counts[left + 1, label]
            draft.share[left] = weight / (weight + other)
        draft.share[left + 1] = 1 - draft.share[left]


@kernel(**INNER)
def _keep_best_splits(draft: Draft, splits: int) -> None:
    """Cut a grown tree back to the one that growing the best split first would give."""
    frontier, size = draft.queue, 1
    frontier[0] = 0
    for _ in range(splits):
        best = 0
        for i in range(size):
            if draft.gain[frontier[i]] > draft.gain[frontier[best]]:
                best = i
        first = draft.child[frontier[best]]
        size -= 1
        frontier[best] = frontier[size]
        for child in range(first, first + 2):
            if draft.column[child] != LEAF:
                frontier[size] = child
                size += 1
    for i in range(size):
        draft.column[frontier[i]] = LEAF
