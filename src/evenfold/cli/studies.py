"""`evenfold study`, `demo` and `check`."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from evenfold._core.files import holding, protect, write_folder
from evenfold._core.options import as_keywords
from evenfold.cli import arguments as arg
from evenfold.cli.flags import as_flag
from evenfold.cli.outputs import reserved, resumable
from evenfold.cli.terminal import notice, say, show, unsaid
from evenfold.cli.workers import early_workers
from evenfold.errors import quoted_path, refusal, remedy, stop_on

if TYPE_CHECKING:
    import pandas as pd

    from evenfold.api.check import Examined
    from evenfold.api.study_result import StudyResult

_MOST_RANKED = 5


@arg.with_options_of("study")
def study(
    table: arg.TableFile,
    *,
    out: arg.Folder,
    plan_only: Annotated[
        bool, Option("--plan-only", help="Write DIR/plan.toml, to register it, and fit nothing.")
    ] = False,
    force: arg.Force = False,
    **options: Any,
) -> None:
    """Compare models, and write a report and the best model.

    Writes report.html, calculator.html, model.evenfold, scores.csv, predictions.csv, summary.json,
    plan.toml and record.zip into DIR.
    """
    inputs = [table, *(value for value in options.values() if isinstance(value, Path))]
    if plan_only:
        _register(table, as_keywords(options), out, inputs, force=force)
    else:
        with early_workers("evenfold.api.study", options["jobs"]):
            _run(table, as_keywords(options), out, inputs, force=force)


def _register(
    table: Path, options: dict[str, Any], out: Path, inputs: list[Path], *, force: bool
) -> None:
    from evenfold.api.check import examine
    from evenfold.api.inputs import StudyInputs
    from evenfold.study.families import family_of
    from evenfold.study.plan import write_plan

    given = StudyInputs.of(table, options)
    # No plan is registered with a model that does not exist.
    family_of(given.options).line_up(given.options)
    found = examine(table, options) if table.is_file() else None  # The table may be yet to come.
    if found:
        _say_found(found)
    statement = found.statement if found and found.question else None
    plan, file = write_plan(given.options, statement, given.file_options), out / "plan.toml"
    with holding(out):
        protect(inputs, [file])
        if (out / "summary.json").exists() or (file.exists() and not force):
            text = f"{quoted_path(out)} already holds a plan or a result."
            raise refusal("folder_taken", text, remedy("to name another folder", folder=None))
        write_folder(out, {file.name: lambda draft: draft.write_bytes(plan.encode())})
    say(f"Plan: {file}")


@arg.with_options("jobs")
def demo(
    out: arg.Folder = Path("evenfold-demo"),
    follow_up: Annotated[
        bool, Option("--follow-up", help="Study prostate cancer recurrence, with its censoring.")
    ] = False,
    force: arg.Force = False,
    **options: Any,
) -> None:
    """Study a bundled table: by default, diabetes in a US health survey."""
    with early_workers("evenfold.api.study", options["jobs"]):
        from evenfold.datasets import EXAMPLES
        from evenfold.tables import read_table

        path, credit, usual = EXAMPLES["prostate" if follow_up else "diabetes"]
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            source = json.loads((out / "summary.json").read_bytes())["source"]
            force = force or source.startswith(tuple(each.credit for each in EXAMPLES.values()))
        notice(credit)
        _run(read_table(path), {**usual, **options}, out, [], force=force, source=credit)


@arg.with_options_of("study")
def check(
    table: arg.TableFile,
    *,
    write_dictionary: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write what each column was taken to mean, as .xlsx or .csv."),
    ] = None,
    force: arg.ForceFile = False,
    **options: Any,
) -> None:
    """Say back the question, and all that a study would find or refuse, without fitting.

    Exits with status 2 if a finding would stop a study.
    """
    from evenfold.api.check import examine

    found = examine(table, as_keywords(options), write_dictionary, force=force)
    _say_found(found._replace(findings=tuple(each for each in found.findings if not each.stops)))
    stops = [finding for finding in found.findings if finding.stops]
    if write_dictionary:
        todo = "Answer what is left empty" if stops else "Change whatever is wrong"
        if not found.statement.roles.target:
            todo, stops = "Give one column the role outcome", []
        say(f"Dictionary: {write_dictionary}. {todo}, and pass it as --dictionary.")
    stop_on(stops)


def _say_found(found: "Examined") -> None:
    for line in found.question:
        say(line)
    for finding in unsaid(found.findings):
        say(f"[{finding.code}] {finding.worded(as_flag)}")


def credited(result: "StudyResult", source: str) -> "StudyResult":
    """Return a study that names the source of its table, if one is given."""
    sample = replace(result.record.sample, source=source or result.record.sample.source)
    return replace(result, record=replace(result.record, sample=sample))


def _run(
    table: "Path | pd.DataFrame",
    options: dict[str, Any],
    out: Path,
    inputs: list[Path],
    *,
    force: bool,
    source: str = "",
) -> None:
    from evenfold.api.study import run_study
    from evenfold.api.study_result import StudyResult
    from evenfold.report.sections import answer
    from evenfold.report.sections.model import what_it_is
    from evenfold.report.study import conclusions

    with reserved(out, StudyResult, inputs, force=force), resumable(out) as running:
        result = credited(run_study(table, **options, **running), source)
        running["progress"]("Writing the report", 0, 1)
        result.save(out, force=force)
    for finding in unsaid(result.findings):
        if not finding.figures:  # The answer gives the sample size, if it is too small.
            notice(finding)
    for row in result.scores.query("status == 'failed'").itertuples():
        notice(f"{row.candidate} failed: {row.notes}")
    record = result.record
    if record.benchmark:
        ranking = result.tables["candidates"].cells
        show(ranking.iloc[:_MOST_RANKED, :3])
        more = len(ranking) - _MOST_RANKED
        say(f"The report has {more} more.\n" if more > 0 else "")
    question, *answered = answer.question_and_answer(record)
    for sentence in (question, what_it_is(record), *answered, *conclusions(record)):
        say(sentence)
    say(f"\nReport: {out / 'report.html'}")
    if result.record.selection.savable:
        say(f"Model:  {out / 'model.evenfold'}")
