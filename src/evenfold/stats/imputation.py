"""Multiple imputation by chained equations, for inference. It must be given the outcome.

Each incomplete column is regressed in turn on all the others, and filled by predictive mean
matching. A category is a series of yes-or-no questions: is it the commonest level; if not, is it
the next; and so on.

- Each imputation weights the clusters by a Bayesian bootstrap. That carries the uncertainty of the
  regressions and of the donors, with no assumption of normal or independent errors.
- The first round uses only the columns that are already filled. That is exact for a monotone
  pattern, and spares the many rounds that correlated columns need to recover from a random start.
- A chain keeps the cross-products of all its rows. A regression takes its missing rows out of them,
  which is far less work than adding up the others.
- Where a patient has several rows, their means are predictors too, and matching allows for a random
  intercept. A column that never varies within a patient is copied, or else drawn once for them.

References
----------
van Buuren and Groothuis-Oudshoorn (2011), mice: multivariate imputation by chained equations in R,
Journal of Statistical Software 45(3):1-67.
Rubin (1981), The Bayesian bootstrap, Annals of Statistics 9:130-134.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evenfold._core.threads import slices, spans, thread_map
from evenfold._core.typing import Array, Bools, Floats, Ints
from evenfold.stats.matching import Matcher

ROUNDS = 5
_RIDGE = 1.0  # As much as one row: it only keeps aliased or sparse predictors from failing.
_ROUNDING = 1e-5  # Nor is it less than this share of the rows, which covers their rounding error.
# Before its last round, a column's values only help to impute others. As many donors as recipients
# will then do, within these limits; and in the last round, within the others.
_EARLY_DONORS, _LAST_DONORS = (1000, 30_000), (100_000, None)
_BLOCK_ROWS = 4096
_PASSES_TO_SOLVE = 20  # Solving a regression takes as long as so many over its cross-products.
_FEWEST_REPEATS = 10  # With fewer values that repeat their group's, a constant may be chance.


class _Incomplete(NamedTuple):
    """A column to fill.

    Attributes
    ----------
    position : int
    terms, means : arrays
        The places in the design of its terms, and of their means by group.
    observed, missing : arrays of rows
    source : array of rows, or None
        If it is constant within groups, the row whose value each missing one shares.
    """

    position: int
    terms: Ints
    means: Ints
    observed: Ints
    missing: Ints
    source: Ints | None


class ChainedEquations:
    """Draws completed copies of a table.

    Parameters
    ----------
    columns : sequence of arrays
        NaN is missing. Each column has two or more different values.
    is_category : array
        Which columns hold the codes of levels.
    outcome : array of shape (rows, any)
        Complete columns that describe the outcome.
    groups : array, optional
        Numbers each row's patient, if some have several rows.
    clusters : array, optional
        Numbers the independent units, each of which holds whole groups. By default, the groups.
    predicts : array, optional
        Which columns may predict others; by default, all. The rest are filled once, at the end.
    """

    def __init__(
        self,
        columns: Sequence[Floats],
        is_category: Bools,
        outcome: Floats,
        groups: Ints | None = None,
        clusters: Ints | None = None,
        predicts: Bools | None = None,
    ) -> None:
        self._columns, self._groups, rows = columns, groups, len(outcome)
        units = groups if clusters is None else clusters
        self._clusters = np.arange(rows) if units is None else units
        blocks: list[Array] = [np.ones((rows, 1), np.float32)]

        def placed(block: Floats) -> Ints:
            blocks.append(_standardised(block))
            return np.arange(-block.shape[1], 0) + sum(each.shape[1] for each in blocks)

        placed(outcome)
        if groups is not None:
            placed(_group_means(outcome, groups))
        predicts = np.ones(len(columns), dtype=bool) if predicts is None else predicts
        incomplete, unused = [], []
        for position, cells in enumerate(columns):
            block = _indicators(cells) if is_category[position] else cells[:, None]
            terms, means, source = placed(block), np.arange(0), None
            if groups is not None:
                source = _source_if_constant(cells, groups)
                if source is None and predicts[position]:
                    means = placed(_group_means(block, groups))
            if not predicts[position]:
                unused += terms.tolist()
            gaps = np.isnan(cells)
            if gaps.any():
                sides = np.flatnonzero(~gaps), np.flatnonzero(gaps)
                incomplete.append(_Incomplete(position, terms, means, *sides, source))
        incomplete.sort(key=lambda column: len(column.missing))
        self._chained = [column for column in incomplete if predicts[column.position]]
        self._last = [column for column in incomplete if not predicts[column.position]]
        # Single precision is ample for ranking donors, and the design is most of the memory.
        self._design = np.empty((rows, sum(block.shape[1] for block in blocks)), np.float32)
        thread_map(
            lambda at: np.concatenate([block[at] for block in blocks], 1, self._design[at]),
            slices(rows, _BLOCK_ROWS),
        )
        self._may_predict = ~np.isin(np.arange(self._design.shape[1]), unused)

    @property
    def work(self) -> int:
        """About how many cells a chain reads, to which its time is in proportion."""
        rows, width = self._design.shape
        regressions = sum(len(column.terms) for column in self._chained * self.rounds + self._last)
        return int(regressions * width * (rows + _PASSES_TO_SOLVE * width))

    @property
    def rounds(self) -> int:
        """The number in each chain. A lone incomplete column has nothing to wait for."""
        return ROUNDS if len(self._chained) > 1 else 1

    def draw(self, rng: np.random.Generator) -> dict[int, Floats]:
        """Run one chain, and return the missing values of each incomplete column, by position."""
        weights = rng.exponential(size=int(self._clusters.max()) + 1)[self._clusters]
        matcher, design = Matcher(weights, rng), self._design.copy()
        products = _cross_products(design, weights)
        is_filled = np.ones(design.shape[1], dtype=bool)
        for column in self._chained:
            is_filled[column.terms] = False
        imputed = {}
        for turn, column in enumerate(self._chained * self.rounds + self._last):
            is_final, count = turn >= len(self._chained) * (self.rounds - 1), len(column.observed)
            if self._groups is None:
                limits = _LAST_DONORS if is_final else _EARLY_DONORS
                count = min(count, int(np.clip(len(column.missing), *limits)))
            # In a random order, or that of the rows would settle which tied donors are the nearest.
            offered = rng.choice(column.observed, count, replace=False)
            terms, missing = column.terms, column.missing
            rows, own_weights = design.take(missing, axis=0), weights[missing]
            of_missing = _cross_products(rows, own_weights)
            usable = is_filled & self._may_predict
            usable[terms] = usable[column.means] = False
            donors = self._donors(column, offered, design, products - of_missing, usable, matcher)
            rows[:, terms] = design[missing[:, None], terms] = design[donors[:, None], terms]
            products[terms] += _cross_products(rows, own_weights, terms) - of_missing[terms]
            products[:, terms] = products[terms].T
            is_filled[terms] = True
            if is_final:
                imputed[column.position] = self._columns[column.position][donors]
        return imputed

    def _donors(
        self,
        column: _Incomplete,
        donors: Ints,
        design: Array,
        products: Floats,
        usable: Bools,
        matcher: Matcher,
    ) -> Ints:
        """Pick a donor for each missing row. `products` are those of all the observed rows."""
        observed, waiting, groups = column.observed, column.missing, self._groups
        if column.source is not None:
            waiting, groups = waiting[column.source == waiting], None
        chosen, predictors = np.arange(len(design)), np.flatnonzero(usable)
        for term in column.terms:
            if not len(waiting):
                break
            slopes, target = _regression(products, predictors, term), design[:, term]
            predicted = _predicted(design, slopes.astype(design.dtype), np.append(donors, waiting))
            if groups is None:
                chosen[waiting] = matcher.nearest(predicted, donors, waiting)
            else:
                chosen[waiting] = matcher.within_groups(predicted, donors, waiting, target, groups)
            if term != column.terms[-1]:
                # A standardised indicator is positive for those who have its level.
                has_level = target[observed] > 0
                settled, observed = observed[has_level], observed[~has_level]
                products = products - _cross_products(design[settled], matcher.weights[settled])
                donors, waiting = donors[target[donors] < 0], waiting[target[chosen[waiting]] < 0]
        return np.asarray(chosen[column.missing if column.source is None else column.source])


def _cross_products(rows: Array, weights: Floats, terms: Ints | None = None) -> Floats:
    """Return the weighted products of some terms, or of all, with every column."""
    total = np.zeros((rows.shape[1] if terms is None else len(terms), rows.shape[1]))
    for start, stop in spans(len(rows), _BLOCK_ROWS):
        block, own = rows[start:stop], weights[start:stop, None].astype(rows.dtype)
        if terms is None:
            block = block * np.sqrt(own)
        total += (block if terms is None else block[:, terms] * own).T @ block
    return total


def _predicted(design: Array, slopes: Array, needed: Ints) -> Floats:
    """Predict some rows, or all of them if that is as quick."""
    if len(needed) > len(design) // 3:
        return np.asarray(design @ slopes, np.float64)
    predicted = np.zeros(len(design))
    for start, stop in spans(len(needed), _BLOCK_ROWS):
        predicted[needed[start:stop]] = design.take(needed[start:stop], axis=0) @ slopes
    return predicted


def _regression(products: Floats, predictors: Ints, target: int) -> Floats:
    """Return a coefficient for every column of the design. The first predictor is the intercept."""
    system = products.take(predictors, axis=0).take(predictors, axis=1)
    system.flat[len(system) + 1 :: len(system) + 1] += max(_RIDGE, _ROUNDING * system[0, 0])
    coefficients = np.zeros(len(products))
    coefficients[predictors] = np.linalg.solve(system, products[predictors, target])
    return coefficients


def _indicators(codes: Floats) -> Floats:
    """Mark each level but the rarest, the commonest first."""
    levels, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
    marked = levels[np.argsort(-counts, kind="stable")[:-1]]
    return np.asarray(np.where(np.isnan(codes), np.nan, codes == marked[:, None]).T)


def _standardised(block: Floats) -> Array:
    """Give each column a mean of 0, which missing rows get too, and a variance of 1."""
    known, standard = ~np.isnan(block[:, 0]), np.zeros(block.shape, np.float32, order="F")
    for column, own in zip(block.T, standard.T, strict=True):
        cells = column[known]
        own[known] = (cells - cells.mean()) / (cells.std() or 1)
    return standard


def _group_means(block: Floats, groups: Ints) -> Floats:
    """Return for each row the means of its group's known cells, or NaN if it has none."""
    counts = np.bincount(groups, ~np.isnan(block[:, 0]))
    sums = np.array([np.bincount(groups, column) for column in np.nan_to_num(block).T])
    return np.asarray((sums / np.where(counts > 0, counts, np.nan)).T[groups])


def _source_if_constant(cells: Floats, groups: Ints) -> Ints | None:
    """Return for each missing row one row of its group, known if any is, unless groups vary."""
    gaps = np.isnan(cells)
    known_first = np.argsort(gaps, kind="stable")
    _, first, place = np.unique(groups[known_first], return_index=True, return_inverse=True)
    source = np.empty_like(known_first)
    source[known_first] = known_first[first][place]
    repeats = ~gaps & (source != np.arange(len(cells)))
    if repeats.sum() < _FEWEST_REPEATS or (cells[repeats] != cells[source[repeats]]).any():
        return None
    return np.asarray(source[gaps])
