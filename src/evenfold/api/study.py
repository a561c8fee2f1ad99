"""`run_study` and `check_table`."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from evenfold._core.findings import Finding, stop_on
from evenfold._core.labels import find
from evenfold._core.threads import count_threads, serial_blas, thread_budget
from evenfold._core.typing import TableLike
from evenfold.api.result import Result, describe_estimate, describe_findings
from evenfold.cohort.roles import make_cohort
from evenfold.errors import EvenfoldWarning
from evenfold.metrics import Interval
from evenfold.model import Model, save_model
from evenfold.model.model import risk_table
from evenfold.study.assess.evaluation import Evaluation, evaluate
from evenfold.study.assess.verdict import Verdict, judge
from evenfold.study.candidates.lineup import line_up
from evenfold.study.fit.executors import Executor, Progress
from evenfold.study.fit.final import refit
from evenfold.study.fit.runner import compare
from evenfold.study.options import Options
from evenfold.tables import write_csv

_IMPORTANCE_CELLS = 3_000_000


@dataclass(frozen=True, repr=False)
class StudyResult(Result):
    """What a study found. `save` writes its five files, and a notebook shows its report.

    Attributes
    ----------
    model : Model
        The chosen candidate, refitted on all the rows.
    scores : pandas.DataFrame
        A row for each candidate, the best first.
    verdict : Verdict
        Whether resampling helped, as `text` and as a `table`.
    source : str
        A line on where the table came from, for the top of the report.
    """

    FILES: ClassVar = (*Result.FILES, "model.evenfold", "scores.csv", "predictions.csv")

    evaluation: Evaluation
    model: Model
    scores: pd.DataFrame
    verdict: Verdict
    importance: pd.Series
    source: str = ""

    def __repr__(self) -> str:
        auroc = "AUROC {:.3f} ({:.3f} to {:.3f})".format(*self.estimate["auroc"])
        return f"<Study of {self.model.target!r}: chose {self.chosen}, {auroc}>"

    @property
    def chosen(self) -> str:
        """The name of the chosen candidate."""
        return self.model.recipe

    @property
    def estimate(self) -> dict[str, Interval]:
        """Each score's value, low and high, corrected for the choice of the winner."""
        return self.evaluation.estimate

    @property
    def findings(self) -> tuple[Finding, ...]:
        """What was noticed about the table before fitting."""
        return self.evaluation.results.cohort.findings

    @property
    def predictions(self) -> pd.DataFrame:
        """The chosen candidate's out-of-fold risks."""
        return self.predictions_of(self.chosen)

    def predictions_of(self, candidate: str, repeat: int = 0) -> pd.DataFrame:
        """Return a candidate's out-of-fold risks in one repeat, for the rows with an outcome."""
        results = self.evaluation.results
        cohort, named = results.cohort, {r.name: c for r, c in results.candidates.items()}
        found = named[find(candidate, named, "candidate")]
        rows = np.arange(len(found.risks)).reshape(results.folds.repeats, -1)[repeat]
        out = risk_table(cohort.labels, found.risks[rows], found.predicted[rows])
        out.insert(0, "observed", np.array(cohort.names, dtype=object)[cohort.y])
        out.insert(0, "fold", results.folds.labels[repeat] + 1)
        out.insert(0, "row", cohort.position + 1)
        if cohort.patients is not None:
            out.insert(0, cohort.patient, cohort.patients.to_numpy(), allow_duplicates=True)
        return out

    @property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        results = self.evaluation.results
        cohort = results.cohort
        return {
            "version": version("evenfold"),
            "source": self.source,
            "target": cohort.target,
            "positive": cohort.names[cohort.positive],
            "patient": cohort.patient,
            "rows": len(cohort.y),
            "classes": cohort.counts,
            "features": cohort.schema.names,
            "folds": results.folds.count,
            "repeats": results.folds.repeats,
            "seed": int(results.options.seed),
            "metric": results.options.metric,
            "chosen": self.chosen,
            "threshold": self.model.threshold,
            "findings": describe_findings(self.findings),
            "estimate": describe_estimate(self.estimate),
            "resampling": {
                "verdict": self.verdict.text,
                "comparisons": self.verdict.table.to_dict("records"),
            },
            "importance": self.importance.to_dict(),
        }

    @cached_property
    def html(self) -> str:
        """The content of `report.html`."""
        from evenfold.report.study import study_page  # Matplotlib is slow to import.

        parts = self.evaluation, self.scores, self.verdict, self.model, self.importance
        return study_page(*parts, self.source)

    def _other_files(self) -> dict[str, Callable[[Path], object]]:
        files: dict[str, Callable[[Path], object]] = {
            "scores.csv": partial(write_csv, self.scores),
            "predictions.csv": partial(write_csv, self.predictions),
        }
        if self.evaluation.chosen.savable:
            return {**files, "model.evenfold": partial(save_model, self.model)}
        message = f"{self.chosen} cannot be saved as plain arrays, so there is no model.evenfold."
        warnings.warn(f"{message} It works in memory, as `result.model`.", EvenfoldWarning, 3)
        return files


