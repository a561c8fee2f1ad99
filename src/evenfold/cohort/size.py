"""Whether there are enough patients, and enough events among them."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from evenfold._core.limits import (
    FEWEST_EVENTS_SCORED,
    FEWEST_PATIENTS_SHOWN,
    LONG_TABLE,
    PAIRED_PREDICTORS,
)
from evenfold._core.patients import count_patients, distinct_patients
from evenfold._core.schema import Schema
from evenfold._core.typing import Bools, Floats, Ints
from evenfold._core.words import counted, joined, measurement
from evenfold.cohort.cohort import Cohort
from evenfold.errors import Notice, listed, refusal, remedy
from evenfold.outcomes import Outcome
from evenfold.outcomes.follow_up import FollowUp
from evenfold.outcomes.stages import Stages
from evenfold.stats import sample_size as riley
from evenfold.stats.sample_size import DEFAULT_EXPLAINED

_TERMS_OF_CURVE = 6  # The additive model gives a curve from 4 to 8, by the size of the table.
_ROWS_SORTED = 10_000  # Enough to tell a measurement from a count with few values.
EVENTS_TO_VALIDATE = 100  # Collins, Ogundimu and Altman, Stat Med 2016;35:214.
# A class with no patient counts as this many, so that a table that is refused still gets a number.
_HALF_A_PATIENT = 0.5
_MOST_PLAIN_TERMS = 300
_LEAST_R_SQUARED = 1e-6


class _Requirement(NamedTuple):
    """The patients needed for so many parameters, and its assumptions, in words and figures."""

    patients: Callable[[int], int]
    assumptions: str
    figures: dict[str, float]
    has_pairs: bool = True


class _Planned(NamedTuple):
    """How well the model was expected to do, by one measure or by neither."""

    r2: float | None
    auroc: float | None

    def r_squared(
        self, largest: float, of_auroc: Callable[[float], float] | None = None
    ) -> tuple[float, str]:
        """Return the Cox-Snell R² to assume, and the words for it."""
        found, source = DEFAULT_EXPLAINED * largest, ""
        if self.r2 is not None:
            found, source = self.r2, ", as planned"
        elif self.auroc is not None:
            if of_auroc is None:
                text = "With several classes, an AUROC gives no sample size."
                raise refusal("bad_option", text, remedy("in its place", r2=None))
            found, source = of_auroc(self.auroc), f", from the planned AUROC of {self.auroc:g}"
        if not _LEAST_R_SQUARED <= found < largest:
            text = (
                f"For this outcome, the Cox-Snell R² lies between {_LEAST_R_SQUARED:f} and "
                f"{largest:.3g}, a perfect model's. The planned one is {found:.3g}."
            )
            raise refusal(
                "bad_option", text, remedy("as Cox and Snell's, not Nagelkerke's", r2=None)
            )
        share = f"{found / largest:.0%} of the largest possible"
        return found, f"a Cox-Snell R² of {found:.2g} ({share}){source}"


def few_events(outcome: Outcome, unit: Ints) -> list[Notice]:
    """Count the patients on the smaller side: refuse a handful, and warn of a few more."""
    target, (side, patients) = outcome.target, _smaller_side(outcome, unit)
    have = f"Only {counted(patients, 'patient')} {'has' if patients == 1 else 'have'} {side}."
    if patients < FEWEST_PATIENTS_SHOWN:
        fact = (
            f"{have} Nothing can be said with fewer than {FEWEST_PATIENTS_SHOWN}. Add patients, or "
            "choose a commoner outcome."
        )
        return [Notice("too_few_events", fact, (target,), stops=True)]
    if patients < FEWEST_EVENTS_SCORED:
        fact = f"{have} No conclusion is drawn from fewer than {FEWEST_EVENTS_SCORED}."
        return [Notice("few_events", fact, (target,))]

    is_small = count_patients(outcome.y, unit, len(outcome.labels)) < FEWEST_EVENTS_SCORED
    few = f"under {FEWEST_EVENTS_SCORED} patients"
    endpoint = outcome.endpoint
    small = [name for name in endpoint.endings if is_small[endpoint.names.index(name)]]
    fact = f"These outcomes have {few} each{endpoint.when}: {listed(small)}."
    return [Notice("small_class", fact, (target,))] if small else []


def to_develop(
    cohort: Cohort,
    informative: Bools | None = None,
    r2: float | None = None,
    auroc: float | None = None,
    *,
    curves: bool = True,
    pairs: bool = True,
    splines: bool = False,
    multinomial: bool = True,
) -> Notice:
    """Compare the number of patients with Riley's criteria for the outcome.

    The keywords say what the study's models search, and their defaults are a default study's.

    Parameters
    ----------
    informative : array, optional
        Marks the columns in which being missing is a predictor.
    r2, auroc : float, optional
        The Cox-Snell R², or else the AUROC, that was planned.
    curves, pairs : bool
        Whether curves and interactions are searched for, unless the cohort's terms name them. With
        follow-up, interactions never are.
    splines : bool
        Whether a named curve is just a cubic spline.
    multinomial : bool
        Whether any model gives each stage its own equation. It matters only for stages.
    """
    schema, values, outcome, unit = (
        cohort.schema,
        cohort.values,
        cohort.outcome,
        cohort.patient_unit,
    )
    patients, named, planned = distinct_patients(unit), cohort.terms, _Planned(r2, auroc)
    indicators = 0 if informative is None else _indicators(values[:, informative], unit)
    plain, curved = (count + indicators for count in candidate_parameters(schema, values))
    main = curved if curves else plain
    requirement = _requirement(outcome, unit, planned, multinomial=multinomial)
    tried = interactions(schema, values) if pairs and requirement.has_pairs else 0
    if named.curves is not None:
        sizes = (knots - 1 if splines else _TERMS_OF_CURVE for knots in named.curves.values())
        main = plain + sum(size - 1 for size in sizes)
    if named.pairs is not None:
        tried = sum(named.products(pair, cohort) for pair in named.pairs)
    needed = requirement.patients(main + tried)

    parts = ["lines", "levels", *["indicators of missing values"] * (indicators > 0)]
    if main > plain:
        parts.append("splines" if splines else f"up to {_TERMS_OF_CURVE} terms for each curve")
    if tried:
        parts.append(counted(tried, "interaction term" if named.pairs else "interaction"))
    sentences = [
        f"Riley's criteria ask for at least {needed:,} patients, and there are {patients:,}.",
        f"That is for {counted(main + tried, 'candidate parameter')}, counting {joined(parts)}.",
        requirement.assumptions,
    ]
    figures = requirement.figures | {
        "needed": needed,
        "parameters": main + tried,
        "indicators": indicators,
        "spline_terms": main - plain,
        "interactions": tried,
    }
    if r2 is None and auroc is not None:
        figures["auroc"] = auroc
    if patients >= needed:
        return Notice("sample_size", " ".join(sentences), figures=_as_floats(figures))

    simpler = {}
    if tried:
        simpler["Without interactions"] = requirement.patients(main), main
    if main > plain:
        simpler["With straight lines alone"] = requirement.patients(plain), plain
    if multinomial and isinstance(outcome.endpoint, Stages):
        ordinal = _requirement(outcome, unit, planned, multinomial=False).patients(main + tried)
        simpler["Carried over to one ordinal equation"] = ordinal, main + tried
    sentences += [
        f"{how} ({counted(parameters, 'parameter')}), they ask for {fewer:,}."
        for how, (fewer, parameters) in simpler.items()
        if fewer < needed
    ]
    if (for_lines := requirement.patients(plain)) < needed:
        figures["needed_for_lines"] = for_lines
    return Notice("small_sample", " ".join(sentences), figures=_as_floats(figures))


def _as_floats(figures: dict[str, float]) -> dict[str, float]:
    return {name: float(value) for name, value in figures.items()}


def check_plain(cohort: Cohort) -> None:
    """Refuse a plain regression that has too many terms to be fitted at all."""
    named, (side, patients) = cohort.terms, _smaller_side(cohort.outcome, cohort.patient_unit)
    terms = candidate_parameters(cohort.schema, cohort.values)[0]
    terms += sum(knots - 2 for knots in (named.curves or {}).values())
    terms += sum(named.products(pair, cohort) for pair in named.pairs or ())
    if terms > min(patients, _MOST_PLAIN_TERMS):
        limit = f"the limit is {_MOST_PLAIN_TERMS}"
        why = f"only {patients:,} patients have {side}" if terms > patients else limit
        raise refusal(
            "too_many_terms",
            f"The plain regression has {terms:,} terms, and {why}.",
            remedy("with those that the protocol names", predictors=None),
            remedy("for a model that is shrunk", models="additive"),
        )


def candidate_parameters(schema: Schema, values: Floats) -> tuple[int, int]:
    """Count the coefficients of the main effects, without curves and with them.

    Riley et al. count every one that is considered, whether or not it is kept or shrunk.
    """
    levels = (schema.level_counts[schema.is_category] - 1).sum()
    plain = int(levels + np.count_nonzero(_has_line(schema, values)))
    ordered = np.sort(values[:: 1 + len(values) // _ROWS_SORTED], axis=0)
    steps = np.count_nonzero(ordered[1:] > ordered[:-1], axis=0)[~schema.is_category]
    return plain, plain + int((steps.clip(1, _TERMS_OF_CURVE) - 1).sum())


def _indicators(values: Floats, unit: Ints) -> int:
    gaps = np.isnan(values)
    return sum(
        min(distinct_patients(unit[gap]), distinct_patients(unit[~gap])) >= FEWEST_PATIENTS_SHOWN
        for gap in gaps.T[gaps.any(axis=0)]
    )


def interactions(schema: Schema, values: Floats) -> int:
    """Count the products that the additive model tries, of numbers and two-level categories."""
    has_one_term = _has_line(schema, values) | (schema.is_category & (schema.level_counts == 2))
    return math.comb(min(int(has_one_term.sum()), PAIRED_PREDICTORS[len(values) > LONG_TABLE]), 2)


def to_validate(outcome: Outcome, unit: Ints) -> list[Notice]:
    """Say if a validation has fewer events than are recommended."""
    side, patients = _smaller_side(outcome, unit)
    fact = (
        f"At least {EVENTS_TO_VALIDATE} patients with {side} are recommended for a validation, "
        f"and there are {patients:,}."
    )
    small = FEWEST_PATIENTS_SHOWN <= patients < EVENTS_TO_VALIDATE
    return [Notice("small_sample", fact)] if small else []


def _requirement(
    outcome: Outcome, unit: Ints, planned: _Planned, *, multinomial: bool
) -> _Requirement:
    """Choose the criteria for an outcome. A patient counts once, shared among their rows."""
    weights = 1 / np.bincount(unit)[unit]
    if isinstance(outcome, FollowUp):
        return _for_follow_up(outcome, weights, planned)
    counts = np.bincount(outcome.y, weights)
    shares = (counts[counts > 0] / counts.sum()).tolist()
    if len(shares) <= 2:
        return _for_two_classes(min(shares[0], 1 - _HALF_A_PATIENT / counts.sum()), planned)
    if isinstance(outcome.endpoint, Stages) and not multinomial:
        return _for_stages(shares, planned)
    return _for_several_classes(shares, planned)


def _for_two_classes(prevalence: float, planned: _Planned) -> _Requirement:
    largest = riley.largest_r_squared(prevalence)
    r_squared, assumed = planned.r_squared(largest, lambda c: riley.r_squared_of(c, prevalence))
    return _Requirement(
        lambda parameters: riley.riley_criteria(parameters, prevalence, r_squared).patients,
        f"It assumes {assumed}.",
        {"r_squared": r_squared, "explained": r_squared / largest},
    )


def _for_several_classes(shares: list[float], planned: _Planned) -> _Requirement:
    largest = riley.largest_multinomial_r_squared(shares)
    explained = planned.r_squared(largest)[0] / largest
    return _Requirement(
        lambda parameters: riley.multinomial_criteria(parameters, shares, explained).patients,
        f"The criteria are those for a multinomial regression of {len(shares)} classes (Pate et "
        "al. 2023), with those parameters in each equation. They assume a Cox-Snell R² that is "
        f"{explained:.0%} of the largest possible, overall and for each pair of classes.",
        {"explained": explained},
    )


def _for_stages(shares: list[float], planned: _Planned) -> _Requirement:
    largest = riley.largest_multinomial_r_squared(shares)
    r_squared, assumed = planned.r_squared(largest)
    return _Requirement(
        lambda parameters: riley.ordinal_criteria(parameters, shares, r_squared / largest).patients,
        f"The criteria are carried over to one ordinal equation for {len(shares)} stages, and "
        f"assume {assumed}.",
        {"r_squared": r_squared, "explained": r_squared / largest},
    )


def _for_follow_up(outcome: FollowUp, weights: Floats, planned: _Planned) -> _Requirement:
    """Use the event's own rate over all of follow-up, which a competing event ends."""
    events = max(float(weights[outcome.ending == outcome.positive].sum()), _HALF_A_PATIENT)
    total, horizon = float(weights @ outcome.time), outcome.timing.horizons[0]
    rate, mean = events / total, total / float(weights.sum())
    largest = riley.largest_survival_r_squared(rate * mean)
    r_squared, assumed = planned.r_squared(
        largest, lambda c: riley.survival_r_squared_of(c, rate * mean)
    )
    timing = outcome.timing
    follow_up = f"{measurement(mean)} {timing.unit or 'time units'}"
    incidence = f"{measurement(1000 * rate)} events per 1,000 {timing.unit or 'units of time'}"
    return _Requirement(
        lambda parameters: (
            riley.survival_criteria(parameters, rate, horizon, mean, r_squared).patients
        ),
        f"The criteria are those for a time to an event, with a mean follow-up of {follow_up}, "
        f"{incidence} and the risk{outcome.endpoint.when}. They assume {assumed}.",
        {"r_squared": r_squared, "explained": r_squared / largest}
        | {"rate": rate, "mean_follow_up": mean},
        has_pairs=False,
    )


def _has_line(schema: Schema, values: Floats) -> Bools:
    return np.asarray(~schema.is_category & (np.fmax.reduce(values) > np.fmin.reduce(values)))


def _smaller_side(outcome: Outcome, unit: Ints) -> tuple[str, int]:
    """Describe and count the patients in the leading class or outside it, whichever are fewer.

    A patient who was censored before the horizon is on neither side.
    """
    patients = count_patients(outcome.y, unit, len(outcome.labels))
    second_largest = int(np.argsort(-patients, kind="stable")[1])
    k = outcome.positive if outcome.endpoint.one_vs_rest else second_largest
    inside = f"{outcome.target} = {outcome.names[k]}{outcome.endpoint.when}"
    rest = f"{outcome.endpoint.wording.rules_out} {inside}"
    others = distinct_patients(unit[(outcome.y != k) & ~outcome.lost])
    return (inside, int(patients[k])) if patients[k] <= others else (rest, others)
