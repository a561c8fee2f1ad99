"""Parameters, targets, stages and limits."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn import over_sampling
from numpy.testing import assert_array_equal
from sklearn.neighbors import NearestNeighbors

from evenfold import sampling
from evenfold.errors import EvenfoldError
from evenfold.sampling import SMOTE, SMOTEENN, EditedNearestNeighbours, SMOTETomek, TomekLinks
from evenfold.sampling.embedding import Embedding, Summary, identifiers

pytestmark = pytest.mark.filterwarnings("ignore::evenfold.errors.EvenfoldWarning")

y = np.repeat([0, 1], [90, 30])
X = (np.random.default_rng(0).standard_normal((120, 3)) + y[:, None]) * [1, 10, 100]


@pytest.mark.parametrize(
    ("sampler", "message"),
    [
        (SMOTE(k_neighbors=0), "k_neighbors must be a whole number"),
        (SMOTE(k_neighbors=NearestNeighbors(metric="cosine")), "Euclidean"),
        (SMOTE(scale="yes"), "scale must be True or False"),
        (SMOTE(sampling_strategy="minorty"), "Did you mean 'minority'"),
        (SMOTE(sampling_strategy="majority"), "would add rows to the largest"),
        (SMOTE(sampling_strategy=1.5), "a ratio above 0 and up to 1"),
        (SMOTE(sampling_strategy={2: 50}), "no class '2'"),
        (SMOTE(sampling_strategy={1: 10}), "Ask for at least 30"),
        (SMOTE(sampling_strategy=lambda y: 3), "must return a dict"),
        (SMOTE(sampling_strategy={1: 10**12}), "the limit is 50,000,000"),
        (SMOTE(categorical_features=[7]), "no column 7"),
        (sampling.ROSRUS(size=10**12), "the limit is 50,000,000"),
        (sampling.NearMiss(sampling_strategy={0: 91}), "Ask for at most 90"),
        (sampling.NearMiss(sampling_strategy={0: 0}), "1 or more"),
        (sampling.NearMiss(version=4), "version must be one of '1', '2', '3'"),
        (sampling.RandomOverSampler(shrinkage=-1), "shrinkage must be"),
        (sampling.RandomOverSampler(shrinkage={0: 1}), "no entry for class '1'"),
        (TomekLinks(sampling_strategy=0.5), "cannot aim at a count"),
        (SMOTEENN(smote=SMOTE(k_neighbors=-1)), "k_neighbors must be"),
        (SMOTEENN(smote=over_sampling.SMOTE()), "must be a sampler from evenfold.sampling"),
        (SMOTEENN(enn=SMOTE()), "such as EditedNearestNeighbours"),
    ],
)
def test_bad_parameters_are_named(sampler, message):
    with pytest.raises(EvenfoldError, match=message):
        sampler.fit_resample(X, y)


@pytest.mark.parametrize(
    ("table", "target", "message"),
    [
        (X[:, 0], y, "has 1 dimensions"),
        (X, y[1:], "120 rows, but y has 119"),
        (X, None, "requires y"),
        (X, np.where(y, np.nan, 0), "row 91 has no class"),
        (X, np.arange(120), "120 classes"),
        (X, np.ones((120, 2)), "2 columns"),
        (np.column_stack([X, np.resize([-1e308, 1e308], 120)]), y, "Column 4 runs from"),
    ],
)
def test_bad_tables_are_refused(table, target, message):
    with pytest.raises(EvenfoldError, match=message):
        SMOTE().fit_resample(table, target)


@pytest.mark.parametrize(
    "target",
    [
        y.astype(bool),
        y.astype(np.int8) * 127,
        y * 1000.0,
        y.astype(object),
        pd.Series(y, dtype="Int64"),
        pd.Series(y, dtype=object),
        pd.Series(y).map({0: "well", 1: "ill"}).astype("category"),
        pd.Categorical(y),
        np.eye(2, dtype=int)[y],
        pd.get_dummies(y),
    ],
)
def test_any_kind_of_target_comes_back_as_it_was(target):
    X_new, y_new = SMOTE(random_state=0).fit_resample(X, target)
    assert type(y_new) is type(target)
    assert np.all(getattr(y_new, "dtypes", None) == getattr(target, "dtypes", None))
    assert_array_equal(np.asarray(y_new), np.asarray(target)[np.repeat([0, -1], 90)])
    assert_array_equal(X_new, SMOTE(random_state=0).fit_resample(X, y)[0])


def test_text_in_lists_and_object_arrays_stays_beside_numbers():
    rows = [[float(a), int(b), "ab"[int(b) % 2]] for a, b, _ in X]
    for table in rows, np.array(rows, dtype=object):
        X_new, _ = SMOTE(random_state=0).fit_resample(table, y)
        assert {tuple(map(type, row)) for row in X_new} == {(float, int, str)}


def test_new_rows_continue_an_integer_index():
    frame = pd.DataFrame(X, index=np.arange(120)[::-1] * 2, columns=list("abc"))
    sampler = SMOTE()
    assert sampler.fit_resample(frame, y)[0].index.tolist() == [*frame.index, *range(239, 299)]
    assert sampler.get_feature_names_out().tolist() == list("abc")


def test_draws_with_replacement_mark_their_repeats():
    sampler = sampling.RandomUnderSampler(replacement=True, random_state=0)
    X_new, y_new = sampler.fit_resample(X, y)
    assert np.bincount(y_new).tolist() == [30, 30]
    assert_array_equal(sampler.provenance_.synthetic, pd.DataFrame(X_new).duplicated())
    assert sampler.provenance_.synthetic.any()


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize(
    ("hybrid", "cleaner"), [(SMOTEENN, EditedNearestNeighbours), (SMOTETomek, TomekLinks)]
)
def test_a_hybrid_is_its_stages_in_turn(hybrid, cleaner, scale):
    grown = SMOTE(random_state=3, scale=scale).fit_resample(X, y)
    expected, _ = cleaner(sampling_strategy="all", scale=scale).fit_resample(*grown)
    assert_array_equal(hybrid(random_state=3, scale=scale).fit_resample(X, y)[0], expected)


def test_a_hybrid_uses_the_stages_that_it_is_given():
    table = np.column_stack([X, np.resize([1, 5, 9], 120)])
    smote = sampling.SMOTENC([3], sampling_strategy=0.5, k_neighbors=2, random_state=1)
    enn = EditedNearestNeighbours(kind_sel="mode", categorical_features=[3])
    hybrid = SMOTEENN(smote=smote, enn=enn)
    X_new, _ = hybrid.fit_resample(table, y)
    assert not hasattr(smote, "stages_")
    assert hybrid.sampling_strategy_ == {1: 15}
    assert_array_equal(X_new, enn.fit_resample(*smote.fit_resample(table, y))[0])
    assert_array_equal(hybrid.enn_.sample_indices_, enn.sample_indices_)


def test_too_many_cells_are_refused_before_they_are_made():
    with pytest.raises(EvenfoldError, match="2,000,000,000 cells"):
        sampling.ROSRUS(size=10**7).fit_resample(np.zeros((120, 100)), y)


@pytest.mark.parametrize("levels", [2, 3, 32, 400])
def test_different_levels_are_one_deviation_apart(levels):
    values, counts = np.resize(np.arange(levels, dtype=float), (1000, 1)), np.array([levels])
    points = Embedding(Summary.of(values), counts, identifiers(counts, 1000), "deviation")(values)
    squares = np.square(points[1:levels] - points[0]).sum(axis=1)
    assert points.shape[1] <= 32
    assert_array_equal(points[0], points[levels])
    assert squares.mean() == pytest.approx(1, abs=0.05)
    assert squares.min() > (0.999 if levels <= 32 else 0.3)


def test_a_column_of_identifiers_moves_no_neighbour():
    frame = pd.DataFrame(X, columns=list("abc"))
    plain, named = EditedNearestNeighbours(), EditedNearestNeighbours()
    plain.fit_resample(frame, y)
    named.fit_resample(frame.assign(name=[f"p{row}" for row in range(120)]), y)
    assert_array_equal(named.sample_indices_, plain.sample_indices_)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_function_is_given_arrays_and_its_result_is_a_frame_again(library):
    def head(X, y, rows):
        assert isinstance(X, np.ndarray)
        return X[:rows], y[:rows]

    frame = library.DataFrame({"a": X[:, 0], "b": np.arange(120)})
    X_new, y_new = sampling.FunctionSampler(func=head, kw_args={"rows": 5}).fit_resample(
        frame, library.Series(y)
    )
    assert X_new.equals(frame.head(5))
    assert y_new.equals(library.Series(y).head(5))


def test_an_unvalidated_function_may_have_a_continuous_target():
    sampler = sampling.FunctionSampler(func=lambda X, y: (X[y > 0], y[y > 0]), validate=False)
    assert_array_equal(sampler.fit_resample(X, X[:, 0])[0], X[X[:, 0] > 0])
