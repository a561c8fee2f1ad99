"""Undersampling to the centres of clusters."""

from typing import Annotated, Any, Literal

import numpy as np
from numpy.random import Generator

from evenfold._core.typing import Ints, Seed
from evenfold.sampling.base import DistanceSampler
from evenfold.sampling.clustering import cluster_means, k_means
from evenfold.sampling.estimators import CLUSTERER, cluster_labels, seeded
from evenfold.sampling.parameters import parameters
from evenfold.sampling.plan import NewRows, Plan
from evenfold.sampling.space import Space
from evenfold.sampling.strategy import Targets
from evenfold.sampling.synthesis import toward_means


@parameters
class ClusterCentroids(DistanceSampler):
    """Replace a class by the centres of as many k-means clusters as it should have rows.

    A centre is a synthetic row whose seed is the member nearest to it, from which it takes its
    flags, categories and dates.

    Parameters
    ----------
    estimator : clusterer with `n_clusters`, default=None
        What clusters the points on which distances are measured; by default, k-means.
    voting : {"auto", "soft", "hard"}, default="auto"
        "hard" keeps each cluster's most central real row in place of its centre. "auto" is "soft".
    sampling_strategy, random_state, scale, categorical_features, n_jobs
        See `Sampler`, also for the attributes.

    References
    ----------
    Lin WC, Tsai CF, Hu YH, Jhang JS. Clustering-based undersampling in class-imbalanced data. Inf
    Sci 2017;409-410:17-26.
    """

    _action = "under"

    estimator: Annotated[Any, CLUSTERER] | None = None
    voting: Literal["auto", "soft", "hard"] = "auto"
    random_state: Seed = None

    def _plan(self, space: Space, targets: Targets, rng: Generator) -> Plan:
        keep, parts = np.ones(len(space), dtype=bool), []
        for code, count in targets.items():
            if count == space.counts[code]:
                continue
            rows = space.shuffle(space.members(code), rng)
            groups, central = self._cluster(space, rows, count, rng)
            keep[rows] = False
            if self.voting == "hard":
                keep[central] = True
            else:
                parts.append(toward_means(space, central, np.ones(count), rows, groups, rng))
        return Plan(np.flatnonzero(keep), NewRows.join(parts, space.values))

    def _cluster(self, space: Space, rows: Ints, count: int, rng: Generator) -> tuple[Ints, Ints]:
        """Return the cluster of each row, and the most central row of each of `count` clusters."""
        points = space.points[rows]
        if self.estimator is None:
            labels = k_means(points, count, rng, space.n_jobs)
        else:
            self.estimator_ = seeded(self.estimator, rng).set_params(n_clusters=count)
            labels = cluster_labels(self.estimator_, points)
        _, firsts, groups = np.unique(labels, return_index=True, return_inverse=True)
        # Identical rows can leave clusters empty. Each takes a row from a cluster that has several.
        spare = np.delete(np.arange(len(rows)), firsts)[: count - len(firsts)]
        groups[spare] = len(firsts) + np.arange(len(spare))
        centres = cluster_means(points, groups, points[:count])
        order = np.lexsort((np.square(points - centres[groups]).sum(axis=1), groups))
        return groups, rows[order[np.searchsorted(groups[order], np.arange(count))]]
