"""What every sampler promises, whatever the table."""

import pickle
import tracemalloc
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

from evenfold.errors import EvenfoldError, EvenfoldWarning, FallbackWarning
from evenfold.sampling import SAMPLERS, SMOTEENN, SMOTENC, NearMiss, TomekLinks

pytestmark = pytest.mark.filterwarnings(
    "error",
    "ignore::evenfold.errors.EvenfoldWarning",
    "ignore::sklearn.exceptions.ConvergenceWarning",
)

CLEANING_HYBRIDS = ["smote-enn", "smote-tomek", "smote-ipf", "enan-tomek"]
OVER = [n for n, make in SAMPLERS.items() if make()._action == "over" and n not in CLEANING_HYBRIDS]
UNDER = [name for name, make in SAMPLERS.items() if make()._action == "under"]
CLEANERS = [name for name, make in SAMPLERS.items() if make()._action == "clean"]
LEAVE_THE_LINE = {"smoothed-ros", "gaussian-smote", "svm-smote"}
COPIERS = {"ros", "smoothed-ros", "ros-rus"}

every_sampler = pytest.mark.parametrize("name", SAMPLERS)


def build(name, **params):
    sampler = SAMPLERS[name]()
    params = {"random_state": 0} | params
    return sampler.set_params(**{k: v for k, v in params.items() if k in sampler.get_params()})


def gaussians(majority, minority, shift=1.0, columns=2):
    rng = np.random.default_rng(0)
    y = rng.permutation(np.repeat([0, 1], [majority, minority]))
    return rng.standard_normal((len(y), columns)) + shift * y[:, None], y


def clinical(rows=90):
    rng = np.random.default_rng(1)
    y = pd.Series(rng.permutation(np.repeat(["well", "ill"], [rows - 25, 25])), name="outcome")
    X = pd.DataFrame(
        {
            "bmi": rng.normal(25, 4, rows) + 3 * (y == "ill"),
            "dose": rng.random(rows).astype(np.float32),
            "record": 2**60 + rng.integers(0, 10**6, rows),
            "visits": rng.poisson(3, rows).astype(np.uint8),
            "parity": pd.array(rng.integers(0, 5, rows), dtype="Int64"),
            "smoker": rng.random(rows) < 0.3,
            "treated": pd.array(rng.random(rows) < 0.5, dtype="boolean"),
            "site": rng.choice(["north", "south", "east"], rows),
            "stage": pd.Categorical(rng.choice(["I", "II"], rows), ["II", "I", "III"], True),
            "note": pd.array([f"note {row}" for row in range(rows)], dtype="string"),
            "seen": pd.Timestamp("2020", tz="UTC") + pd.to_timedelta(rng.integers(1e16, size=rows)),
            "born": [date(1950 + row % 40, 1, 1) for row in range(rows)],
            "constant": 0.1,
            "empty": np.nan,
        }
    )
    for column in ["bmi", "parity", "treated", "site", "stage", "seen"]:
        X.loc[rng.choice(rows, 8, replace=False), column] = None
    X.index = y.index = pd.Index([f"p{row}" for row in range(rows)], name="patient")
    return X, y


def decisions(sampler, X, y):
    sampler.fit_resample(X, y)
    return np.array(sampler.provenance_)


@every_sampler
def test_a_mixed_frame_keeps_its_dtypes_and_its_real_rows(name):
    X, y = clinical()
    before = X.copy()
    sampler = build(name)
    X_new, y_new = sampler.fit_resample(X, y)
    source, _, synthetic = sampler.provenance_
    real = source[~synthetic]
    assert not synthetic[: len(real)].any()
    assert (np.diff(real) > 0).all()
    pd.testing.assert_frame_equal(X_new[: len(real)], X.iloc[real], check_exact=True)
    pd.testing.assert_frame_equal(X, before)
    pd.testing.assert_series_equal(y_new, y.iloc[source].set_axis(X_new.index))
    assert X_new.index.is_unique
    assert (X_new["constant"] == 0.1).all()
    assert X_new["empty"].isna().all()


