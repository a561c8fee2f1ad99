"""Starting a job's work, watching it, and cancelling it."""

from flask import request
from flask.typing import ResponseReturnValue as Page

from evenfold.app import checking, matching, needs, preview, remedies, work
from evenfold.app.jobs import JobKind, StoredJob
from evenfold.app.views.common import go, is_running, page, pages, readable, runs, start


@pages.route("/jobs/<job>/run", methods=["GET", "POST"])
def run(job: StoredJob) -> Page:
    """Start the work, or show how it is going, or lead to wherever the job has got."""
    if job.is_finished and not is_running(job):
        return go("results", job)
    if job.kind is JobKind.PUBLISHED:
        return go("formula", job)
    if request.method == "POST" and not job.is_finished:
        return start(work.carry_out, job) if _is_ready(job) else go("check", job)
    if (latest := runs.get(job.id)) is None and job.name:
        return go("check" if job.options or job.answers else "data", job)
    if latest and latest.is_running:
        return page("run", job, run=latest)
    findings = remedies.findings(latest.stops if latest else (), job.kind)
    sheets = preview.sheets_of(job)
    return page("stopped", job, table=readable(job), sheets=sheets, findings=findings)


@pages.get("/jobs/<job>/progress")
def progress(job: StoredJob) -> Page:
    """Tell the page how far the work has got."""
    if not is_running(job):
        return {"running": False}
    latest = runs[job.id]
    return {"running": True, "left": latest.time_left, **latest.step._asdict()}


@pages.post("/jobs/<job>/cancel")
def cancel(job: StoredJob) -> Page:
    """End the work. The table and the choices stay."""
    if latest := runs.get(job.id):
        latest.cancel()
    return go("run", job)


def _is_ready(job: StoredJob) -> bool:
    """Tell whether the app's own questions are answered. The work itself asks the rest."""
    if (table := readable(job)) is None:
        return not job.name
    if job.kind.uses_model:
        return not needs.faults(matching.matches(job, table))
    return not checking.own_stops(job, table)
