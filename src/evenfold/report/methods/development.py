"""Methods: how a model was built, and how it was chosen."""

from collections.abc import Iterator
from typing import Any

from evenfold._core import references as refs
from evenfold._core.words import in_sentence, joined
from evenfold.report import names
from evenfold.report.citing import Cite, stated
from evenfold.report.methods.data import labelled
from evenfold.report.sections import short
from evenfold.study.assess.imputation import RiskImputation
from evenfold.study.candidates.accounts import Account
from evenfold.study.candidates.recipe import CLASS_WEIGHT, NO_SAMPLER, Encoding
from evenfold.study.candidates.titles import is_shortlist, sampler_title, selector_title
from evenfold.study.fit.folds import ENOUGH_EVENTS
from evenfold.study.procedure import Procedure, Tried
from evenfold.study.record import Record

_SCALED = (Encoding.STANDARDISED, Encoding.MEAN_IMPUTED)
_ENOUGH = f"at least {ENOUGH_EVENTS} patients of the rarest class"
_CALIBRATED_ON = {
    "set aside": (
        f"Where an eighth or less of a fold's training records held {_ENOUGH}, they were set "
        "aside in place of an inner cross-validation."
    ),
    "some inner folds": (
        f"The inner cross-validation of a fold stopped early once it had predicted {_ENOUGH}."
    ),
}
_NO_ACCOUNT = Account("")


def missing_data(record: Record, cite: Cite) -> Iterator[str]:
    """Say how missing values were treated in the risks."""
    sentences = list(_imputation(record, found, cite)) if (found := record.risk_imputation) else []
    if record.stored_methods and record.sample.description["missing"].fillna(1).any():
        sentences.append("The Supplementary Methods say how missing values were handled.")
    if "complete_cases" in record.comparisons:
        sentences.append(
            "In a sensitivity analysis, the model was developed again on complete cases alone."
        )
    yield " ".join(sentences)


def _imputation(record: Record, found: RiskImputation, cite: Cite) -> Iterator[str]:
    copula = f"a Gaussian copula model of the predictors{cite(refs.ZHAO)}"
    if not found.is_needed:
        yield (
            "No predictor had a missing value. For a new patient who lacks one, the risk is "
            f"averaged over {found.imputations} imputations from {copula}."
        )
        return
    if found.blocks > 1:
        copula += f", in {names.spelt(found.blocks, 'block')} of correlated predictors"
    yield (
        "No patient was excluded for a missing predictor. Missing values were assumed to be "
        f"missing at random, and imputed from {copula}. It was fitted to the training records of "
        "each fold without the outcome, so that it can also be applied to a new patient."
    )
    equations = ""
    if found.averages_terms:
        equations = f", except that a regression's terms were averaged over {found.imputations}"
        if samplers_of(record):
            equations += " unless records were resampled"
    yield (
        f"Models were fitted to one random imputation{equations}, and each predicted risk was the "
        f"mean over {found.imputations} imputations."
    )
    if found.informative:
        yield (
            f"Missing values of {labelled(record.sample, found.informative)} were not imputed: "
            "being unmeasured was itself a predictor."
        )
    else:
        yield "Missingness was not itself used as a predictor."


