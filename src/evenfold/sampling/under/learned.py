"""Samplers that remove the rows that classifiers get wrong."""

from typing import Annotated, Any, Literal

import numpy as np
from numpy.random import Generator
from sklearn.base import clone

from evenfold import trees
from evenfold._core.parameters import is_count
from evenfold._core.threads import thread_map
from evenfold._core.typing import Bools, Floats, Ints, Seed
from evenfold.sampling.base import rows_in
from evenfold.sampling.estimators import CLASSIFIER, seeded
from evenfold.sampling.parameters import Categories, Count, Rule, Share, Strategy, parameters
from evenfold.sampling.plan import Plan
from evenfold.sampling.space import Space
from evenfold.sampling.strategy import Targets
from evenfold.sampling.under.base import Cleaner, UnderSampler, lowest


@parameters
class InstanceHardnessThreshold(UnderSampler):
    """Keep the rows whose class a cross-validated classifier is surest of.

    Parameters
    ----------
    estimator : classifier with `predict_proba`, default=None
        By default a random forest of 100 trees. Another classifier is given the points on which
        distances are measured, which have no missing values and no text.
    cv : int, default=5
        The number of stratified folds.
    sampling_strategy, random_state, scale, categorical_features, n_jobs
        See `Sampler`, also for the other attributes.

    Attributes
    ----------
    hardness_ : ndarray of float
        For each input row, 1 less the out-of-fold probability of its own class.

    References
    ----------
    Smith MR, Martinez T, Giraud-Carrier C. An instance level analysis of data complexity. Mach
    Learn 2014;95:225-256.
    """

    estimator: Annotated[Any, CLASSIFIER] | None = None
    cv: Annotated[int, Rule("a whole number of 2 or more", lambda v: is_count(v) and v > 1)] = 5
    random_state: Seed = None

    def _plan(self, space: Space, targets: Targets, rng: Generator) -> Plan:
        for code in np.flatnonzero(space.counts < self.cv).tolist():
            self._fall_back(
                f"Class {space.classes.name(code)} has too few rows ({space.counts[code]}) to be "
                f"in each of {self.cv} folds."
            )
        if self.estimator is None:
            table, categories = _for_trees(space)
            model = trees.RandomForestClassifier(
                categorical_features=categories, n_jobs=space.n_jobs
            )
        else:
            table, model = space.points, self.estimator
        self.estimator_ = clone(model)
        order = _shuffle_by_class(space, np.arange(len(space)), rng)
        self.hardness_ = np.ones(len(space))
        for fold in range(min(self.cv, len(space))):
            test, train = order[fold :: self.cv], np.delete(order, np.s_[fold :: self.cv])
            seen = np.unique(space.y[train])
            chances = np.zeros((len(test), len(space.counts)))
            chances[:, seen] = 1.0
            if len(seen) > 1:
                fitted = seeded(model, rng).fit(table[train], space.y[train])
                chances[:, seen] = fitted.predict_proba(table[test])
            self.hardness_[test] -= chances[np.arange(len(test)), space.y[test]]
        return super()._plan(space, targets, rng)

    def _choose(self, space: Space, code: int, count: int, rng: Generator) -> Ints:
        rows = space.members(code)
        return lowest(space, rows, self.hardness_[rows], count, rng)


@parameters
class PartitioningRule:
    """The parameters of the iterative partitioning filter."""

    n_partitions: Count = 9
    voting: Literal["majority", "consensus"] = "majority"
    n_quiet_rounds: Count = 3
    quiet_share: Share = 0.01


@parameters
class IterativePartitioningFilter(PartitioningRule, Cleaner):
    """Remove the rows that most C4.5 trees, each grown on a part of the table, get wrong.

    Parameters
    ----------
    n_partitions : int, default=9
        The number of stratified parts, capped at the size of the smallest class.
    voting : {"majority", "consensus"}, default="majority"
        Whether a row goes when more than half of the trees get it wrong, or only when all do.
    n_quiet_rounds : int, default=3
        Filtering stops after this many quiet rounds in a row.
    quiet_share : float, default=0.01
        A round is quiet if it removes less than this share of the rows given, or none.
    sampling_strategy : str or list, default="all"
        The classes that may lose rows.
    random_state, scale, categorical_features, n_jobs
        See `Sampler`, also for the attributes.

    References
    ----------
    Khoshgoftaar TM, Rebours P. Improving software quality prediction by noise filtering techniques.
    J Comput Sci Technol 2007;22:387-396.
    """

    sampling_strategy: Strategy = "all"
    random_state: Seed = None

    def _clean(self, space: Space, targets: Targets, rng: Generator) -> Bools:
        alive, targeted = np.ones(len(space), dtype=bool), rows_in(space, targets)
        table, categories = _for_trees(space)
        quiet = 0
        while quiet < self.n_quiet_rounds:
            rows = _shuffle_by_class(space, np.flatnonzero(alive), rng)
            wrong = self._share_wrong(space, rows, table[rows], categories)
            outvoted = wrong > 0.5 if self.voting == "majority" else wrong == 1
            noisy = rows[outvoted & targeted[rows]]
            if not self._remove(noisy, alive, space):
                break
            quiet = quiet + 1 if len(noisy) < max(1, self.quiet_share * len(space)) else 0
        return alive

    def _share_wrong(
        self, space: Space, rows: Ints, table: Floats, categories: Categories
    ) -> Floats:
        y = space.y[rows]
        counts = space.classes.sizes(y)
        parts = min(self.n_partitions, int(counts.min()))
        if parts < self.n_partitions:
            self._fall_back(
                f"Class {space.classes.name(int(counts.argmin()))} has too few rows for "
                f"{self.n_partitions} partitions, so the filter used fewer."
            )

        def mistakes(part: int) -> Bools:
            tree = trees.C45Classifier(categorical_features=categories, random_state=0)
            wrong: Bools = tree.fit(table[part::parts], y[part::parts]).predict(table) != y
            return wrong

        share: Floats = np.mean(thread_map(mistakes, range(parts), space.n_jobs), axis=0)
        return share


def _shuffle_by_class(space: Space, rows: Ints, rng: Generator) -> Ints:
    """Order rows so that every n-th of them makes a random, stratified part."""
    order = space.shuffle(rows, rng)
    return order[np.argsort(space.y[order], kind="stable")]


def _for_trees(space: Space) -> tuple[Floats, list[int] | None]:
    """Return the table with its identifiers blanked out, and the positions of its categories."""
    table = np.where(space.ignored, 0.0, space.values)
    if space.scaling != "none":
        # C4.5 makes no cut between values less than 1e-5 apart, whatever their units.
        low, _, _, deviation = space.summary
        varying = (space.level_counts == 0) & (deviation > 0)
        table[:, varying] = (table[:, varying] - low[varying]) / deviation[varying]
    return table, np.flatnonzero(space.level_counts).tolist() or None
