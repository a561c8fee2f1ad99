"""A finding: something about the table that the user should know before any fitting."""

from dataclasses import dataclass

from evenfold.errors import EvenfoldError


@dataclass(frozen=True)
class Finding:
    """A stable `code`, the `columns` concerned, and a `message` that holds no patient's identifier.

    One that `stops` a study says in its message how to go on.
    """

    code: str
    columns: tuple[str, ...]
    message: str
    stops: bool = False


def stop_on(findings: list[Finding] | tuple[Finding, ...]) -> None:
    """Raise one error for all the findings that stop a study, if there are any."""
    if messages := [finding.message for finding in findings if finding.stops]:
        raise EvenfoldError("\n".join(messages))


def flag(option: str, column: str) -> str:
    """Spell an option and its column as they would be typed."""
    plain = all(character.isalnum() or character in "_-.:+" for character in column)
    return f"{option} {column}" if plain else f'{option} "{column}"'
