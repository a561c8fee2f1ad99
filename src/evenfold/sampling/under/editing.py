"""Cleaning by the classes of each row's nearest neighbours."""

from collections.abc import Iterable
from itertools import repeat
from typing import Literal

import numpy as np
from numpy.random import Generator

from evenfold._core.typing import Bools, Ints
from evenfold.sampling.base import rows_in
from evenfold.sampling.parameters import (
    Amount,
    Count,
    Neighbors,
    Switch,
    neighbor_count,
    parameters,
)
from evenfold.sampling.space import Space, Survivors
from evenfold.sampling.stages import run_stage, stage_from
from evenfold.sampling.strategy import Targets, resolve
from evenfold.sampling.under.base import Cleaner


@parameters
class _Editor(Cleaner):
    n_neighbors: Neighbors = 3

    def _k(self, space: Space) -> int:
        return self._cap_neighbors(neighbor_count(self.n_neighbors), len(space) - 1, space)


@parameters
class EditedNearestNeighbours(_Editor):
    """Remove rows whose nearest neighbours are of another class.

    Parameters
    ----------
    n_neighbors : int, default=3
        The number of neighbours consulted.
    kind_sel : {"all", "mode"}, default="all"
        Keep a row if all its neighbours share its class, or if their commonest class is its own.
    sampling_strategy, scale, categorical_features, n_jobs
        See `Sampler`, also for the attributes.

    References
    ----------
    Wilson DL. Asymptotic properties of nearest neighbor rules using edited data. IEEE Trans Syst
    Man Cybern 1972;2:408-421.
    """

    kind_sel: Literal["all", "mode"] = "all"

    def _clean(self, space: Space, targets: Targets, rng: Generator) -> Bools:
        keep = ~rows_in(space, targets)
        rows, k = np.flatnonzero(~keep), self._k(space)
        if self.kind_sel == "all":
            keep[rows] = ~space.has_stranger(k, rows)
        else:
            keep[rows] = _commonest(space, space.neighbors(k, rows)) == space.y[rows]
        return keep

    def _edit_in_rounds(self, space: Space, ks: Iterable[int], least: int) -> tuple[Bools, int]:
        """Edit once for each k, or until a class but the smallest has fewer than `least` rows.

        Return the rows kept and the number of rounds.
        """
        deepest = self._k(space)
        survivors = Survivors(space, deepest)
        alive, rounds = survivors.alive, 0
        larger = space.counts > space.counts.min()
        for k in ks:
            rounds += 1
            targets = resolve(self.sampling_strategy, "clean", space.classes, space.y[alive])
            rows = np.flatnonzero(alive & rows_in(space, targets))
            voters = survivors.neighbors(k, rows)
            votes = (
                space.y[voters] if self.kind_sel == "all" else _commonest(space, voters)[:, None]
            )
            outvoted = rows[(votes != space.y[rows, None]).any(axis=1)]
            intact = self._remove(outvoted, alive, space)
            sizes = space.classes.sizes(space.y[alive])
            others = sizes[larger] if larger.any() else sizes
            if not intact or others.min() < least or (k == deepest and not len(outvoted)):
                break
        return alive, rounds


@parameters
class RepeatedEditedNearestNeighbours(EditedNearestNeighbours):
    """Repeat edited nearest neighbours until it removes nothing more.

    It also stops after a round that leaves another class with fewer rows than the smallest had.

    Parameters
    ----------
    max_iter : int, default=100
        The most rounds.
    n_neighbors, kind_sel
        See `EditedNearestNeighbours`.
    sampling_strategy, scale, categorical_features, n_jobs
        See `Sampler`, also for the other attributes.

    Attributes
    ----------
    n_iter_ : int
        The number of rounds run.

    References
    ----------
    Tomek I. An experiment with the edited nearest-neighbor rule. IEEE Trans Syst Man Cybern
    1976;6:448-452.
    """

    max_iter: Count = 100

    def _clean(self, space: Space, targets: Targets, rng: Generator) -> Bools:
        ks = repeat(self._k(space), self.max_iter)
        keep, self.n_iter_ = self._edit_in_rounds(space, ks, int(space.counts.min()))
        return keep


