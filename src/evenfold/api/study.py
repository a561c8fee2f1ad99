"""`run_study` and `check_table`."""

import inspect
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from evenfold._core.files import PathLike, is_path
from evenfold._core.labels import Label
from evenfold._core.threads import count_threads, own_warning_filters, serial_blas, thread_budget
from evenfold._core.typing import Prevalence, TableLike
from evenfold.api.check import examine
from evenfold.api.inputs import StudyInputs, files_among
from evenfold.api.study_result import StudyResult
from evenfold.errors import Notice
from evenfold.study.fit.executors import Executor, Progress
from evenfold.study.options import Parts
from evenfold.study.plan import write_plan
from evenfold.study.run import conduct


def run_study(
    table: TableLike | PathLike,
    target: str | None = None,
    *,
    positive: Label | None = None,
    classes: Sequence[Label] = (),
    ordered: Sequence[Label] = (),
    time: str | Sequence[str] = (),
    entry: str | None = None,
    time_unit: str | None = None,
    origin: str | None = None,
    horizon: float | str | Sequence[float | str] = (),
    censored: Label | Sequence[Label] = (),
    patient: str | None = None,
    cluster: str | None = None,
    site: str | None = None,
    period: str | None = None,
    from_: Any = None,
    predictors: Sequence[str] = (),
    baseline: Sequence[str] = (),
    score: str | None = None,
    weights: str | None = None,
    prevalence: Prevalence = (),
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    categorical: Sequence[str] = (),
    missing: Sequence[str | float] = (),
    not_missing: Sequence[str | float] = (),
    informative_missing: Sequence[str] = (),
    real_rows: bool = False,
    dictionary: PathLike | Mapping[str, Any] | None = None,
    samplers: Parts | None = None,
    models: Parts | None = None,
    max_predictors: int | None = None,
    require: Sequence[str] = (),
    curves: Sequence[str] = (),
    pairs: Sequence[str] = (),
    r2: float | None = None,
    auroc: float | None = None,
    select: Parts | None = None,
    papers: Sequence[str] | None = None,
    metric: str = "log_loss",
    threshold: float | None = None,
    sensitivity: float | None = None,
    subgroup: Sequence[str] = (),
    small_counts: bool = False,
    folds: int | Sequence[Any] = 5,
    repeats: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    checkpoint: PathLike | None = None,
    plan: PathLike | None = None,
    file_options: Mapping[str, Any] | None = None,
    progress: Progress | None = None,
) -> StudyResult:
    """Compare ways of predicting a column, and return a validated, calibrated model and its report.

    The keywords are the options of `evenfold study`, and `evenfold.Options` describes each.

    Parameters
    ----------
    table : path, or pandas or polars DataFrame
        A row for each patient or visit, with columns of any type. Missing values are fine.
    target : str
        The outcome column.
    plan : path, optional
        A `plan.toml`, which gives every option that is left at its default, the target included.
    file_options : dict, optional
        How to read a table that is given as a path: keywords of `read_table`, such as
        `{"sheet": 2}`. They override those in the plan's [file].
    progress : callable, optional
        Called with the name of a stage, the work done and the work in all.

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
    given = StudyInputs.of(table, locals())
    # One BLAS thread throughout: its sums come out differently on two, and the files must not.
    with thread_budget(count_threads(jobs)), serial_blas, own_warning_filters:
        study = conduct(given.read(), given.options, Executor(scheduler, checkpoint, progress))
    cohort = study.evaluation.results.cohort
    patients = None if cohort.patients is None else cohort.patients.set_axis(cohort.row)
    record = study.record
    if is_path(table):
        record = replace(
            record, plan=write_plan(given.options, cohort.statement, given.file_options)
        )
    return StudyResult(record, study.model, patients, inputs=files_among(table, dictionary, plan))


def check_table(
    table: TableLike | PathLike,
    target: str | None = None,
    *,
    write_dictionary: PathLike | None = None,
    force: bool = False,
    **options: Any,
) -> tuple[Notice, ...]:
    """Return what a study would find in a table before fitting, with the options of `run_study`.

    A finding whose `stops` is true would end the study. A name that does not exist is an error,
    as it is there.

    Parameters
    ----------
    write_dictionary : path, optional
        A .csv or .xlsx file in which to write what each column was taken to mean, and why. Edit it,
        and pass it as `dictionary`. It can be written before the outcome is named.
    force : bool, default=False
        Whether that may replace a file.
    """
    arguments = _STUDY_SIGNATURE.bind(table, target, **options).arguments
    found = examine(table, arguments, write_dictionary, force=force)
    for line in found.question:
        logging.getLogger("evenfold").info(line)
    return found.findings


# So that `help` lists the keywords, and a misspelt one is refused.
_STUDY_SIGNATURE = inspect.signature(run_study)
check_table.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [
        *_STUDY_SIGNATURE.parameters.values(),
        *list(inspect.signature(check_table).parameters.values())[2:-1],
    ],
    return_annotation=tuple[Notice, ...],
)
