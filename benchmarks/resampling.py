"""Which samplers help which classifiers on the public tables: `python -m benchmarks.resampling`.

Each cell is the median gain over no resampling, in points: in AUROC, and then in balanced accuracy
against the unsampled model with its threshold moved to the prevalence. A star marks p < 0.05 by
Wilcoxon's test, with Holm's correction over the column.
"""

import numpy as np
import pandas as pd

from benchmarks.inputs import manifest, public_frame
from evenfold import Options, stats
from evenfold.cohort.roles import make_cohort
from evenfold.metrics import Predictions, Scores
from evenfold.model import DecisionRule
from evenfold.papers import smote_enn
from evenfold.study.candidates import catalogue
from evenfold.study.candidates.recipe import NO_SAMPLER, Recipe
from evenfold.study.designs.folds import Folds
from evenfold.study.fit.executors import Executor
from evenfold.study.fit.runner import gather
from evenfold.study.fit.tasks import Data

SAMPLERS = [
    *(part.name for part in smote_enn.SAMPLERS),
    "enan-tomek",
    "ros-rus",
    "rus",
    "class-weight",
]
MODELS = ["logistic", "forest", "xgboost", "c45", "knn"]
MOST_ROWS = 2000


def scores(name):
    frame, entry = public_frame(name)
    frame = frame.sample(min(len(frame), MOST_ROWS), random_state=0)
    cohort = make_cohort(frame, Options(target=entry["target"], patient=entry["patient"]))
    y, classes = cohort.y, len(cohort.labels)
    folds = Folds.deal(y, cohort.unit, 5, 1, 0)
    recipes = [Recipe(catalogue.sampler(s), catalogue.model(m)) for s in SAMPLERS for m in MODELS]
    splits = list(folds.outer())
    for recipe, outcomes in (
        Executor().run("", Data(cohort.rows, folds, 0), recipes, splits).items()
    ):
        risks = gather(folds, outcomes, splits, classes)
        predicted = risks.argmax(axis=1)
        if recipe.sampler == NO_SAMPLER:
            for test in map(folds.rows, splits):
                predicted[test] = DecisionRule.balanced(y[~test], classes, cohort.positive)(
                    risks[test]
                )
        found = Scores(
            Predictions(y, risks, predicted, cohort.unit, folds.labels[0], cohort.positive)
        )
        for metric in ("auroc", "balanced_accuracy"):
            yield recipe.learner.name, metric, name, recipe.sampler.name, found[metric][0]


def gains(table):
    tests = stats.wilcoxon_holm(table, "none").set_index("second")
    medians = 100 * table.sub(table["none"], axis=0).median().drop("none")
    return medians.map("{:+z.1f}".format) + np.where(tests["holm"][medians.index] < 0.05, "\\*", "")


if __name__ == "__main__":
    rows = [row for name in manifest() for row in scores(name)]
    wide = pd.DataFrame(rows).set_index([0, 1, 2, 3])[4].unstack()[SAMPLERS]
    cells = {
        m: gains(wide.loc[m, "auroc"]) + " / " + gains(wide.loc[m, "balanced_accuracy"])
        for m in MODELS
    }
    print("| Sampler |", " | ".join(MODELS), "|\n|---|" + "--:|" * len(MODELS))
    for sampler, row in pd.DataFrame(cells).iterrows():
        print(f"| {sampler} |", " | ".join(row), "|")
    print(
        "Median AUROC with none:",
        *(f"{wide.loc[m, 'auroc']['none'].median():.3f}" for m in MODELS),
    )
