"""A cohort's multiple imputations, and what may be shown of them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from evenfold._core.limits import FEWEST_PATIENTS_SHOWN
from evenfold._core.patients import count_patients, distinct_patients
from evenfold._core.typing import Floats, Ints
from evenfold.cohort import Cohort
from evenfold.cohort.disclosure import withheld
from evenfold.stats.imputation import ChainedEquations
from evenfold.study.fit.checkpoint import Arrays
from evenfold.study.fit.executors import Executor
from evenfold.study.ratios.regressors import Regressor, count_terms

IMPUTATIONS = 20
_FEWEST_IMPUTATIONS = 5
_MOST_WORK = 6_000_000_000  # A few seconds. A table that needs more gets fewer imputations.
# With fewer, regressions on every predictor overfit, and their imputations pull ratios towards 1.
_FEWEST_ROWS_A_TERM = 10
_ROWS_FOR_THREADS = 2000  # With fewer, the time goes in Python, which threads cannot share.
FEWEST_COMPARED = 4 * FEWEST_PATIENTS_SHOWN  # So that five patients lie beyond each quartile.
_COMPARED = ["share", "median", "lower_quartile", "upper_quartile"]


@dataclass(frozen=True)
class MultipleImputation:
    """What was done about the missing values.

    Attributes
    ----------
    count, rounds : int
        The imputations, and the rounds of the chained equations behind each.
    incomplete, mostly_missing : tuple of str
        The predictors that were imputed, and those for which that was most of the rows.
    from_all : bool
        Whether every predictor helped to impute the others, or only those that were adjusted for.
    grouped_by : str
        The column whose rows shared a random intercept, if any.
    comparison : pandas.DataFrame
        For each `predictor` and any `level`, the `values` that were "observed" and "imputed": a
        level's `share`, or a measurement's `median` and quartiles.
    """

    count: int
    rounds: int
    incomplete: tuple[str, ...]
    mostly_missing: tuple[str, ...]
    from_all: bool
    grouped_by: str
    comparison: pd.DataFrame


def shared_units(units: Ints) -> Ints | None:
    """Return the numbers of the rows' patients or clusters, unless each row has its own."""
    return units if distinct_patients(units) < len(units) else None


def impute(
    cohort: Cohort,
    regressors: Sequence[Regressor],
    adjusted_for: Collection[str],
    outcome: Floats,
    seed: int,
    executor: Executor,
) -> tuple[list[Regressor], MultipleImputation | None]:
    """Give the incomplete predictors their imputed values."""
    gaps = {at: own.gaps for at, own in enumerate(regressors) if own.gaps.any()}
    if not gaps:
        return list(regressors), None
    clusters = shared_units(cohort.cluster_unit)
    groups, grouped_by = shared_units(cohort.patient_unit), cohort.patient
    if groups is None:
        groups, grouped_by = clusters, None if clusters is None else cohort.cluster
    columns = [regressor.cells for regressor in regressors]
    is_category = np.array([bool(regressor.levels) for regressor in regressors])
    has_room = len(outcome) >= _FEWEST_ROWS_A_TERM * count_terms(regressors)
    predicts = np.array([has_room or regressor.name in adjusted_for for regressor in regressors])
    equations = ChainedEquations(columns, is_category, outcome, groups, clusters, predicts)
    count = min(max(_MOST_WORK // equations.work, _FEWEST_IMPUTATIONS), IMPUTATIONS)

    work = partial(_draw, equations, seed)
    draws = executor.map(
        "Imputing for the ratios",
        work,
        range(count),
        n_jobs=None if len(outcome) >= _ROWS_FOR_THREADS else 1,
    )
    filled = list(regressors)
    for at in gaps:
        filled[at] = replace(filled[at], imputed=np.array([each[str(at)] for each in draws]))
    lines = [line for at in gaps for line in _compared(filled[at], cohort.patient_unit)]
    comparison = pd.DataFrame(lines, columns=["predictor", "level", "values", *_COMPARED])
    comparison = comparison.astype(dict.fromkeys(_COMPARED, float))
    return filled, MultipleImputation(
        count=count,
        rounds=equations.rounds,
        incomplete=tuple(filled[at].name for at in gaps),
        mostly_missing=tuple(filled[at].name for at in gaps if gaps[at].mean() > 0.5),
        from_all=bool(predicts.all()),
        grouped_by=grouped_by or "",
        comparison=comparison,
    )


def _draw(equations: ChainedEquations, seed: int, imputation: int) -> Arrays:
    drawn = equations.draw(np.random.default_rng([seed, imputation]))
    return {str(position): values for position, values in drawn.items()}


def _compared(regressor: Regressor, patient: Ints) -> Iterator[dict[str, Any]]:
    """Describe the observed and the imputed values, if enough patients have each."""
    gaps = regressor.gaps
    if min(distinct_patients(patient[side]) for side in (gaps, ~gaps)) < FEWEST_COMPARED:
        return
    sides = {"observed": regressor.cells[~gaps], "imputed": regressor.imputed}
    if not regressor.levels:
        for side, cells in sides.items():
            quartiles = dict(zip(_COMPARED[1:], np.quantile(cells, [0.5, 0.25, 0.75]), strict=True))
            yield {"predictor": regressor.name, "level": "", "values": side, **quartiles}
        return
    codes, levels = sides["observed"].astype(np.int64), regressor.levels
    shown = ~withheld(count_patients(codes, patient[~gaps], len(levels))[:, None])
    shown[0] &= len(levels) > 2  # Of two levels, one is the rest.
    for code in np.flatnonzero(shown):
        for side, cells in sides.items():
            line = {"predictor": regressor.name, "level": levels[code], "values": side}
            yield line | {"share": np.mean(cells == code)}
