"""Quoting an argument so that it can be pasted into a shell, alike in all where that can be."""

import re
import shlex
from enum import StrEnum

# PowerShell splits a word at a stray comma, and at a point or a colon if it starts like an option.
_WORD = r"(?:-\d+(?:\.\d+)?|[\w.:+=][\w.:+=-]*)"
_BARE = re.compile(rf"{_WORD}(?:,{_WORD})*")
_CMD_VARIABLE = re.compile(r"%[^%\s][^%]*%")
# Inside double quotes, PowerShell reads variables, escapes, and typographic quotes as plain ones.
_POWERSHELL_SPECIAL = re.compile(r'[`"\u201c-\u201e]|\$[\w{(?$^:]')
_POWERSHELL_QUOTE = re.compile(r"['\u2018-\u201b]")


class Shell(StrEnum):
    """A language of command lines, by the name that its users know."""

    POWERSHELL = "PowerShell"
    CMD = "Command Prompt"
    POSIX = "macOS or Linux"

    def quote(self, text: str) -> str:
        """Return an argument as it is typed, in double quotes if they will do."""
        if _BARE.fullmatch(text):
            return text
        if self is Shell.CMD:
            return _for_cmd(text)
        if self is Shell.POWERSHELL and _POWERSHELL_SPECIAL.search(text):
            return "'" + _POWERSHELL_QUOTE.sub(r"\g<0>\g<0>", text) + "'"
        if self is Shell.POSIX and set(text) & set('"$`\\!'):
            return shlex.quote(text)
        return f'"{text}"'


def _for_cmd(text: str) -> str:
    # Quotes between the percent signs become part of the name, which then is that of no variable.
    parts = text.split("%") if _CMD_VARIABLE.search(text) else [text]
    # Backslashes are doubled before a quote. So is a quote, since cmd does not know \" for one.
    escaped = (re.sub(r'(\\+)(?="|\Z)', r"\1\1", part).replace('"', '""') for part in parts)
    return "%".join(f'"{part}"' for part in escaped)
