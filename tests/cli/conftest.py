import pytest
from support import clinic

from evenfold.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command line beside a t.csv, and return its status, output and notices."""
    monkeypatch.chdir(tmp_path)
    clinic().to_csv("t.csv", index=False)

    def call(line, *more):
        with pytest.raises(SystemExit) as stopped:
            main([*line.split(), *map(str, more)])
        return stopped.value.code, *capsys.readouterr()

    return call
