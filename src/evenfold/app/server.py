"""The web application, and the loopback socket on which it is served."""

import logging
import mimetypes
import secrets
import socket
import webbrowser
from pathlib import Path
from threading import Thread

from flask import Flask, Response
from jinja2 import StrictUndefined
from werkzeug.serving import make_server

from evenfold._core.words import counted, percent, shortlist
from evenfold.app import columns, forms, matching, question, roles, views
from evenfold.app.guard import LOOPBACK, Guard
from evenfold.app.jobs import UPLOAD, Store
from evenfold.errors import refusal, remedy

_FORM_BYTES = 20_000_000  # A question about the widest table.
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    # With no referrer at all, a browser would give the app's own forms the origin "null".
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Server:
    """The app, listening on a port of this computer. Port 0 stands for any that is free."""

    def __init__(self, folder: Path, port: int = 0) -> None:
        self.store = Store(folder)
        try:
            listener = socket.create_server((LOOPBACK, port))
        except OSError as error:
            text = f"Port {port} is in use, or is not open to you."
            raise refusal("port_taken", text, remedy("for any free one", port=0)) from error
        with listener:
            port, key = listener.getsockname()[1], secrets.token_urlsafe(24)
            guard = Guard(application_of(self.store), key, port)
            self._http = make_server(LOOPBACK, port, guard, threaded=True, fd=listener.fileno())
        self.address = f"http://{LOOPBACK}:{port}/{key}/"
        logging.getLogger("werkzeug").setLevel(logging.ERROR)  # Each line would repeat the key.

    def open_browser(self) -> None:
        """Open the app by way of a private file, since other users can read a command line."""
        page = self.store.folder / "open.html"
        page.touch(0o600)
        page.write_text(f'<meta http-equiv="refresh" content="0; url={self.address}">', "utf-8")
        Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()

    def serve(self) -> None:
        """Answer requests until interrupted."""
        self._http.serve_forever()


def application_of(store: Store) -> Flask:
    """Return the pages, which are to be served only behind a `Guard`."""
    # Python's own types, over those of the Windows registry. Some programs register scripts there
    # as plain text, which a browser then refuses to run.
    for suffix, kind in mimetypes.MimeTypes().types_map[True].items():
        mimetypes.add_type(kind, suffix)
    application = Flask("evenfold.app")
    application.config.update(
        STORE=store, MAX_CONTENT_LENGTH=UPLOAD.most + _FORM_BYTES, MAX_FORM_MEMORY_SIZE=_FORM_BYTES
    )
    application.jinja_options = {"undefined": StrictUndefined, "trim_blocks": True}
    application.jinja_env.globals.update(
        upload_limit=UPLOAD,
        fields=forms.FIELDS,
        file_form=forms.FILE_FORM,
        time_units=forms.TIME_UNITS,
        others=question.OTHERS,
        known=roles.KNOWN,
        filters=columns.FILTERS,
        means=matching.MEANS,
    )
    application.jinja_env.filters.update(
        counted=counted,
        percent=percent,
        shortlist=shortlist,
        lines=forms.lines,
        columns_in=forms.columns_in,
        durations=forms.durations_as_typed,
    )
    application.register_blueprint(views.pages)
    application.after_request(_protected)
    return application


def _protected(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    response.headers["Cache-Control"] = "no-store"
    return response
