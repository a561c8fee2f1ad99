"""A finished study, fresh or loaded."""

import warnings
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar

import pandas as pd

from evenfold.api.folders import CALCULATOR, MODEL, PREDICTIONS, RECORD, SCORES
from evenfold.api.result import Assessed, Result, Writers
from evenfold.errors import EvenfoldError, EvenfoldWarning
from evenfold.model import Model, save_model
from evenfold.model.export.calculator import calculator_page, has_calculator
from evenfold.report.document import Document
from evenfold.report.study import study_report
from evenfold.report.summary import study_summary
from evenfold.study.assess.verdict import Verdict
from evenfold.study.record import FORMAT, Record
from evenfold.tables import write_csv

_PLAN = "plan.toml"


@dataclass(frozen=True, repr=False)
class StudyResult(Assessed):
    """What a study found. `save` writes its files, and a notebook shows its report.

    Attributes
    ----------
    record : Record
        All that was found. The other attributes, but for the model, are views of it.
    """

    KIND: ClassVar = "study"
    FILES: ClassVar = (*Result.FILES, MODEL, SCORES, PREDICTIONS, RECORD, _PLAN, CALCULATOR)

    record: Record
    _model: Model | None
    _patients: pd.Series | None  # By the row of the table, from 1.

    def __repr__(self) -> str:
        auroc = "AUROC {:.3f} ({:.3f} to {:.3f})".format(*self.estimate["auroc"])
        return f"<Study of {self.record.sample.target!r}: chose {self.chosen}, {auroc}>"

    @property
    def model(self) -> Model:
        """The chosen candidate, refitted on all the rows, or with `period` on the earlier ones."""
        if self._model is None:
            raise EvenfoldError(f"This study was loaded from a folder that lacks its {MODEL}.")
        return self._model

    @property
    def chosen(self) -> str:
        """The name of the chosen candidate."""
        return self.record.selection.chosen

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each candidate, the best first."""
        return self.record.selection.scores.copy()

    @property
    def verdict(self) -> Verdict:
        """Whether resampling helped, as `text` and as a `table`."""
        return self.record.verdict

    @property
    def importance(self) -> pd.Series:
        """How far each predictor moves a risk on average, the largest first."""
        return pd.Series(self.record.importance)

    @property
    def predictions(self) -> pd.DataFrame:
        """The chosen candidate's out-of-fold risks."""
        return self.predictions_of(self.record.held_out.reported(self.chosen))

    def predictions_of(self, candidate: str, repeat: int = 0) -> pd.DataFrame:
        """Return a candidate's out-of-fold risks in one repeat, for the rows with an outcome."""
        every, held_out = self.record.selection.ran["candidate"], self.record.held_out
        if self.record.subsample and candidate in set(every) - held_out.risks.keys():
            raise EvenfoldError(
                f"{candidate!r} ran only in a subsample. To have its risks for every row, name it "
                "in `models` and `samplers`."
            )
        out = held_out.table(candidate, repeat, self.record.performance.endpoint.names)
        if self._patients is not None:
            patients = self._patients.reindex(out["row"]).to_numpy()
            out.insert(0, self._patients.name, patients, allow_duplicates=True)
        return out

    @property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        return study_summary(self.record)

    @cached_property
    def report(self) -> Document:
        """The report, as sections of text, tables and figures."""
        return study_report(self.record)

    def _other_files(self) -> Writers:
        files: Writers = {
            SCORES: partial(write_csv, self.scores),
            PREDICTIONS: partial(write_csv, self.predictions),
            _PLAN: lambda draft: draft.write_bytes(self.record.plan.encode()),
            RECORD: partial(FORMAT.write, self.record),
        }
        if self._model is not None and self.record.selection.savable:
            files[MODEL] = partial(save_model, self._model)
            if has_calculator(self._model):
                page = calculator_page(self._model)
                files[CALCULATOR] = lambda draft: draft.write_bytes(page.encode())
        elif self._model is not None:
            text = f"{self.chosen} cannot be saved as plain arrays, so there is no {MODEL}."
            warnings.warn(f"{text} It works in memory, as `result.model`.", EvenfoldWarning, 3)
        return files
