"""What evenfold raises and warns of."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_LISTED = 12


class EvenfoldError(ValueError):
    """Something that the user can mend. The message says what is wrong, where, and what to do."""


class EvenfoldWarning(UserWarning):
    """The result is defined, but may not be what the user expects."""


class FallbackWarning(EvenfoldWarning):
    """A method could not run as published on this data, and did something simpler."""


def listed(names: Iterable[object]) -> str:
    """Quote names for a message, cutting a long list short."""
    quoted = [repr(str(name)) for name in names]
    hidden = len(quoted) - _MOST_LISTED
    return ", ".join(quoted[:_MOST_LISTED]) + (f" and {hidden} more" if hidden > 0 else "")


def unknown(what: str, name: object, known: Iterable[object]) -> EvenfoldError:
    """Build the error for a name that does not exist, suggesting the nearest that does."""
    choices = {str(choice).casefold(): str(choice) for choice in known}
    nearest = get_close_matches(str(name).casefold(), choices, n=1, cutoff=0.5)
    advice = (
        f"Did you mean {choices[nearest[0]]!r}?"
        if nearest
        else f"Choose from {listed(choices.values())}."
    )
    return EvenfoldError(f"There is no {what} {str(name)!r}. {advice}")
