"""How a study's models were built and chosen, as the facts that its Methods are worded from."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from evenfold.cohort import Cohort
from evenfold.cohort.terms import NamedTerms
from evenfold.model import Model
from evenfold.model.encoding import Encoder
from evenfold.model.equation import TermKind
from evenfold.study.assess.evaluation import Evaluation, needed_lead
from evenfold.study.candidates import accounts
from evenfold.study.candidates.accounts import Account
from evenfold.study.candidates.recipe import Encoding, Learner, Setting
from evenfold.study.fit.final import developed_on
from evenfold.study.fit.folds import calibrated_on
from evenfold.study.fit.stacking import calibrator_of


class Tried(NamedTuple):
    """A learner that ran, as its release or its owner described it. A blend has no encoding."""

    name: str
    description: str
    encoding: Encoding | None
    account: Account | None = None


@dataclass(frozen=True)
class Procedure:
    """What ran.

    Attributes
    ----------
    learners : tuple of Tried
    slope_deviation : float or None
        If the chosen model was recalibrated, the prior standard deviation of its log slope.
    calibrated_on : str
        The training rows from which folds learned any calibration or weights; see `calibrated_on`.
    sensitivity, threshold : float or None
        Whichever the analyst set the rule by.
    preferred : str
        The candidate that was to be chosen, unless another led by `needed_lead` standard errors.
    needed_lead : float
    terms : NamedTerms
        The curves and interactions that the analyst named for every equation.
    parts : dict
        The account of each sampler and selector, by its name.
    weights : dict
        If the chosen model is a blend, the weight of each of its members.
    splines, interactions, changing
        If it is a regression: its predictors that bend, its pairs, and those whose effect on the
        outcome changes with time.
    """

    learners: tuple[Tried, ...]
    slope_deviation: float | None
    calibrated_on: str
    sensitivity: float | None
    threshold: float | None
    preferred: str
    needed_lead: float
    terms: NamedTerms = field(default_factory=NamedTerms)
    parts: dict[str, Account] = field(default_factory=dict)
    weights: dict[str, float] = field(default_factory=dict)
    splines: tuple[str, ...] = ()
    interactions: tuple[tuple[str, ...], ...] = ()
    changing: tuple[str, ...] = ()

    @classmethod
    def of(cls, evaluation: Evaluation, model: Model) -> "Procedure":
        """Take it from a study's results."""
        results, calibrator = evaluation.results, calibrator_of(evaluation.chosen.recipe)
        compared, in_all = evaluation.compared, {recipe.learner for recipe in results.candidates}
        learners = dict.fromkeys(recipe.learner for recipe in compared.results.candidates)
        whole, some = developed_on(results), developed_on(compared.results)
        if evaluation.chosen.recipe.select:
            whole, some = (cohort.with_columns(model.schema.names) for cohort in (whole, some))
        tried = (_tried(learner, whole if learner in in_all else some) for learner in learners)
        recipes = compared.results.candidates
        parts = {part.name: part for each in recipes for part in (*each.select, each.sampler)}
        members = model.predictor.members if evaluation.chosen.recipe.learner.members else ()
        learning = [
            own
            for own in (results, compared.results)
            if any(calibrator_of(each) or each.learner.members for each in own.candidates)
        ]
        return cls(
            tuple(tried),
            None if calibrator is None else calibrator.slope_deviation,
            calibrated_on(learning[0].folds, learning[0].design) if learning else "all",
            results.options.sensitivity,
            results.options.threshold,
            compared.eligible[0].recipe.name,
            needed_lead(len(compared.eligible)),
            results.cohort.terms,
            {
                name: accounts.of_part(part)
                for name, part in parts.items()
                if part.estimator is not None
            },
            {member.name: member.weight for member in members},
            *_terms(model),
        )


def _tried(learner: Learner, cohort: Cohort) -> Tried:
    """Describe a learner as it would be set for all of a cohort."""
    counts, columns = np.bincount(cohort.outcome.y).tolist(), len(cohort.schema.names)
    if not learner.members and learner.encoding is not Encoding.CODES:
        columns = len(Encoder.fit(cohort.values, cohort.schema.is_category).source)
    setting = Setting(sum(counts), columns, len(counts), sum(counts) - max(counts))
    account = accounts.of_learner(learner, setting, cohort.terms)
    return Tried(
        learner.name, learner.description, None if learner.members else learner.encoding, account
    )


def _terms(model: Model) -> tuple[tuple[str, ...], tuple[tuple[str, ...], ...], tuple[str, ...]]:
    """Return the splines, interactions and changing effects of the outcome's own equation."""
    names, predictor = model.schema.names, model.predictor
    scores = (
        [s for s in getattr(predictor.regression, "scores", ()) if s.cause == model.rule.positive]
        if predictor.equation is None
        else []
    )
    main = predictor.equation or next((s.equation for s in scores if not s.changes), None)
    terms = main.terms if main else ()
    splines = (names[term.columns[0]] for term in terms if term.kind is TermKind.CURVE)
    pairs = (
        tuple(names[at] for at in dict.fromkeys(term.columns))
        for term in terms
        if term.kind is TermKind.PAIR
    )
    changing = (names[at] for score in scores if score.changes for at in score.equation.columns)
    return tuple(dict.fromkeys(splines)), tuple(dict.fromkeys(pairs)), tuple(changing)
