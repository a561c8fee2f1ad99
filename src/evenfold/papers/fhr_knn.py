"""Sukamto et al. 2023: Pearson selection, hybrid random resampling and KNN."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.linear_model import LogisticRegression

from evenfold import simulate
from evenfold.learners import KNNClassifier
from evenfold.papers import paper
from evenfold.papers.estimators import FHRKNNClassifier
from evenfold.papers.protocols import Experiment, Protocol, class_counts, stages_of
from evenfold.report.canvas import COLOURS, LINES, MARKERS, picture, short
from evenfold.report.formats import number
from evenfold.report.page import Block, Section, Table
from evenfold.study.candidates import catalogue
from evenfold.study.candidates.recipe import NO_SAMPLER, Learner, Recipe, View
from evenfold.study.fit.fitting import TrainingSet

RECIPE = FHRKNNClassifier(scale=False).recipe()
METRICS = ("accuracy", "precision", "sensitivity", "f1", "mcc", "auroc")

_THRESHOLDS = (0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
_NEIGHBORS = range(1, 16)
_SAMPLERS = ("none", "ros", "rus", "near-miss-1", "borderline-smote", "smote", "ros-rus")
_CLASSIFIERS = (
    *map(catalogue.model, ("cart", "deep-forest", "gradient-boosting", "linear-svm", "adaboost")),
    Learner("logistic", "", catalogue.plain(LogisticRegression)),
    Learner("knn-5", "", catalogue.plain(KNNClassifier, n_neighbors=5), View.UNSCALED),
    catalogue.model("svm"),
)
_ENSEMBLES = ("bagged-cart", "deep-forest", "adaboost", "stochastic-boosting")
_PRINTED = {  # Accuracy, precision and recall on the paper's own table.
    "ros": "0.61, 0.67, 0.61",
    "rus": "0.67, 0.72, 0.67",
    "borderline-smote": "0.96, 0.58, 0.58",
    "smote": "0.96, 0.56, 0.58",
    "ros-rus": "0.99, 0.95, 0.95",
    "bagged-cart": "0.99, 0.92, 0.92",
    "deep-forest": "0.99, 0.75, 0.83",
    "adaboost": "0.95, 0.49, 0.50",
    "stochastic-boosting": "0.973, 0.603, 0.991",
}


def _grids(experiment: Experiment) -> list[Section]:
    samplers = {n: replace(RECIPE, sampler=catalogue.sampler(n)) for n in _SAMPLERS}
    ensembles = {n: replace(RECIPE.unsampled, learner=catalogue.model(n)) for n in _ENSEMBLES}
    ranking = paper.bar_chart(
        "The Pearson ranking on the whole table: each column's strongest correlation with a class.",
        "Absolute correlation",
        paper.correlations(experiment.cohort),
    )
    return [
        Section("Features and neighbours", [ranking, *_error_against_k(experiment)]),
        Section("Thresholds by classifiers", _thresholds(experiment)),
        Section("Samplers", _compared(experiment, "Sampler, with KNN", samplers)),
        Section("Ensembles", _compared(experiment, "Ensemble, with no sampler", ensembles)),
        Section("Class counts", _counts(experiment, samplers)),
    ]


def _lines(axes: Axes, table: pd.DataFrame) -> None:
    for k, (name, values) in enumerate(table.items()):
        style = MARKERS[k] + LINES[k % len(LINES)]
        axes.plot(values.index, values, style, color=COLOURS[k], markersize=3, label=name)


def _error_against_k(experiment: Experiment) -> list[Block]:
    recipes = [FHRKNNClassifier(n_neighbors=k, scale=False).recipe() for k in _NEIGHBORS]
    rows, training = experiment.cohort.rows, experiment.on_whole_table(RECIPE)
    fitted = (training.fit(recipe.learner)(rows.values).argmax(axis=1) for recipe in recipes)
    errors = {"Training": [np.mean(predicted != rows.y) for predicted in fitted]}
    for name, protocol in (
        ("Published protocol", experiment.published),
        ("In-fold", experiment.in_fold),
    ):
        errors[name] = [
            1 - cell.scores["accuracy"] for cell in protocol("Error against k", recipes)
        ]
    caption = "Error against k: on the training patients, and on test rows under each protocol."
    panel = partial(_lines, table=pd.DataFrame(errors, index=_NEIGHBORS))
    return [picture(caption, [("", panel)], labels=("Neighbours, k", "Error rate"))]


def _thresholds(experiment: Experiment) -> list[Block]:
    recipes = [
        Recipe(NO_SAMPLER, learner, FHRKNNClassifier(threshold).recipe().select)
        for threshold in _THRESHOLDS
        for learner in _CLASSIFIERS
    ]
    found = [cell.scores["accuracy"] for cell in experiment.in_fold("Thresholds", recipes)]
    names = [learner.name for learner in _CLASSIFIERS]
    accuracy = pd.DataFrame(np.reshape(found, (-1, len(names))), _THRESHOLDS, names)
    commonest = np.bincount(experiment.cohort.y).max() / len(experiment.cohort.y)
    caption = (
        "Accuracy with no resampling, as columns that correlate above each threshold are dropped "
        f"inside the folds. Always answering the commonest class scores {number(commonest)}. "
        "Published, on the paper's own table: 0.90 to 0.99."
    )
    return [
        Table(accuracy.T.map(number).reset_index(names="Classifier"), caption),
        picture(
            "The same accuracies, drawn.",
            [("", partial(_lines, table=accuracy))],
            labels=("Correlation threshold", "Accuracy"),
            wide=True,
        ),
    ]


def _compared(experiment: Experiment, heading: str, recipes: dict[str, Recipe]) -> list[Block]:
    shown = METRICS[:3]
    in_fold = dict(zip(recipes, experiment.in_fold(heading, list(recipes.values())), strict=True))
    table = pd.DataFrame({heading: list(recipes)})
    table["Published (private table)"] = [_PRINTED.get(name, "") for name in recipes]
    protocols = {"In-fold": in_fold}
    if any(recipe.sampler != NO_SAMPLER for recipe in recipes.values()):
        published = {name: experiment.published(heading, [r])[0] for name, r in recipes.items()}
        protocols = {"Published protocol": published, **protocols}
    for protocol, cells in protocols.items():
        table[protocol] = [", ".join(number(c.scores[m], 2) for m in shown) for c in cells.values()]
    table["In-fold MCC"] = [number(cell.scores["mcc"], 2) for cell in in_fold.values()]
    return [Table(table, "Accuracy, precision and recall."), paper.fallback_notes(in_fold)]


def _counts(experiment: Experiment, samplers: dict[str, Recipe]) -> list[Block]:
    cohort = experiment.cohort
    after = {name: experiment.on_whole_table(recipe) for name, recipe in samplers.items()}
    stages = [
        (f"ros-rus: {stage}", counts) for stage, counts in stages_of(after.pop("ros-rus"))[1:]
    ]
    counts = [(name, np.bincount(training.resampled.y)) for name, training in after.items()]

    training = TrainingSet(cohort.rows, (), RECIPE.sampler, (experiment.seed,))
    columns, shown = paper.two_best_columns(cohort), paper.sample_rows(training.resampled.y)
    points = training.resampled.values[shown][:, columns]
    added = training.sampler.provenance_.synthetic[shown].astype(np.int64)
    first, second = (short(cohort.schema.names[column]) for column in columns)
    panel = partial(paper.scatter, points=points, group=added, names=["Original", "Added"])
    return [
        Table(class_counts(counts + stages, cohort.names), "Rows in each class after each stage."),
        picture(
            "A sample of the resampled table. Every added row is an exact copy of a real one, so "
            "under the published protocol most test rows have a twin among the training rows.",
            [("", panel)],
            labels=(first, second),
        ),
    ]


PAPER = paper.Paper(
    title="FHR-KNN",
    citation=(
        "Sukamto, Hadiyanto and Kurnianingsih (2023), Ingénierie des Systèmes d'Information "
        "28(2):483-490, doi:10.18280/isi.280225."
    ),
    protocol=(
        "The paper states no split, but its class counts imply that the whole table was resampled "
        "before testing, so that copies of one patient are on both sides. Here each of five "
        "stratified 80:20 splits is tested in turn."
    ),
    recipe=RECIPE,
    design=Protocol(folds=5, tested_folds=5, resamples_first=True),
    metrics=METRICS,
    published={"preeclampsia, private": {"accuracy": 0.99, "precision": 0.95, "sensitivity": 0.95}},
    simulate=simulate.preeclampsia,
    grids=_grids,
)
