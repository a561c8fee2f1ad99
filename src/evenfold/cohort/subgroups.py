"""Groups of patients for which results are given apart."""

import pandas as pd

from evenfold._core.labels import label_text
from evenfold._core.schema import holds_numbers
from evenfold.cohort import screening
from evenfold.errors import refusal

_MOST_SUBGROUPS = 12
_FEWEST_ROWS = 10


def make_subgroups(name: str, cells: pd.Series, is_code: bool) -> pd.Categorical:
    """Group by level, or a measurement into thirds. Rare levels could identify, and are pooled."""
    if cells.nunique() > _MOST_SUBGROUPS and screening.could_identify(name, cells):
        text = (
            f"Subgroups of {name!r} would put identifiers or dates in the report. Group it first."
        )
        raise refusal("private_subgroup", text, columns=[name])
    if holds_numbers(cells) and not is_code and cells.nunique() > _MOST_SUBGROUPS / 2:
        thirds = pd.qcut(cells, 3, duplicates="drop")
        ranges = cells.groupby(thirds, observed=False).agg(["min", "max"]).dropna()
        spelt = {third: f"{low:.4g} to {high:.4g}" for third, (low, high) in ranges.iterrows()}
        groups, order = thirds.astype(object).map(spelt), list(dict.fromkeys(spelt.values()))
    else:
        groups = cells.astype(object).map(label_text, na_action="ignore")
        counts = groups.value_counts().head(_MOST_SUBGROUPS)
        order = sorted(counts.index[counts >= _FEWEST_ROWS])
        if not order:
            text = f"No subgroup of {name!r} has {_FEWEST_ROWS} rows or more."
            raise refusal("small_subgroups", text, columns=[name])
        groups = groups.where(groups.isin(order) | groups.isna(), "(other)")
    levels = [*order, "(other)", "(missing)"]
    return pd.Categorical(groups.fillna("(missing)"), levels).remove_unused_categories()