@pytest.mark.parametrize("name", [*OVER, *CLEANING_HYBRIDS, "cluster-centroids"])
def test_cells_that_are_not_numbers_come_from_a_parent(name):
    X, y = clinical()
    sampler = build(name)
    X_new, _ = sampler.fit_resample(X, y)
    source, partner, _ = sampler.provenance_
    other = np.where(partner < 0, source, partner)
    votes = name in {"smote-n", "smote-nc", "nan-smote", "enan-smote", "enan-tomek"}
    for column in ["smoker", "treated", "seen", "site", "stage", "note", "born"]:
        cells, new = (
            X[column].map(str).fillna("").to_numpy(),
            X_new[column].map(str).fillna("").to_numpy(),
        )
        if votes and (name == "smote-n" or column in {"site", "stage", "note", "born"}):
            assert set(new[y.iloc[source] == "ill"]) <= set(cells[y == "ill"])
        else:
            assert ((new == cells[source]) | (new == cells[other])).all()


@every_sampler
def test_every_container_gives_the_same_rows(name):
    X, y = gaussians(40, 12, columns=3)
    X[X < -0.5] = 0
    expected, labels = build(name).fit_resample(X, y)
    for convert in [
        pd.DataFrame,
        pl.DataFrame,
        sparse.csr_matrix,
        sparse.csc_array,
        np.ndarray.tolist,
    ]:
        table = convert(X)
        result, _ = build(name).fit_resample(table, y)
        assert type(result) is type(table)
        assert_array_equal(result.toarray() if sparse.issparse(result) else result, expected)
    for convert in [pd.Series, pl.Series, list]:
        _, result = build(name).fit_resample(X, convert(y))
        assert type(result) is type(convert(y))
        assert_array_equal(result, labels)


@every_sampler
def test_a_mixed_polars_frame_keeps_its_schema(name):
    frame, y = clinical()
    X = pl.from_pandas(frame).cast({"site": pl.Enum(["south", "north", "east"])})
    sampler = build(name)
    X_new, _ = sampler.fit_resample(X, pl.from_pandas(y))
    real = sampler.provenance_.source[~sampler.provenance_.synthetic]
    assert X_new.schema == X.schema
    assert X_new[: len(real)].equals(X[real])


@pytest.mark.parametrize("name", OVER)
def test_flags_keep_their_prevalence(name):
    rng = np.random.default_rng(0)
    X, y = rng.integers(2, size=(1100, 20)), np.repeat([0, 1], [1000, 100])
    sampler = build(name)
    X_new, _ = sampler.fit_resample(X, y)
    assert X_new.dtype == X.dtype
    assert set(np.unique(X_new)) == {0, 1}
    assert X_new[sampler.provenance_.synthetic].mean() == pytest.approx(X[y == 1].mean(), abs=0.04)


def test_counts_are_rounded_without_bias():
    X, y = np.array([[9]] * 5000 + [[2], [3]]), np.repeat([0, 1], [5000, 2])
    X_new, y_new = build("smote", k_neighbors=1).fit_resample(X, y)
    assert X_new[y_new == 1].mean() == pytest.approx(2.5, abs=0.03)


def test_one_hot_columns_stay_one_hot():
    X, y = gaussians(200, 30)
    X = np.hstack([X, np.eye(4)[np.arange(len(y)) % 4]])
    for name in ["smote", "enan-smote", "gaussian-smote", "cure-smote", "cluster-centroids"]:
        X_new, _ = build(name, k_neighbors=20).fit_resample(X, y)
        assert (X_new[:, 2:].sum(axis=1) == 1).all()


@pytest.mark.parametrize("name", OVER)
def test_narrow_types_do_not_wrap_round(name):
    X = np.concatenate([np.arange(5, 200, 5), np.arange(10, 70, 10)]).astype(np.uint8)[:, None]
    y = np.repeat([0, 1], [39, 6])
    sampler = build(name)
    X_new, _ = sampler.fit_resample(X, y)
    source, partner, _ = sampler.provenance_
    assert X_new.dtype == np.uint8
    if name in LEAVE_THE_LINE:
        assert 5 <= X_new.min() <= X_new.max() <= 195
    else:
        low = np.where(
            partner < 0, np.minimum(X[source, 0], 10), np.minimum(X[source], X[partner])[:, 0]
        )
        high = np.where(
            partner < 0, np.maximum(X[source, 0], 60), np.maximum(X[source], X[partner])[:, 0]
        )
        assert ((low <= X_new[:, 0]) & (X_new[:, 0] <= high)).all()


