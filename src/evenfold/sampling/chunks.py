"""Share work on many rows among threads, and leave work on few rows on the calling thread."""

from collections.abc import Callable

from evenfold.threads import spans, thread_map

_STEPS_PER_CHUNK = 400_000


def in_chunks(work: Callable[[slice], object], rows: int, steps: int, n_jobs: int | None) -> None:
    """Call `work` on slices that cover `rows` rows, each of which takes about `steps` steps."""
    size = max(64, _STEPS_PER_CHUNK // steps)
    if rows <= size:
        work(slice(0, rows))
    else:
        thread_map(lambda span: work(slice(*span)), spans(rows, size), n_jobs)
