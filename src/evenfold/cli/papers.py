"""`evenfold reproduce`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from evenfold._core.files import PathLike
from evenfold._core.labels import unused
from evenfold._core.options import FILE_OPTIONS, as_keywords
from evenfold.cli import arguments as arg
from evenfold.cli.outputs import reserved, resumable
from evenfold.cli.terminal import notice, say, show, unsaid
from evenfold.cli.workers import early_workers

if TYPE_CHECKING:
    from evenfold.papers import Reproduction


class PaperName(StrEnum):
    """The papers, named here so that `--help` need not import them."""

    SMOTE_ENN = "smote-enn"
    FHR_KNN = "fhr-knn"
    GOUT = "gout"


OF_A_STUDY = "positive", "classes", "patient", "drop", "keep", "categorical", "real_rows", "seed"


@arg.with_options(*OF_A_STUDY, "jobs", "scheduler", *FILE_OPTIONS)
def reproduce(
    paper: Annotated[PaperName, Argument(case_sensitive=False, help="The paper to reproduce.")],
    table: Annotated[
        Path | None,
        Argument(metavar="[TABLE]", help="[default: a simulated cohort like the paper's]"),
    ] = None,
    *,
    target: Annotated[str | None, arg.column_option("The outcome; needed with TABLE.")] = None,
    out: arg.Folder,
    force: arg.Force = False,
    **options: Any,
) -> None:
    """Run a paper's experiment, and measure its leakage.

    Writes report.html and summary.json into DIR.
    """
    inputs = [] if table is None else [table]
    with early_workers("evenfold.papers", options["jobs"]):
        from evenfold.papers import Reproduction

        with reserved(out, Reproduction, inputs, force=force), resumable(out) as running:
            result = reproduction(paper, table, options | {"target": target}, running)
            result.save(out, force=force)
    for finding in unsaid(result.findings):
        notice(finding)
    show(result.tables["protocols"].cells)
    say(f"\n{result.leakage}\n\nReport: {out / 'report.html'}")


def reproduction(
    paper: str, table: PathLike | None, options: dict[str, Any], running: dict[str, Any]
) -> "Reproduction":
    """Read any table, and run a paper's experiment on it."""
    from evenfold import papers
    from evenfold.api.inputs import read_file

    given = as_keywords(options)
    file_options = given.pop("file_options")
    as_written = unused(given.get("patient"), given.get("drop"))
    frame = None if table is None else read_file(table, file_options, text=as_written)
    return papers.reproduce(paper, frame, **given, **running)
