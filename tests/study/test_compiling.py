"""A first study compiles its engines side by side."""

import os
import time
from functools import partial

import pytest
from support import clinic

from evenfold import run_study
from evenfold._core.kernel import awaits_caching
from evenfold._core.threads import thread_budget
from evenfold.study.candidates.lineup import line_up
from evenfold.study.fit import compiling
from evenfold.study.options import Options

RECIPES = line_up(Options(target="y")).recipes


def rehearse_beside_another(folder, engine):
    (folder / engine).write_text(str(os.getpid()))
    deadline = time.monotonic() + 60
    while len(list(folder.iterdir())) < 2 and time.monotonic() < deadline:
        time.sleep(0.01)


@pytest.mark.parametrize(("threads", "processes"), [(1, 0), (2, 2)])
def test_engines_are_shared_among_processes_or_left_to_the_study(
    threads, processes, monkeypatch, tmp_path
):
    monkeypatch.setattr(compiling, "awaits_caching", lambda kernel: True)
    monkeypatch.setattr(compiling, "rehearse", partial(rehearse_beside_another, tmp_path))
    with thread_budget(threads):
        compiling.compile_ahead(RECIPES)
    done = {file.name: file.read_text() for file in tmp_path.iterdir()}
    assert done.keys() == (compiling._ENGINES.keys() if processes else set())
    assert len(set(done.values())) == processes


def test_a_rehearsal_compiles_the_kernels_that_a_study_runs():
    kernels = [kernel for kernel, *_ in compiling._ENGINES.values()]
    for engine in compiling._ENGINES:
        compiling.rehearse(engine)
    compiled = [list(kernel.signatures) for kernel in kernels]
    assert not any(map(awaits_caching, kernels))
    run_study(clinic(), "outcome", folds=2, repeats=1)
    assert [kernel.signatures for kernel in kernels] == compiled
