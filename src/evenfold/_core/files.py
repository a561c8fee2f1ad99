"""Writing files so that a failure or a kill leaves the old content or the new, never a mixture.

Drafts are made in a hidden workspace beside their destination. Its owner holds a lock, which the
system releases when the owner dies, so the next writer in that folder can tell an abandoned
workspace from a live one, and clears it away.

No system renames several files at once. A folder's old files therefore all leave before any new
one arrives, and the moves are listed first in a journal. Clearing a workspace that still has its
journal undoes them.

Windows neither moves nor deletes a file that any program has open. A virus scanner, an indexer or
another thread lets go in a moment, and is waited for. Excel and Word do not, and so are looked for
before the work.
"""

import json
import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from itertools import count
from pathlib import Path
from typing import TypeVar

from evenfold.errors import EvenfoldError, quoted_path, refusal, remedy

T = TypeVar("T")
PathLike = str | os.PathLike[str]

_PREFIX = ".evenfold-"
_JOURNAL = "moves.json"
_PATIENCE_SECONDS = 0.5  # Another writer's `recover` holds each lock for a moment.
_IS_WINDOWS = os.name == "nt"
_SHARING_VIOLATION = 32
_RETRY_SECONDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
_held: ContextVar[frozenset[Path]] = ContextVar("evenfold_held_folders", default=frozenset())


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a draft, alone in its folder, and move it to `path` once the block has finished."""
    with _explained(path):
        if is_stream(Path(path)):
            yield Path(path)
            return
        target = Path(os.path.realpath(path))
        check_replaceable(target)
        with _workspace(target.parent, secrets.token_hex(6)) as workspace:
            draft = _draft(workspace, target)
            yield draft
            patiently(draft.replace, target)


def is_stream(path: Path) -> bool:
    """Whether it is a device or a pipe, such as /dev/null, which is written to and not replaced."""
    return path.is_char_device() or path.is_fifo()


def check_writable(path: PathLike) -> None:
    """Refuse now a file that `replacing` would refuse later."""
    with _explained(path):
        if not is_stream(Path(path)):
            target = Path(os.path.realpath(path))
            check_replaceable(target)
            with _workspace(target.parent, secrets.token_hex(6)):
                pass


def protect(inputs: Iterable[PathLike], outputs: Iterable[PathLike]) -> None:
    """Refuse to go on if one of the outputs is one of the inputs, or a folder that holds one."""
    sources = [Path(path).resolve() for path in inputs if Path(path).exists()]
    places = [place for source in sources for place in (source, *source.parents)]
    for output in map(Path, outputs):
        if output.exists() and any(map(output.samefile, places)):
            text = f"Writing {quoted_path(output)} would overwrite an input."
            raise refusal("overwrites_input", text, remedy("to write elsewhere", path=None))


@contextmanager
def holding(folder: PathLike) -> Iterator[None]:
    """Keep other runs' results out of a folder, or refuse if one is there first. It nests."""
    path = Path(os.path.realpath(folder))
    with ExitStack() as stack:
        if path not in _held.get():
            with _explained(folder):
                try:
                    stack.enter_context(_workspace(path, "results"))
                except TimeoutError:
                    text = f"Another run is writing its results to {quoted_path(folder)}."
                    elsewhere = remedy("to name another folder", folder=None)
                    raise refusal("folder_busy", text, elsewhere) from None
            stack.callback(_held.reset, _held.set(_held.get() | {path}))
        yield


def write_folder(
    folder: PathLike,
    writers: Mapping[str, Callable[[Path], object]],
    *,
    remove: Iterable[str] = (),
    set_aside: Iterable[str] = (),
) -> Path | None:
    """Replace some of a folder's files, all or none.

    Parameters
    ----------
    folder : path
    writers : dict
        For each name, a function that makes a draft: a file, or a folder of them.
    remove : list of str
        Files that go in the same step.
    set_aside : list of str
        Files or folders that move, in the same step, to a new subfolder, which is returned.
    """
    path = Path(os.path.realpath(folder))
    with holding(folder), _explained(folder), _workspace(path, secrets.token_hex(6)) as workspace:
        old, new = workspace / "old", workspace / "new"
        old.mkdir()
        new.mkdir()
        shelved = present(path, set_aside)
        leaving = [name for name in present(path, [*writers, *remove]) if name not in shelved]
        for name in leaving:
            check_replaceable(Path(folder, name))
        for name in shelved:
            check_closed(Path(folder, name))
        for name, write in writers.items():
            write(_draft(new, path / name))
        moves = [(path / name, old / name) for name in leaving]
        shelf = None
        if shelved:
            shelf = next(n for n in map("superseded-{}".format, count(1)) if not present(path, [n]))
            (new / shelf).mkdir()
            moves += [(path / name, new / shelf / name) for name in shelved]
            moves.append((new / shelf, path / shelf))
        # The first file to leave is the last to arrive, so it is there only beside all the rest.
        moves += [(new / name, path / name) for name in reversed(list(writers))]
        _move_all(workspace, moves)
    return None if shelf is None else Path(folder, shelf)


