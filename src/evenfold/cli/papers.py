"""`evenfold reproduce`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument

from evenfold._core.labels import unused
from evenfold.cli import arguments as arg
from evenfold.cli.outputs import reserved, resumable
from evenfold.cli.terminal import notice, say, show, unsaid


class PaperName(StrEnum):
    """The papers, named here so that `--help` need not import them."""

    SMOTE_ENN = "smote-enn"
    FHR_KNN = "fhr-knn"
    GOUT = "gout"


@arg.reads_a_table
def reproduce(
    paper: Annotated[PaperName, Argument(case_sensitive=False, help="The paper to reproduce.")],
    table: Annotated[
        Path | None,
        Argument(metavar="[TABLE]", help="[default: a simulated cohort like the paper's]"),
    ] = None,
    *,
    target: Annotated[str | None, arg.column_option("The outcome; needed with TABLE.")] = None,
    out: arg.Folder,
    positive: arg.Positive = None,
    classes: arg.Classes = None,
    patient: arg.Patient = None,
    drop: arg.Drop = None,
    keep: arg.Keep = None,
    categorical: arg.Categorical = None,
    real_rows: arg.RealRows = False,
    seed: arg.Seed = 0,
    jobs: arg.Jobs = None,
    scheduler: arg.Scheduler = None,
    force: arg.Force = False,
    reader: arg.Reader,
) -> None:
    """Run a paper's experiment, and measure its leakage.

    Writes report.html and summary.json into DIR.
    """
    options = {k: v for k, v in locals().items() if k not in ("table", "out", "force", "reader")}
    frame = None if table is None else reader.read(table, text=unused(patient, drop))
    from evenfold import papers

    inputs = [] if table is None else [table]
    with reserved(out, papers.Reproduction, inputs, force=force), resumable(out) as running:
        result = papers.reproduce(table=frame, **options, **running)
        result.save(out, force=force)
    for finding in unsaid(result.findings, frame):
        notice(finding)
    show(result.tables["protocols"].cells)
    say(f"\nThe class to detect is {result.sample.target} = {result.positive}.")
    say(f"{result.leakage}\n\nReport: {out / 'report.html'}")
