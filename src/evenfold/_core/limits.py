"""Sizes past which input is refused, and below which nothing is shown or claimed."""

from typing import NamedTuple

from evenfold.errors import EvenfoldError


class Limit(NamedTuple):
    """The most of something that evenfold takes."""

    most: int
    unit: str

    def check(self, found: float, subject: str) -> None:
        """Refuse `found` units of `subject` (such as "The table") if that is too many."""
        if found > self.most:
            raise EvenfoldError(
                f"{subject} has {found:,.0f} {self.unit}; the limit is {self.most:,}."
            )


# No output shows or stores what fewer patients than this have in common: it could point to one.
FEWEST_PATIENTS_SHOWN = 5
# With fewer patients than this on either side, a group gets no score and a study makes no claim.
FEWEST_EVENTS_SCORED = 10
LONG_TABLE = 60_000  # With more rows, an equation is fitted in one pass after a pilot.
# It tries every product of so many of the strongest predictors, or in a long table of more.
PAIRED_PREDICTORS = (10, 15)
# Of a restricted cubic spline.
FEWEST_KNOTS, USUAL_KNOTS, MOST_KNOTS = 3, 4, 7

FILE_BYTES = Limit(4_000_000_000, "bytes")
UNPACKED_BYTES = Limit(4_000_000_000, "bytes when unpacked")
COLUMNS = Limit(20_000, "columns")
ENCODED_COLUMNS = Limit(1_000_000, "columns once encoded")
CELLS = Limit(1_000_000_000, "cells")
SITES = Limit(200, "sites")
CLASSES = Limit(100, "classes")
RESAMPLED_ROWS = Limit(50_000_000, "rows after resampling")
