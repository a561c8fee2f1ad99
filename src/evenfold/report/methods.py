"""The methods paragraph and the TRIPOD+AI items, written from what ran."""

from importlib.metadata import version

import pandas as pd

from evenfold.metrics import METRICS
from evenfold.model import Model
from evenfold.report.formats import in_sentence, joined, percent
from evenfold.study.assess.evaluation import Evaluation
from evenfold.study.candidates.recipe import NO_SAMPLER

# Items of Collins et al., BMJ 2024;385:e078378, and where a report gives what they ask for.
_TRIPOD = (
    ("7", "Data preparation", "Findings; Methods"),
    ("9a", "Choice of predictors", "Findings; Methods"),
    ("10", "Sample size", "Findings"),
    ("11", "Missing data", "Cohort; Methods"),
    ("12a to 12c", "Use of the data, handling of predictors, model building", "Methods"),
    ("12e", "Measures of performance", "Performance; Methods"),
    ("13", "Class imbalance and recalibration", "Did resampling help?; Methods"),
    ("15", "Model output and thresholds", "The answer; Methods"),
    ("20b, 21", "Participants and events", "Cohort"),
    ("22", "Model specification", "The file model.evenfold"),
    ("23a", "Performance with intervals", "Performance; Decisions"),
)


def tripod(has_subgroups: bool) -> pd.DataFrame:
    """List the checklist items that the report supports."""
    fairness = [("14, 23a", "Fairness: performance in subgroups", "Subgroups")] * has_subgroups
    return pd.DataFrame([*_TRIPOD, *fairness], columns=["Item", "Topic", "Where"])


def paragraph(evaluation: Evaluation, model: Model) -> str:
    """Describe the analysis as a paper's methods section would."""
    return " ".join([*_design(evaluation), *_choice(evaluation, model)])


def _design(evaluation: Evaluation) -> list[str]:
    results = evaluation.results
    cohort, folds = results.cohort, results.folds
    recipes = [*results.candidates, *results.failures]
    samplers = sorted({r.sampler.name for r in recipes if r.sampler != NO_SAMPLER})
    selectors = sorted({part.name for recipe in recipes for part in recipe.select})
    together = [f"each patient's rows ({cohort.patient})"] * (cohort.patient is not None)
    together += ["identical rows"] * bool(cohort.unit.max() < cohort.patient_unit.max())
    dealt = "stratified " * isinstance(results.options.folds, int)
    steps = ["imputation", "encoding", "scaling"]
    steps += [f"feature selection ({', '.join(selectors)})"] * bool(selectors)
    steps += [f"class balancing ({', '.join(samplers)})"] * bool(samplers)
    return [
        f"We predicted {cohort.target} ({len(cohort.labels)} classes) from "
        f"{len(cohort.schema.columns):,} candidate predictors in {len(cohort.y):,} records.",
        f"We compared {len(recipes)} modelling strategies, built on "
        f"{joined(dict.fromkeys(recipe.learner.name for recipe in recipes))}, by {dealt}"
        f"{folds.count}-fold cross-validation"
        + (f" repeated {folds.repeats} times" if folds.repeats > 1 else "")
        + (f", keeping {joined(together)} in one fold." if together else "."),
        f"Within each fold, {joined(steps)} were learned from the training records alone, and only "
        "real records were scored.",
        "The package's own forests and trees took missing values as they were; for other models, "
        "gaps were filled with the training median and marked by an indicator.",
        "Risks were recalibrated by penalised logistic regression on their logarithms, fitted to "
        "predictions from an inner cross-validation.",
    ]


def _choice(evaluation: Evaluation, model: Model) -> list[str]:
    options, chosen = evaluation.results.options, evaluation.chosen.recipe
    metric = in_sentence(METRICS[options.metric].title)
    unit = "records" if evaluation.results.cohort.patient is None else "patients"
    if options.sensitivity is not None:
        rule = f"was set within each fold to reach a sensitivity of {percent(options.sensitivity)}"
    elif options.threshold is not None:
        rule = "was fixed in advance"
    else:
        rule = "was each class's prevalence in the training records, so that classes count equally"
    saved = "" if model.threshold is None else f" ({percent(model.threshold)} in the final model)"
    return [
        f"The decision threshold {rule}{saved}.",
        f"We chose the steadiest strategy unless another led it on {metric} by "
        f"{evaluation.margin:.1f} standard errors, and refitted the choice, {chosen.name}, on all "
        "the records.",
        "Its performance was corrected for that choice by bootstrap bias-corrected "
        f"cross-validation ({evaluation.weights.shape[1] - 1:,} draws of {unit}), which also gave "
        "the 95% intervals.",
        "AUROC was computed over pairs of records in the same fold.",
        f"The analysis used evenfold {version('evenfold')} with seed {options.seed}.",
    ]
