"""What the user asks of a study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeAlias

from evenfold._core.files import PathLike
from evenfold._core.labels import find
from evenfold._core.threads import count_threads
from evenfold.errors import EvenfoldError
from evenfold.metrics import METRICS

# Catalogue names and estimators of your own, or a map from a name to either.
Parts: TypeAlias = str | Sequence[Any] | Mapping[str, Any]

MOST_FOLDS = 50
MOST_REPEATS = 100


@dataclass(kw_only=True)
class Options:
    """The options of `run_study`, which are those of `evenfold study`.

    Parameters
    ----------
    target : str
        The outcome column. Column names and labels match whatever their letter case.
    positive : label, optional
        The class to detect. By default, the rarest.
    patient : str, optional
        The column that says whose row it is. A patient's rows always stay together.
    drop : list of str
        Columns to leave out.
    keep : list of str
        Columns to use although they look like identifiers or leaks.
    categorical : list of str
        Columns of numbers that are codes.
    samplers, models, select : list or dict, optional
        Names from `evenfold methods`, and estimators of your own. Each sampler is tried with each
        model, always beside "none". The selectors run one after another before either.
    papers : list of str, optional
        The papers whose recipes to add. By default all three, unless samplers or models are given.
    metric : str, default="log_loss"
        The score by which the model is chosen.
    threshold : float, optional
        The risk at which the positive class is predicted.
    sensitivity : float, optional
        Instead, the sensitivity that the threshold should reach.
    subgroup : list of str
        Columns by which to break the results down.
    folds : int or array-like, default=5
        The number of folds, or each row's fold.
    repeats : int, optional
        How often to repeat the cross-validation. By default, more often on smaller tables.
    seed : int, default=0
    jobs : int, optional
        The number of threads. By default, every core.
    scheduler : str, optional
        The address of a Dask scheduler whose workers fit the folds.
    checkpoint : path, optional
        A folder in which to keep finished folds, so that an interrupted study resumes.
    """

    target: str
    positive: Any = None
    patient: str | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    categorical: Sequence[str] = ()
    samplers: Parts | None = None
    models: Parts | None = None
    select: Parts | None = None
    papers: Sequence[str] | None = None
    metric: str = "log_loss"
    threshold: float | None = None
    sensitivity: float | None = None
    subgroup: Sequence[str] = ()
    folds: int | Sequence[Any] = 5
    repeats: int | None = None
    seed: int = 0
    jobs: int | None = None
    scheduler: str | None = None
    checkpoint: PathLike | None = None

    def __post_init__(self) -> None:
        for name in ("drop", "keep", "categorical", "subgroup"):
            given = getattr(self, name)
            setattr(self, name, (given,) if isinstance(given, str) else tuple(given or ()))
        rankable = [name for name, metric in METRICS.items() if metric.direction]
        self.metric = find(self.metric.replace("-", "_"), rankable, "metric")
        if self.threshold is not None and self.sensitivity is not None:
            raise EvenfoldError("Give --threshold or --sensitivity, not both.")
        if self.threshold is not None and not 0 < self.threshold < 1:
            raise EvenfoldError(f"--threshold is a risk between 0 and 1, not {self.threshold}.")
        if self.sensitivity is not None and not 0 < self.sensitivity <= 1:
            raise EvenfoldError(f"--sensitivity is between 0 and 1, not {self.sensitivity}.")
        if not hasattr(self.folds, "__len__"):
            _check_whole("--folds", self.folds, 2, MOST_FOLDS)
        if self.repeats is not None:
            _check_whole("--repeats", self.repeats, 1, MOST_REPEATS)
        _check_whole("--seed", self.seed, 0, 2**32 - 1)
        count_threads(self.jobs)


def _check_whole(flag: str, value: object, low: int, high: int) -> None:
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise EvenfoldError(f"{flag} is a whole number from {low} to {high}, not {value}.")
