"""The exact search for a column's best cut at a node, which every tree shares.

The node's rows are put into ordered *slots*, each class's weight is added up by slot, and one pass
over the slots rates every cut between them. Slot 0 holds the missing values.

Impurity is convex, so the best cut never lies between two rows of the same class. The rows of the
node's commonest class, its *bulk*, can therefore share a slot wherever no other row comes between
them. With a rare outcome, that leaves few slots.
"""

from typing import Any, NamedTuple

import numpy as np

from evenfold._core.kernel import INLINED, INNER, kernel
from evenfold._core.typing import Array, Floats, Ints
from evenfold.trees.lowlevel import count_bits, signed, unsigned
from evenfold.trees.ranks import Ranked

NO_CUT = -np.inf
_SIGN_BIT = -(2**31)
_LANES = 8
_TINY = 1e-300
GAIN_SLACK = 1e-7  # In bits for each unit of weight; far more than rounding moves a gain.
_NATS_IN_A_BIT = 0.693  # Rounded down, which keeps a bound on the safe side.
_WHOLE_XLOGX = np.arange(2.0**16) * np.log2(np.arange(2.0**16).clip(1))
_SMALL_XLOGX = _WHOLE_XLOGX[:2048]  # Compiled into the kernels, so kept short.


class Bench(NamedTuple):
    """One thread's working memory for the search."""

    state: Array  # Of the random numbers.
    columns: Ints  # In the order drawn.
    bounds: Ints  # Where each class that is present starts among the node's rows.
    totals: Floats  # The weight of each class that is present.
    keys: Array  # (2, rows): the rows' ranks, in the column being tried and in the best so far.
    slots: Array  # (2, rows): their slots, likewise.
    edges: Array  # A bit for each rank at which a slot starts.
    edges_before: Array  # The number of those bits in the earlier words.
    table: Floats  # Weight by class and slot, flattened.
    left: Floats  # The weight up to and including each slot.
    gains: Floats  # The fall in total impurity from cutting after each slot.
    slot_keys: Array  # The rank that each slot holds.
    whole_xlogx: Floats

    @classmethod
    def make(cls, data: Ranked, rows: int) -> "Bench":
        """Allocate for nodes of up to `rows` rows."""
        classes, words = len(data.class_end), int(data.n_distinct.max() + 1) // 64 + 1
        slots = 2 * rows + 4 * _LANES
        return cls(
            state=np.zeros(1, np.uint64),
            columns=np.arange(len(data.ranks)),
            bounds=np.zeros(classes + 1, np.int64),
            totals=np.empty(classes),
            keys=np.zeros((2, rows + _LANES), np.uint32),
            slots=np.zeros((2, rows + _LANES), np.uint32),
            edges=np.zeros(words, np.uint64),
            edges_before=np.empty(words, np.uint32),
            table=np.empty(classes * slots),
            left=np.empty(slots),
            gains=np.empty(slots),
            slot_keys=np.empty(slots, np.uint32),
            whole_xlogx=_WHOLE_XLOGX,
        )


class Site(NamedTuple):
    """What the search knows of a node."""

    size: int
    classes: int  # Those present.
    weight: float
    bulk_start: int
    bulk_stop: int


@kernel(**INLINED)
def xlogx(x: float) -> Any:
    """Return x log2(x), which is 0 for 0 and for the small negatives that rounding leaves."""
    whole = signed(min(x, len(_SMALL_XLOGX) - 1.0))
    if whole == x:
        return _SMALL_XLOGX[unsigned(max(whole, 0))]
    return x * np.log2(x) if x > 0 else 0.0


@kernel(fastmath={"reassoc"}, **INLINED)
def add_up(weights: Floats) -> float:
    """Return the sum, in whatever order is fastest."""
    total = 0.0
    for i in range(len(weights)):
        total += weights[i]
    return total


@kernel(**INLINED)
def survey(data: Ranked, bench: Bench, rows: Array, weights: Floats, counts: Floats) -> Site:
    """Find a node's classes, and write the weight of each into `counts`."""
    counts[:] = 0
    classes = start = bulk_start = bulk_stop = 0
    weight = 0.0
    while start < len(rows):
        label = data.labels[rows[unsigned(start)]]
        end, last, span = data.class_end[label], len(rows) - 1, 1
        if rows[unsigned(last)] >= end:
            last, span = start, len(rows) - start
        while span > 1:
            half = span >> 1
            last += half * (rows[unsigned(last + half)] < end)
            span -= half
        stop = last + 1
        counts[label] = bench.totals[classes] = add_up(weights[start:stop])
        weight += counts[label]
        if stop - start > bulk_stop - bulk_start:
            bulk_start, bulk_stop = start, stop
        classes += 1
        bench.bounds[classes] = start = stop
    return Site(len(rows), classes, weight, bulk_start, bulk_stop)