@parameters
class AllKNN(EditedNearestNeighbours):
    """Apply edited nearest neighbours with one neighbour, then two, and so on.

    Parameters
    ----------
    n_neighbors : int, default=3
        The number of neighbours in the last round.
    kind_sel : {"all", "mode"}, default="all"
        See `EditedNearestNeighbours`.
    allow_minority : bool, default=False
        Whether to go on after a round that leaves another class smaller than the smallest was.
    sampling_strategy, scale, categorical_features, n_jobs
        See `Sampler`, also for the attributes.

    References
    ----------
    Tomek I. An experiment with the edited nearest-neighbor rule. IEEE Trans Syst Man Cybern
    1976;6:448-452.
    """

    allow_minority: Switch = False

    def _clean(self, space: Space, targets: Targets, rng: Generator) -> Bools:
        least = 0 if self.allow_minority else int(space.counts.min())
        return self._edit_in_rounds(space, range(1, self._k(space) + 1), least)[0]


@parameters
class NeighbourhoodCleaningRule(_Editor):
    """Remove outvoted rows, and the neighbours that outvote rows of the smallest class.

    Parameters
    ----------
    edited_nearest_neighbours : sampler, default=None
        What finds the outvoted rows; by default `EditedNearestNeighbours(kind_sel="mode")`.
    n_neighbors : int, default=3
        The size of each vote. As in imbalanced-learn, a row of the smallest class has a place in
        its own.
    threshold_cleaning : float, default=0.5
        Neighbours are removed only from classes larger than this multiple of the smallest.
    sampling_strategy, scale, categorical_features, n_jobs
        See `Sampler`, also for the other attributes.

    Attributes
    ----------
    classes_to_clean_ : list
        The classes that pass `threshold_cleaning`.

    References
    ----------
    Laurikkala J. Improving identification of difficult small classes by balancing class
    distribution. Proc AI in Medicine in Europe 2001:63-66.
    """

    edited_nearest_neighbours: Cleaner | None = None
    threshold_cleaning: Amount = 0.5

    def _clean(self, space: Space, targets: Targets, rng: Generator) -> Bools:
        k = self._k(space)
        default = EditedNearestNeighbours(
            sampling_strategy=self.sampling_strategy, n_neighbors=k, kind_sel="mode"
        )
        editor = stage_from(self, "edited_nearest_neighbours", default)
        keep = np.zeros(len(space), dtype=bool)
        keep[run_stage(self, editor, space, rng).kept] = True

        least = self.threshold_cleaning * space.counts.min()
        large = {code: size for code, size in targets.items() if space.counts[code] > least}
        self.classes_to_clean_ = [space.classes.labels[code] for code in large]
        members = np.flatnonzero((space.counts == space.counts.min())[space.y])
        neighbors = space.neighbors(k, members)
        voters = np.column_stack([members, neighbors[:, :-1]])
        blamed = neighbors[_commonest(space, voters) != space.y[members]].ravel()
        keep[blamed[rows_in(space, large)[blamed]]] = False
        return keep


def _commonest(space: Space, voters: Ints) -> Ints:
    """Return the commonest class in each row of `voters`.

    A tie goes to the larger class, however the classes are spelt. Unscaled, which is for matching
    imbalanced-learn row for row, it goes to the first label.
    """
    precedence = space.classes.listing if space.scaling == "none" else range(len(space.counts))
    votes = space.y[voters.T.copy()]
    winner, most = np.zeros(len(voters), dtype=np.int64), np.zeros(len(voters), dtype=np.int64)
    for code in precedence:
        support = (votes == code).sum(axis=0)
        winner[support > most] = code
        most = np.maximum(most, support)
    return winner
