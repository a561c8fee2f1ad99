"""The schema of the predictors, which holds nothing that fewer than five patients have."""

import numpy as np

from evenfold._core.limits import FEWEST_PATIENTS_SHOWN
from evenfold._core.patients import count_patients, distinct_patients
from evenfold._core.schema import OTHER, Column, Kind, Schema, learn_category, number_kind
from evenfold._core.threads import slices, thread_map
from evenfold._core.typing import Bools, Floats, Ints
from evenfold.cohort.survey import Survey
from evenfold.errors import Notice, listed, remedy

# Most models give each level a column, so a table's levels are limited by time and by memory.
_MOST_LEVELS = 1000
_MOST_LEVEL_CELLS = 20_000_000
_LEVELS_ALWAYS_KEPT = 30
_MOST_VALUES_OF_A_CODE, _LARGEST_CODE = 12, 100
_BLOCK_ROWS = 8192


def learn_predictors(
    survey: Survey, names: list[str], categorical: Bools, kept: Bools, unit: Ints
) -> tuple[Schema, Floats, list[Notice]]:
    """Describe and encode some columns in that order, without their rare levels and rare flags."""
    used, place = survey.among(names), {name: at for at, name in enumerate(survey.names)}
    is_date = np.array([dtype.kind == "M" for dtype in survey.frame.dtypes], dtype=bool)
    is_category = used & (categorical | ~(survey.numeric | is_date))
    for at in np.flatnonzero(used & survey.infinite).tolist():
        Column(survey.names[at], Kind.NUMERIC).encode(survey.cells(at))  # Its error names the row.
    rare = _nearly_constant(survey, used & ~is_category & ~kept, unit)
    levelled = {at: _levels(survey, at, unit) for at in np.flatnonzero(is_category).tolist()}
    most = _most_levels([patients for _, _, patients in levelled.values()], len(unit))

    columns, encoded, pooled, crowded = [], [], [], []
    for name in (name for name in names if not rare[place[name]]):
        at = place[name]
        values = survey.values[at]
        if at in levelled:
            column, values, patients = levelled[at]
            common = patients >= FEWEST_PATIENTS_SHOWN
            if common.sum() > most:
                common[np.argsort(-patients, kind="stable")[most:]] = False
                crowded.append(name)
            column, values = _pooled(column, values, common, unit)
            if not _varies(column, values, unit, lost_levels=not common.all()):
                rare[at] = True
                continue
            if not common.all() and name not in crowded:
                pooled.append(name)
        elif is_date[at]:
            column = Column(name, Kind.NUMERIC)
            values = column.encode(survey.cells(at))
        else:
            column = Column(name, number_kind(values) if survey.whole[at] else Kind.NUMERIC)
        columns.append(column)
        encoded.append(values)

    few = f"fewer than {FEWEST_PATIENTS_SHOWN} patients"
    facts = {
        "rare_values": (
            [survey.names[at] for at in np.flatnonzero(rare)],
            f"Left out, because a model of them would describe {few}",
        ),
        "rare_levels": (
            pooled,
            f"Levels that {few} have are not named. They were pooled or, if still so few "
            "together, taken as missing, in",
        ),
        "many_levels": (
            crowded,
            f"To save time and memory, all but the {most:,} commonest levels were pooled in",
        ),
    }
    notices = [
        Notice(code, f"{fact}: {listed(sorted(found))}.", tuple(sorted(found)))
        for code, (found, fact) in facts.items()
        if found
    ]
    values = np.empty((len(unit), len(encoded)))
    blocks = slices(len(unit), _BLOCK_ROWS) if encoded else []
    thread_map(lambda at: np.copyto(values[at], np.transpose([x[at] for x in encoded])), blocks)
    return Schema(tuple(columns)), values, notices


def amounts(survey: Survey, numbers: Bools) -> list[Notice]:
    """List the columns of a few small whole numbers, which could as well be codes."""
    few = (survey.distinct > 2) & (survey.distinct <= _MOST_VALUES_OF_A_CODE)
    small = numbers & survey.whole & few & (survey.low >= 0) & (survey.high < _LARGEST_CODE)
    names = tuple(survey.names[at] for at in np.flatnonzero(small))
    fact = f"These small whole numbers were taken as amounts, not as codes: {listed(names)}."
    way = remedy("for any whose numbers are codes", categorical=None)
    return [Notice("taken_as_amounts", fact, names, remedies=(way,))] if names else []


def _nearly_constant(survey: Survey, among: Bools, unit: Ints) -> Bools:
    """Mark the columns in which only a few patients have a value, or other than the usual one."""
    known = survey.values == survey.values
    unusual = known & (survey.values != survey.median[:, None])
    most_rows = (FEWEST_PATIENTS_SHOWN - 1) * np.bincount(unit).max()
    rare = np.zeros(len(among), dtype=bool)
    counts = unusual.sum(axis=1)
    # With one value only, the information is in whether the cell is filled in.
    fewest = np.minimum(np.where(counts, counts, len(unit) - survey.known), survey.known)
    fewest = np.where(survey.distinct == 2, np.minimum(fewest, survey.known - counts), fewest)
    for at in np.flatnonzero(among & (fewest <= most_rows)):
        sides = [unusual[at] if counts[at] else ~known[at], known[at]]
        if survey.distinct[at] == 2:
            sides.append(known[at] & ~unusual[at])
        rare[at] = any(_is_few(rows, unit) for rows in sides)
    return rare


def _levels(survey: Survey, at: int, unit: Ints) -> tuple[Column, Floats, Ints]:
    """Learn a category, and count the patients who have each level."""
    column, values = learn_category(survey.names[at], survey.cells(at))
    levels = len(column.levels)
    codes = np.nan_to_num(values, nan=levels).astype(np.int64)
    return column, values, count_patients(codes, unit, levels + 1)[:-1]


def _most_levels(patients: list[Ints], rows: int) -> int:
    """Return how many levels a column may keep, if those that have many share one allowance."""
    sizes = np.array([np.count_nonzero(each >= FEWEST_PATIENTS_SHOWN) for each in patients])
    many = sizes[sizes > _LEVELS_ALWAYS_KEPT]
    allowance = min(_MOST_LEVELS, _MOST_LEVEL_CELLS // rows)
    caps = np.arange(_LEVELS_ALWAYS_KEPT, _MOST_LEVELS + 1)
    fits = np.minimum(many, caps[:, None]).sum(axis=1) <= allowance
    return int(caps[fits].max(initial=_LEVELS_ALWAYS_KEPT))


def _pooled(column: Column, values: Floats, common: Bools, unit: Ints) -> tuple[Column, Floats]:
    """Give the other levels one code, or make them missing if even together they are rare."""
    if common.all():
        return column, values
    common = common & (np.array(column.levels) != OTHER)
    codes = np.nan_to_num(values, nan=len(common)).astype(np.int64)
    pooled = not _is_few(np.append(~common, False)[codes], unit)
    levels = [level for level, named in zip(column.levels, common, strict=True) if named]
    column = Column(column.name, column.kind, (*levels, OTHER) if pooled else (*levels,), pooled)
    return column, np.append(np.where(common, np.cumsum(common) - 1, column.other), np.nan)[codes]


def _varies(column: Column, values: Floats, unit: Ints, *, lost_levels: bool) -> bool:
    if len(column.levels) != 1:
        return len(column.levels) > 1
    # Were a flag's rare side kept as missing values, their number would give it away.
    return not lost_levels and not _is_few(np.isnan(values), unit)


def _is_few(rows: Bools, unit: Ints) -> bool:
    return distinct_patients(unit[rows]) < FEWEST_PATIENTS_SHOWN
