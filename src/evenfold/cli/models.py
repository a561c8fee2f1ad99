"""`evenfold predict` and `validate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from evenfold._core.files import recover
from evenfold.cli import arguments as arg
from evenfold.cli.outputs import TableOutput, reserved
from evenfold.cli.terminal import notice, say, show, unsaid

if TYPE_CHECKING:
    import pandas as pd

    from evenfold.model import Model

# The columns of `predict` that come and go with the model and with --explain.
_MODELS_COLUMNS = r"p_.*|likeliest|(feature|value|contribution)_\d+"


@arg.reads_a_table
def predict(
    model: arg.ModelFile,
    table: arg.TableFile,
    *,
    out: arg.OutFile = None,
    explain: Annotated[
        bool, Option("--explain", help="Add the columns that move each patient's risk most.")
    ] = False,
    force: arg.ForceFile = False,
    reader: arg.Reader,
) -> None:
    """Give each row its risks, predicted class and warnings."""
    output = TableOutput(out, [model, table], force)
    loaded, frame = _load(model, table, reader)
    predictions = loaded.predict_table(frame, explain=explain)
    output.deliver(predictions, marks=("predicted", "warnings"), optional=_MODELS_COLUMNS)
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
    keep: Annotated[arg.Names, arg.column_option("Repeats, but is not the patient.")] = None,
    real_rows: arg.RealRows = False,
    small_counts: arg.SmallCounts = False,
    seed: arg.Seed = 0,
    force: arg.Force = False,
    reader: arg.Reader,
) -> None:
    """Report how a saved model does on another cohort.

    Writes report.html, predictions.csv and summary.json into DIR.
    """
    loaded, frame = _load(model, table, reader, patient)
    from evenfold.api.validation import ValidationResult, validate_model
    from evenfold.report.sections import answer

    with reserved(out, ValidationResult, [model, table], force=force):
        result = validate_model(
            loaded,
            frame,
            target=target,
            patient=patient,
            subgroup=subgroup or (),
            keep=keep or (),
            real_rows=real_rows,
            small_counts=small_counts,
            seed=seed,
        )
        result.save(out, force=force)
    for finding in unsaid(result.findings, frame):
        notice(finding)
    show(result.tables["estimates"].cells, words=(0, 2))
    found = result.record.performance
    say("\n".join(["", *answer.in_words(found), answer.expected_and_observed(found)]))
    say(f"\nReport: {out / 'report.html'}")


def _load(
    model: Path, table: Path, reader: arg.Reader, patient: str | None = None
) -> tuple["Model", "pd.DataFrame"]:
    from evenfold.model import load_model

    recover(model.parent)
    loaded = load_model(model)
    return loaded, reader.read(
        table, **{**loaded.reader.options, "text": [*loaded.reader.options["text"], patient]}
    )
