"""The processes of a command: its own, and the workers that it starts beside it."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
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
def early_workers(module: str, jobs: int | None = None) -> Iterator[None]:
    """Start workers that import a module while this process does. Any later, they would be late."""
    from evenfold._core.processes import worker_processes

    is_early = "numpy" not in sys.modules
    if is_early:  # Fits hold BLAS to one thread, and its others would spin as the libraries load.
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
    chores = partial(_load, module), partial(_load, "matplotlib.figure")
    with worker_processes(jobs if is_early else 1, *chores):
        yield


def _load(module: str) -> None:
    collect_seldom()
    import_module(module)