def present(folder: Path, names: Iterable[str]) -> list[str]:
    """Return the names that are taken in a folder, if only by a broken link."""
    return [name for name in dict.fromkeys(names) if os.path.lexists(folder / name)]


def recover(folder: Path) -> None:
    """Clear away what killed writers left in a folder, and put back what they had moved."""
    found = (path for path in folder.glob(f"{_PREFIX}*") if path.suffix in (".lock", ".part"))
    for lock in {path.with_suffix(".lock") for path in found}:
        with suppress(OSError), _locked(lock, patience=0):  # Its owner lives, or is another user.
            _clear(lock.with_suffix(".part"))


def check_replaceable(path: Path) -> None:
    """Refuse to replace a folder, or a file that is read-only or open in another program."""
    if path.is_dir():
        text = f"{quoted_path(path)} is a folder, where a file is to be written."
    # Renaming needs no leave from the file, and root has leave to write any: so ask the mode too.
    elif path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        text = f"{quoted_path(path)} is read-only."
    else:
        return check_closed(path)
    raise refusal("not_replaceable", text, remedy("to write elsewhere", path=None))


def check_closed(path: Path) -> None:
    """Refuse a file that another program keeps from being moved, or a folder that holds one."""
    if not _IS_WINDOWS:
        return
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        try:
            patiently(file.rename, file)  # It changes nothing, but needs what a move needs.
        except OSError as error:
            if getattr(error, "winerror", None) == _SHARING_VIOLATION:
                text = f"{quoted_path(file)} is open in another program. Close it, and try again."
                raise refusal("file_open", text) from error


def patiently(action: Callable[..., T], *arguments: object) -> T:
    """Act on a file, and if Windows denies it, keep trying for about two seconds."""
    for seconds in _RETRY_SECONDS if _IS_WINDOWS else ():
        with suppress(PermissionError):
            return action(*arguments)
        time.sleep(seconds)
    return action(*arguments)


def why_failed(error: OSError) -> str:
    """Say in whole sentences why a file could not be read or written."""
    reason = f"{error.strerror or error}".rstrip(".")
    if _IS_WINDOWS and isinstance(error, PermissionError):
        return f"{reason}. If it is open in another program, close it and try again."
    return f"{reason}."


def _draft(workspace: Path, target: Path) -> Path:
    """Name a draft, which is as private from the start as the file that it is to replace."""
    draft = workspace / target.name
    if target.exists():
        (draft.mkdir if target.is_dir() else draft.touch)()
        if hasattr(os, "chown"):
            old = target.stat()
            with suppress(OSError):  # A user may give a file to their groups; only root, to others.
                os.chown(draft, -1, old.st_gid)
                os.chown(draft, old.st_uid, -1)
        shutil.copymode(target, draft)
    return draft


def _move_all(workspace: Path, moves: list[tuple[Path, Path]]) -> None:
    listed = [[str(end.relative_to(workspace.parent)) for end in move] for move in moves]
    draft = workspace / f"{_JOURNAL}.part"
    draft.write_text(json.dumps(listed), "ascii")
    journal = patiently(draft.replace, workspace / _JOURNAL)
    for source, destination in moves:
        with _explained(source if source.parent == workspace.parent else destination):
            patiently(source.replace, destination)
    patiently(journal.unlink)


def _clear(workspace: Path) -> None:
    journal, folder = workspace / _JOURNAL, workspace.parent.resolve()
    if journal.exists():
        for move in reversed(json.loads(journal.read_bytes())):
            source, destination = (folder / end for end in move)
            # The journal may have come with a folder from someone else.
            inside = all(
                end.parent.resolve().is_relative_to(folder) for end in (source, destination)
            )
            if inside and os.path.lexists(destination) and not os.path.lexists(source):
                patiently(destination.replace, source)
        patiently(journal.unlink)
    shutil.rmtree(workspace, ignore_errors=True)


@contextmanager
def _workspace(folder: Path, name: str) -> Iterator[Path]:
    """Yield an empty workspace. Folders that were made for it go with it, if they are empty."""
    if blocking := next((part for part in (folder, *folder.parents) if part.is_file()), None):
        text = f"{quoted_path(blocking)} is a file, where the results need a folder."
        raise refusal("not_a_folder", text, remedy("to name another", folder=None))
    made = [part for part in (folder, *folder.parents) if not part.exists()]
    workspace = folder / f"{_PREFIX}{name}.part"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        recover(folder)
        with _locked(workspace.with_suffix(".lock"), _PATIENCE_SECONDS):
            try:
                workspace.mkdir(exist_ok=True)
                yield workspace
            finally:
                _clear(workspace)
    finally:
        with suppress(OSError):
            for part in made:
                part.rmdir()


@contextmanager
def _locked(lock: Path, patience: float) -> Iterator[None]:
    from filelock import FileLock

    with FileLock(lock, timeout=patience):
        try:
            yield
        finally:
            with suppress(OSError):  # Windows deletes it on release instead.
                lock.unlink()


@contextmanager
def _explained(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise EvenfoldError(f"Cannot write {quoted_path(path)}: {why_failed(error)}") from error


def is_path(given: object) -> bool:
    """Tell whether an input names a file or a folder."""
    return isinstance(given, str | os.PathLike)
