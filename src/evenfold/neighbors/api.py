"""The public searches."""

import numpy as np

from evenfold.kernel import kernel


def nearest_neighbors(
    X, k, *, queries=None, rows=None, tie_break=None, algorithm="auto", n_jobs=None
):
    """Find the `k` nearest rows of `X`."""
    X = np.array(X, dtype=np.float64, order="C")
    own = np.arange(len(X)) if rows is None else np.array(rows, dtype=np.int64)
    if queries is None:
        asked, k = X[own], max(0, min(k, len(X) - 1))
    else:
        asked, k = np.array(queries, dtype=np.float64, order="C"), min(k, len(X))
        own = np.full(len(asked), -1)
    order = np.arange(len(X)) if tie_break is None else np.argsort(tie_break, kind="stable")
    squared, indices = np.full((len(asked), k), np.inf), np.zeros((len(asked), k), np.int64)
    if k:
        _search(X, asked, own, order, squared, indices)
    return np.sqrt(squared), indices


def has_stranger(X, labels, k, *, rows=None, tie_break=None, n_jobs=None):
    """Tell whether any of each row's `k` nearest rows has another label."""
    labels = np.asarray(labels)
    _, indices = nearest_neighbors(X, k, rows=rows, tie_break=tie_break, n_jobs=n_jobs)
    return (labels[indices] != (labels if rows is None else labels[rows])[:, None]).any(axis=1)


@kernel
def _search(X, asked, own, order, squared, indices):
    for i in range(len(asked)):
        for row in order:
            total = 0.0
            for j in range(X.shape[1]):
                total += (asked[i, j] - X[row, j]) ** 2
            place = squared.shape[1] - 1
            if row == own[i] or total >= squared[i, place]:
                continue
            while place and squared[i, place - 1] > total:
                squared[i, place], indices[i, place] = squared[i, place - 1], indices[i, place - 1]
                place -= 1
            squared[i, place], indices[i, place] = total, row
