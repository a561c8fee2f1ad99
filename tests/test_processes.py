"""Worker processes share work out, and whatever goes wrong with one costs only time."""

import os
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import psutil
import pytest

from evenfold._core import processes
from evenfold._core.processes import process_map, stop_workers, worker_processes
from evenfold._core.threads import count_threads, thread_budget

HERE = os.getpid()


@pytest.fixture(autouse=True)
def _two_cores():
    with thread_budget(2):
        yield


def mapped(function, items):
    found = []
    process_map(function, items, lambda *both: found.append(both))
    assert sorted(item for item, _ in found) == sorted(items)
    return dict(found)


def shared(folder, parent, there, item):
    """Give a process's number and threads, and keep the parent busy until a worker has begun."""
    if os.getpid() != parent:
        (folder / "begun").touch()
        there()
    deadline = time.monotonic() + 60
    while not (folder / "begun").exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    return os.getpid(), count_threads(), item**2


def test_a_worker_takes_its_share_with_its_share_of_the_threads(tmp_path):
    with worker_processes():
        found = mapped(partial(shared, tmp_path, HERE, partial(print, "no reply")), range(20))
    pids, threads, squares = zip(*map(found.get, range(20)), strict=True)
    (worker,) = set(pids) - {HERE}
    assert (set(threads), squares) == ({1}, tuple(n * n for n in range(20)))
    assert not psutil.pid_exists(worker)


@pytest.mark.parametrize("fault", [partial(os._exit, 1), partial(int, "x"), sys.exit])
def test_what_a_worker_fails_to_do_is_done_here(fault, tmp_path):
    with worker_processes():
        for _ in range(2):
            found = mapped(partial(shared, tmp_path, HERE, fault), range(5))
            assert {n: (own[0], own[2]) for n, own in found.items()} == {
                n: (HERE, n * n) for n in range(5)
            }
    assert (tmp_path / "begun").exists()


def test_so_is_what_cannot_be_sent():
    with worker_processes():
        assert set(mapped(lambda _: time.sleep(0.05) or os.getpid(), range(10)).values()) == {HERE}


def test_an_error_is_raised_here_as_usual():
    with worker_processes(), pytest.raises(ValueError, match="'x'"):
        mapped(int, ["1", "x", "2"])


def test_an_error_in_finishing_a_workers_item_stops_the_rest(tmp_path):
    failed, finished = threading.Event(), []

    def finish(item, result):
        finished.append(item)
        if result[0] != HERE:
            failed.set()
            raise KeyboardInterrupt
        failed.wait(60)
        time.sleep(0.2)

    with worker_processes(), pytest.raises(KeyboardInterrupt):
        process_map(partial(shared, tmp_path, HERE, bool), range(20), finish)
    assert len(finished) == 2


def test_nothing_waits_for_a_worker_that_is_not_ready():
    with worker_processes(None, partial(time.sleep, 3600)):
        assert mapped(abs, [-1, -2]) == {-1: 1, -2: 2}


def test_a_worker_does_its_next_chore_after_a_map(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    with worker_processes(None, first.touch, second.touch):
        for turn, expected in enumerate([(True, False), (True, True)]):
            (folder := tmp_path / str(turn)).mkdir()
            seen = []
            process_map(
                partial(shared, folder, HERE, bool),
                range(2),
                lambda *_, seen=seen: seen.append((first.exists(), second.exists())),
            )
            assert seen == [expected] * 2


@pytest.mark.parametrize(("jobs", "python"), [(1, sys.executable), (2, "no-such-python")])
def test_with_one_job_or_no_interpreter_there_are_none(jobs, python, monkeypatch):
    monkeypatch.setattr(sys, "executable", python)
    with worker_processes(jobs):
        assert not processes._living()
        assert mapped(abs, [-1]) == {-1: 1}


def test_they_are_few_are_not_started_twice_and_can_be_stopped():
    with thread_budget(64), worker_processes(), worker_processes():
        assert len(processes._living()) == 3
        stop_workers()
        assert not processes._living()
        assert mapped(abs, [-1, -2]) == {-1: 1, -2: 2}


def test_a_worker_ends_when_its_parent_is_killed(tmp_path):
    script = (
        "import sys, pathlib; from evenfold._core.processes import worker_processes\n"
        "with worker_processes(2, pathlib.Path(sys.argv[1]).touch): input()"
    )
    ready = Path(tmp_path, "ready")
    with subprocess.Popen([sys.executable, "-c", script, ready], stdin=subprocess.PIPE) as parent:
        while not ready.exists() and parent.poll() is None:
            time.sleep(0.01)
        family = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    assert family
    _, left = psutil.wait_procs(family, timeout=3)
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in left)
