"""The bundled table, and a way to unbalance any other."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from evenfold._core.typing import Seed, TableLike

EXAMPLE = Path(__file__).parent / "data" / "prostate_recurrence.csv"
EXAMPLE_CREDIT = (
    "Data: Cata et al. 2011, Cleveland Clinic, through the TSHS Resources Portal and Peter "
    "Higgins's R package medicaldata (MIT licence). Follow-up columns are removed and censoring is "
    "ignored."
)


def load_example() -> pd.DataFrame:
    """Return the bundled table of 316 men after prostatectomy; its outcome is "Recurrence"."""
    return pd.read_csv(EXAMPLE)


def make_imbalance(
    X: TableLike,
    y: Any,
    *,
    sampling_strategy: Mapping[Any, int] | Callable[..., Mapping[Any, int]],
    random_state: Seed = None,
    verbose: bool = False,
    **kwargs: Any,
) -> tuple[Any, Any]:
    """Cut classes down, at random, to the sizes that `sampling_strategy` gives them.

    That is a dict, or a function of `y` and `kwargs` that returns one. `verbose` prints the sizes.

    Examples
    --------
    >>> make_imbalance([[1], [2], [3], [4]], list("aabb"), sampling_strategy={"b": 1})[1]
    ['a', 'a', 'b']
    """
    from evenfold.sampling import RandomUnderSampler

    if callable(sampling_strategy):
        sampling_strategy = partial(sampling_strategy, **kwargs)
    sampler = RandomUnderSampler(sampling_strategy=sampling_strategy, random_state=random_state)
    resampled = sampler.fit_resample(X, y)
    if verbose:
        (_, before), (_, after) = sampler.stages_
        print(f"The classes had {before} rows, and now have {after}.")
    return resampled
