"""What evenfold tells its user: notices, and the errors and warnings that carry them.

A notice states a fact and offers remedies. It never spells an option: each interface words the
remedies in its own way, as keywords in Python and as flags in the command.
"""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import NamedTuple, TypeAlias

from evenfold.codes import Severity, meaning

_MOST_LISTED = 12

Value: TypeAlias = bool | int | float | str | None


class Choice(NamedTuple):
    """An option, by its Python keyword, and the values to give it. With none, the user picks."""

    option: str
    values: tuple[Value, ...]


Spell: TypeAlias = Callable[[Choice], str]


def as_keyword(choice: Choice) -> str:
    """Spell a choice as it is typed in Python."""
    match choice.values:
        case ():
            return f"{choice.option}=..."
        case (value,):
            return f"{choice.option}={value!r}"
    return f"{choice.option}={list(choice.values)!r}"


@dataclass(frozen=True)
class Remedy:
    """One way forward: options to pass together, and a phrase that says when or why."""

    purpose: str
    choices: tuple[Choice, ...]

    def worded(self, spell: Spell = as_keyword) -> str:
        """Return the options as they are typed, and then the purpose."""
        return " ".join([" and ".join(map(spell, self.choices)), self.purpose]).strip()


def remedy(purpose: str, **options: Value | Iterable[Value]) -> Remedy:
    """Make a remedy. An option takes a value, several, or None if only the user can know which.

    Examples
    --------
    >>> remedy("to leave it out", drop="chapter").worded()
    "drop='chapter' to leave it out"
    """
    return Remedy(purpose, tuple(Choice(name, _several(given)) for name, given in options.items()))


@dataclass(frozen=True)
class Notice:
    """Something that the user should know: a finding, an assumption, or the cause of an error.

    Attributes
    ----------
    code : str
        A stable name for its kind, registered in `evenfold.codes`.
    text : str
        The fact, in whole sentences. It is saved in reports, so it points to no patient.
    columns, values : tuple of str
        The columns and the cell values that it is about, under the same rule.
    remedies : tuple of Remedy
    stops : bool
        Whether the work cannot go on until it is mended.
    detail : str
        A sentence that helps to find the place, such as a cell and its row. It is never saved.
    figures : dict
        The numbers in the text by name, where another output words the fact in its own way.
    """

    code: str
    text: str
    columns: tuple[str, ...] = ()
    values: tuple[str, ...] = ()
    remedies: tuple[Remedy, ...] = ()
    stops: bool = False
    detail: str = ""
    figures: dict[str, float] = field(default_factory=dict, compare=False, repr=False)

    def __str__(self) -> str:
        return self.message

    @property
    def severity(self) -> Severity:
        """How much it matters."""
        return meaning(self.code).severity

    @property
    def advised(self) -> str:
        """The fact, and any advice that goes with its code."""
        return f"{self.text} {meaning(self.code).advice}".rstrip()

    @property
    def message(self) -> str:
        """The whole notice, for a user of Python."""
        return self.worded()

    def worded(self, spell: Spell = as_keyword) -> str:
        """Return the whole notice, with each option as `spell` writes it."""
        ways = ", or ".join(way.worded(spell) for way in self.remedies)
        return " ".join(filter(None, [self.advised, self.detail, ways and f"Pass {ways}."]))


class _Noticed(Exception):
    """An exception made of notices. A plain sentence stands for one that has no remedy."""

    def __init__(self, *notices: Notice | str) -> None:
        super().__init__(*notices)
        self.notices = tuple(
            notice if isinstance(notice, Notice) else Notice("message", notice)
            for notice in notices
        )

    def __str__(self) -> str:
        return self.worded()

    def worded(self, spell: Spell = as_keyword) -> str:
        """Return a line for each notice, with each option as `spell` writes it."""
        return "\n".join(notice.worded(spell) for notice in self.notices)


class EvenfoldError(_Noticed, ValueError):
    """Something that the user can mend. Its `notices` say what is wrong, where, and what to do."""


class EvenfoldWarning(_Noticed, UserWarning):
    """The result is defined, but may not be what the user expects."""


class FallbackWarning(EvenfoldWarning):
    """A method could not run as published on this data, and did something simpler."""


def refusal(
    code: str, text: str, *remedies: Remedy, columns: Iterable[str] = (), detail: str = ""
) -> EvenfoldError:
    """Build the error for one thing that has remedies."""
    notice = Notice(code, text, tuple(columns), remedies=remedies, stops=True, detail=detail)
    return EvenfoldError(notice)


def stop_on(notices: Iterable[Notice]) -> None:
    """Raise one error for all the notices that stop the work, if there are any."""
    if stopping := [notice for notice in notices if notice.stops]:
        raise EvenfoldError(*stopping)


def listed(names: Iterable[object]) -> str:
    """Quote names for a message, cutting a long list short."""
    quoted = [repr(str(name)) for name in names]
    hidden = len(quoted) - _MOST_LISTED
    return ", ".join(quoted[:_MOST_LISTED]) + (f" and {hidden} more" if hidden > 0 else "")


def quoted_path(path: object) -> str:
    """Quote a path for a message, without doubling the backslashes that separate its folders."""
    return repr(str(path)).replace("\\\\", "\\") if os.name == "nt" else repr(str(path))


def unknown(what: str, name: object, known: Iterable[object]) -> EvenfoldError:
    """Build the error for a name that does not exist, suggesting the nearest that does."""
    choices = {str(choice).casefold(): str(choice) for choice in known}
    nearest = get_close_matches(str(name).casefold(), choices, n=1, cutoff=0.5)
    advice = (
        f"Did you mean {choices[nearest[0]]!r}?"
        if nearest
        else f"Choose from {listed(choices.values())}."
    )
    return refusal("unknown_name", f"There is no {what} {str(name)!r}. {advice}")


def _several(given: Value | Iterable[Value]) -> tuple[Value, ...]:
    if given is None:
        return ()
    return (given,) if isinstance(given, str) or not isinstance(given, Iterable) else tuple(given)
