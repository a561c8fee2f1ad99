"""The manual is short, its examples run and print what it quotes, and its links lead somewhere.

A quotation is a paragraph, or a table's row, that starts with ">". The example before it must print
it, or write it in a report. Python and R always run; commands run if a quotation follows them, and
are otherwise only parsed. With EVENFOLD_REFRESH_DOCS=1, the quoted numbers are rewritten in place.
"""

import html
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main
from support import lacking

from evenfold.cli import app, main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MOST_WORDS, MOST_PAGES = 29_000, 25

# The language, the code, and the text up to the next example.
EXAMPLE = re.compile(r"^```(\w*)\n(.*?)^```\n(.*?)(?=^```|\Z)", re.DOTALL | re.MULTILINE)
QUOTATION = re.compile(r"^> \| .*|^> [^|\n].*(?:\n> .+)*", re.MULTILINE)
NUMBER = re.compile(r"-?\d+(?:[.,]\d+)*")


def blocks(page, language):
    return [code for kind, code, _ in EXAMPLE.findall(page.read_text("utf-8")) if kind == language]


def command_lines(code):
    return [shlex.split(line, comments=True) for line in code.replace("\\\n", " ").splitlines()]


def words(text):
    return " ".join(re.sub(r"^>|\|", " ", text, flags=re.MULTILINE).split())


def with_numbers_of(output, quotation):
    """Find a quotation's words in some output, and return it with the numbers that are there."""
    pattern = f"({NUMBER.pattern})".join(map(re.escape, NUMBER.split(words(quotation))))
    found = [match.groups() for match in re.finditer(pattern, words(output))]
    assert found, f"The example does not give these words:\n{quotation}"
    if tuple(NUMBER.findall(quotation)) in found:
        return quotation
    numbers = iter(found[0])
    return NUMBER.sub(lambda _: next(numbers), quotation)


def run_commands(code, *, is_quoted):
    """Run `python -c` lines, which set the scene, and evenfold's if their output is quoted."""
    reports = []
    for program, *arguments in command_lines(code):
        if [program, *arguments[:1]] == ["python", "-c"]:
            exec(arguments[1], {})
        elif is_quoted:
            assert program == "evenfold"
            with pytest.raises(SystemExit):
                main(arguments)
            if "--out" in arguments:
                reports += Path(arguments[arguments.index("--out") + 1]).glob("report.html")
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", r.read_text("utf-8"))) for r in reports)


def run_r(code):
    program = shutil.which("Rscript") or lacking("Rscript is not installed")
    Path("example.R").write_text(code, "utf-8")
    done = subprocess.run(
        [program, "example.R"],
        env={**os.environ, "RETICULATE_PYTHON": sys.executable},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if re.search("no package called .reticulate", done.stderr):
        lacking("R's package reticulate is not installed")
    assert done.returncode == 0, done.stderr
    return done.stdout


def has_examples(page):
    return blocks(page, "python") or blocks(page, "r") or QUOTATION.search(page.read_text("utf-8"))


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=lambda page: page.name)
def test_examples_run_and_give_what_is_quoted(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    namespace, checked = {"__name__": "example"}, []

    def as_it_runs(example):
        language, code, after = example.groups()
        output = ""
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        elif language == "r":
            output = run_r(code)
        elif language == "sh":
            output = run_commands(code, is_quoted=bool(QUOTATION.search(after)))
        output = " ".join([*capsys.readouterr(), output])
        checked.extend(QUOTATION.findall(after))
        after = QUOTATION.sub(lambda quotation: with_numbers_of(output, quotation[0]), after)
        return f"```{language}\n{code}```\n{after}"

    written = page.read_text("utf-8")
    true = EXAMPLE.sub(as_it_runs, written)
    assert checked == QUOTATION.findall(written)
    if os.environ.get("EVENFOLD_REFRESH_DOCS") == "1":
        page.write_text(true, "utf-8", newline="\n")
    else:
        assert written == true, "EVENFOLD_REFRESH_DOCS=1 rewrites the quoted numbers."


def test_a_quotation_must_match_in_words_and_takes_the_outputs_numbers():
    output = "Of 1,200 rows, the AUROC was 0.81 (-0.02 to 0.9)."
    assert with_numbers_of(output, "> AUROC was 0.8\n> (0.01 to 0.9)") == (
        "> AUROC was 0.81\n> (-0.02 to 0.9)"
    )
    assert with_numbers_of(output, "> Of 200 rows") == "> Of 1,200 rows"
    with pytest.raises(AssertionError, match="does not give"):
        with_numbers_of(output, "> The slope was 0.81")


def test_command_lines_parse():
    commands = typer.main.get_command(app).commands
    text = "".join(block for page in PAGES for block in blocks(page, "sh"))
    parsed = set()
    for name, *arguments in (line[1:] for line in command_lines(text) if line[:1] == ["evenfold"]):
        commands[name].make_context(name, arguments)
        parsed.add(name)
    assert parsed == set(commands)


def anchors(page):
    headings = re.findall("^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    def is_broken(file, anchor):
        target = page.parent / (file or page.name)
        return not target.exists() or (anchor and anchor not in anchors(target))

    links = re.findall(r'(?:\]\(|src=")([^)"#:]*)(?:#([^)"]*))?[)"]', page.read_text("utf-8"))
    assert [link for link in links if is_broken(*link)] == []


def test_the_manual_is_short():
    assert len(PAGES) <= MOST_PAGES
    assert sum(len(page.read_text("utf-8").split()) for page in PAGES) <= MOST_WORDS
