"""Time evenfold and its peers on one job, in one process, one after the other."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import psutil

ENOUGH_SECONDS = 0.6
MOST_RUNS = 15


@dataclass
class Case:
    """One job. A suite is a module whose `cases()` yields these, building each input as it goes.

    `peers` maps a name to a call; where one library is run at several settings, name them
    "library: setting" and its best is reported. `targets` maps a library, or "fastest", to the
    speed-up aimed at. `remark` is given each contender's result and returns a note for the row.
    """

    job: str
    data: str
    ours: Callable[[], object]
    peers: dict[str, Callable[[], object]] = field(default_factory=dict)
    targets: dict[str, float] = field(default_factory=dict)
    remark: Callable[[dict[str, object]], str] | None = None


def measure(call):
    """Return the best wall time of repeated calls, the rise in resident memory, and the result."""
    process = psutil.Process()
    baseline = peak = process.memory_info().rss
    finished = threading.Event()

    def watch():
        nonlocal peak
        while not finished.wait(0.02):
            peak = max(peak, process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        seconds, result = _timed(call)
    finally:
        finished.set()
        watcher.join()
    # The first call may load or compile code, so it is repeated unless it is long.
    later = []
    while seconds < 4 and sum(later) < ENOUGH_SECONDS and len(later) < MOST_RUNS:
        later.append(_timed(call)[0])
    return min([seconds, *later]), (peak - baseline) / 1e6, result


def run(case):
    """Measure every contender of a case, and return the row as plain data."""
    seconds, megabytes, results = {}, {}, {}
    for name, call in {"evenfold": case.ours, **case.peers}.items():
        library = name.partition(":")[0]
        taken, memory, result = measure(call)
        if taken < seconds.get(library, float("inf")):
            seconds[library], megabytes[library], results[library] = taken, memory, result
        time.sleep(0.1)  # OpenMP and BLAS threads spin for a while after their work.
    return {
        "job": case.job,
        "data": case.data,
        "seconds": seconds,
        "megabytes": megabytes,
        "targets": case.targets,
        "remark": case.remark(results) if case.remark else "",
    }


def _timed(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result
