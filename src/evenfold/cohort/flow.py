"""The flow of a table's rows to those that were scored. Every denominator comes from it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evenfold._core.patients import distinct_patients
from evenfold._core.typing import Bools, Ints
from evenfold._core.words import counted, in_sentence
from evenfold.cohort.cohort import Cohort


class Counts(NamedTuple):
    """Some rows and their patients, and those of each that have the event.

    A record of format 1 does not know the patients of every step, if they had several rows.
    """

    rows: int
    patients: int | None
    event_rows: int
    events: int | None

    @classmethod
    def of(cls, cohort: Cohort, rows: Ints | Bools) -> "Counts":
        """Count some of a cohort's rows. One that is listed twice counts once."""
        inside = np.zeros(len(cohort.values), dtype=bool)
        inside[rows] = True
        with_event = inside & cohort.outcome.is_event
        patients, events = (distinct_patients(cohort.patient_unit[m]) for m in (inside, with_event))
        return cls(int(inside.sum()), patients, int(with_event.sum()), events)

    def size(self, row: str = "row") -> str:
        """Say how many rows there are, and of how many patients if those are fewer."""
        if self.patients is None or self.patients == self.rows:
            return counted(self.rows, row)
        return f"{counted(self.rows, row)} of {counted(self.patients, 'patient')}"

    def with_event(self, row: str = "row") -> str:
        """Say how many have the event: a bare number, unless rows and patients differ."""
        if self.patients == self.rows:
            return f"{self.event_rows:,}"
        whose = "" if self.events is None else f" of {counted(self.events, 'patient')}"
        return counted(self.event_rows, row) + whose


def within(subsample: Counts | None, sentence: str) -> str:
    """Say that a finding is from a subsample, if it is."""
    if subsample is None:
        return sentence
    size = subsample.size("patient" if subsample.patients == subsample.rows else "record")
    return f"In a random subsample of {size}, {in_sentence(sentence)}"


@dataclass(frozen=True)
class Flow:
    """Each step keeps some of the rows of the one before.

    Attributes
    ----------
    table : Counts
        As it was given. Its events are those of the next step, since no other is known.
    eligible : Counts
        With an outcome, and under follow-up with a time.
    tested : Counts
        With a prediction by a model that had not seen them.
    scored : Counts
        Those whom the scores describe.
    developed : Counts
        Not a step: the eligible rows from which the final model learned.
    """

    table: Counts
    eligible: Counts
    tested: Counts
    scored: Counts
    developed: Counts

    @classmethod
    def of(
        cls, cohort: Cohort, tested: Ints, scored: Bools, developed: Bools | None = None
    ) -> "Flow":
        """Count a cohort, given the row of each prediction, and which predictions were scored."""
        eligible = Counts.of(cohort, np.arange(len(cohort.values)))
        return cls(
            table=eligible._replace(rows=cohort.table_rows, patients=cohort.table_patients),
            eligible=eligible,
            tested=Counts.of(cohort, tested),
            scored=Counts.of(cohort, tested[scored]),
            developed=eligible if developed is None else Counts.of(cohort, developed),
        )

    @property
    def steps(self) -> dict[str, Counts]:
        """The steps by name, in order."""
        return {name: getattr(self, name) for name in ("table", "eligible", "tested", "scored")}

    @property
    def unit(self) -> str:
        """What one row is called: a patient, unless some have several."""
        return "patient" if self.eligible.patients == self.eligible.rows else "row"
