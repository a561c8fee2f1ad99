"""What the searches accept and refuse, and where they can be called from."""

import multiprocessing
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from evenfold.errors import EvenfoldError
from evenfold.neighbors import has_stranger, nearest_neighbors

SMALL = np.random.default_rng(0).integers(0, 200, (40, 3)).astype(float)
LARGE = np.random.default_rng(1).standard_normal((4500, 12))


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        read_only,
        sparse.csr_array,
        pd.DataFrame,
        pl.DataFrame,
        lambda X: pd.DataFrame(X).astype({0: "Int64", 1: "uint8"}),
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        *(lambda X, kind=kind: X.astype(kind) for kind in ("u1", "i8", "f2", "f4", ">f8", "O")),
    ],
)
def test_any_container_of_numbers(convert):
    assert_array_equal(nearest_neighbors(convert(SMALL), 3), nearest_neighbors(SMALL, 3))
    assert_array_equal(
        nearest_neighbors(SMALL, 3, queries=convert(SMALL)),
        nearest_neighbors(SMALL, 3, queries=SMALL),
    )


def test_flags_beside_numbers():
    frame = pd.DataFrame({"flag": [True, False, True], "dose": [0.0, 0.0, 2.0]})
    assert nearest_neighbors(frame, 1)[0].tolist() == [[1], [1], [2]]


def test_the_input_is_left_alone():
    X = LARGE.copy()
    nearest_neighbors(X, 2)
    nearest_neighbors(X, 2, queries=X)
    assert_array_equal(X, LARGE)


@pytest.mark.parametrize(
    ("X", "options", "shape"),
    [
        (SMALL, {"rows": []}, (0, 3)),
        (SMALL, {"queries": SMALL[:0]}, (0, 3)),
        (SMALL, {"queries": []}, (0, 3)),
        (SMALL[:1], {}, (1, 0)),
        (SMALL[:0], {}, (0, 0)),
        (SMALL[:0], {"queries": SMALL}, (40, 0)),
    ],
)
def test_nothing_to_find(X, options, shape):
    distances, indices = nearest_neighbors(X, 3, **options)
    assert distances.shape == indices.shape == shape
    assert (distances.dtype, indices.dtype) == (np.float64, np.int64)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"X": [[1, 2], [3, np.nan]]}, "row 2 of column 1 is 'nan'"),
        ({"X": pd.DataFrame({"age": [1, np.inf]})}, "row 2 of column 'age' is 'inf'"),
        ({"X": pd.DataFrame({"age": [1, 2], "sex": ["F", "M"]})}, "column 'sex' is 'F'"),
        ({"X": pd.DataFrame({"a": [1, None], "b": [1, 2]}, dtype="Int64")}, "row 2 of column 'a'"),
        ({"X": [[1, 2], [3, "4"]]}, "row 2 of column 1 is '4'"),
        ({"X": np.array([[1j], [2]])}, "finite numbers"),
        ({"X": np.array([[1], [2]], "M8[ns]")}, "finite numbers"),
        ({"X": [[1, 2], [3]]}, "same length"),
        ({"X": [1, 2, 3]}, r"shape is \(3,\)"),
        ({"X": np.empty((3, 0))}, "at least one column"),
        *(({"k": k}, "k must be a whole number") for k in (0, -1, 2.5, "3", None, True)),
        ({"queries": [[1, 2]]}, "2 columns, but X has 3"),
        ({"queries": [[1, 2, np.nan]]}, "queries must hold finite"),
        ({"queries": SMALL, "rows": [0]}, "not both"),
        ({"rows": [40]}, "rows holds 40"),
        ({"rows": [-1]}, "rows holds -1"),
        ({"rows": np.ones(40, bool)}, "For a mask"),
        ({"tie_break": [1, 2]}, "each of the 40 rows"),
        ({"tie_break": np.linspace(0, 1, 40)}, "whole numbers"),
        ({"tie_break": -np.arange(40)}, "none negative"),
        ({"algorithm": "kd_tree"}, "Did you mean 'tree'"),
        ({"n_jobs": 0}, "cannot be 0"),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(EvenfoldError, match=message):
        nearest_neighbors(**{"X": SMALL, "k": 1, **options})


def test_labels_must_match_the_rows():
    with pytest.raises(EvenfoldError, match="labels needs one value for each of the 40 rows"):
        has_stranger(SMALL, [0, 1], 1)
    with pytest.raises(EvenfoldError, match="labels is missing in row 2"):
        has_stranger(SMALL[:3], ["a", None, "b"], 1)


@pytest.mark.parametrize("algorithm", ["tree", "blocks"])
def test_memory_is_linear(algorithm):
    X = np.random.default_rng(0).standard_normal((20_000, 8))
    nearest_neighbors(LARGE, 3, algorithm=algorithm)
    tracemalloc.start()
    nearest_neighbors(X, 3, algorithm=algorithm, n_jobs=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * X.nbytes


def search(algorithm):
    return nearest_neighbors(LARGE, 3, algorithm=algorithm, n_jobs=2)


def test_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        for found in list(pool.map(search, ["tree", "blocks"] * 3)):
            assert_array_equal(found, search("auto"))


@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe on Linux only")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_in_a_forked_child():
    expected = search("blocks")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(search, ["blocks"]).get(timeout=120), expected)


def test_scikit_learn_is_not_imported():
    code = "import sys, evenfold.neighbors; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
