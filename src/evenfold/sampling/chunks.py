"""Share work on many rows among threads, and leave work on few rows on the calling thread."""

from collections.abc import Callable
from typing import TypeVar

from evenfold._core.threads import spans, thread_map

T = TypeVar("T")

_STEPS_PER_CHUNK = 400_000


def in_chunks(work: Callable[[slice], T], rows: int, steps: int, n_jobs: int | None) -> list[T]:
    """Call `work` on slices that cover `rows` rows, each of which takes about `steps` steps."""
    size = max(64, _STEPS_PER_CHUNK // steps)
    if rows <= size:
        return [work(slice(0, rows))]
    return thread_map(lambda span: work(slice(*span)), spans(rows, size), n_jobs)
