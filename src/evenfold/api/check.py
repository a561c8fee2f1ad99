"""A study's question and findings, with nothing fitted, and its dictionary as a file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from evenfold._core.files import PathLike, check_writable, protect
from evenfold._core.typing import TableLike
from evenfold.api.folders import protect_results
from evenfold.api.inputs import StudyInputs, files_among
from evenfold.cohort import question
from evenfold.cohort.making import NoCohortError
from evenfold.cohort.statement import Statement
from evenfold.errors import Notice, quoted_path, refusal, remedy
from evenfold.study.preparation import prepare
from evenfold.tables.dictionary import write_dictionary
from evenfold.tables.write import writer_for


class Examined(NamedTuple):
    """The question in a few lines, if it is settled; the findings; and the table's statement."""

    question: list[str]
    findings: tuple[Notice, ...]
    statement: Statement


def examine(
    table: TableLike | PathLike,
    arguments: Mapping[str, Any],
    out: PathLike | None = None,
    *,
    force: bool = False,
) -> Examined:
    """Check a table with the keywords of `run_study`, and write its dictionary to `out`."""
    if out is not None:
        _claim(Path(out), files_among(table, arguments.get("plan")), force=force)
    given = StudyInputs.of(table, arguments, needs_target=out is None)
    try:
        cohort = prepare(given.read(), given.options).cohort
        found = Examined(question.in_words(cohort), cohort.notices, cohort.statement)
    except NoCohortError as error:
        found = Examined([], error.notices, error.statement)
    if out is not None:
        write_dictionary(found.statement.written(), Path(out))
    return found


def _claim(path: Path, inputs: tuple[Path, ...], *, force: bool) -> None:
    writer_for(path)
    check_writable(path)
    protect(inputs, [path])
    protect_results(path)
    if path.is_file() and path.stat().st_size and not force:
        raise refusal(
            "file_taken",
            f"{quoted_path(path)} exists, and may hold your own answers.",
            remedy("to write elsewhere", write_dictionary=None),
            remedy("to replace it", force=True),
        )
