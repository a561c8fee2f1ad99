"""A model that can be written down: an intercept and named terms, in the predictors' own units.

    score = intercept + the sum, over the terms' basis functions, of coefficient x function

With two classes there is one score, the log odds of the second. With more, each class has a score,
and the risks are their softmax. Names and fields are those of the model file, so they are fixed.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import reduce
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from evenfold._core.odds import Z, expit
from evenfold._core.schema import Column, Kind, Schema
from evenfold._core.threads import spans
from evenfold._core.typing import Floats
from evenfold.model.formula.tree import Formula

_BLOCK_ROWS = 8192
_WIDEST_TAIL = 100.0  # A standard deviation that leaves any risk possible, and overflows nothing.


class Shape(StrEnum):
    """What a `Factor` makes of a value x, once x is held between its limits."""

    LINEAR = "linear"  # x - origin
    LOG = "log"  # ln((x + shift) / (origin + shift))
    LEVEL = "level"  # 1 if x is the level whose code is origin
    MISSING = "missing"  # 1 if x is missing
    CUBIC = "cubic"  # The function of a restricted cubic spline whose own knot is origin
    FORMULA = "formula"  # A published formula, which may read other columns too


@dataclass(frozen=True)
class Factor:
    """A function of one column. It is 0 for a missing value, unless that is what it marks.

    A `formula` is NaN instead, since its paper says nothing of such a patient.
    """

    column: int
    shape: Shape
    origin: float = 0.0
    low: float | None = None
    high: float | None = None
    shift: float = 0.0
    knots: tuple[float, ...] = ()
    formula: Formula | None = None

    @property
    def columns(self) -> tuple[int, ...]:
        """Those that it reads."""
        return self.formula.columns if self.formula else (self.column,)

    @property
    def cubes(self) -> list[tuple[float, float]]:
        """A spline's function is the sum of weight x max(x - knot, 0)^3, over these pairs.

        They make it straight beyond the last knot, on the scale of Harrell's rms.
        """
        own, (first, *_, before, last) = self.origin, self.knots
        weights = 1.0, (own - last) / (last - before), (before - own) / (last - before)
        scale = (last - first) ** -2
        return [
            (scale * weight, knot)
            for weight, knot in zip(weights, (own, before, last), strict=True)
        ]

    def __call__(self, values: Floats) -> Floats:
        """Evaluate it for each row of an encoded table."""
        if self.formula:
            return self.formula(values)
        x = values[:, self.column]
        if self.shape is Shape.MISSING:
            return np.isnan(x).astype(np.float64)
        if self.shape is Shape.LEVEL:
            return np.asarray(x == self.origin, dtype=np.float64)
        if self.shape is Shape.CUBIC:
            x = np.where(np.isnan(x), self.origin, x)
            return np.asarray(sum(w * np.maximum(x - knot, 0) ** 3 for w, knot in self.cubes))
        return np.asarray(_segments([self], x)[0])

    def reading(self, place: Mapping[int, int]) -> "Factor":
        """Return it for a table in which each of its columns has another place."""
        formula = self.formula and self.formula.reading(place)
        return replace(self, column=place[self.column], formula=formula)

    def text(self, columns: Sequence[Column]) -> str:
        """Write it as a formula, in which square brackets give 1 if they hold and 0 if not."""
        if self.formula:
            return self.formula.text(columns)
        column = columns[self.column]
        if self.shape is Shape.CUBIC:
            return f"spline({column.name}, {self.origin:.15g})"
        if self.shape is Shape.MISSING:
            return f"[{column.name} is missing]"
        if self.shape is Shape.LEVEL:
            return f"[{column.name} is {column.levels[int(self.origin)]}]"
        x = column.name
        if column.kind is Kind.FLAG and self.shape is Shape.LINEAR:  # It has no values to hold in.
            return _plus(x, -self.origin)
        if self.low is not None:
            x = f"max({x}, {self.low:.15g})"
        if self.high is not None:
            x = f"min({x}, {self.high:.15g})"
        if self.shape is Shape.LOG:
            return f"ln({_plus(x, self.shift)} / {self.origin + self.shift:.15g})"
        return _plus(x, -self.origin)


def _segments(factors: Sequence[Factor], x: Floats) -> Floats:
    """Evaluate some lines, or some logarithms with one shift, of a column: (factors, rows)."""
    marks = np.array(
        [
            (
                -math.inf if f.low is None else f.low,
                math.inf if f.high is None else f.high,
                f.origin,
            )
            for f in factors
        ]
    ).T[:, :, None]
    gaps, first = np.isnan(x), factors[0]
    if first.shape is Shape.LOG:
        x = np.log(x.clip(marks[0].min(), math.inf) + first.shift)
        shifted = marks + first.shift
        marks = np.log(shifted, out=np.full_like(marks, -math.inf), where=shifted > 0)
    held = x.clip(marks[0], marks[1])
    held -= marks[2]
    if gaps.any():
        held[:, gaps] = 0
    return np.asarray(held)


def _plus(x: str, number: float) -> str:
    if not number:
        return x
    return f"({x} {'+' if number > 0 else '-'} {abs(number):.15g})"


class TermKind(StrEnum):
    """What a `Term` says of its predictors."""

    LINE = "line"  # One slope, on the predictor or on its logarithm.
    CURVE = "curve"  # A linear spline, with a slope between each two knots; or a cubic one.
    LEVELS = "levels"
    MISSING = "missing"
    PAIR = "pair"  # The product of two predictors.
    FORMULA = "formula"  # One of a published formula's summands.


@dataclass(frozen=True)
class Term:
    """Some basis functions that belong together. Each is the product of its factors."""

    kind: TermKind
    basis: tuple[tuple[Factor, ...], ...]

    @property
    def columns(self) -> tuple[int, ...]:
        """The column that it reads, the two of a pair, or any number for a formula."""
        return tuple(column for factor in self.basis[0] for column in factor.columns)

    def __call__(self, values: Floats) -> Floats:
        """Evaluate the basis functions: (rows, functions)."""
        factors = [factor for own in self.basis for factor in own]
        kinds = {(factor.column, factor.shape, factor.shift) for factor in factors}
        if len(factors) == len(self.basis) and len(kinds) == 1:  # They are quicker all at once.
            ((column, shape, _),) = kinds
            if shape is Shape.LEVEL:
                levels = np.array([factor.origin for factor in factors])
                return np.asarray(levels[:, None] == values[:, column], np.float64).T
            if shape in (Shape.LINEAR, Shape.LOG):
                return _segments(factors, np.ascontiguousarray(values[:, column])).T
        products = [reduce(np.multiply, (f(values) for f in own)) for own in self.basis]
        return np.array(products).T

    def mapped(self, function: Callable[[Factor], Factor]) -> "Term":
        """Return it with a function applied to each factor."""
        return Term(self.kind, tuple(tuple(map(function, factors)) for factors in self.basis))

    def name(self, names: Sequence[str]) -> str:
        """Name it by its predictors."""
        name = (", " if self.kind is TermKind.FORMULA else " x ").join(
            names[column] for column in self.columns
        )
        return f"{name} missing" if self.kind is TermKind.MISSING else name


@dataclass(frozen=True)
class Tail:
    """Uncertainty about a measurement's effect where patients are few, or there were none.

    The `distance` is 0 among the usual values and grows beyond them, past the terms' limits too. It
    adds (`sd` x distance)^2 to the variance of a score, and nothing to the score.
    """

    distance: Factor
    sd: float


class CredibleIntervals(NamedTuple):
    """Estimates, and the ends of their 95% credible intervals."""

    value: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Equation:
    """The step from an encoded table to risks, with the uncertainty of its coefficients.

    Attributes
    ----------
    terms : tuple of Term
    coefficients : array of shape (1 + functions, scores)
        The intercepts, and then a row for each basis function of each term, in order.
    covariance : array of shape (scores, 1 + functions, 1 + functions)
        The posterior covariance of each score's coefficients. Scores are taken as independent.
    omitted_variance : array of shape (scores,)
        What all that the terms leave out adds to the variance of a typical patient's score.
    step_covariance : array of shape (1 + functions, 1 + functions), or None
        For stages, each of whose scores is a constant above the last, plus the same step: the
        covariance of the step's coefficients. It counts besides the other two.
    tails : tuple of Tail
        What an extreme value adds to the variance of each score, or for stages, of the step.
    """

    terms: tuple[Term, ...]
    coefficients: Floats
    covariance: Floats
    omitted_variance: Floats
    step_covariance: Floats | None = None
    tails: tuple[Tail, ...] = ()

    @property
    def intercepts(self) -> Floats:
        """Each score when every term is 0."""
        return np.asarray(self.coefficients[0])

    @property
    def columns(self) -> list[int]:
        """The columns that some term reads."""
        return sorted({column for term in self.terms for column in term.columns})

    def items(self) -> Iterator[tuple[Term, Floats]]:
        """Yield each term with its coefficients: (functions, scores)."""
        ends = accumulate((len(term.basis) for term in self.terms), initial=1)
        for term, (start, stop) in zip(self.terms, pairwise(ends), strict=True):
            yield term, self.coefficients[start:stop]

    def __call__(self, values: Floats) -> Floats:
        """Return the risks: (rows, classes)."""
        scores = np.asfortranarray(by_class(self.scores(values)))  # For quick sums over classes.
        powers = np.exp(scores - scores.max(axis=1, keepdims=True))
        return np.ascontiguousarray(powers / powers.sum(axis=1, keepdims=True))

    def design_matrix(self, values: Floats) -> Floats:
        """Return a column of ones, and then each basis function: (rows, 1 + functions)."""
        return np.column_stack([np.ones(len(values)), *(term(values) for term in self.terms)])

    def scores(self, values: Floats) -> Floats:
        """Return the intercepts plus the terms: (rows, scores)."""
        total = np.tile(self.intercepts, (len(values), 1))
        for rows, _, part in self._parts(values):
            total[rows] += part
        return total

    def contributions(self, values: Floats) -> Floats:
        """Return what each column adds to the intercepts: (rows, columns, scores).

        A pair is shared equally, which makes these the Shapley values against a patient for whom
        every factor is 0.
        """
        parts = np.zeros((*values.shape, len(self.intercepts)))
        for rows, position, part in self._parts(values):
            columns = self.terms[position].columns
            for column in columns:
                parts[rows, column] += part / len(columns)
        return parts

    def variances(self, values: Floats) -> tuple[Floats, Floats]:
        """Return each row's variance of each score on its own, and of the step between stages."""
        own, of_step = np.empty((len(values), len(self.intercepts))), np.empty(len(values))
        for start, stop in spans(len(values), _BLOCK_ROWS):
            design = self.design_matrix(values[start:stop])
            own[start:stop], of_step[start:stop] = self._variances(design)
        of_tails = np.zeros(len(values))
        for tail in self.tails:
            of_tails += np.minimum(np.abs(tail.sd * tail.distance(values)), _WIDEST_TAIL) ** 2
        if self.step_covariance is None:
            return own + self.omitted_variance + of_tails[:, None], of_step
        return own + self.omitted_variance, of_step + of_tails

    def interval(self, values: Floats) -> CredibleIntervals:
        """Return each patient's risks with their intervals, each of shape (rows, classes).

        The interval is normal on the log odds of a class against the rest, by the delta method.
        """
        variances, of_step = self.variances(values)
        scores, variances = by_class(self.scores(values)), by_class(variances)
        log_odds, margin = np.empty((2, *scores.shape))
        for own in range(scores.shape[1]):
            others = np.delete(scores, own, axis=1)
            rest = np.logaddexp.reduce(others, axis=1)
            shares = np.exp(others - rest[:, None])
            theirs = (shares**2 * np.delete(variances, own, axis=1)).sum(axis=1)
            steps = own - shares @ np.delete(np.arange(scores.shape[1]), own)
            log_odds[:, own] = scores[:, own] - rest
            margin[:, own] = Z * np.sqrt(variances[:, own] + theirs + steps**2 * of_step)
        return CredibleIntervals(*(expit(log_odds + k * margin) for k in (0, -1, 1)))

    def contrast(
        self, column: int, values: Floats, reference: float, patient: Floats, against: int = 0
    ) -> CredibleIntervals:
        """Return the log odds ratios of some `values` of a column, against its `reference` value.

        Each array has shape (values, classes), and the odds are of each class to class `against`.
        The other columns are held at the encoded row `patient`, which matters only to pairs.
        """
        rows = np.tile(np.asarray(patient, dtype=np.float64), (len(values) + 1, 1))
        rows[:, column] = np.append(reference, values)
        design = self.design_matrix(rows)
        change = design[1:] - design[0]
        scores = by_class(change @ self.coefficients)
        own, of_step = self._variances(change)
        variances, steps = by_class(own), np.arange(scores.shape[1]) - against
        ratios = scores - scores[:, [against]]
        margin = Z * np.sqrt(variances + variances[:, [against]] + np.outer(of_step, steps**2))
        margin[:, against] = 0
        return CredibleIntervals(ratios, ratios - margin, ratios + margin)

    def reading(self, place: Mapping[int, int]) -> "Equation":
        """Return the same equation for a table in which each of its columns has another place.

        A column that no term reads may have none, and then loses its tails.
        """
        terms = tuple(term.mapped(lambda factor: factor.reading(place)) for term in self.terms)
        kept = (tail for tail in self.tails if tail.distance.column in place)
        tails = tuple(Tail(tail.distance.reading(place), tail.sd) for tail in kept)
        return replace(self, terms=terms, tails=tails)

    def recalibrated(self, slope: float, intercepts: Floats) -> "Equation":
        """Return the equation whose risks are softmax(slope x log(risks) + intercepts).

        There is one of `intercepts` for each class.
        """
        coefficients = slope * self.coefficients
        coefficients[0] += np.diff(intercepts) if len(self.intercepts) == 1 else intercepts
        # A flatter slope says that the model knew less than it thought, so no interval narrows.
        widening, shared = max(slope**2, 1.0), self.step_covariance
        return replace(
            self,
            coefficients=coefficients,
            covariance=widening * self.covariance,
            omitted_variance=widening * self.omitted_variance,
            step_covariance=None if shared is None else widening * shared,
            tails=self._tails_times(widening),
        )

    def shifted(self, shifts: Floats) -> "Equation":
        """Return the equation with a constant added to each score."""
        return replace(
            self, coefficients=np.vstack([self.intercepts + shifts, self.coefficients[1:]])
        )

    def unordered(self) -> "Equation":
        """Return the same risks from scores that are independent, and so free to move apart."""
        if self.step_covariance is None:
            return self
        # From the middle stage, the step's error bears least on the rest.
        steps = np.arange(len(self.intercepts)) - (len(self.intercepts) - 1) / 2
        added = np.multiply.outer(2 * steps**2, self.step_covariance)
        tails = self._tails_times(float(np.mean(2 * steps**2)))
        return replace(self, covariance=self.covariance + added, step_covariance=None, tails=tails)

    def lines(self, schema: Schema, score: int = 0) -> list[str]:
        """Write one score: its intercept, and then a line to add for each basis function."""
        lines = [f"{self.intercepts[score]:.5f}"]
        for term, coefficients in self.items():
            for factors, number in zip(term.basis, coefficients[:, score], strict=True):
                product = " * ".join(f.text(schema.columns) for f in factors)
                lines.append(f"{'-' if number < 0 else '+'} {abs(number):.5g} * {product}")
        return lines

    def _tails_times(self, widening: float) -> tuple[Tail, ...]:
        """Return the tails with their variances multiplied."""
        return tuple(Tail(tail.distance, tail.sd * math.sqrt(widening)) for tail in self.tails)

    def _parts(self, values: Floats) -> Iterator[tuple[slice, int, Floats]]:
        """Yield a block of rows, a term's position, and what that term adds to those rows."""
        for start, stop in spans(len(values), _BLOCK_ROWS):
            block = np.asfortranarray(values[start:stop])
            for position, (term, coefficients) in enumerate(self.items()):
                yield slice(start, stop), position, term(block) @ coefficients

    def _variances(self, design: Floats) -> tuple[Floats, Floats]:
        """Return the part of `variances` that is due to the coefficients."""

        def under(matrix: Floats) -> Floats:
            return np.asarray(np.maximum(np.einsum("ij,ij->i", design @ matrix, design), 0))

        shared = self.step_covariance
        of_step = np.zeros(len(design)) if shared is None else under(shared)
        return np.column_stack(list(map(under, self.covariance))), of_step


def by_class(scores: Floats) -> Floats:
    """Return a score for each class, on the last axis. With two classes, that of the first is 0."""
    return np.append(np.zeros_like(scores), scores, axis=-1) if scores.shape[-1] == 1 else scores
