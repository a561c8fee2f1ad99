import json

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import clinic, shared_file

from evenfold import FallbackWarning, read_table, reproduce
from evenfold.outcomes import Outcome
from evenfold.papers import FHRKNNClassifier, GoutClassifier, SMOTEENNForestClassifier, protocols

ESTIMATORS = [SMOTEENNForestClassifier(n_estimators=15), FHRKNNClassifier(), GoutClassifier(1)]


@pytest.mark.filterwarnings("ignore::evenfold.errors.EvenfoldWarning")
@parametrize_with_checks(ESTIMATORS)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_each_recipe_learns_from_text_and_gaps(estimator):
    frame = clinic(400)
    X, y = frame.drop(columns="outcome"), frame["outcome"]
    assert cross_val_score(estimator, X, y, scoring="roc_auc", cv=3).mean() > 0.62


def test_a_warning_names_the_users_class():
    frame = clinic(60)
    frame.loc[0, "outcome"] = "rare"
    with pytest.warns(FallbackWarning, match="Class 'rare' has only one row"):
        SMOTEENNForestClassifier(n_estimators=2).fit(
            frame.drop(columns="outcome"), frame["outcome"]
        )


def test_a_recipe_can_be_tuned():
    frame = clinic(400)
    search = GridSearchCV(
        FHRKNNClassifier(random_state=0), {"n_neighbors": [1, 25]}, scoring="roc_auc"
    )
    assert search.fit(frame.drop(columns="outcome"), frame["outcome"]).best_params_ == {
        "n_neighbors": 25
    }


def test_the_papers_printed_row_follows_from_its_confusion_matrix():
    y = np.repeat([1, 1, 0], [47, 2, 114])
    found = protocols.score(
        Outcome.numbered(y, 2), np.eye(2)[np.repeat([1, 0, 0], [47, 2, 114])]
    ).scores
    printed = {
        "weighted_precision": 98.8,
        "sensitivity": 95.9,
        "specificity": 100,
        "weighted_f1": 98.8,
        "mcc": 97.1,
        "auroc": 98.0,
    }
    assert {name: round(100 * found[name], 1) for name in printed} == printed


def test_pima_under_the_published_protocol_and_inside_the_folds():
    frame = read_table(shared_file("tables/pima.csv")[0])
    found = reproduce("smote-enn", frame, "Outcome", grids=False).protocols
    assert found["published"]["mcc"] == pytest.approx(0.90, abs=0.03)
    assert found["in_fold"]["mcc"] == pytest.approx(0.49, abs=0.03)
    assert found["published_shuffled"]["auroc"] > 0.85
    assert found["in_fold_shuffled"]["auroc"] == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    ("paper", "phrases"),
    [
        ("smote-enn", ["Iman-Davenport", "R+, R-", "kmeans-smote", "REPTree", "Simulated cohort"]),
        ("fhr-knn", ["Error against k", "stochastic-boosting", "Pearson ranking"]),
        ("gout", ["t-SNE", "Mean of TPR and TNR", "ROC AUC", "Resampled and bagged"]),
    ],
)
def test_each_whole_experiment_runs(paper, phrases, tmp_path):
    frame = clinic(48, classes=2)
    frame.loc[:1, "outcome"] = "rare"
    data = {} if paper == "smote-enn" else {"table": frame, "target": "outcome", "classes": "rare"}
    reproduce(paper, **data).save(tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text("utf-8"))
    assert list(summary["protocols"]) == [
        "published",
        "in_fold",
        "published_shuffled",
        "in_fold_shuffled",
    ]
    assert summary["simulated"] == (not data)
    report = (tmp_path / "report.html").read_text("utf-8")
    assert [
        phrase for phrase in [*phrases, "As published", "leakage"] if phrase not in report
    ] == []
    assert "n/a" not in report


@pytest.mark.parametrize(
    ("name", "figure"), [("smote-enn", "this table"), ("fhr-knn", "resampled")]
)
def test_no_figure_draws_a_patients_own_values(name, figure):
    rng = np.random.default_rng(0)
    y = (np.arange(150) % 4 == 0) * 1
    frame = pd.DataFrame({"a": rng.normal(y), "b": rng.normal(y), "y": y})
    drawn = reproduce(name, frame, "y").figures[figure].data
    assert drawn["series"].value_counts().min() >= 4
    assert set(drawn["x"]).isdisjoint([*frame["a"], *frame["b"]])
