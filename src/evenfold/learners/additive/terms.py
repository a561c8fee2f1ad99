"""Each predictor's terms, and the standardised columns in which their coefficients are fitted."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import pandas as pd

from evenfold._core.typing import Floats, Ints
from evenfold.learners.additive.design import Indicators
from evenfold.learners.additive.knots import Landmarks
from evenfold.learners.additive.table import TrainingTable
from evenfold.model.equation import Factor, Shape, Term, TermKind

# A column of zeros and ones is multiplied by these, to be about as wide as a standardised one.
_LEVEL_SCALE = 1.5
_MISSING_SCALE = 2.0
_FLAG_SD = 0.2  # The least standard deviation by which a flag is divided.
_RANK = 0.3  # How far a curve's waves follow the patients' ranks rather than their values.
_DECAY = 1.3
_FEW_LEVELS = 16  # More are quicker as `Indicators`.


class Block(NamedTuple):
    """Columns that share one scale in the prior: `term(values) @ transform - means`.

    Their coefficients, times `transform`, are those of the term's own basis functions.
    """

    term: Term
    transform: Floats
    means: Floats
    columns: Floats | Indicators
    flag_step: float | None = None  # What separates the two values of a flag.

    @classmethod
    def of(cls, term: Term, basis: Floats, transform: Floats, shares: Floats) -> "Block":
        """Make it from the term's evaluated basis, and each row's share of the weight."""
        columns = (transform.T @ basis.T).T  # Each stays contiguous, as a design holds them.
        means = shares @ columns
        return cls(term, transform, means, columns - means)

    def for_rows(self, table: TrainingTable) -> Floats | Indicators:
        """Return the columns that it would have in other rows, in single precision."""
        if isinstance(self.columns, Indicators):
            return _indicators(self.term, table)
        basis = table.basis(self.term).T
        # A product by BLAS is slow for a single function.
        columns = self.transform.T @ basis if len(basis) > 1 else self.transform.T * basis
        centred = np.empty(columns.shape, np.float32)
        return np.asarray(np.subtract(columns, self.means[:, None], out=centred).T)

    @property
    def dense(self) -> Floats:
        """Its columns in full, and not centred."""
        if isinstance(own := self.columns, Indicators):
            return np.asarray(own.value * (own.codes[:, None] == np.arange(own.width)))
        return own + self.means


def line(column: int, marks: Landmarks, table: TrainingTable) -> Block:
    """Make a measurement's line, which goes as far as its limits."""
    factor = marks.segment(column, *marks.limits)
    term = Term(TermKind.LINE, ((factor,),))
    return _standardised(term, table, flag=len(marks.knots) == 2)


def bends(column: int, marks: Landmarks, table: TrainingTable) -> Block:
    """Make the ways in which a linear spline can leave its line, the gentlest the likeliest.

    The prior is a cosine series through the knots, in which wave k has size k^-1.3. It is rotated
    to uncorrelated columns whose variances add up to 1.
    """
    segments = [marks.segment(column, *ends) for ends in pairwise(marks.joints)]
    term = Term(TermKind.CURVE, tuple((segment,) for segment in segments))
    basis, shares = term(table.values), table.shares
    widths = np.ptp(basis, axis=0)
    centred = (basis - shares @ basis) / widths
    gram = centred.T * shares @ centred
    below = shares @ (basis - basis.min(axis=0)) / widths
    rank = np.concatenate([[0], 1 - (below[1:] + below[:-1]) / 2, [1]])
    # Between the outer knots, or a long tail would leave no waves for where the patients are.
    along = marks.segment(0, marks.knots[0], marks.knots[-1])(np.array(marks.joints)[:, None])
    place = _RANK * rank + (1 - _RANK) * (along - along[0]) / np.ptp(along)
    waves = np.arange(1, len(segments) + 1)
    rises = np.diff(np.cos(np.pi * np.outer(place, waves)), axis=0) / waves**_DECAY
    straight = widths / widths.sum()
    rises -= np.outer(straight, straight @ gram @ rises) / (straight @ gram @ straight)
    variances, axes = np.linalg.eigh(rises.T @ gram @ rises)
    kept = variances > 0.005 * variances[-1]
    transform = rises @ axes[:, kept] / np.sqrt(max(variances.sum(), 1e-12)) / widths[:, None]
    return Block.of(
        term, table.basis(term) if column in table.imputed else basis, transform, shares
    )


