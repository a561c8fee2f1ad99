"""What a sampler decided, before any of it is turned into the user's kind of table."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from evenfold._core.typing import Array, Bools, Floats, Ints
from evenfold.sampling.chunks import in_chunks

Stage: TypeAlias = tuple[str, dict[Any, int]]


class Provenance(NamedTuple):
    """Where each output row came from.

    Attributes
    ----------
    source : ndarray of int
        The position in the input of the row itself, or of a new row's seed.
    partner : ndarray of int
        The position in the input of a new row's other parent, or -1.
    synthetic : ndarray of bool
        Whether the sampler added the row. Copies count as added.
    """

    source: Ints
    partner: Ints
    synthetic: Bools


class NewRows(NamedTuple):
    """Rows to add: their parents, and their encoded cells (None for copies of the seeds)."""

    seeds: Ints
    partners: Ints
    values: Floats | None = None

    @classmethod
    def of(cls, seeds: Ints, values: Floats | None = None) -> "NewRows":
        """Describe rows that have one parent each."""
        return cls(seeds, np.full(len(seeds), -1), values)

    @classmethod
    def join(cls, parts: Sequence["NewRows"], table: Floats) -> "NewRows":
        """Put several sets of rows, whose parents are in `table`, one after the other."""
        if len(parts) <= 1:
            return parts[0] if parts else NO_ROWS
        seeds = np.concatenate([part.seeds for part in parts])
        partners = np.concatenate([part.partners for part in parts])
        if all(part.values is None for part in parts):
            return cls(seeds, partners)
        return cls(seeds, partners, np.concatenate([part.cells(table) for part in parts]))

    def cells(self, table: Floats) -> Floats:
        """Return the rows' encoded cells."""
        return table[self.seeds] if self.values is None else self.values


NO_ROWS = NewRows.of(np.empty(0, dtype=np.int64))


class Plan(NamedTuple):
    """The input rows kept, in order, and the rows added after them."""

    kept: Ints
    new: NewRows = NO_ROWS

    @classmethod
    def keeping(cls, mask: Bools) -> "Plan":
        """Keep the rows where `mask` is true, and add none."""
        return cls(np.flatnonzero(mask))

    @classmethod
    def drawing(cls, rows: Ints) -> "Plan":
        """Keep `rows`, given in any order; a row's second and later draws are added copies."""
        draws = np.bincount(rows)
        kept = np.flatnonzero(draws)
        return cls(kept, NewRows.of(np.repeat(kept, draws[kept] - 1)))

    @property
    def source(self) -> Ints:
        """The input row, or the seed, of each output row."""
        return np.concatenate([self.kept, self.new.seeds])

    def provenance(self) -> Provenance:
        """Describe each output row."""
        source = self.source
        partner = np.concatenate([np.full(len(self.kept), -1), self.new.partners])
        return Provenance(source, partner, np.arange(len(source)) >= len(self.kept))

    def stack(self, table: Array, n_jobs: int | None) -> Array:
        """Return the kept rows of `table`, and then the new rows."""
        source = self.source
        cells = self.new.values
        stacked = np.empty((len(source), table.shape[1]), dtype=table.dtype)
        taken = stacked if cells is None else stacked[: len(self.kept)]

        def take(part: slice) -> None:
            # Any other mode would fill a buffer first.
            table.take(source[part], axis=0, out=taken[part], mode="clip")

        in_chunks(take, len(taken), table.shape[1], n_jobs)
        if cells is not None:
            added = stacked[len(taken) :]
            in_chunks(lambda p: np.copyto(added[p], cells[p]), len(cells), table.shape[1], n_jobs)
        return stacked

    def narrow(self, rows: Ints) -> "Plan":
        """Keep only these output rows, given in ascending order."""
        real = np.searchsorted(rows, len(self.kept))
        added = rows[real:] - len(self.kept)
        seeds, partners, values = self.new
        new = NewRows(seeds[added], partners[added], None if values is None else values[added])
        return Plan(self.kept[rows[:real]], new)
