"""Dealing rows into folds, and the fits that nested cross-validation needs.

Each fold's calibration and threshold are learned from inner predictions, made by models that saw
neither that fold nor the rows that they predict. The outer folds serve as the inner ones, so the
model fitted without folds 1 and 2 works for both: five folds take 15 fits rather than 25.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from evenfold._core.typing import Array, Bools, Ints
from evenfold.errors import EvenfoldError
from evenfold.study.options import MOST_FOLDS

_INNER_FOLDS = 4


class Split(NamedTuple):
    """One fit: the parts of one repeat that it leaves out, and so predicts."""

    repeat: int
    held_out: tuple[int, ...]


@dataclass(frozen=True)
class Folds:
    """Each row's part in each repeat. A fold is `width` consecutive parts."""

    parts: Ints
    count: int
    width: int = 1

    @classmethod
    def deal(cls, y: Ints, unit: Ints, count: int, repeats: int, seed: int) -> "Folds":
        """Make stratified folds that keep the rows of each unit (numbered from 0) together."""
        if (units := unit.max() + 1) < count:
            raise EvenfoldError(
                f"{count} folds need as many patients, but there are {units}. Lower --folds."
            )
        rng = np.random.default_rng([seed, count])
        return cls._of([_deal(y, unit, count, rng) for _ in range(repeats)], y, unit, seed)

    @classmethod
    def given(cls, labels: Array, y: Ints, unit: Ints, seed: int) -> "Folds":
        """Take each row's fold from the user."""
        fold, names = pd.factorize(labels, sort=True)
        if fold.min() < 0 or not 2 <= len(names) <= MOST_FOLDS:
            raise EvenfoldError(f"Every row needs a fold, and there must be 2 to {MOST_FOLDS}.")
        if pd.Series(fold).groupby(unit).nunique().max() > 1:
            raise EvenfoldError("The folds given put one patient's rows in different folds.")
        return cls._of([fold.astype(np.int64)], y, unit, seed)

    @classmethod
    def _of(cls, folds: list[Ints], y: Ints, unit: Ints, seed: int) -> "Folds":
        count = int(folds[0].max()) + 1
        # Two or three folds are too few to serve as inner folds, so they are cut finer.
        width = {2: 4, 3: 2}.get(count, 1)
        parts = np.array(folds) * width
        for repeat, fold in np.ndindex(len(folds), count * (width > 1)):
            rows = folds[repeat] == fold
            rng = np.random.default_rng([seed, repeat, fold])
            parts[repeat, rows] += _deal(y[rows], pd.factorize(unit[rows])[0], width, rng)
        return cls(parts, count, width)

    @property
    def repeats(self) -> int:
        """The number of times that every row is predicted."""
        return len(self.parts)

    @property
    def labels(self) -> Ints:
        """Each row's fold in each repeat."""
        return self.parts // self.width

    def outer(self) -> Iterator[Split]:
        """Yield the split that predicts each fold."""
        for repeat, fold in np.ndindex(self.repeats, self.count):
            yield Split(repeat, tuple(range(fold * self.width, (fold + 1) * self.width)))

    def inner(self, outer: Split) -> list[Split]:
        """Return the splits that between them predict an outer split's training rows."""
        others = [p for p in range(self.count * self.width) if p not in outer.held_out]
        groups = (others[start::_INNER_FOLDS] for start in range(min(_INNER_FOLDS, len(others))))
        return [Split(outer.repeat, tuple(sorted([*outer.held_out, *group]))) for group in groups]

    def nested(self) -> list[Split]:
        """Return every outer and inner split, once."""
        outer = list(self.outer())
        return list(dict.fromkeys([*outer, *(s for split in outer for s in self.inner(split))]))

    def rows(self, split: Split) -> Bools:
        """Tell which rows a split leaves out."""
        left_out = np.zeros(self.count * self.width, dtype=bool)
        left_out[list(split.held_out)] = True
        return np.asarray(left_out[self.parts[split.repeat]])


def _deal(y: Ints, unit: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Line the units up by their rarest class and their size, and deal them out like cards.

    A class with fewer rows than folds thus has each row in a different fold.
    """
    rarity = np.argsort(np.argsort(np.bincount(y), kind="stable"))[y]
    size = np.bincount(unit)
    rarest = np.full(len(size), rarity.max())
    np.minimum.at(rarest, unit, rarity)
    events = np.bincount(unit, weights=rarity == rarest[unit])
    line = np.lexsort((rng.permutation(len(size)), -size, -events, rarest))
    fold = np.empty(len(size), dtype=np.int64)
    fold[line] = np.arange(len(line)) % count
    return fold[unit]
