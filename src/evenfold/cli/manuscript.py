"""`evenfold manuscript`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evenfold.cli.streams import check_stdout
from evenfold.cli.terminal import say


def manuscript(
    folder: Annotated[Path, Argument(metavar="DIR", help="A study's folder.")],
    force: Annotated[
        bool, Option("--force", help="Move an earlier manuscript to a subfolder, and go on.")
    ] = False,
) -> None:
    """Draft a paper from a saved study, without refitting.

    Writes manuscript.docx, figures/ and tables/ into DIR.
    """
    from evenfold.api.manuscript import write_manuscript

    check_stdout()
    say(f"Manuscript: {write_manuscript(folder, force=force)}")
    say(f"Figures:    {folder / 'figures'}\nTables:     {folder / 'tables'}")
