"""Each method against its published check values, or a naive statement of its definition."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from support import shared_table

from evenfold import sampling
from evenfold.errors import FallbackWarning
from evenfold.sampling import natural_neighbors, scans
from evenfold.sampling.clustering import cure_clusters, k_means

pytestmark = pytest.mark.filterwarnings("ignore::evenfold.errors.EvenfoldWarning")


@pytest.fixture(scope="module")
def pima():
    X, y = shared_table("pima")
    return X.to_numpy(float), (y == y.value_counts().idxmin()).to_numpy(int)


@pytest.fixture
def overlap():
    rng = np.random.default_rng(0)
    y = rng.permutation(np.repeat([0, 1], [900, 100]))
    return rng.standard_normal((1000, 3)) + 1.2 * y[:, None], y


def ranked(X):
    distances = cdist(X, X)
    np.fill_diagonal(distances, np.inf)
    return np.argsort(distances, axis=1)[:, :-1]


def new_rows(sampler, X, y):
    """Return the seeds, the partners, and each cell's step from one toward the other."""
    X_new, _ = sampler.set_params(scale=False, random_state=0).fit_resample(X, y)
    source, partner, synthetic = sampler.provenance_
    seeds, partners = source[synthetic], partner[synthetic]
    return seeds, partners, (X_new[synthetic] - X[seeds]) / (X[partners] - X[seeds])


@pytest.mark.parametrize(
    ("sampler", "counts"),
    [
        (sampling.EditedNearestNeighbours(), [240, 268]),
        (sampling.EditedNearestNeighbours(kind_sel="mode"), [389, 268]),
        (sampling.TomekLinks(), [445, 268]),
        (sampling.TomekLinks(sampling_strategy="all"), [445, 213]),
        (sampling.TomekLinks(sampling_strategy="all", remove="larger"), [445, 268]),
        (sampling.TomekLinks(sampling_strategy="all", max_passes=None), [440, 208]),
    ],
)
def test_cleaning_of_raw_pima(pima, sampler, counts):
    assert np.bincount(sampler.set_params(scale=False).fit_resample(*pima)[1]).tolist() == counts


def test_natural_neighbours_of_six_points():
    found = natural_neighbors([[0], [1], [3], [7], [15], [40]])
    assert (found.unlisted, found.rounds) == ([1, 1], 2)
    assert (len(found.extended), len(found.natural)) == (2 * 9, 2 * 3)


def test_natural_neighbours_of_pima(pima):
    X, y = pima
    found = natural_neighbors(X[y == 1])
    assert (found.unlisted, found.rounds) == ([94, 41, 26, 15, 9, 7, 7], 7)
    assert (len(found.extended), len(found.natural)) == (2 * 1230, 2 * 646)


def test_a_long_natural_search_matches_its_definition():
    X = np.random.default_rng(0).standard_normal((1200, 100))
    found, order = natural_neighbors(X), ranked(X)
    unlisted = [1200 - len(np.unique(order[:, :r])) for r in range(1, found.rounds + 1)]
    assert found.rounds > 16
    assert found.unlisted == unlisted
    assert np.flatnonzero(np.diff(unlisted) == 0).tolist() == [found.rounds - 2]
    lists = np.zeros((1200, 1200), dtype=bool)
    np.put_along_axis(lists, order[:, : found.rounds], True, axis=1)
    assert_array_equal(found.natural, np.argwhere(lists & lists.T))
    assert_array_equal(found.extended, np.argwhere(lists | lists.T))


def test_a_natural_search_among_twins_is_bounded():
    with pytest.warns(FallbackWarning, match="stopped after 256 rounds"):
        sampling.ENaNSMOTE().fit_resample(np.ones((900, 2)), np.repeat([0, 1], [500, 400]))


def test_ans_on_raw_pima(pima):
    ans = sampling.ANS(scale=False)
    ans.fit_resample(*pima)
    assert (ans.cutoff_[1], len(ans.outcasts_)) == (7, 19)
    assert ans.radius_[1] == pytest.approx(255.14, abs=0.005)


