"""Notices are worded at the edge: as keywords in Python, and as flags in the command."""

import ast
import inspect
import pickle
import re
import shlex
from dataclasses import fields
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evenfold
from evenfold.cli.flags import as_flag, flag_in
from evenfold.cli.shells import Shell
from evenfold.errors import Choice, refusal, remedy

SOURCE = Path(evenfold.__file__).parent


def test_one_error_in_two_wordings():
    error = refusal(
        "leaking_values",
        "Column 'a b' leaks.",
        remedy("to leave it out", drop="a b"),
        remedy("to blank it", missing=["-7", "BMI=0"], value_labels=False),
        remedy("to write elsewhere", folder=None),
    )
    assert str(pickle.loads(pickle.dumps(error))) == (
        "Column 'a b' leaks. Pass drop='a b' to leave it out, or missing=['-7', 'BMI=0'] and "
        "value_labels=False to blank it, or folder=... to write elsewhere."
    )
    assert error.worded(as_flag) == (
        "Column 'a b' leaks. Pass --drop \"a b\" to leave it out, or --missing -7 --missing BMI=0 "
        "and --no-value-labels to blank it, or --out to write elsewhere."
    )


@given(st.text())
def test_a_flag_can_be_pasted_into_a_posix_shell(name):
    assert shlex.split(flag_in(Shell.POSIX, Choice("drop", (name,)))) == ["--drop", name]


def test_only_the_command_spells_flags():
    spelt = []
    for path in SOURCE.rglob("*.py"):
        if "cli" in path.relative_to(SOURCE).parts:
            continue
        nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
        docstrings = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
        texts = (n.value for n in nodes if isinstance(n, ast.Constant) and id(n) not in docstrings)
        spelt += [(path.name, t) for t in texts if re.search(r"(^|[ (])--[a-z]{3}", str(t))]
    assert spelt == []


@pytest.mark.parametrize("job", ["run_study", "check_table", "reproduce", "validate_model"])
def test_keywords_are_explicit(job):
    parameters = inspect.signature(getattr(evenfold, job)).parameters
    assert all(p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL) for p in parameters.values())
    if job in ("run_study", "check_table"):
        for option in fields(evenfold.Options):
            default = None if option.name == "target" else option.default
            assert parameters[option.name].default == default
            assert re.search(rf"\b{option.name}\b[\w, ]* :", evenfold.Options.__doc__)
