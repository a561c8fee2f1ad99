"""What every design has: explicit training and test rows, and the fits that they need.

Each fold's calibration and threshold are learned from inner predictions of its training rows, made
by models that saw neither its test rows nor the rows that they predict. In cross-validation the
model fitted without folds 1 and 2 does that for both, so five folds take 15 fits rather than 25.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evenfold._core.typing import Bools, Ints

INNER_FOLDS = 4
NO_PART = -1


class Split(NamedTuple):
    """One fit: the parts of one repeat that it learns from, and those that it predicts."""

    repeat: int
    train: tuple[int, ...]
    test: tuple[int, ...]


class Tested(NamedTuple):
    """The long form of a design's predictions: each entry's row, repeat and outer split."""

    row: Ints
    repeat: Ints
    fold: Ints


@dataclass(frozen=True)
class Scheme:
    """A design without its rows, as a record keeps it.

    Attributes
    ----------
    kind : str
        "random folds", "given folds", "sites" or "period".
    count, repeats : int
        The number of folds or sites, and how often they were made.
    column, start : str
        The column of sites or periods, and where the later period starts.
    """

    kind: str
    count: int = 1
    repeats: int = 1
    column: str = ""
    start: str = ""

    @property
    def validation(self) -> str:
        """The kind of validation that it is."""
        return {"sites": "internal-external", "period": "temporal"}.get(self.kind, "internal")

    @property
    def is_external(self) -> bool:
        """Whether test rows stand for another cohort, so that no choice may depend on them."""
        return self.validation != "internal"


@dataclass(frozen=True)
class Design(ABC):
    """Rows cut into parts, of which splits are made.

    Attributes
    ----------
    parts : array
        Each row's part, in each repeat. A row in `NO_PART` is neither learned from nor tested.
    unit : array
        Numbers the rows that are never separated, by a split or by a bootstrap draw.
    """

    parts: Ints
    unit: Ints

    @abstractmethod
    def outer(self) -> list[Split]:
        """Return the splits whose predictions are scored, in the order of the repeats."""

    @property
    @abstractmethod
    def scheme(self) -> Scheme:
        """What kind of design it is."""

    @property
    def external(self) -> bool:
        """Whether its scheme is."""
        return self.scheme.is_external

    def development(self) -> Split | None:
        """Return the split whose training rows are the final model's, or None if all rows are."""
        return None

    def whole(self) -> Split | None:
        """Return a split that learns from every row and predicts none, if the final model does."""
        parts = np.unique(self.parts[0])
        is_all = self.development() is None and NO_PART not in parts
        return Split(0, tuple(parts.tolist()), ()) if is_all else None

    @property
    def repeats(self) -> int:
        """How often each tested row is predicted."""
        return len(self.parts)

    def inner(self, outer: Split) -> list[Split]:
        """Return the splits that between them predict an outer split's training rows."""
        return [
            Split(
                outer.repeat,
                tuple(part for part in outer.train if part not in group),
                tuple(sorted([*outer.test, *group])),
            )
            for group in self._inner_folds(outer)
        ]

    def _inner_folds(self, outer: Split) -> list[tuple[int, ...]]:
        count = min(INNER_FOLDS, len(outer.train))
        return [outer.train[start::count] for start in range(count)]

    def nested(self) -> list[Split]:
        """Return every outer and inner split, once."""
        outer = self.outer()
        return list(dict.fromkeys([*outer, *(s for split in outer for s in self.inner(split))]))

    def train(self, split: Split) -> Bools:
        """Tell which rows a split learns from."""
        return self._rows_in(split.repeat, split.train)

    def test(self, split: Split) -> Bools:
        """Tell which rows a split predicts."""
        return self._rows_in(split.repeat, split.test)

    def _rows_in(self, repeat: int, parts: tuple[int, ...]) -> Bools:
        highest = max([self.parts[repeat].max(), *parts])
        wanted = np.zeros(highest + 2, bool)  # The last is NO_PART's.
        wanted[list(parts)] = True
        return np.asarray(wanted[self.parts[repeat]])

    @cached_property
    def tested(self) -> Tested:
        """The test rows of the outer splits, one split after another."""
        outer = self.outer()
        rows = [np.flatnonzero(self.test(split)) for split in outer]
        fold = np.repeat(np.arange(len(outer)), [len(some) for some in rows])
        return Tested(np.concatenate(rows), np.array([s.repeat for s in outer])[fold], fold)
