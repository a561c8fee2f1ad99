"""Rules of docs/architecture.md that import-linter cannot state."""

import ast
import re
from collections import Counter
from pathlib import Path

import evenfold

SOURCE = Path(evenfold.__file__).parent
TREES = {
    path.relative_to(SOURCE).as_posix(): ast.parse(path.read_text(encoding="utf-8"))
    for path in SOURCE.rglob("*.py")
}
TYPES = re.compile(r"\b(FollowUp|TimeToEvent|Hazards|Incidence|BaselineHazard)\b")
FIELDS = {"time", "timing", "horizons", "hazards", "time_columns"}


def conditions(node):
    """Yield what a node takes as true or false."""
    match node:
        case ast.If(test) | ast.IfExp(test) | ast.While(test):
            yield test
        case ast.BoolOp(_, values) | ast.comprehension(ifs=values):
            yield from values
        case ast.UnaryOp(ast.Not(), value) | ast.Call(ast.Name("bool"), [value]):
            yield value
        case ast.Compare(value, [ast.Is() | ast.IsNot()], [ast.Constant(None)]):
            yield value


def questions(tree):
    """Yield the number of each line that asks whether an outcome is follow-up.

    A `match` over all the kinds of a model's step does not ask it, and nor does an `assert`.
    """
    asserted = {node.lineno for node in ast.walk(tree) if isinstance(node, ast.Assert)}
    for node in ast.walk(tree):
        if getattr(node, "lineno", None) in asserted:
            continue
        match node:
            case ast.Call(ast.Name("isinstance"), [_, kinds]):
                if TYPES.search(ast.unparse(kinds)):
                    yield node.lineno
        for condition in conditions(node):
            asked = condition.value if isinstance(condition, ast.NamedExpr) else condition
            if getattr(asked, "attr", getattr(asked, "id", None)) in FIELDS:
                yield asked.lineno


def test_few_lines_ask_whether_an_outcome_is_follow_up():
    asking = {(name, line) for name, tree in TREES.items() for line in questions(tree)}
    assert 0 < len(asking) < 25, sorted(asking)
    assert not [name for name, _ in asking if name.startswith(("report/", "study/assess/"))]


def test_a_class_name_means_one_thing():
    names = Counter(
        node.name for tree in TREES.values() for node in tree.body if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []


def leaves_encoding_open(call):
    """Whether a call reads or writes a file's text in whatever encoding the computer has."""
    name = ast.unparse(call.func)
    if "encoding" in [keyword.arg for keyword in call.keywords]:
        return False
    if name.endswith((".read_text", ".write_text")):
        return len(call.args) < 1 + name.endswith(".write_text")
    is_binary = any(re.fullmatch("'[rwxa]b'", ast.unparse(each)) for each in call.args)
    return name.rpartition(".")[2] == "open" and name != "archive.open" and not is_binary


def test_every_text_file_has_a_stated_encoding():
    calls = [
        (name, n) for name, tree in TREES.items() for n in ast.walk(tree) if isinstance(n, ast.Call)
    ]
    assert [(name, call.lineno) for name, call in calls if leaves_encoding_open(call)] == []
