"""`evenfold resample` and `methods`."""

from typing import Annotated

from typer import Option

from evenfold._core.labels import unused
from evenfold.cli import arguments as arg
from evenfold.cli.outputs import TableOutput
from evenfold.cli.terminal import notice, say, show


@arg.reads_a_table
def resample(
    table: arg.TableFile,
    *,
    target: arg.Target,
    sampler: Annotated[str, Option(metavar="NAME", help="Such as smote; see `evenfold methods`.")],
    out: arg.OutFile = None,
    patient: Annotated[
        str | None, arg.column_option("Says whose row it is. It is empty in a new row.")
    ] = None,
    drop: Annotated[
        arg.Names, arg.column_option("Kept in the output, but not used in distances. Repeatable.")
    ] = None,
    classes: arg.Classes = None,
    keep: arg.Keep = None,
    categorical: arg.Categorical = None,
    seed: arg.Seed = 0,
    force: arg.ForceFile = False,
    reader: arg.Reader,
) -> None:
    """Write a resampled copy of a table, for training only."""
    output = TableOutput(out, [table], force)
    frame = reader.read(table, text=unused(patient, drop))
    from evenfold.api.resample import resample_table

    result = resample_table(
        frame,
        target,
        sampler,
        drop=unused(patient, drop),
        classes=classes or (),
        keep=keep or (),
        categorical=categorical or (),
        seed=seed,
    )
    output.deliver(result.table, marks=result.table.columns.difference(frame.columns))
    for note in result.notes:
        notice(note)
    show(result.stages, aside=True)
    notice(
        f"New rows are marked in the column {result.table.columns[-1]!r}, and "
        f"{result.table.columns[-2]!r} gives the row that each came from. This table is for "
        "training only: a score measured on it, even by cross-validation, is inflated. "
        "`evenfold study` resamples inside each fold."
    )


def methods() -> None:
    """List every sampler, selector and model."""
    from evenfold.study.candidates.catalogue import listing

    lines = listing()
    width = max(len(name) for _, name, _ in lines)
    for kind, name, description in lines:
        say(f"{name:<{width}}  {kind:<8}  {description}")
