"""Which predictors get a ratio, which are adjusted for, and the ratios themselves.

An interval holds only if the terms were fixed before the outcome was seen. So the terms are all the
candidates wherever the events can bear that, whatever the model made of them. Where some had to be
chosen from the data, their ratios get no limits.

References
----------
Vittinghoff and McCulloch (2007), Relaxing the rule of ten events per variable in logistic and Cox
regression, American Journal of Epidemiology 165:710-718.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, partial
from itertools import chain, count

import numpy as np
import pandas as pd

from evenfold._core.memory import release_memory
from evenfold._core.patients import distinct_patients
from evenfold._core.threads import serial_blas, thread_map, threads_for
from evenfold._core.typing import Bools, Ints
from evenfold.cohort import Cohort
from evenfold.study.fit.executors import Executor
from evenfold.study.ratios.fitting import Estimation, log_ratios
from evenfold.study.ratios.imputing import MultipleImputation, impute, shared_units
from evenfold.study.ratios.regressors import RARE_LEVELS, Regressor, count_terms, regressor_of
from evenfold.study.ratios.responses import RegressionKind, Response, Responses

FEWEST_EVENTS_A_TERM = 3  # With fewer, intervals stop covering: see `benchmarks.ratios`.
AMPLE_EVENTS_A_TERM = 10  # With fewer, ratios are noticeably too far from 1.
# The terms that are listed at most: as many as the events bear, but within these limits.
_LISTED_TERMS = (100, 300)
_FEWEST_DISTINCT = 0.95  # With a larger share of the rows distinct, lookalikes move no interval.


class ChosenBy(StrEnum):
    """What chose a regression's terms from the data."""

    NOTHING = "nothing"
    SELECTORS = "selectors"
    IMPORTANCE = "importance"


@dataclass(frozen=True)
class Adjustment:
    """One adjusted regression.

    Attributes
    ----------
    outcomes : tuple of str
        Its classes, or its cause.
    rows, events, limited_by
        As in `Response`.
    terms : int
    chosen_by : ChosenBy
    clusters : int
        Those of its robust variance, or 0.
    is_weighted : bool
        Whether it has sampling weights, and so a robust variance in any case.
    """

    outcomes: tuple[str, ...]
    rows: int
    events: int
    limited_by: str
    terms: int
    chosen_by: ChosenBy
    clusters: int
    is_weighted: bool = False


@dataclass(frozen=True)
class Ratios:
    """Crude and adjusted ratios, and all that a reader needs to reproduce them.

    Attributes
    ----------
    kind, reference, too_rare
        As in `Responses`.
    crude, adjusted : pandas.DataFrame
        Each ratio has a `predictor`, a `contrast` in words, a `class` or else a `cause` and a
        `period`, `low` and `high` limits unless its terms were chosen, and its `estimation`.
    adjustments : tuple of Adjustment
    listed_terms : int
        Those that have a crude ratio.
    is_screened : bool
        Whether the candidates were too many to list, so that even those were chosen from the data.
    omitted : tuple of str
        The predictors that could identify a patient, or in which too few patients differ.
    has_rare_levels : bool
        Whether any levels were pooled.
    has_lookalikes : bool
        Whether many rows are alike beyond chance, with no column to say whose they are.
    imputation : MultipleImputation or None
    """

    kind: RegressionKind
    reference: str
    too_rare: tuple[str, ...]
    crude: pd.DataFrame
    adjusted: pd.DataFrame
    adjustments: tuple[Adjustment, ...] = ()
    listed_terms: int = 0
    is_screened: bool = False
    omitted: tuple[str, ...] = ()
    has_rare_levels: bool = False
    has_lookalikes: bool = False
    imputation: MultipleImputation | None = None


