"""A saved model, revised for another cohort and cross-validated there."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from evenfold._core.limits import FEWEST_PATIENTS_SHOWN
from evenfold._core.typing import Bools, Interval
from evenfold._core.words import counted, number, percent, ranged
from evenfold.cohort import Cohort, Roles
from evenfold.cohort.patients import count_patients
from evenfold.cohort.sample import Sample
from evenfold.cohort.shifts import measure_shifts, shift_findings
from evenfold.errors import Notice, listed, refusal, remedy
from evenfold.learners.hazards.update import revise_hazards
from evenfold.metrics import Predictions, Tally, metrics_for
from evenfold.metrics.compare import difference
from evenfold.metrics.draws import draw_units
from evenfold.model import Card, Model
from evenfold.model.cautions import Batch
from evenfold.model.rule import DecisionRule
from evenfold.model.sketch import Sketch
from evenfold.model.update import SLOPE_DEVIATION, Method, Revision, revise
from evenfold.outcomes import FollowUp, Outcome
from evenfold.study.assess.comparisons import Comparison, compare_with
from evenfold.study.assess.hazards import HazardSpecification, specify_hazards
from evenfold.study.assess.performance import Performance, measure
from evenfold.study.assess.specification import Specification, specify
from evenfold.study.assess.transport import performance_findings, training_overlap
from evenfold.study.designs import CrossValidation, Design
from evenfold.study.external import checked_cohort, evidence, row_findings
from evenfold.study.methods import intervals

FOLDS = 5
_MOST_REFITTED = 2000  # Coefficients. The work grows with the cube of their number.
_WHAT = {
    None: "The risks were left as they were",
    Method.INTERCEPT: "The intercept was estimated again",
    Method.SLOPE: "The intercept and the slope were estimated again",
    Method.REFIT: "Every coefficient was estimated again",
}


class Change(NamedTuple):
    """What is asked for. With no method the risks stay; with no threshold, see `rule`."""

    method: Method | None
    threshold: float | None

    def check(self, model: Model) -> None:
        """Refuse what cannot be done to a model, whatever the table."""
        threshold, equation = self.threshold, model.predictor.equation
        if threshold is not None and not (isinstance(threshold, Real) and 0 < threshold < 1):
            text = f"The threshold cannot be {threshold!r}."
            raise refusal("bad_option", text, remedy("as a risk between 0 and 1", threshold=None))
        if model.timing:
            if self.method in (Method.SLOPE, Method.REFIT) and not model.predictor.hazards:
                text = f"Only the baseline hazard of this model, {model.recipe}, can be updated."
                raise refusal(
                    "no_equation", text, remedy("for that", method=Method.INTERCEPT.value)
                )
            return
        if self.method is not Method.REFIT:
            return
        instead = remedy("to recalibrate it", method=Method.SLOPE.value)
        if equation is None:
            text = f"Only an equation has terms to refit, and this model is {model.recipe}."
            raise refusal("no_equation", text, instead)
        if (size := equation.coefficients.size) > _MOST_REFITTED:
            text = f"The equation has {size:,} coefficients; {_MOST_REFITTED:,} can be refitted."
            raise refusal("too_many_terms", text, instead)

    def rule(self, old: DecisionRule, outcome: Outcome) -> DecisionRule:
        """Let the default rule follow the prevalence, and keep a threshold that someone chose."""
        rule = DecisionRule.balanced(outcome) if self.method else old
        if self.threshold is not None:
            return replace(rule, threshold=float(self.threshold))
        return rule if is_default(old) else replace(rule, threshold=old.threshold)


def is_default(rule: DecisionRule) -> bool:
    """Whether a rule is the one that follows from the prevalence."""
    return rule.threshold is None or rule.threshold == rule.prevalence[rule.positive]


@dataclass(frozen=True)
class Update:
    """The record of an update.

    Attributes
    ----------
    recipe : str
    change : Change
    slope, intercepts
        Unless the terms were refitted, each class's new score is slope x its old one + intercept.
    card : Card
        The updated model's.
    old_rule : DecisionRule
    sample : Sample
    before : dict
        Each score of the model as it came, on this cohort.
    performance : Performance
        Of the updated model, by cross-validation.
    comparison : Comparison
        After less before, in every score.
    equations : tuple of Specification
        Before and after, if the model can be written down.
    shifts : pandas.DataFrame
    methods : str
    hazards : HazardSpecification or None
        After, for a model of follow-up that can be written down.
    """

    recipe: str
    change: Change
    slope: float
    intercepts: tuple[float, ...]
    card: Card
    old_rule: DecisionRule
    sample: Sample
    before: dict[str, Interval]
    performance: Performance
    comparison: Comparison
    equations: tuple[Specification, ...]
    shifts: pd.DataFrame
    methods: str
    hazards: HazardSpecification | None = None


def update(
    model: Model, batch: Batch, change: Change, *, roles: Roles, small_counts: bool, seed: int
) -> tuple[Update, Model]:
    """Return the record, and the model that has learnt from every row with an outcome."""
    cohort, batch = checked_cohort(model, batch, roles)
    # The cohort's own encoding is for its checks. These are the values that the model is given.
    cohort = replace(cohort, values=batch.values[cohort.position])
    outcome, units = cohort.outcome, int(cohort.unit.max()) + 1
    if change.method and not model.timing:
        _check_classes(cohort)
    revised, revision = _revised(model, change, cohort, np.ones(len(outcome.y), dtype=bool))
    if revision.slope <= 0:
        raise refusal(
            "ranks_backwards",
            f"In this cohort, higher risks do not go with more {outcome.target}, so there is no "
            "slope to estimate. If the codes are right, develop a new model.",
            remedy("if the outcome or a predictor is coded the other way round", recode=None),
        )

    design = CrossValidation.deal(outcome.strata, cohort.unit, FOLDS, 1, seed)
    scored, draws = model.score(batch), draw_units(units, seed)
    after = Tally(held_out(model, change, cohort, design), draws)
    risks = scored.risks[cohort.position]
    before = Tally(replace(after.predictions, risks=risks, predicted=model.rule(risks)), draws)
    estimate = {name: metric.estimate(after) for name, metric in metrics_for(outcome).items()}
    found = measure(
        after,
        estimate,
        revised.threshold,
        cohort.subgroups,
        cohort.captions,
        small_counts=small_counts,
    )

    shifts = measure_shifts(batch, cohort.position, cohort.patient_unit)
    overlap = [_OVERLAP] if training_overlap(model, cohort) else []
    notices = (
        *overlap,
        *performance_findings(found, evidence(cohort), model.card),
        *cohort.notices,
        *shift_findings(shifts),
        *row_findings(scored, cohort),
    )
    sample = Sample.of(replace(cohort, notices=notices), small_counts=small_counts)
    entry = " ".join([_entry(model, revised, change, sample), *(n.text for n in overlap)])
    history = (*(model.card.updates if model.card else ()), entry)
    card = Card(sample.patients, tuple(outcome.counts.values()), outcome.leads, estimate, history)
    revised = replace(revised, card=card, sketch=Sketch.of(cohort.values, cohort.patient_unit))
    record = Update(
        recipe=model.recipe,
        change=change,
        slope=revision.slope,
        intercepts=tuple(revision.intercepts.tolist()),
        card=card,
        old_rule=model.rule,
        sample=sample,
        before={name: metric.estimate(before) for name, metric in metrics_for(outcome).items()},
        performance=found,
        comparison=_compared(after, before, revised.rule),
        equations=tuple(
            filter(None, (specify(each, cohort, by_class=True) for each in (model, revised)))
        ),
        shifts=shifts,
        methods=_methods(model, change, cohort, design, found.draws),
        hazards=specify_hazards(revised, cohort),
    )
    return record, revised


def held_out(model: Model, change: Change, cohort: Cohort, design: Design) -> Predictions:
    """Predict each fold by the model and rule as the other folds would update them."""
    risks = np.empty((len(cohort.values), len(model.labels)))
    predicted, fold = np.empty((2, len(risks)), dtype=np.int64)
    for position, split in enumerate(design.outer()):
        revised, test = _revised(model, change, cohort, design.train(split))[0], design.test(split)
        risks[test] = revised.risks(cohort.values[test])
        predicted[test] = revised.rule(risks[test])
        fold[test] = position if change.method else 0
    return Predictions(cohort.outcome, risks, predicted, cohort.unit, fold)


_OVERLAP = Notice(
    "training_rows",
    "The model had already learnt from some of these patients, so the figures flatter it, both "
    "before the update and after.",
)


def _revised(model: Model, change: Change, cohort: Cohort, rows: Bools) -> tuple[Model, Revision]:
    outcome = cohort.outcome.take(rows)
    revision = Revision(model.predictor, 1.0, np.zeros(len(model.labels)))
    if change.method:
        values, unit = cohort.values[rows], cohort.patient_unit[rows]
        if isinstance(outcome, FollowUp):
            revision = revise_hazards(model.predictor, change.method, values, outcome, unit)
        else:
            revision = revise(model.predictor, change.method, values, outcome, unit)
    rule = change.rule(model.rule, outcome)
    return replace(model, predictor=revision.predictor, rule=rule), revision


def _check_classes(cohort: Cohort) -> None:
    outcome = cohort.outcome
    patients = count_patients(outcome.y, cohort.patient_unit, len(outcome.labels))
    if few := [outcome.names[k] for k in np.flatnonzero(patients < FEWEST_PATIENTS_SHOWN)]:
        text = (
            f"An update needs {FEWEST_PATIENTS_SHOWN} patients in each of the model's classes, and "
            f"this table has fewer in {listed(few)}. Add patients."
        )
        raise refusal("too_few_events", text, columns=[outcome.target])


def _compared(after: Tally, before: Tally, rule: DecisionRule) -> Comparison:
    threshold, description = rule.threshold or rule.prevalence[rule.positive], "the model as it was"
    found = compare_with(after, before.predictions, threshold, "Before", description, drawn=True)
    metrics = metrics_for(after.predictions.outcome)
    others = {name: metric for name, metric in metrics.items() if name not in found.difference}
    return replace(
        found,
        difference=found.difference | {n: difference(m, after, before) for n, m in others.items()},
    )


def _what(model: Model, change: Change) -> str:
    said = _WHAT[change.method]
    return said.replace("intercept", "baseline hazard") if model.timing else said


def _entry(model: Model, revised: Model, change: Change, sample: Sample) -> str:
    """Write the card's account of the update, which keeps the gist of the card that it replaces."""
    text = f"Updated on {counted(sample.patients, 'patient')}. {_what(model, change)}"
    if revised.threshold is not None and revised.threshold != model.threshold:
        text += f", and the threshold became {percent(revised.threshold)}"
    text += "."
    if card := model.card:
        stage = "last updated" if card.updates else "developed"
        text += f" Before that it was {stage} on {counted(card.patients, 'patient')}"
        if "auroc" in card.estimate:
            text += f", with an AUROC there of {ranged(*card.estimate['auroc'], 2)}"
        text += "."
    return text


