"""What goes wrong on Windows. Whatever another system can show too is tested on it as well."""

import io
import json
import os
import shutil
import signal
import subprocess
import sys
from itertools import count
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest
from support import clinic

from evenfold.cli import main
from evenfold.cli.flags import as_flag
from evenfold.cli.shells import Shell
from evenfold.cli.streams import guarded_streams
from evenfold.errors import Choice
from evenfold.study.fit.checkpoint import Checkpoint

FLAGS = "--target outcome --samplers none --models linear --folds 3 --repeats 1"
on_windows = pytest.mark.skipif(os.name != "nt", reason="only Windows has this behaviour")


def everything(folder="."):
    files = filter(Path.is_file, Path(folder).rglob("*"))
    return {file.relative_to(folder): file.read_bytes() for file in files}


def test_paths_with_spaces_and_chinese_and_numbers_beyond_32_bits(run):
    folder = Path("我的 研究 (1) [甲]")
    folder.mkdir()
    table, out, frame = folder / "病人 表.csv", folder / "结果 一", clinic()
    frame = frame.assign(who=2**40 + frame.index // 2 * 2**32, age=frame["age"].astype(int) * 2**32)
    frame.to_csv(table, index=False)
    assert run(f"study {FLAGS} --patient who --seed {2**32 - 1}", table, "--out", out)[0] == 0
    assert pd.read_csv(out / "predictions.csv")["who"].tolist() == frame["who"].tolist()
    expected = run("predict", out, table)[1]
    for suffix, write in {
        ".xlsx": lambda path: frame.to_excel(path, index=False),
        ".parquet": frame.to_parquet,
        ".sav": lambda path: pyreadstat.write_sav(frame, path),
    }.items():
        write(f"plain{suffix}")
        other = Path(f"plain{suffix}").rename(table.with_suffix(suffix))
        assert run("predict", out, other)[:2] == (0, expected)
    for _ in range(2):  # The second time, it must read the first's to know it for its own.
        assert run("predict", out, table, "--out", folder / "风险 表.xlsx")[0] == 0
    assert f"'{out}' already holds" in run(f"study {FLAGS}", table, "--out", out)[2]


@on_windows
@pytest.mark.parametrize(
    ("line", "name"),
    [
        (f"study t.csv {FLAGS} --out s --force", "s/predictions.csv"),
        (f"study t.csv {FLAGS} --out s --force", "s/tables/table-1.csv"),
        ("manuscript s --force", "s/manuscript.docx"),
        ("predict s t.csv --out risks.xlsx --force", "risks.xlsx"),
        ("export s --to excel --out risks.xlsx --force", "risks.xlsx"),
    ],
)
def test_a_result_that_is_open_in_another_program_is_named_and_nothing_is_lost(run, line, name):
    run(f"study t.csv {FLAGS} --out s")
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(b"mine")
    before = everything()
    with Path(name).open("rb"):
        status, _, said = run(line)
    assert status == 2
    assert f"{Path(name)}' is open in another program. Close it" in said
    assert "Cross-validating" not in said
    assert everything() == before
    assert run(line)[0] == 0


@on_windows
def test_a_result_that_is_opened_during_the_work_costs_no_folds(run, monkeypatch):
    line = f"study t.csv {FLAGS} --out s --force"
    run(line)
    before, save, opened = everything("s"), Checkpoint.save, []

    def save_and_open(*arguments):
        opened.append(Path("s/scores.csv").open("rb"))  # noqa: SIM115
        save(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "save", save_and_open)
        status, _, said = run(f"{line} --seed 1")
    for file in opened:
        file.close()
    assert (status, "is open in another program" in said) == (2, True)
    assert before.items() <= everything("s").items()
    status, _, said = run(f"{line} --seed 1")
    assert (status, "Resuming" in said) == (0, True)


def test_ctrl_c_and_then_the_same_command(run, monkeypatch):
    line, save, saved = f"study t.csv {FLAGS} --jobs 1 --out", Checkpoint.save, count(1)

    def save_and_interrupt(*arguments):
        save(*arguments)
        if next(saved) == 2:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Checkpoint, "save", save_and_interrupt)
    # A process that was started in the background ignores the signal.
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        status, _, said = run(line, "resumed")
    finally:
        signal.signal(signal.SIGINT, usual)
    assert (status, "The same command resumes" in said) == (130, True)
    assert "Resuming: 2 of" in run(line, "resumed")[2]
    run(line, "whole")
    assert everything("resumed") == everything("whole")


@pytest.mark.parametrize(
    ("encoding", "expected"),
    [
        ("cp1252", "R² >= 10^9 µg, -1, é, \\u75c5"),
        ("cp936", "R^2 ≥ 10^9 ug, -1, é, 病"),
        ("utf-8", "R² ≥ 10⁹ µg, −1, é, 病"),
    ],
)
def test_a_pipe_gets_the_nearest_that_its_code_page_has(monkeypatch, encoding, expected):
    monkeypatch.setattr(sys, "stdout", pipe := io.TextIOWrapper(io.BytesIO(), encoding))
    with guarded_streams():
        print("R² ≥ 10⁹ µg, −1, é, 病", end="", flush=True)
    assert pipe.buffer.getvalue().decode(encoding) == expected