def estimate_ratios(
    cohort: Cohort,
    responses: Responses,
    importance: Mapping[str, float],
    unselected: Collection[str] = (),
    *,
    seed: int,
    small_counts: bool = False,
    executor: Executor | None = None,
) -> Ratios:
    """Impute, fit and pool. `importance`, the largest first, serves if terms must be chosen."""
    described = responses.kind, responses.reference, responses.too_rare
    if not responses.each:
        return Ratios(*described, pd.DataFrame(), pd.DataFrame())
    release_memory(cohort.values.size)
    ranked = [name for name, size in importance.items() if size > 0]
    most = int(np.clip(responses.each[0].events // FEWEST_EVENTS_A_TERM, *_LISTED_TERMS))
    regressors, omitted, is_screened = _listed(cohort, ranked, most)
    if not regressors:
        return Ratios(*described, pd.DataFrame(), pd.DataFrame(), (), 0, is_screened, omitted)
    choices = [_adjusted_for(own, regressors, ranked, unselected) for own in responses.each]
    needed = {name for names, _ in choices for name in names}
    crude, adjusted, adjustments = list[dict[str, str | float]](), [], []
    executor = executor or Executor()
    with serial_blas, np.errstate(over="ignore", invalid="ignore"):
        regressors, imputation = impute(
            cohort, regressors, needed, responses.for_imputation, seed, executor
        )
        executor.report("Estimating the ratios", 0, 1)
        release_memory(cohort.values.size)
        tabulator = _Tabulator(cohort, responses.kind, small_counts)
        for response, (names, chosen_by) in zip(responses.each, choices, strict=True):
            terms = [regressor for regressor in regressors if regressor.name in names]
            if is_screened:
                chosen_by = ChosenBy.IMPORTANCE
            alone = partial(tabulator.lines, response, has_limits=not is_screened)
            crude += chain(
                *thread_map(alone, ([own] for own in regressors), threads_for(len(cohort.values)))
            )
            if terms:
                has_limits = chosen_by is ChosenBy.NOTHING
                adjusted += tabulator.lines(response, terms, has_limits=has_limits)
            sizes = len(response.rows), response.events, response.limited_by, count_terms(terms)
            clusters = tabulator.count_clusters(response)
            how = chosen_by, clusters, response.is_weighted
            adjustments.append(Adjustment(response.outcomes, *sizes, *how))
    distinct = distinct_patients(cohort.unit) / distinct_patients(cohort.cluster_unit)
    return Ratios(
        *described,
        crude=pd.DataFrame(crude),
        adjusted=pd.DataFrame(adjusted),
        adjustments=tuple(adjustments),
        listed_terms=count_terms(regressors),
        is_screened=is_screened,
        omitted=omitted,
        has_rare_levels=any(RARE_LEVELS in regressor.levels for regressor in regressors),
        has_lookalikes=distinct < _FEWEST_DISTINCT,
        imputation=imputation,
    )


def _listed(
    cohort: Cohort, ranked: Sequence[str], most: int
) -> tuple[list[Regressor], tuple[str, ...], bool]:
    """Return the predictors to list, those that cannot have a ratio, and whether others remain."""
    regressors, omitted = [], []
    made: Iterator[Regressor | None]
    names, made = cohort.schema.names, map(partial(regressor_of, cohort), count())
    if len(names) <= most:
        made = iter(
            thread_map(
                partial(regressor_of, cohort), range(len(names)), threads_for(len(cohort.values))
            )
        )
    for name, regressor in zip(names, made, strict=False):
        if regressor:
            regressors.append(regressor)
        else:
            omitted.append(name)
        if count_terms(regressors) > most:
            positions = {name: position for position, name in enumerate(cohort.schema.names)}
            by_rank = (regressor_of(cohort, positions[name]) for name in ranked)
            leading = _leading(filter(None, by_rank), most)
            return sorted(leading, key=lambda own: positions[own.name]), (), True
    return regressors, tuple(omitted), False


def _leading(regressors: Iterable[Regressor], most: int) -> list[Regressor]:
    """Take predictors in turn up to so many terms, passing over any that has too many."""
    taken: list[Regressor] = []
    for regressor in regressors:
        if count_terms([*taken, regressor]) <= most:
            taken.append(regressor)
        if count_terms(taken) == most:
            break
    return taken


def _adjusted_for(
    response: Response,
    regressors: Sequence[Regressor],
    ranked: Sequence[str],
    unselected: Collection[str],
) -> tuple[set[str], ChosenBy]:
    """Name the predictors of the adjusted regression, and what chose them."""
    most = response.events // FEWEST_EVENTS_A_TERM
    selected = {own.name: own for own in regressors if own.name not in unselected}
    if count_terms(list(selected.values())) <= most:
        are_all = len(selected) == len(regressors)
        return set(selected), ChosenBy.NOTHING if are_all else ChosenBy.SELECTORS
    leading = _leading((selected[name] for name in ranked if name in selected), most)
    return {regressor.name for regressor in leading}, ChosenBy.IMPORTANCE


@dataclass(frozen=True)
class _Tabulator:
    """Turns regressions into the lines of a table."""

    cohort: Cohort
    kind: RegressionKind
    small_counts: bool

    @cached_property
    def clusters(self) -> Ints | None:
        return shared_units(self.cohort.cluster_unit)

    def count_clusters(self, response: Response) -> int:
        return 0 if self.clusters is None else distinct_patients(self.clusters[response.rows])

    def lines(
        self, response: Response, regressors: Sequence[Regressor], *, has_limits: bool
    ) -> list[dict[str, str | float]]:
        """Give each term's ratios, and then by period those of any effect that changes."""
        lines = self._regression(response, regressors, has_limits=has_limits)
        changing = {regressor.name for regressor in regressors} & set(response.changing)
        needed = FEWEST_EVENTS_A_TERM * count_terms(regressors)
        if changing and all(period.events >= needed for period in response.periods):
            for period in response.periods:
                found = self._regression(period, regressors, has_limits=has_limits)
                lines += [line for line in found if line["predictor"] in changing]
        place = {regressor.name: place for place, regressor in enumerate(regressors)}
        return sorted(lines, key=lambda line: place[str(line["predictor"])])

    def _regression(
        self, response: Response, regressors: Sequence[Regressor], *, has_limits: bool
    ) -> list[dict[str, str | float]]:
        found = log_ratios(response, regressors, self.clusters)
        hidden = self._withheld(response, regressors)
        value = np.where(hidden, np.nan, found.value)
        margin = found.margin if has_limits else np.nan
        numbers = np.exp([value, value - margin, value + margin])
        terms = [(own.name, contrast) for own in regressors for contrast in own.contrasts]
        lines: list[dict[str, str | float]] = []
        for term, (name, contrast) in enumerate(terms):
            estimation = Estimation.FAILED if np.isnan(value[0, term]) else found.estimation
            for score, outcome in enumerate(response.outcomes):
                of = {"class": outcome}
                if self.kind is RegressionKind.COX:
                    of = {"cause": outcome, "period": response.period}
                ratio, low, high = numbers[:, score, term].tolist()
                lines.append(
                    {"predictor": name, "contrast": contrast, **of}
                    | {self.kind.ratio: ratio, "low": low, "high": high}
                    | {"estimation": (Estimation.WITHHELD if hidden[term] else estimation).value}
                )
        return lines

    def _withheld(self, response: Response, regressors: Sequence[Regressor]) -> Bools:
        """Tell which ratios to hide. That of a lone category gives back its table of counts."""
        if self.small_counts or len(regressors) > 1:
            return np.zeros(count_terms(regressors), dtype=bool)
        patient = self.cohort.patient_unit
        return regressors[0].withheld_terms(response.rows, response.state, patient)