def the_model(record: Record, cite: Cite) -> Iterator[str]:
    """Describe the model that was chosen."""
    endpoint, procedure = record.performance.endpoint, record.procedure
    chosen = chosen_line(record)
    title = names.a(names.model(endpoint, chosen.model))
    whom = "the earlier" if record.scheme.kind == "period" else "all"
    fitted = f"fitted to {whom} {'patients' if record.sample.flow.unit == 'patient' else 'records'}"
    if procedure is None:
        yield f"The final model was {title}, {fitted}."
        return
    described = _final_learners(record, procedure)
    own = described[0].account or _NO_ACCOUNT
    if own.settings and not own.summary:
        title += f"{cite(*own.sources)} ({own.settings})"
    risk = "each category" if endpoint.is_multiclass else names.outcome(endpoint)
    sentences = [f"The final model was {title}, {fitted}. It gives a patient's risk of {risk}."]
    if len(described) > 1:
        members = joined(_with_sources(record, each, cite) for each in described[1:])
        sentences.append(f"Its members were {members}.")
    if record.selection.is_projected:
        sentences.append(
            "It was derived, as described below, from a model of all the predictors, which was "
            "specified as follows."
        )
    sentences += [stated(x.account.summary, cite) for x in described if x.account]
    sentences += [*_named_terms(record, procedure), *_encoding(record, described)]
    if procedure.slope_deviation is not None:
        sentences.append(
            "Its risks were recalibrated by logistic regression on their logarithms"
            f"{cite(refs.COX_CALIBRATION)}, fitted to cross-validated predictions, with a normal "
            f"prior for the logarithm of the slope (mean 0, standard deviation "
            f"{procedure.slope_deviation:g})."
        )
    yield " ".join(filter(None, sentences))


def _named_terms(record: Record, procedure: Procedure) -> Iterator[str]:
    """Say which curves and interactions the analyst named, and how a planned fit departed."""
    terms, sample = procedure.terms, record.sample
    knots = record.equation.knots if record.equation else {}
    for name, own in knots.items():
        places = joined(f"{knot:.6g}" for knot in own)
        text = f"{labelled(sample, [name])} had a restricted cubic spline, with knots at {places}."
        yield names.heading(text)
    if terms.curves and not knots:
        yield f"Splines were specified in advance for {labelled(sample, list(terms.curves))} alone."
    if record.planned:
        yield (
            f"{'Other continuous' if knots else 'Continuous'} predictors were linear, and "
            "categorical ones entered as indicators."
        )
    if terms.pairs:
        pairs = "; ".join(labelled(sample, pair) for pair in terms.pairs)
        yield f"Interactions were specified in advance between {pairs}."
    elif terms.pairs is not None or record.planned:
        yield "There were no interactions."
    if record.planned:
        yield from record.planned.fallbacks


def candidates(record: Record, cite: Cite) -> Iterator[str]:
    """Say what was compared, how classes were balanced, and how the choice was made."""
    ran, procedure = record.selection.ran, record.procedure
    learners = {x.name: x for x in procedure.learners} if procedure else {}
    parts = procedure.parts if procedure else {}

    def cited(name: str, title: str) -> str:
        return title + cite(*parts.get(name, _NO_ACCOUNT).sources)

    sentences = []
    if len(ran) > 1:
        models = joined(
            _with_sources(record, learners.get(name, Tried(name, "", None)), cite)
            for name in dict.fromkeys([*learners, *ran["model"]])
        )
        sentences.append(
            f"We compared {names.spelt(len(ran), 'candidate model')}, based on {models}."
        )
    if selectors := [name for name in record.selection.selectors if not is_shortlist(name)]:
        by = joined(cited(name, selector_title(name)) for name in selectors)
        is_usual = all(own and not is_shortlist(own) for own in ran["select"])
        some = "" if is_usual else "For some candidates, "
        sentences.append(
            names.heading(f"{some}predictors were selected by {by}, again within each fold.")
        )
    if ways := [
        *[CLASS_WEIGHT.name] * (CLASS_WEIGHT.name in set(ran["sampler"])),
        *samplers_of(record),
    ]:
        tried = joined(cited(name, sampler_title(name)) for name in ways)
        sentences.append(
            f"Class imbalance was addressed in some candidates by {tried}, applied to the training "
            "records of each fold alone. Their risks were then recalibrated to the real "
            "prevalence, and only real patients were used for evaluation."
        )
    if len(ran) > 1:
        sentences += [*_choice(record, procedure), *_subsample(record)]
    if failed := len(record.selection.scores) - len(ran):
        sentences.append(names.heading(f"{names.spelt(failed, 'other')} could not be fitted."))
    yield " ".join(sentences)


