"""Standard output and standard error, which may be full, closed, or a pipe that no one reads."""

import codecs
import errno
import io
import os
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO, cast

from evenfold.errors import EvenfoldError

_NEAREST = "evenfold.nearest"
_SIGNS = {
    "≥": ">=",
    "≤": "<=",
    "\N{MINUS SIGN}": "-",
    "\N{EN DASH}": "-",
    "\N{MULTIPLICATION SIGN}": "x",
    "\N{MICRO SIGN}": "u",
    "\N{GREEK SMALL LETTER MU}": "u",
    "“": '"',
    "”": '"',
}


def _nearest(error: UnicodeError) -> tuple[str, int]:
    """Spell what a legacy code page lacks: R² as R^2, ≥ as >=, and a letter by its number."""
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start]
    plain = _SIGNS.get(lacking) or unicodedata.normalize("NFKC", lacking)
    if unicodedata.decomposition(lacking).startswith("<super>"):  # 10⁹ is not 109.
        plain = f"^{plain}"
    return plain if plain.isascii() else ascii(lacking)[1:-1], error.start + 1


codecs.register_error(_NEAREST, _nearest)


class _Closed(io.TextIOBase):
    """Stands for a stream that was closed before Python started."""

    def write(self, text: str) -> int:
        raise OSError(errno.EBADF, "It is closed")


class _Guarded:
    """A stream whose failure is an `EvenfoldError` if it is `needed`, and else is ignored.

    Typer and Rich would each take a broken pipe for their own, and exit with status 1.
    """

    def __init__(self, stream: TextIO | None, *, needed: bool) -> None:
        self.stream, self._needed = stream or cast(TextIO, _Closed()), needed
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=_NEAREST)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    def write(self, text: str) -> int:
        if text != "":  # Typer tries empty writes, and swallows their errors.
            with self.guard():
                self.stream.write(text)
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)

    def flush(self) -> None:
        with self.guard():
            self.stream.flush()

    @contextmanager
    def guard(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            with suppress(OSError):  # Or Python would try its buffer again on exit.
                self.stream.close()
            self.stream = cast(TextIO, _Closed())
            if self._needed:
                # Windows calls a pipe that no one reads an invalid argument.
                is_unread = os.name == "nt" and error.errno == errno.EINVAL
                reason = os.strerror(errno.EPIPE) if is_unread else error.strerror
                text = f"Cannot write to standard output: {reason}."
                raise EvenfoldError(text) from error


@contextmanager
def guarded_streams() -> Iterator[None]:
    """Make a failure to print results an error, and a failure to print notices harmless."""
    with (
        redirect_stdout(cast(TextIO, _Guarded(sys.stdout, needed=True))),
        redirect_stderr(cast(TextIO, _Guarded(sys.stderr, needed=False))),
    ):
        yield


def check_stdout() -> None:
    """Refuse before the work if it can already be told that nothing can be printed."""
    if isinstance(sys.stdout, _Guarded):
        with sys.stdout.guard():
            sys.stdout.stream.write("")
            with suppress(io.UnsupportedOperation):  # It is not a file.
                os.write(sys.stdout.fileno(), b"")


def stdout_as_utf8() -> None:
    """Print UTF-8 from here on, with line ends as they are given."""
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(encoding="utf-8", newline="")
