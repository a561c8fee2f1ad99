"""`evenfold study`, `demo` and `check`."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from evenfold._core.labels import unused
from evenfold.cli import arguments as arg
from evenfold.cli.outputs import reserve, resumable
from evenfold.cli.terminal import notice, say, show

if TYPE_CHECKING:
    import pandas as pd


def _names(text: str) -> Any:
    return Option(metavar="A,B", help=text)


@arg.reads_a_table
def study(
    table: arg.TableFile,
    *,
    target: arg.Target,
    out: arg.Folder,
    positive: arg.Positive = None,
    patient: arg.Patient = None,
    drop: arg.Drop = None,
    keep: arg.Keep = None,
    categorical: arg.Categorical = None,
    samplers: Annotated[
        arg.Names, _names("Compared with none. [default: class-weight,smote]")
    ] = None,
    models: Annotated[
        arg.Names, _names("See `evenfold methods`. [default: logistic,forest,xgboost and more]")
    ] = None,
    select: Annotated[arg.Names, _names("Feature selectors, run in turn inside the folds.")] = None,
    papers: Annotated[
        arg.Names, _names("Papers' recipes to add. [default: all, without --samplers or --models]")
    ] = None,
    metric: Annotated[
        str, Option(metavar="NAME", help="Choose by log_loss, auroc, brier, mcc, f1, ...")
    ] = "log_loss",
    threshold: Annotated[
        float | None,
        Option(
            metavar="P", help="Predict the positive class from this risk. [default: prevalence]"
        ),
    ] = None,
    sensitivity: Annotated[
        float | None, Option(metavar="S", help="Instead, set the threshold to find this share.")
    ] = None,
    subgroup: arg.Subgroup = None,
    folds: Annotated[int, Option(metavar="K", help="Folds of the cross-validation.")] = 5,
    repeats: Annotated[
        int | None, Option(metavar="R", help="Repeats of it. [default: 2 on a small table, else 1]")
    ] = None,
    seed: arg.Seed = 0,
    jobs: arg.Jobs = None,
    scheduler: arg.Scheduler = None,
    force: arg.Force = False,
    reader: arg.Reader,
) -> None:
    """Compare models, and write a report and the best model.

    Writes report.html, model.evenfold, scores.csv, predictions.csv and summary.json into DIR.
    """
    options = {k: v for k, v in locals().items() if k not in ("table", "out", "force", "reader")}
    frame = reader.read(table, text=unused(patient, drop, subgroup))
    _run(frame, out, [table], force=force, source="", options=options)


def demo(
    out: arg.Folder = Path("evenfold-demo"), jobs: arg.Jobs = None, force: arg.Force = False
) -> None:
    """Study the bundled table, on prostate cancer recurrence."""
    from evenfold.datasets import EXAMPLE_CREDIT, load_example

    with suppress(OSError, ValueError, KeyError, TypeError):
        force = force or json.loads((out / "summary.json").read_bytes())["source"] == EXAMPLE_CREDIT
    notice(EXAMPLE_CREDIT)
    options = {"target": "Recurrence", "subgroup": ["AA"], "jobs": jobs}
    _run(load_example(), out, [], force=force, source=EXAMPLE_CREDIT, options=options)


@arg.reads_a_table
def check(
    table: arg.TableFile,
    *,
    target: arg.Target,
    positive: arg.Positive = None,
    patient: arg.Patient = None,
    drop: arg.Drop = None,
    keep: arg.Keep = None,
    categorical: arg.Categorical = None,
    reader: arg.Reader,
) -> None:
    """Look for leaks and other faults, without fitting.

    Exits with status 2 if a finding would stop a study.
    """
    options = {k: v for k, v in locals().items() if k not in ("table", "reader")}
    frame = reader.read(table, text=unused(patient, drop))
    from evenfold._core.findings import stop_on
    from evenfold.cohort.roles import make_cohort
    from evenfold.study.options import Options

    cohort = make_cohort(frame, Options(**options))
    classes = ", ".join(f"{name}: {count:,}" for name, count in cohort.counts.items())
    say(f"{len(cohort.y):,} rows and {len(cohort.schema.columns):,} predictors.")
    say(f"Classes of {cohort.target}: {classes}.")
    for finding in cohort.findings:
        if not finding.stops:
            say(f"[{finding.code}] {finding.message}")
    stop_on(cohort.findings)


def _run(
    frame: "pd.DataFrame",
    out: Path,
    inputs: list[Path],
    *,
    force: bool,
    source: str,
    options: dict[str, Any],
) -> None:
    from evenfold.api.study import StudyResult, run_study
    from evenfold.report import frames
    from evenfold.report.study import performance_of

    reserve(out, StudyResult.FILES, inputs, force=force)
    with resumable(out) as running:
        result = replace(run_study(frame, **options, **running), source=source)
        running["progress"]("Writing the report", 0, 1)
        result.save(out, force=force)
    for finding in result.findings:
        notice(finding.message)
    for row in result.scores[result.scores["status"] == "failed"].itertuples():
        notice(f"{row.candidate} failed: {row.notes}")
    ranking = frames.ranking(result.scores, result.evaluation.results.options.metric, ranges=False)
    show(ranking.rename(columns={"Sensitivity": "Sens.", "Specificity": "Spec."}))
    say(f"\nChosen: {result.chosen}.")
    for sentence in performance_of(result.evaluation, result.model).in_words():
        say(sentence)
    say(result.verdict.text)
    say(f"\nReport: {out / 'report.html'}\nModel:  {out / 'model.evenfold'}")
