"""The training table as the growers read it: sorted once, so that no node has to sort."""

from typing import NamedTuple

import numpy as np

from evenfold._core.kernel import BORROWING, kernel
from evenfold._core.threads import spans, thread_map
from evenfold._core.typing import Array, Bools, Floats, Ints

_CELLS_PER_TASK = 40_000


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
    return rows[np.argsort(labels[rows], kind="stable")]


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
        cells = np.ascontiguousarray(values[source, part].T)
        cells[np.isnan(cells)] = -np.inf  # One NaN would turn off NumPy's vectorised sort.
        order = cells.argsort(axis=1)
        _rank(cells, order, ranked.ranks[part], ranked.distinct[part], ranked.n_distinct[part])

    thread_map(rank, spans(columns, max(1, _CELLS_PER_TASK // rows)), n_jobs)
    return ranked


@kernel(**BORROWING)
def _rank(cells: Floats, order: Ints, ranks: Array, distinct: Floats, n_distinct: Ints) -> None:
    for column in range(len(cells)):
        rank, last = 0, -np.inf
        for row in order[column]:
            rank += cells[column, row] > last
            last = cells[column, row]
            ranks[column, row], distinct[column, rank] = rank, last
        distinct[column, 0], n_distinct[column] = np.nan, rank
