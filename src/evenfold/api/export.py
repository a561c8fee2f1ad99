"""Writing a model in a form that needs no Python."""

import io
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from evenfold._core.files import PathLike, check_writable, protect, replacing
from evenfold.api.folders import protect_results
from evenfold.api.inputs import ModelLike, as_model, files_among, model_file, say_back_model
from evenfold.errors import quoted_path, refusal, remedy, unknown
from evenfold.model import Model
from evenfold.model.export.calculator import calculator_page
from evenfold.model.export.excel import workbook_bytes
from evenfold.model.export.page import mark
from evenfold.model.export.points_page import points_page
from evenfold.model.export.sql import sql_query

_HEAD_BYTES = 200
_LARGEST_IMAGE = 50_000_000
_NOMOGRAM = "nomogram"
_IMAGES = (".svg", ".png", ".pdf")


def _nomogram(model: Model, suffix: str = ".svg") -> bytes:
    from evenfold.report.nomogram import nomogram_file  # Its layers take time to load.

    return nomogram_file(model, suffix.removeprefix("."))


# Each form's writer, and the suffixes that its file may have.
_EXPORTERS: dict[str, tuple[Callable[[Model], str | bytes], tuple[str, ...]]] = {
    "calculator": (calculator_page, (".html", ".htm")),
    "excel": (workbook_bytes, (".xlsx",)),
    "sql": (sql_query, (".sql", ".txt")),
    "points": (points_page, (".html", ".htm")),
    _NOMOGRAM: (_nomogram, _IMAGES),
}


def export_model(
    model: ModelLike,
    path: PathLike,
    *,
    to: Literal["calculator", "excel", "sql", "points", "nomogram"],
    force: bool = False,
) -> None:
    """Write a model as a calculator, a workbook, a query, a points score or a nomogram.

    Parameters
    ----------
    model : Model, path or result
        A model, its file, or the folder or the result of a study or an update.
    path : path
        The file to write: .html for a calculator or points, .xlsx for a workbook, .sql, or for a
        nomogram .svg, .png or .pdf.
    to : {"calculator", "excel", "sql", "points", "nomogram"}
        A calculator serves any model that holds no patients' rows. The others need an equation,
        but for the validated points score of a study with `max_predictors`.
    force : bool, default=False
        Replace the file whatever it holds, and not only if it is an earlier export of this form.

    Raises
    ------
    EvenfoldError
        If the model cannot take that form, or the file cannot be written or is not ours to replace.
    """
    if to not in _EXPORTERS:
        raise unknown("form of export", to, _EXPORTERS)
    file = Path(path)
    write, suffixes = _EXPORTERS[to]
    check_writable(file)
    protect_results(file)
    protect([*files_among(model_file(model)), *getattr(model, "inputs", ())], [file])
    say_back_model(loaded := as_model(model))
    is_image = to == _NOMOGRAM and file.suffix.lower() in _IMAGES
    made = _nomogram(loaded, file.suffix.lower()) if is_image else write(loaded)
    if file.suffix.lower() not in ("", *suffixes):
        text = f"The name of this export should end in {suffixes[0]}, not {file.suffix}."
        raise refusal("wrong_suffix", text, remedy("", path=str(file.with_suffix(suffixes[0]))))
    content = made.encode() if isinstance(made, str) else made
    if not force and file.is_file() and file.stat().st_size and not _is_earlier(file, to, content):
        raise refusal(
            "file_taken",
            f"{quoted_path(file)} exists, and is not an earlier export of this form as it was "
            "written.",
            remedy("to write elsewhere", path=None),
            remedy("if you no longer need that file", force=True),
        )
    with replacing(file) as draft:
        draft.write_bytes(content)


def _is_earlier(file: Path, to: str, content: bytes) -> bool:
    if to == _NOMOGRAM:  # It is in the metadata, which a PDF has at its end.
        return file.stat().st_size < _LARGEST_IMAGE and mark(to).encode() in file.read_bytes()
    if to != "excel":
        with file.open("rb") as stream:
            return mark(to).encode() in stream.read(_HEAD_BYTES)
    # A workbook that has been saved again has a new date, and may hold patients.
    with suppress(zipfile.BadZipFile, KeyError):
        return _properties(file) == _properties(io.BytesIO(content))
    return False


def _properties(workbook: Path | io.BytesIO) -> bytes:
    with zipfile.ZipFile(workbook) as archive:
        return archive.read("docProps/core.xml")
