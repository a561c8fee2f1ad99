"""Learning an imputer: which columns go together, and the covariance of their scores.

The covariance is fitted by expectation-maximisation, which allows for values missing at random.
Each correlation is then shrunk by its own noise, so that a strong one survives in a small table.

References
----------
Dempster, Laird and Rubin (1977), Maximum likelihood from incomplete data via the EM algorithm,
Journal of the Royal Statistical Society B 39:1-38.
"""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.special import ndtri

from evenfold._core.limits import FEWEST_PATIENTS_SHOWN
from evenfold._core.threads import spans
from evenfold._core.typing import Bools, Floats, Ints
from evenfold.model.imputation.fit_margins import fit_margins, winsorised
from evenfold.model.imputation.imputer import Imputer
from evenfold.model.imputation.normal import by_block, conditionals

IMPUTATIONS = 16
LARGEST_BLOCK = 12  # A workbook has a cell for each pair of columns in a block.
_MOST_PATIENTS = 5000  # More would make a correlation no better for this purpose.
_FEWEST_THINNED = 50  # The patients that are left, at the least, of a weighted sample.
_WINDOW = 250  # In a wider table, a column's partners are sought among so many adjacent ones.
_PARTNERS = 8  # The strongest correlations of each column that may put two in one block.
_ROUNDS = 4  # From the pairwise estimate, which is near already.
_LEAST_EIGENVALUE = 0.01  # Of a correlation matrix, so that no column is taken as certain.
_PRECISION_DECIMALS, _SCORE_DECIMALS = 4, 3
_MOST_DEVIATES = 128  # Columns of them. A wider table uses each again.
_ORDERS_TRIED = 200


def fit_imputer(
    values: Floats,
    is_category: Bools,
    patient: Ints,
    informative: Bools | None = None,
    weights: Floats | None = None,
) -> Imputer:
    """Learn from encoded rows, whose patients are numbered by `patient`, with any sampling weights.

    A column that is marked `informative` keeps its missing values, if enough patients lack it and
    enough have it for a learner to find what that means.
    """
    marked = np.flatnonzero(() if informative is None else informative)
    kept = marked[often_missing(values[:, marked], patient)] if len(marked) else marked
    values = winsorised(values[_representative(_one_row_each(patient), weights)], is_category)
    margins = fit_margins(values, is_category)
    scores = margins.to_scores(values)
    blocks = _blocks(scores)
    mean, covariance = _normal(by_block(scores, blocks))
    shift = np.zeros((values.shape[1], 1))
    shift[blocks[blocks >= 0], 0] = mean[blocks >= 0]
    moved = {
        name: (getattr(margins, name) - shift).round(_SCORE_DECIMALS) + 0.0
        for name in ("scores", "starts", "ends")
    }
    precision = np.linalg.inv(covariance)
    return Imputer(
        replace(margins, **moved),
        blocks,
        ((precision + precision.mT) / 2).round(_PRECISION_DECIMALS) + 0.0,
        _deviates()[:, : values.shape[1]].copy(),
        tuple(map(int, kept)),
    )


def often_missing(values: Floats, patient: Ints) -> Bools:
    """Tell which columns enough patients lack, and enough have, for a model to tell them apart."""
    gaps = np.isnan(values)
    if np.bincount(patient).max() == 1:
        lacking = gaps.sum(axis=0)
        return np.asarray(np.minimum(lacking, len(gaps) - lacking) >= FEWEST_PATIENTS_SHOWN)
    order = np.argsort(patient, kind="stable")
    firsts = np.flatnonzero(np.diff(patient[order], prepend=-1))
    sides = [np.logical_or.reduceat(side[order], firsts).sum(axis=0) for side in (gaps, ~gaps)]
    return np.asarray(np.minimum(*sides) >= FEWEST_PATIENTS_SHOWN)


def _one_row_each(patient: Ints) -> Ints:
    """Pick a row of each patient at random, so that a count of rows is one of patients."""
    shuffled = np.random.default_rng(0).permutation(len(patient))
    if np.bincount(patient).max() > 1:
        shuffled = shuffled[np.sort(np.unique(patient[shuffled], return_index=True)[1])]
    return np.sort(shuffled[:_MOST_PATIENTS])


def _representative(rows: Ints, weights: Floats | None) -> Ints:
    """Thin out the rows that were oversampled, so that the rest are like their population.

    The few of the largest weights are all kept, or one of them could leave hardly any others.
    """
    if weights is None or not np.ptp(weights):
        return rows
    order = np.argsort(weights[rows], kind="stable")
    own = weights[rows[order]]
    full = np.quantile(own, 0.5, weights=own, method="inverted_cdf")
    full = min(full, own[max(len(own) - _FEWEST_THINNED, 0)])
    drawn = np.floor(np.minimum(own / full, 1).cumsum() + 0.5)
    return np.sort(rows[order[np.diff(drawn, prepend=0) > 0]])


def _pairwise(scores: Floats) -> tuple[Floats, Floats]:
    """Return the correlations of (..., rows, columns), and the patients who have both of each."""
    known = (~np.isnan(scores)).astype(scores.dtype)
    filled = np.where(known, scores, 0)
    squares = (filled**2).mT @ known
    return filled.mT @ filled / np.sqrt(squares * squares.mT + 1e-12), known.mT @ known


