"""What a frame remembers of how it was read."""

from dataclasses import dataclass

import pandas as pd

from evenfold.errors import Notice


@dataclass(frozen=True)
class Conventions:
    """How a table was read. A model keeps them, so that it reads new tables alike.

    The fields are those of the model file: each is plain, and one that is added has a default.
    """

    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()


def conventions_of(frame: pd.DataFrame) -> Conventions:
    """Return the conventions by which a frame from `read_table` or `tidy` was read."""
    reading = frame.attrs["reading"]
    return Conventions(tuple(reading["missing"]), tuple(reading["not_missing"]))


def notices_of(frame: pd.DataFrame) -> tuple[Notice, ...]:
    """Return what was assumed in reading a frame."""
    return tuple(Notice("assumed", text) for text in frame.attrs.get("assumptions", ()))
