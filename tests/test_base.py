import os
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pandas as pd
import polars as pl
import pytest
from threadpoolctl import threadpool_info

from evenfold import EvenfoldError
from evenfold._core.files import replacing, write_folder
from evenfold._core.labels import find, label_key, printable
from evenfold._core.schema import Kind, Schema
from evenfold._core.threads import count_threads, native_threads, quietly, thread_budget, thread_map
from evenfold.model.encoding import Encoder

MIXED = pd.DataFrame(
    {
        "crp": [0.5, 2.0, np.nan],
        "parity": [0.0, 3.0, np.nan],
        "smoker": pd.array([True, None, False], dtype="boolean"),
        "ward": ["b", None, "A"],
    }
)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas])
def test_kinds_follow_the_values_in_any_container(container):
    schema, values = Schema.learn(container(MIXED))
    assert [c.kind for c in schema.columns] == [Kind.NUMERIC, Kind.COUNT, Kind.FLAG, Kind.CATEGORY]
    expected = [[0.5, 0, 1, 1], [2, 3, np.nan, np.nan], [np.nan, np.nan, 0, 0]]
    np.testing.assert_array_equal(values, expected)


def test_levels_match_loosely_and_unseen_ones_are_gaps():
    schema, _ = Schema.learn(MIXED)
    encoded = schema.encode(MIXED.assign(ward=[" B", "a", "z"]))
    np.testing.assert_array_equal(encoded[:, 3], [1, 0, np.nan])


@pytest.mark.parametrize("cell", [np.inf, "high"])
def test_a_bad_cell_is_named_by_column_and_row(cell):
    with pytest.raises(EvenfoldError, match=r"'crp'.*row 2"):
        Schema.learn(MIXED)[0].encode(MIXED.assign(crp=[1, cell, 2]))


def test_names_are_found_exactly_then_loosely():
    assert find("age", ["Age", "age"]) == "age"
    assert find(" AGE", ["Age", "sex"]) == "Age"
    assert label_key("Well.") == label_key("well") != label_key("well+")
    assert label_key("1.0") == label_key(1) == label_key(np.float32(1))
    with pytest.raises(EvenfoldError, match="could be any of"):
        find("AGE", ["Age", "age"])
    with pytest.raises(EvenfoldError, match="Did you mean 'Glucose'"):
        find("glucos", ["Age", "Glucose"])


def test_control_characters_are_spelt_out():
    assert printable("µ\x1b[2J\u202e") == "µ\\x1b[2J\\u202e"


def test_the_encoder_learns_from_training_rows_alone():
    train = np.array([[1.0, 0], [2, 1], [9, 1], [np.nan, 2]])
    encoder = Encoder.fit(train, np.array([False, True]), textbook=True)
    np.testing.assert_allclose(encoder(train)[:, 0].std(), 1)
    np.testing.assert_array_equal(
        encoder(np.array([[np.nan, 7], [4, 1]])), [[0, 0, 0, 0], [0, 0, 1, 0]]
    )


def test_every_level_of_a_large_category_is_encoded():
    values = np.arange(500.0).repeat(5)[:, None]
    assert Encoder.fit(values, np.array([True]))(values).shape[1] == 500


@pytest.mark.parametrize("rows_each", [1, 3])
def test_no_scale_rests_on_the_extremes_of_a_few_patients(rows_each):
    values = np.random.default_rng(0).lognormal(size=(60, 1)).repeat(rows_each, axis=0)
    patient = np.arange(60).repeat(rows_each)
    encoder = Encoder.fit(values, np.array([False]), patient=patient)
    ordered = np.unique(values)
    moved = np.where(
        values > ordered[-5], 9 * values, np.where(values < ordered[4], values / 9, values)
    )
    again = Encoder.fit(moved, np.array([False]), patient=patient)
    for name in ("low", "high", "center", "scale"):
        np.testing.assert_array_equal(getattr(encoder, name), getattr(again, name))
    assert {*encoder.low, *encoder.high}.isdisjoint([*ordered[:4], *ordered[-4:]])


def test_nested_maps_share_the_threads():
    barrier = threading.Barrier(2, timeout=30)

    def share(_):
        barrier.wait()
        return count_threads()

    with thread_budget(4):
        assert thread_map(share, range(2)) == [2, 2]
        assert thread_map(lambda _: count_threads(8), range(9)) == [1] * 9


def test_a_failure_on_any_thread_is_raised():
    with pytest.raises(ZeroDivisionError):
        thread_map(lambda x: 1 / (x - 7), range(20), 3)


def test_native_pools_are_limited_and_restored():
    before = threadpool_info()
    with thread_budget(1), native_threads():
        assert {pool["num_threads"] for pool in threadpool_info()} == {1}
    assert threadpool_info() == before


def test_quiet_code_silences_its_own_threads_and_no_others(recwarn):
    def warn(text):
        warnings.warn(text, stacklevel=1)

    before = list(warnings.filters)
    with ThreadPoolExecutor(1) as other, ExitStack() as theirs:
        with quietly():
            thread_map(warn, "abcd", 2)
            other.submit(warn, "beside").result()
            other.submit(theirs.enter_context, quietly()).result()
        warn("after")
        other.submit(warn, "still quiet").result()
        other.submit(theirs.close).result()
    assert [str(warning.message) for warning in recwarn] == ["beside", "after"]
    assert warnings.filters == before


def test_a_failed_write_leaves_the_old_files(tmp_path):
    (tmp_path / "a").write_text("old")

    def fail(path):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    with pytest.raises(EvenfoldError, match="No space"):
        write_folder(tmp_path, {"a": lambda path: path.write_text("new"), "b": fail})
    assert {path.name: path.read_text("utf-8") for path in tmp_path.iterdir()} == {"a": "old"}
    with replacing(tmp_path / "a") as draft:
        draft.write_text("new")
    assert (tmp_path / "a").read_text("utf-8") == "new"


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="there are no named pipes here")
def test_a_pipe_or_device_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with replacing(tmp_path / "pipe") as draft:
        assert draft == tmp_path / "pipe"
    assert (tmp_path / "pipe").is_fifo()


@pytest.fixture
def compiles(tmp_path):
    """Call a kernel in a new process, and return whether it had to be compiled."""
    (tmp_path / "doubling.py").write_text(
        "from evenfold._core.kernel import kernel\n@kernel\ndef double(x):\n    return 2 * x\n"
    )

    def call():
        code = "from doubling import double; print(double(21), len(double.stats.cache_misses))"
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-c", code]
        answer, misses = subprocess.check_output(command, cwd=tmp_path, env=environment).split()
        assert answer == b"42"
        return bool(int(misses))

    return call


def test_a_damaged_cache_heals_and_an_unwritable_one_is_done_without(compiles, tmp_path):
    assert compiles()
    for pattern, share in [("*.nb?", 0), ("*.nbi", 0.5), ("*.nbc", 0.5)]:
        for path in tmp_path.rglob(pattern):
            os.truncate(path, int(path.stat().st_size * share))
        assert [compiles(), compiles()] == [True, False]
    for path in list(tmp_path.rglob("*.nb?")):
        path.unlink()
        path.mkdir()  # Not even root can replace this with a file.
    assert compiles()


def test_first_use_says_that_it_compiles_and_the_second_does_not(tmp_path):
    code = "from evenfold.metrics.draws import *; i = np.arange(2); "
    code += "weighted_sums(draw_units(2, 0), i, i)"
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.run(
            [sys.executable, "-c", code], env=environment, capture_output=True, check=True
        )
        for _ in range(2)
    )
    assert first.stderr.count(b"Compiling") == 1
    assert not second.stderr
