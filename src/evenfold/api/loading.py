"""`load_study`: a saved study, validation or update, opened from its record."""

from pathlib import Path

import pandas as pd

from evenfold._core.files import PathLike, recover
from evenfold.api.folders import MODEL, PREDICTIONS, RECORD
from evenfold.api.study_result import StudyResult
from evenfold.api.update import UpdateResult
from evenfold.api.validation import ValidationResult
from evenfold.errors import EvenfoldError, quoted_path
from evenfold.model import Model, load_model
from evenfold.study.assessment import Assessment
from evenfold.study.external import VALIDATION_FORMAT
from evenfold.study.record import FORMAT, Record
from evenfold.study.update import UPDATE_FORMAT
from evenfold.tables import read_table


def load_study(folder: PathLike) -> StudyResult | ValidationResult | UpdateResult:
    """Open a saved study, validation or update, without its table and without fitting anything.

    Parameters
    ----------
    folder : str or path
        Where its files are.

    Raises
    ------
    EvenfoldError
        If the folder holds no record, or a file in it is damaged or is of another study.
    """
    path = Path(folder)
    recover(path)
    if VALIDATION_FORMAT.is_in(path / RECORD):
        return _validation(path)
    if UPDATE_FORMAT.is_in(path / RECORD):
        return _update(path)
    record = FORMAT.read(_record_in(path))
    model = load_model(path / MODEL) if (path / MODEL).is_file() else None
    if model is not None and not _belongs(model, record):
        raise EvenfoldError(
            f"The {MODEL} in {quoted_path(path)} is not that of the study beside it."
        )
    return StudyResult(record, model, _patients(path / PREDICTIONS, record))


def read_any_record(folder: Path) -> Assessment:
    """Open a saved result's record, whatever has become of its other files."""
    recover(folder)
    file = _record_in(folder)
    for kind in (VALIDATION_FORMAT, UPDATE_FORMAT):
        if kind.is_in(file):
            return kind.read(file)
    return FORMAT.read(file)


def _record_in(folder: Path) -> Path:
    if not (folder / RECORD).is_file():
        text = f"There is no study in {quoted_path(folder)}: it has no {RECORD}."
        if (folder / MODEL).is_file():
            text += f" Its {MODEL} opens with load_model; for the rest, run the study again."
        raise EvenfoldError(text)
    return folder / RECORD


def _validation(folder: Path) -> ValidationResult:
    record, file = VALIDATION_FORMAT.read(folder / RECORD), folder / PREDICTIONS
    text = [*filter(None, [record.sample.patient]), "predicted", "observed", "warnings"]
    predictions = read_table(file, header_row=1, text=text) if file.is_file() else None
    return ValidationResult(record, predictions)


def _update(folder: Path) -> UpdateResult:
    record, model = UPDATE_FORMAT.read(folder / RECORD), load_model(folder / MODEL)
    if model.card is None or model.card.updates != record.history:
        raise EvenfoldError(
            f"The {MODEL} in {quoted_path(folder)} is not that of the update beside it."
        )
    return UpdateResult(record, model)


def _belongs(model: Model, record: Record) -> bool:
    log_loss = record.performance.estimate["log_loss"]
    return model.card is not None and model.card.estimate.get("log_loss") == log_loss


def _patients(predictions: Path, record: Record) -> pd.Series | None:
    """Fetch the identifiers from the one file that holds them, if it is still there."""
    patient = record.sample.patient
    if patient is None or not predictions.is_file():
        return None
    table = read_table(predictions, header_row=1, text=[patient])
    rows = table.iloc[:, 1] if table.shape[1] > 1 and table.columns[0] == patient else None
    if rows is None or not rows.isin(record.held_out.row).all() or not rows.is_unique:
        raise EvenfoldError(
            f"{quoted_path(predictions)} has been edited, and no longer says whose each row is. "
            "Restore it, or move it away to open the study without the identifiers."
        )
    return pd.Series(table.iloc[:, 0].to_numpy(), rows, name=patient)