@pytest.mark.parametrize("name", OVER)
def test_a_class_gets_only_levels_that_it_has(name):
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], [100, 10])
    X = np.column_stack([rng.integers(2, 4, 110), np.where(y, 7, rng.choice([3, 7, 9], 110))])
    X_new, y_new = build(name, categorical_features=[1]).fit_resample(X, y)
    assert set(X_new[y_new == 1, 1]) == {7}


@pytest.mark.parametrize("name", OVER)
def test_a_new_cell_with_one_known_parent_takes_its_value(name):
    X, y = gaussians(60, 20, columns=3)
    X[np.flatnonzero(y)[::3], 0] = np.nan
    sampler = build(name)
    X_new, _ = sampler.fit_resample(X, y)
    source, partner, synthetic = sampler.provenance_
    assert_array_equal(X_new[~synthetic], X[source[~synthetic]])
    parents = np.array([X[source, 0], X[np.where(partner < 0, source, partner), 0]])
    gaps = np.isnan(parents).sum(axis=0)
    assert not np.isnan(X_new[gaps < 2, 0]).any()
    if name != "gaussian-smote":
        assert_array_equal(X_new[gaps == 1, 0], np.fmax(*parents)[gaps == 1])


@every_sampler
def test_units_and_offsets_change_nothing(name):
    X, y = gaussians(90, 30, shift=0.4, columns=20)
    expected = decisions(build(name), X, y)
    assert_array_equal(decisions(build(name), X * ([1000] + [1] * 19), y), expected)
    assert_array_equal(decisions(build(name), X + 1e9, y), expected)


@pytest.mark.parametrize("name", [name for name in UNDER + CLEANERS if name != "rus"])
def test_removal_ignores_row_order(name):
    rng = np.random.default_rng(0)
    X, y = rng.integers(3, size=(300, 4)), (rng.random(300) < 0.25).astype(int)

    def kept(order):
        return Counter(map(tuple, np.column_stack(build(name).fit_resample(X[order], y[order]))))

    assert kept(np.arange(300)) == kept(rng.permutation(300)) == kept(np.argsort(y))


@pytest.mark.parametrize("name", ["ros", "rus", "ros-rus"])
def test_random_samplers_never_make_a_sparse_table_dense(name, monkeypatch):
    X = sparse.eye_array(3000, format="csr")
    monkeypatch.setattr(type(X), "toarray", None)
    sampler = build(name)
    X_new, _ = sampler.fit_resample(X, np.arange(3000) < 900)
    assert_array_equal(X_new.indices, sampler.sample_indices_)


def test_ties_favour_no_class():
    # In each group of ten twins, a row of the larger class loses to the other class 1 time in 3.
    X, y = np.repeat(np.arange(600) * 1.5, 10)[:, None], np.tile([0] * 7 + [1] * 3, 600)
    for labels in (y, 1 - y):
        sampler = build("enn", n_neighbors=1)
        sampler.fit_resample(X, labels)
        assert (y[sampler.sample_indices_] == 0).sum() / 4200 == pytest.approx(2 / 3, abs=0.05)


@pytest.mark.parametrize("position", range(4))
def test_twins_with_different_labels_are_a_tomek_link(position):
    X, y = np.array([[0], [0], [0], [0], [10], [11], [12], [40], [41]]), np.array([0] * 7 + [1] * 2)
    y[position] = 1
    X_new, y_new = TomekLinks(sampling_strategy="all").fit_resample(X, y)
    assert X_new.ravel().tolist() == [0, 0, 10, 11, 12, 40, 41]
    assert y_new.tolist() == [0, 0, 0, 0, 0, 1, 1]


