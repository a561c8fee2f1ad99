"""The training table as the growers read it: sorted once, so that no node has to sort."""

from typing import NamedTuple

import numpy as np

from evenfold._core.kernel import BORROWING, kernel
from evenfold._core.threads import spans, thread_map
from evenfold._core.typing import Array, Bools, Floats, Ints

_CELLS_PER_TASK = 40_000
_ALL_BUT_SIGN = 2**63 - 1


class Ranked(NamedTuple):
    """Rows grouped by class, with each cell replaced by its rank in its column.

    A node keeps its rows in ascending order, so that each of its classes is one stretch of them.
    """

    source: Ints  # Each row's position in the table as it was given.
    labels: Ints
    class_end: Ints  # Where each class's rows end.
    ranks: Array  # (columns, rows): 0 for a missing value, and from 1 for the distinct values.
    distinct: Floats  # (columns, rows + 1): the value of each rank.
    n_distinct: Ints
    is_category: Bools


def group_by_class(labels: Ints, used: Bools) -> Ints:
    """Return the positions of the `used` rows, class by class."""
    rows = np.flatnonzero(used)
    # In a narrow type, they are sorted by radix.
    narrow = labels[rows].astype(np.min_scalar_type(labels.max(initial=0)))
    return rows[narrow.argsort(kind="stable")]


def rank_rows(
    values: Floats, labels: Ints, used: Bools, is_category: Bools, n_jobs: int | None
) -> Ranked:
    """Rank the `used` rows of an encoded table."""
    source = group_by_class(labels, used)
    rows, columns = len(source), values.shape[1]
    ranked = Ranked(
        source=source,
        labels=labels[source],
        class_end=np.cumsum(np.bincount(labels[source], minlength=labels.max() + 1)),
        ranks=np.empty((columns, rows), np.uint32),
        distinct=np.empty((columns, rows + 1)),
        n_distinct=np.empty(columns, np.int64),
        is_category=np.array(is_category),
    )

    def rank(span: tuple[int, int]) -> None:
        part = slice(*span)
        cells = values[:, part].T.take(source, axis=1)
        cells[np.isnan(cells)] = -np.inf
        _rank(*_sorted(cells), ranked.ranks[part], ranked.distinct[part], ranked.n_distinct[part])

    thread_map(rank, spans(columns, max(1, _CELLS_PER_TASK // rows)), n_jobs)
    return ranked


def _sorted(cells: Floats) -> tuple[Floats, Ints]:
    """Return each row of `cells` in ascending order, and the positions that it was taken from.

    `sort` is three times as fast as `argsort`, so the positions ride in the values' last bits.
    """
    bits, length = cells.view(np.int64), cells.shape[1]
    last_bits = (1 << length.bit_length()) - 1
    order = bits >> 63
    order &= _ALL_BUT_SIGN
    order ^= bits  # These integers are in the order of the floats.
    order &= ~last_bits
    order |= np.arange(length)
    order.sort(axis=1)
    order &= last_bits
    ordered = cells.take(order + np.arange(0, cells.size, length)[:, None])
    # Values that differ in those bits alone may be out of order. A stable sort mends that quickly.
    for row in np.flatnonzero((ordered[:, 1:] < ordered[:, :-1]).any(axis=1)):
        mended = ordered[row].argsort(kind="stable")
        ordered[row], order[row] = ordered[row, mended], order[row, mended]
    return ordered, order


@kernel(**BORROWING)
def _rank(ordered: Floats, order: Ints, ranks: Array, distinct: Floats, n_distinct: Ints) -> None:
    for column in range(len(ordered)):
        rank, last = 0, -np.inf
        for i in range(ordered.shape[1]):
            rank += ordered[column, i] > last
            last = ordered[column, i]
            ranks[column, order[column, i]], distinct[column, rank] = rank, last
        distinct[column, 0], n_distinct[column] = np.nan, rank
