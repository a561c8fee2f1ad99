"""An equation as one SELECT, in the SQL that SQLite and PostgreSQL share.

Every cell is read through its text, so that the column's type does not matter. Left to itself,
SQLite would take an empty text, or any word, for the number 0.
"""

import math
import textwrap
from collections import defaultdict

from evenfold._core.labels import printable
from evenfold.model.export.about import NOT_A_DEVICE, description
from evenfold.model.export.expression import (
    Arithmetic,
    Dialect,
    Quantity,
    arithmetic_of,
    input_name,
    number,
    spell,
)
from evenfold.model.export.inputs import Input, inputs_of
from evenfold.model.export.page import mark
from evenfold.model.model import Model

_SQL: Dialect = {
    "at_least": "CASE WHEN {0} < {1} THEN {1} ELSE {0} END",
    "at_most": "CASE WHEN {0} > {1} THEN {1} ELSE {0} END",
    "between": "CASE WHEN {0} < {1} THEN {1} WHEN {0} > {2} THEN {2} ELSE {0} END",
    "equals": "CASE WHEN {0} = {1} THEN 1.0 ELSE 0.0 END",
    "is_missing": "CASE WHEN {0} IS NULL THEN 1.0 ELSE 0.0 END",
    "or_else": "COALESCE({0}, {1})",
}
_READING = (
    "NULL or an empty text is a value that is not known. A risk is NULL where a number's cell "
    "holds other text. This query gives no warnings, so check the units and ranges:"
)


def sql_query(model: Model) -> str:
    """Return a query that adds a column `risk` to the rows of a table `patients`."""
    arithmetic, every = arithmetic_of(model, "SQL"), inputs_of(model)
    inputs = {input_name(column): every[column] for column in arithmetic.columns}
    source = _working(arithmetic, inputs)
    first, *others = arithmetic.risks
    risks = [Quantity("risk", first.title, first.expression), *others]
    notes = [
        mark("sql"),
        *(f"{risk.name} is the risk of {risk.title}." for risk in risks),
        NOT_A_DEVICE,
        *description(model).values(),
        _READING,
        *(f"{one.column.name}: {one.expected}" for one in inputs.values()),
    ]
    if "risk" in map(str.lower, model.schema.names):
        notes.append("A predictor is also named risk: rename the one below before you select it.")
    columns = [
        f"(SELECT CAST({_spelt(risk)} AS DOUBLE PRECISION)\n{source})"
        f" AS {'risk' if risk is risks[0] else _identifier(risk.name)}"
        for risk in risks
    ]
    comments = (f"-- {line}" for note in notes for line in textwrap.wrap(printable(note), 96))
    selected = ",\n".join(["patients.*", *columns])
    return "\n".join(["SELECT", *comments, selected, "FROM patients", ""])


def _working(arithmetic: Arithmetic, inputs: dict[str, Input]) -> str:
    """Nest the stages, from the row's cells outwards."""
    numbers = {name: one for name, one in inputs.items() if not one.is_category}
    readable = "\n  AND ".join(
        f"({name}_number IS NOT NULL OR {_among(f'{name}_text', list(one.words), one)})"
        for name, one in numbers.items()
    )
    layers = [
        [f"{_text(one)} AS {name}_text" for name, one in inputs.items()] or ["1 AS constant"],
        ["*", *(f"{_number(f'{name}_text')} AS {name}_number" for name in numbers)],
        ["*", *(f"{_encoded(name, one)} AS {name}" for name, one in inputs.items())],
        *(["*", *(f"{_spelt(q)} AS {q.name}" for q in stage)] for stage in arithmetic.stages),
    ]
    source = ""
    for depth, layer in enumerate(layers, start=1):
        select = "SELECT\n" + ",\n".join(f"  {column}" for column in layer)
        # The LIMIT keeps PostgreSQL from pasting each stage into the next, many times over.
        source = f"FROM ({select}\n{source}LIMIT 1) AS stage{depth}\n"
    return source + (f"WHERE {readable}" if readable else "")


def _spelt(quantity: Quantity) -> str:
    return spell(quantity.expression, _SQL, str)


def _text(one: Input) -> str:
    # With its table, or SQLite would take the name of an absent column for a text.
    text = f"TRIM(COALESCE(CAST(patients.{_identifier(one.column.name)} AS TEXT), ''))"
    return text if one.is_case_sensitive else f"LOWER({text})"


def _number(text: str) -> str:
    """Read a sign, digits with at most one point, and a power of ten, with no patterns to do it."""
    digits = "'0123456789'"
    unsigned = f"LTRIM({text}, '+-')"
    inside = f"TRIM({unsigned}, {digits})"
    power = f"LTRIM(LTRIM({inside}, '.'), {digits})"
    return "\n    ".join(
        [
            f"CASE WHEN LENGTH({text}) - LENGTH({unsigned}) < 2",
            f"AND LTRIM({unsigned}, '.') <> LTRIM({unsigned}, '.0123456789')",
            f"AND ({inside} IN ('', '.')",
            f"  OR {power} IN ('e+', 'e-') AND {text} LIKE '%e__%')",
            f"THEN CAST({text} AS DOUBLE PRECISION) END",
        ]
    )


def _encoded(name: str, one: Input) -> str:
    by_code = defaultdict(list)
    for word, code in one.words.items():
        by_code[_code(code)].append(word)
    if one.is_category:
        otherwise = _code(one.column.other)
        by_code.pop(otherwise, None)
    else:
        otherwise = value = f"{name}_number"
        by_code.pop("NULL")
        for code in one.missing_codes:
            otherwise = f"NULLIF({otherwise}, {number(code)})"
        if one.convention.fractions:
            otherwise += f" * CASE WHEN {value} > 0 AND {value} <= 1 THEN 100 ELSE 1 END"
    cases = [
        f"WHEN {_among(f'{name}_text', words, one)} THEN {code}" for code, words in by_code.items()
    ]
    return "\n    ".join(["CASE", *cases, f"ELSE {otherwise} END"]) if cases else otherwise


def _among(text: str, words: list[str], one: Input) -> str:
    """List words as the cell's text has them. SQLite lowers only ASCII, so it lowers both."""
    if one.is_case_sensitive:
        spelt = list(map(_literal, words))
    else:
        spelt = [_literal(w.lower()) if w.isascii() else f"LOWER({_literal(w)})" for w in words]
    return f"{text} IN ({', '.join(dict.fromkeys(spelt))})"


def _code(code: float) -> str:
    return "NULL" if math.isnan(code) else number(code)


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