@every_sampler
def test_label_coding_changes_nothing(name):
    rng = np.random.default_rng(0)
    X, y = rng.integers(4, size=(75, 3)), rng.permutation(np.repeat([0, 1, 2], [40, 22, 13]))
    expected = decisions(build(name), X, y)
    for labels in ([1, -1, 0], ["well", "ill", "dead"]):
        assert_array_equal(decisions(build(name), X, np.array(labels)[y]), expected)


@pytest.mark.parametrize("name", [name for name in OVER + UNDER if name != "near-miss-3"])
@pytest.mark.parametrize("shape", [(100, 70, 0.5), (100, 20, 50), (200, 20, 4), (190, 10, 1)])
def test_counts_are_exactly_the_target(name, shape):
    _, y_new = build(name).fit_resample(*gaussians(*shape))
    assert np.bincount(y_new).tolist() == [shape[name in UNDER]] * 2


def test_near_miss_3_says_when_its_shortlist_is_short():
    with pytest.warns(FallbackWarning, match="shortlisted only .* not the 20 wanted"):
        NearMiss(version=3).fit_resample(*gaussians(200, 20, 50))


@pytest.mark.parametrize(
    ("name", "shape"),
    [("adasyn", (40, 10, 50)), ("borderline-smote", (40, 10, 50)), ("kmeans-smote", (190, 10, 0))],
)
def test_having_no_usable_seed_is_warned_of_and_recorded(name, shape):
    sampler = build(name)
    with pytest.warns(FallbackWarning, match="Class '1' .* plain SMOTE") as caught:
        _, y_new = sampler.fit_resample(*gaussians(*shape))
    assert sampler.fallbacks_ == [str(warning.message) for warning in caught]
    assert np.bincount(y_new).tolist() == [shape[0]] * 2
    sampler.fit_resample(*gaussians(100, 60, 1.5))
    assert sampler.fallbacks_ == []


@every_sampler
@pytest.mark.parametrize("minority", [1, 2, 5])
def test_small_classes_survive(name, minority):
    X, y = gaussians(30, minority)
    sampler = build(name)
    X_new, y_new = sampler.fit_resample(X, np.array(["well", "rare"])[y])
    assert set(y_new) == {"well", "rare"}
    if name in OVER:
        assert Counter(y_new) == {"well": 30, "rare": 30}
    if name in OVER and name not in COPIERS and minority == 1:
        assert (X_new[y_new == "rare"] == X[y == 1]).all()
        assert "'rare' has only one row" in sampler.fallbacks_[0]
    if name in {"smote", "adasyn", "smote-enn", "gaussian-smote"}:
        assert "'rare'" in sampler.fallbacks_[0]


@every_sampler
@pytest.mark.parametrize("sizes", [(30, 10), (1, 1), (2, 1), (3, 2, 1)])
def test_no_class_is_emptied(name, sizes):
    y = np.repeat(np.arange(len(sizes)), sizes)
    sampler = build(name, sampling_strategy="all")
    for X in np.ones((len(y), 2)), np.arange(len(y))[:, None] * 1.5 % 4:
        assert set(sampler.fit_resample(X, y)[1]) == set(y)


def test_sparing_a_class_is_warned_of():
    with pytest.warns(FallbackWarning, match="would have emptied class"):
        SMOTEENN(random_state=0).fit_resample(np.ones((40, 2)), np.repeat([0, 1], [30, 10]))


def test_reversing_the_imbalance_is_warned_of_but_is_no_fallback():
    sampler = build("enn")
    with pytest.warns(EvenfoldWarning, match="reversed the imbalance"):
        sampler.fit_resample(*gaussians(60, 40, 0.2))
    assert sampler.fallbacks_ == []


@pytest.mark.parametrize("name", [n for n in OVER + UNDER if n not in {"ros-rus", "near-miss-3"}])
def test_ratios_work_for_any_number_of_classes(name):
    X, y = gaussians(24, 16)[0], np.repeat([0, 1, 2], [24, 8, 8])
    _, y_new = build(name, sampling_strategy=0.5).fit_resample(X, y)
    assert np.bincount(y_new).tolist() == ([24, 12, 12] if name in OVER else [16, 8, 8])
    assert_array_equal(build(name, sampling_strategy=0.25).fit_resample(X, y)[0], X)


