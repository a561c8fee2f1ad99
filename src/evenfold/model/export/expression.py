"""An equation as arithmetic, built once and spelt in the language of a workbook or a database.

The arithmetic comes in stages of named quantities, each of which reads only the stages before it:
the terms, the scores and the risks.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from evenfold.errors import listed, refusal, remedy
from evenfold.model.equation import Equation, Factor, Shape
from evenfold.model.export.about import class_title, risks_of
from evenfold.model.export.inputs import inputs_of
from evenfold.model.model import Model

# Excel takes 8,192 characters in a formula. SQLite nests 1,000 deep; PostgreSQL has 1,664 columns.
_FUNCTIONS_EACH = 20
_MOST_TERMS = 500
_LARGEST_POWER = 500.0  # Where exp overflows or underflows, both give an error and not a limit.


@dataclass(frozen=True)
class Call:
    """An operation on some expressions. A `Dialect` has a template for each."""

    operation: str
    arguments: tuple["Expression", ...]


@dataclass(frozen=True)
class Quantity:
    """An expression with a name for programs and a title for people."""

    name: str
    title: str
    expression: "Expression"


# Text is the name of a quantity or of an input.
Expression: TypeAlias = Call | float | str
Dialect: TypeAlias = Mapping[str, str]

_INFIX = {"add": " + ", "subtract": " - ", "multiply": " * ", "divide": " / "}
_EVERYWHERE: Dialect = {"exp": "EXP({0})", "ln": "LN({0})"}


@dataclass(frozen=True)
class Arithmetic:
    """The `columns` that an equation reads, its `stages` of working, and the `risks_of` it."""

    columns: list[int]
    stages: list[list[Quantity]]
    risks: list[Quantity]


def input_name(column: int) -> str:
    """Name a column's encoded value."""
    return f"x{column + 1}"


def equation_of(model: Model, form: str) -> Equation:
    """Return the equation that a model is, or refuse to write it in a `form` that needs one."""
    equation = model.predictor.equation
    if equation is None:
        text = f"Only an equation can be written as {form}, and this model is {model.recipe}."
        raise refusal("no_equation", text, remedy("to a study to get one", models="additive"))
    if dates := [one.column.name for one in inputs_of(model) if one.is_date]:
        text = f"A model that takes dates ({listed(dates)}) cannot be written as {form}."
        raise refusal("dates", text, remedy("for a form that takes them", to="calculator"))
    return equation


def arithmetic_of(model: Model, form: str, most_predictors: int = _MOST_TERMS) -> Arithmetic:
    """Write out a model's equation, or refuse one that is too large for the `form`."""
    equation = equation_of(model, form)
    classes = range(len(model.labels))
    scored = classes if len(equation.intercepts) > 1 else classes[1:]
    terms: list[Quantity] = []
    scores: list[Quantity] = []
    for score, k in enumerate(scored):
        whose = f", for {class_title(model, k)}" if len(scored) > 1 else ""
        first = len(terms)
        for term, coefficients in equation.items():
            products = [
                _call("multiply", number, *map(_factor, factors))
                for number, factors in zip(coefficients[:, score].tolist(), term.basis, strict=True)
            ]
            for start in range(0, len(products), _FUNCTIONS_EACH):
                part = _call("add", *products[start : start + _FUNCTIONS_EACH])
                terms.append(Quantity(f"t{len(terms) + 1}", term.name(model.schema) + whose, part))
        total = _call("add", float(equation.intercepts[score]), *(t.name for t in terms[first:]))
        scores.append(Quantity(f"s{score + 1}", f"Score for {class_title(model, k)}", total))
    if len(terms) > _MOST_TERMS or len(model.profiles) > most_predictors:
        text = (
            f"This equation has {len(model.profiles):,} predictors and {len(terms):,} terms. As "
            f"{form}, it may have {most_predictors} and {_MOST_TERMS}."
        )
        raise refusal("too_wide", text, remedy("for a form that has no limit", to="calculator"))
    by_class: list[Expression] = [score.name for score in scores]
    if len(by_class) == 1:
        by_class.insert(0, 0.0)
    risks = [
        Quantity(risk.column, risk.title, _softmax(by_class, risk.position))
        for risk in risks_of(model)
    ]
    return Arithmetic(equation.columns, [terms, scores], risks)


def spell(expression: Expression, dialect: Dialect, place: Callable[[str], str]) -> str:
    """Write an expression in a dialect. `place` says where a named quantity is found."""
    if isinstance(expression, str):
        return place(expression)
    if not isinstance(expression, Call):
        return number(expression)
    operation, parts = expression.operation, []
    for argument in expression.arguments:
        text = spell(argument, dialect, place)
        is_infix = isinstance(argument, Call) and argument.operation in _INFIX
        parts.append(f"({text})" if is_infix and operation not in ("add", *_EVERYWHERE) else text)
    if operation in _INFIX:
        return _INFIX[operation].join(parts)
    return {**_EVERYWHERE, **dialect}[operation].format(*parts)


def number(value: float) -> str:
    """Write a number in full, and as a real one, since SQL divides whole numbers as such."""
    return f"({float(value)!r})" if value < 0 else repr(abs(float(value)))


def _call(operation: str, *arguments: Expression) -> Expression:
    if len(arguments) == 1 and operation in _INFIX:
        return arguments[0]
    return Call(operation, arguments)


def _plus(x: Expression, amount: float) -> Expression:
    return _call("add" if amount > 0 else "subtract", x, abs(amount)) if amount else x


def _factor(factor: Factor) -> Expression:
    name = input_name(factor.column)
    if factor.shape is Shape.MISSING:
        return _call("is_missing", name)
    if factor.shape is Shape.LEVEL:
        return _call("equals", name, factor.origin)
    x = _call("or_else", name, factor.origin)
    if factor.low is not None and factor.high is not None:
        x = _call("between", x, factor.low, factor.high)
    elif factor.low is not None:
        x = _call("at_least", x, factor.low)
    elif factor.high is not None:
        x = _call("at_most", x, factor.high)
    if factor.shape is Shape.LOG:
        return _call("ln", _call("divide", _plus(x, factor.shift), factor.origin + factor.shift))
    return _plus(x, -factor.origin)


def _exp(power: Expression) -> Expression:
    return _call("exp", _call("between", power, -_LARGEST_POWER, _LARGEST_POWER))


def _softmax(scores: Sequence[Expression], own: int) -> Expression:
    odds = (_exp(_call("subtract", s, scores[own])) for k, s in enumerate(scores) if k != own)
    return _call("divide", 1.0, _call("add", 1.0, *odds))
