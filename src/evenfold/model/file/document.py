"""A model as a JSON document and a list of arrays, and back, guided by the fields' annotations."""

import math
from collections.abc import Callable
from dataclasses import is_dataclass
from enum import StrEnum
from functools import cache
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from evenfold._core.typing import Array, Floats, Ints
from evenfold.errors import EvenfoldError
from evenfold.model import steps
from evenfold.model.encoding import Encoder, Recoder
from evenfold.model.file.checks import require

STEPS: dict[str, type] = {
    "activation": steps.Activation,
    "chain": steps.Chain,
    "encoder": Encoder,
    "kernel": steps.Kernel,
    "linear": steps.Linear,
    "neighbors": steps.Neighbors,
    "recoder": Recoder,
    "sum": steps.Sum,
    "take": steps.Take,
    "trees": steps.Trees,
}
_STEP_NAMES = {kind: name for name, kind in STEPS.items()}
_DTYPES = {Floats: "f", Ints: "i", Array: "fi"}


def to_document(value: Any, kind: Any, store: Callable[[Array], str]) -> Any:
    """Describe a value of an annotated `kind`. Arrays go to `store`, which names them."""
    if kind is steps.Step:
        if type(value) not in _STEP_NAMES:
            raise EvenfoldError(
                "The model holds an estimator of your own that cannot be saved as plain arrays. "
                "Use it in memory, or add one of evenfold's models to the study."
            )
        return {"step": _STEP_NAMES[type(value)], **to_document(value, type(value), store)}
    if kind in _DTYPES:
        return store(value)
    if get_origin(kind) is tuple:
        return [to_document(item, get_args(kind)[0], store) for item in value]
    if fields := _fields(kind):
        return {name: to_document(getattr(value, name), k, store) for name, k in fields.items()}
    return value


def from_document(data: Any, kind: Any, fetch: Callable[[str], Array]) -> Any:
    """Build a value of an annotated `kind`, refusing anything that is not exactly of that kind."""
    if kind is steps.Step:
        name = data.get("step") if isinstance(data, dict) else None
        require(isinstance(name, str) and name in STEPS, "It has a step of an unknown kind.")
        rest = {key: item for key, item in data.items() if key != "step"}
        return from_document(rest, STEPS[str(name)], fetch)
    if kind in _DTYPES:
        array = fetch(from_document(data, str, fetch))
        require(array.dtype.kind in _DTYPES[kind], f"{data!r} holds the wrong type of number.")
        return array.astype(np.float64, copy=False) if kind == Floats else array
    if get_origin(kind) is tuple:
        require(isinstance(data, list), "It has something else in place of a list.")
        return tuple(from_document(item, get_args(kind)[0], fetch) for item in data)
    if fields := _fields(kind):
        require(
            isinstance(data, dict) and data.keys() == fields.keys(),
            f"A {kind.__name__} should have the fields {', '.join(fields)}.",
        )
        return kind(**{name: from_document(data[name], k, fetch) for name, k in fields.items()})
    if isinstance(kind, type) and issubclass(kind, StrEnum):
        require(data in list(kind), f"It names an unknown {kind.__name__}.")
        return kind(data)
    allowed = get_args(kind) if isinstance(kind, UnionType) or get_origin(kind) else (kind,)
    require(
        type(data) in allowed and (type(data) is not float or math.isfinite(data)),
        f"It has {str(data)[:40]!r} in place of a {_spelt(allowed)}.",
    )
    return data


@cache
def _fields(kind: Any) -> dict[str, Any]:
    return get_type_hints(kind) if is_dataclass(kind) or hasattr(kind, "_fields") else {}


def _spelt(kinds: tuple[type, ...]) -> str:
    return " or ".join("null" if kind is NoneType else kind.__name__ for kind in kinds)
