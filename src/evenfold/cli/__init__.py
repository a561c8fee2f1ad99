"""The `evenfold` command: arguments and printing only. Each command imports what it needs."""

import os
import sys
import warnings
from importlib.metadata import version
from typing import Annotated

import typer

from evenfold._core.files import why_failed
from evenfold.cli import export, manuscript, models, papers, size, studies, tables
from evenfold.cli.app import serve
from evenfold.cli.flags import as_flag
from evenfold.cli.streams import guarded_streams
from evenfold.cli.terminal import notice, print_log
from evenfold.cli.workers import collect_seldom
from evenfold.errors import EvenfoldError, quoted_path

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    studies.demo,
    studies.study,
    studies.check,
    models.predict,
    models.validate,
    models.update,
    size.size,
    export.export,
    manuscript.manuscript,
    tables.resample,
    papers.reproduce,
    tables.methods,
):
    app.command()(command)
app.command("app")(serve)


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
    if arguments is None:
        collect_seldom()
        # Left to fetch them, Typer would on Windows expand patterns and variables, even in quotes,
        # and so change a column's name, or take the code "?" for the name of a file.
        arguments = list(map(_with_home, sys.argv[1:]))
    print_log()
    with guarded_streams(), warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: notice(message)
        try:
            try:
                app(arguments, prog_name="evenfold")
            finally:
                sys.stdout.flush()
        except (EvenfoldError, MemoryError, OSError) as error:
            notice(f"Error: {_explain(error)}")
            sys.exit(2)


def _with_home(argument: str) -> str:
    """Expand a path that starts at the home folder, as Windows's shells do not."""
    if os.name == "nt" and argument.startswith(("~/", "~\\")):
        return os.path.expanduser(argument)  # noqa: PTH111 (Path's own would change the slashes)
    return argument


def _explain(error: EvenfoldError | MemoryError | OSError) -> str:
    if isinstance(error, EvenfoldError):
        return error.worded(as_flag)
    if isinstance(error, MemoryError):
        return "There is not enough memory. Try fewer --jobs, or fewer rows or columns."
    if error.filename is None:
        return f"{error.strerror or error}."
    return f"Cannot use {quoted_path(error.filename)}: {why_failed(error)}"
