"""The nearest other rows of every row, index building included, on every core.

Every peer gets float64 except faiss, which takes only float32 and so is not exact. Peers count a
row as its own neighbour, so they are asked for one more.
"""

from functools import partial
from importlib import import_module
from importlib.util import find_spec

import numpy as np
from scipy.spatial import cKDTree
from sklearn.preprocessing import scale

from benchmarks.harness import Case
from benchmarks.inputs import manifest, public, simulated
from evenfold.neighbors import nearest_neighbors

K = 3
KINDS = ("continuous", "independent", "mixed", "discrete")
SHAPES = [
    (300, 8, "continuous"),
    (1500, 14, "mixed"),
    (100_000, 5, "continuous"),
    (1_000_000, 3, "continuous"),
    *((15_000, 7, kind) for kind in KINDS),
    (50_000, 14, "continuous"),
    *((15_000, 14, kind) for kind in KINDS[1:]),
    (30_000, 39, "continuous"),
    *((15_000, 39, kind) for kind in KINDS[1:]),
    *((15_000, 111, kind) for kind in KINDS),
    (8000, 300, "continuous"),
]
FIVE_TIMES_SCIKIT_LEARN = {(50_000, 14), (30_000, 39)}
PUBLIC = ("mammography", "diabetes_readmission")

# Past these, a method takes many times as long as the other one in the same library.
MOST_ROWS_FOR_BRUTE_FORCE = 60_000
MOST_COLUMNS_FOR_TREES = 24


def cases():
    for rows, columns, kind in SHAPES:
        yield _case(f"simulated {kind}", simulated(rows, columns, kind)[0])
    for name in filter(manifest().get, PUBLIC):
        X = public(name)[0]
        yield _case(name, X)
        # With no column dominating, trees fall behind at fewer columns.
        yield _case(f"{name}, standardised", scale(X), most_columns_for_trees=14)


def _case(name, X, most_columns_for_trees=MOST_COLUMNS_FOR_TREES):
    rows, columns = X.shape
    targets = {"fastest": 2} if rows >= 15_000 and 7 <= columns <= 111 else {}
    if X.shape in FIVE_TIMES_SCIKIT_LEARN:
        targets["scikit-learn"] = 5
    peers = _peers(rows, trees=columns <= most_columns_for_trees)
    return Case(
        job=f"{K} nearest neighbours",
        data=f"{name}, {rows:,} x {columns}",
        ours=lambda: nearest_neighbors(X, K)[0],
        peers={peer: partial(call, X) for peer, call in peers.items()},
        targets=targets,
        remark=_disagreements,
    )


def _peers(rows, trees):
    brute = rows <= MOST_ROWS_FOR_BRUTE_FORCE
    peers = {}
    for library, module in ("scikit-learn", "sklearn"), ("intelex", "sklearnex"):
        if find_spec(module):
            search = partial(_estimator, import_module(f"{module}.neighbors").NearestNeighbors)
            if brute:
                peers[f"{library}: brute"] = partial(search, algorithm="brute", n_jobs=-1)
            if trees:
                peers[f"{library}: k-d tree"] = partial(search, algorithm="kd_tree", n_jobs=-1)
    if rows <= 1500:  # Starting threads costs scikit-learn more than this search does.
        peers["scikit-learn: k-d tree, one thread"] = partial(
            peers["scikit-learn: k-d tree"], n_jobs=1
        )
    if trees:
        peers["SciPy"] = _scipy
    if trees and find_spec("pykdtree"):
        peers["pykdtree"] = partial(_pykdtree, import_module("pykdtree.kdtree").KDTree)
    if brute and find_spec("faiss"):
        peers["faiss"] = partial(_faiss, import_module("faiss"))
    return peers


def _estimator(kind, X, **settings):
    return kind(n_neighbors=K + 1, **settings).fit(X).kneighbors(X)[0][:, 1:]


def _scipy(X):
    tree = cKDTree(X, leafsize=32, balanced_tree=False)
    return tree.query(X, K + 1, workers=-1 if len(X) > 1000 else 1)[0][:, 1:]


def _pykdtree(kind, X):
    return kind(X, leafsize=32).query(X, K + 1)[0][:, 1:]


def _faiss(faiss, X):
    single = X.astype(np.float32)
    return np.sqrt(faiss.knn(single, single, K + 1)[0][:, 1:].clip(0))


def _disagreements(results):
    ours = results["evenfold"]
    others = [name for name, found in results.items() if not np.allclose(found, ours, atol=0.01)]
    return f"Other distances from {', '.join(others)}" if others else ""
