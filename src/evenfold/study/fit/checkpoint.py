"""Finished tasks on disk, so that an interrupted run resumes."""

import json
import zipfile
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import joblib
import numpy as np

from evenfold._core.files import PathLike, replacing
from evenfold.study.fit.tasks import Data, Task, Trial

_SUFFIX = ".fold"
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "xgboost")


@cache
def code_version() -> str:
    """Return a digest of evenfold's source and of the versions of its numerical libraries."""
    sources = sorted(Path(__file__).parents[2].rglob("*.py"), key=Path.as_posix)
    texts = [path.read_text("utf-8") for path in sources]
    return str(joblib.hash([texts, [version(name) for name in _LIBRARIES]]))


class Checkpoint:
    """A folder of task results, each named by a digest of all that the result depends on."""

    def __init__(self, folder: PathLike, data: Data) -> None:
        self._folder = Path(folder)
        self._run = joblib.hash([code_version(), data])

    def load(self, task: Task) -> list[Trial] | None:
        """Return a task's result, if it is there and whole."""
        with (
            suppress(OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile),
            self._path(task).open("rb") as file,
            np.load(file) as stored,
        ):
            details = json.loads(stored["details"].item())
            return [
                Trial(risks, tuple(notes), savable)
                for risks, (notes, savable) in zip(stored["risks"], details, strict=True)
            ]
        return None

    def save(self, task: Task, trials: list[Trial]) -> None:
        """Keep a task's result, unless part of it failed: that may have been lack of memory."""
        risks = [trial.risks for trial in trials if trial.risks is not None]
        if len(risks) == len(trials):
            details = json.dumps([trial[1:] for trial in trials])
            with replacing(self._path(task)) as draft, draft.open("wb") as file:
                np.savez(file, risks=risks, details=details)

    def _path(self, task: Task) -> Path:
        parts = [
            (
                recipe.name,
                recipe.learner.own,
                [p.estimator for p in (*recipe.select, recipe.sampler)],
            )
            for recipe in task.recipes
        ]
        return self._folder / f"{joblib.hash([self._run, task.split, parts])}{_SUFFIX}"


def clear(folder: PathLike) -> None:
    """Delete the task results in a folder, and the folder if nothing else is in it."""
    for path in (*Path(folder).glob(f"*{_SUFFIX}"), *Path(folder).glob(".*.part")):
        path.unlink()
    with suppress(OSError):
        Path(folder).rmdir()
