"""Whether there are enough patients, and enough events among them."""

import numpy as np

from evenfold._core.limits import FEWEST_EVENTS_SCORED, FEWEST_PATIENTS_SHOWN
from evenfold._core.schema import Schema
from evenfold._core.typing import Floats, Ints
from evenfold._core.words import counted
from evenfold.cohort.patients import count_patients
from evenfold.errors import Notice, listed
from evenfold.outcomes import Outcome
from evenfold.stats.sample_size import DEFAULT_EXPLAINED, largest_r_squared, riley_criteria

_PIECES = 6  # Of the curve that the default regression may fit to a measurement.
_EVENTS_TO_VALIDATE = 100  # Collins, Ogundimu and Altman, Stat Med 2016;35:214.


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
        fact = f"{have} With fewer than {FEWEST_EVENTS_SCORED}, no score can be told from chance."
        return [Notice("few_events", fact, (target,))]
    by_class = count_patients(outcome.y, unit, len(outcome.labels))
    small = np.array(outcome.names, dtype=object)[by_class < FEWEST_EVENTS_SCORED]
    few = f"under {FEWEST_EVENTS_SCORED} patients"
    fact = f"Results say little about classes of {few}: {listed(small)}."
    return [Notice("small_class", fact, (target,))] if len(small) else []


def to_develop(schema: Schema, values: Floats, outcome: Outcome, unit: Ints) -> Notice:
    """Compare the number of patients with Riley's criteria, for the most demanding class."""
    plain, parameters = candidate_parameters(schema, values)
    patients, counts = int(unit.max()) + 1, np.bincount(outcome.y, minlength=len(outcome.labels))
    shares = counts[[outcome.positive] if outcome.against_the_rest else counts > 0] / counts.sum()

    def needed(parameters: int, prevalence: float) -> int:
        r_squared = DEFAULT_EXPLAINED * largest_r_squared(prevalence)
        return riley_criteria(parameters, prevalence, r_squared).patients

    prevalence = max(shares.clip(0.5 / counts.sum()), key=lambda share: needed(parameters, share))
    enough = patients >= needed(parameters, prevalence)
    fact = (
        f"Riley's criteria ask for at least {needed(parameters, prevalence):,} patients, and there "
        f"are {patients:,}. That is for {counted(parameters, 'candidate parameter')}, counting "
        "levels, the terms of curves and indicators of missing values, and assumes a Cox-Snell "
        f"R² of {DEFAULT_EXPLAINED * largest_r_squared(prevalence):.2g} "
        f"({DEFAULT_EXPLAINED:.0%} of the largest possible). "
    )
    if enough:
        return Notice("sample_size", fact + "That is enough for a regression.")
    if plain < parameters:
        fact += (
            f"Straight lines alone, with {counted(plain, 'parameter')}, would need "
            f"{needed(plain, prevalence):,}. "
        )
    shaky = "curves" if patients >= needed(plain, prevalence) else "model"
    return Notice("small_sample", f"{fact}Expect the {shaky} to be unstable.")


def candidate_parameters(schema: Schema, values: Floats) -> tuple[int, int]:
    """Count the coefficients that are on offer, without curves and with them.

    Riley et al. count every one that is considered, whether or not it is kept or shrunk.
    """
    ordered = np.sort(values[:: 1 + len(values) // 10_000], axis=0)
    steps = np.count_nonzero(ordered[1:] > ordered[:-1], axis=0)
    gaps = np.count_nonzero(np.isnan(values).sum(axis=0) >= FEWEST_PATIENTS_SHOWN)
    levels = (schema.level_counts[schema.is_category] - 1).sum()
    numbers = steps[~schema.is_category]
    plain, curved = (levels + gaps + np.minimum(numbers, most).sum() for most in (1, _PIECES))
    return int(plain), int(curved)


def to_validate(outcome: Outcome, unit: Ints) -> list[Notice]:
    """Say if a validation has too few events to be precise."""
    side, patients = _smaller_side(outcome, unit)
    fact = (
        f"A validation needs about {_EVENTS_TO_VALIDATE} patients with {side} to be precise, and "
        f"there are {patients:,}. Expect wide intervals."
    )
    small = FEWEST_PATIENTS_SHOWN <= patients < _EVENTS_TO_VALIDATE
    return [Notice("small_sample", fact)] if small else []


def _smaller_side(outcome: Outcome, unit: Ints) -> tuple[str, int]:
    """Describe and count the patients in the leading class or outside it, whichever are fewer."""
    patients = count_patients(outcome.y, unit, len(outcome.labels))
    k = outcome.positive if outcome.leads else int(np.argsort(-patients, kind="stable")[1])
    others = int(count_patients((outcome.y != k).astype(np.int64), unit, 2)[1])
    if patients[k] <= others:
        return f"{outcome.target} = {outcome.names[k]}", int(patients[k])
    return f"{outcome.target} other than {outcome.names[k]}", others
