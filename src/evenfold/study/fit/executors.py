"""Running tasks: on this machine's cores, or on a Dask cluster."""

import json
import logging
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass, field
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, TypeAlias, TypeVar
from uuid import uuid4

import joblib
import numpy as np

from evenfold._core.files import PathLike
from evenfold._core.processes import process_map, stop_workers
from evenfold._core.threads import quietly, serial_blas, thread_budget
from evenfold.errors import EvenfoldError
from evenfold.study.candidates.recipe import Recipe
from evenfold.study.designs import Split
from evenfold.study.fit.checkpoint import Arrays, Checkpoint, can_be_kept, code_version
from evenfold.study.fit.compiling import compile_ahead
from evenfold.study.fit.tasks import Data, SplitResult, Task, make_tasks, run_task

# Told the name of a stage, how much of it is done, and how much there is.
Progress: TypeAlias = Callable[[str, int, int], None]
Trials: TypeAlias = dict[Recipe, dict[Split, SplitResult]]

J = TypeVar("J")
R = TypeVar("R")

_CONNECT_SECONDS = 15
_WORKER_SECONDS = 60
_QUIET_SECONDS = 5  # With no result for this long, the cluster is asked whether it has workers.


@dataclass
class Executor:
    """Where tasks run, where finished ones are kept, and who is told of them."""

    scheduler: str | None = None
    checkpoint: PathLike | None = None
    progress: Progress | None = None
    resuming: bool = field(init=False)

    def __post_init__(self) -> None:
        self.resuming = self.checkpoint is not None and Path(self.checkpoint).exists()

    def run(
        self,
        stage: str,
        data: Data,
        work: Mapping[Recipe, Sequence[Split]],
        keep: Container[tuple[Recipe, Split]] = (),
    ) -> Trials:
        """Fit each recipe to its splits, and `keep` some of the fits, unless they were resumed."""
        stored = {r: splits for r, splits in work.items() if self.checkpoint and can_be_kept(r)}
        digest, others = cache(joblib.hash), {r: own for r, own in work.items() if r not in stored}
        names = {
            task: f"{list(map(digest, task.recipes))} {task.split}"
            for task in make_tasks(stored, data)
        }
        tasks = [*names, *make_tasks(others, data)]
        store = Checkpoint(self.checkpoint, data) if self.checkpoint else None
        done = {t: _trials(found) for t in names if store and (found := store.load(names[t]))}
        if done and self.resuming:
            message = "Resuming: %d of %d folds are already fitted."
            logging.getLogger("evenfold").info(message, len(done), len(tasks))

        def save(task: Task, trials: list[SplitResult]) -> None:
            # A failure is not kept: it may have been for lack of memory.
            if store and task in names and all(trial.risks is not None for trial in trials):
                store.save(names[task], _arrays(trials))

        recipes = {recipe for task in tasks if task not in done for recipe in task.recipes}
        if self.scheduler is None:
            compile_ahead(recipes)
        if not data.is_small:  # Threads then do as well, and share one copy of the table.
            stop_workers()
        self._complete(stage, partial(run_task, data, keep=keep), tasks, done, save, recipes)
        collected: Trials = {}
        for task in tasks:
            for recipe, trial in zip(task.recipes, done[task], strict=True):
                collected.setdefault(recipe, {})[task.split] = trial
        return collected

    def map(
        self,
        stage: str,
        work: Callable[[J], Arrays],
        jobs: Sequence[J],
        recipes: Collection[Recipe] = (),
        n_jobs: int | None = None,
    ) -> list[Arrays]:
        """Do some jobs, which fit any `recipes`. Pickled, `work` must say what each place is."""
        is_kept = all(map(can_be_kept, recipes))
        store = Checkpoint(self.checkpoint, work) if self.checkpoint and is_kept else None
        place = {job: str(at) for at, job in enumerate(jobs)}
        done = {job: found for job in jobs if store and (found := store.load(place[job]))}

        def save(job: J, result: Arrays) -> None:
            if store:
                store.save(place[job], result)

        self._complete(stage, work, jobs, done, save, recipes, n_jobs)
        return [done[job] for job in jobs]

    def _complete(
        self,
        stage: str,
        work: Callable[[J], R],
        jobs: Sequence[J],
        done: dict[J, R],
        save: Callable[[J, R], None],
        recipes: Collection[Recipe],
        n_jobs: int | None = None,
    ) -> None:
        """Add to `done` the jobs that it lacks."""

        def finish(job: J, result: R) -> None:
            save(job, result)
            done[job] = result
            self.report(stage, len(done), len(jobs))

        self.report(stage, len(done), len(jobs))
        left = [job for job in jobs if job not in done]
        if self.scheduler is not None:
            _on_dask(self.scheduler, work, left, finish, recipes)
        else:
            with fitting(recipes):
                process_map(partial(_fit, recipes, work), left, finish, n_jobs)

    def report(self, stage: str, done: int, total: int) -> None:
        """Pass progress on, if anyone is listening."""
        if self.progress is not None:
            self.progress(stage, done, total)


