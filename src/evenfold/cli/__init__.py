"""The `evenfold` command: arguments and printing only. Each command imports what it needs."""

import io
import logging
import sys
import warnings
from importlib.metadata import version
from typing import Annotated

import typer

from evenfold.cli import models, papers, studies, tables
from evenfold.cli.flags import as_flag
from evenfold.cli.terminal import Notices, notice
from evenfold.errors import EvenfoldError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    studies.demo,
    studies.study,
    studies.check,
    models.predict,
    models.validate,
    tables.resample,
    papers.reproduce,
    tables.methods,
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"evenfold {version('evenfold')}")
        raise typer.Exit


@app.callback(no_args_is_help=True, context_settings={"help_option_names": ["-h", "--help"]})
def _top(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Predict rare outcomes from clinical tables: a validated, calibrated model and its report.

    Start with `evenfold demo`, and then `evenfold study YOUR_FILE --target COLUMN --out FOLDER`.
    """


def main(arguments: list[str] | None = None) -> None:
    """Run the command. Whatever the user can mend ends in one message and status 2."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    logger = logging.getLogger("evenfold")
    logger.handlers, logger.level = [Notices()], logging.INFO
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: notice(message)
            app(arguments, prog_name="evenfold")
    except EvenfoldError as error:
        notice(f"Error: {error.worded(as_flag)}")
        sys.exit(2)
    except MemoryError:
        notice("Error: There is not enough memory. Try fewer --jobs, or fewer rows or columns.")
        sys.exit(2)
