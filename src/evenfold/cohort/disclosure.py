"""Which counts may be shown."""

import numpy as np

from evenfold._core.limits import FEWEST_PATIENTS_SHOWN
from evenfold._core.typing import Array, Bools


def is_small(patients: Array) -> Bools:
    """Tell which counts could point to a patient. None at all cannot."""
    return (patients > 0) & (patients < FEWEST_PATIENTS_SHOWN)


def withheld(patients: Array) -> Bools:
    """Tell which rows of a table of counts to hide, given that its margins are known.

    A row with a small count is hidden. Subtraction from the margins gives the sum of the hidden
    rows, so the smallest of the others join them until that sum has no small count either.
    """
    hidden: Bools = np.asarray(is_small(patients).any(axis=1))
    for row in np.argsort(patients.sum(axis=1), kind="stable"):
        if is_small(patients[hidden].sum(axis=0)).any() and patients[row].any():
            hidden[row] = True
    return hidden
