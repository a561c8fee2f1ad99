"""Threads, a resumed run and a Dask cluster all give the same predictions."""

import os
import socket
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from types import ModuleType
from unittest.mock import Mock

import matplotlib
import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB
from support import QUICK, clinic
from threadpoolctl import threadpool_info

from evenfold import EvenfoldError, run_study
from evenfold._core import processes
from evenfold._core.processes import worker_processes
from evenfold._core.threads import serial_blas, thread_budget
from evenfold.report.summary import as_json
from evenfold.simulate.follow_up import followed_cohort
from evenfold.stats import imputation
from evenfold.study.assess import optimism
from evenfold.study.candidates.catalogue import MODELS
from evenfold.study.candidates.lineup import Lineup
from evenfold.study.fit import checkpoint, executors, sizes, tasks
from evenfold.study.fit.training import TrainingSet

OPTIONS = {"samplers": "smote-enn", "models": "blend", "repeats": 1}


def everything(frame=None, **options):
    result = run_study(clinic() if frame is None else frame, "outcome", **{**OPTIONS, **options})
    return pd.concat(map(result.predictions_of, result.scores["candidate"]))


@pytest.fixture(scope="module")
def expected():
    return everything(jobs=1)


@pytest.fixture
def fitted(monkeypatch):
    """Collect the tasks that compare the candidates, and not those of the checks that follow."""
    found, stages = [], []
    run_stage, run_task = executors.Executor.run, executors.run_task

    def record_stage(executor, stage, *arguments):
        stages.append(stage)
        return run_stage(executor, stage, *arguments)

    def record_task(data, task, keep):
        if stages[-1] == stages[0]:
            found.append(task)
        return run_task(data, task, keep)

    monkeypatch.setattr(executors.Executor, "run", record_stage)
    monkeypatch.setattr(executors, "run_task", record_task)
    return found


def test_two_jobs(expected):
    pd.testing.assert_frame_equal(everything(jobs=2), expected, check_exact=True)


def test_a_task_for_each_recipe_as_in_a_large_table(expected, fitted, monkeypatch):
    monkeypatch.setattr(tasks, "_SMALL_CELLS", 0)
    with worker_processes(2):
        pd.testing.assert_frame_equal(everything(), expected, check_exact=True)
        assert not processes._living()
    assert len(fitted) == 60


def test_worker_processes_give_the_same_results_and_never_fail(monkeypatch):
    call, sent, failures = processes._Worker.call, set(), []

    def watched(worker, function, item):
        sent.add(type(item).__name__)
        try:
            return call(worker, function, item)
        except Exception as error:
            failures.append(error)
            raise

    def report():
        result = run_study(clinic(), "outcome", repeats=1)
        return result.html, result.predictions.to_csv()

    monkeypatch.setattr(processes._Worker, "call", watched)
    with thread_budget(2), worker_processes():
        found = {name: of_kind(name) for name in KINDS}, report()
    assert (failures, sent >= {"Task", "_Fold", "int", "Figure"}) == ([], True)
    assert found == ({name: alone(name) for name in KINDS}, report())


def test_an_interrupted_run_resumes(expected, fitted, tmp_path):
    def interrupt(stage, done, total):
        if done == 6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        everything(jobs=1, checkpoint=tmp_path, progress=interrupt)
    next(tmp_path.iterdir()).write_bytes(b"cut short")
    fitted.clear()
    pd.testing.assert_frame_equal(everything(checkpoint=tmp_path), expected, check_exact=True)
    assert len(fitted) == 15 - 5


def test_folds_of_other_data_options_or_versions_are_not_reused(fitted, tmp_path, monkeypatch):
    def refits(**changes):
        fitted.clear()
        everything(**{"checkpoint": tmp_path, "samplers": "none", "models": "cart", **changes})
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


@contextmanager
def cluster(tmp_path, workers):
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

        scheduler = start("scheduler", "--port", str(port))
        started = [
            start("worker", address, "--no-nanny", "--nthreads", "1") for _ in range(workers)
        ]
        with distributed.Client(address, timeout=120) as client:
            client.wait_for_workers(workers, timeout=120)
        yield address, scheduler, started


