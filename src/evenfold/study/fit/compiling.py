"""A first study's compiling, shared among processes, since Numba compiles on one thread only.

Each process rehearses part of an engine on a few made-up rows, and leaves its kernels in the cache.
"""

import operator
from collections.abc import Callable, Collection
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from evenfold._core.kernel import announce_compiling, awaits_caching
from evenfold._core.processes import process_map, worker_processes
from evenfold._core.threads import count_threads, quietly
from evenfold._core.typing import Floats
from evenfold.learners.bart import chain
from evenfold.neighbors import direct, nearest_neighbors, scan
from evenfold.sampling.base import DistanceSampler
from evenfold.study.candidates import catalogue
from evenfold.study.candidates.recipe import Recipe
from evenfold.study.fit.rows import Rows
from evenfold.study.fit.training import TrainingSet
from evenfold.trees import Nodes, cart, walk


class _Rehearsal(NamedTuple):
    """An engine, the main kernel of some part of it, and what runs that part as a study would."""

    engine: str
    kernel: Any
    run: Callable[[], None]


def _values() -> Floats:
    values = np.random.default_rng(0).normal(size=(60, 3))
    values[:, 0] = values[:, 0].round()
    return values


def _fit(sampler: str, model: str = "") -> None:
    rows = Rows.of_numbers(_values(), (np.arange(60) < 15).astype(np.int64))
    with quietly():
        training = TrainingSet(rows, (), catalogue.sampler(sampler), (0,))
        if model:
            training.fit(catalogue.model(model))


def _search_an_index() -> None:
    nearest_neighbors(_values(), 1, algorithm="tree")


def _walk() -> None:
    leaf = Nodes.from_binary([0], [0], [-1], [-1], [False], [[0]])
    leaf.predict(_values())
    leaf.predict_copies(_values()[None])


# The slowest come first, so that the processes end together.
_REHEARSALS = (
    _Rehearsal("trees", cart.grow_all, partial(_fit, "none", "forest")),
    _Rehearsal("learners", chain.run, partial(_fit, "none", "bart")),
    _Rehearsal("neighbors", scan.scan_blocks, _search_an_index),
    _Rehearsal("neighbors", direct.compare_tiles, partial(_fit, "smote-enn")),
    _Rehearsal("trees", walk.add_leaves, _walk),
)


def compile_ahead(recipes: Collection[Recipe]) -> None:
    """Compile the engines that some recipes need, if there are cores to spare."""
    needed = {recipe.learner.engine for recipe in recipes}
    needed |= {each.engine for r in recipes if r.shortlist for each in r.shortlist.references}
    if any(isinstance(recipe.sampler.estimator, DistanceSampler) for recipe in recipes):
        needed.add("neighbors")
    cold = [each for each in _REHEARSALS if each.engine in needed and awaits_caching(each.kernel)]
    processes = min(count_threads(), len(cold))
    if processes > 1:
        for each in cold:
            announce_compiling(each.engine)
        with worker_processes(processes):
            process_map(operator.call, [each.run for each in cold], lambda *_: None, 1)
