"""Where a command's results go."""

import io
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evenfold._core.files import claim_folder, protect
from evenfold.cli.terminal import notice, progress_bar

if TYPE_CHECKING:
    import pandas as pd

_UNFINISHED = ".unfinished"


def reserve(out: Path, names: Sequence[str], inputs: Sequence[Path], *, force: bool) -> None:
    """Refuse now, rather than after the work, a folder that the results could not be written to."""
    protect(inputs, [out / name for name in names])
    claim_folder(out, names, force=force)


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


def deliver(frame: "pd.DataFrame", out: Path | None) -> None:
    """Write CSV to a file, or else to standard output as UTF-8."""
    from evenfold.tables import write_csv

    if out is None and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    write_csv(frame, out or sys.stdout)
    if out is not None:
        notice(f"Wrote {len(frame):,} rows to {out}.")
