"""Records as `summary.json`."""

import json
import math
from typing import Any

from evenfold._core.typing import Interval
from evenfold.cohort.sample import Sample
from evenfold.errors import Notice
from evenfold.model import Card
from evenfold.model.card import AtHorizon
from evenfold.model.update import Method
from evenfold.report import methods
from evenfold.report.sections import missingness, planned, ratios, sampling, short
from evenfold.report.sections.follow_up import details_of
from evenfold.study.assess.performance import Performance
from evenfold.study.assess.sites import Sites
from evenfold.study.assessment import Assessment
from evenfold.study.external import External, Validation
from evenfold.study.record import Record
from evenfold.study.update import Update


def study_summary(record: Record) -> dict[str, Any]:
    """Summarise a study."""
    selection = record.selection
    return {
        **_assessment(record),
        "folds": int(record.held_out.fold.max()),
        "repeats": record.performance.repeats,
        "seed": record.seed,
        "metric": selection.metric,
        "chosen": selection.chosen,
        "features_used": list(selection.predictors),
        "developed_on": record.sample.flow.developed._asdict(),
        "subsample": record.subsample and record.subsample._asdict(),
        "other_horizons": list(map(_at_horizon, record.other_horizons)),
        "resampling": {
            "verdict": record.verdict.text,
            "comparisons": record.verdict.table.to_dict("records"),
        },
        "importance": record.importance,
        "odds_ratios": [],
        **ratios.summary(record),
        **missingness.summary(record),
        **planned.summary(record),
        **short.summary(record),
        "periods": record.periods.table.to_dict("records") if record.periods else [],
        "methods": methods.paragraphs(record),
    }


def _assessment(record: Assessment) -> dict[str, Any]:
    compared = {name: intervals(found.difference) for name, found in record.comparisons.items()}
    return {
        "version": record.version,
        **sample_summary(record.sample),
        **_performance(record.performance),
        **details_of(record).summary(),
        **sampling.summary(record),
        "comparisons": compared,
        **_sites(record.sites),
    }


def _external(record: External) -> dict[str, Any]:
    return _assessment(record) | {
        "chosen": record.recipe,
        "model_version": record.model_version or None,
        "shifts": record.shifts.to_dict("records"),
    }


def update_summary(record: Update) -> dict[str, Any]:
    """Summarise an update."""
    endpoint, method = record.performance.endpoint, record.change.method
    # With two classes, what was added to the log odds of the one to detect.
    intercepts = dict(zip(endpoint.names, record.intercepts, strict=True))
    if len(intercepts) == 2:
        own, other = record.intercepts[endpoint.positive], record.intercepts[1 - endpoint.positive]
        intercepts = {endpoint.positive_name: own - other}
    is_line = method is not Method.REFIT
    return _external(record) | {
        "update": {
            "method": method and method.value,
            "slope": record.slope if is_line else None,
            "intercepts": intercepts if is_line else None,
            "old_threshold": record.old_rule.threshold,
            "history": list(record.history),
        },
        "before": intervals(record.before),
        "methods": methods.paragraphs(record),
    }


def _at_horizon(own: AtHorizon) -> dict[str, Any]:
    return {
        "horizon": own.horizon,
        "threshold": own.rule.threshold,
        "unscored_rows": own.card.unscored,
        "estimate": intervals(own.card.estimate),
    }


def validation_summary(record: Validation) -> dict[str, Any]:
    """Summarise a model's validation on another cohort."""
    return _external(record) | {
        "external": record.external,
        "periods": record.periods.table.to_dict("records") if record.periods else [],
        "development": record.card and _development(record.card, record.performance.endpoint.names),
        "methods": methods.paragraphs(record),
    }


def _development(card: Card, names: list[str]) -> dict[str, Any]:
    return {
        "patients": card.patients,
        "classes": dict(zip(names, card.counts, strict=True)),
        "estimate": intervals(card.estimate),
        "updates": list(card.updates),
    }


def sample_summary(sample: Sample) -> dict[str, Any]:
    """Say what was studied, and what was assumed and found in its table."""
    return {
        "source": sample.source,
        "target": sample.target,
        "patient": sample.patient,
        "rows": sample.rows,
        "patients": sample.patients,
        "clusters": sample.clusters or None,
        "flow": [{"step": name} | n._asdict() for name, n in sample.flow.steps.items()],
        "classes": sample.counts,
        "features": list(sample.predictors),
        "findings": list(map(_finding, sample.notices)),
    }


def as_json(summary: dict[str, Any]) -> str:
    """Write a summary, with null for what is undefined."""
    return json.dumps(_without_nan(summary), indent=2, allow_nan=False) + "\n"


def _performance(performance: Performance) -> dict[str, Any]:
    endpoint, classes = performance.endpoint, performance.classes
    benefits = performance.curves["net_benefit"].groupby("class", sort=False)
    return {
        "positive": endpoint.positive_name,
        "threshold": performance.threshold,
        "observed_risk": float(performance.overall["observed"]),
        "estimate": intervals(performance.estimate),
        "by_class": classes.to_dict("records"),
        "subgroups": performance.subgroups.to_dict("records"),
        "net_benefit": {
            name: rows.drop(columns="class").to_dict("records") for name, rows in benefits
        },
    }


def _sites(sites: Sites | None) -> dict[str, Any]:
    if sites is None:
        return {"sites": []}
    return {
        "sites": sites.table.astype({"events": "Int64"}).to_dict("records"),
        "site_summary": {
            **intervals({"within_site_auroc": sites.within, "pooled_auroc": sites.pooled}),
            "sites": sites.count,
            "pooled_sites": sites.pooled_sites,
            "random_effects": sites.summary.set_index("score").to_dict("index"),
        },
    }


def intervals(estimates: dict[str, Interval]) -> dict[str, dict[str, float]]:
    """Give each score its value, low and high."""
    return {name: found._asdict() for name, found in estimates.items()}


def _finding(notice: Notice) -> dict[str, Any]:
    return {"code": notice.code, "columns": list(notice.columns), "message": notice.advised}


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_without_nan, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
