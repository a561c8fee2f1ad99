"""What the user says of a table's columns."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from evenfold._core.labels import find, find_all
from evenfold.errors import listed, refusal

_LISTS = ("drop", "keep", "categorical", "subgroup")


@dataclass(kw_only=True)
class Roles:
    """The options that say what each column is for. `Options` describes them."""

    target: str
    positive: Any = None
    classes: Sequence[Any] = ()
    patient: str | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    categorical: Sequence[str] = ()
    subgroup: Sequence[str] = ()
    missing: Sequence[str | float] = ()
    not_missing: Sequence[str | float] = ()
    real_rows: bool = False

    def __post_init__(self) -> None:
        for name in (*_LISTS, "classes", "missing", "not_missing"):
            given = getattr(self, name)
            several = isinstance(given, Iterable) and not isinstance(given, str)
            setattr(self, name, tuple(given) if several else () if given is None else (given,))

    @classmethod
    def among_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        """Pick the options out of a function's arguments."""
        return cls(**{f.name: arguments[f.name] for f in fields(cls) if f.name in arguments})

    def spelt_as_in(self, columns: Iterable[str]) -> Self:
        """Return the same roles, with each name as a table that has these columns spells it."""
        names = list(columns)
        lists: dict[str, Any] = {role: find_all(getattr(self, role), names) for role in _LISTS}
        patient = None if self.patient is None else find(self.patient, names)
        found = replace(self, target=find(self.target, names), patient=patient, **lists)
        found._refuse_two_roles()
        return found

    def _refuse_two_roles(self) -> None:
        target, patient = {self.target}, {self.patient} - {None}
        clashes: dict[str, Set[str | None]] = {
            "the target and the patient": target & patient,
            "the target and left out": target & {*self.drop},
            "the target and a subgroup": target & {*self.subgroup},
            "the patient and a subgroup": patient & {*self.subgroup},
            "left out and kept": {*self.drop} & {*self.keep},
        }
        for roles, both in clashes.items():
            if names := sorted(map(str, both)):
                text = f"Column {listed(names)} cannot be both {roles}."
                raise refusal("two_roles", text, columns=names)
