"""Notices that do not stop a study: duplicate rows, codes for missing values, sample size."""

import math

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from evenfold._core.schema import Column, Kind, Schema
from evenfold._core.typing import Floats, Ints
from evenfold.errors import Notice, remedy
from evenfold.model.encoding import MOST_LEVELS

_SENTINELS = (-9999, -999, -99, -9, -1, 77, 88, 99, 777, 888, 999, 7777, 8888, 9999, 99999)
_LARGEST_UNIT = 0.05  # A larger share of the rows, held together, would unbalance the folds.


def join_duplicates(values: Floats, unit: Ints) -> tuple[Ints, Notice | None]:
    """Merge the units of identical rows, if there are more of them than chance explains."""
    pattern, repeats = _patterns(values, unit)
    if not repeats:
        return unit, None
    # With each column shuffled on its own, rows coincide by chance alone. Correlated columns
    # coincide more often than that, hence the margin.
    by_chance = _patterns(np.random.default_rng(0).permuted(values, axis=0), unit)[1]
    if repeats <= 2 * by_chance + 3 * math.sqrt(by_chance):
        return unit, None
    units = unit.max() + 1
    links = coo_array((np.ones(len(unit)), (unit, units + pattern)), shape=(units + len(unit),) * 2)
    joined = pd.factorize(connected_components(links, directed=False)[1][unit])[0].astype(np.int64)
    if np.bincount(joined).max() > max(4 * _LARGEST_UNIT * len(unit), int(np.bincount(unit).max())):
        return unit, None
    message = (
        f"{repeats:,} rows repeat another in every predictor, where chance explains about "
        f"{by_chance:,}. Identical rows were kept in one fold, so that none is tested on its twin."
    )
    return joined, Notice("duplicate_rows", message)


def _patterns(values: Floats, unit: Ints) -> tuple[Ints, int]:
    """Give identical rows one number, and count those that repeat a row of another unit."""
    pattern = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(values), index=False))[0]
    # A very common row, such as "nothing abnormal", is no accident of data entry.
    common = np.bincount(pattern)[pattern] > max(_LARGEST_UNIT * len(pattern), 10)
    pattern = pd.factorize(np.where(common, -1 - np.arange(len(pattern)), pattern))[0]
    return pattern, len(pd.unique(pattern * len(unit) + unit)) - (pattern.max() + 1)


def missing_code(column: Column, values: Floats) -> Notice | None:
    """Notice a 0 or a 999 that lies apart from the rest of a measurement."""
    if column.kind in (Kind.CATEGORY, Kind.FLAG):
        return None
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < 4:
        return None
    for code, rest in ((distinct[0], distinct[1:]), (distinct[-1], distinct[-2::-1])):
        gap = abs(code - rest[0])
        if code == 0 and len(rest) >= 15 and rest[0] > 0:
            # A measurement thins out before it stops. A rate piles up on its smallest value.
            low, middle = np.percentile(values[values > 0], [5, 50]) - gap
            spacing = np.median(np.diff(rest[:10]))
            apart = gap > max(5 * spacing, 0.08 * (middle + gap)) and low > 0.15 * middle
        else:
            apart = code in _SENTINELS and (gap > np.ptp(rest) or code < 0 < rest.min() - 2)
        if apart:
            count = np.count_nonzero(values == code)
            message = (
                f"Column {column.name!r} is {code:g} in {count:,} "
                f"{'row' if count == 1 else 'rows'}, far from its other values."
            )
            blank = remedy("if that means missing", missing=f"{column.name}={code:g}")
            return Notice("missing_code", message, (column.name,), (f"{code:g}",), (blank,))
    return None


def sample_size(schema: Schema, y: Ints, units: int) -> Notice:
    """Compare the number of patients with the criteria of Riley et al. (BMJ 2020;368:m441)."""
    parameters = int(np.clip(schema.level_counts - 1, 1, MOST_LEVELS).sum())
    needed = max(riley_minimum(parameters, count / len(y)) for count in np.bincount(y))
    enough = units >= needed
    message = (
        f"Riley's criteria ask for at least {needed:,} patients for {parameters:,} predictor "
        f"parameters and this outcome, and there are {units:,}. "
        + ("That is enough for a regression." if enough else "Expect an unstable model.")
    )
    return Notice("sample_size" if enough else "small_sample", message)


def riley_minimum(parameters: int, prevalence: float, explained: float = 0.15) -> int:
    """Return the patients needed if a model reaches `explained` of the largest Cox-Snell R².

    The three criteria are the overall risk to within 0.05, shrinkage of at most 10%, and optimism
    of at most 0.05 in Nagelkerke's R².
    """
    largest = 1 - (prevalence**prevalence * (1 - prevalence) ** (1 - prevalence)) ** 2
    r_squared = explained * largest
    shrinkage = max(0.9, r_squared / (r_squared + 0.05 * largest))
    for_shrinkage = parameters / ((shrinkage - 1) * math.log(1 - r_squared / shrinkage))
    return math.ceil(max(for_shrinkage, (1.96 / 0.05) ** 2 * prevalence * (1 - prevalence)))
