"""A study's report."""

from functools import partial

import numpy as np
import pandas as pd

from evenfold.metrics import METRICS
from evenfold.model import Model
from evenfold.report import figures, frames, methods
from evenfold.report.canvas import picture
from evenfold.report.formats import in_sentence, joined, percent
from evenfold.report.page import Block, Items, Section, Table, Text, render
from evenfold.report.performance import Performance
from evenfold.study.assess.evaluation import Evaluation
from evenfold.study.assess.verdict import COMPARED, Verdict
from evenfold.study.candidates.recipe import NO_SAMPLER

NOT_FOR_CLINICAL_USE = (
    "This is internal validation, on the patients from whom the model was built. It does not make "
    "the model fit for clinical use. That needs validation on another cohort (evenfold validate), "
    "and evidence that acting on it helps."
)
_MOST_FEATURES_DRAWN = 15
_SERIOUS = ("small_sample", "kept_leak", "missing_code", "small_class")


def performance_of(evaluation: Evaluation, model: Model) -> Performance:
    """Gather the chosen candidate's out-of-fold predictions and corrected estimates."""
    results = evaluation.results
    return Performance(
        target=results.cohort.target,
        names=results.cohort.names,
        predictions=results.predictions(evaluation.chosen),
        weights=evaluation.weights,
        estimate=evaluation.estimate,
        threshold=model.threshold,
        subgroups=results.cohort.subgroups,
        private=results.cohort.private,
        copies=results.folds.repeats,
        raw=evaluation.chosen.raw,
    )


def study_page(
    evaluation: Evaluation,
    scores: pd.DataFrame,
    verdict: Verdict,
    model: Model,
    importance: pd.Series,
    source: str,
) -> str:
    """Write the report, with the answer first and the methods last."""
    cohort = evaluation.results.cohort
    performance = performance_of(evaluation, model)
    patients = "" if cohort.patient is None else f" of {cohort.patient_unit.max() + 1:,} patients"
    events = int(np.count_nonzero(cohort.y == cohort.positive))
    classes = (
        f"{events:,} ({percent(events / len(cohort.y))}) with {performance.outcome}"
        if performance.binary
        else f"{len(cohort.labels)} classes"
    )
    subtitle = (
        f"{len(cohort.y):,} rows{patients}; {classes}; {len(cohort.schema.columns):,} predictors."
    )
    corrected = "Out-of-fold estimates, corrected for the model's having been chosen as the best."
    sections = [
        Section("The answer", _answer(evaluation, performance, verdict)),
        Section("Findings", [Items([finding.message for finding in cohort.findings])]),
        Section("Cohort", [performance.cohort_table(cohort.schema, cohort.values)]),
        Section("Candidates", _candidates(evaluation, scores)),
        Section("Did resampling help?", _resampling(verdict)),
        *performance.sections(corrected),
        Section("Feature importance", _importance(importance)),
        Section("Methods", _methods(evaluation, model)),
    ]
    return render(f"Predicting {cohort.target}", f"{subtitle} {source}".strip(), sections)


def _answer(evaluation: Evaluation, performance: Performance, verdict: Verdict) -> list[Block]:
    results, chosen = evaluation.results, evaluation.chosen.recipe
    sampling = "no resampling" if chosen.sampler == NO_SAMPLER else chosen.sampler.name
    choice = (
        f"Of {len(results.candidates)} candidates, {chosen.name!r} was chosen. It uses {sampling}, "
        f"and its model is {in_sentence(chosen.learner.description)}"
    )
    serious = any(finding.code in _SERIOUS for finding in results.cohort.findings)
    warning = " The findings below bear on these figures."
    return [
        Text(" ".join(performance.in_words()), "lead"),
        performance.cards(),
        Text(choice),
        Text(verdict.text),
        Text(NOT_FOR_CLINICAL_USE + warning * serious, "caution"),
    ]


def _candidates(evaluation: Evaluation, scores: pd.DataFrame) -> list[Block]:
    metric = evaluation.results.options.metric
    ranking = frames.ranking(scores, metric)
    better = "higher" if METRICS[metric].direction > 0 else "lower"
    caption = (
        f"Cross-validated scores after calibration, ranked by {in_sentence(METRICS[metric].title)} "
        f"({better} is better), with its 95% interval. The top of such a ranking is partly luck, "
        "so the steadiest candidate is chosen unless another clearly beats it. The same choice was "
        f"made in {percent(evaluation.stability)} of bootstrap draws."
    )
    noted = scores[scores["notes"] != ""].groupby(["notes", "status"], sort=False)["candidate"]
    notes = [
        f"{joined(names)}{' failed' * (status == 'failed')}: {note}"
        for (note, status), names in noted
    ]
    marked = np.flatnonzero(scores["chosen"]).tolist()
    return [Table(ranking, caption, marked=marked), Items(notes)]


def _resampling(verdict: Verdict) -> list[Block]:
    if verdict.table.empty:
        return [Text(verdict.text)]
    caption = (
        "Each candidate minus the same model without resampling, on the same folds. For balanced "
        "accuracy, the resampled model predicts its likeliest class, and the other has its "
        "threshold moved to the prevalence. Lower log loss is better. Each column's 95% intervals "
        "hold for all the rows at once."
    )
    return [Text(verdict.text), Table(frames.differences(verdict.table, COMPARED), caption, (0, 1))]


def _importance(importance: pd.Series) -> list[Block]:
    top = 100 * importance.head(_MOST_FEATURES_DRAWN)
    return [
        picture(
            "How far each predictor moves a patient's risk from a typical patient's, on average "
            "(Shapley values of the final model). This describes the model, not causes.",
            [("", partial(figures.bars, values=top))],
            labels=("Mean change in risk (percentage points)", ""),
            height=figures.bar_height(len(top)),
            wide=True,
        )
    ]


def _methods(evaluation: Evaluation, model: Model) -> list[Block]:
    results = evaluation.results
    learners = {r.learner.name: r.learner.description for r in results.candidates}
    caption = (
        "The TRIPOD+AI items that this report supports. The source of the data, eligibility, the "
        "definition and timing of the outcome and predictors, ethics and funding are yours to add."
    )
    return [
        Text(methods.paragraph(evaluation, model)),
        Table(pd.DataFrame(learners.items(), columns=["Model", "What it is"]), words=(0, 1)),
        Table(methods.tripod(bool(results.cohort.subgroups)), caption, (0, 1, 2)),
    ]