def levels(column: int, codes: Ints, table: TrainingTable) -> Block:
    """Make a term for some levels of a category. Any other level has no effect."""
    term = Term(TermKind.LEVELS, tuple((Factor(column, Shape.LEVEL, float(c)),) for c in codes))
    if len(codes) == 1:
        return _standardised(term, table, flag=True)
    transform = _LEVEL_SCALE * np.eye(len(codes))
    if len(codes) <= _FEW_LEVELS:
        return Block.of(term, table.basis(term), transform, table.shares)
    return Block(term, transform, np.zeros(len(codes)), _indicators(term, table))


def _indicators(term: Term, table: TrainingTable) -> Indicators:
    codes = pd.Index([factor.origin for (factor,) in term.basis])
    return Indicators(codes.get_indexer(table.values[:, term.columns[0]]), len(codes), _LEVEL_SCALE)


def missing(column: int, table: TrainingTable) -> Iterator[Block]:
    """Make the term for a value's being missing, if enough patients have it and enough do not."""
    gaps, patients = np.isnan(table.values[:, column]), table.patients
    if patients.are_enough(gaps) and patients.are_enough(~gaps):
        term = Term(TermKind.MISSING, ((Factor(column, Shape.MISSING),),))
        yield Block.of(term, term(table.values), np.array([[_MISSING_SCALE]]), table.shares)


def pair(first: Block, second: Block, shares: Floats) -> Block:
    """Make the product of each function of a line or some levels with each of another's."""
    term = Term(
        TermKind.PAIR, tuple(a + b for a, b in product(first.term.basis, second.term.basis))
    )
    scale, a, b = _scale_in_pairs(first) * _scale_in_pairs(second), first.dense, second.dense
    columns = scale * (a[:, :, None] * b[:, None, :]).reshape(len(a), -1)
    means = shares @ columns
    return Block(term, scale * np.kron(first.transform, second.transform), means, columns - means)


def named_pairs(
    blocks: Sequence[Block], pairs: Iterable[tuple[int, int]], table: TrainingTable
) -> list[Block]:
    """Make some columns' products from their lines or levels, where enough patients have one."""
    kinds, made = (TermKind.LINE, TermKind.LEVELS), []
    own = {block.term.columns[0]: block for block in blocks if block.term.kind in kinds}
    for first, second in (both for both in pairs if own.keys() >= set(both)):
        term, transform, means, columns, _ = pair(own[first], own[second], table.shares)
        kept = np.flatnonzero([table.patients.are_enough(x != 0) for x in term(table.values).T])
        if len(kept):
            term = Term(term.kind, tuple(term.basis[k] for k in kept))
            transform, columns = transform[np.ix_(kept, kept)], np.asarray(columns)[:, kept]
            made.append(Block(term, transform, means[kept], columns))
    return made


def _scale_in_pairs(block: Block) -> float:
    # A flag counts as an even one would, or two rare ones together would have a huge effect.
    return 2 / block.flag_step if block.flag_step else 1


def _standardised(term: Term, table: TrainingTable, *, flag: bool) -> Block:
    basis, shares = term(table.values), table.shares
    span = np.ptp(basis)
    spread = np.sqrt(shares @ ((basis - shares @ basis) / span) ** 2)
    if flag:  # On its own scale, a rare flag would be expected to have a huge effect.
        spread = np.maximum(spread, _FLAG_SD)
    if term.columns[0] in table.imputed:
        basis = table.basis(term)
    block = Block.of(term, basis, 1 / (span * spread[:, None]), shares)
    return block._replace(flag_step=1 / spread.item()) if flag else block
