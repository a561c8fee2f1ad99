"""The annotations of a sampler's parameters: those that all estimators share, and its own."""

from collections.abc import Callable, Iterable, Mapping
from numbers import Integral
from typing import Annotated, Any, TypeAlias

from evenfold._core.parameters import Amount, Count, Rule, Share, Switch, is_count, parameters

__all__ = [
    "Amount",
    "Categories",
    "Count",
    "Neighbors",
    "Rule",
    "Share",
    "Strategy",
    "Switch",
    "neighbor_count",
    "parameters",
]


def _is_euclidean_search(value: Any) -> bool:
    metric = getattr(value, "metric", None)
    euclidean = metric in ("euclidean", "l2") or (metric == "minkowski" and value.p == 2)
    return euclidean and is_count(getattr(value, "n_neighbors", None))


Neighbors: TypeAlias = (
    Count | Annotated[Any, Rule("a Euclidean NearestNeighbors", _is_euclidean_search)]
)
Categories: TypeAlias = Iterable[Any] | None
Strategy: TypeAlias = (
    str | float | Mapping[Any, int] | list[Any] | Callable[[Any], Mapping[Any, int]]
)


def neighbor_count(value: Any, *, counts_self: bool = True) -> int:
    """Read a `Neighbors` parameter. As in imbalanced-learn, a search object may count the row."""
    return int(value) if isinstance(value, Integral) else max(1, value.n_neighbors - counts_self)