@contextmanager
def fitting(recipes: Iterable[Recipe]) -> Iterator[None]:
    """Ready this process for fitting recipes on several threads."""
    for library in {name for recipe in recipes for name in recipe.learner.imports}:
        with suppress(Exception):  # Each fit that needs it will fail, and say why.
            import_module(library)  # Before `serial_blas` looks for thread pools to limit.
    # Fallbacks are recorded by each fit. As warnings they would repeat for every fold.
    with quietly(), serial_blas:
        yield


def _fit(recipes: Iterable[Recipe], work: Callable[[J], R], job: J) -> R:
    with fitting(recipes):
        return work(job)


def _arrays(trials: list[SplitResult]) -> Arrays:
    details = json.dumps([(trial.notes, trial.savable) for trial in trials])
    risks = {str(place): np.asarray(trial.risks) for place, trial in enumerate(trials)}
    return {**risks, "details": np.array(details)}


def _trials(stored: Arrays) -> list[SplitResult]:
    details = enumerate(json.loads(stored["details"].item()))
    return [SplitResult(stored[str(at)], tuple(notes), savable) for at, (notes, savable) in details]


def _on_dask(
    address: str,
    work: Callable[[J], R],
    jobs: list[J],
    finish: Callable[[J, R], None],
    recipes: Collection[Recipe],
) -> None:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise EvenfoldError("A scheduler needs Dask. Install evenfold's 'dask' extra.") from None
    try:
        with Client(address, timeout=_CONNECT_SECONDS, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
            # Submitted, not scattered, so that the scheduler can replace it if its holders die.
            # Arguments are bound first, or Dask would take them apart in search of futures.
            with quietly():
                shared = client.submit(partial(copy, work), key=f"table-{uuid4()}")
            on_worker = partial(_on_worker, code_version(), tuple(recipes))
            futures = {client.submit(partial(on_worker, j), shared, pure=False): j for j in jobs}
            for future in _as_completed(client, list(futures)):
                # With no limit, this would wait for ever for a result that died with the last
                # worker.
                fetch = partial(client.gather, future, asynchronous=True)
                result = client.sync(fetch, callback_timeout=2 * _WORKER_SECONDS)
                finish(futures.pop(future), result)
    except EvenfoldError:
        raise
    except (OSError, ValueError, ImportError, RuntimeError, CancelledError, KilledWorker) as error:
        raise EvenfoldError(f"The Dask cluster at {address} cannot be used: {error}") from error


def _as_completed(client: Any, futures: list[Any]) -> Iterator[Any]:
    """Yield futures as they end. Dask's own would wait for ever once the last worker had gone."""
    ended: SimpleQueue[Any] = SimpleQueue()
    for future in futures:
        future.add_done_callback(ended.put)
    while futures:
        try:
            future = ended.get(timeout=_QUIET_SECONDS)
        except Empty:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        else:
            futures.remove(future)
            yield future


def _on_worker(version: str, recipes: Iterable[Recipe], job: J, work: Callable[[J], R]) -> R:
    if version != code_version():
        raise EvenfoldError(
            "A Dask worker has other versions of evenfold or its libraries. Install the same ones."
        )
    with thread_budget(1):
        return _fit(recipes, work, job)
