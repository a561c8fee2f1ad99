"""A first study's compiling, shared among processes, since Numba compiles on one thread only.

Each process rehearses an engine on a few made-up rows, and leaves its kernels in the cache. If one
fails, the study compiles those kernels itself when it comes to them.
"""

import os
import subprocess
import sys
from collections.abc import Collection
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np

from evenfold._core.kernel import announce_compiling, awaits_caching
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
    others = min(count_threads(), len(cold)) - 1
    if others < 1:
        return
    with ExitStack() as running, suppress(OSError):
        for name in cold[:others]:
            announce_compiling(name)
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, name],
                # It outlives a run that is killed, and Windows would not delete its working folder.
                cwd=sys.prefix,
                env=_environment(),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            running.enter_context(process)
        for name in cold[others:]:
            rehearse(name)


def _environment() -> dict[str, str]:
    """Return variables by which a process in any folder finds this one's modules and cache."""
    found = {"PYTHONPATH": os.pathsep.join(str(Path(each).absolute()) for each in sys.path)}
    if cache := os.environ.get("NUMBA_CACHE_DIR"):
        found["NUMBA_CACHE_DIR"] = str(Path(cache).absolute())
    return {**os.environ, **found}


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


if __name__ == "__main__":
    rehearse(sys.argv[1])
