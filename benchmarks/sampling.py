"""Every sampler beside imbalanced-learn's, which is given every core where it can use them.

evenfold runs with its defaults, so it also standardises the columns.
"""

import warnings
from functools import partial

from imblearn import combine, over_sampling, under_sampling
from sklearn.neighbors import NearestNeighbors

from benchmarks.harness import Case
from benchmarks.inputs import simulated
from evenfold.sampling import SAMPLERS

TENFOLD = ["enn", "tomek", "smote-enn", "smote-tomek"]
THREEFOLD = [
    "smote",
    "borderline-smote",
    "borderline-smote-2",
    "adasyn",
    "near-miss-1",
    "near-miss-3",
    "all-knn",
    "neighbourhood-cleaning",
    "one-sided",
]
# The rows at which the peer takes seconds, where 50,000 would take it minutes or gigabytes.
SMALLER = {
    "repeated-enn": 20_000,
    "near-miss-2": 20_000,
    "smote-nc": 10_000,
    "smote-n": 10_000,
    "svm-smote": 5_000,
    "instance-hardness": 5_000,
    "cluster-centroids": 10_000,
    "condensed-nn": 1_500,
}
MODEL_BOUND = ["svm-smote", "instance-hardness", "cluster-centroids"]
QUICK = ["ros", "smoothed-ros", "rus", "ros-rus", "kmeans-smote"]
LINEAR_MEMORY = ["cure-smote", "ans", "rbu", "condensed-nn"]
OURS_ALONE = ["gaussian-smote", "safe-level-smote", "nan-smote", "enan-smote", "enan-tomek"]


def cases():
    for name in SAMPLERS:
        yield _case(name, 1_000, 14, target=1)
    for columns in (14, 39):
        for name in TENFOLD:
            yield _case(name, 50_000, columns, target=10)
        for name in THREEFOLD:
            yield _case(name, 50_000, columns, target=3)
    for name, rows in SMALLER.items():
        yield _case(name, rows, 14, target=1 if name in MODEL_BOUND else 3)
    for name in [*QUICK, *OURS_ALONE, *LINEAR_MEMORY]:
        yield _case(name, 50_000, 14, target=1, alone=name == "condensed-nn")
    yield _case("smote-ipf", 10_000, 14)
    for rows in (100_000, 1_000_000):
        yield _case("smote-enn", rows, 14, alone=True)
    for name in ("smote-enn", "tomek"):
        yield _case(name, 20_000, 14, kind="mixed")
        yield _case(name, 20_000, 14, kind="discrete")
        yield _case(name, 10_000, 14, classes=6)


def _case(name, rows, columns, *, kind="continuous", classes=2, target=None, alone=False):
    kind = {"smote-nc": "mixed", "smote-n": "discrete"}.get(name, kind)
    X, y = simulated(rows, columns, kind, classes)
    params = {
        "smote-nc": {"categorical_features": list(range(2, columns, 3))},
        # With its default, the peer finds no cluster in these tables, and raises an error.
        "kmeans-smote": {"cluster_balance_threshold": 0.1},
    }.get(name, {})
    ours = SAMPLERS[name](**params)
    if "random_state" in ours.get_params():
        ours.set_params(random_state=0)
    peers = {}
    # Its threads cost more than they save on small tables, and save a little on large ones.
    for n_jobs in [] if alone else [1, -1] if rows <= 2_000 else [-1]:
        if (peer := _peer(ours, n_jobs)) is not None:
            peers[f"imbalanced-learn: n_jobs={n_jobs}"] = partial(_resample, peer, X, y)
    return Case(
        job=name,
        data=f"{rows:,} x {columns}, {kind}" + (f", {classes} classes" if classes > 2 else ""),
        ours=partial(_resample, ours, X, y),
        peers=peers,
        targets={"imbalanced-learn": target} if peers and target else {},
        remark=_rows_out,
    )


def _peer(ours, n_jobs):
    """Return imbalanced-learn's sampler of the same name and settings, if it has one."""
    name = type(ours).__name__
    modules = [m for m in (over_sampling, under_sampling, combine) if hasattr(m, name)]
    if not modules:
        return None
    peer = getattr(modules[0], name)(*([None] if name == "SMOTENC" else []))
    shared = peer.get_params().keys() & ours.get_params().keys()
    settings = {key: getattr(ours, key) for key in shared}
    if "n_jobs" in shared:
        settings["n_jobs"] = n_jobs
    elif n_jobs != 1 and name != "SMOTEN":
        # Its oversamplers take threads only through a search object, which counts the row itself.
        for key in shared & {"k_neighbors", "m_neighbors", "n_neighbors"}:
            settings[key] = NearestNeighbors(n_neighbors=settings[key] + 1, n_jobs=n_jobs)
    return peer.set_params(**settings)


def _resample(sampler, X, y):
    with warnings.catch_warnings(action="ignore"):
        return len(sampler.fit_resample(X, y)[1])


def _rows_out(results):
    return "rows out: " + ", ".join(f"{name} {rows:,}" for name, rows in results.items())
