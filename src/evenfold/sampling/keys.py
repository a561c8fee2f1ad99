"""Keys made from what a row holds, which settle ties without regard to its position."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from evenfold._core.kernel import kernel
from evenfold._core.typing import Floats, Ints

Keys: TypeAlias = NDArray[np.uint64]


def tie_keys(values: Floats, y: Ints, low: Floats, high: Floats) -> Keys:
    """Give each row a key of its own that looks random.

    The keys are the same in any row order and for any spelling of the classes, and for whole
    numbers in any units. Identical rows get different keys, so that among twins each class comes
    first as often as its share says.
    """
    content = _hash_rows(values, low, np.where(high > low, high - low, 1.0))
    # A class is known by the rows in it, not by its label.
    signatures = np.zeros(y.max() + 1, dtype=np.uint64)
    np.add.at(signatures, y, content)
    labelled = combine(content, signatures[y])
    return combine(labelled, find_repeats(labelled)[1])


def fingerprints(values: Floats) -> Keys:
    """Return keys that are equal for identical rows only."""
    return _hash_rows(values, np.zeros(values.shape[1]), np.ones(values.shape[1]))


def combine(keys: Keys, numbers: Keys | Ints) -> Keys:
    """Return a key for each pair of a key and a number."""
    combined = keys.copy()
    _stir_all(combined, numbers.view(np.uint64))
    return combined


def find_repeats(keys: Keys) -> tuple[Ints, Ints]:
    """Return, for each key, where it first occurs and how many times it has occurred before."""
    first, turn = np.empty(len(keys), dtype=np.int64), np.zeros(len(keys), dtype=np.int64)
    _find_repeats(keys, np.full(2 << len(keys).bit_length(), -1), first, turn)
    return first, turn


def _hash_rows(values: Floats, low: Floats, span: Floats) -> Keys:
    keys, scratch = np.empty(len(values), dtype=np.uint64), np.empty(values.shape[1])
    _hash(values, low, span, scratch, scratch.view(np.uint64), keys)
    return keys


@kernel
def _stir(key: np.uint64, number: np.uint64) -> np.uint64:
    # SplitMix64's step and finaliser.
    key = key * np.uint64(0x9E3779B97F4A7C15) + number + np.uint64(1)
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return key ^ (key >> np.uint64(31))


@kernel
def _stir_all(keys: Keys, numbers: Keys) -> None:
    for i in range(len(keys)):
        keys[i] = _stir(keys[i], numbers[i])


@kernel
def _hash(values: Floats, low: Floats, span: Floats, row: Floats, bits: Keys, keys: Keys) -> None:
    for i in range(len(values)):
        for j in range(len(row)):
            cell = (values[i, j] - low[j]) / span[j] + 0.0  # Adding 0 turns -0.0 into 0.0.
            row[j] = cell if cell == cell else np.inf
        key = np.uint64(0)
        for j in range(len(row)):
            key += _stir(np.uint64(j), bits[j])
        keys[i] = key


@kernel
def _find_repeats(keys: Keys, latest: Ints, first: Ints, turn: Ints) -> None:
    mask = len(latest) - 1
    for i in range(len(keys)):
        slot = np.int64(keys[i] >> np.uint64(24)) & mask
        while latest[slot] >= 0 and keys[latest[slot]] != keys[i]:
            slot = (slot + 1) & mask
        before = latest[slot]
        first[i] = i if before < 0 else first[before]
        turn[i] = 0 if before < 0 else turn[before] + 1
        latest[slot] = i