def test_ans_spreads_seeds_evenly_and_stays_within_its_radius(overlap):
    X, y = overlap
    ans = sampling.ANS()
    seeds, partners, _ = new_rows(ans, X, y)
    usable = np.setdiff1d(np.flatnonzero(y), ans.outcasts_)
    assert set(seeds) == set(usable) >= set(partners)
    assert np.ptp(np.bincount(seeds)[usable]) == 1
    assert np.linalg.norm(X[seeds] - X[partners], axis=1).max() == pytest.approx(ans.radius_[1])


def test_rbu_deletes_pima_rows_in_the_published_order(pima):
    first = [553, 334, 163, 158, 208]
    for deleted in range(1, 6):
        rbu = sampling.RadialBasedUnderSampler(sampling_strategy={0: 500 - deleted})
        rbu.fit_resample(*pima)
        assert set(range(768)) - set(rbu.sample_indices_) == set(first[:deleted])


def test_rbu_matches_its_definition(overlap):
    X, y = overlap
    bell = np.exp(-cdist(X, X, "sqeuclidean") / 0.7**2)
    potential = np.where(y == 0, bell @ (1 - 2 * y), -np.inf)
    for _ in range(600):
        top = potential.argmax()
        potential -= bell[top]
        potential[top] = -np.inf
    rbu = sampling.RadialBasedUnderSampler(gamma=0.7, ratio=0.75, scale=False)
    rbu.fit_resample(X, y)
    assert_array_equal(rbu.sample_indices_, np.flatnonzero(np.isfinite(potential) | (y == 1)))


def test_rbu_warns_when_potentials_tie(pima):
    with pytest.warns(FallbackWarning, match="same potential"):
        sampling.RadialBasedUnderSampler(gamma=0.05).fit_resample(*pima)


def test_scans_match_full_distance_matrices():
    rng = np.random.default_rng(0)
    points, others = rng.standard_normal((700, 7)), rng.standard_normal((1100, 7)) * 1.5
    distances = cdist(points, others)
    assert_allclose(
        scans.potentials(points, others, 2), np.exp(-(distances**2)).sum(1), 1e-12, 1e-14
    )
    assert_allclose(scans.farthest_distances(points, others, 3, 2), np.sort(distances)[:, -3:])
    assert scans.mean_distance(others, 2) == pytest.approx(pdist(others).mean())


def test_smote_pairs_each_seed_with_its_nearest_of_the_same_class(overlap):
    X, y = overlap
    seeds, partners, steps = new_rows(sampling.SMOTE(k_neighbors=3), X, y)
    members = np.flatnonzero(y)
    nearest = members[ranked(X[members])[np.searchsorted(members, seeds), :3]]
    assert_allclose((nearest == partners[:, None]).mean(axis=0), 1 / 3, atol=0.06)
    assert (nearest == partners[:, None]).any(axis=1).all()
    assert_allclose(np.quantile(steps, [0.1, 0.5, 0.9]), [0.1, 0.5, 0.9], atol=0.06)


@pytest.mark.parametrize("name", ["extended", "natural"])
def test_natural_smote_draws_evenly_along_links(overlap, name):
    X, y = overlap
    members = np.flatnonzero(y)
    links = members[getattr(natural_neighbors(X[members]), name)]
    sampler = sampling.ENaNSMOTE() if name == "extended" else sampling.NaNSMOTE()
    seeds, partners, steps = new_rows(sampler, X, y)
    assert set(zip(seeds, partners, strict=True)) <= set(map(tuple, links))
    assert np.ptp(np.bincount(seeds)[links[:, 0]]) <= 1
    assert abs(np.corrcoef(steps.T)[0, 1]) < 0.1
    real = sampler.provenance_.source[~sampler.provenance_.synthetic]
    assert set(real[y[real] == 1]) == set(links[:, 0])


def test_enan_smote_gives_a_seeds_rows_the_commonest_level(overlap):
    X, y = overlap
    X[:, 0] = np.digitize(X[:, 0], [0.5, 1, 1.5])
    sampler = sampling.ENaNSMOTE(categorical_features=[0], random_state=0)
    X_new, _ = sampler.fit_resample(X, y)
    source, partner, synthetic = sampler.provenance_
    for seed in np.flatnonzero(y):
        rows = synthetic & (source == seed)
        (level, _), *_ = Counter(X[[seed, *partner[rows]], 0]).most_common()
        assert set(X_new[rows, 0]) == {level}


