"""A trace of the training rows, which shows an overlap in a cohort but not in a patient.

Each patient's predictors are hashed to a place in an array of random bits, and to a bit that is
written there, wrongly one time in eight. A training row then agrees with the array about 85% of the
time, and any other row 50%. One row's agreement so changes the odds that it was in training by a
factor of only 1.7, and its disagreement by 3.4, while a hundred rows leave no doubt.

References
----------
Warner (1965), Randomized response, Journal of the American Statistical Association 60:63-69.
"""

import math
from dataclasses import dataclass

import numpy as np

from evenfold._core.threads import spans
from evenfold._core.typing import Array, Floats, Ints

_BITS_PER_PATIENT = 8
_WRONG = 1 / 8
_SIGNAL = 0.7  # Agreements less disagreements for a training row, allowing for shared places.
_Z = 3.3  # Passed by chance one time in 2,000.
_BLOCK_CELLS = 100_000


@dataclass(frozen=True)
class Sketch:
    """The bits, 64 to a number, and the most `chance` that a new patient repeats a training row."""

    bits: Ints
    chance: float

    @classmethod
    def of(cls, values: Floats, patient: Ints) -> "Sketch":
        """Make it from encoded rows and their patients' numbers."""
        hashes, counts = np.unique(_one_for_each(values, patient), return_counts=True)
        # Seeded by all the rows: the same table gives the same bits, yet no one can undo the noise.
        rng = np.random.default_rng(int(np.bitwise_xor.reduce(_mixed(hashes))))
        words = 1 << max(math.ceil(math.log2(counts.sum() * _BITS_PER_PATIENT / 64)), 4)
        bits = rng.integers(2, size=64 * words, dtype=np.uint8)
        # Values that several patients have are likely to recur in any cohort, and show nothing.
        place, bit = _place_and_bit(hashes[counts == 1], len(bits))
        bits[place] = bit ^ (rng.random(len(bit)) < _WRONG)
        # By Good and Turing, a new patient repeats a lone row with chance 2 x pairs / patients.
        pairs = np.count_nonzero(counts == 2)
        chance = 2 * (pairs + 2 * math.sqrt(pairs)) / counts.sum()
        packed = np.packbits(bits).view("<i8").astype(np.int64)
        return cls(packed, min(math.ceil(20 * chance) / 20, 1.0))

    def overlap(self, values: Floats, patient: Ints) -> float:
        """Estimate the share of some patients who were in training, or 0 if it could be none."""
        given = _one_for_each(values, patient)
        bits = np.unpackbits(self.bits.astype("<i8").view(np.uint8))
        place, bit = _place_and_bit(np.unique(given), len(bits))
        # Rows that share a place do not agree independently.
        votes = np.bincount(
            np.unique(place, return_inverse=True)[1], 2.0 * (bits[place] == bit) - 1
        )
        excess = votes.sum() - _SIGNAL * self.chance * len(given)
        if excess <= _Z * math.sqrt((votes**2).sum()):
            return 0.0
        return min(float(votes.sum() / (_SIGNAL * len(place))), 1.0)

    def would_show(self, values: Floats, patient: Ints) -> bool:
        """Whether enough of some patients are unlike the others for an overlap to be seen."""
        counts = np.unique(_one_for_each(values, patient), return_counts=True)[1]
        excess = _SIGNAL * (np.count_nonzero(counts == 1) - self.chance * counts.sum())
        return bool(excess > _Z * math.sqrt(len(counts)))


def _one_for_each(values: Floats, patient: Ints) -> Array:
    """Return the least hash of each patient's rows: a bit for every visit would add up to proof."""
    least = np.full(int(patient.max()) + 1, np.iinfo(np.uint64).max, dtype=np.uint64)
    salts = _mixed(np.arange(1, values.shape[1] + 1, dtype=np.uint64))
    for start, stop in spans(len(values), 1 + _BLOCK_CELLS // values.shape[1]):
        # In single precision, which is all that some file formats keep.
        with np.errstate(over="ignore"):
            block = values[start:stop].astype(np.float32, order="C") + np.float32(0)
        block[np.isnan(block)] = np.inf
        hashes = _mixed(block.view(np.uint32) ^ salts).sum(axis=1, dtype=np.uint64)
        np.minimum.at(least, patient[start:stop], hashes)
    return _mixed(least)


def _place_and_bit(hashes: Array, size: int) -> tuple[Ints, Array]:
    place = (hashes >> np.uint64(1)) % np.uint64(size)
    return place.astype(np.int64), (hashes & np.uint64(1)).astype(np.uint8)


def _mixed(x: Array) -> Array:
    """Scramble 64-bit numbers, as SplitMix64 does its state."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(x ^ (x >> np.uint64(31)))
