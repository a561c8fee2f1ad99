"""The likelihood of logistic regression: for two classes, for several, and for ordered stages.

Each class after the first has a score, which is its log odds against the first. For stages, score k
is a constant plus k times one linear predictor: that is the adjacent-categories model.

References
----------
Heinze and Schemper (2002), A solution to the problem of separation in logistic regression,
Statistics in Medicine 21:2409-2419.
Agresti (2010), Analysis of Ordinal Categorical Data, 2nd edition, chapter 4.
"""

from copy import copy
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from evenfold._core.newton import Derivatives
from evenfold._core.threads import slices, thread_map
from evenfold._core.typing import Floats, Ints
from evenfold.stats.likelihood import BLOCK_ROWS


class LogisticLikelihood:
    """A `LogLikelihood` of classes `y`, which are numbered from 0. One with no rows has no score.

    The parameters are each score's intercept, and then the slopes.
    """

    def __init__(
        self, design: Floats, y: Ints, weights: Floats | None = None, *, ordered: bool = False
    ) -> None:
        first, *others = np.flatnonzero(np.bincount(y))
        (rows, terms), scores = design.shape, len(others)
        self.design = design
        self._weights = np.ones(rows) if weights is None else weights
        self._observed = (y == np.array(others)[:, None]).astype(np.float64)
        self.slopes = scores + np.arange((1 if ordered else scores) * terms).reshape(-1, terms)
        # Each score's coefficient of each column is a multiple of one parameter.
        slopes = np.broadcast_to(self.slopes, (scores, terms))
        self._parameter = np.column_stack([np.arange(scores), slopes])
        self._multiple = np.ones(self._parameter.shape)
        if ordered:
            self._multiple[:, 1:] = np.array(others)[:, None] - first
        self._size = scores + self.slopes.size

    @cached_property
    def _columns(self) -> Floats:
        return np.vstack([np.ones(len(self.design)), self.design.T])

    def _part(self, rows: slice) -> "LogisticLikelihood":
        part = copy(self)
        vars(part).pop("_columns", None)
        part.design, part._weights = self.design[rows], self._weights[rows]
        part._observed = self._observed[:, rows]
        return part

    def start(self) -> Floats:
        """Return the parameters that give each class its prevalence."""
        totals = self._observed @ self._weights
        intercepts = np.log(totals / (self._weights.sum() - totals.sum()))
        return np.append(intercepts, np.zeros(self.slopes.size))

    def derivatives(self, parameters: Floats) -> Derivatives:
        """Return minus the log likelihood, with its gradient and the information."""
        if len(self.design) > BLOCK_ROWS:
            parts = slices(len(self.design), BLOCK_ROWS)
            found = thread_map(lambda rows: self._part(rows).derivatives(parameters), parts)
            return Derivatives._make(map(sum, zip(*found, strict=True)))
        risks, losses = self._risks(parameters)
        gradient = self._by_parameter(risks - self._observed)
        information = self._information(risks, self._weights)
        return Derivatives(gradient, information, float(self._weights @ losses))

    def firth_gradient(self, parameters: Floats, covariance: Floats) -> Floats:
        """Return the gradient of half the log determinant of the information, given its inverse."""
        risks = self._risks(parameters)[0]
        own, with_mean = np.empty_like(risks), np.zeros_like(risks)
        for j, k in combinations_with_replacement(range(len(risks)), 2):
            between = self._score_covariance(covariance, j, k)
            with_mean[j] += between * risks[k]
            if j == k:
                own[j] = between
            else:
                with_mean[k] += between * risks[j]
        # The variance of each score less the mean score, but for a part that all classes share.
        spread = own - 2 * with_mean
        return self._by_parameter(risks * (spread - (risks * spread).sum(axis=0))) / 2

    def firth_information(self, parameters: Floats, information: Floats) -> Floats:
        """With two classes, count each row 1 + its leverage times, as R's logistf does."""
        if len(self._observed) > 1:
            return information
        risks = self._risks(parameters)[0]
        variance = self._score_covariance(np.asarray(np.linalg.inv(information)), 0, 0)
        leverage = self._weights * risks[0] * (1 - risks[0]) * variance
        return self._information(risks, self._weights + leverage)

    def score_residuals(self, parameters: Floats) -> Floats:
        """Return each row's part of the gradient of the log likelihood: (rows, parameters)."""
        residuals = self._weights * (self._observed - self._risks(parameters)[0])
        found = np.zeros((self._size, len(self._weights)))
        for own, places, multiples in zip(residuals, self._parameter, self._multiple, strict=True):
            found[places] += multiples[:, None] * self._columns * own
        return found.T

    def _risks(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Return the risk of each class after the first, (scores, rows), and each row's loss."""
        scores = (self._multiple * parameters[self._parameter]) @ self._columns
        largest = scores.max(axis=0, initial=0)
        odds = np.exp(scores - largest)
        total = odds.sum(axis=0) + np.exp(-largest)
        return odds / total, largest + np.log(total) - (self._observed * scores).sum(axis=0)

    def _by_parameter(self, by_score: Floats) -> Floats:
        """Turn each row's derivatives in its scores into the total ones in the parameters."""
        by_column = self._multiple * ((by_score * self._weights) @ self._columns.T)
        return np.asarray(np.bincount(self._parameter.ravel(), by_column.ravel()), np.float64)

    def _information(self, risks: Floats, weights: Floats) -> Floats:
        information = np.zeros((self._size, self._size))
        for j, k in combinations_with_replacement(range(len(risks)), 2):
            curvature = weights * risks[j] * ((j == k) - risks[k])
            block = (self._columns * curvature) @ self._columns.T
            block *= self._multiple[j, :, None] * self._multiple[k]
            information[self._parameter[j, :, None], self._parameter[k]] += block
            if j != k:
                information[self._parameter[k, :, None], self._parameter[j]] += block.T
        return information

    def _score_covariance(self, covariance: Floats, j: int, k: int) -> Floats:
        """Return each row's covariance of two scores."""
        block = covariance[self._parameter[j, :, None], self._parameter[k]]
        block *= self._multiple[j, :, None] * self._multiple[k]
        return np.asarray(np.einsum("ij,ij->j", self._columns, block @ self._columns))
