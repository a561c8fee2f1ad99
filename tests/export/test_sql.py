"""The query in SQLite, and in a PostgreSQL server that listens only in its own folder."""

import csv
import io
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evenfold import EvenfoldError
from evenfold._core.labels import label_text
from evenfold.model.export.sql import sql_query
from evenfold.tables.conventions import ColumnConvention, Form


@pytest.fixture(scope="module")
def postgresql(program):
    """Return a function that runs statements, and gives the last one's header and rows."""
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    initdb, pg_ctl, psql = (program(name, folders=folders) for name in ("initdb", "pg_ctl", "psql"))
    # The server refuses to run as root, and a socket's path must be short.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        clean = {name: value for name, value in os.environ.items() if not name.startswith("PG")}

        def run(*command, text=None):
            done = subprocess.run(
                command,
                input=text,
                capture_output=True,
                encoding="utf-8",
                cwd=folder,
                user=user,
                env=clean,
            )
            assert done.returncode == 0, done.stderr
            return done.stdout

        def execute(statements):
            script = ";\n".join(["SET client_encoding = UTF8", "BEGIN", *statements, "ROLLBACK"])
            options = ["-h", folder, "-U", "test", "-Xq", "--csv", "-v", "ON_ERROR_STOP=1"]
            return list(csv.reader(io.StringIO(run(psql, *options, "postgres", text=script))))

        run(initdb, "-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
        options = f"-k {folder} -c listen_addresses= -c fsync=off"
        run(pg_ctl, "-D", "data", "-l", "log", "-o", options, "-w", "start")
        try:
            yield execute
        finally:
            run(pg_ctl, "-D", "data", "-m", "immediate", "stop")


def sqlite(statements):
    with closing(sqlite3.connect(":memory:")) as connection:
        for statement in statements:
            cursor = connection.execute(statement)
        return [[column[0] for column in cursor.description], *cursor]


@pytest.fixture(params=["sqlite", "postgresql"])
def scored(request):
    """Return a function that runs a model's query on cells, in columns of some types."""
    execute = sqlite if request.param == "sqlite" else request.getfixturevalue("postgresql")

    def quoted(text, mark):
        return mark + text.replace(mark, 2 * mark) + mark

    def literal(cell):
        return "NULL" if pd.isna(cell) else quoted(label_text(cell), "'")

    def score(model, cells, types):
        names = [quoted(name, '"') for name in cells]
        columns = ", ".join(map(" ".join, zip(names, types, strict=True)))
        rows = ", ".join(f"({', '.join(map(literal, row))})" for row in cells.to_numpy(object))
        setup = [f"CREATE TABLE patients ({columns})", f"INSERT INTO patients VALUES {rows}"]
        header, *found = execute([*setup, sql_query(model)])
        assert header[: len(names)] == list(cells)
        added = pd.DataFrame(found, columns=header).iloc[:, len(names) :]
        return added.apply(pd.to_numeric).astype(float)

    return score


TYPED = ["DOUBLE PRECISION", "NUMERIC", "INTEGER", "TEXT"]


@pytest.mark.parametrize("types", [TYPED, ["TEXT"] * 4])
def test_it_gives_the_models_risks(equations, scored, types):
    columns = {
        "two classes": ["risk"],
        **{
            name: ["risk", *(t.replace("outcome = ", "p_") for t in [*equations[name].shown][1:])]
            for name in ("three classes", "stages")
        },
        "follow-up": ["risk", "p_<i>ill</i>'_by_12", "p_worse"],
    }
    for name, case in equations.items():
        expected = pd.DataFrame(case.shown).set_axis(columns[name], axis=1)
        found = scored(case.model, case.cells, types)
        pd.testing.assert_frame_equal(found, expected, rtol=0, atol=1e-9)


def test_it_reads_cells_as_the_model_does(equation, scored):
    glucose, _, _, ward = equation.schema.columns
    wards = replace(ward, levels=("1", "No", "Yes"))
    model = replace(
        equation,
        schema=replace(equation.schema, columns=(*equation.schema.columns[:3], wards)),
        conventions=replace(
            equation.conventions,
            columns=(ColumnConvention(glucose.name, unit="%", fractions=True),),
        ),
    )
    rows = [
        ["", " 61 ", "true", " YES"],
        ["NA", "6.1e+01", "No", "n"],
        ["0.9", "-.5", "1.0", "1.0"],
        ["+120.", "1e-05", "FALSE", ""],
    ]
    cells = pd.DataFrame(rows, columns=model.schema.names)
    expected = model.risks(model.read(cells, accept="*").values)[:, model.rule.positive]
    assert scored(model, cells, ["TEXT"] * 4)["risk"].tolist() == pytest.approx(expected, abs=1e-9)


def test_text_in_a_numbers_place_gives_no_risk(equation, scored):
    texts = [
        "high",
        "5,5",
        "1.2.3",
        "--5",
        "-",
        "5 mmol/L",
        "<5",
        "1-2",
        "e+5",
        "5e+",
        "12-",
        ".e+5",
    ]
    cells = pd.DataFrame([[text, 60, 1, None] for text in texts], columns=equation.schema.names)
    assert scored(equation, cells, ["TEXT"] * 4)["risk"].isna().all()


def test_a_huge_score_does_not_overflow(equation, scored):
    cells = pd.DataFrame([[100, 60, x, None] for x in (1e9, -1e9)], columns=equation.schema.names)
    expected = equation.risks(cells.to_numpy(np.float64))[:, equation.rule.positive]
    assert scored(equation, cells, TYPED)["risk"].tolist() == pytest.approx(expected)


def test_an_absent_column_is_an_error(equation):
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        sqlite(["CREATE TABLE patients (other)", sql_query(equation)])


def test_a_predictor_named_risk_is_pointed_out(equation):
    first, *others = equation.schema.columns
    schema = replace(equation.schema, columns=(replace(first, name="Risk"), *others))
    assert "also named risk" in sql_query(replace(equation, schema=schema))
    assert "also named risk" not in sql_query(equation)


def test_only_an_equation_without_dates_is_written(equation, blend):
    with pytest.raises(EvenfoldError, match="Only an equation can be written as SQL"):
        sql_query(blend.model)
    dated = replace(equation.conventions, columns=(ColumnConvention("smoker", Form.DATE),))
    with pytest.raises(EvenfoldError, match=r"takes dates \('smoker'\)"):
        sql_query(replace(equation, conventions=dated))
