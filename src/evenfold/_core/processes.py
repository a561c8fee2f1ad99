"""Worker processes, for work that threads cannot share because it spends its time in Python.

A worker only ever saves time. Nothing waits for one to start, and whatever it fails to do, for any
reason, is done here instead, where an error is raised as usual.

`multiprocessing` would run a user's script again in each worker, and its pools leave their workers
behind when this process is killed. These end when their pipe closes.
"""

import operator
import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar, copy_context
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from evenfold._core.threads import count_threads, thread_budget, thread_map

T = TypeVar("T")
R = TypeVar("R")
Chore: TypeAlias = Callable[[], object]

_MOST_WORKERS = 3  # Each has its own copy of the libraries, of about 400 MB.
_PIPE_BYTES = 1 << 20


class _Worker:
    """A process, the thread that talks to it, and the chores that it has yet to do."""

    def __init__(self, chores: Sequence[Chore], threads: int) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            # It may outlive a run that is killed, and Windows would not delete its working folder.
            cwd=sys.prefix,
            env=_environment(threads),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            pipesize=_PIPE_BYTES,
        )
        self.thread = ThreadPoolExecutor(1, "evenfold-worker")
        self._chores = deque(chores)
        self.do_a_chore()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def call(self, function: bytes | None, item: object) -> Any:
        """Return what a pickled function gives for an item, or with None, the last function."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests
        assert replies
        request = pickle.dumps((function, item))
        try:
            requests.write(request)
            requests.flush()
            return pickle.load(replies)
        except BaseException:
            self._process.kill()
            raise

    def do_a_chore(self) -> None:
        if self._chores and self.is_alive:
            self.thread.submit(self.call, pickle.dumps(operator.call), self._chores.popleft())

    def stop(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()
            self.thread.shutdown(cancel_futures=True)


_workers: ContextVar[Sequence[_Worker]] = ContextVar("evenfold_workers", default=())


@contextmanager
def worker_processes(n_jobs: int | None = None, *chores: Chore) -> Iterator[None]:
    """Give `process_map` up to `n_jobs` processes, counting this one, unless it has some already.

    `chores` load what they will need. Each does one as it starts, and one more after every map.
    """
    threads = count_threads(n_jobs)
    count = 0 if _living() else min(threads - 1, _MOST_WORKERS)
    with ExitStack() as stack:
        started = _living()
        with suppress(OSError):
            for _ in range(count):
                started.append(_Worker(chores, threads // (count + 1)))
                stack.callback(started[-1].stop)
        stack.callback(_workers.reset, _workers.set(started))
        yield


def _living() -> list[_Worker]:
    return [worker for worker in _workers.get() if worker.is_alive]


def stop_workers() -> None:
    """Do without them from here on, and have their memory back."""
    for worker in _workers.get():
        worker.stop()


def process_map(
    function: Callable[[T], R],
    items: Sequence[T],
    finish: Callable[[T, R], object],
    n_jobs: int | None = None,
) -> None:
    """Call `finish` with each item and its result, here, in any order and on any thread.

    The results come from this process and its workers. With none, they come from `n_jobs` threads.
    """
    left, threads = deque(items), count_threads()
    workers = _living()[: max(min(threads, len(left)) - 1, 0)]
    returned: list[T] = []

    def delegate(worker: _Worker) -> None:
        is_sent = False
        for item in _emptying(left):
            try:
                result = worker.call(None if is_sent else pickle.dumps(function), item)
            except Exception:
                returned.append(item)
                return
            is_sent = True
            try:
                finish(item, result)
            except BaseException:
                left.clear()
                raise

    if workers:
        helping = [each.thread.submit(copy_context().run, delegate, each) for each in workers]
        try:
            with thread_budget(threads // (len(workers) + 1)):
                for item in _emptying(left):
                    finish(item, function(item))
        finally:
            left.clear()
            begun = [each for each in helping if not each.cancel()]
            wait(begun)
        for each in begun:
            each.result()
        for worker in workers:
            worker.do_a_chore()
    thread_map(lambda item: finish(item, function(item)), [*returned, *left], n_jobs)


def _emptying(items: deque[T]) -> Iterator[T]:
    with suppress(IndexError):
        while True:
            yield items.popleft()


def _environment(threads: int) -> dict[str, str]:
    """Return variables by which a process in any folder finds this one's modules and cache."""
    found = {"PYTHONPATH": os.pathsep.join(str(Path(each).absolute()) for each in sys.path)}
    if cache := os.environ.get("NUMBA_CACHE_DIR"):
        found["NUMBA_CACHE_DIR"] = str(Path(cache).absolute())
    return {**os.environ, **found, "NUMBA_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": "1"}


def _serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints is no reply.
    while True:
        pickled, item = pickle.load(sys.stdin.buffer)
        if pickled:
            function = pickle.loads(pickled)
        replies.write(pickle.dumps(function(item)))
        replies.flush()


if __name__ == "__main__":
    _serve()
