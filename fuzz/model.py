"""Coverage-guided fuzzing of the model loader: `python fuzz/model.py -max_total_time=120`.

It needs atheris. A model must load and predict, or be refused with an EvenfoldError. Edits are
made inside the zip, where its checksums would not stop them, and to the zip itself.
"""

import io
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import atheris
import pandas as pd

# Imported first, since Numba cannot compile instrumented code.
import evenfold.neighbors
import evenfold.tables
import evenfold.trees.nodes  # noqa: F401

with atheris.instrument_imports(include=["evenfold"]):
    from evenfold.errors import EvenfoldError
    from evenfold.model import load_model

KEPT = Path(__file__).parents[1] / "tests" / "model" / "format-1"
ROWS = pd.read_csv(KEPT / "rows.csv")
SCRATCH = Path(tempfile.mkdtemp()) / "model.evenfold"


def unpack(path):
    """Return a zip's entries."""
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


MODELS = [unpack(path) for path in sorted(KEPT.glob("*.evenfold"))]


def edited(content, choices):
    """Replace a few bytes with a few others."""
    start = choices.ConsumeIntInRange(0, len(content))
    removed = choices.ConsumeIntInRange(0, 8)
    added = choices.ConsumeBytes(
        removed if choices.ConsumeBool() else choices.ConsumeIntInRange(0, 8)
    )
    return content[:start] + added + content[start + removed :]


def try_one(data):
    """Damage a kept model as the data says, and load it."""
    choices = atheris.FuzzedDataProvider(data)
    entries = dict(choices.PickValueInList(MODELS))
    for _ in range(choices.ConsumeIntInRange(0, 3)):
        name = "model.json" if choices.ConsumeBool() else choices.PickValueInList(list(entries))
        entries[name] = edited(entries[name], choices)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in entries.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    whole = packed.getvalue()
    SCRATCH.write_bytes(edited(whole, choices) if choices.ConsumeIntInRange(0, 4) == 4 else whole)
    with suppress(EvenfoldError):
        load_model(SCRATCH).predict_table(ROWS)


if __name__ == "__main__":
    atheris.Setup(sys.argv, try_one)
    atheris.Fuzz()
