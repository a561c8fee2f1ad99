"""The words by which a reader knows a score and a model, with those for outcomes and columns."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from evenfold._core.prose import (
    heading,
    in_prose,
    in_words,
    label_and_unit,
    level_in_words,
    listing,
    spelt,
)
from evenfold._core.typing import Interval
from evenfold._core.words import number, percent, told_apart
from evenfold.metrics import EVERY_METRIC
from evenfold.outcomes import Endpoint
from evenfold.outcomes.naming import (
    answer_of,
    column,
    competing,
    event,
    had,
    outcome,
    predicted,
    state,
    subject,
    unnamed,
)
from evenfold.outcomes.stages import Stages
from evenfold.study.assess.performance import Performance
from evenfold.study.candidates.titles import candidate_title, model_title

__all__ = [
    "a",
    "answer_of",
    "candidate",
    "categories",
    "category",
    "classed_as",
    "column",
    "competing",
    "estimate",
    "event",
    "had",
    "heading",
    "in_prose",
    "in_words",
    "label_and_unit",
    "leading",
    "level_in_words",
    "likelihood",
    "listing",
    "miscalibration",
    "model",
    "outcome",
    "predicted",
    "score",
    "span",
    "spelt",
    "state",
    "subject",
    "unnamed",
]

_SCORES = {
    "observed_expected": "Observed/expected ratio",
    "calibration_error": "Integrated calibration index",
    "precision": "Positive predictive value",
    "npv": "Negative predictive value",
    "concordance": "Concordance index",
    "ordinal_concordance": "Ordinal concordance index",
    "f1": "F1 score",
    "mcc": "Matthews correlation coefficient",
}


def score(name: str) -> str:
    """Name a score in full."""
    return _SCORES.get(name) or EVERY_METRIC[name].title


def estimate(
    found: Interval, digits: int = 2, *, as_share: bool = False, first: bool = True
) -> str:
    """Print an estimate in a sentence. The `first` of a paragraph says what its interval is."""
    value, low, high = map(percent, found) if as_share else told_apart(*found, digits)
    if not math.isfinite(found.low):
        return value
    return f"{value} ({'95% CI ' * first}{low} to {high})"


def span(values: Iterable[float], digits: int = 2) -> str:
    """Say over what some estimates "ranged", or what each "was"."""
    ordered = sorted(values)
    low, high = number(ordered[0], digits), number(ordered[-1], digits)
    return f"was {low} in each" if low == high else f"ranged from {low} to {high}"


def miscalibration(found: Performance) -> list[str]:
    """Say how the risks are wrong, by the 95% intervals of the ratio and the slope."""
    ratio, slope = found.estimate["observed_expected"], found.estimate["calibration_slope"]
    of = f" for {leading(found.endpoint)}" if found.endpoint.is_multiclass else ""
    faults = {
        f"too high{of}": ratio.high < 1,
        f"too low{of}": ratio.low > 1,
        "too extreme": slope.high < 1,
        "too close to the average": slope.low > 1,
    }
    return [fault for fault, holds in faults.items() if holds]


def likelihood(endpoint: Endpoint) -> str:
    """Name the kind of regression that an endpoint has."""
    return "hazard" if endpoint.when else "multinomial" if endpoint.is_multiclass else "logistic"


def category(endpoint: Endpoint, label: object) -> str:
    """Name one of several classes, which may be an adjective or a code, as a noun."""
    level = endpoint.level(label)
    if level.isdigit():
        return state(endpoint, label)
    kind = "stage" if isinstance(endpoint, Stages) else "category"
    return (
        f"the {kind} \N{LEFT DOUBLE QUOTATION MARK}{in_prose(level)}\N{RIGHT DOUBLE QUOTATION MARK}"
    )


def leading(endpoint: Endpoint) -> str:
    """Name the state to detect, among any number."""
    return category(endpoint, endpoint.positive_name) if endpoint.is_multiclass else event(endpoint)


def classed_as(endpoint: Endpoint, label: object) -> str:
    """Name one of several classes, as it follows those words."""
    level = endpoint.level(label)
    return state(endpoint, label) if level.isdigit() else in_prose(level)


def categories(endpoint: Endpoint) -> str:
    """Name an endpoint's classes together."""
    return "stages" if isinstance(endpoint, Stages) else "categories"


class _Parts(NamedTuple):
    select: str
    sampler: str
    model: str


def candidate(endpoint: Endpoint, name: str, *, selection: bool = False) -> str:
    """Name a candidate such as "smote + forest", and if asked what selected its predictors."""
    *select, sampler, model = name.split(" + ") if " + " in name else ("none", name)
    parts = _Parts(" + ".join(select), sampler, model)
    return candidate_title(parts, likelihood(endpoint), selection=selection)


def a(title: str) -> str:
    """Put an article before the title of a model that takes one, as "a random forest" does."""
    head = re.split(r" with |, selecting | \(", title)[0]
    is_countable = head.endswith(
        ("regression", "ensemble", "forest", "tree", "machine", "perceptron")
    )
    return f"a {title}" if is_countable else title


def model(endpoint: Endpoint, name: str) -> str:
    """Name a learner."""
    return model_title(name, likelihood(endpoint))
