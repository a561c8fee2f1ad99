"""`evenfold manuscript`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evenfold.cli.streams import check_stdout
from evenfold.cli.terminal import say
from evenfold.cli.workers import early_workers


def manuscript(
    folders: Annotated[
        list[Path],
        Argument(
            metavar="DIR [DIR...]",
            help="The folder of a study, a validation or an update; then any validations of its "
            "model.",
        ),
    ],
    dictionary: Annotated[
        Path | None,
        Option(metavar="FILE", help="Labels, units and names of levels, to use in the paper."),
    ] = None,
    small_counts: Annotated[
        bool,
        Option("--small-counts", help="Draw incidence even where it rests on under 5 patients."),
    ] = False,
    force: Annotated[
        bool, Option("--force", help="Move an earlier manuscript to a subfolder, and go on.")
    ] = False,
) -> None:
    """Draft a paper from saved results, without refitting.

    Writes manuscript.docx, figures/ and tables/ into the first DIR.
    """
    check_stdout()
    with early_workers("evenfold.api.manuscript"):
        from evenfold.api.manuscript import write_manuscript

        word = write_manuscript(
            folders, dictionary=dictionary, small_counts=small_counts, force=force
        )
    say(f"Manuscript: {word}")
    say(f"Figures:    {folders[0] / 'figures'}\nTables:     {folders[0] / 'tables'}")
