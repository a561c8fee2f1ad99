"""The public searches."""

from typing import Any

import numpy as np

from evenfold._core.threads import count_threads
from evenfold._core.typing import Bools, Floats, Ints, TableLike
from evenfold.errors import EvenfoldError, unknown
from evenfold.neighbors.checks import (
    as_classes,
    as_keys,
    as_matrix,
    as_rows,
    check_k,
    rescuing_exponent,
)
from evenfold.neighbors.search import search_queries, search_rows, search_strangers

_ALGORITHMS = ("auto", "tree", "blocks")
_PAIRS_PER_THREAD = 500_000  # Less than this is over before another thread has woken.


def nearest_neighbors(
    X: TableLike,
    k: int,
    *,
    queries: TableLike | None = None,
    rows: Any = None,
    tie_break: Any = None,
    algorithm: str = "auto",
    n_jobs: int | None = None,
) -> tuple[Floats, Ints]:
    """Find the `k` nearest other rows of each row of `X`, by exact Euclidean distance.

    A row is left out of its own neighbours by index, so its twins are neighbours at distance 0.
    Neighbours are ordered by the float64 sum of squared differences, taken from left to right,
    then by `tie_break`, then by index. The answer is the same, bit for bit, for any `algorithm`
    and `n_jobs`.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
        Finite numbers. If they are so large or small (beyond about 1e±152) that their squares
        would not fit in float64, the sums are taken after scaling by a power of two.
    k : int
        The number of neighbours. If fewer rows are available, all of them are returned.
    queries : array-like of shape (n_queries, n_columns), optional
        Find the neighbours of these outside points instead. No row is left out.
    rows : array-like of int, optional
        Find the neighbours of these rows of `X` only.
    tie_break : array-like of uint64 of shape (n_rows,), optional
        Among rows at the same distance, the lower value comes first.
    algorithm : {"auto", "tree", "blocks"}, default="auto"
        Descend a k-d tree, or compare every block of rows with every other. "auto" tries the tree
        on a sample, and keeps to it if it rules out enough rows. For a small search it builds no
        tree, and compares every pair of rows.
    n_jobs : int, optional
        The number of threads. By default, every free core.

    Returns
    -------
    distances : ndarray of float64
        A row for each row or query asked about, with the nearest first.
    indices : ndarray of int64
        The matching rows of `X`.

    Examples
    --------
    >>> distances, indices = nearest_neighbors([[0, 0], [0, 0], [3, 4]], k=1)
    >>> distances.tolist(), indices.tolist()
    ([[0.0], [0.0], [5.0]], [[1], [0], [0]])
    """
    X, k = as_matrix(X, "X"), check_k(k)
    keys = as_keys(tie_break, len(X))
    if algorithm not in _ALGORITHMS:
        raise unknown("algorithm", algorithm, _ALGORITHMS)
    if queries is None:
        asked, k = as_rows(rows, len(X)), min(k, max(len(X) - 1, 0))
    else:
        asked, k = _as_queries(queries, rows, X), min(k, len(X))
    threads = _useful_threads(n_jobs, len(X) * len(asked))
    if not k or not len(asked):
        return np.empty((len(asked), k)), np.empty((len(asked), k), np.int64)
    exponent = rescuing_exponent(X)
    X = _scaled(X, exponent)
    if queries is None:
        distances, indices = search_rows(X, k, asked, keys, algorithm, threads)
    else:
        distances, indices = search_queries(
            X, k, _scaled(asked, exponent), keys, algorithm, threads
        )
    return _scaled(distances, -exponent), indices


def has_stranger(
    X: TableLike,
    labels: Any,
    k: int,
    *,
    rows: Any = None,
    tie_break: Any = None,
    n_jobs: int | None = None,
) -> Bools:
    """Tell whether any of a row's `k` nearest other rows has a different label.

    The answer is the one that `nearest_neighbors` implies. It comes sooner where one class holds
    most of the rows.

    Parameters
    ----------
    X, k, rows, tie_break, n_jobs
        As for `nearest_neighbors`.
    labels : array-like of shape (n_rows,)
        The class of each row.

    Returns
    -------
    ndarray of bool
        One for each row asked about.

    Examples
    --------
    >>> has_stranger([[0], [1], [3], [9]], ["a", "a", "b", "b"], k=1).tolist()
    [False, False, True, False]
    """
    X, k = as_matrix(X, "X"), check_k(k)
    classes, keys = as_classes(labels, len(X)), as_keys(tie_break, len(X))
    asked = as_rows(rows, len(X))
    threads = _useful_threads(n_jobs, len(X) * len(asked))
    if not len(asked):
        return np.zeros(0, np.bool_)
    X = _scaled(X, rescuing_exponent(X))
    return search_strangers(X, classes, min(k, len(X) - 1), asked, keys, threads)


def _as_queries(queries: TableLike, rows: Any, X: Floats) -> Any:
    if rows is not None:
        raise EvenfoldError("Pass either queries (outside points) or rows (of X), not both.")
    if isinstance(queries, list) and not queries:
        return X[:0]
    matrix = as_matrix(queries, "queries")
    if matrix.shape[1] != X.shape[1]:
        raise EvenfoldError(f"queries has {matrix.shape[1]} columns, but X has {X.shape[1]}.")
    return matrix


def _useful_threads(n_jobs: int | None, pairs: int) -> int:
    return min(count_threads(n_jobs), pairs // _PAIRS_PER_THREAD + 1)


def _scaled(values: Any, exponent: int) -> Any:
    if not exponent:
        return values
    with np.errstate(over="ignore", under="ignore"):
        return np.ldexp(values, exponent)
