"""Writing files so that a failure leaves either the old content or the new, never a part."""

import os
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from evenfold.errors import EvenfoldError, listed

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path, and move it to `path` once the block has finished."""
    if (
        Path(path).is_char_device() or Path(path).is_fifo()
    ):  # Such as /dev/null: not to be replaced.
        yield Path(path)
        return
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


def claim_folder(folder: PathLike, names: Iterable[str], *, force: bool) -> None:
    """Refuse a folder that already holds one of these results, unless told to replace them."""
    path = Path(folder)
    if blocking := next((part for part in (path, *path.parents) if part.is_file()), None):
        raise EvenfoldError(f"{str(blocking)!r} is a file, but --out names a folder.")
    if not force and (taken := [name for name in names if (path / name).exists()]):
        raise EvenfoldError(
            f"{str(path)!r} already holds results ({listed(taken)}). "
            "Pass --force to replace them, or choose another --out."
        )


def write_folder(folder: PathLike, writers: Mapping[str, Callable[[Path], object]]) -> None:
    """Have each writer fill a draft, and put the drafts in place only when all are complete."""
    with ExitStack() as drafts:
        for name, write in writers.items():
            write(drafts.enter_context(replacing(Path(folder) / name)))
