"""Writing files so that a failure leaves either the old content or the new, never a part."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from evenfold.errors import EvenfoldError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path, and move it to `path` once the block has finished."""
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(6)}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise EvenfoldError(f"Cannot write {os.fspath(path)!r}: {error.strerror}.") from error


def protect(inputs: Iterable[PathLike], outputs: Iterable[PathLike]) -> None:
    """Refuse to go on if one of the outputs would overwrite one of the inputs."""
    sources = [Path(path) for path in inputs if Path(path).exists()]
    for output in map(Path, outputs):
        if output.exists() and any(output.samefile(source) for source in sources):
            raise EvenfoldError(
                f"Writing {str(output)!r} would overwrite an input. Choose another --out."
            )
