"""A comparison of methods: each one's settings and scores, their curves, and what they did."""

from typing import Any

import numpy as np
import pandas as pd

from evenfold._core.words import number, ranged
from evenfold.cohort.flow import within
from evenfold.report import figures, names, plots, tables
from evenfold.report.document import Table
from evenfold.report.figure import Figure
from evenfold.study.assess.benchmark import Benchmark, Preprocessed
from evenfold.study.assess.verdict import COMPARED
from evenfold.study.candidates.titles import sampler_title, selector_title
from evenfold.study.record import Record

_SCORES = ("log_loss", "calibration_slope", "sensitivity", "specificity", "mcc")
_MOST_PREDICTORS_LISTED = 60
_TICK, _DASH = "Yes", "\N{EN DASH}"


def titles(record: Record) -> dict[str, str]:
    """Name each candidate, with its selectors only where that tells two apart."""
    endpoint, every = record.performance.endpoint, record.selection.scores["candidate"]
    brief = pd.Series([names.candidate(endpoint, name) for name in every], every)
    return {
        name: names.heading(names.candidate(endpoint, name, selection=bool(is_shared)))
        for name, is_shared in brief.duplicated(keep=False).items()
    }


def scores(record: Record) -> Table:
    """Set out each candidate's scores, the best first."""
    ran, found, metric = record.selection.ran, record.benchmark, record.selection.metric
    cells = pd.DataFrame({"Candidate": ran["candidate"].map(titles(record))})
    if found:
        cells["AUROC (95% CI)"] = [ranged(*found.auroc[name]) for name in ran["candidate"]]
    else:
        cells["AUROC"] = ran["auroc"].map(number)
    for name in [n for n in dict.fromkeys([metric, *_SCORES]) if n != "auroc"]:
        title = "MCC" if name == "mcc" else names.score(name)
        cells[title] = [number(x, 3 if name in (metric, "log_loss") else 2) for x in ran[name]]
    caption = (
        f"Held-out predictions, ranked by {names.in_prose(names.score(metric))}, with no "
        "correction for the choice among them. The final model is in bold. AUROC, area under the "
        "receiver operating characteristic curve; MCC, Matthews correlation coefficient."
    )
    if ran["status"].eq("fell back").any():
        cells["Candidate"] += np.where(ran["status"] == "fell back", "*", "")
        caption += " * In some folds it could not run as published, and a simpler form was used."
    caption = within(record.subsample, caption)
    return Table("candidates", ran, cells, caption, marked=np.flatnonzero(ran["chosen"]).tolist())


def verdict(record: Record) -> str:
    """Say whether resampling helped."""
    title = titles(record)
    return record.verdict.worded(lambda name: names.in_prose(title[name]))


def differences(record: Record) -> Table:
    """Set out the paired differences behind that."""
    data = record.verdict.table
    cells = pd.DataFrame({"Candidate": data["candidate"].map(titles(record))})
    cells["Verdict"] = data["verdict"].str.capitalize()
    for name in COMPARED:
        cells[names.score(name)] = tables.with_limits(data, name)
    caption = (
        "Each candidate minus the same model without resampling, on the same folds, with "
        "simultaneous 95% confidence intervals. The resampled one is recalibrated, and both use a "
        "threshold at the prevalence. Lower log loss is better. A difference counts only if the "
        "better model is itself clearly better than chance."
    )
    return Table("resampling", data, cells, within(record.subsample, caption), (0, 1))


def settings(record: Record) -> list[Table]:
    """List each model, sampler and selector that ran, with its settings."""
    if (procedure := record.procedure) is None:
        return []
    endpoint, selectors = record.performance.endpoint, record.selection.selectors
    lines = [
        ("Model", names.model(endpoint, learner.name), learner.account.settings)
        for learner in procedure.learners
        if learner.account
    ]
    for name, own in procedure.parts.items():
        if name in selectors:
            lines.append(("Selection", selector_title(name), own.settings))
        else:
            lines.append(("Resampling", sampler_title(name), own.settings))
    data = pd.DataFrame(lines, columns=["step", "method", "settings"])
    data = data.sort_values("step", kind="stable", ignore_index=True)
    cells = pd.DataFrame(
        {
            "Step": data["step"].mask(data["step"].duplicated(), ""),
            "Method": data["method"].map(names.heading),
            "Settings": [names.heading(text) or "None to set" for text in data["settings"]],
        }
    )
    is_ours = all(each.account and each.account.sources for each in procedure.learners)
    tuned = (
        "No setting was tuned."
        if is_ours
        else "The analyst's own estimators are given as they were set."
    )
    caption = (
        f"{tuned} Those that follow from the size of the data are given for a fit to "
        "all the development data"
        + (", or to the subsample for a model that went no further." if record.subsample else ".")
    )
    return [Table("settings", data, cells, caption, range(3))] if lines else []


