"""A points score as a page to print, with what its rounding costs."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from evenfold._core.schema import Kind
from evenfold._core.typing import Floats, Ints
from evenfold._core.words import percent
from evenfold.model.export.inputs import Input, inputs_of
from evenfold.model.export.page import render
from evenfold.model.export.points import Bands, Score, score_of, simulated_patients
from evenfold.model.model import Model

_SIMULATED = 10_000
_LEAST_RISK, _MOST_RISK = 0.01, 0.95  # Totals beyond these share a line of the table.
_ROUGH = 0.15


class _Line(NamedTuple):
    totals: str
    risk: str
    reaches_threshold: bool


def points_page(model: Model) -> str:
    """Return the text of a page with a model's points, and the risk of each total."""
    score, inputs = score_of(model), inputs_of(model)
    scored = {bands.column for item in score.items for bands in item.bands}
    items = [
        {
            "inputs": [inputs[bands.column] for bands in item.bands],
            "bands": [_band_names(inputs[bands.column], bands) for bands in item.bands],
            "points": item.points.tolist(),
        }
        for item in score.items
    ]
    return render(
        "points",
        model,
        items=items,
        unscored=[one.label for at, one in enumerate(inputs) if at not in scored],
        lines=_lines(score, model.threshold),
        threshold=None if model.threshold is None else percent(model.threshold),
        odds_ratio=f"{math.exp(score.unit):.2f}",
        cost=_cost(model, score),
    )


def _band_names(one: Input, bands: Bands) -> list[str]:
    if bands.cuts is None:
        return [*one.choice_labels, "Not known"]
    cuts = bands.cuts.tolist()
    if not cuts:
        return ["Any value", "Not known"]
    between = [_range(one, low, high) for low, high in pairwise(cuts)]
    return [f"Under {cuts[0]:,.12g}", *between, f"{cuts[-1]:,.12g} or more", "Not known"]


def _range(one: Input, low: float, high: float) -> str:
    if one.column.kind is Kind.COUNT and high - low == 1:
        return f"{low:,.12g}"
    return f"{low:,.12g} to under {high:,.12g}"


def _lines(score: Score, threshold: float | None) -> list[_Line]:
    totals = np.arange(score.most + 1)
    risks = score.risks(totals)
    reaches = np.zeros(len(totals), dtype=bool) if threshold is None else risks >= threshold
    # A rare outcome needs its small risks told apart.
    least = min(_LEAST_RISK, (threshold or 1) / 4)
    low, high = risks < least, (risks > _MOST_RISK) & (reaches | (threshold is None))
    lines = [
        _Line(str(total), percent(risks[total]), bool(reaches[total]))
        for total in totals[~low & ~high].tolist()
    ]
    if low.any():
        lines.insert(0, _Line(_span(totals[low]), f"under {percent(least)}", False))
    if high.any():
        lines.append(_Line(_span(totals[high]), f"over {percent(_MOST_RISK)}", bool(reaches[-1])))
    return lines


def _span(totals: Ints) -> str:
    return f"{totals[0]} to {totals[-1]}" if len(totals) > 1 else str(totals[0])


def _cost(model: Model, score: Score) -> dict[str, object]:
    """Compare the score's risks with the model's, on simulated patients."""
    rows = simulated_patients(model, _SIMULATED)
    exact: Floats = model.risks(rows)[:, model.rule.positive]
    rounded = score.risks(score.totals(rows))
    half, nearly_all, worst = np.quantile(np.abs(rounded - exact), [0.5, 0.95, 1]).tolist()
    crossed = None
    if model.threshold is not None:
        crossed = percent(
            float(np.mean((rounded >= model.threshold) != (exact >= model.threshold)))
        )
    return {
        "patients": f"{len(rows):,}",
        "half": f"{100 * half:.2g}",
        "nearly_all": f"{100 * nearly_all:.2g}",
        "worst": f"{100 * worst:.2g}",
        "crossed": crossed,
        "is_rough": nearly_all > _ROUGH,
    }