def smaller_models(record: Record, cite: Cite) -> Iterator[str]:
    """Say how predictors were selected for a short equation, and how any points were given."""
    yield " ".join(short.methods(record, cite))


def _choice(record: Record, procedure: Procedure | None) -> Iterator[str]:
    selection, endpoint = record.selection, record.performance.endpoint
    metric = in_sentence(names.score(selection.metric))
    if barred := len(selection.ran) - selection.eligible:
        yield names.heading(
            f"{names.spelt(barred)} of them could not be chosen, because such a model cannot be "
            "shared safely."
        )
    if selection.eligible == 1:
        return
    if procedure is None:
        yield f"The choice among them was made by cross-validated {metric}."
        return
    yield (
        f"The default choice was {names.a(names.candidate(endpoint, procedure.preferred))}. "
        f"Another replaced it only if its cross-validated {metric} was better by more than "
        f"{procedure.needed_lead:.1f} standard errors of the paired difference."
    )


def _subsample(record: Record) -> Iterator[str]:
    if (some := record.subsample) is None:
        return
    size = some.size("patient" if some.rows == some.patients else "record")
    yield (
        f"Because the cohort was very large, the candidates were compared in a random subsample of "
        f"{size} ({some.with_event('record')} with the outcome), stratified by outcome. The "
        "default choice, and any candidate that replaced it there, were then validated in the "
        "whole cohort, where the same rule chose between them. Secondary analyses that "
        "used the subsample are marked as such; all other results are from the whole cohort."
    )


def details(record: Record, cite: Cite) -> Iterator[str]:
    """Give the rest of what is needed to rebuild each model, saying nothing twice."""
    if (procedure := record.procedure) is None:
        yield from record.stored_methods
        return
    final = _final_learners(record, procedure)
    said = {claim for x in final if x.account for claim in x.account.summary}
    for learner in dict.fromkeys([*final, *procedure.learners]):
        own, title = learner.account, names.model(record.performance.endpoint, learner.name)
        claims = [] if own is None else [*own.summary, *own.details]
        if new := [claim for claim in claims if claim not in said]:
            as_above = " Its other details were as above." * (
                learner not in final and len(new) < len(claims)
            )
            is_named = title.lower() in new[0].text.lower()
            yield f"{names.heading(title)}. " * (not is_named) + stated(new, cite) + as_above
            said.update(new)
    others = [learner for learner in procedure.learners if learner not in final]
    yield " ".join(
        [*_encoding(record, others), *filter(None, [_CALIBRATED_ON.get(procedure.calibrated_on)])]
    )


def chosen_line(record: Record) -> Any:
    """Return the chosen candidate's line of the scores."""
    scores = record.selection.scores
    return next(scores[scores["candidate"] == record.selection.chosen].itertuples())


def samplers_of(record: Record) -> list[str]:
    """Return the names of the samplers that ran."""
    return sorted(set(record.selection.ran["sampler"]) - {NO_SAMPLER.name, CLASS_WEIGHT.name})


def _final_learners(record: Record, procedure: Procedure) -> list[Tried]:
    """Return the chosen learner, and then any members of it."""
    by_name = {learner.name: learner for learner in procedure.learners}
    wanted = dict.fromkeys([chosen_line(record).model, *procedure.weights])
    return [by_name[name] for name in wanted if name in by_name]


def _with_sources(record: Record, learner: Tried, cite: Cite) -> str:
    title = names.a(names.model(record.performance.endpoint, learner.name))
    return title + cite(*(learner.account or _NO_ACCOUNT).sources)


def _encoding(record: Record, learners: list[Tried]) -> list[str]:
    endpoint = record.performance.endpoint
    scaled = [names.model(endpoint, x.name) for x in learners if x.encoding in _SCALED]
    text = "categorical predictors were coded as indicators, and continuous ones standardised"
    return [f"For {joined(scaled)}, {text}."] if scaled else []
