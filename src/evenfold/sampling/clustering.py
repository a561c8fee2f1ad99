"""The two clusterings that samplers need: k-means, and CURE's single linkage."""

import numpy as np
from numpy.random import Generator

from evenfold._core.kernel import kernel
from evenfold._core.typing import Floats, Ints
from evenfold.neighbors import nearest_neighbors
from evenfold.sampling.scans import by_column, squared_distances

_MOST_ITERATIONS = 300
_TOLERANCE = 1e-4
_ROWS_PER_CLUSTER = 256
_FEW_CLUSTERS = 128  # Up to here, a scan of every centre is quicker than a search.


def k_means(points: Floats, clusters: int, rng: Generator, n_jobs: int | None) -> Ints:
    """Return each point's cluster by Lloyd's method, from a k-means++ start. Some may be empty.

    scikit-learn's would do, but for its centres varying with the number of threads.
    """
    sample = points
    if len(points) > (enough := _ROWS_PER_CLUSTER * clusters):
        sample = points[rng.choice(len(points), enough, replace=False)]
    columns = by_column(sample)
    chosen = np.zeros(clusters, dtype=np.int64)
    _spread_out(sample, columns, rng.random(clusters), np.full(len(sample), np.inf), chosen)
    centres = sample[chosen]
    settled = _TOLERANCE * columns.var(axis=1).mean()
    for _ in range(_MOST_ITERATIONS):
        labels = _assign(sample, columns, centres, n_jobs)
        moved = cluster_means(sample, labels, centres)
        if np.square(moved - centres).sum() <= settled:
            break
        centres = moved
    return labels if sample is points else _assign(points, by_column(points), centres, n_jobs)


def cluster_means(points: Floats, labels: Ints, if_empty: Floats) -> Floats:
    """Return the mean of each cluster's points, or its row of `if_empty` if it has none."""
    sums = np.zeros(if_empty.shape)
    _add_up(points, labels, sums)
    sizes = np.bincount(labels, minlength=len(sums))[:, None]
    return np.where(sizes > 0, sums / np.maximum(sizes, 1), if_empty)


def cure_clusters(points: Floats, clusters: int, rng: Generator) -> Ints:
    """Merge by single linkage down to `clusters`, now and then discarding a smallest cluster.

    Return each point's cluster, named after one of its points, or -1 if it was discarded.
    """
    rows = len(points)
    labels, sizes = np.arange(rows), np.ones(rows, dtype=np.int64)
    draws = rng.random(rows // clusters + 1)
    _link(
        points, by_column(points), clusters, draws, labels, sizes, np.arange(rows), np.zeros(rows)
    )
    return labels


def _assign(points: Floats, columns: Floats, centres: Floats, n_jobs: int | None) -> Ints:
    if len(centres) > _FEW_CLUSTERS:
        return nearest_neighbors(centres, 1, queries=points, n_jobs=n_jobs)[1].ravel()
    labels = np.zeros(len(points), dtype=np.int64)
    _nearest_centres(columns, centres, np.full(len(points), np.inf), labels)
    return labels


@kernel
def _nearest_centres(columns: Floats, centres: Floats, best: Floats, labels: Ints) -> None:
    squares = np.empty(len(labels))
    for centre in range(len(centres)):
        squared_distances(centres[centre], columns, squares)
        for i in range(len(labels)):
            labels[i] = centre if squares[i] < best[i] else labels[i]
            best[i] = min(best[i], squares[i])


@kernel
def _add_up(points: Floats, labels: Ints, sums: Floats) -> None:
    for i in range(len(points)):
        point, total = points[i], sums[labels[i]]
        for j in range(len(point)):
            total[j] += point[j]


@kernel(fastmath={"reassoc"})
def _spread_out(points: Floats, columns: Floats, draws: Floats, best: Floats, chosen: Ints) -> None:
    squares = np.empty(len(points))
    chosen[0] = int(draws[0] * len(points))
    for centre in range(1, len(chosen)):
        squared_distances(points[chosen[centre - 1]], columns, squares)
        total = 0.0
        for i in range(len(points)):
            best[i] = min(best[i], squares[i])
            total += best[i]
        remaining, row = draws[centre] * total, 0
        while row < len(points) - 1 and remaining >= best[row]:
            remaining -= best[row]
            row += 1
        chosen[centre] = row


@kernel
def _link(
    points: Floats,
    columns: Floats,
    clusters: int,
    draws: Floats,
    labels: Ints,
    sizes: Ints,
    nearest: Ints,
    bounds: Floats,
) -> None:
    # `nearest` is each point's nearest in another cluster, as last seen. Merges and discards only
    # take candidates away, so its distance stays a lower bound, renewed when it is the least.
    squares = np.empty(len(points))
    remaining, iteration, largest = len(points), 0, 0
    while remaining > clusters:
        iteration += 1
        if iteration % clusters == 0 and remaining > 2:
            _relabel(
                labels, sizes, _a_smallest(sizes, draws[iteration // clusters - 1]), np.int64(-1)
            )
            remaining -= 1
        while True:
            # Every pair has an end outside the largest cluster, whose points need not be tried.
            row, least = 0, np.inf
            for i in range(len(points)):
                if bounds[i] < least and labels[i] >= 0 and labels[i] != largest:
                    row, least = i, bounds[i]
            own, other = labels[row], labels[nearest[row]]
            if other >= 0 and other != own:
                break
            squared_distances(points[row], columns, squares)
            least = np.inf
            for i in range(len(points)):
                if squares[i] < least and labels[i] >= 0 and labels[i] != own:
                    nearest[row], least = i, squares[i]
            bounds[row] = least
        _relabel(labels, sizes, own, other)
        largest = other if sizes[other] > sizes[largest] else largest
        remaining -= 1


@kernel
def _a_smallest(sizes: Ints, draw: float) -> int:
    least, ties = len(sizes), 0
    for size in sizes:
        if 0 < size <= least:
            least, ties = size, ties + 1 if size == least else 1
    skip, cluster = int(draw * ties), -1
    while skip >= 0:
        cluster += 1
        skip -= sizes[cluster] == least
    return cluster


@kernel
def _relabel(labels: Ints, sizes: Ints, old: int, new: np.int64) -> None:
    for i in range(len(labels)):
        labels[i] = new if labels[i] == old else labels[i]
    if new >= 0:
        sizes[new] += sizes[old]
    sizes[old] = 0
