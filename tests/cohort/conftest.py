import shlex

import pytest

from evenfold import check_table
from evenfold.cli import main
from evenfold.cli.flags import as_flag
from evenfold.errors import remedy


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder, and return its status and all that it printed."""
    monkeypatch.chdir(tmp_path)

    def call(line):
        with pytest.raises(SystemExit) as stopped:
            main(shlex.split(line))
        return stopped.value.code, "".join(capsys.readouterr())

    return call


@pytest.fixture
def check(command):
    """Check a table in Python and by the command, see that they agree, and return the findings."""

    def call(frame, target="outcome", **options):
        found = check_table(frame, target, **options)
        frame.to_csv("checked.csv", index=False)
        flags = " ".join(map(as_flag, remedy("", **options).choices))
        status, printed = command(f"check checked.csv --target {target} {flags}")
        stopping = [finding for finding in found if finding.stops]
        assert status == (2 if stopping else 0), printed
        for finding in stopping:
            assert finding.worded(as_flag) in printed
        return Findings(found, frame, target, options, call)

    return call


class Findings:
    def __init__(self, found, frame, target, options, check):
        self.all = found
        self._again = lambda more: check(frame, target, **options, **more)

    def __getitem__(self, code):
        (finding,) = (finding for finding in self.all if finding.code == code)
        return finding

    @property
    def codes(self):
        return {finding.code for finding in self.all}

    @property
    def stops(self):
        return [(finding.code, *finding.columns) for finding in self.all if finding.stops]

    def assert_each_remedy_works(self):
        (stop,) = (finding for finding in self.all if finding.stops)
        assert stop.remedies
        for way in stop.remedies:
            more = {name: given[0] if len(given) == 1 else given for name, given in way.choices}
            assert self._again(more).stops == []