@every_sampler
def test_provenance_and_stages_describe_the_output(name):
    X, y = gaussians(80, 30, columns=3)
    sampler = build(name, step="row")
    X_new, y_new = sampler.fit_resample(X, y)
    source, partner, synthetic = sampler.provenance_
    assert_array_equal(y_new, y[source])
    assert_array_equal(X_new[~synthetic], X[source[~synthetic]])
    assert (partner[~synthetic] == -1).all()
    assert (partner != source).all()
    assert sampler.stages_[0] == ("input", {0: 80, 1: 30})
    assert sampler.stages_[-1][1] == Counter(y_new.tolist())
    assert len(sampler.stages_) == (3 if name in [*CLEANING_HYBRIDS, "ros-rus"] else 2)
    if hasattr(sampler, "sample_indices_") and name != "smoothed-ros":
        assert_array_equal(X_new, X[sampler.sample_indices_])
    if name != "gaussian-smote":
        paired = partner >= 0
        steps = (X_new - X[source])[paired] / (X[partner] - X[source])[paired]
        assert_allclose(steps, steps[:, [0, 0, 0]], atol=1e-7)
        assert name == "svm-smote" or ((steps >= 0) & (steps <= 1)).all()


@every_sampler
def test_bad_input_gets_a_clear_error(name):
    X, y = clinical()
    with pytest.raises(EvenfoldError, match="different indexes"):
        build(name).fit_resample(X, y[::-1])
    with pytest.raises(EvenfoldError, match="only one class, 'ill'"):
        build(name).fit_resample(X, ["ill"] * len(X))
    with pytest.raises(EvenfoldError, match="continuous"):
        build(name).fit_resample(X, X["dose"])
    with pytest.raises(EvenfoldError, match="no rows"):
        build(name).fit_resample(X[:0], y[:0])
    with pytest.raises(EvenfoldError, match="'bmi' contains infinity"):
        build(name).fit_resample(X.assign(bmi=X["bmi"].fillna(np.inf)), y)
    with pytest.raises(EvenfoldError, match="'x1' contains infinity"):
        build(name).fit_resample(np.array([[0, 1], [1, np.inf]]), np.array([0, 1]))


@every_sampler
def test_the_seed_alone_decides_the_result(name):
    X, y = gaussians(70, 25)
    X.flags.writeable = False
    sampler = build(name, n_jobs=1)
    expected = sampler.fit_resample(X, y)[0]
    copies = [clone(sampler), pickle.loads(pickle.dumps(sampler)), build(name, n_jobs=3)]
    with ThreadPoolExecutor(3) as pool:
        for result, _ in pool.map(lambda copy: copy.fit_resample(X, y), copies):
            assert_array_equal(result, expected)


@pytest.mark.parametrize(
    "sampler",
    [NearMiss(version=2), SMOTENC([0]), *map(build, ["rbu", "ans", "cure-smote", "condensed-nn"])],
    ids=lambda sampler: type(sampler).__name__,
)
def test_memory_is_linear_in_rows_and_bounded_in_levels(sampler):
    X, y = gaussians(6000, 3000, columns=5)
    X[:, 0] = np.arange(len(X)) % 400
    sampler.fit_resample(X[:3000], y[:3000])  # Compiling would count too.
    tracemalloc.start()
    try:
        sampler.fit_resample(X, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 15e6


@pytest.mark.parametrize("name", ["smote-enn", "gaussian-smote", "ros", "ans", "near-miss-2"])
def test_threads_change_nothing_on_a_table_large_enough_to_share(name):
    X, y = gaussians(3000, 900, columns=200)
    alone, shared = (build(name, n_jobs=n_jobs).fit_resample(X, y) for n_jobs in (1, 3))
    assert_array_equal(alone[0], shared[0])
    assert_array_equal(alone[1], shared[1])
