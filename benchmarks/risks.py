"""The study's risks, judged from outside: the whole study is refitted on each of five folds.

Run with `python -m benchmarks.risks [TABLE ...]`. The score is log loss relative to predicting the
prevalence, with risks clipped at 0.001. The reference is a plain mean of three scikit-learn and
XGBoost models, on the same folds.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

import evenfold
from benchmarks.inputs import public_frame

TABLES = (
    *("pima", "heart_failure", "haberman", "hepatitis", "birthwt", "cervical_cancer", "indo_rct"),
    *("framingham_stroke", "nhanes_diabetes", "thyroid_sick"),
)


def reference():
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    members = {
        "logistic": LogisticRegressionCV(scoring="neg_log_loss", max_iter=500),
        "forest": RandomForestClassifier(min_samples_leaf=5, random_state=0, n_jobs=-1),
        "xgboost": XGBClassifier(n_estimators=150, max_depth=3, learning_rate=0.04),
    }
    return make_pipeline(
        make_column_transformer(
            (numbers, make_column_selector(dtype_include="number")), remainder=levels
        ),
        VotingClassifier(list(members.items()), voting="soft"),
    )


def outer_folds(y):
    return list(StratifiedKFold(5, shuffle=True, random_state=0).split(y, y))


def relative_log_loss(y, risks):
    null = np.log(np.bincount(y)[y] / len(y)).mean()
    return np.log(risks[np.arange(len(y)), y].clip(0.001, 0.999)).mean() / null


def judge(name, **options):
    frame, entry = public_frame(name)
    X, y = frame.drop(columns=entry["target"]), pd.factorize(frame[entry["target"]], sort=True)[0]
    ours, theirs = np.empty((2, len(y), y.max() + 1))
    chosen = []
    for train, test in outer_folds(y):
        study = evenfold.run_study(frame.iloc[train], entry["target"], **options)
        chosen.append(study.chosen)
        ours[test] = study.model.predict_proba(X.iloc[test])
        with warnings.catch_warnings(action="ignore"):
            theirs[test] = reference().fit(X.iloc[train], y[train]).predict_proba(X.iloc[test])
    return {
        "evenfold": relative_log_loss(y, ours),
        "reference": relative_log_loss(y, theirs),
        "chosen": pd.Series(chosen).value_counts().to_dict(),
    }


if __name__ == "__main__":
    rows = {}
    for table in sys.argv[1:] or TABLES:
        rows[table] = judge(table)
        print(table, "{evenfold:.3f} {reference:.3f} {chosen}".format(**rows[table]), flush=True)
    print(pd.DataFrame(rows).T[["evenfold", "reference"]].mean().to_string())
