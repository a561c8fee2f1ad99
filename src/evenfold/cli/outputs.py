"""Where a command's results go."""

import re
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evenfold._core.files import check_writable, holding, protect
from evenfold.api.folders import protect_results
from evenfold.cli.streams import check_stdout, stdout_as_utf8
from evenfold.cli.terminal import notice, progress_bar
from evenfold.errors import quoted_path, refusal, remedy

if TYPE_CHECKING:
    import pandas as pd

    from evenfold.api.result import Result

_UNFINISHED = ".unfinished"


@contextmanager
def reserved(
    out: Path, result: type["Result"], inputs: Sequence[Path], *, force: bool
) -> Iterator[None]:
    """Hold a folder during the work, and refuse first one that could not take the results."""
    check_stdout()
    with holding(out):
        result.claim(out, inputs, force=force)
        yield


@contextmanager
def resumable(out: Path) -> Iterator[dict[str, Any]]:
    """Yield the options that show a long run's progress and keep its folds until it is saved."""
    from evenfold.study.fit.checkpoint import clear

    try:
        with progress_bar() as progress:
            yield {"progress": progress, "checkpoint": out / _UNFINISHED}
    except KeyboardInterrupt:
        notice("Interrupted. The same command resumes from the folds that had finished.")
        raise
    clear(out / _UNFINISHED)


@dataclass(frozen=True)
class TableOutput:
    """A file for a command's table, or else standard output. Making one checks it."""

    path: Path | None
    inputs: Sequence[Path]
    force: bool

    def __post_init__(self) -> None:
        from evenfold.tables.write import writer_for

        if self.path is None:
            check_stdout()
            return
        check_writable(self.path)
        protect(self.inputs, [self.path])
        protect_results(self.path)
        writer_for(self.path)

    def deliver(self, frame: "pd.DataFrame", *, marks: Collection[str], optional: str = "") -> None:
        """Write the table. Unless forced, it replaces only an earlier table of the same kind.

        That is one with all the columns `marks`, which the command adds, and with none that would
        be lost, but for those that match the pattern `optional`.
        """
        from evenfold.tables.write import header_of, write_csv, writer_for

        if self.path is None:
            stdout_as_utf8()
            write_csv(frame, sys.stdout)
            sys.stdout.flush()
            return
        if not self.force and self.path.is_file() and self.path.stat().st_size:
            earlier = set(header_of(self.path))
            lost = earlier - set(map(str, frame.columns))
            if not (earlier >= set(marks) and all(re.fullmatch(optional, name) for name in lost)):
                raise refusal(
                    "file_taken",
                    f"{quoted_path(self.path)} exists, and is not this command's earlier output.",
                    remedy("to write elsewhere", path=None),
                    remedy("if you no longer need that file", force=True),
                )
        writer_for(self.path)(frame, self.path)
        notice(f"Wrote {len(frame):,} rows to {self.path}.")
