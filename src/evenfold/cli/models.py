"""`evenfold predict` and `validate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from evenfold._core.files import protect
from evenfold.cli import arguments as arg
from evenfold.cli.outputs import deliver, reserve
from evenfold.cli.terminal import notice, say, show

if TYPE_CHECKING:
    import pandas as pd

    from evenfold.model import Model


@arg.reads_a_table
def predict(
    model: arg.ModelFile,
    table: arg.TableFile,
    *,
    out: arg.OutFile = None,
    explain: Annotated[
        bool, Option("--explain", help="Add the columns that move each patient's risk most.")
    ] = False,
    reader: arg.Reader,
) -> None:
    """Give each row its risks, predicted class and warnings."""
    protect([model, table], filter(None, [out]))
    loaded, frame = _load(model, table, reader)
    predictions = loaded.predict_table(frame, explain=explain)
    deliver(predictions, out)
    if flagged := int((predictions["warnings"] != "").sum()):
        notice(f"{flagged:,} of {len(predictions):,} rows have warnings; see that column.")


@arg.reads_a_table
def validate(
    model: arg.ModelFile,
    table: arg.TableFile,
    *,
    out: arg.Folder,
    target: Annotated[str | None, arg.column_option("The outcome. [default: the model's]")] = None,
    patient: arg.Patient = None,
    subgroup: arg.Subgroup = None,
    seed: arg.Seed = 0,
    force: arg.Force = False,
    reader: arg.Reader,
) -> None:
    """Report how a saved model does on another cohort.

    Writes report.html, predictions.csv and summary.json into DIR.
    """
    loaded, frame = _load(model, table, reader, patient)
    from evenfold.api.validation import ValidationResult, validate_model
    from evenfold.report import frames

    reserve(out, ValidationResult.FILES, [model, table], force=force)
    result = validate_model(
        loaded, frame, target=target, patient=patient, subgroup=subgroup or (), seed=seed
    )
    result.save(out, force=force)
    for finding in result.findings:
        notice(finding.message)
    show(frames.estimates(result.estimate), words=(0, 2))
    say("\n".join(["", *result.performance.in_words(), "", f"Report: {out / 'report.html'}"]))


def _load(
    model: Path, table: Path, reader: arg.Reader, patient: str | None = None
) -> tuple["Model", "pd.DataFrame"]:
    from evenfold.model import load_model

    loaded = load_model(model)
    return loaded, reader.read(
        table, **{**loaded.reading, "text": [*loaded.reading["text"], patient]}
    )
