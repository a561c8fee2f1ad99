"""Declare a sampler's parameters as annotated fields, from which their checks follow."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from numbers import Integral, Real
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    TypeAlias,
    TypeVar,
    dataclass_transform,
    get_args,
    get_origin,
)

from evenfold.errors import EvenfoldError, listed

T = TypeVar("T")


@dataclass_transform(kw_only_default=True, eq_default=False)
def parameters(cls: type[T]) -> type[T]:
    """Write an estimator's `__init__` from its annotated fields and those of its bases."""
    return dataclass(eq=False, repr=False, kw_only=True)(cls)


class Rule(NamedTuple):
    """What a parameter must be, in words and as a test."""

    wording: str
    holds: Callable[[Any], bool]

    def or_none(self) -> "Rule":
        """Allow None as well."""
        return Rule(f"{self.wording}, or None", lambda value: value is None or self.holds(value))


def is_count(value: Any) -> bool:
    """Whether `value` is a whole number of 1 or more."""
    return isinstance(value, Integral) and int(value) >= 1


def is_amount(value: Any) -> bool:
    """Whether `value` is a finite number of 0 or more."""
    return isinstance(value, Real) and 0 <= float(value) < math.inf


def _is_euclidean_search(value: Any) -> bool:
    metric = getattr(value, "metric", None)
    euclidean = metric in ("euclidean", "l2") or (metric == "minkowski" and value.p == 2)
    return euclidean and is_count(getattr(value, "n_neighbors", None))


COUNT = Rule("a whole number of 1 or more", is_count)
AMOUNT = Rule("a number of 0 or more", is_amount)
NEIGHBORS = Rule(
    "a whole number of 1 or more, or a Euclidean NearestNeighbors",
    lambda value: is_count(value) or _is_euclidean_search(value),
)

Count: TypeAlias = Annotated[int, COUNT]
Amount: TypeAlias = Annotated[float, AMOUNT]
Share: TypeAlias = Annotated[float, Rule("between 0 and 1", lambda v: is_amount(v) and v <= 1)]
Switch: TypeAlias = Annotated[bool, Rule("True or False", lambda value: value in (True, False))]
Neighbors: TypeAlias = Annotated[Any, NEIGHBORS]
Categories: TypeAlias = Iterable[Any] | None
Strategy: TypeAlias = (
    str | float | Mapping[Any, int] | list[Any] | Callable[[Any], Mapping[Any, int]]
)


def neighbor_count(value: Any, *, counts_self: bool = True) -> int:
    """Read a `Neighbors` parameter. As in imbalanced-learn, a search object may count the row."""
    return int(value) if isinstance(value, Integral) else max(1, value.n_neighbors - counts_self)


def check_parameters(estimator: object) -> None:
    """Hold each parameter to its annotation: a `Literal`, or `Annotated` with a `Rule`."""
    owner: type = type(estimator)
    for name, rule in _rules(owner):
        if not rule.holds(value := getattr(estimator, name)):
            raise EvenfoldError(f"{owner.__name__}'s {name} must be {rule.wording}, not {value!r}.")


@cache
def _rules(cls: type) -> list[tuple[str, Rule]]:
    rules = []
    for name, field in getattr(cls, "__dataclass_fields__", {}).items():
        details = get_args(field.type)
        if get_origin(field.type) is Literal:
            rules.append((name, Rule(f"one of {listed(details)}", details.__contains__)))
        elif get_origin(field.type) is Annotated:
            rules.append((name, details[1]))
    return rules
