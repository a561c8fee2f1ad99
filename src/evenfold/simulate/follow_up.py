"""A simulated cohort under follow-up, whose true risks are known."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from evenfold._core.typing import Bools, Floats

HORIZON = 60


class Followed(NamedTuple):
    """The table, each row's true risk of the event by `HORIZON`, and whether it came by then."""

    table: pd.DataFrame
    risk: Floats
    had_event: Bools


def followed_cohort(
    rows: int, *, censoring: Literal["random", "dropout", "entry"] = "dropout", seed: int = 0
) -> Followed:
    """Simulate an event (`status` 1) and a competing one (2), with about 60% censored (0).

    With "dropout", patients with a high `marker`, who have the most events, leave soonest. With
    "entry", the study closes on one day, so that those of a late `year` never reach the horizon.
    """
    rng = np.random.default_rng(seed)
    marker, age, *noise = rng.normal(size=(7, rows))
    smoker, treated = rng.random((2, rows)) < 0.4
    entered = rng.uniform(0, 8, rows)
    rates = np.array(
        [
            0.004 * np.exp(0.7 * marker + 0.3 * age + 0.5 * smoker - 0.4 * treated),
            0.003 * np.exp(0.6 * age),
        ]
    )
    # Both hazards rise with time, as a Weibull's of shape 1.3 does.
    times = HORIZON * (rng.exponential(1 / rates) / HORIZON) ** (1 / 1.3)
    left = {
        "random": rng.exponential(100, rows),
        "dropout": rng.exponential(90 * np.exp(-0.6 * marker)),
        "entry": 12 * (9 - entered),
    }[censoring].clip(max=120)
    first, total = times.min(axis=0), rates.sum(axis=0)
    table = pd.DataFrame(
        {
            "marker": marker.round(2),
            "age": (62 + 10 * age).round(),
            "smoker": smoker.astype(int),
            "treated": treated.astype(int),
            "year": 2010 + entered.astype(int),
            **{f"lab_{name}": values.round(2) for name, values in zip("abcde", noise, strict=True)},
            "time": np.minimum(first, left).round(1),
            "status": np.where(first <= left, 1 + times.argmin(axis=0), 0),
        }
    )
    table.attrs["simulated"] = "Simulated data."
    risk = rates[0] / total * -np.expm1(-HORIZON * total)
    return Followed(table, risk, (times[0] == first) & (first <= HORIZON))
