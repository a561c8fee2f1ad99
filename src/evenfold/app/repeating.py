"""A job's results in one archive, with all that a colleague needs to repeat them by command."""

from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

from evenfold.app.forms import TRANSLATIONS
from evenfold.app.jobs import PLAN, JobKind, StoredJob
from evenfold.app.roles import keywords_of
from evenfold.cli.flags import flag_in
from evenfold.cli.shells import Shell
from evenfold.errors import Choice

INSTRUCTIONS = "to-repeat.txt"
_OUT = "repeated"


def write_archive(job: StoredJob, stream: IO[bytes]) -> None:
    """Pack the results, the model that was used, and the command. The table is not among them."""
    with ZipFile(stream, "w", ZIP_DEFLATED) as packed:
        for path in sorted(job.results.glob("[!.]*")):
            for each in [path, *sorted(path.rglob("*"))]:
                packed.write(each, each.relative_to(job.folder))
        if job.kind.uses_model:
            packed.write(job.model, _model_used(job))
        if job.answers.get("rival"):
            packed.write(job.rival, job.rival.name)
        if job.kind is not JobKind.PUBLISHED:
            table = f"put {job.name} in this folder, and " if job.name else ""
            text = f"To repeat these results, {table}run this here:\n\n{_in_every_shell(job)}\n"
            packed.writestr(INSTRUCTIONS, text)


def _in_every_shell(job: StoredJob) -> str:
    """Return the command, or its forms if they differ: the colleague's computer may be any."""
    shells: dict[str, list[Shell]] = {}
    for shell in Shell:
        shells.setdefault(command_line(job, shell), []).append(shell)
    if len(shells) == 1:
        return next(iter(shells))
    return "\n\n".join(f"In {', or in '.join(own)}:\n{line}" for line, own in shells.items())


def command_line(job: StoredJob, shell: Shell = Shell.POSIX) -> str:
    """Return the command that gives a job's results, in the folder of its unpacked archive."""
    inputs = [shell.quote(job.name)] if job.name else []
    options = keywords_of(job) | {"out": _OUT}
    if job.kind is JobKind.STUDY:
        options = {"plan": f"{job.results.name}/{PLAN}", "out": _OUT}
    elif job.kind is JobKind.REPRODUCE:
        inputs.insert(0, job.answers["paper"])
    else:
        inputs.insert(0, _model_used(job))
        options["out"] += ".csv" * (job.kind is JobKind.PREDICT)
    flags = [flag_in(shell, choice) for choice in _choices(options)]
    return " ".join(["evenfold", job.kind, *inputs, *flags])


def _model_used(job: StoredJob) -> str:
    """Name it apart from an update's own model, to which the command must not be applied."""
    return f"model-used{Path(job.model).suffix}"


def _choices(options: Mapping[str, Any]) -> list[Choice]:
    """Return options as the command takes them, which is with text in place of each mapping."""
    choices = []
    for name, value in options.items():
        if name == "recode":
            value = [f"{column}:{','.join(_pairs(codes))}" for column, codes in value.items()]
        elif name in TRANSLATIONS:
            value = _pairs(value)
        choices.append(Choice(name, tuple(value) if isinstance(value, list) else (value,)))
    return choices


def _pairs(mapping: Mapping[str, Any]) -> list[str]:
    return [f"{key}={value}" for key, value in mapping.items()]
