"""Turn each form of `sampling_strategy` into a number for each class that it touches."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np

from evenfold._core.parameters import is_amount
from evenfold._core.typing import Ints
from evenfold.errors import EvenfoldError, unknown
from evenfold.sampling.classes import Classes
from evenfold.sampling.parameters import Strategy

Action: TypeAlias = Literal["over", "under", "clean"]

# By class code: the rows to add ("over") or to keep ("under"). Cleaning reads only the keys.
Targets: TypeAlias = dict[int, int]

_FORMS = {
    "over": "a name such as 'auto', a ratio above 0 and up to 1, a dict of counts or a function",
    "clean": "a name such as 'auto', or a list of classes (cleaning cannot aim at a count)",
}


def resolve(strategy: Strategy, action: Action, classes: Classes, y: Ints) -> Targets:
    """Return the targets of `strategy` for the rows whose class codes are `y`."""
    counts: list[int] = classes.sizes(y).tolist()
    if isinstance(strategy, str):
        size = max(counts) if action == "over" else min(counts)
        sizes = dict.fromkeys(_named(strategy, action, classes, counts), size)
    elif action == "clean" and isinstance(strategy, list | tuple | np.ndarray):
        sizes = {classes.code(label): min(counts) for label in strategy}
    elif action != "clean" and isinstance(strategy, Real) and 0 < float(strategy) <= 1:
        sizes = {
            code: _size_at_ratio(float(strategy), action, counts, code)
            for code in _named("auto", action, classes, counts)
        }
    elif action != "clean" and isinstance(strategy, Mapping):
        sizes = _explicit(strategy, action, classes, counts)
    elif action != "clean" and callable(strategy):
        sizes = _explicit(strategy(np.array(classes.labels)[y]), action, classes, counts)
    else:
        forms = _FORMS.get(action, _FORMS["over"])
        raise EvenfoldError(f"sampling_strategy must be {forms}, not {strategy!r}.")
    return {code: sizes[code] - (counts[code] if action == "over" else 0) for code in sorted(sizes)}


def smallest_class(classes: Classes, counts: Any) -> int:
    """Return the code of the smallest class; of several, the one whose label sorts first."""
    return min(classes.listing, key=counts.__getitem__)


def _named(name: str, action: Action, classes: Classes, counts: list[int]) -> set[int]:
    # Classes of one size are treated alike, or the result would depend on how they are spelt.
    every = set(classes.listing)
    minority, majority = ({c for c in every if counts[c] == end(counts)} for end in (min, max))
    groups = {
        "all": every,
        "not minority": every - minority or every,
        "not majority": every - majority or every,
    }
    if action == "over":
        groups |= {"auto": groups["not majority"], "minority": minority}
    else:
        groups |= {"auto": groups["not minority"], "majority": majority}
    if name in groups:
        return groups[name]
    if name in ("minority", "majority"):
        verb = "add rows to the largest" if action == "over" else "cut only the smallest"
        raise EvenfoldError(f"sampling_strategy={name!r} would {verb} class. Use 'auto'.")
    raise unknown("sampling_strategy", name, groups)


def _size_at_ratio(ratio: float, action: Action, counts: list[int], code: int) -> int:
    nudge = 1 + 1e-12  # In floating point, 100 * 0.29 is just under 29.
    if action == "over":
        return max(counts[code], int(max(counts) * ratio * nudge))
    return int(min(counts[code], min(counts) / ratio * nudge))


def _explicit(wanted: Any, action: Action, classes: Classes, counts: list[int]) -> Targets:
    if not isinstance(wanted, Mapping):
        raise EvenfoldError(f"The sampling_strategy function must return a dict, not {wanted!r}.")
    sizes = {}
    for label, size in wanted.items():
        code = classes.code(label)
        request = f"sampling_strategy asks for {size} rows of class {classes.name(code)}"
        if not is_amount(size) or size < 1 or size != int(size):
            raise EvenfoldError(f"{request}. Give a whole number of 1 or more.")
        if size < counts[code] if action == "over" else size > counts[code]:
            verb, bound = ("add", "least") if action == "over" else ("remove", "most")
            raise EvenfoldError(
                f"{request}, which has {counts[code]}, and this sampler can only {verb} rows. "
                f"Ask for at {bound} {counts[code]}."
            )
        sizes[code] = int(size)
    return sizes
