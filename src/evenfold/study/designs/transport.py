"""Designs whose test rows stand for another cohort: other sites, or later years.

A patient belongs where their first row does. Their rows elsewhere are in no part, so that no one is
on both sides of a split.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from evenfold._core.typing import Bools, Ints
from evenfold.study.designs.base import INNER_FOLDS, NO_PART, Design, Scheme, Split
from evenfold.study.designs.cross_validation import deal

_MOST_IN_A_GROUP = 0.22  # Of the rows, in small sites that share their inner fits.


@dataclass(frozen=True)
class LeaveSiteOut(Design):
    """Each site is tested in turn. Every site is cut into the same number of parts."""

    column: str
    sites: tuple[str, ...]

    @classmethod
    def of(cls, site: pd.Series, strata: Ints, unit: Ints, seed: int) -> Self:
        """Make it from each row's site, as a categorical."""
        side = _where_first(site.cat.codes.to_numpy(np.int64), unit, np.arange(len(unit)))
        present = np.unique(side[side != NO_PART])
        side = np.where(side == NO_PART, NO_PART, np.searchsorted(present, side))
        names = tuple(map(str, site.cat.categories[present]))
        return cls(_cut(side, strata, unit, seed), unit, str(site.name), names)

    def outer(self) -> list[Split]:
        """Return the split that predicts each site from all the others."""
        sites = range(len(self.sites))
        return [Split(0, _parts([s for s in sites if s != site]), _parts([site])) for site in sites]

    def inner(self, outer: Split) -> list[Split]:
        """Return splits that learn from none of the outer site's group, and so serve them all."""
        group = _parts(next(own for own in self._groups if outer.test[0] // INNER_FOLDS in own))
        others = tuple(part for part in outer.train if part not in group)
        return super().inner(Split(outer.repeat, others, group))

    def _inner_folds(self, outer: Split) -> list[tuple[int, ...]]:
        """Where all the sites are small, take the other groups, so that one fit serves two."""
        is_small = self._sizes.max() <= _MOST_IN_A_GROUP * self._sizes.sum() / 2
        if not is_small:
            return super()._inner_folds(outer)
        return [parts for parts in map(_parts, self._groups) if parts != outer.test]

    @cached_property
    def _sizes(self) -> Ints:
        return np.bincount(self.parts[self.parts != NO_PART] // INNER_FOLDS)

    @cached_property
    def _groups(self) -> list[list[int]]:
        """Put each site, the largest first, in the first group that has room for it."""
        sizes = self._sizes
        groups, room = list[list[int]](), _MOST_IN_A_GROUP * sizes.sum()
        for site in np.argsort(-sizes, kind="stable").tolist():
            for group in groups:
                if sizes[[*group, site]].sum() <= room:
                    group.append(site)
                    break
            else:
                groups.append([site])
        return [sorted(group) for group in groups]

    @property
    def scheme(self) -> Scheme:
        """Its sites."""
        return Scheme("sites", len(self.sites), column=self.column)


@dataclass(frozen=True)
class LaterPeriod(Design):
    """A model of the earlier rows is tested on the later ones, and is the model that is kept."""

    column: str
    start: str

    @classmethod
    def of(
        cls, period: pd.Series, later: Bools, start: str, strata: Ints, unit: Ints, seed: int
    ) -> Self:
        """Make it from each row's period, and whether that is `start` or after."""
        side = np.where(period.isna(), NO_PART, later)
        side = _where_first(side, unit, np.argsort(later, kind="stable"))
        return cls(_cut(side, strata, unit, seed), unit, str(period.name), start)

    def outer(self) -> list[Split]:
        """Return the one split."""
        return [Split(0, _parts([0]), _parts([1]))]

    def development(self) -> Split:
        """Return that split: the final model learns from its training rows alone."""
        return self.outer()[0]

    @property
    def scheme(self) -> Scheme:
        """Its period."""
        return Scheme("period", column=self.column, start=self.start)


def _parts(sides: list[int]) -> tuple[int, ...]:
    return tuple(side * INNER_FOLDS + part for side in sides for part in range(INNER_FOLDS))


def _where_first(side: Ints, unit: Ints, order: Ints) -> Ints:
    """Keep each row's side only if it is that of its unit's first placed row, in some order."""
    placed = order[side[order] != NO_PART]
    home = np.full(unit.max() + 1, NO_PART)
    units, first = np.unique(unit[placed], return_index=True)
    home[units] = side[placed[first]]
    return np.where(side == home[unit], side, NO_PART)


def _cut(side: Ints, strata: Ints, unit: Ints, seed: int) -> Ints:
    """Deal each side into parts on its own, so that no side's outcomes bear on another's parts."""
    parts = np.full(len(side), NO_PART)
    for number in np.unique(side[side != NO_PART]).tolist():
        rows, rng = side == number, np.random.default_rng([seed, number])
        own = deal(strata[rows], pd.factorize(unit[rows])[0], INNER_FOLDS, rng)
        parts[rows] = number * INNER_FOLDS + (own + number) % INNER_FOLDS
    return parts[None]
