"""Finished tasks on disk, so that an interrupted run resumes."""

import hashlib
import io
import pickle
import sys
import zipfile
from contextlib import suppress
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any, TypeAlias

import joblib
import numpy as np

from evenfold._core.files import PathLike, patiently
from evenfold._core.typing import Array
from evenfold.study.candidates.recipe import Recipe

Arrays: TypeAlias = dict[str, Array]

_SUFFIX = ".fold"
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "xgboost", "xgboost-cpu")
_VERSIONED = {"evenfold", "numpy", "scipy", "sklearn", "xgboost", *sys.stdlib_module_names}


@cache
def code_version() -> str:
    """Return a digest of evenfold's source and of the versions of its numerical libraries."""
    sources = sorted(Path(__file__).parents[2].rglob("*.py"), key=Path.as_posix)
    texts = [path.read_text("utf-8") for path in sources]
    versions = {
        (name.removesuffix("-cpu"), found.version)
        for name in _LIBRARIES
        for found in distributions(name=name)
    }
    return str(joblib.hash([texts, sorted(versions)]))


def can_be_kept(recipe: Recipe) -> bool:
    """Whether `code_version` answers for all the code that a recipe runs.

    No digest can vouch for the user's own code, which may call, import or read anything.
    """
    try:
        _VersionedCodeOnly(io.BytesIO()).dump(recipe)
    except (pickle.PicklingError, TypeError, AttributeError):
        return False
    return True


class _VersionedCodeOnly(pickle.Pickler):
    """Visits every class and function that an object holds, however deep."""

    def reducer_override(self, part: Any) -> Any:
        module = getattr(part, "__module__", None) if callable(part) else None
        if module is not None and module.partition(".")[0] not in _VERSIONED:
            raise pickle.PicklingError(module)
        return NotImplemented


class Checkpoint:
    """A folder of results, each named by a digest of its job and of all that the jobs `share`."""

    def __init__(self, folder: PathLike, share: object) -> None:
        self._folder = Path(folder)
        self._digest = joblib.hash([code_version(), share], "sha1")

    def load(self, job: str) -> Arrays | None:
        """Return a job's result, if it is there and whole."""
        with (
            suppress(OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile),
            self._path(job).open("rb") as file,
            np.load(file) as stored,
        ):
            return dict(stored)
        return None

    def save(self, job: str, result: Arrays) -> None:
        """Keep a job's result."""
        self._folder.mkdir(parents=True, exist_ok=True)
        # Written in place: a file that is cut short fails its checksum, and is made again.
        with self._path(job).open("wb") as file:
            np.savez(file, **result)  # type: ignore[arg-type]

    def _path(self, job: str) -> Path:
        identity = f"{self._digest} {job}".encode()
        return self._folder / f"{hashlib.sha256(identity).hexdigest()[:32]}{_SUFFIX}"


def clear(folder: PathLike) -> None:
    """Delete the task results in a folder, and the folder if nothing else is in it."""
    for path in Path(folder).glob(f"*{_SUFFIX}"):
        with suppress(OSError):  # The results are saved, and a leftover does no harm.
            patiently(path.unlink)
    with suppress(OSError):
        Path(folder).rmdir()
