"""Yang et al. 2022: twelve samplers by six tree classifiers."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from evenfold import simulate, stats
from evenfold.ensemble import AdaBoostM1Classifier, BaggedClassifier
from evenfold.papers import paper
from evenfold.papers.estimators import SMOTEENNForestClassifier
from evenfold.papers.protocols import Cell, Experiment, Protocol, class_counts
from evenfold.report.canvas import picture, short
from evenfold.report.formats import number
from evenfold.report.page import Block, Picture, Section, Table, Text
from evenfold.study.candidates import catalogue
from evenfold.study.candidates.recipe import NO_SAMPLER, Learner, Part, Recipe, View
from evenfold.study.fit.fitting import Rows, TrainingSet
from evenfold.trees import RandomTreeClassifier

RECIPE = SMOTEENNForestClassifier(scale=False).recipe()
METRICS = ("weighted_precision", "sensitivity", "specificity", "weighted_f1", "mcc", "auroc")
_SCALED_BY_DEFINITION = ("gaussian-smote", "cure-smote", "rbu")


def _as_published(name: str) -> Part:
    part = catalogue.sampler(name)
    if name not in _SCALED_BY_DEFINITION and "scale" in part.estimator.get_params():
        part.estimator.set_params(scale=False)
    return part


SAMPLERS = (
    NO_SAMPLER,
    *map(_as_published, ("smote", "borderline-smote", "adasyn", "gaussian-smote", "kmeans-smote")),
    *map(_as_published, ("cure-smote", "enn", "tomek", "instance-hardness", "rbu", "smote-tomek")),
    RECIPE.sampler,
)
TREES = (
    replace(catalogue.model("c45"), name="C4.5"),
    replace(catalogue.model("random-tree"), name="RandomTree"),
    replace(catalogue.model("rep-tree"), name="REPTree"),
)
ENSEMBLES = (
    RECIPE.learner,
    # Without resampling, the first unpruned tree makes no error, and boosting stops there.
    Learner(
        "AdaBoost",
        "",
        lambda _: AdaBoostM1Classifier(RandomTreeClassifier(), resample=True),
        View.CODES,
    ),
    Learner("Bagging", "", lambda _: BaggedClassifier(RandomTreeClassifier()), View.CODES),
)

Grid = dict[str, dict[str, Cell]]  # By classifier, and then by sampler.


def _grids(experiment: Experiment) -> list[Section]:
    learners = (*TREES, *ENSEMBLES)
    recipes = [[Recipe(sampler, learner) for learner in learners] for sampler in SAMPLERS]
    flat = [recipe for row in recipes for recipe in row]
    cells = {
        "Published protocol": [
            c for row in recipes for c in experiment.published("The paper's grid", row)
        ],
        "In-fold": experiment.in_fold("The grid inside the folds", flat),
    }
    grids: dict[str, Grid] = {protocol: {} for protocol in cells}
    for protocol, found in cells.items():
        for recipe, cell in zip(flat, found, strict=True):
            grids[protocol].setdefault(recipe.learner.name, {})[recipe.sampler.name] = cell
    # The published protocol tests every resampled row, so its confusion matrices count them.
    by_sampler = grids["Published protocol"][TREES[0].name]
    counts = [
        (name, np.nan_to_num(c.confusion).sum(axis=1).astype(int)) for name, c in by_sampler.items()
    ]
    table = class_counts(counts, experiment.cohort.names)
    caption = "Rows in each class after resampling the whole table."
    return [
        Section("Class counts", [Table(table, caption), paper.fallback_notes(by_sampler)]),
        Section("Samplers by classifiers", [_both_protocols(grids, one.name) for one in learners]),
        Section("Wilcoxon and Friedman tests", _tests(grids)),
        Section("Before and after sampling", _scatters(experiment)),
    ]


def _both_protocols(grids: dict[str, Grid], learner: str) -> Table:
    published, in_fold = (paper.score_table(g[learner], METRICS, learner) for g in grids.values())
    table = published + " / " + in_fold
    table[learner] = published[learner]
    caption = f"{learner}: the published protocol (optimistic) / resampling inside the folds."
    return Table(table, caption, marked=[len(SAMPLERS) - 1])


def _tests(grids: dict[str, Grid]) -> list[Block]:
    caution = (
        "As in the paper, these tests take the six metrics as six independent trials. They are "
        "not: all come from the same predictions, so the p-values are too small. A fair test has "
        "one score from each of many tables (evenfold.stats)."
    )
    blocks: list[Block] = [Text(caution, "caution")]
    for protocol, grid in grids.items():
        wilcoxon = pd.DataFrame({"smote-enn against": [part.name for part in SAMPLERS[1:-1]]})
        friedman = []
        for learner in ENSEMBLES:
            scores = _sampler_scores(grid[learner.name])
            tests = stats.wilcoxon_holm(scores, "smote-enn")
            wilcoxon[f"{learner.name}: R+, R-"] = list(
                map("{:g}, {:g}".format, tests["r_plus"], tests["r_minus"])
            )
            wilcoxon[f"{learner.name}: p"] = tests["pvalue"].map(number)
            found, rank = stats.friedman(scores), stats.mean_ranks(scores)["smote-enn"]
            figures = rank, found.chi_square, found.f, found.critical_f
            friedman.append([learner.name, *(number(x, 2) for x in figures), f"{found.pvalue:.2g}"])
        header = [
            "Ensemble",
            "Mean rank of smote-enn",
            "Chi-square",
            "Iman-Davenport F",
            "5% limit",
            "p",
        ]
        forest = _sampler_scores(grid[RECIPE.learner.name])
        blocks += [
            Table(wilcoxon, f"{protocol}: Wilcoxon's test, with exact two-sided p-values."),
            Table(pd.DataFrame(friedman, columns=header), f"{protocol}: Friedman's test."),
            picture(
                f"{protocol}: the samplers' mean ranks with the forest. Bars join those that "
                "cannot be told apart.",
                [("", partial(_diagram, forest))],
                height=2.8,
                wide=True,
            ),
        ]
    return blocks


def _diagram(scores: pd.DataFrame, axes: Axes) -> None:
    stats.critical_difference_diagram(scores, ax=axes)


def _sampler_scores(cells: dict[str, Cell]) -> pd.DataFrame:
    """Return a row for each metric and a column for each sampler. One that failed comes last."""
    scores = pd.DataFrame({name: cell.scores for name, cell in cells.items()})
    return scores.loc[list(METRICS)].drop(columns=NO_SAMPLER.name).fillna(-1)


def _scatters(experiment: Experiment) -> list[Block]:
    cohort = experiment.cohort
    y = np.repeat([0, 1], [300, 40])
    toy = np.random.default_rng(0).standard_normal((len(y), 2)) + 1.6 * y[:, None]
    columns = paper.two_best_columns(cohort)
    first, second = (short(cohort.schema.names[column], 24) for column in columns)
    return [
        _four_panels(
            "What the samplers do, on simulated points.",
            Rows(toy, np.zeros(2, dtype=bool), y, 2),
            [0, 1],
            ["Majority", "Minority"],
            ("", ""),
        ),
        _four_panels(
            f"The same on this table (up to {paper.MOST_POINTS} rows of each). ENN deletes the "
            "rows that are hard to classify, which is why testing on its output flatters a model.",
            cohort.rows,
            columns,
            cohort.names,
            (first, second),
        ),
    ]


def _four_panels(
    caption: str, rows: Rows, columns: list[int], names: list[str], labels: tuple[str, str]
) -> Picture:
    panels = []
    for sampler in SAMPLERS:
        if sampler.name in ("none", "smote", "enn", "smote-enn"):
            after = TrainingSet(rows, (), sampler, (0,)).resampled
            shown = paper.sample_rows(after.y)
            points, group = after.values[shown][:, columns], after.y[shown]
            panels.append(
                (sampler.name, partial(paper.scatter, points=points, group=group, names=names))
            )
    return picture(caption, panels, labels=labels)


PAPER = paper.Paper(
    title="SMOTE-ENN with a random forest",
    citation=(
        "Yang, Wang, Sun, Zhai, Song and Wang (2022), BMC Medical Informatics and Decision Making "
        "22:344, doi:10.1186/s12911-022-02075-2."
    ),
    protocol=(
        "The paper resamples the whole table and then cross-validates in ten folds. Its test rows "
        "thus include synthetic relatives of training rows, and ENN has already deleted the hard "
        "cases."
    ),
    recipe=RECIPE,
    design=Protocol(folds=10, tested_folds=10, resamples_first=True),
    metrics=METRICS,
    published={
        "missed abortion, private": {"sensitivity": 0.939, "mcc": 0.956},
        "Pima diabetes": {"sensitivity": 0.970, "mcc": 0.900},
    },
    simulate=simulate.missed_abortion,
    grids=_grids,
)
