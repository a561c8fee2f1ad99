"""Finished tasks on disk, so that an interrupted run resumes."""

import hashlib
import io
import json
import pickle
import sys
import zipfile
from contextlib import suppress
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from evenfold._core.files import PathLike, patiently
from evenfold.study.candidates.recipe import Recipe
from evenfold.study.fit.tasks import Data, SplitResult, Task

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
    """A folder of task results, each named by a digest of all that the result depends on."""

    def __init__(self, folder: PathLike, data: Data) -> None:
        self._folder = Path(folder)
        run = joblib.hash([code_version(), data])
        self._digest = cache(lambda recipes: joblib.hash([run, recipes]))

    def load(self, task: Task) -> list[SplitResult] | None:
        """Return a task's result, if it is there and whole."""
        with (
            suppress(OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile),
            self._path(task).open("rb") as file,
            np.load(file) as stored,
        ):
            details = json.loads(stored["details"].item())
            return [
                SplitResult(risks, tuple(notes), savable)
                for risks, (notes, savable) in zip(stored["risks"], details, strict=True)
            ]
        return None

    def save(self, task: Task, trials: list[SplitResult]) -> None:
        """Keep a task's result, unless part of it failed: that may have been lack of memory."""
        risks = [trial.risks for trial in trials if trial.risks is not None]
        if len(risks) == len(trials):
            details = json.dumps([(trial.notes, trial.savable) for trial in trials])
            self._folder.mkdir(parents=True, exist_ok=True)
            # Written in place: a file that is cut short fails its checksum, and is made again.
            with self._path(task).open("wb") as file:
                np.savez(file, risks=risks, details=details)

    def _path(self, task: Task) -> Path:
        identity = f"{self._digest(task.recipes)} {task.split}".encode()
        return self._folder / f"{hashlib.sha256(identity).hexdigest()[:32]}{_SUFFIX}"


def clear(folder: PathLike) -> None:
    """Delete the task results in a folder, and the folder if nothing else is in it."""
    for path in Path(folder).glob(f"*{_SUFFIX}"):
        with suppress(OSError):  # The results are saved, and a leftover does no harm.
            patiently(path.unlink)
    with suppress(OSError):
        Path(folder).rmdir()
