"""One thread pool for the whole library, so that nested work never oversubscribes the cores."""

import itertools
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, lru_cache
from typing import Any, Generic, TypeVar

from evenfold.errors import EvenfoldError

T = TypeVar("T")
R = TypeVar("R")

_budget: ContextVar[int | None] = ContextVar("evenfold_thread_budget", default=None)
_quiet: ContextVar[bool] = ContextVar("evenfold_quiet", default=False)
_MOST_THREADS = 1024
_ROWS_FOR_THREADS = 20_000


def count_threads(n_jobs: int | None = None) -> int:
    """Resolve `n_jobs`: None and -1 mean every core that is free, -2 all but one, and so on.

    Inside `thread_budget`, and so inside `thread_map`, the answer never exceeds the budget.
    """
    if n_jobs == 0:
        raise EvenfoldError("The number of jobs cannot be 0. Use -1 for every core.")
    budget = _budget.get()
    if n_jobs is not None and n_jobs > 0:
        return min(n_jobs, budget or _MOST_THREADS)
    return max(1, (budget or _cores()) + 1 + (n_jobs or -1))


@contextmanager
def thread_budget(threads: int) -> Iterator[None]:
    """Let the code inside use at most this many of evenfold's threads."""
    token = _budget.set(threads)
    try:
        yield
    finally:
        _budget.reset(token)


def thread_map(
    function: Callable[[T], R], items: Iterable[T], n_jobs: int | None = None
) -> list[R]:
    """Apply `function` to each item on up to `n_jobs` threads, and return the results in order.

    Threads take the next item as they come free. The threads are shared out among the calls, so a
    `function` that itself calls `thread_map` uses only its share.
    """
    work = list(items)
    threads = count_threads(n_jobs)
    workers = max(1, min(threads, len(work)))
    if workers == 1:  # Small jobs make many such calls, so even `thread_budget` is too slow.
        token = _budget.set(threads)
        try:
            return [function(item) for item in work]
        finally:
            _budget.reset(token)
    results: list[Any] = [None] * len(work)
    tickets = itertools.count()
    failed = threading.Event()

    def drain() -> None:
        with thread_budget(threads // workers):
            try:
                while (position := next(tickets)) < len(work) and not failed.is_set():
                    results[position] = function(work[position])
            except BaseException:
                failed.set()
                raise

    others = [_pool().submit(copy_context().run, drain) for _ in range(workers - 1)]
    try:
        drain()
    finally:
        wait(others)
    for other in others:
        other.result()
    return results


def threads_for(rows: int) -> int | None:
    """Return the `n_jobs` for NumPy's work on columns. Short ones spend their time in Python."""
    return None if rows > _ROWS_FOR_THREADS else 1


def spans(length: int, size: int) -> list[tuple[int, int]]:
    """Cut `range(length)` into (start, stop) pairs of at most `size`, as work for `thread_map`."""
    return [(start, min(start + size, length)) for start in range(0, length, size)]


def slices(length: int, size: int) -> list[slice]:
    """Return those spans as slices."""
    return [slice(*span) for span in spans(length, size)]


class _Shared(Generic[T]):
    """A process-wide setting that holds from the first of overlapping uses to the last."""

    def __init__(self, setting: Callable[[], AbstractContextManager[T]]) -> None:
        self._setting = setting
        self._lock = threading.Lock()
        self._users = 0
        self._restore = ExitStack()

    def __enter__(self) -> T:
        with self._lock:
            if not self._users:
                self._value = self._restore.enter_context(self._setting())
            self._users += 1
            return self._value

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._restore.close()


@contextmanager
def _one_blas_thread() -> Iterator[Any]:
    # Only the outermost use looks: doing so while another thread imports can deadlock.
    loaded = _libraries(len(sys.modules))
    blas = loaded.select(user_api="blas")
    # The last use may end on another thread than the first. threadpoolctl heeds only the thread
    # that last set a limit, until that leaves a `with` block: hence two that limit nothing.
    limiter = blas.limit(limits=1)
    with blas.limit():
        pass
    try:
        yield loaded
    finally:
        limiter.restore_original_limits()
        with blas.limit():
            pass


class _WhenQuiet(type):
    def __subclasscheck__(cls, subclass: type) -> bool:
        return _quiet.get()


class _AnyWarningWhenQuiet(Warning, metaclass=_WhenQuiet):
    """A category that holds every warning of code that runs `quietly`, and no other."""


serial_blas = _Shared(_one_blas_thread)
# Libraries use `catch_warnings` freely, and on two threads that can leave their filters in force.
# So this goes around all work that may overlap with other work.
own_warning_filters = _Shared(
    lambda: warnings.catch_warnings(action="ignore", category=_AnyWarningWhenQuiet)
)


@contextmanager
def quietly() -> Iterator[None]:
    """Ignore the warnings of this code and of its `thread_map`s, but not those of other threads."""
    token = _quiet.set(True)
    try:
        with own_warning_filters:
            yield
    finally:
        _quiet.reset(token)


@contextmanager
def native_threads() -> Iterator[None]:
    """Hold BLAS to one thread, and this thread's OpenMP to its share of the cores."""
    with serial_blas as loaded, loaded.select(user_api="openmp").limit(limits=count_threads()):
        yield


@lru_cache(maxsize=1)
def _libraries(imported_modules: int) -> Any:
    from threadpoolctl import ThreadpoolController

    # Finding the loaded libraries takes milliseconds, and only an import can load another.
    return ThreadpoolController()


@cache
def _cores() -> int:
    import joblib  # Slow to import, and a prediction for a few rows does without it.

    # joblib tells each worker process its share of the cores through this variable.
    return int(os.environ.get("NUMBA_NUM_THREADS") or joblib.cpu_count())


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="evenfold")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
