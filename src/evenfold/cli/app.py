"""`evenfold app`."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Option

from evenfold.cli.terminal import notice, say
from evenfold.errors import EvenfoldError


def serve(
    port: Annotated[
        int,
        Option(metavar="N", min=0, max=65535, show_default=False, help="[default: a free one]"),
    ] = 0,
    no_browser: Annotated[
        bool, Option("--no-browser", help="Print the address, and open nothing.")
    ] = False,
) -> None:
    """Run studies from a page in your browser, on this computer alone.

    Files are kept in ~/evenfold-studies, or in the folder that EVENFOLD_STUDIES names.
    """
    if find_spec("flask") is None:
        raise EvenfoldError("The app needs evenfold's app extra: pip install flask")
    from evenfold.app.server import Server

    folder = Path(os.environ.get("EVENFOLD_STUDIES") or "~/evenfold-studies").expanduser()
    server = Server(folder, port)
    say(server.address)
    sys.stdout.flush()
    notice(f"Your files are kept in {folder}. Leave this window open; Ctrl+C stops the app.")
    if not no_browser:
        server.open_browser()
    server.serve()
