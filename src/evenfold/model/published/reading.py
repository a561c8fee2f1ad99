"""A published model, from its file or from the same keys in a dict."""

import tomllib
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evenfold._core.captions import Caption, Captions
from evenfold._core.files import why_failed
from evenfold._core.labels import find, label_key
from evenfold._core.limits import Limit
from evenfold._core.schema import Schema
from evenfold.errors import listed, quoted_path
from evenfold.model.formula.parser import parse
from evenfold.model.formula.tree import Formula, Operation
from evenfold.model.hazards import Hazards, Periods, Score
from evenfold.model.model import Model
from evenfold.model.predictor import Member, Predictor
from evenfold.model.published import columns
from evenfold.model.published.fields import Fields, refuse
from evenfold.model.published.source import Source
from evenfold.model.published.summands import as_equation
from evenfold.model.rule import DecisionRule
from evenfold.model.steps import Step, chain
from evenfold.outcomes import Endpoint
from evenfold.outcomes.follow_up import TimeToEvent
from evenfold.outcomes.timing import Duration, Timing, horizons_of, unit_in
from evenfold.tables import Conventions

_KINDS = ("log_odds", "log_hazard", "risk")
_KEYS = (
    *("title", "source", "outcome", "event", "threshold", *_KINDS),
    *("baseline_survival", "horizon", "time", "origin", "columns", "example"),
)
_FILE_BYTES = Limit(1_000_000, "bytes")
_ROUNDING = 0.01  # The share of a worked risk by which a paper's rounded coefficients may miss it.


def load_published(file: Path) -> Model:
    """Read a published model's TOML file."""
    _FILE_BYTES.check(file.stat().st_size, f"The published model {quoted_path(file)}")
    try:
        document = tomllib.loads(file.read_bytes().decode("utf-8-sig"))
    except OSError as error:
        refuse(f"Cannot read {quoted_path(file)}: {why_failed(error)}")
    except (ValueError, RecursionError) as error:
        refuse(f"The published model {quoted_path(file)} is not a TOML file in UTF-8: {error}.")
    return published_model({"title": file.stem} | document)


def published_model(description: Mapping[str, Any]) -> Model:
    """Make a model from a paper's formula. It goes wherever a fitted model does.

    Parameters
    ----------
    description : dict
        The keys of a published model's TOML file: `outcome`; one of `log_odds`, `log_hazard` (with
        `baseline_survival`) and `risk`; and any others that the manual lists.

    Raises
    ------
    EvenfoldError
        If the formula has a slip, a key is wrong, or the worked `example` gets another risk.

    Examples
    --------
    >>> model = published_model({"outcome": "died", "log_odds": "-4 + 0.05 * age"})
    >>> model.predict_proba(pd.DataFrame({"age": [80]}))
    array([[0.5, 0.5]])
    """
    given = Fields(description, _KEYS)
    if len(kinds := [kind for kind in _KINDS if kind in given]) != 1:
        refuse(f"A published model has exactly one of {listed(_KINDS)}.")
    if not (target := given.text("outcome")):
        refuse('A published model must name the column of its outcome, as in outcome = "died".')
    stated = {
        str(name): Fields(own, columns.KEYS, f"the column {name!r}")
        for name, own in given.table("columns").items()
    }
    levels = {name: list(own.levels("levels")) for name, own in stated.items() if "levels" in own}
    formula, variables = parse(given.text(kinds[0]), levels)
    names = [variable.name for variable in variables]
    if not names:
        refuse("The formula reads no column.")
    if label_key(target) in map(label_key, names):
        refuse(f"The formula reads {target!r}, which is its outcome.")
    stated = {
        find(name, [*names, target], "column of the formula"): own for name, own in stated.items()
    }
    unstated = Fields({}, ())
    described = [columns.describe(own, stated.get(own.name, unstated)) for own in variables]
    captions = {own.column.name: own.caption for own in described}
    of_outcome = stated.get(target, unstated)
    captions[target] = Caption(of_outcome.text("label"), levels=of_outcome.levels("levels"))
    endpoint, step = _outcome(given, kinds[0], formula, target)
    title = given.text("title") or f"A published model of {target}"
    model = Model(
        recipe=title,
        endpoint=replace(endpoint, caption=captions[target]),
        patient=None,
        schema=Schema(tuple(own.column for own in described)),
        profiles=tuple(own.profile for own in described),
        rule=DecisionRule(
            (0.5, 0.5), 1, given.share("threshold") if "threshold" in given else None
        ),
        conventions=Conventions(
            (), (), tuple(own.convention for own in described), Captions(captions)
        ),
        predictor=Predictor((Member("published", 1.0, chain(), step),), knows_covariance=False),
        source=Source(
            title,
            given.text("source"),
            kinds[0],
            given.text(kinds[0]),
            given.text("event"),
            _survival(given),
        ),
    )
    return _checked(model, given.table("example")) if "example" in given else model


