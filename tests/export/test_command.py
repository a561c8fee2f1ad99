"""`evenfold export` and `export_model`: which files they write, and which they leave alone."""

import openpyxl
import pytest
from typer.testing import CliRunner

from evenfold import EvenfoldError, export_model
from evenfold.cli import app
from evenfold.model import save_model
from evenfold.model.export.sql import sql_query

FILES = {"calculator": "a.html", "excel": "a.xlsx", "sql": "a.sql", "points": "a.html"}


@pytest.fixture(autouse=True)
def short_list(monkeypatch):
    monkeypatch.setattr("evenfold.model.export.excel.LIST_ROWS", 2)


def code_of(*arguments, **options):
    with pytest.raises(EvenfoldError) as raised:
        export_model(*arguments, **options)
    return raised.value.notices[0].code


def test_the_command_writes_what_the_function_does(equation, tmp_path):
    save_model(equation, saved := tmp_path / "model.evenfold")
    for to, name in FILES.items():
        out = tmp_path / to / name
        assert (
            CliRunner().invoke(app, ["export", str(saved), "--to", to, "--out", str(out)]).exit_code
            == 0
        )
        export_model(equation, tmp_path / name, to=to, force=True)
        assert out.read_bytes() == (tmp_path / name).read_bytes()
    assert (tmp_path / "a.sql").read_text("utf-8") == sql_query(equation)


@pytest.mark.parametrize("to", FILES)
def test_only_an_earlier_export_is_replaced_unless_forced(equations, tmp_path, to):
    first, second = (equations[name].model for name in ("two classes", "three classes"))
    path = tmp_path / FILES[to]
    path.write_text("Somebody's work")
    assert code_of(first, path, to=to) == "file_taken"
    assert path.read_text("utf-8") == "Somebody's work"
    export_model(first, path, to=to, force=True)
    earlier = path.read_bytes()
    export_model(second, path, to=to)
    assert path.read_bytes() != earlier


def test_a_workbook_with_patients_in_it_is_kept(equation, tmp_path):
    export_model(equation, path := tmp_path / "a.xlsx", to="excel")
    book = openpyxl.load_workbook(path)
    book["Patients"]["B3"] = 120
    book.save(path)
    assert code_of(equation, path, to="excel") == "file_taken"


def test_points_do_not_replace_a_calculator(equation, tmp_path):
    export_model(equation, tmp_path / "a.html", to="calculator")
    assert code_of(equation, tmp_path / "a.html", to="points") == "file_taken"


def test_refusals_write_nothing(equation, blend, tmp_path):
    save_model(equation, saved := tmp_path / "model")
    assert code_of(saved, saved, to="sql", force=True) == "overwrites_input"
    assert code_of(saved, tmp_path / "a.csv", to="excel") == "wrong_suffix"
    assert code_of(saved, tmp_path / "a.html", to="calculater") == "unknown_name"
    for to in ("excel", "sql", "points"):
        assert code_of(blend.model, tmp_path / FILES[to], to=to) == "no_equation"
    assert list(tmp_path.iterdir()) == [saved]


def test_a_studys_report_is_never_replaced(equation, tmp_path):
    for name in ("model.evenfold", "report.html"):
        (tmp_path / name).write_text("A study's")
    assert code_of(equation, tmp_path / "report.html", to="points", force=True) == "part_of_result"
