"""What a job's process does, and the command that would do the same."""

from collections.abc import Callable
from dataclasses import asdict, replace

from evenfold.api.study import run_study
from evenfold.app.jobs import MODEL, PLAN, RISKS, Job, Kind
from evenfold.app.options import as_choices, split
from evenfold.app.question import plan_of
from evenfold.cli import models
from evenfold.cli.flags import as_flag
from evenfold.cli.outputs import resumable
from evenfold.errors import Choice
from evenfold.study.fit.executors import Progress
from evenfold.study.plan import planned, read_plan

_COMMANDS: dict[Kind, Callable[..., None]] = {
    Kind.PREDICT: models.predict,
    Kind.VALIDATE: models.validate,
    Kind.UPDATE: models.update,
}


def carry_out(job: Job, progress: Progress) -> None:
    """Make a job's results."""
    if job.kind is Kind.STUDY:
        _study(job, progress)
    else:
        progress("Applying the model", 0, 0)
        options, reader = split(job.options)
        job.results.mkdir(exist_ok=True)
        out = job.results / RISKS if job.kind is Kind.PREDICT else job.results
        paths = {"model": job.model, "table": job.table, "out": out}
        _COMMANDS[job.kind](**paths, force=True, **options, **asdict(reader))
    job.finish()


def draft_manuscript(job: Job, progress: Progress) -> None:
    """Add the manuscript to a study's results."""
    from evenfold.api.manuscript import write_manuscript

    progress("Drafting the manuscript", 0, 0)
    write_manuscript(job.results)


def command_line(job: Job) -> str:
    """Return the command that gives a job's results from the user's own file."""
    table = as_flag(Choice("table", (job.name,))).partition(" ")[2]  # Quoted as a value is.
    if job.kind is Kind.STUDY:
        inputs, options = [table], {"plan": PLAN, "out": "results"}
    else:
        out = RISKS if job.kind is Kind.PREDICT else job.kind.value
        inputs, options = [MODEL, table], job.options | {"out": out}
    return " ".join(["evenfold", job.kind, *inputs, *map(as_flag, as_choices(options))])


def _study(job: Job, progress: Progress) -> None:
    """Do what the command does with a plan, but tell the page of the progress."""
    text, file = plan_of(job), job.folder / PLAN
    file.write_bytes(text.encode())
    options = planned({}, read_plan(file))
    progress("Reading the table", 0, 0)
    frame = split(job.options)[1].read_for(job.table, options)
    with resumable(job.results) as running:
        running["progress"] = progress
        result = run_study(frame, **(vars(options) | running))
        sample = replace(result.record.sample, source=job.credit or result.record.sample.source)
        progress("Writing the report", 0, 0)
        record = replace(result.record, sample=sample, plan=text)
        replace(result, record=record).save(job.results, force=True)
