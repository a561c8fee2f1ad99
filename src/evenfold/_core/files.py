"""Writing files so that a failure leaves either the old content or the new, never a part."""

import os
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from evenfold.errors import EvenfoldError, listed, refusal, remedy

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
            text = f"Writing {str(output)!r} would overwrite an input."
            raise refusal("overwrites_input", text, remedy("to write elsewhere", path=None))


def claim_folder(folder: PathLike, names: Iterable[str], *, force: bool) -> None:
    """Refuse a folder that already holds one of these results, unless told to replace them."""
    path = Path(folder)
    if blocking := next((part for part in (path, *path.parents) if part.is_file()), None):
        text = f"{str(blocking)!r} is a file, where the results need a folder."
        raise refusal("not_a_folder", text, remedy("to name another", folder=None))
    if not force and (taken := [name for name in names if (path / name).exists()]):
        raise refusal(
            "folder_taken",
            f"{str(path)!r} already holds results ({listed(taken)}).",
            remedy("to replace them", force=True),
            remedy("to name another folder", folder=None),
        )


def write_folder(folder: PathLike, writers: Mapping[str, Callable[[Path], object]]) -> None:
    """Have each writer fill a draft, and put the drafts in place only when all are complete."""
    with ExitStack() as drafts:
        for name, write in writers.items():
            write(drafts.enter_context(replacing(Path(folder) / name)))
