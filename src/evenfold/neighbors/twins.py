"""Merge identical rows, so that each is searched once."""

from typing import NamedTuple

import numpy as np

from evenfold._core.kernel import BORROWING, kernel
from evenfold._core.typing import Array, Floats, Ints

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_LAST_KEY = ~np.zeros(1, np.uint64)


class Members(NamedTuple):
    """Point p stands for `rows[starts[p] : starts[p + 1]]`, in order of key and then of index."""

    starts: Ints
    rows: Ints
    keys: Array


def distinct(X: Floats) -> tuple[Floats, Ints]:
    """Return the distinct points, and the point of each row."""
    slots = np.full(1 << (2 * len(X)).bit_length(), -1, np.int64)
    firsts, points = np.empty(len(X), np.int64), np.empty(len(X), np.int64)
    count = _number(X, X.view(np.uint64), slots, firsts, points)
    return X if count == len(X) else X.take(firsts[:count], axis=0), points


def list_members(points: Ints, keys: Array) -> Members:
    """Group the rows by their point."""
    sizes, rows = np.bincount(points), np.empty_like(points)
    if len(sizes) == len(points):
        starts = np.arange(len(points) + 1, dtype=np.int64)
        rows[points] = starts[:-1]
        return Members(starts, rows, with_last_key(keys))
    starts = np.concatenate(([0], sizes.cumsum()))
    shared = sizes[points] > 1
    twins = np.flatnonzero(shared)
    order = np.concatenate((np.flatnonzero(~shared), twins[keys[twins].argsort(kind="stable")]))
    _deal(order, points, starts.copy(), rows)
    return Members(starts, rows, with_last_key(keys))


def with_last_key(keys: Array) -> Array:
    """Add the key of a heap's empty places, which loses every tie."""
    return np.concatenate((keys, _LAST_KEY))


@kernel(**BORROWING)
def _number(X: Floats, bits: Array, slots: Ints, firsts: Ints, points: Ints) -> int:
    count = 0
    for row in range(len(bits)):
        digest = _MIXER
        for column in range(bits.shape[1]):
            digest ^= bits[row, column] * np.uint64(X[row, column] != 0)  # -0.0 equals 0.0.
            digest = (digest ^ digest >> _HALF) * _MIXER
        slot = np.int64((digest ^ digest >> _HALF) * _MIXER >> _HALF)
        while True:
            slot = (slot + 1) & (len(slots) - 1)
            if slots[slot] < 0:
                slots[slot], firsts[count] = count, row
                count += 1
                break
            first, column = firsts[slots[slot]], 0
            while column < bits.shape[1] and X[row, column] == X[first, column]:
                column += 1
            if column == bits.shape[1]:
                break
        points[row] = slots[slot]
    return count


@kernel(**BORROWING)
def _deal(order: Ints, points: Ints, free: Ints, rows: Ints) -> None:
    for row in order:
        rows[free[points[row]]] = row
        free[points[row]] += 1