def test_enan_tomek_leaves_no_link(overlap):
    sampler = sampling.ENaNSMOTETomek(scale=False, random_state=0)
    X, y = sampler.fit_resample(*overlap)
    nearest = ranked(X)[:, 0]
    assert not ((nearest[nearest] == np.arange(len(y))) & (y[nearest] != y)).any()
    assert (y == 0).sum() == (y == 1).sum() < 900


def test_smote_nc_takes_the_commonest_level_of_the_neighbours():
    X = pd.DataFrame({"age": np.arange(40) * 1.5, "site": ["a"] * 34 + list("bbcbbb")})
    X_new, _ = sampling.SMOTENC().fit_resample(X, np.repeat([0, 1], [34, 6]))
    assert set(X_new["site"][40:]) == {"b"}


def test_smote_n_finds_neighbours_by_the_value_difference_metric():
    # Levels a and z occur only in class 1, and m and n mostly in class 0.
    X = np.array([*"aazmn", *"mn" * 20], dtype=object)[:, None]
    sampler = sampling.SMOTEN(k_neighbors=2, random_state=0)
    X_new, _ = sampler.fit_resample(X, np.repeat([1, 0], [5, 40]))
    source, _, synthetic = sampler.provenance_
    assert set(X_new[synthetic & (source == 2), 0]) == {"a"}


def test_safe_level_steps_lean_toward_the_safer_parent(overlap):
    X, y = overlap
    seeds, partners, steps = new_rows(sampling.SafeLevelSMOTE(), X, y)
    level = (y[ranked(X)[:, :5]] == 1).sum(axis=1)
    a, b, u = level[seeds], level[partners], steps[:, 0]
    assert (a > 0).all()
    assert set(np.sign(a - b)) == {-1, 0, 1}
    assert (u[b == 0] == 0).all()
    assert (u <= b / a + 1e-9).all()
    assert (u[a < b] >= 1 - a[a < b] / b[a < b] - 1e-9).all()


def test_adasyn_seeds_in_proportion_to_hardness(overlap):
    X, y = overlap
    seeds, _, _ = new_rows(sampling.ADASYN(), X, y)
    hardness = (y[ranked(X)[:, :5]] == 0).sum(axis=1) * y
    assert np.abs(np.bincount(seeds, minlength=1000) - 800 * hardness / hardness.sum()).max() < 1


def test_borderline_2_goes_at_most_half_way_to_another_class(overlap):
    X, y = overlap
    _, partners, steps = new_rows(sampling.BorderlineSMOTE(kind="borderline-2"), X, y)
    assert 0.45 < steps[y[partners] == 0].max() <= 0.5
    assert steps[y[partners] == 1].max() > 0.9


def test_svm_smote_moves_safe_support_vectors_outward(overlap):
    X, y = overlap
    sampler = sampling.SVMSMOTE(out_step=0.25)
    seeds, _, steps = new_rows(sampler, X, y)
    strangers = (y[ranked(X)[seeds, :10]] == 0).sum(axis=1)
    assert set(seeds) <= set(sampler.svm_estimator_.support_)
    assert strangers.max() < 10
    assert_array_equal(steps[:, 0] < 0, strangers < 5)
    assert -0.25 <= steps.min() < -0.2


def test_noise_has_the_stated_spread(overlap):
    X, y = overlap
    X = X * [1, 10, 100]
    sampler = sampling.RandomOverSampler(shrinkage={1: 2}, random_state=0)
    noise = (sampler.fit_resample(X, y)[0] - X[sampler.sample_indices_])[1000:]
    assert_allclose(noise.std(0), 2 * (4 / 5000) ** (1 / 7) * X[y == 1].std(0), rtol=0.1)
    quiet, loud = (
        sampling.GaussianSMOTE(sigma=sigma, random_state=0).fit_resample(X, y)[0]
        for sigma in (0, 0.5)
    )
    assert_allclose((loud - quiet)[1000:].std(0), 0.5 * X.std(0), rtol=0.1)
    steps = new_rows(sampling.GaussianSMOTE(perturb="step"), X, y)[2]
    assert_allclose(steps[:, 0], steps[:, 1], atol=1e-6)
    assert steps.std() == pytest.approx((1 + 1 / 12) ** 0.5, rel=0.1)


