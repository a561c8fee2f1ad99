"""Score tests that say which of too many candidates are worth fitting."""

import numpy as np
from scipy import special

from evenfold._core.threads import thread_map
from evenfold._core.typing import Bools, Floats, Ints
from evenfold.learners.additive.likelihood import Likelihood
from evenfold.learners.additive.posterior import Posterior
from evenfold.learners.additive.terms import Block

_OUTLYING = 3.0  # Standard deviations at which a value is held, so that one row cannot decide.
_FAR = 6.0  # Standard deviations past which a value may be a slip.
_HELD_SHARE = 0.01  # Of such a column's rows, at each end, that are then held at the next value.
_SAMPLE_ROWS = 500
_CELLS_AT_ONCE = 1_000_000


def z_statistics(values: Floats, is_category: Bools, gradient: Floats, curvature: Floats) -> Floats:
    """Return each column's score test, as the absolute z that has the same p-value."""
    weights = curvature.sum(axis=0) / curvature.sum()
    parts = np.array_split(values, min(1 + values.size // _CELLS_AT_ONCE, values.shape[1]), axis=1)
    statistic = np.concatenate(
        thread_map(lambda own: _chi_square(_standardised(own, weights), gradient, curvature), parts)
    )
    degrees = np.ones(len(statistic))
    for column in np.flatnonzero(is_category):
        codes = np.nan_to_num(values[:, column] + 1).astype(np.int64)
        sums, sizes = (np.array([np.bincount(codes, r) for r in a]) for a in (gradient, curvature))
        statistic[column] = (sums**2 / (sizes + 1e-9)).sum()
        degrees[column] = max(int(np.count_nonzero(sizes[0])) - 1, 1)
    p_value = special.chdtrc(degrees * len(gradient), statistic)
    # Where the p-value underflows, the root of the statistic is about the same size.
    return np.asarray(np.where(p_value > 1e-300, -special.ndtri(p_value / 2), np.sqrt(statistic)))


def redundancy(values: Floats) -> float:
    """Return the sum of a typical column's squared correlations, less what chance would give.

    A column's statistic reflects the effects of about that many columns, its own among them.

    References
    ----------
    Bulik-Sullivan and others (2015). LD Score regression distinguishes confounding from
    polygenicity in genome-wide association studies. Nature Genetics 47.
    """
    sample = values[:: 1 + len(values) // _SAMPLE_ROWS]
    weights = np.full(len(sample), 1 / len(sample))
    standard = _winsorised(_z_scores(sample, weights), weights)
    lengths = np.linalg.norm(standard, axis=0)
    units = standard[:, lengths > 1e-6] / lengths[lengths > 1e-6]
    rows, columns = units.shape
    squares = ((units @ units.T) ** 2).sum() / max(columns, 1)
    return max(1.0, float(squares - (columns - 1) / max(rows - 1, 1)))


def rank_curves(values: Floats, gradient: Floats, curvature: Floats) -> Ints:
    """Rank the columns by the score test of a line and a parabola, the strongest first."""
    weights = curvature.sum(axis=0) / curvature.sum()
    standard = _standardised(values, weights)
    powers = standard, _standardised(standard**2, weights)
    statistic = sum(_chi_square(power, gradient, curvature) for power in powers)
    return np.argsort(-statistic, kind="stable")


def evidence(
    blocks: list[Block], posterior: Posterior, likelihood: Likelihood
) -> tuple[Floats, Floats]:
    """Return the information and score statistic of new columns, adjusted for the fitted ones."""
    if not blocks:
        return np.empty((len(posterior.mean), 0)), np.empty((len(posterior.mean), 0))
    columns = np.vstack([np.asarray(block.columns).T for block in blocks]).T
    gradient, curvature = likelihood.derivatives(*posterior.scores())
    precision = curvature @ columns**2
    for own, weights, root in zip(precision, curvature, posterior.root, strict=True):
        own -= ((posterior.design.totals(columns.T * weights) @ root.T) ** 2).sum(axis=1)
    return np.maximum(precision, 0), gradient @ columns


def _standardised(values: Floats, weights: Floats) -> Floats:
    standard = _z_scores(values, weights)
    # A slip in typing inflates its column's standard deviation until no other row counts.
    far = np.flatnonzero(np.maximum(standard.max(axis=0), -standard.min(axis=0)) > _FAR)
    if len(far):
        some = values[:, far]
        ordered, known = np.sort(some, axis=0), np.count_nonzero(~np.isnan(some), axis=0)
        held = (_HELD_SHARE * known).astype(np.int64).clip(min=1)
        low, high = np.take_along_axis(ordered, np.array([held, known - 1 - held]), axis=0)
        # A rare flag is as far out, and would be left constant.
        low, high = np.where(low < high, [low, high], [[-np.inf], [np.inf]])
        standard[:, far] = _z_scores(some.clip(low, high), weights)
    return _winsorised(standard, weights)


def _winsorised(standard: Floats, weights: Floats) -> Floats:
    standard.clip(-_OUTLYING, _OUTLYING, out=standard)
    standard -= weights @ standard
    return standard


def _z_scores(values: Floats, weights: Floats) -> Floats:
    # In place, since a fresh array of a wide table costs more than the arithmetic on it.
    missing = np.isnan(values)
    cells = np.where(missing, 0, values)
    cells /= np.maximum(np.maximum(cells.max(axis=0), -cells.min(axis=0)), 1e-300)
    known = weights @ ~missing if missing.any() else weights.sum()
    cells -= weights @ cells / np.maximum(known, 1e-300)
    cells[missing] = 0
    cells /= np.sqrt(np.einsum("i,ij,ij->j", weights, cells, cells) + 1e-28)
    return cells


def _chi_square(columns: Floats, gradient: Floats, curvature: Floats) -> Floats:
    return np.asarray(((gradient @ columns) ** 2 / (curvature @ columns**2 + 1e-3)).sum(axis=0))
