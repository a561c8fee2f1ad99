"""Every path against a naive oracle, bit for bit."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import shared_table

from evenfold.neighbors import has_stranger, nearest_neighbors

ALGORITHMS = ["auto", "tree", "blocks"]


def oracle(X, k, queries=None, rows=None, tie_break=None):
    rows = np.arange(len(X)) if rows is None else np.asarray(rows)
    asked = X[rows] if queries is None else queries
    squared = np.zeros((len(asked), len(X)))
    with np.errstate(over="ignore", under="ignore"):
        for ours, theirs in zip(asked.T, X.T, strict=True):
            squared += (ours[:, None] - theirs) ** 2
    by_key = np.arange(len(X)) if tie_break is None else np.argsort(tie_break, kind="stable")
    order = by_key[squared[:, by_key].argsort(axis=1, kind="stable")]
    if queries is None:
        order = order[order != rows[:, None]].reshape(len(rows), len(X) - 1)
    return np.sqrt(np.take_along_axis(squared, order[:, :k], axis=1)), order[:, :k]


def assert_same(found, expected):
    assert_array_equal(found[1], expected[1].astype(np.int64), strict=True)
    assert_array_equal(found[0], expected[0], strict=True)


def with_outliers(X, rng, size):
    X[rng.integers(len(X), size=3), rng.integers(X.shape[1], size=3)] = size, -size, size / 3
    return X


def on_segments(X, rng):
    ends = X[rng.integers(len(X) // 10 + 1, size=(2, len(X)))]
    return ends[0] + rng.random((len(X), 1)) * (ends[1] - ends[0])


# Each turns a standard normal matrix into something awkward.
KINDS = {
    "normal": lambda X, rng: X,
    "correlated": lambda X, rng: 0.1 * X + X[:, :1] * rng.normal(size=X.shape[1]),
    "ties": lambda X, rng: np.round(X),
    "inexact ties": lambda X, rng: np.round(X) * 0.1 + 0.7,
    "near ties": lambda X, rng: np.round(X) + X * 1e-9,
    "flags": lambda X, rng: (X > 1.5) * 1.0,
    "twins": lambda X, rng: X[rng.integers(len(X) // 4 + 1, size=len(X))],
    "identical": lambda X, rng: X * 0,
    "segments": on_segments,
    "offset": lambda X, rng: X + 1e9,
    "constant giant": lambda X, rng: np.c_[X[:, 1:], np.full(len(X), 1e305)],
    "last bits": lambda X, rng: X + 2.0**51,
    "far clusters": lambda X, rng: X + 1e9 * rng.integers(3, size=(len(X), 1)),
    "tight clusters": lambda X, rng: X * 1e-13 + X[rng.integers(len(X) // 40 + 1, size=len(X))],
    "scales": lambda X, rng: X * 10.0 ** rng.integers(-9, 9, X.shape[1]),
    "heavy tails": lambda X, rng: np.sinh(12 * X),
    "huge": lambda X, rng: X * 1e149,
    "tiny": lambda X, rng: X * 1e-150,
    "underflowing": lambda X, rng: np.c_[X[:, 1:] * 1e-159, np.ones(len(X))],
    "outliers": lambda X, rng: with_outliers(X, rng, 1e30),
    "overflowing outliers": lambda X, rng: with_outliers(X, rng, 1.7e308),
}


def table(kind, rows, columns, rng):
    return KINDS[kind](rng.standard_normal((rows, columns)), rng)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("columns", [1, 2, 5, 14, 39, 300])
def test_every_path_matches_the_oracle(kind, columns):
    rng = np.random.default_rng([columns, list(KINDS).index(kind)])
    count = rng.integers(270, 330 if columns > 100 else 600)
    X, queries = np.split(table(kind, count + 40, columns, rng), [count])
    keys = rng.integers(0, 2**64, 50, np.uint64)[rng.integers(50, size=count)]
    for options in (
        {},
        {"tie_break": keys, "rows": rng.integers(count, size=rng.choice([30, count]))},
        {"tie_break": keys, "queries": np.vstack([queries, X[:5], X[:5]])},
    ):
        k = rng.choice([1, 3, 5, 12, 40])
        expected = oracle(X, k, **options)
        for algorithm in ALGORITHMS:
            assert_same(nearest_neighbors(X, k, algorithm=algorithm, **options), expected)


# Subnormal arithmetic is too slow on some processors for a table of this size.
@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "underflowing"])
def test_tables_large_enough_to_be_rotated_probed_and_threaded(kind):
    rng = np.random.default_rng(list(KINDS).index(kind))
    X = table(kind, 5000, rng.choice([6, 11, 34]), rng)
    keys, rows = rng.permutation(len(X)), rng.integers(len(X), size=60)
    found = nearest_neighbors(X, 4, tie_break=keys, n_jobs=1)
    assert_same([part[rows] for part in found], oracle(X, 4, rows=rows, tie_break=keys))
    for algorithm, n_jobs in ("tree", 3), ("blocks", 5):
        again = nearest_neighbors(X, 4, tie_break=keys, algorithm=algorithm, n_jobs=n_jobs)
        assert_same(again, found)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("count", [1, 2, 3, 15, 16, 17, 64, 65, 81, 300])
def test_k_is_clipped_to_the_rows_available(count, algorithm):
    X = table("ties", count, 3, np.random.default_rng(count))
    for k in max(count - 1, 1), count, 10**12:
        assert_same(nearest_neighbors(X, k, algorithm=algorithm), oracle(X, k))
        assert_same(nearest_neighbors(X, k, queries=X, algorithm=algorithm), oracle(X, k, X))


@pytest.mark.parametrize("exponent", [-1000, -600, 600, 1015])
def test_values_whose_squares_do_not_fit_keep_their_neighbours(exponent):
    X = np.round(table("normal", 200, 4, np.random.default_rng(0)) * 1024) / 1024
    scaled = np.ldexp(X, exponent)
    distances, indices = oracle(X, 3)
    assert_same(nearest_neighbors(scaled, 3), (np.ldexp(distances, exponent), indices))
    assert_array_equal(nearest_neighbors(scaled, 3, queries=scaled)[1], oracle(X, 3, X)[1])


@pytest.mark.parametrize("exponent", [-76, -70, -63, 62, 63, 64])
def test_squares_at_the_ends_of_float32(exponent):
    X = np.ldexp(table("near ties", 150, 4, np.random.default_rng(0)), exponent)
    assert_same(nearest_neighbors(X, 5), oracle(X, 5))


def test_queries_far_outside_the_table():
    rng = np.random.default_rng(0)
    X = table("normal", 500, 6, rng)
    queries = table("normal", 90, 6, rng) * 10.0 ** rng.integers(0, 30, (90, 1))
    assert_same(nearest_neighbors(X, 3, queries=queries), oracle(X, 3, queries))


def test_a_large_table_of_twins_is_searched_once_for_each_point():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(200_000, 3)).astype(float)
    keys, rows = rng.permutation(len(X)), rng.integers(len(X), size=5)
    distances, indices = nearest_neighbors(X, 3, tie_break=keys)
    assert_same((distances[rows], indices[rows]), oracle(X, 3, rows=rows, tie_break=keys))


@pytest.mark.parametrize("name", ["pima", "mammography", "framingham_visits"])
def test_public_tables(name):
    X = shared_table(name)[0].select_dtypes("number").fillna(0).to_numpy(float)
    rows = np.arange(0, len(X), len(X) // 100)
    assert_same([part[rows] for part in nearest_neighbors(X, 5)], oracle(X, 5, rows=rows))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("count", "columns"), [(3, 2), (200, 3), (2700, 12)])
def test_has_stranger_agrees_with_the_neighbours(kind, count, columns):
    rng = np.random.default_rng([count, list(KINDS).index(kind)])
    X = table(kind, count, columns, rng)
    labels = rng.choice(["a", "b", "c"], count, p=[0.9, 0.08, 0.02])
    options = {"tie_break": rng.integers(9, size=count), "k": rng.choice([1, 3, 7])}
    expected = (labels[nearest_neighbors(X, **options)[1]] != labels[:, None]).any(axis=1)
    assert_array_equal(has_stranger(X, labels, **options), expected, strict=True)
    rows = rng.integers(count, size=count)
    assert_array_equal(has_stranger(X, labels, rows=rows, **options), expected[rows])


def test_has_stranger_with_one_class_or_one_stranger():
    X = table("normal", 5000, 4, np.random.default_rng(0))
    assert not has_stranger(X, np.zeros(5000), 3).any()
    expected = (nearest_neighbors(X, 3)[1] == 0).any(axis=1)
    expected[0] = True
    assert_array_equal(has_stranger(X, np.arange(5000) == 0, 3), expected)
    assert has_stranger(X[:1], [0], 3).tolist() == [False]
    assert has_stranger(X, np.zeros(5000), 3, rows=[]).shape == (0,)