def test_a_dask_cluster_that_loses_a_worker(expected, tmp_path):
    with cluster(tmp_path, workers=2) as (address, _, workers):

        def kill_midway(stage, done, total):
            if done == 10:
                workers[0].kill()

        found = everything(scheduler=address, progress=kill_midway)
        assert workers[0].poll() is not None
        remote = {name: of_kind(name, scheduler=address) for name in KINDS}
    pd.testing.assert_frame_equal(found, expected, check_exact=True)
    assert remote == {name: alone(name) for name in KINDS}


FOLLOWED = {"target": "status", "time": "time", "horizon": 60, "positive": 1}
KINDS = {
    "follow-up": FOLLOWED,
    "follow-up by site": {**FOLLOWED, "site": "site", "models": "linear"},
    "sites": {"target": "ill", "site": "site", "models": "linear"},
    "periods": {"target": "ill", "period": "year", "models": "blend", "samplers": "none"},
    "stages": {"target": "stage", "ordered": [0, 1, 2], "models": "ordinal"},
    "rivals": {"target": "ill", "baseline": ["first"], "score": "second", "models": "linear"},
    "short": {"target": "ill", "max_predictors": 1, "gaps": True},
    "planned": {"target": "ill", "models": "plain", "gaps": True},
}


def of_kind(name, **options):
    """Return all that a small study with another design or outcome finds."""
    rng, table, asked = np.random.default_rng(0), followed_cohort(300).table, KINDS[name]
    first, second, noise = rng.normal(size=(3, len(table)))
    stage = np.digitize(first + second + 2 * noise, [0, 1.5])
    table = table.assign(first=first, second=second, stage=stage, ill=stage > 0)
    table = table.assign(site=rng.choice(list("ABC"), len(table)), year=2010 + table.index % 7)
    if (asked := dict(asked)).pop("gaps", False):
        table.loc[::7, "first"] = table.loc[::9, "second"] = np.nan
    predictors = ["first", *(["year"] if "score" in asked else ["second"])]
    folds = {} if asked.keys() & {"site", "period"} else {"folds": 2, "repeats": 1}
    result = run_study(table, **asked, predictors=predictors, **folds, **options)
    return as_json(result.summary), result.predictions.to_csv()


alone = cache(of_kind)


@pytest.mark.parametrize("name", KINDS)
def test_every_design_and_outcome_resumes(name, fitted, tmp_path):
    def interrupt(stage, done, total):
        if done == 2:
            raise KeyboardInterrupt

    whole, needed = of_kind(name), len(fitted)
    with pytest.raises(KeyboardInterrupt):
        of_kind(name, jobs=1, checkpoint=tmp_path, progress=interrupt)
    fitted.clear()
    assert of_kind(name, checkpoint=tmp_path) == whole
    assert len(fitted) == needed - 2


@pytest.mark.parametrize(
    ("name", "module", "step"),
    [
        ("periods", sizes, "search"),
        ("planned", optimism, "Tally"),
        ("planned", imputation, "Matcher"),
    ],
)
def test_the_steps_after_the_folds_resume_too(name, module, step, tmp_path, monkeypatch):
    calls, real = [], getattr(module, step)
    monkeypatch.setattr(module, step, spy := Mock(wraps=real))
    for _ in range(2):
        spy.reset_mock()
        found = of_kind(name, checkpoint=tmp_path)
        calls.append((len(spy.mock_calls), found))
    (first, before), (second, after) = calls
    assert second <= (module is optimism) < first  # The apparent scores are not kept.
    assert after == before


