"""Notices in the command's words: options as flags."""

import os

from evenfold.cli.shells import Shell
from evenfold.errors import Choice, Value

# Where Python's keyword is not the flag's name.
_FLAGS = {"folder": "out", "path": "out"}
_WITH_COMMAS = "drop", "keep", "categorical"


def as_flag(choice: Choice) -> str:
    """Spell a choice for this computer's shell, or for both of Windows's if they differ."""
    if os.name != "nt":
        return flag_in(Shell.POSIX, choice)
    usual, other = flag_in(Shell.POWERSHELL, choice), flag_in(Shell.CMD, choice)
    return usual if usual == other else f"{usual} (in {Shell.CMD}, {other})"


def flag_in(shell: Shell, choice: Choice) -> str:
    """Spell a choice as it is typed in a shell."""
    flag = _FLAGS.get(choice.option, choice.option).rstrip("_").replace("_", "-")
    values = choice.values or (True,)
    if choice.option in _WITH_COMMAS and choice.values and "," not in "".join(map(str, values)):
        values = (",".join(map(str, values)),)
    return " ".join(_one(shell, flag, value) for value in values)


def _one(shell: Shell, flag: str, value: Value) -> str:
    if isinstance(value, bool):
        return f"--{flag}" if value else f"--no-{flag}"
    return f"--{flag} {shell.quote(str(value))}"