@pytest.mark.parametrize("clusterer", [3, KMeans(3)])
def test_kmeans_smote_fills_the_sparser_of_the_clusters_that_the_class_holds(clusterer):
    X, blob = make_blobs(
        [400, 30, 30], centers=[[0, 0], [50, 0], [0, 50]], cluster_std=[1, 1, 3], random_state=0
    )
    y = (blob > 0).astype(int)
    y[np.flatnonzero(blob == 0)[:20]] = 1
    sampler = sampling.KMeansSMOTE(kmeans_estimator=clusterer, density_exponent=1)
    seeds, partners, _ = new_rows(sampler, X, y)
    spread = np.array([0, *(pdist(X[blob == b]).mean() for b in (1, 2))])
    assert_array_equal(blob[seeds], blob[partners])
    assert_allclose(np.bincount(blob[seeds]), 300 * spread / spread.sum(), atol=1)


@pytest.mark.parametrize("clusters", [8, 200])
def test_k_means_is_about_as_tight_as_scikit_learns(clusters):
    X = np.random.default_rng(0).standard_normal((3000, 4))
    labels = k_means(X, clusters, np.random.default_rng(0), None)
    inertia = np.square(X - pd.DataFrame(X).groupby(labels).transform("mean")).to_numpy().sum()
    assert inertia < 1.08 * KMeans(clusters, random_state=0).fit(X).inertia_


@pytest.mark.parametrize(("rows", "clusters"), [(90, 5), (60, 2), (40, 1), (4, 5), (70, 12)])
def test_cure_clustering_matches_its_definition(rows, clusters):
    class FirstOfTies:
        random = staticmethod(np.zeros)

    X = np.random.default_rng(rows).standard_normal((rows, 2))
    found = cure_clusters(X, clusters, FirstOfTies)
    distances, labels, iteration = cdist(X, X), np.arange(rows), 0
    while len(sizes := Counter(labels[labels >= 0])) > clusters:
        iteration += 1
        if iteration % clusters == 0 and len(sizes) > 2:
            # Which of the smallest goes is random, so follow the choice that was made.
            smallest = [c for c in sorted(sizes) if sizes[c] == min(sizes.values())]
            labels[labels == next(c for c in smallest if found[c] < 0)] = -1
        allowed = (labels[:, None] != labels) & (labels[:, None] >= 0) & (labels >= 0)
        a, b = np.unravel_index(np.where(allowed, distances, np.inf).argmin(), allowed.shape)
        labels[labels == labels[a]] = labels[b]
    assert_array_equal(found < 0, labels < 0)
    assert_array_equal(found[:, None] == found, labels[:, None] == labels)


def test_cure_smote_ignores_outliers_and_weighs_clusters():
    X, blob = make_blobs(
        [2000, 90, 10, 1], centers=[[0, 0], [30, 0], [0, 30], [99, 99]], random_state=0
    )
    for weights, share in [("size", 0.9), ("uniform", 0.5)]:
        sampler = sampling.CURESMOTE(n_clusters=3, cluster_weights=weights, random_state=0)
        X_new, _ = sampler.fit_resample(X, blob > 0)
        seeds = sampler.provenance_.source[len(X) :]
        assert 3 not in blob[seeds]
        assert (blob[seeds] == 1).mean() == pytest.approx(share, abs=0.2)
        assert X_new[len(X) :][blob[seeds] == 1].std(0).max() < X[blob == 1].std(0).min()


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_cluster_centroids_finds_the_centres(voting):
    X, blob = make_blobs(
        [50, 50, 50, 3], centers=[[0, 0], [40, 0], [0, 40], [9, 9]], random_state=0
    )
    X_new, y_new = sampling.ClusterCentroids(
        voting=voting, scale=False, random_state=0
    ).fit_resample(X, blob == 3)
    expected = np.array([X[blob == b].mean(axis=0) for b in range(3)])
    if voting == "hard":
        expected = X[cdist(expected, X).argmin(axis=1)]
    assert_allclose(sorted(X_new[~y_new].tolist()), sorted(expected.tolist()))