def _outcome(given: Fields, kind: str, formula: Formula, target: str) -> tuple[Endpoint, Step]:
    """Return what is predicted, and the step that gives its risks."""
    if ("baseline_survival" in given) != (kind == "log_hazard"):
        refuse(
            'A log_hazard, and nothing else, has a [baseline_survival], such as "10 years" = 0.95.'
        )
    if "horizon" in given and kind != "risk":
        refuse("Only a risk has a horizon. Write one as 1 / (1 + exp(-(...))) to give it one.")
    if kind != "log_hazard" and "horizon" not in given:
        if "time" in given or "origin" in given:
            refuse("A time or an origin needs a horizon, or a baseline survival.")
        log_odds = Formula(Operation.LOGIT, (formula,)) if kind == "risk" else formula
        return Endpoint(target, (0, 1), 1, True), as_equation(log_odds)
    if kind == "risk":
        horizons, cumulative = [Duration.of(given.text("horizon"))], np.ones(1)
        formula = Formula(Operation.CLOGLOG, (formula,))
    else:
        survival = _survival(given)
        horizons, cumulative = horizons_of(survival), -np.log(list(survival.values()))
        if not survival or len(horizons) != len(survival):
            refuse("The baseline survival needs one number for each of some different times.")
    unit, time = horizons[0].unit, given.text("time") or "time"
    ends = np.array([horizon.to(unit) for horizon in horizons])
    hazards = np.diff(cumulative[ends.argsort()], prepend=0)
    if (hazards < 0).any():
        refuse("The baseline survival rises with time. It is the chance of having had no event.")
    timing = Timing(
        time,
        None,
        unit,
        tuple(ends.tolist()),
        ("0",),
        table_unit=unit and (unit_in(time) or unit),
        horizon_units=tuple(horizon.unit for horizon in horizons if unit),
        origin=given.text("origin"),
    )
    periods, baseline = (
        Periods(np.sort(ends), timing.horizons[0], 0),
        np.column_stack([0 * ends, hazards]),
    )
    score = Score(1, as_equation(formula), np.ones(len(ends)))
    return TimeToEvent(target, (0, 1), 1, True, timing), Hazards(periods, baseline, (score,))


def _survival(given: Fields) -> dict[str, float]:
    """Return any baseline survival, by its times as they were written."""
    table = given.table("baseline_survival")
    survival = Fields(table, list(map(str, table)), "the baseline survival")
    return {time: survival.share(time) for time in map(str, table)}


def _checked(model: Model, example: Mapping[str, Any]) -> Model:
    """Refuse a model that does not give its worked patient's risk, to the digits that are given."""
    names = model.schema.names
    key = "expected_risk" if "risk" in map(label_key, names) else "risk"
    given = Fields(example, [*names, key], "the example")
    if absent := [name for name in (*names, key) if name not in given]:
        refuse(f"The example lacks {listed(absent)}.")
    patient = pd.DataFrame([{name: given.text(name) for name in names}])
    values, expected = model.read(patient, accept="*").values, given.share(key)
    if unread := [name for name, x in zip(names, values[0], strict=True) if np.isnan(x)]:
        refuse(f"The example's {listed(unread)} cannot be read.")
    found = float(model.predictor(values)[0, 1])
    last_digit = 10.0 ** int(Decimal(f"{expected:.10g}").as_tuple().exponent)
    if not abs(found - expected) <= min(last_digit, 0.01) / 2 + _ROUNDING * expected:
        gives = "no risk" if np.isnan(found) else f"a risk of {100 * found:.3g}%"
        refuse(
            f"The formula gives the example {gives}{model.endpoint.when}, and not "
            f"{100 * expected:.6g}%. Check each coefficient, sign and unit against the paper."
        )
    pairs = zip(model.profiles, values[0].tolist(), strict=True)
    return replace(model, profiles=tuple(replace(own, typical=x) for own, x in pairs))
