"""What the app keeps: a private folder, and in it a folder for each study or use of a model."""

import filecmp
import json
import re
import secrets
import shutil
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import IO, Any, NamedTuple

from evenfold._core.files import check_closed, patiently, replacing
from evenfold._core.labels import printable
from evenfold._core.limits import Limit
from evenfold.api.folders import MODEL

UPLOAD = Limit(1_000_000_000, "bytes")
FORMULA, PLAN, RISKS, RIVAL = "model.toml", "plan.toml", "risks.xlsx", "rival.toml"

_DESCRIPTION = "job.json"
_LONGEST_TITLE = 120
_ID = re.compile(r"\d{4}-\d\d-\d\d-[0-9a-f]{8}")


class JobKind(StrEnum):
    """The command that a job stands for, or else a model that was made elsewhere."""

    STUDY = "study"
    PREDICT = "predict"
    VALIDATE = "validate"
    UPDATE = "update"
    REPRODUCE = "reproduce"
    PUBLISHED = "published"

    @property
    def uses_model(self) -> bool:
        """Whether it applies a finished model to its table."""
        return self in (JobKind.PREDICT, JobKind.VALIDATE, JobKind.UPDATE)


_TITLES = {
    JobKind.STUDY: "Model from {}",
    JobKind.PREDICT: "Risks for {}",
    JobKind.VALIDATE: "Validation on {}",
    JobKind.UPDATE: "Model updated on {}",
    JobKind.REPRODUCE: "A paper's methods on {}",
    JobKind.PUBLISHED: "A published model",
}


@dataclass(frozen=True)
class Upload:
    """A path to the copy of a file, which messages call by the name that the user knows."""

    copy: Path
    name: str

    def __fspath__(self) -> str:
        return str(self.copy)

    def __str__(self) -> str:
        return self.name


@dataclass
class StoredJob:
    """A table, what is asked of it, and in the end the results, which are then never changed.

    Attributes
    ----------
    name : str
        What the user's file was called. It is shown, and is never part of a path.
    options : dict
        Those of the command and of the file, by their Python keywords.
    credit : str
        The source of an example table.
    title : str
        The user's name for it, if they gave one.
    parent : str
        The id of the job whose model it uses or shortens.
    answers : dict
        What the user has said that is no option, or is not in effect at present.
    changes : list of dict
        The steps that can be undone, as `remedies.UndoStep` has them.
    """

    folder: Path
    kind: JobKind
    created: str
    name: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    credit: str = ""
    title: str = ""
    parent: str = ""
    answers: dict[str, Any] = field(default_factory=dict)
    changes: list[dict[str, Any]] = field(default_factory=list)

    @property
    def id(self) -> str:
        """Its name in addresses."""
        return self.folder.name

    @property
    def label(self) -> str:
        """Its name on the pages."""
        if self.kind is JobKind.STUDY and "target" in self.options:
            return self.title or f"Model of {self.options['target']}, from {self.name}"
        return self.title or _TITLES[self.kind].format(self.name or "a simulated cohort")

    @property
    def table(self) -> Upload:
        """The user's file."""
        return Upload(self.folder / "table", self.name)

    @property
    def model(self) -> Path:
        """Its own copy of the model that it uses, so that it outlives the study."""
        return _model_in(self.folder) or self.folder / MODEL

    @property
    def rival(self) -> Path:
        """Its own copy of a published model with which its study is compared."""
        return self.folder / RIVAL

    @property
    def made_model(self) -> Path | None:
        """The model among its results, if it has one."""
        return _model_in(self.results)

    @property
    def results(self) -> Path:
        """The folder that the command writes."""
        return self.folder / "results"

    @property
    def messages(self) -> Path:
        """What its work printed."""
        return self.folder / "messages.txt"

    @property
    def files(self) -> list[str]:
        """The names of the results."""
        found = self.results.glob("[!.]*")
        return sorted(path.name for path in found if path.is_file())

    @property
    def is_finished(self) -> bool:
        """Whether it has all its results."""
        return (self.folder / "finished").exists()

    def finish(self) -> None:
        """Record that it has."""
        (self.folder / "finished").touch()

    def take_table(self, stream: IO[bytes], name: str, credit: str = "") -> None:
        """Keep a file in place of any earlier one."""
        with replacing(self.table.copy) as draft, draft.open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        self.name, self.credit = file_name(name), credit
        self.save()

    def take_model(self, file: Path) -> None:
        """Keep a copy of the model to use."""
        shutil.copyfile(file, self.folder / file.name)

    def rename(self, title: str) -> None:
        """Give it a name, or with an empty one its usual name."""
        self.title = printable(" ".join(title.split()))[:_LONGEST_TITLE]
        self.save()

    def choose(self, options: dict[str, Any]) -> None:
        """Set some options, and unset those that are None or empty."""
        merged = self.options | options
        self.options = {key: value for key, value in merged.items() if value not in (None, [], {})}
        self.save()

    def save(self) -> None:
        """Write its description."""
        described = {key: value for key, value in vars(self).items() if key != "folder"}
        with replacing(self.folder / _DESCRIPTION) as draft:
            draft.write_text(json.dumps(described, indent=2), "utf-8")

    def delete(self) -> None:
        """Remove its folder, or none of it if a file there is open in another program."""
        check_closed(self.folder)
        patiently(shutil.rmtree, self.folder)