@pytest.mark.parametrize("encoding", ["cp1252", "cp936"])
def test_commands_print_to_a_pipe_in_a_legacy_code_page(tmp_path, monkeypatch, encoding):
    def piped(line):
        for name in ("stdout", "stderr"):
            monkeypatch.setattr(sys, name, io.TextIOWrapper(io.BytesIO(), encoding, newline="\r\n"))
        with pytest.raises(SystemExit, match="0"):
            main(line.split())
        return sys.stdout.buffer.getvalue()

    monkeypatch.chdir(tmp_path)
    clinic().replace({"ill": "病ß"}).to_csv("t.csv", index=False)
    event = "病ß".encode(encoding, "backslashreplace")
    assert event in piped(f"study t.csv {FLAGS} --out s")
    assert "smote" in piped("methods").decode(encoding)
    # A table is UTF-8 wherever it goes, so that no name in it is lost.
    assert piped("predict s t.csv").decode().startswith("row,p_well,p_病ß,")


@on_windows
def test_a_pipe_that_no_one_reads():
    unread, pipe = os.pipe()
    os.close(unread)
    command = [sys.executable, "-m", "evenfold", "--version"]
    done = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, text=True)
    os.close(pipe)
    assert done.returncode == 2
    assert done.stderr == "Error: Cannot write to standard output: Broken pipe.\n"


@on_windows
def test_arguments_are_taken_as_typed_but_for_the_home_folder(tmp_path):
    names = ["t.cs?", "$OS", "%OS%"]
    clinic().assign(**dict.fromkeys(names, 1)).to_csv(tmp_path / "t.csv", index=False)
    line = ["study", "~\\t.csv", "--target", "outcome", "--plan-only", "--out", "~/s"]
    line += [word for name in names for word in ("--drop", name)]
    home = os.environ | {"USERPROFILE": str(tmp_path)}
    subprocess.run([sys.executable, "-m", "evenfold", *line], cwd=tmp_path, env=home, check=True)
    assert all(name in (tmp_path / "s/plan.toml").read_text("utf-8") for name in names)


AWKWARD = [
    "a b",
    "a,b",
    "a,",
    "-7",
    "-a.b",
    "007,1e3",
    "血糖 (mg)",
    "a&b|c<d>^",
    "it's",
    "a;b",
    "@a",
]
AWKWARD += [
    "cost ($)",
    "$US",
    "a`b",
    "“a” ’b’",
    "5% to 9%",
    "%OS%",
    "C:\\my data\\t.csv",
    "a!",
    "*",
]
ECHO = "import json, sys; print(json.dumps(sys.argv[1:]))"


@on_windows
def test_arguments_can_be_pasted_into_cmd(tmp_path):
    texts = [*AWKWARD, 'say "a&b"', 'a\\"b', "C:\\my data\\"]
    line = " ".join(map(Shell.CMD.quote, [sys.executable, "-c", ECHO, *texts]))
    assert json.loads(subprocess.check_output(line, shell=True, cwd=tmp_path)) == texts


def test_arguments_can_be_pasted_into_powershell(tmp_path):
    program = shutil.which("pwsh") or pytest.skip("PowerShell 7 is not installed")
    line = " ".join(map(Shell.POWERSHELL.quote, [sys.executable, "-c", ECHO, *AWKWARD]))
    (tmp_path / "line.ps1").write_text(f"& {line}", "utf-8-sig")
    command = [program, "-NoProfile", "-File", tmp_path / "line.ps1"]
    offline = os.environ | {"POWERSHELL_TELEMETRY_OPTOUT": "1"}
    assert json.loads(subprocess.check_output(command, cwd=tmp_path, env=offline)) == AWKWARD


@pytest.mark.parametrize(
    ("text", "in_powershell", "in_cmd"),
    [
        ("C:\\my data\\t.csv", '"C:\\my data\\t.csv"', '"C:\\my data\\t.csv"'),
        ("cost ($)!", '"cost ($)!"', '"cost ($)!"'),
        ("it's $US", "'it''s $US'", '"it\'s $US"'),
        ("“a”", "'“a”'", '"“a”"'),
        ("%OS%", '"%OS%"', '""%"OS"%""'),
    ],
)
def test_windows_gets_one_spelling_unless_its_shells_differ(text, in_powershell, in_cmd):
    assert (Shell.POWERSHELL.quote(text), Shell.CMD.quote(text)) == (in_powershell, in_cmd)
    if os.name == "nt":
        other = f" (in Command Prompt, --drop {in_cmd})" * (in_cmd != in_powershell)
        assert as_flag(Choice("drop", (text,))) == f"--drop {in_powershell}{other}"