@kernel(**INLINED)
def place(
    data: Ranked, bench: Bench, site: Site, rows: Array, column: int, side: int, merge: bool
) -> Any:
    """Fill one `side` of the bench's keys and slots, and return the number of slots.

    Unless `merge` is set, no slot holds two values. Some slots may stay empty.
    """
    ranks, keys, slots = data.ranks[column], bench.keys[side], bench.slots[side]
    size, distinct = len(rows), data.n_distinct[column]
    skipped = (site.bulk_stop - site.bulk_start) * merge
    marking = size - skipped
    if distinct <= size // 2 + marking + _LANES:
        for i in range(size):
            keys[i] = slots[i] = ranks[rows[i]]
        return distinct + 1
    for i in range(size):
        keys[i] = ranks[rows[i]]
    words = (distinct + 1) // 64 + 1
    if marking * (size + 2 * _LANES) < 5 * words + 20 * size:
        _place_by_comparing(keys, slots, site, skipped, merge)
        return 2 + marking * (1 + merge)
    return _place_by_bits(bench, words, keys, slots, site, skipped, merge)


@kernel(**INLINED)
def _place_by_comparing(keys: Array, slots: Array, site: Site, skipped: int, merge: bool) -> None:
    """Count the edges at or below each row. That is quadratic, but runs in vector registers."""
    padded = (site.size + _LANES - 1) & -_LANES
    for i in range(padded):
        slots[i] = keys[i] > 0
    for turn in range(site.size - skipped):
        key = keys[unsigned(turn + skipped * (turn >= site.bulk_start))]
        edge, next_edge = np.int32(max(key, 1)), np.int32(key + 1 if merge else 0x7FFFFFFF)
        for i in range(padded):
            slots[i] += (np.int32(keys[i]) >= edge) + (np.int32(keys[i]) >= next_edge)


@kernel(**INLINED)
def _place_by_bits(
    bench: Bench, words: int, keys: Array, slots: Array, site: Site, skipped: int, merge: bool
) -> Any:
    """Mark the edges in a bit set; a row's slot is the number of bits up to its rank."""
    edges, before = bench.edges, bench.edges_before
    one, six, low = unsigned(1), unsigned(6), unsigned(63)
    for turn in range(site.size - skipped):
        key = unsigned(keys[unsigned(turn + skipped * (turn >= site.bulk_start))])
        edges[key >> six] |= one << (key & low)
        if merge:
            edges[(key + one) >> six] |= one << ((key + one) & low)
    edges[0] = edges[0] & ~one | unsigned(2)
    found = unsigned(0)
    for word in range(words):
        before[word] = found
        found += count_bits(edges[word])
    for i in range(site.size):
        key = unsigned(keys[i])
        slots[i] = before[key >> six] + count_bits(edges[key >> six] << (~key & low))
    for word in range(words):
        edges[word] = 0
    return signed(found) + 1


@kernel(**INLINED)
def tally(bench: Bench, site: Site, weights: Floats, side: int, n_slots: int) -> None:
    """Add up the weight of each class in each slot."""
    table, slots = bench.table, bench.slots[side]
    for cell in range(site.classes * n_slots):
        table[cell] = 0
    for present in range(site.classes):
        cells = table[present * n_slots :]
        start, stop = bench.bounds[present], bench.bounds[present + 1]
        if stop - start > 4 * n_slots + 16:
            start += _tally_in_fours(
                cells[:n_slots], bench.gains, slots[start:stop], weights[start:]
            )
        for i in range(unsigned(start), unsigned(stop)):
            cells[slots[i]] += weights[i]