def run_study(
    table: TableLike, target: str, *, progress: Progress | None = None, **options: Any
) -> StudyResult:
    """Compare ways of predicting a column, and return a validated, calibrated model and its report.

    Parameters
    ----------
    table : pandas or polars DataFrame
        A row for each patient or visit, with columns of any type. Gaps are fine.
    target : str
        The outcome column.
    progress : callable, optional
        Called with the name of a stage, the work done and the work in all.
    **options
        The options of `evenfold study`, such as `patient`, `drop`, `samplers`, `models` and
        `sensitivity`. `evenfold.Options` describes them all.

    Raises
    ------
    EvenfoldError
        If the table or an option needs mending, as when a column gives the outcome away.

    Examples
    --------
    >>> from evenfold.datasets import load_example
    >>> result = run_study(load_example(), "Recurrence", samplers="smote", models="logistic")
    >>> sorted(result.scores["candidate"])
    ['none + logistic', 'smote + logistic']
    """
    asked = Options(target=target, **options)
    executor = Executor(asked.scheduler, asked.checkpoint, progress)
    # One BLAS thread throughout: its sums come out differently on two, and the files must not.
    with thread_budget(count_threads(asked.jobs)), serial_blas:
        candidates = line_up(asked, len(table))
        executor.report("Checking the table", 0, 1)
        cohort = make_cohort(table, asked)
        stop_on(cohort.findings)
        results = compare(cohort, candidates, asked, executor)
        executor.report("Estimating", 0, 1)
        evaluation = evaluate(results)
        scores, verdict = evaluation.table(), judge(evaluation)
        executor.report("Refitting", 0, 1)
        model = refit(results, evaluation.chosen)
        importance = _importance(evaluation, model)
    return StudyResult(evaluation, model, scores, verdict, importance, cohort.simulated)


def check_table(table: TableLike, target: str, **options: Any) -> tuple[Finding, ...]:
    """Return what a study would find in a table before fitting, with the options of `run_study`.

    A finding whose `stops` is true would end the study.
    """
    return make_cohort(table, Options(target=target, **options)).findings


def _importance(evaluation: Evaluation, model: Model) -> pd.Series:
    cohort = evaluation.results.cohort
    columns = pd.Index(cohort.schema.names).get_indexer(model.schema.names)
    # A row's cost grows with the square of the columns.
    size = min(len(cohort.y), int(np.clip(_IMPORTANCE_CELLS / len(columns) ** 2, 3, 400)))
    rows = np.random.default_rng(0).choice(len(cohort.y), size, replace=False)
    importance = pd.Series(model.importance(cohort.values[rows][:, columns]), model.schema.names)
    return importance.sort_values(ascending=False, kind="stable")
