"""What may be kept and shown of a cohort."""

from dataclasses import dataclass, field, replace

import pandas as pd

from evenfold._core.captions import Captions
from evenfold.cohort.cohort import Cohort
from evenfold.cohort.description import describe
from evenfold.errors import Notice


@dataclass(frozen=True)
class Sample:
    """A cohort's sizes, description and notices, and none of its rows.

    Attributes
    ----------
    target, patient : str
        The names of those columns; `patient` may be None.
    patients : int
    counts : dict
        The rows in each class.
    predictors : tuple of str
    description : pandas.DataFrame
        As `describe` gives it.
    notices : tuple of Notice
        Without their details.
    source : str
        A line on where the table came from.
    table_rows : int
        The rows of the table, before any were joined or left out.
    captions : Captions
    """

    target: str
    patient: str | None
    patients: int
    counts: dict[str, int]
    predictors: tuple[str, ...]
    description: pd.DataFrame
    notices: tuple[Notice, ...]
    source: str
    table_rows: int
    captions: Captions = field(default_factory=Captions)

    @classmethod
    def of(cls, cohort: Cohort, *, small_counts: bool = False) -> "Sample":
        """Summarise a cohort."""
        return cls(
            target=cohort.outcome.target,
            patient=cohort.patient,
            patients=int(cohort.patient_unit.max()) + 1,
            counts=cohort.outcome.counts,
            predictors=tuple(cohort.schema.names),
            description=describe(cohort, small_counts=small_counts),
            notices=tuple(replace(notice, detail="") for notice in cohort.notices),
            source=cohort.simulated,
            table_rows=cohort.table_rows,
            captions=cohort.captions,
        )

    @property
    def outcome(self) -> str:
        """The target, as it is shown."""
        return self.captions.label(self.target)

    @property
    def rows(self) -> int:
        """The number of rows that have an outcome."""
        return sum(self.counts.values())
