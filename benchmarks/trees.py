"""Trees, ensembles and selectors beside scikit-learn, scikit-learn-intelex and imbalanced-learn."""

import warnings
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
from imblearn import ensemble as imbalanced
from sklearn import ensemble, feature_selection
from sklearn.base import clone
from sklearn.inspection import permutation_importance
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

import evenfold.ensemble
from benchmarks.harness import Case
from benchmarks.inputs import manifest, public, simulated
from evenfold import selection, trees
from evenfold.errors import FallbackWarning

HELD_OUT = 5_000

# Rows, columns, kind, classes, trees, least leaf.
FORESTS = [
    (1_000, 8, "continuous", 2, 100, 1),
    (6_000, 39, "continuous", 4, 100, 1),
    (50_000, 14, "continuous", 2, 100, 1),
    (300, 5, "continuous", 2, 100, 1),
    (2_000, 300, "continuous", 2, 100, 1),
    (10_000, 30, "mixed", 6, 100, 1),
    (10_000, 14, "mixed", 2, 100, 5),
    (20_000, 20, "discrete", 2, 100, 1),
    (100_000, 14, "continuous", 2, 2, 1),
    (1_000_000, 14, "continuous", 2, 2, 1),
]
PUBLIC = ["pima", "thyroid_sick", "nhanes_diabetes", "mammography"]


def cases():
    warnings.simplefilter("ignore", FallbackWarning)
    for *shape, count, leaf in FORESTS:
        yield from _forests(*_simulated(*shape), count, leaf)
    for name in PUBLIC:
        if name in manifest():
            X, y = public(name)
            yield from _forests(name, train_test_split(X, y, stratify=y, random_state=0), 100, 1)
    for rows, columns in (1_000, 8), (10_000, 14):
        data, split = _simulated(rows, columns)
        for job, ours, peers in _classifiers():
            yield _fitting(f"{job} fit", data, split, ours, peers)
        yield from _selectors(data, split[0], split[2])


def _simulated(rows, columns, kind="continuous", classes=2):
    X, y = simulated(rows + HELD_OUT, columns, kind, classes)
    name = f"simulated {rows:,} x {columns}, {kind}, {classes} classes"
    return name, (X[:rows], X[rows:], y[:rows], y[rows:])


def _forests(data, split, count, leaf):
    settings = {"n_estimators": count, "min_samples_leaf": leaf, "n_jobs": -1, "random_state": 0}
    ours = trees.RandomForestClassifier(**settings)
    peers = {"scikit-learn": ensemble.RandomForestClassifier(**settings)}
    if find_spec("sklearnex"):
        from sklearnex.ensemble import RandomForestClassifier

        peers["intelex"] = RandomForestClassifier(**settings)
    data += f", {count} trees" + (f", leaves of {leaf}" if leaf > 1 else "")
    yield _fitting("forest fit", data, split, ours, peers, {"scikit-learn": 6, "intelex": 1})
    if count < 100:
        return
    X, held_out, y, _ = split
    calls = {}
    for name, model in {"evenfold": ours, **peers}.items():
        # Fitted on first use, unless the case before was run.
        calls[name] = partial(_predict, model, X, y, held_out)
    yield Case("forest predict", data, calls.pop("evenfold"), calls, {"scikit-learn": 1})


def _predict(model, X, y, held_out):
    if not hasattr(model, "classes_"):
        model.fit(X, y)
    return model.predict_proba(held_out)


def _fitting(job, data, split, ours, peers, targets=None):
    X, held_out, y, truth = split

    def auroc(model):
        risks = model.predict_proba(held_out)
        return np.mean(
            [roc_auc_score(truth == c, risks[:, i]) for i, c in enumerate(model.classes_)]
        )

    def remark(models):
        return "AUROC " + ", ".join(f"{name} {auroc(model):.3f}" for name, model in models.items())

    calls = {name: partial(model.fit, X, y) for name, model in peers.items()}
    return Case(job, data, partial(ours.fit, X, y), calls, targets or {}, remark)


def _classifiers():
    """Pair each classifier with its nearest peer; CART stands in for C4.5 and REPTree."""
    tree = partial(DecisionTreeClassifier, criterion="entropy")
    random_tree, our_random_tree = tree(max_features=4), trees.RandomTreeClassifier(max_features=4)
    small_tree, ours = tree(max_depth=3), evenfold.ensemble
    pairs = [
        ("C4.5", trees.C45Classifier(), tree(min_samples_leaf=2)),
        ("REPTree", trees.REPTreeClassifier(), tree(min_samples_leaf=2)),
        ("RandomTree", our_random_tree, random_tree),
        ("stump", trees.DecisionStumpClassifier(), tree(max_depth=1)),
        (
            "bagging",
            ours.BaggedClassifier(our_random_tree),
            ensemble.BaggingClassifier(random_tree),
        ),
        (
            "AdaBoost",
            ours.AdaBoostM1Classifier(trees.RandomTreeClassifier(max_features=None, max_depth=3)),
            ensemble.AdaBoostClassifier(small_tree, n_estimators=10),
        ),
    ]
    for job, name in {
        "balanced bagging": "BalancedBaggingClassifier",
        "balanced forest": "BalancedRandomForestClassifier",
        "EasyEnsemble": "EasyEnsembleClassifier",
        "RUSBoost": "RUSBoostClassifier",
    }.items():
        pairs.append((job, getattr(ours, name)(), getattr(imbalanced, name)()))
    for job, model, peer in pairs:
        library = "imbalanced-learn" if "imblearn" in type(peer).__module__ else "scikit-learn"
        peer = clone(peer).set_params(random_state=0)
        peers = {library: peer}
        if "n_jobs" in peer.get_params():
            peers[f"{library}: every core"] = clone(peer).set_params(n_jobs=-1)
        yield job, clone(model).set_params(random_state=0), peers


def _selectors(data, X, y):
    forest = ensemble.RandomForestClassifier(20, n_jobs=-1, random_state=0)
    by_forest = partial(selection.ForestImportanceSelector, n_estimators=20, random_state=0)
    frame = pd.DataFrame(X)
    for job, ours, library, peer in [
        ("Pearson", selection.PearsonSelector(), "pandas", lambda: frame.assign(y=y).corr()),
        (
            "variance",
            selection.VarianceSelector(),
            "scikit-learn",
            lambda: feature_selection.VarianceThreshold().fit(X),
        ),
        ("missing share", selection.MissingShareSelector(), "pandas", lambda: frame.isna().mean()),
        (
            "Gini importance",
            by_forest(),
            "scikit-learn",
            lambda: feature_selection.SelectFromModel(forest).fit(X, y).get_support(),
        ),
        (
            "permutation importance",
            by_forest(importance="permutation"),
            "scikit-learn",
            lambda: permutation_importance(forest.fit(X, y), X, y, n_repeats=1, random_state=0),
        ),
    ]:
        yield Case(f"select by {job}", data, partial(ours.fit, X, y), {library: peer})
