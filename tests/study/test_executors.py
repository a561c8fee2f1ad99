"""Threads, a resumed run and a Dask cluster all give the same predictions."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack

import pandas as pd
import pytest
from support import clinic

from evenfold import EvenfoldError, run_study
from evenfold.study.fit import checkpoint, executors

OPTIONS = {"samplers": "smote-enn", "models": "blend", "repeats": 1}


def everything(frame=None, **options):
    result = run_study(clinic() if frame is None else frame, "outcome", **{**OPTIONS, **options})
    return pd.concat(map(result.predictions_of, result.scores["candidate"]))


@pytest.fixture(scope="module")
def expected():
    return everything(jobs=1)


@pytest.fixture
def fitted(monkeypatch):
    tasks, run = [], executors.run_task
    monkeypatch.setattr(
        executors, "run_task", lambda data, task: tasks.append(task) or run(data, task)
    )
    return tasks


def test_two_jobs(expected):
    pd.testing.assert_frame_equal(everything(jobs=2), expected, check_exact=True)


def test_an_interrupted_run_resumes(expected, fitted, tmp_path):
    def interrupt(stage, done, total):
        if done == 12:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        everything(jobs=1, checkpoint=tmp_path, progress=interrupt)
    next(tmp_path.iterdir()).write_bytes(b"cut short")
    fitted.clear()
    pd.testing.assert_frame_equal(everything(checkpoint=tmp_path), expected, check_exact=True)
    assert len(fitted) == 30 - 11


def test_folds_of_other_data_options_or_versions_are_not_reused(fitted, tmp_path, monkeypatch):
    def refits(**changes):
        fitted.clear()
        everything(**{"checkpoint": tmp_path, "samplers": "none", "models": "logistic", **changes})
        return len(fitted)

    other = clinic()
    other.loc[5, "age"] += 1
    assert [refits(), refits()] == [15, 0]
    assert [refits(frame=other), refits(seed=1), refits(select="pearson"), refits(drop="age")] == [
        15
    ] * 4
    monkeypatch.setattr(checkpoint, "code_version", lambda: "another")
    assert refits() == 15


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_a_dask_cluster_that_loses_a_worker(expected, tmp_path):
    distributed = pytest.importorskip("distributed")
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:

        def start(*arguments):
            local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            command = [sys.executable, "-m", "dask", *arguments, *local]
            environment = {**os.environ, "DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
            process = subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", str(port))
        workers = [start("worker", address, "--no-nanny", "--nthreads", "1") for _ in range(2)]
        with distributed.Client(address, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)

        def kill_midway(stage, done, total):
            if done == 10:
                workers[0].kill()

        found = everything(scheduler=address, progress=kill_midway)
        assert workers[0].poll() is not None
    pd.testing.assert_frame_equal(found, expected, check_exact=True)


def test_a_scheduler_that_is_not_there(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(executors, "_CONNECT_SECONDS", 0.2)
    with pytest.raises(EvenfoldError, match="cannot be used"):
        everything(scheduler=f"tcp://127.0.0.1:{free_port()}")