@kernel(**INLINED)
def _tally_in_fours(cells: Floats, parts: Floats, slots: Array, weights: Floats) -> int:
    """Tally into four sums for each slot, so that a row need not wait for the one before it.

    Return the number of rows taken.
    """
    for part in range(4 * len(cells)):
        parts[part] = 0
    for four in range(len(slots) // 4):
        for lane in range(4):
            i = unsigned(4 * four + lane)
            parts[unsigned(4 * slots[i] + lane)] += weights[i]
    for slot in range(len(cells)):
        at = 4 * slot
        cells[slot] = (parts[at] + parts[at + 1]) + (parts[at + 2] + parts[at + 3])
    return len(slots) & -4


@kernel(**INNER)
def name_slots(bench: Bench, size: int, side: int, n_slots: int) -> None:
    """Fill `slot_keys`, with 0 for an empty slot. The slots must not be merged."""
    bench.slot_keys[:n_slots] = 0
    for i in range(size):
        bench.slot_keys[bench.slots[side, i]] = bench.keys[side, i]


@kernel(**INLINED)
def rate_cuts(
    bench: Bench,
    site: Site,
    n_slots: int,
    first: int,
    drop_missing: bool,
    entropy: bool,
    spare: tuple[int, int],
) -> Any:
    """Fill `left` and `gains` for the slots from `first`, and return the weight being divided.

    With `first` 0 the missing values go left. With 1 they go right, or nowhere if `drop_missing` is
    set. Strictly between the two cuts of `spare`, one that falls within a run of one class cannot
    be the best, and may be given NO_CUT to spare its logarithms.
    """
    if entropy and site.classes == 2:
        return _rate_two_by_entropy(bench, n_slots, first, drop_missing, spare)
    left, gains = bench.left[first:n_slots], bench.gains[first:n_slots]
    count, weight = len(left), 0.0
    for slot in range(count):
        left[slot] = gains[slot] = 0
    for present in range(site.classes):
        weight += bench.totals[present] - drop_missing * bench.table[present * n_slots]
        cells, running = bench.table[present * n_slots + first :], 0.0
        for slot in range(count):
            running += cells[slot]
            left[slot] += running
    before = xlogx(weight) if entropy else 0.0
    for present in range(site.classes):
        total = bench.totals[present] - drop_missing * bench.table[present * n_slots]
        cells, running = bench.table[present * n_slots + first :], 0.0
        if entropy:
            before -= xlogx(total)
            term = xlogx(total)
            for slot in range(count):
                if cells[slot]:
                    running += cells[slot]
                    term = xlogx(running) + xlogx(total - running)
                gains[slot] += term
        else:
            rate = total / weight
            for slot in range(count):
                running += cells[slot]
                excess = running - left[slot] * rate
                gains[slot] += excess * excess
    if entropy:
        for slot in range(count):
            gains[slot] += before - xlogx(left[slot]) - xlogx(weight - left[slot])
    else:
        for slot in range(count):
            gains[slot] *= weight / (left[slot] * (weight - left[slot]))
    return weight


@kernel(**INLINED)
def _rate_two_by_entropy(
    bench: Bench, n_slots: int, first: int, drop_missing: bool, spare: tuple[int, int]
) -> Any:
    """Do the work of `rate_cuts` in one pass, for entropy and two classes."""
    ones, others = bench.table, bench.table[n_slots:]
    all_one = bench.totals[0] - drop_missing * ones[0]
    all_other = bench.totals[1] - drop_missing * others[0]
    before, one, other = _entropy(all_one, all_other), 0.0, 0.0
    whole = _can_look_up(bench, all_one, all_other)
    for slot in range(unsigned(first), unsigned(n_slots)):
        one += ones[slot]
        other += others[slot]
        if whole & _are_whole(one, other):
            after = _looked_up(bench, one, other, all_one, all_other)
        elif spare[0] < signed(slot) < spare[1] and _within_run(ones, others, signed(slot)):
            after = -NO_CUT
        else:
            after = _entropy(one, other) + _entropy(all_one - one, all_other - other)
        bench.left[slot], bench.gains[slot] = one + other, before - after
    return all_one + all_other


@kernel(**INLINED)
def best_of_two_by_entropy(bench: Bench, site: Site, n_slots: int, to_beat: float) -> Any:
    """Return the gain and slot of the best cut of the known values, for entropy and two classes.

    If no cut gains `to_beat`, the one returned may not be the best. Two bounds rule out most cuts
    without a logarithm. In nats, a gain is at most the cut's chi-squared statistic. By Taylor's
    theorem it is also at most half of that statistic, taken with the least of the class's variances
    in the node and on the two sides.
    """
    ones, others = bench.table, bench.table[n_slots:]
    all_one, all_other = bench.totals[0] - ones[0], bench.totals[1] - others[0]
    weight, least = all_one + all_other, rounding_error(site)
    before, whole = _entropy(all_one, all_other), _can_look_up(bench, all_one, all_other)
    share_one, share_other = all_one / weight, all_other / weight
    variance, slack = share_one * share_other, GAIN_SLACK * site.weight
    scale = _NATS_IN_A_BIT * variance / weight
    bar = max(to_beat - slack, 0.0) * scale
    best, cut, one, other = NO_CUT, n_slots - 1, 0.0, 0.0
    for slot in range(unsigned(1), unsigned(n_slots - 1)):
        one += ones[slot]
        other += others[slot]
        left, excess = one + other, one * share_other - other * share_one
        right = weight - left
        if excess * excess < bar * left * right or min(left, right) <= least:
            continue
        on_left, on_right = one * other / left**2, (all_one - one) * (all_other - other) / right**2
        if excess * excess * variance < 2 * bar * left * right * min(variance, on_left, on_right):
            continue
        if whole & _are_whole(one, other):
            gain = before - _looked_up(bench, one, other, all_one, all_other)
        else:
            gain = before - (_entropy(one, other) + _entropy(all_one - one, all_other - other))
        if gain > best:
            best, cut, bar = gain, signed(slot), max(bar, (gain - slack) * scale)
    return best, cut


@kernel(**INLINED)
def _are_whole(one: float, other: float) -> Any:
    return (signed(one) == one) & (signed(other) == other)


@kernel(**INLINED)
def _can_look_up(bench: Bench, all_one: float, all_other: float) -> Any:
    return all_one + all_other < len(bench.whole_xlogx) and _are_whole(all_one, all_other)


@kernel(**INLINED)
def _looked_up(bench: Bench, one: float, other: float, all_one: float, all_other: float) -> Any:
    """Return the entropy that a cut leaves, where all the weights are whole numbers."""
    known, a, b = bench.whole_xlogx, signed(one), signed(other)
    c, d = signed(all_one) - a, signed(all_other) - b
    left = known[unsigned(a + b)] - known[unsigned(a)] - known[unsigned(b)]
    return left + (known[unsigned(c + d)] - known[unsigned(c)] - known[unsigned(d)])


@kernel(**INLINED)
def _within_run(ones: Floats, others: Floats, slot: int) -> Any:
    """Whether a slot is empty, or it and the next hold the same one class."""
    one, other = ones[slot] > 0, others[slot] > 0
    same = (one == (ones[slot + 1] > 0)) & (other == (others[slot + 1] > 0))
    return (not (one | other)) | (same & (one != other))


@kernel(**INNER)
def _entropy(one: float, other: float) -> Any:
    return xlogx(one + other) - xlogx(one) - xlogx(other)


@kernel(**INLINED)
def rounding_error(site: Site) -> float:
    """Bound the weight that rounding can leave on a side that has no rows."""
    return site.weight * site.size * 4e-16


@kernel(**INLINED)
def best_rated(bench: Bench, site: Site, start: int, stop: int, weight: float, least: float) -> Any:
    """Return the best gain among the cuts in a range that leave over `least` on each side."""
    best, least = NO_CUT, max(least, rounding_error(site))
    for slot in range(unsigned(start), unsigned(stop)):
        left = bench.left[slot]
        gain = bench.gains[slot] if min(left, weight - left) > least else NO_CUT
        bench.gains[slot] = gain
        best = gain if gain > best else best
    return best


@kernel(**INLINED)
def best_of_two_classes(
    bench: Bench, site: Site, n_slots: int, first: int, start: int, stop: int
) -> Any:
    """Do the work of `rate_cuts` and `best_rated` in one pass, for Gini and two classes."""
    ones, others, weight = bench.table, bench.table[n_slots:], site.weight
    rate, least = bench.totals[0] / weight, rounding_error(site) * weight + _TINY
    best, one, other = NO_CUT, 0.0, 0.0
    for slot in range(unsigned(first), unsigned(start)):
        one += ones[slot]
        other += others[slot]
    for slot in range(unsigned(start), unsigned(stop)):
        one += ones[slot]
        other += others[slot]
        left = one + other
        excess, spread = one - left * rate, left * (weight - left)
        # The cap is -inf for a cut with an empty side, and inf otherwise: no branch to guess.
        gain, cap = 2 * weight * excess * excess / spread, np.copysign(np.inf, spread - least)
        bench.gains[slot] = gain = gain if gain < cap else cap
        best = best if best > gain else gain
    return best


@kernel(**INLINED)
def first_cut_with(bench: Bench, start: int, gain: float) -> int:
    """Return the slot of the best cut, given its gain."""
    while bench.gains[unsigned(start)] != gain:
        start += 1
    return start


@kernel(**INLINED)
def straddle(bench: Bench, size: int, side: int, cut: int) -> tuple[int, int]:
    """Return the ranks on either side of the cut after a slot, or 0 for a side that has none."""
    keys, slots = bench.keys[side], bench.slots[side]
    low = high = np.int32(0)
    for i in range(size):
        # The ranks above the cut get a sign bit, which makes this a plain loop to vectorise.
        key = np.int32(keys[i] | (cut - slots[i]) & _SIGN_BIT)
        low, high = max(low, key), min(high, key)
    return signed(low), signed(high) & ~_SIGN_BIT


@kernel(**INLINED)
def midpoint(data: Ranked, column: int, low: int, high: int) -> Any:
    """Return a threshold half way between two ranks, as `straddle` gives them."""
    if not low or not high:
        return np.inf if low else -np.inf
    below, above = data.distinct[column, low], data.distinct[column, high]
    middle = below / 2 + above / 2
    return middle if below <= middle < above else below