def _methods(model: Model, change: Change, cohort: Cohort, design: Design, draws: int) -> str:
    unit = "records" if cohort.patient is None else "patients"
    sentences = [
        cohort.outcome.methods(),
        f"A saved model ({model.recipe}) was updated on {len(cohort.values):,} records.",
    ]
    if change.method is None:
        return " ".join([*sentences, "Only its threshold was changed.", intervals(draws, unit)])
    how = "logistic regression on the model's log odds"
    if model.timing:
        how = "a regression of each cause's hazard that starts from the model's"
    sentences.append(f"{_what(model, change)}, by {how}.")
    if change.method is not Method.INTERCEPT:
        sentences.append(
            f"The slope had a normal prior with mean 1 and standard deviation "
            f"{number(SLOPE_DEVIATION, 1)}."
        )
    if change.method is Method.REFIT:
        weighed = "chosen" if model.timing else "averaged over"
        sentences.append(
            "Each coefficient was shrunk towards its recalibrated value, by a normal prior with "
            f"the original covariance plus a variance between settings, which was {weighed} by "
            "its marginal likelihood. The terms and their knots were not changed."
        )
    sentences += [
        design.methods("" if cohort.patient is None else "each patient's records"),
        "The whole update was repeated in each fold. AUROC was computed over pairs of records in "
        "the same fold, both before and after.",
        intervals(draws, unit, ", with the predictions held fixed"),
    ]
    return " ".join(sentences)
