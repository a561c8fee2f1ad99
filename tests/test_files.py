"""A failure or a kill at any step leaves the old files or the new."""

import os
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from threading import Timer

import pytest

from evenfold import EvenfoldError
from evenfold._core.files import holding, recover, replacing, write_folder

OLD = {"a": "old", "b": "old", "gone": "old", "figures/1": "old", "mine": "mine"}
NEW = {"a": "new", "b": "new", "c": "new", "superseded-1/figures/1": "old", "mine": "mine"}
WRITE = """
writers = dict.fromkeys("abc", lambda draft: draft.write_text("new"))
write_folder(folder, writers, remove=["gone"], set_aside=["figures"])
"""
DYING = """
import itertools, os, pathlib, sys
from evenfold._core.files import *
folder, steps, move = pathlib.Path(sys.argv[1]), itertools.count(), pathlib.Path.replace
pathlib.Path.replace = lambda *ends: os._exit(9) if next(steps) == int(sys.argv[2]) else move(*ends)
"""


def filled(folder):
    (folder / "figures").mkdir(parents=True)
    for name, text in OLD.items():
        (folder / name).write_text(text)
    return folder


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in files}


def killed(code, folder, step):
    return subprocess.run([sys.executable, "-c", DYING + code, folder, str(step)]).returncode == 9


def test_a_kill_at_any_move_mixes_nothing_and_is_undone(tmp_path):
    for step in count():
        folder = filled(tmp_path / str(step))
        if not killed(WRITE, folder, step):
            break
        left = {name: text for name, text in contents(folder).items() if name in "abc"}
        assert len(set(left.values())) <= 1
        assert "a" not in left or "b" in left
        recover(folder)
        assert contents(folder) == OLD
        assert not list(folder.glob(".*"))
    assert step == 9
    assert contents(folder) == NEW


@pytest.mark.parametrize("step", range(9))
@pytest.mark.parametrize("fault", [PermissionError(13, "It is in use"), KeyboardInterrupt()])
def test_a_locked_file_or_an_interrupt_changes_nothing(tmp_path, monkeypatch, step, fault):
    steps, move, failed = count(), Path.replace, set()
    monkeypatch.setattr(time, "sleep", lambda _: None)

    def replace(source, destination):
        if next(steps) == step or (source, destination) in failed:  # It fails when tried again.
            failed.add((source, destination))
            raise fault
        return move(source, destination)

    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(EvenfoldError if isinstance(fault, OSError) else KeyboardInterrupt):
        exec(WRITE, {"write_folder": write_folder, "folder": filled(tmp_path)})
    assert contents(tmp_path) == OLD


def test_the_next_write_clears_dead_drafts_and_spares_live_ones(tmp_path):
    assert killed("with replacing(folder / 'a') as draft: draft.write_text('dead')", tmp_path, 0)
    assert "dead" in contents(tmp_path).values()
    with replacing(tmp_path / "b") as first:
        first.write_text("b")
        with replacing(tmp_path / "c") as second:
            second.write_text("c")
    assert contents(tmp_path) == {"b": "b", "c": "c"}


def test_a_held_folder_refuses_others_but_not_its_holder(tmp_path):
    writers = {"a": lambda draft: draft.write_text("new")}
    with holding(tmp_path), ThreadPoolExecutor() as pool:
        with pytest.raises(EvenfoldError, match="Another run"):
            pool.submit(write_folder, tmp_path, writers).result()
        write_folder(tmp_path, writers)
    assert contents(tmp_path) == {"a": "new"}


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_modes_are_kept_even_by_the_draft(tmp_path, mode):
    def write(path):
        with replacing(path) as draft:
            draft.write_text("new")
            assert stat.S_IMODE(draft.stat().st_mode) == mode

    (filled(tmp_path) / "a").chmod(mode)
    write(tmp_path / "a")
    write_folder(tmp_path, {"a": write})
    assert stat.S_IMODE((tmp_path / "a").stat().st_mode) == mode


def test_a_read_only_file_keeps_its_whole_folder(tmp_path):
    (filled(tmp_path) / "gone").chmod(0o444)
    with pytest.raises(EvenfoldError, match="read-only"):
        exec(WRITE, {"write_folder": write_folder, "folder": tmp_path})
    assert contents(tmp_path) == OLD


@pytest.mark.skipif(os.name != "nt", reason="only Windows keeps an open file from being moved")
def test_a_file_that_is_open_for_a_moment_is_waited_for(tmp_path):
    file = (filled(tmp_path) / "a").open("rb")
    Timer(0.2, file.close).start()
    exec(WRITE, {"write_folder": write_folder, "folder": tmp_path})
    assert contents(tmp_path) == NEW
