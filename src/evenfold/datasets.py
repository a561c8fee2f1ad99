"""The bundled table."""

from pathlib import Path

import pandas as pd

EXAMPLE = Path(__file__).parent / "data" / "prostate_recurrence.csv"
EXAMPLE_CREDIT = (
    "Data: Cata et al. 2011, Cleveland Clinic, through the TSHS Resources Portal and Peter "
    "Higgins's R package medicaldata (MIT licence). Follow-up columns are removed and censoring is "
    "ignored."
)


def load_example() -> pd.DataFrame:
    """Return the bundled table of 316 men after prostatectomy; its outcome is "Recurrence"."""
    return pd.read_csv(EXAMPLE)
