"""How far each predictor moves the final model's risks."""

import numpy as np
import pandas as pd

from evenfold.cohort import Cohort
from evenfold.model import Model

_IMPORTANCE_CELLS = 3_000_000


def importance(model: Model, cohort: Cohort) -> dict[str, float]:
    """Return the mean size of each predictor's contribution to a risk, the largest first."""
    columns = pd.Index(cohort.schema.names).get_indexer(model.schema.names)
    # A row's cost grows with the square of the columns.
    size = min(len(cohort.values), int(np.clip(_IMPORTANCE_CELLS / len(columns) ** 2, 3, 400)))
    rows = np.random.default_rng(0).choice(len(cohort.values), size, replace=False)
    found = pd.Series(model.importance(cohort.values[rows][:, columns]), model.schema.names)
    return dict(found.sort_values(ascending=False, kind="stable").to_dict())
