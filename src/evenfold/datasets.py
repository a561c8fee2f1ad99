"""The bundled table."""

from pathlib import Path

import pandas as pd

EXAMPLE = Path(__file__).parent / "data" / "prostate_recurrence.csv"


def load_example() -> pd.DataFrame:
    """Return the bundled table of 316 men after prostatectomy; its outcome is "Recurrence"."""
    return pd.read_csv(EXAMPLE)