def _shrunk(correlations: Floats, patients: Floats) -> Floats:
    """Multiply each correlation by 1 less its variance over its square, if that is positive."""
    squares = correlations**2
    variance = (1 - squares) ** 2 / np.maximum(patients - 1, 1)
    kept = np.maximum(1 - variance / (squares + 1e-12), 0)
    return np.asarray(correlations * kept * (patients >= 2 * FEWEST_PATIENTS_SHOWN))


def _blocks(scores: Floats) -> Ints:
    """Group the columns, joining those that correlate most first, while a block has room."""
    groups: list[list[int]] = []
    for start, stop in spans(scores.shape[1], _WINDOW):
        members = [[column] for column in range(start, stop)]
        if len(members) <= LARGEST_BLOCK:
            groups.append(list(range(start, stop)))
            continue
        strength = np.abs(_shrunk(*_pairwise(scores[:, start:stop].astype(np.float32))))
        np.fill_diagonal(strength, 0)
        partners = np.argpartition(-strength, _PARTNERS, axis=1)[:, :_PARTNERS]
        sizes = np.take_along_axis(strength, partners, axis=1).ravel()
        strongest = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        pairs = zip(
            (strongest // _PARTNERS).tolist(), partners.flat[strongest].tolist(), strict=True
        )
        for first, second in pairs:
            one, other = members[first], members[second]
            if one is not other and len(one) + len(other) <= LARGEST_BLOCK:
                one += other
                for column in other:
                    members[column - start] = one
        groups += {id(group): sorted(group) for group in members}.values()
    blocks = np.full((len(groups), max(map(len, groups))), -1)
    for block, group in zip(blocks, groups, strict=True):
        block[: len(group)] = group
    return blocks


def _normal(scores: Floats) -> tuple[Floats, Floats]:
    """Return the mean and covariance of each block of (blocks, rows, places)."""
    blocks, rows, places = scores.shape
    correlations, patients = _pairwise(scores)
    patients = np.where(_follows_few(scores), 0, patients)
    mean, covariance = np.zeros((blocks, places)), _definite(_shrunk(correlations, patients))
    varies = np.diagonal(correlations, axis1=1, axis2=2) > 0.5
    for _ in range(_ROUNDS if np.isnan(scores).any() else 0):
        centred, unknown = scores - mean[:, None], np.zeros(covariance.size)
        for found in list(conditionals(centred, np.asarray(np.linalg.inv(covariance)))):
            centred[found.block[:, None], found.row[:, None], found.places] = found.mean
            lines = found.block[:, None] * places + found.places
            cells = lines[:, :, None] * places + found.places[:, None, :]
            unknown += np.bincount(
                cells.ravel(), (found.root.mT @ found.root).ravel(), len(unknown)
            )
        step = centred.mean(axis=1)
        moments = (centred.mT @ centred + unknown.reshape(covariance.shape)) / rows
        moments -= step[:, :, None] * step[:, None, :]
        sd = np.where(varies, np.sqrt(np.diagonal(moments, axis1=1, axis2=2)), 1)
        scale = sd[:, :, None] * sd[:, None, :]
        mean, covariance = mean + step, scale * _definite(_shrunk(moments / scale, patients))
    return mean, covariance


def _follows_few(scores: Floats) -> Bools:
    """Tell which pairs are both untypical in one to four patients, as two rare flags may be."""
    known = np.count_nonzero(~np.isnan(scores), axis=1, keepdims=True)
    median = np.take_along_axis(np.sort(scores, axis=1), known // 2, axis=1)
    untypical = (np.abs(scores - median) > 0).astype(np.float64)
    both = untypical.mT @ untypical
    return np.asarray((both > 0) & (both < FEWEST_PATIENTS_SHOWN))


def _definite(correlations: Floats) -> Floats:
    """Return correlation matrices near some estimates, which need not be possible together."""
    identity = np.eye(correlations.shape[-1])
    sizes, axes = np.linalg.eigh(np.where(identity, 1, correlations))
    raised = (axes * np.maximum(sizes, _LEAST_EIGENVALUE)[:, None, :]) @ axes.mT
    sd = np.sqrt(np.diagonal(raised, axis1=1, axis2=2))
    return np.asarray(raised / (sd[:, :, None] * sd[:, None, :]))


@cache
def _deviates() -> Floats:
    """Return a Latin hypercube: each column has the same normal quantiles, in an order of its own.

    Of some random orders, each takes the one that is least correlated with the columns before it.
    """
    rng, quantiles = np.random.default_rng(0), ndtri((np.arange(IMPUTATIONS) + 0.5) / IMPUTATIONS)
    columns = [quantiles / quantiles.std()]
    while len(columns) < _MOST_DEVIATES:
        tried = rng.permuted(np.tile(columns[0], (_ORDERS_TRIED, 1)), axis=1)
        squares = (tried @ np.transpose(columns)) ** 2
        columns.append(tried[(squares**2).sum(axis=1).round(6).argmin()])
    return np.transpose(columns)
