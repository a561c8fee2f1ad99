"""`update_model`: a saved model, adjusted to another cohort."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar

from evenfold._core.files import PathLike
from evenfold._core.labels import Label, find
from evenfold._core.typing import Prevalence, TableLike
from evenfold.api.folders import MODEL, RECORD
from evenfold.api.inputs import ModelInputs, ModelLike
from evenfold.api.result import Assessed, Estimates, Result, Writers
from evenfold.errors import EvenfoldError, quoted_path, refusal, remedy
from evenfold.model import Model, load_model, save_model
from evenfold.model.translation import Pairs
from evenfold.model.update import Method
from evenfold.report import summary
from evenfold.report.document import Document
from evenfold.report.update import update_report
from evenfold.study.external import apply_model
from evenfold.study.update import UPDATE_FORMAT, Change, Update, update


@dataclass(frozen=True, repr=False)
class UpdateResult(Assessed):
    """An updated model, and how it compares with the old. `save` writes its four files.

    Attributes
    ----------
    model : Model
        The new one. The model that was given is unchanged.
    """

    KIND: ClassVar = "model update"
    FILES: ClassVar = (*Result.FILES, MODEL, RECORD)

    record: Update
    model: Model

    @property
    def before(self) -> Estimates:
        """Each score of the old model, on the same patients."""
        return Estimates(self.record.before)

    @property
    def difference(self) -> Estimates:
        """After less before, with paired intervals."""
        return Estimates(self.record.comparisons["before"].difference)

    @property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        return summary.update_summary(self.record)

    @cached_property
    def report(self) -> Document:
        """The report, as sections of text, tables and figures."""
        return update_report(self.record)

    def save(self, folder: PathLike, *, force: bool = False) -> None:
        """Write the files, all or none, and never over the model that was updated."""
        if self._started_from(Path(folder) / MODEL):
            text = (
                f"{quoted_path(folder)} holds the model that was updated, which is never replaced."
            )
            raise refusal("folder_of_input", text, remedy("to name another folder", folder=None))
        super().save(folder, force=force)

    def _started_from(self, path: Path) -> bool:
        record = self.record
        with suppress(EvenfoldError):
            there = load_model(path)
            history = there.card.updates if there.card else ()
            return (there.rule, history) == (record.old_rule, record.history[:-1])
        return False

    def _other_files(self) -> Writers:
        return {
            MODEL: partial(save_model, self.model),
            RECORD: partial(UPDATE_FORMAT.write, self.record),
        }


def update_model(
    model: ModelLike,
    table: TableLike | PathLike,
    *,
    method: str | None = None,
    threshold: float | None = None,
    target: str | None = None,
    patient: str | None = None,
    cluster: str | None = None,
    time: str | Sequence[str] = (),
    entry: str | None = None,
    time_unit: str | None = None,
    positive: Label | None = None,
    censored: Label | Sequence[Label] = (),
    weights: str | None = None,
    prevalence: Prevalence = (),
    subgroup: str | Sequence[str] = (),
    keep: Sequence[str] = (),
    missing: Sequence[str | float] = (),
    not_missing: Sequence[str | float] = (),
    real_rows: bool = False,
    small_counts: bool = False,
    seed: int = 0,
    rename: Pairs = None,
    recode: Pairs = None,
    multiply: Pairs = None,
    unknown: Iterable[str] | None = None,
    accept: Iterable[str] | None = None,
    file_options: Mapping[str, Any] | None = None,
) -> UpdateResult:
    """Adjust a model to a cohort with outcomes, and cross-validate the adjustment.

    Parameters
    ----------
    model : Model, path or result
    table : path, or pandas or polars DataFrame
    method : {"intercept", "slope", "refit"}, optional
        What is estimated again: the intercept; that and the slope; or every term of an equation.
        The default is "intercept", but a `threshold` alone leaves the risks as they are.
    threshold : float, optional
        The risk at which to flag. Without it, a threshold that was the prevalence becomes this
        cohort's prevalence, and any other stays.
    seed : int, default=0
        For the folds and the bootstrap.
    target, patient, cluster, time, entry, subgroup, keep, missing, not_missing, real_rows
    weights, prevalence, small_counts, rename, recode, multiply, unknown, accept, file_options
        As for `validate_model`, whose checks an update makes too.
    """
    given = ModelInputs.of(model, table, locals())
    if method is None and threshold is None:
        method = Method.INTERCEPT
    change = Change(None if method is None else find(method, Method, "method"), threshold)
    change.check(given.model)
    applied = apply_model(given.model, given.table, given.table_options, given.roles, seed)
    found = update(applied, change, small_counts=small_counts, seed=seed)
    return UpdateResult(*found, inputs=given.files)
