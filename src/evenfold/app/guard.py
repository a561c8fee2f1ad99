"""Who may talk to the app: this computer's browser, with the key, from the app's own pages."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.wrappers import Response

LOOPBACK = "127.0.0.1"
_REFUSAL = "Open the whole address that evenfold printed when it started. It is new each time.\n"


@dataclass(frozen=True)
class Guard:
    """Serve an application under /KEY/, and refuse every other request.

    The key is in the path because a cookie would go to every other port of this computer too.
    Checking Host defeats a site whose name is made to resolve to the loopback address.
    """

    application: WSGIApplication
    key: str
    port: int

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        """Pass a request on, or refuse it before its body is read."""
        host = environ.get("HTTP_HOST", "")
        name, _, port = host.partition(":")
        key, slash, path = environ.get("PATH_INFO", "").removeprefix("/").partition("/")
        if (
            name in (LOOPBACK, "localhost")
            and (port or "80") == str(self.port)
            and environ.get("HTTP_ORIGIN") in (None, f"http://{host}")
            and secrets.compare_digest(key.encode(), self.key.encode())
        ):
            environ |= {"SCRIPT_NAME": f"/{key}", "PATH_INFO": slash + path}
            return self.application(environ, start_response)
        return Response(_REFUSAL, 403, mimetype="text/plain")(environ, start_response)