@pytest.mark.parametrize("k", [1, 3, 4])
def test_condensing_matches_a_nearest_neighbour_rule(overlap, k):
    X, y = overlap
    points, rivals = X[y == 0][:150], X[y == 1]
    store = [0, 1]
    for row in range(2, len(points)):
        order = np.argsort(cdist(points[[row]], np.vstack([points[store], rivals]))[0])
        if (order[:k] < len(store)).sum() < k / 2:
            store.append(row)
    needed = (k + 1) // 2
    radii = np.sort(cdist(points, rivals))[:, k - needed]
    assert np.flatnonzero(scans.condense(points, radii, 2, needed, grow=True)).tolist() == store


def test_a_condensed_table_still_classifies_the_whole(overlap):
    X, y = overlap
    kept = sampling.CondensedNearestNeighbour(scale=False, random_state=0).fit_resample(X, y)
    assert len(kept[1]) < 350
    assert_array_equal(KNeighborsClassifier(1).fit(*kept).predict(X), y)


def test_one_sided_selection_drops_redundant_rows_and_links(overlap):
    X, y = overlap
    sampler = sampling.OneSidedSelection(scale=False, n_seeds_S=50, random_state=0)
    sampler.fit_resample(X, y)
    nearest = ranked(X)[:, 0]
    linked = np.flatnonzero((nearest[nearest] == np.arange(1000)) & (y < y[nearest]))
    assert len(linked)
    assert set(linked).isdisjoint(sampler.sample_indices_)
    assert sampler.stages_[-1][1][1] == 100
    assert 100 < sampler.stages_[-1][1][0] < 500


@pytest.mark.parametrize("estimator", [None, LogisticRegression()])
def test_instance_hardness_keeps_the_easy_rows(overlap, estimator):
    X, y = overlap
    sampler = sampling.InstanceHardnessThreshold(estimator=estimator, random_state=0)
    X_new, y_new = sampler.fit_resample(X, y)
    assert X_new[y_new == 0].mean() < X[y == 0].mean() - 0.2
    dropped = np.delete(sampler.hardness_, sampler.sample_indices_)
    assert dropped.min() >= sampler.hardness_[sampler.sample_indices_][y_new == 0].max()


def test_the_partitioning_filter_removes_flipped_labels():
    X, truth = make_blobs([500, 200], centers=[[0, 0], [8, 8]], random_state=0)
    flipped = np.arange(700) % 25 == 0
    kept = {}
    for voting in ["majority", "consensus"]:
        sampler = sampling.IterativePartitioningFilter(voting=voting, random_state=0)
        sampler.fit_resample(X, truth ^ flipped)
        kept[voting] = sampler.sample_indices_
    assert not flipped[kept["majority"]].any()
    assert len(kept["consensus"]) > len(kept["majority"]) > 0.9 * (~flipped).sum()


@pytest.mark.parametrize(
    ("params", "risen", "final"),
    [
        ({}, [374] * 6, [374] * 6),
        ({"size": 50}, [374] + [50] * 5, [50] * 6),
        ({"sampling_strategy": 0.5}, [374] + [187] * 5, [187] * 6),
        ({"sampling_strategy": {1: 20}}, [374, 20, 6, 5, 5, 5], [374, 20, 6, 5, 5, 5]),
    ],
)
def test_ros_rus_rises_then_falls(params, risen, final):
    y = np.repeat(np.arange(6), [374, 7, 6, 5, 5, 5])
    sampler = sampling.ROSRUS(**params)
    sampler.fit_resample(np.arange(402)[:, None], y)
    assert [list(counts.values()) for _, counts in sampler.stages_[1:]] == [risen, final]