def test_a_scheduler_that_is_not_there(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(executors, "_CONNECT_SECONDS", 0.2)
    with pytest.raises(EvenfoldError, match="cannot be used"):
        everything(scheduler=f"tcp://127.0.0.1:{free_port()}")


@pytest.mark.parametrize("lost", ["scheduler", "workers"])
def test_a_cluster_that_is_lost_midway(lost, monkeypatch, tmp_path):
    monkeypatch.setattr(executors, "_CONNECT_SECONDS", 2)
    monkeypatch.setattr(executors, "_WORKER_SECONDS", 1)
    monkeypatch.setattr(executors, "_QUIET_SECONDS", 1)
    with cluster(tmp_path, workers=1) as (address, scheduler, workers):

        def kill(stage, done, total):
            if done == 2:
                (scheduler if lost == "scheduler" else workers[0]).kill()

        with pytest.raises(EvenfoldError, match=r"The Dask cluster at .* cannot be used"):
            everything(scheduler=address, progress=kill, models="logistic")


EDITABLE = """
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectKBest
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

def helper(X):
    return X[:, {0}:{0} + 1]

def scores(X, y):
    return X.std(axis=0) * (-1) ** {0}

class Model(GaussianNB):
    def fit(self, X, y):
        return super().fit(helper(X), y)
    def predict_proba(self, X):
        return super().predict_proba(helper(X))

class Sampler(BaseEstimator):
    def fit_resample(self, X, y):
        return X[{0}::2], y[{0}::2]

OPTIONS = dict(
    model=dict(models=[Model()]),
    nested=dict(models=[make_pipeline(FunctionTransformer(helper), GaussianNB())]),
    nameless=dict(models=[make_pipeline(FunctionTransformer(lambda X: helper(X)), GaussianNB())]),
    sampler=dict(samplers=[Sampler()]),
    selector=dict(select=[SelectKBest(scores, k=1)]),
)
"""


@pytest.mark.parametrize("part", ["model", "nested", "nameless", "sampler", "selector"])
def test_folds_of_edited_code_are_not_reused(part, tmp_path, monkeypatch):
    frame, module = clinic().dropna().drop(columns="ward"), ModuleType("editable")
    monkeypatch.setitem(sys.modules, "editable", module)

    def after_edit(edition, **options):
        exec(EDITABLE.format(edition), vars(module))
        return everything(frame, **QUICK | module.OPTIONS[part] | options)

    first, second = (after_edit(edition, checkpoint=tmp_path) for edition in (0, 1))
    assert not first.equals(second)
    pd.testing.assert_frame_equal(second, after_edit(1))


def test_folds_of_a_librarys_estimator_are_reused_until_its_settings_change(fitted, tmp_path):
    for smoothing, fits in [(1, 15), (1, 15), (2, 30)]:
        everything(
            samplers="none", models=[GaussianNB(var_smoothing=smoothing)], checkpoint=tmp_path
        )
        assert len(fitted) == fits


def test_blas_gets_its_threads_back_from_whichever_thread_ends_last():
    before = threadpool_info()
    with ThreadPoolExecutor(1) as other:
        other.submit(serial_blas.__enter__).result()
        with serial_blas:
            other.submit(serial_blas.__exit__).result()
            assert {p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas"} == {1}
        assert threadpool_info() == before


def test_studies_on_threads_leave_the_process_as_it_was():
    def state():
        return list(warnings.filters), threadpool_info(), dict(matplotlib.rcParams), np.geterr()

    def study(seed):
        return run_study(clinic(), "outcome", seed=seed, **QUICK).html

    alone, before = study(0), state()
    with ThreadPoolExecutor() as pool:
        assert next(pool.map(study, range(3))) == alone
    assert state() == before


@pytest.mark.parametrize("fault", ["ImportError", "ValueError", "OSError"])
def test_without_xgboost_the_other_candidates_run(fault, tmp_path, monkeypatch):
    (tmp_path / "xgboost.py").write_text(f"raise {fault}('libomp is absent')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "xgboost", raising=False)
    result = run_study(
        clinic(), "outcome", **QUICK | {"models": "logistic,xgboost"}, checkpoint=tmp_path
    )
    scores = result.scores.set_index("candidate")
    assert result.chosen == "none + logistic"
    assert scores.loc["none + xgboost", "status"] == "failed"
    assert "XGBoost cannot be loaded" in scores.loc["none + xgboost", "notes"]


def test_a_blend_that_lost_a_member_goes_through_every_later_stage(monkeypatch):
    fit, lost = TrainingSet.fit, MODELS["blend"].members[-1]

    def fit_the_others(training, learner):
        if learner == lost:
            raise ImportError("Its library is absent.")
        return fit(training, learner)

    monkeypatch.setattr(TrainingSet, "fit", fit_the_others)
    monkeypatch.setattr(Lineup, "may_save", lambda _, recipe: bool(recipe.learner.members))
    result = run_study(clinic(), "outcome", **QUICK | {"models": "blend"})
    assert result.chosen == "none + blend"
    assert f"{lost.name} failed" in result.scores.set_index("candidate").loc[result.chosen, "notes"]
