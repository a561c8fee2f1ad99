import gc
import os
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from support import clinic

from evenfold.cli import main
from evenfold.codes import CODES
from evenfold.errors import Notice

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
# Numba's compiler and the collected tests leave millions of lasting objects. At the usual
# threshold, searching them for garbage takes a sixth of the suite's time.
gc.set_threshold(50_000, 20, 20)
# On a desktop, pyplot would make a window for each figure.
os.environ["MPLBACKEND"] = "agg"


@pytest.fixture(autouse=True)
def _seeded():
    """Make a `random_state` of None give the same draws, whichever tests ran before."""
    np.random.seed(0)  # noqa: NPY002


@pytest.fixture(autouse=True)
def _registered(monkeypatch):
    """Fail any test in which evenfold gives a notice whose code is not in the registry."""
    build, given = Notice.__init__, set()

    def noted(self, *args, **kwargs):
        build(self, *args, **kwargs)
        if sys._getframe(1).f_globals["__name__"].startswith("evenfold."):
            given.add(self.code)

    monkeypatch.setattr(Notice, "__init__", noted)
    yield
    assert given <= CODES.keys()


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
