"""Made-up patients, from the summaries that a model keeps in place of real ones."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from evenfold._core.schema import Column, Kind
from evenfold._core.typing import Floats
from evenfold.model.profile import Profile

if TYPE_CHECKING:
    from evenfold.model.model import Model


def simulated_patients(model: "Model", count: int) -> Floats:
    """Draw encoded rows, with missing values as often as in training.

    They are from the model's imputer. Without one, each column is drawn on its own.
    """
    rng, imputer = np.random.default_rng(0), model.predictor.imputer
    if imputer is None:
        pairs = zip(model.schema.columns, model.profiles, strict=True)
        return np.column_stack([simulated_values(*pair, count, rng) for pair in pairs])
    rows = np.full((count, len(model.profiles)), np.nan)
    rows = replace(imputer, informative=()).filled(rows, rng)[0]
    return np.where(rng.random(rows.shape) < [p.missing for p in model.profiles], np.nan, rows)


def simulated_values(
    column: Column, profile: Profile, count: int, rng: np.random.Generator
) -> Floats:
    """Draw one column's encoded values from its profile."""
    low, high = profile.training_range
    values: Floats
    if column.kind is Kind.CATEGORY:
        shares = np.array(profile.shares)
        values = rng.choice(len(shares), count, p=shares / shares.sum()).astype(np.float64)
    elif column.kind is Kind.FLAG:
        share = (profile.mean - profile.low) / (profile.high - profile.low or 1)
        values = np.where(rng.random(count) < share, profile.high, profile.low)
    elif low >= 0 and profile.mean > profile.typical > 0:  # Skewed, as laboratory values are.
        spread = math.sqrt(2 * math.log(profile.mean / profile.typical))
        spread = max(spread, math.sqrt(math.log1p((profile.sd / profile.mean) ** 2)))
        values = rng.lognormal(math.log(profile.typical), spread, count).clip(low, high)
    else:
        values = rng.normal(profile.mean, profile.sd, count).clip(low, high)
    if column.kind is Kind.COUNT:
        values = values.round()
    return np.where(rng.random(count) < profile.missing, np.nan, values)
