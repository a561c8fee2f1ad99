"""A study's Methods, gathered from the parts that ran. Each part supplies its own sentence."""

from collections.abc import Iterable, Iterator
from importlib.metadata import version

from evenfold._core.words import counted, in_sentence, joined, percent
from evenfold.cohort import Cohort
from evenfold.metrics import METRICS
from evenfold.model import Model
from evenfold.study.assess.evaluation import Evaluation, needed_lead
from evenfold.study.candidates.recipe import CLASS_WEIGHT, NO_SAMPLER, Part
from evenfold.study.fit.results import Results
from evenfold.study.fit.stacking import calibrator_of


def methods(evaluation: Evaluation, model: Model) -> tuple[str, ...]:
    """Return paragraphs on the data and design, on the models, and on the estimates."""
    results = evaluation.results
    paragraphs = _data(results, model), _models(evaluation), _estimates(evaluation, model)
    return tuple(" ".join(sentences) for sentences in paragraphs)


def intervals(draws: int, unit: str, how: str = "") -> str:
    """Say how the intervals were made. `how` goes on from "bootstrap draws of patients"."""
    return (
        f"The 95% intervals rest on {draws:,} bootstrap draws of {unit}{how}. Those of AUROC and "
        "of proportions are Agresti and Coull's, on the effective number of patients; the "
        "others are percentiles."
    )


def _data(results: Results, model: Model) -> Iterator[str]:
    cohort = results.cohort
    offered, used = cohort.schema.names, model.schema.names
    patients = "" if cohort.patient is None else f" of {cohort.patient_unit.max() + 1:,} patients"
    yield cohort.outcome.methods()
    yield (
        f"There were {len(cohort.values):,} records{patients}, and "
        f"{counted(len(offered), 'candidate predictor')}."
    )
    if len(used) < len(offered):
        yield f"The final model uses {len(used):,} of them: {joined(used)}."
    yield results.design.methods(_kept_together(cohort))
    yield "Every step was learned from the training records of a fold alone."


def _kept_together(cohort: Cohort) -> str:
    kinds = []
    if cohort.patient is not None:
        kinds.append(f"each patient's rows ({cohort.patient})")
    if cohort.unit.max() < cohort.patient_unit.max():
        kinds.append("identical rows")
    return " and ".join(kinds)


def _models(evaluation: Evaluation) -> Iterator[str]:
    results = evaluation.results
    recipes = list(results.candidates)
    for learner in dict.fromkeys(recipe.learner for recipe in recipes):
        yield learner.methods()
    if selectors := _names(part for recipe in recipes for part in recipe.select):
        yield f"Predictors were selected within each fold ({selectors})."
    samplers = [recipe.sampler for recipe in recipes if recipe.sampler != NO_SAMPLER]
    if CLASS_WEIGHT in samplers:
        yield "Weighting the classes equally was tried."
    if resampled := _names(part for part in samplers if part != CLASS_WEIGHT):
        yield f"Resampling of the training records was tried ({resampled})."
        yield "Only real records were scored."
    if results.failures:
        yield f"Fitting failed for {joined(recipe.name for recipe in results.failures)}."
    yield calibrator_of(evaluation.chosen.recipe).methods()


def _names(parts: Iterable[Part]) -> str:
    return ", ".join(sorted({part.name for part in parts}))


def _estimates(evaluation: Evaluation, model: Model) -> Iterator[str]:
    results, eligible = evaluation.results, evaluation.eligible
    options, chosen = results.options, evaluation.chosen.recipe.name
    if options.sensitivity is not None:
        rule = f"was set within each fold to reach a sensitivity of {percent(options.sensitivity)}"
    elif options.threshold is not None:
        rule = "was fixed in advance"
    else:
        rule = "was each class's prevalence in the training records, so that classes count equally"
    saved = "" if model.threshold is None else f" ({percent(model.threshold)} in the final model)"
    yield f"The decision threshold {rule}{saved}."
    if len(eligible) > 1:
        yield (
            f"Of {len(eligible)} eligible candidates, {eligible[0].recipe.name!r} was to be chosen "
            f"unless another led it on {in_sentence(METRICS[options.metric].title)} by "
            f"{needed_lead(len(eligible)):.1f} standard errors. The choice, {chosen!r}, was "
            "refitted on all the records, and its performance was corrected for having been "
            "chosen by bootstrap bias-corrected cross-validation."
        )
    else:
        yield "The final model was fitted to all the records."
    unit = "records" if results.cohort.patient is None else "patients"
    yield intervals(
        evaluation.left_out.shape[1] - 1, unit, ", each scored on those that it left out"
    )
    yield "AUROC was computed over pairs of records in the same fold."
    yield f"The analysis used evenfold {version('evenfold')} with seed {options.seed}."
