"""A model that was made elsewhere: typed in as a formula, or opened from its file."""

from pathlib import Path
from tempfile import TemporaryDirectory

import tomli_w
from flask import abort, render_template, request
from flask.typing import ResponseReturnValue as Page

from evenfold.api.folders import MODEL
from evenfold.app import answer
from evenfold.app.formula import EXAMPLE, KINDS, mapping_of, take_answers, trial_of
from evenfold.app.jobs import FORMULA, JobKind, StoredJob, file_name
from evenfold.app.views.common import again, go, page, pages, store, upload
from evenfold.errors import EvenfoldError, quoted_path
from evenfold.model import load_model
from evenfold.model.export.about import description, title_of
from evenfold.report.document import Text


@pages.route("/published", methods=["GET", "POST"])
def published() -> Page:
    """Offer to type a model in, or to open one."""
    if request.method == "GET":
        return render_template("published.html", job=None)
    job = store().new(JobKind.PUBLISHED)
    job.answers = dict(EXAMPLE) if "example" in request.form else {}
    job.rename(job.answers.get("title", ""))
    return go("formula", job)


@pages.route("/jobs/<job>/formula", methods=["GET", "POST"])
def formula(job: StoredJob) -> Page:
    """Take a formula, and try it on one patient."""
    if job.kind is not JobKind.PUBLISHED:
        abort(404)
    if request.method == "POST":
        take_answers(job, request.form)
    trial = trial_of(job.answers)
    if request.method == "GET":
        return page("formula", job, typed=job.answers, trial=trial, kinds=KINDS)
    if "go" not in request.form or trial.model is None:
        return again()
    job.results.mkdir(exist_ok=True)
    with (job.results / FORMULA).open("wb") as stream:
        tomli_w.dump(mapping_of(job.answers), stream, multiline_strings=True)
    return _finish(job, "")


@pages.post("/open")
def open_model() -> Page:
    """Take a model's file as a finished job."""
    file = upload("model")
    name = file_name(str(file.filename))
    with TemporaryDirectory(dir=store().folder) as folder:
        copy = Path(folder, FORMULA if name.casefold().endswith(".toml") else MODEL)
        file.save(copy)
        try:
            load_model(copy)
        except EvenfoldError as error:
            facts = " ".join(notice.text for notice in error.notices)
            raise EvenfoldError(facts.replace(quoted_path(copy), repr(name))) from None
        job = store().new(JobKind.PUBLISHED)
        job.results.mkdir()
        copy.rename(job.results / copy.name)
    return _finish(job, name)


def _finish(job: StoredJob, title: str) -> Page:
    assert job.made_model is not None
    model = load_model(job.made_model)
    about = [Text(text, heading=f"{heading}.") for heading, text in description(model).items()]
    answer.keep(job, "", [Text(f"{title_of(model)}.", "lead"), *about])
    job.rename(job.title or title)
    job.finish()
    return go("results", job)
