"""How a model does from site to site."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from evenfold._core.typing import Floats, Interval, Ints
from evenfold.metrics import METRICS, Tally
from evenfold.metrics.intervals import Z
from evenfold.stats.meta import Pooled, random_effects
from evenfold.study.assess.groups import describe_group

# Fewer than for a subgroup, since a site's score is read as one of several that are pooled.
FEWEST_EVENTS_AT_A_SITE = 5

_Scale = Callable[[Floats], Floats]
# Each score is pooled on a scale on which it is about normal, and then brought back.
_SCALES: dict[str, tuple[_Scale, _Scale]] = {
    "auroc": (lambda area: logit(area.clip(0.001, 0.999)), expit),
    "observed_expected": (lambda ratio: np.log(ratio.clip(0.01)), np.exp),
    "calibration_slope": (np.asarray, np.asarray),
}


@dataclass(frozen=True)
class Sites:
    """Each site's scores, and what they say of a new site.

    Attributes
    ----------
    column : str
    table : pandas.DataFrame
        A row for each site: its `name`, size, and scores with their limits.
    summary : pandas.DataFrame
        For each `score` that two sites have, its random-effects mean and prediction interval.
    within, pooled : Interval
        The AUROC over pairs of patients at one site, and over all pairs.
    """

    column: str
    table: pd.DataFrame
    summary: pd.DataFrame
    within: Interval
    pooled: Interval


def by_site(tally: Tally, column: str, names: Sequence[str], site: Ints) -> Sites:
    """Score each site of some predictions. `site` is each entry's position in `names`."""
    rows = tally.predictions
    table = pd.DataFrame(
        {"name": name}
        | describe_group(
            Tally(rows.take(site == number), tally.draws), list(_SCALES), FEWEST_EVENTS_AT_A_SITE
        )
        for number, name in enumerate(names)
    )
    summary = []
    for score, (forward, back) in _SCALES.items():
        value, low, high = forward(
            table[[score, f"{score}_low", f"{score}_high"]].dropna().to_numpy().T
        )
        if np.count_nonzero(high > low) > 1:
            found = random_effects(value[high > low], ((high - low)[high > low] / (2 * Z)) ** 2)
            summary.append([score, *back(np.array(found[:-1]))])
    within, pooled = (
        METRICS["auroc"].estimate(Tally(replace(rows, fold=fold), tally.draws))
        for fold in (site, np.zeros_like(site))
    )
    columns = ["score", *Pooled._fields[:-1]]
    return Sites(column, table, pd.DataFrame(summary, columns=columns), within, pooled)
