"""A cohort: what is predicted, from what, for whom."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from evenfold._core.captions import Captions
from evenfold._core.patients import count_patients
from evenfold._core.schema import Schema
from evenfold._core.typing import Bools, Floats, Ints
from evenfold.cohort.statement import Statement
from evenfold.cohort.terms import NamedTerms
from evenfold.errors import Notice
from evenfold.outcomes import Outcome
from evenfold.tables import Conventions


@dataclass(frozen=True)
class Cohort:
    """The rows that have an outcome, and the columns that are predictors.

    Attributes
    ----------
    outcome : Outcome
    schema, values
        The predictors, and their encoded cells.
    position : array
        Each row's place, from 0, among the table's `table_rows`, which are of `table_patients`.
    row : array
        Its number from 1, in which a file's empty rows count.
    patients : pandas.Series or None
        Each row's patient, under the name and in the spelling of the table.
    patient_unit, cluster_unit, unit : arrays
        Number the patients; the clusters, where a patient in none is one; and the rows that stay
        together, which are a cluster's and any that are alike beyond chance.
    cluster : str or None
        The name of the column of matched sets or families.
    subgroups : dict
        For each subgroup column, each row's group.
    private : frozenset of str
        Predictors that were kept on request, but whose cells could identify a patient.
    notices : tuple of Notice
        What the reader assumed, and what was found in the table.
    conventions : Conventions
        How the table was read, and so how a model of it reads a new one.
    statement : Statement
        What each column was taken to mean.
    simulated : str
        Says so if the table is from `evenfold.simulate`; otherwise empty.
    site, period, score : pandas.Series or None
        Those columns, which are not predictors.
    score_is_risk : bool
        Whether the score is a model's risk of the event, and so needs no reading.
    terms : NamedTerms
        The curves and interactions that a study's equations are to have.
    """

    outcome: Outcome
    schema: Schema
    values: Floats
    position: Ints
    row: Ints
    table_rows: int
    table_patients: int
    patients: pd.Series | None
    cluster: str | None
    patient_unit: Ints
    cluster_unit: Ints
    unit: Ints
    subgroups: dict[str, pd.Categorical]
    private: frozenset[str]
    notices: tuple[Notice, ...]
    conventions: Conventions
    statement: Statement
    simulated: str
    site: pd.Series | None = None
    period: pd.Series | None = None
    score: pd.Series | None = None
    score_is_risk: bool = False
    terms: NamedTerms = field(default_factory=NamedTerms)

    @property
    def patient(self) -> str | None:
        """The name of the patient column, if there is one."""
        return None if self.patients is None else str(self.patients.name)

    @property
    def captions(self) -> Captions:
        """The words for the outcome, the predictors, the subgroups and the sites."""
        site = [] if self.site is None else [str(self.site.name)]
        names = [self.outcome.target, *self.schema.names, *self.subgroups, *site]
        return self.conventions.captions.only(names)

    @property
    def patients_by_class(self) -> Ints:
        """The number of patients to whom the table gives each label."""
        return count_patients(self.outcome.recorded.y, self.patient_unit, len(self.outcome.labels))

    def with_columns(self, names: list[str]) -> "Cohort":
        """Return it with some of its predictors."""
        wanted = set(names)
        kept = [at for at, name in enumerate(self.schema.names) if name in wanted]
        if len(kept) == len(self.schema.names):
            return self
        return replace(self, schema=self.schema.take(kept), values=self.values[:, kept])

    def with_rows(self, rows: Bools) -> "Cohort":
        """Return it with some of its rows. Its patients keep their numbers."""
        by_row: dict[str, Any] = {
            name: cells[rows]
            for name, cells in vars(self).items()
            if isinstance(cells, np.ndarray | pd.Series)
        }
        subgroups = {name: groups[rows] for name, groups in self.subgroups.items()}
        return replace(self, outcome=self.outcome.take(rows), subgroups=subgroups, **by_row)