def overlaid(record: Record) -> list[Figure]:
    """Draw the leading candidates' ROC, calibration and decision curves, each set on one plot."""
    if (found := record.benchmark) is None:
        return []
    title = titles(record)
    drawn = [title[name] for name in found.curves["roc"]["candidate"].unique()]
    styles = {name: plots.Stroke.numbered(k) for k, name in enumerate(drawn)} | figures.GUIDES

    def lines(kind: str, **guides: dict[str, object] | pd.DataFrame) -> pd.DataFrame:
        by_candidate = found.curves[kind].groupby("candidate", sort=False)
        own = {title[name]: rows.drop(columns="candidate") for name, rows in by_candidate}
        more = {name.replace("_", " "): pd.DataFrame(line) for name, line in guides.items()}
        return figures.stacked("series", own | more)

    diagonal = [0.0, 1.0]
    top = [0.0, found.curves["smooth_calibration"]["predicted"].max()]
    first = found.curves["decision"].groupby("threshold", as_index=False)["all"].first()
    benefit = lines(
        "decision",
        Act_on_all=first.assign(model=first["all"]),
        Act_on_none=first.assign(model=0.0),
    )
    parts = [
        figures.roc_plot(
            lines("roc", Chance={"false_positive_rate": diagonal, "sensitivity": diagonal}), styles
        ),
        figures.calibration_plot(
            lines("smooth_calibration", Ideal={"predicted": top, "observed": top}), styles
        ),
        figures.decision_plot(
            benefit.rename(columns={"model": "net_benefit"}).drop(columns="all"), styles
        ),
    ]
    caption = (
        "Receiver operating characteristic curves (A), smoothed calibration curves (B) and "
        f"decision curves (C) for {names.outcome(record.performance.endpoint)}, from held-out "
        "predictions. The dotted line is chance, perfect calibration or treating no one."
    )
    if len(drawn) < len(record.selection.ran):
        caption += (
            " Shown are the final model, any published method, and then the best candidate with "
            "each learner and each kind of resampling."
        )
    return [Figure.lettered("candidate_curves", parts, caption)]


def class_counts(record: Record) -> list[Table]:
    """Count the records of each class before and after each sampler."""
    endpoint = record.performance.endpoint
    resampled = [each for each in _prepared(record.benchmark) if each.sampler != "none"]
    if not resampled:
        return []
    shared = pd.Series([each.sampler for each in resampled]).duplicated(keep=False)
    lines: list[tuple[Any, ...]] = [("None", *resampled[0].before)]
    for each, is_shared in zip(resampled, shared, strict=True):
        after = f", after {_selection(each) or 'no selection'}" if is_shared else ""
        lines.append((names.heading(sampler_title(each.sampler)) + after, *each.after))
    data = pd.DataFrame(lines, columns=["resampling", *endpoint.names])
    printed = [[name, *(f"{n:,}" for n in (*counts, sum(counts)))] for name, *counts in lines]
    header = ["Resampling", *(names.column(endpoint, n) for n in endpoint.names)]
    caption = (
        "Records in each class when each method was applied to all the development data. In the "
        "validation, it was applied to the training records of each fold alone."
    )
    return [Table("class_counts", data, pd.DataFrame(printed, columns=[*header, "Total"]), caption)]


def selections(record: Record) -> dict[str, tuple[str, ...]]:
    """Return the predictors that each way of selecting kept, by its name in words."""
    return {_selection(x): x.predictors for x in _prepared(record.benchmark) if x.select}


def selected(record: Record) -> list[Table]:
    """Mark the predictors that each way of selecting kept."""
    if not (kept := selections(record)):
        return []
    every = record.sample.predictors
    caption = "Selected from all the development data. The selection was repeated in each fold."
    if len(every) > _MOST_PREDICTORS_LISTED:
        every = tuple(name for name in every if any(name in own for own in kept.values()))
        caption += " Predictors that no method selected are not listed."
    data = pd.DataFrame({way: [name in own for name in every] for way, own in kept.items()})
    cells = data.map(lambda is_kept: _TICK if is_kept else _DASH).rename(columns=names.heading)
    cells.insert(0, "Predictor", list(map(record.sample.captions.label, every)))
    cells.loc[len(cells)] = ["Number selected", *(f"{len(own):,}" for own in kept.values())]
    data.insert(0, "predictor", every)
    return [Table("selected", data, cells, caption, marked=[len(every)])]


def _prepared(found: Benchmark | None) -> tuple[Preprocessed, ...]:
    return found.prepared if found else ()


def _selection(prepared: Preprocessed) -> str:
    return ", then ".join(map(selector_title, filter(None, prepared.select.split(" + "))))
