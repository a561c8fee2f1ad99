"""The processes of a command: its own, and the workers that it starts beside it."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


def collect_seldom() -> None:
    """Spare a process that is ours the search for garbage among the libraries' objects.

    They last as long as it does, and searching them, while they load and again at exit, takes a
    seventh of a small study.
    """
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


@contextmanager
def study_workers(jobs: int | None) -> Iterator[None]:
    """Start workers that load the libraries while this process does. Later, they would be late."""
    from evenfold._core.processes import worker_processes

    is_early = "numpy" not in sys.modules
    if is_early:  # A study holds BLAS to one thread, and the others would spin as it loads.
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with worker_processes(jobs if is_early else 1, _load_the_engines, _load_the_drawing):
        yield


def _load_the_engines() -> None:
    collect_seldom()
    import_module("evenfold.api.study")


def _load_the_drawing() -> None:
    import_module("matplotlib.figure")
