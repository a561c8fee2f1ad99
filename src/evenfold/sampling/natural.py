"""Natural-neighbour search, which finds its own number of neighbours."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from evenfold._core.typing import Ints, TableLike
from evenfold.errors import EvenfoldError
from evenfold.neighbors import nearest_neighbors
from evenfold.sampling.containers import as_table, encode
from evenfold.sampling.embedding import Embedding, Summary, identifiers
from evenfold.sampling.keys import tie_keys

# Each round lists just one more of a set of identical rows, so without a bound the search would
# take memory quadratic in their number.
MOST_ROUNDS = 256


class NaturalNeighbors(NamedTuple):
    """The result of a natural-neighbour search.

    Attributes
    ----------
    rounds : int
        The number of rounds, known as the natural-neighbour eigenvalue.
    unlisted : list of int
        After each round, the number of rows that are in nobody's list.
    natural : ndarray of shape (links, 2)
        Each (row, neighbour) that list each other, sorted. A pair appears both ways round.
    extended : ndarray of shape (links, 2)
        Likewise, each (row, neighbour) of which either lists the other.
    """

    rounds: int
    unlisted: list[int]
    natural: Ints
    extended: Ints


def natural_neighbors(X: TableLike, *, n_jobs: int | None = None) -> NaturalNeighbors:
    """Find the natural neighbours among the rows of a table, without scaling it.

    In round r, every row lists its r-th nearest neighbour. The search stops after the first round,
    from the second on, that lists no row for the first time; or after 256 rounds.

    Parameters
    ----------
    X : array or frame
        Usually the rows of one class.
    n_jobs : int, default=None
        The number of threads; None means every free core.

    Examples
    --------
    >>> found = natural_neighbors([[0], [1], [3], [7], [15], [40]])
    >>> found.rounds, len(found.natural) // 2, len(found.extended) // 2
    (2, 3, 9)
    """
    values, level_counts, _ = encode(as_table(X), None)
    rows = len(values)
    if rows < 2:
        raise EvenfoldError("A natural-neighbour search needs at least two rows.")
    summary = Summary.of(values)
    points = Embedding(summary, level_counts, identifiers(level_counts, rows), "none")(values)
    keys = tie_keys(values, np.zeros(rows, dtype=np.int64), summary.low, summary.high)
    return search_naturally(
        rows, lambda k: nearest_neighbors(points, k, tie_break=keys, n_jobs=n_jobs)[1]
    )


def search_naturally(rows: int, neighbors: Callable[[int], Ints]) -> NaturalNeighbors:
    """Run the search, given a function that returns each row's k nearest."""
    last = min(rows - 1, MOST_ROUNDS)
    lists = neighbors(min(16, last))
    listed = np.zeros(rows, dtype=bool)
    unlisted: list[int] = []
    while len(unlisted) < last and (len(unlisted) < 2 or unlisted[-1] != unlisted[-2]):
        if len(unlisted) == lists.shape[1]:
            lists = neighbors(min(3 * len(unlisted), last))
        listed[lists[:, len(unlisted)]] = True
        unlisted.append(rows - int(np.count_nonzero(listed)))
    owners, lists = np.arange(rows)[:, None], lists[:, : len(unlisted)]
    links = np.sort(np.concatenate([owners << 32 | lists, lists << 32 | owners]), axis=None)
    repeated = np.append(False, links[1:] == links[:-1])
    return NaturalNeighbors(
        len(unlisted), unlisted, _ends(links[repeated]), _ends(links[~repeated])
    )


def _ends(links: Ints) -> Ints:
    return np.column_stack([links >> 32, links & 0xFFFFFFFF])
