"""`write_manuscript`: saved or fresh results as the draft of a paper."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from evenfold._core.captions import Caption, Captions
from evenfold._core.files import PathLike, holding, present, protect, write_folder
from evenfold._core.labels import label_key
from evenfold.api.folders import MANUSCRIPT, RECORD
from evenfold.api.loading import read_any_record
from evenfold.api.result import Assessed
from evenfold.errors import EvenfoldError, listed, quoted_path, refusal, remedy
from evenfold.report.manuscript import manuscript
from evenfold.report.manuscript.labels import with_small_counts
from evenfold.report.render.images import write_figures, write_tables
from evenfold.report.render.word import write_word
from evenfold.study.assessment import Assessment
from evenfold.study.external import VALIDATION_FORMAT
from evenfold.tables.dictionary import as_dictionary

_Given: TypeAlias = Assessed | PathLike


def write_manuscript(
    *results: _Given | Sequence[_Given],
    folder: PathLike | None = None,
    dictionary: PathLike | Mapping[str, Any] | None = None,
    small_counts: bool = False,
    force: bool = False,
) -> Path:
    """Write `manuscript.docx`, `figures/` and `tables/` into a folder. Nothing is refitted.

    Parameters
    ----------
    *results : result or path
        A study, a validation or an update, and any validations of its model: each as it was
        returned, or as the folder where it was saved. By default, the one in `folder`.
    folder : path
        Where to write. By default, the first of those folders. It may also follow a result that
        is not a path, as in `write_manuscript(study, "paper")`.
    dictionary : path or mapping
        Labels, units and names of levels, in place of those that the results were made with.
    small_counts : bool, default=False
        Whether to show the incidence by predicted risk where it rests on one to four patients.
    force : bool, default=False
        Whether to go on if any of the three is there. They may hold your own work, so they are
        moved to a new subfolder, `superseded-1`, and not deleted.

    Returns
    -------
    pathlib.Path
        The Word file.
    """
    given, path = _results_and_folder(results, folder)
    records = [x.record if isinstance(x, Assessed) else read_any_record(Path(x)) for x in given]
    inputs = [file for each in given if isinstance(each, Assessed) for file in each.inputs]
    if dictionary is not None and not isinstance(dictionary, Mapping):
        inputs.append(Path(dictionary))
    sources = [
        f"result {k}" if isinstance(each, Assessed) else repr(Path(each).resolve().name)
        for k, each in enumerate(given, start=1)
    ]
    document = manuscript(
        *(map(with_small_counts, records) if small_counts else records),
        sources=sources,
        captions=None if dictionary is None else _captions(dictionary, records),
    )
    logging.getLogger("evenfold").info("%s.", document.title)
    pictures: dict[str, Path] = {}
    word, figures, tables = MANUSCRIPT
    writers = {
        figures: lambda draft: pictures.update(write_figures(document, draft)),
        tables: lambda draft: write_tables(document, draft),
        word: lambda draft: write_word(document, pictures, draft),
    }
    with holding(path):
        protect(inputs, [path / name for name in writers])
        if (taken := present(path, writers)) and not force:
            text = f"{quoted_path(path)} already holds {listed(taken)}."
            raise refusal("folder_taken", text, remedy("to move them to a subfolder", force=True))
        write_folder(path, writers, set_aside=taken)
    return path / word


def _results_and_folder(
    results: Iterable[_Given | Sequence[_Given]], folder: PathLike | None
) -> tuple[list[_Given], Path]:
    given: list[Any] = [
        x for each in results for x in (each if isinstance(each, list | tuple) else [each])
    ]
    for each in given:
        if not isinstance(each, Assessed | str | os.PathLike):
            raise EvenfoldError(
                "A manuscript is drafted from a study, a validation or an update, or from the "
                f"folder of one, and not from a {type(each).__name__}."
            )
    paths = [each for each in given if not isinstance(each, Assessed)]
    follows_results = len(given) > 1 and paths == given[-1:]
    if folder is None and follows_results and not VALIDATION_FORMAT.is_in(Path(paths[0], RECORD)):
        return given[:-1], Path(paths[0])
    if (folder := folder or next(iter(paths), None)) is None:
        text = "The manuscript has no folder to go to."
        raise refusal("no_folder", text, remedy("to name one", folder=None))
    return given or [folder], Path(folder)


def _captions(given: PathLike | Mapping[str, Any], records: Sequence[Assessment]) -> Captions:
    """Read a dictionary's words. It may describe columns that the records do not name."""
    entries = as_dictionary(given)
    if faults := [f"{name}: {fault}" for name, own in entries.items() for fault in own.faults]:
        raise refusal("bad_dictionary", f"The dictionary cannot be read. {'; '.join(faults)}.")
    known = {label_key(n): n for x in records for n in (x.sample.target, *x.sample.predictors)}
    if known.keys().isdisjoint(map(label_key, entries)):
        text = f"The dictionary names none of the columns, which are {listed(known.values())}."
        raise refusal("bad_dictionary", text)
    captions = {}
    for name, own in entries.items():
        levels = {code: text for code, text in own.levels.items() if code != text}
        captions[known.get(label_key(name), name)] = Caption(own.label, own.unit, levels)
    return Captions(captions)
