"""How a model reads a new table: as its training table was read."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from evenfold._core.labels import find, label_key, label_text
from evenfold._core.schema import Kind, Schema, is_frame
from evenfold._core.typing import TableLike
from evenfold.errors import EvenfoldError, listed
from evenfold.tables import Conventions, tidy


@dataclass(frozen=True)
class ModelReader:
    """The columns that a model needs, and the conventions by which their cells are read."""

    schema: Schema
    patient: str | None
    conventions: Conventions

    @property
    def options(self) -> dict[str, Any]:
        """The options with which `read_table` reads a new file."""
        worded = [c.name for c in self.schema.columns if not all(map(_is_plain_number, c.levels))]
        return {
            "text": [*worded, *filter(None, [self.patient])],
            "numeric": [c.name for c in self.schema.columns if c.kind is not Kind.CATEGORY],
            "used": self.schema.names,
            "missing": self.conventions.missing,
            "not_missing": self.conventions.not_missing,
        }

    def tidied(self, table: TableLike) -> pd.DataFrame:
        """Read a frame's cells as the training table's were read."""
        if not is_frame(table):
            raise EvenfoldError(
                f"The model takes a data frame with the columns {listed(self.schema.names)}."
            )
        return tidy(table, **self.options)

    def needed(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Pick the model's columns out of a tidied frame."""
        exact = set(frame.columns)
        present = set(map(label_key, exact))
        if absent := [name for name in self.schema.names if label_key(name) not in present]:
            raise EvenfoldError(
                f"The table lacks {listed(absent)}, which the model needs. "
                "Add each of them, with empty cells where a value is not known."
            )
        return frame[[n if n in exact else find(n, frame.columns) for n in self.schema.names]]


def _is_plain_number(level: str) -> bool:
    try:
        return label_text(float(level)) == level
    except ValueError:
        return False