class Branch(NamedTuple):
    """A job, and those that belong under it."""

    job: StoredJob
    children: list["Branch"]


class Store:
    """The folder of jobs. Each is open to the user alone, whoever may read the folder itself."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.folder.mkdir(0o700, parents=True, exist_ok=True)

    def new(self, kind: JobKind) -> StoredJob:
        """Make a folder for a job, which exists once it is saved."""
        now = datetime.now()
        folder = self.folder / f"{now:%Y-%m-%d}-{secrets.token_hex(4)}"
        folder.mkdir(0o700)
        return StoredJob(folder, kind, now.isoformat(" ", "seconds"))

    def copy(self, job: StoredJob) -> StoredJob:
        """Start a job from another's table, model and choices."""
        other = self.new(job.kind)
        for name in ("name", "options", "credit", "parent", "answers", "changes"):
            setattr(other, name, deepcopy(getattr(job, name)))
        for file in filter(Path.exists, [job.table.copy, job.model, job.rival]):
            shutil.copyfile(file, other.folder / file.name)
        other.save()
        return other

    def find(self, name: str) -> StoredJob | None:
        """Return the job with this id, if there is one that can be read."""
        if not _ID.fullmatch(name):
            return None
        try:
            described = json.loads(patiently((self.folder / name / _DESCRIPTION).read_bytes))
            return StoredJob(self.folder / name, **described | {"kind": JobKind(described["kind"])})
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def jobs(self) -> list[StoredJob]:
        """Return them all, the newest first."""
        found = filter(None, (self.find(path.name) for path in self.folder.iterdir()))
        return sorted(found, key=lambda job: job.created, reverse=True)

    def parent_of(self, job: StoredJob) -> StoredJob | None:
        """Return the job that another belongs under. Those of 0.1.0 have only its model's bytes."""
        if job.parent or not job.model.exists():
            return self.find(job.parent)
        for other in self.jobs():
            made = other.made_model
            if made and other.id != job.id and filecmp.cmp(made, job.model, shallow=False):
                return other
        return None

    def tree(self) -> list[Branch]:
        """Return every job under the one whose model it uses: the newest first, at each level."""
        branches = {job.id: Branch(job, []) for job in self.jobs()}
        roots: list[Branch] = []
        for branch in branches.values():
            parent = self.parent_of(branch.job)
            (branches[parent.id].children if parent else roots).append(branch)
        return roots

    def published(self) -> dict[str, StoredJob]:
        """Return the jobs that hold a published formula, by their ids."""
        return {job.id: job for job in self.jobs() if (job.results / FORMULA).is_file()}

    def uses_of(self, job: StoredJob) -> Iterator[StoredJob]:
        """Yield the finished jobs that used a job's model, the newest first."""
        for other in self.jobs():
            if other.kind.uses_model and other.is_finished and self.parent_of(other) == job:
                yield other


def file_name(given: str) -> str:
    """Return the name of an uploaded file, without any folders, in a form that is safe to show."""
    return printable(re.split(r"[/\\]", given)[-1])


def _model_in(folder: Path) -> Path | None:
    return next((folder / name for name in (FORMULA, MODEL) if (folder / name).is_file()), None)
