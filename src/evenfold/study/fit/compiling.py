"""A first study's compiling, shared among processes, since Numba compiles on one thread only.

Each process rehearses an engine on a few made-up rows, and leaves its kernels in the cache.
"""

from collections.abc import Collection

import numpy as np

from evenfold._core.kernel import announce_compiling, awaits_caching
from evenfold._core.processes import process_map, worker_processes
from evenfold._core.threads import count_threads, quietly
from evenfold.learners.bart import chain
from evenfold.neighbors import nearest_neighbors, scan
from evenfold.sampling.base import DistanceSampler
from evenfold.study.candidates import catalogue
from evenfold.study.candidates.recipe import Recipe
from evenfold.study.fit.rows import Rows
from evenfold.study.fit.training import TrainingSet
from evenfold.trees import cart

# Each engine's main kernel, and a sampler and a model that run it. The slowest comes first.
_ENGINES = {
    "trees": (cart.grow_all, "none", "forest"),
    "neighbors": (scan.scan_blocks, "smote-enn", ""),
    "learners": (chain.run, "none", "bart"),
}


def compile_ahead(recipes: Collection[Recipe]) -> None:
    """Compile the engines that some recipes need, if there are several and cores to spare."""
    needed = {recipe.learner.engine for recipe in recipes}
    needed |= {each.engine for r in recipes if r.shortlist for each in r.shortlist.references}
    if any(isinstance(recipe.sampler.estimator, DistanceSampler) for recipe in recipes):
        needed.add("neighbors")
    cold = [name for name in _ENGINES if name in needed and awaits_caching(_ENGINES[name][0])]
    processes = min(count_threads(), len(cold))
    if processes > 1:
        for name in cold:
            announce_compiling(name)
        with worker_processes(processes):
            process_map(rehearse, cold, lambda *_: None, 1)


def rehearse(engine: str) -> None:
    """Run an engine as a study would."""
    _, sampler, model = _ENGINES[engine]
    values = np.random.default_rng(0).normal(size=(60, 3))
    values[:, 0] = values[:, 0].round()
    rows = Rows.of_numbers(values, (np.arange(60) < 15).astype(np.int64))
    with quietly():
        training = TrainingSet(rows, (), catalogue.sampler(sampler), (0,))
        fitted = training.fit(catalogue.model(model)) if model else None
        if fitted and engine == "trees":
            fitted(values)
    if engine == "neighbors":  # So few rows are otherwise searched without an index.
        nearest_neighbors(values, 1, algorithm="tree")
