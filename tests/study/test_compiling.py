"""A first study compiles its engines side by side."""

import subprocess
import sys

import pytest
from support import clinic

from evenfold import run_study
from evenfold._core.kernel import awaits_caching
from evenfold._core.threads import thread_budget
from evenfold.study.candidates.lineup import line_up
from evenfold.study.fit import compiling
from evenfold.study.options import Options

RECIPES = line_up(Options(target="y")).recipes


@pytest.fixture
def rehearsed(monkeypatch):
    """Pretend that nothing is compiled, and list what this process rehearses."""
    engines = []
    monkeypatch.setattr(compiling, "awaits_caching", lambda kernel: True)
    monkeypatch.setattr(compiling, "rehearse", engines.append)
    return engines


def test_another_process_takes_the_slowest_engine(rehearsed, monkeypatch):
    started, start = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda *a, **k: started.append(start(*a, **k)) or started[-1]
    )
    with thread_budget(2):
        compiling.compile_ahead(RECIPES)
    assert [(process.args[-1], process.returncode) for process in started] == [("trees", 0)]
    assert rehearsed == ["neighbors", "learners"]


@pytest.mark.parametrize(("threads", "python"), [(1, sys.executable), (2, "no-such-python")])
def test_with_one_core_or_no_interpreter_it_is_left_to_the_study(
    rehearsed, monkeypatch, threads, python
):
    monkeypatch.setattr(sys, "executable", python)
    with thread_budget(threads):
        compiling.compile_ahead(RECIPES)
    assert rehearsed == []


def test_a_rehearsal_compiles_the_kernels_that_a_study_runs():
    kernels = [kernel for kernel, *_ in compiling._ENGINES.values()]
    for engine in compiling._ENGINES:
        compiling.rehearse(engine)
    compiled = [list(kernel.signatures) for kernel in kernels]
    assert not any(map(awaits_caching, kernels))
    run_study(clinic(), "outcome", folds=2, repeats=1)
    assert [kernel.signatures for kernel in kernels] == compiled
