"""The screens between a table and its run: the question and its check, or the matching."""

from flask import request
from flask.typing import ResponseReturnValue as Page

from evenfold.app import (
    checking,
    columns,
    matching,
    needs,
    outline,
    preview,
    question,
    remedies,
    roles,
    work,
)
from evenfold.app.forms import form_of
from evenfold.app.jobs import JobKind, StoredJob
from evenfold.app.views.common import again, go, page, pages, readable, start, store
from evenfold.model.export.about import risks_of
from evenfold.study.candidates.catalogue import listing


@pages.route("/jobs/<job>/question", methods=["GET", "POST"])
def ask(job: StoredJob) -> Page:
    """Ask what is to be predicted, and say it back with its counts."""
    if job.kind.uses_model:
        return go("match", job)
    if (table := readable(job)) is None:
        return go("data", job)
    if request.method == "POST":
        if request.form.get("column") in table:
            columns.edit(job, table, request.form)
        if "rival" in request.form:
            question.choose_rival(job, request.form["rival"], store().published())
        question.answer(job, request.form)
        return go("check", job) if "go" in request.form else again()
    methods = {
        option: {name: text for of, name, text in listing() if of == kind and name != "none"}
        for option, kind in question.METHODS.items()
    }
    target = job.options.get("target", "")
    return page(
        "question",
        job,
        table=table,
        asked=form_of(job.kind),
        outcome=target in table and columns.describe(job, table, target, "outcome").entry,
        outline=outline.outline_of(job, table),
        predictors=[
            n for n, role in roles.roles_of(job.options, table).items() if role == "predictor"
        ],
        suggested=question.suggestions(job, table),
        has_follow_up=question.has_follow_up(job),
        horizons=question.horizons_as_typed(job),
        design=question.design_of(job),
        methods=methods,
        rivals={each.id: each.label for each in store().published().values()},
    )


@pages.get("/jobs/<job>/check")
def check(job: StoredJob) -> Page:
    """Show what a study would find. For a large table the page comes first, and asks again."""
    if job.kind.uses_model or "target" not in job.options:
        return go("ask", job)
    if (table := readable(job)) is None:
        return go("data", job)
    is_done = checking.is_quick(table) or "wait" in request.args
    if is_done:
        lines, notices = checking.check(job, table)
    else:
        lines, notices = outline.outline_of(job, table).lines, []
    findings = remedies.findings(notices, job.kind)
    return page("check", job, table=table, question=lines, findings=findings, is_done=is_done)


@pages.route("/jobs/<job>/match", methods=["GET", "POST"])
def match(job: StoredJob) -> Page:
    """Ask which of a new table's columns, codes and units are the model's."""
    if not job.kind.uses_model:
        return go("ask", job)
    if (table := readable(job)) is None:
        return go("data", job)
    if request.method == "POST":
        matching.answer(job, table, request.form)
    found = matching.matches(job, table)
    faults = needs.faults(found)
    if request.method == "POST":
        return start(work.carry_out, job) if "go" in request.form and not faults else again()
    is_predicted, model = job.kind is JobKind.PREDICT, preview.model_in(job.model)
    return page(
        "match",
        job,
        table=table,
        chosen=matching.chosen(job),
        matches=found,
        faults=faults,
        asked=[n for n in matching.ASKED[job.kind] if n != "explain" or not model.is_as_published],
        identifier=matching.identifier_of(job, table, found) if is_predicted else None,
        event=risks_of(model)[0].title,
        parent=store().parent_of(job),
    )


@pages.post("/jobs/<job>/mend/<any(data, check, run):page>")
def mend(job: StoredJob, page: str) -> Page:
    """Follow a remedy, and try again whatever it was offered for."""
    remedies.follow(job, request.form)
    return start(work.carry_out, job) if page == "run" else go(page, job)


@pages.post("/jobs/<job>/undo/<any(data, check, match):page>")
def undo(job: StoredJob, page: str) -> Page:
    """Take a step back."""
    remedies.undo(job, request.form["step"])
    return go(page, job)
