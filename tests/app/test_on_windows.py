"""What goes wrong on Windows. Whatever another system can show too is tested on it as well."""

import io
import mimetypes
import os
import time
import zipfile

import pytest
from app_support import QUICK, User
from support import clinic

from evenfold.app.repeating import INSTRUCTIONS
from evenfold.app.runs import Run
from evenfold.app.views import common

on_windows = pytest.mark.skipif(os.name != "nt", reason="only Windows has this behaviour")


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.skipif(os.name != "nt", reason="elsewhere, it is tested in a browser")
def test_a_cancelled_run_lets_go_of_its_files_and_can_be_run_again(tmp_path, monkeypatch):
    monkeypatch.setattr(common, "Run", Run)
    user = User(tmp_path / "我的 研究").begin(clinic(), target="outcome")
    job, address = user.set(**QUICK | {"repeats": "100"}).job, f"/jobs/{user.job.id}"
    for _ in range(2):
        user.open(f"{address}/check").press("Run the")
        wait_until(lambda: common.runs[job.id].step.done or not common.is_running(job))
        assert user.press("Cancel").heading == "The run was cancelled"
        assert job.files == []
    user.open(f"{address}/delete").press("Delete")
    assert not job.folder.exists()


@on_windows
def test_work_with_a_file_that_is_open_is_not_half_deleted(user):
    job = user.begin(clinic(20)).job
    with job.table.copy.open("rb"):
        user.open(f"/jobs/{job.id}/delete")
        said = user.client.post(user.url).text
    assert "is open in another program" in said
    assert user.store.jobs() == [job]


def test_scripts_are_served_as_scripts_whatever_the_computer_has_registered(tmp_path, monkeypatch):
    mimetypes.guess_type("app.js")
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    assert mimetypes.guess_type("app.js")[0] == "text/plain"
    with User(tmp_path).client.get("/static/app.js") as response:
        assert response.mimetype.endswith("/javascript")


def test_the_command_to_repeat_is_given_for_each_shell_if_they_differ(user):
    user.give(clinic(20), "in $US.csv")
    user.job.results.mkdir()
    with user.client.get(f"/jobs/{user.job.id}/results.zip") as response:
        text = zipfile.ZipFile(io.BytesIO(response.data)).read(INSTRUCTIONS).decode()
    assert "In PowerShell, or in macOS or Linux:\nevenfold study 'in $US.csv' --plan" in text
    assert 'In Command Prompt:\nevenfold study "in $US.csv" --plan' in text
