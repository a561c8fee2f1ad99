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
from evenfold.trees import copies

RECIPES = line_up(Options(target="y")).recipes


def rehearse_beside_another(folder, name):
    (folder / name).write_text(str(os.getpid()))
    deadline = time.monotonic() + 60
    while len(list(folder.iterdir())) < 2 and time.monotonic() < deadline:
        time.sleep(0.01)


@pytest.mark.parametrize(("threads", "processes"), [(1, 0), (2, 2)])
def test_engines_are_shared_among_processes_or_left_to_the_study(
    threads, processes, monkeypatch, tmp_path
):
    monkeypatch.setattr(compiling, "awaits_caching", lambda kernel: True)
    rehearsals = [
        each._replace(run=partial(rehearse_beside_another, tmp_path, str(place)))
        for place, each in enumerate(compiling._REHEARSALS)
    ]
    monkeypatch.setattr(compiling, "_REHEARSALS", rehearsals)
    with thread_budget(threads):
        compiling.compile_ahead(RECIPES)
    done = {file.name: file.read_text() for file in tmp_path.iterdir()}
    assert len(done) == (len(rehearsals) if processes else 0)
    assert len(set(done.values())) == processes


def test_a_rehearsal_compiles_the_kernels_that_a_study_runs():
    kernels = [each.kernel for each in compiling._REHEARSALS] + [copies._walk]
    for each in compiling._REHEARSALS:
        each.run()
    compiled = [list(kernel.signatures) for kernel in kernels]
    assert not any(map(awaits_caching, kernels))
    run_study(clinic(), "outcome", folds=2, repeats=1)
    assert [kernel.signatures for kernel in kernels] == compiled
