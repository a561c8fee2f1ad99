"""Other sites and later years."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from evenfold import EvenfoldError, load_study, run_study
from evenfold.stats.meta import random_effects
from evenfold.study.designs import LeaveSiteOut

OPTIONS = {"samplers": "none", "models": "linear"}
SEVERAL = {"samplers": "rus", "models": "linear,logistic,c45", "sensitivity": 0.8}


def hospitals(rows=900, seed=0):
    rng = np.random.default_rng(seed)
    site = rng.choice(4, rows, p=[0.4, 0.3, 0.2, 0.1])
    x = rng.normal(size=(rows, 3)).round(2) + 0.4 * site[:, None]
    frame = pd.DataFrame(x, columns=list("abc"))
    outcome = (rng.random(rows) < expit(x[:, 0] + 0.7 * x[:, 1] - 2)) * 1
    return frame.assign(
        site=np.array(list("WXYZ"))[site], year=rng.integers(2010, 2020, rows), y=outcome
    )


def test_each_site_is_scored_on_its_own(tmp_path):
    frame = hospitals()
    run_study(frame, "y", site="site", drop="year", **OPTIONS).save(tmp_path)
    result = load_study(tmp_path)
    rows, summary = frame.assign(risk=result.predictions["p_1"]), result.summary
    assert summary["features"] == ["a", "b", "c"]
    areas, pairs = [], []
    for found, (name, own) in zip(summary["sites"], rows.groupby("site"), strict=True):
        assert (found["name"], found["rows"], found["events"]) == (name, len(own), own["y"].sum())
        areas.append(roc_auc_score(own["y"], own["risk"]))
        pairs.append(own["y"].sum() * (1 - own["y"]).sum())
        assert found["auroc"] == pytest.approx(areas[-1])
        assert found["observed_expected"] == pytest.approx(own["y"].sum() / own["risk"].sum())
    within, pooled = np.average(areas, weights=pairs), roc_auc_score(rows["y"], rows["risk"])
    assert summary["site_summary"]["within_site_auroc"]["value"] == pytest.approx(within)
    assert summary["site_summary"]["pooled_auroc"]["value"] == pytest.approx(pooled)
    assert summary["estimate"]["auroc"] == summary["site_summary"]["within_site_auroc"]
    mean = summary["site_summary"]["random_effects"]["auroc"]
    assert mean["prediction_low"] < mean["low"] < min(areas) < mean["value"] < max(areas)
    plot = result.figures["sites"].plot().axes[0]
    np.testing.assert_allclose(plot.lines[0].get_xdata(), areas)
    assert [label.get_text() for label in plot.get_yticklabels()][:4] == list("WXYZ")


def test_the_random_effects_summary_of_the_bcg_trials():
    # Colditz et al. (1994), as worked by Viechtbauer (2010), J Stat Softw 36(3).
    ill, well, ill_without, well_without = np.array(
        [
            [4, 6, 3, 62, 33, 180, 8, 505, 29, 17, 186, 5, 27],
            [119, 300, 228, 13536, 5036, 1361, 2537, 87886, 7470, 1699, 50448, 2493, 16886],
            [11, 29, 11, 248, 47, 372, 10, 499, 45, 65, 141, 3, 29],
            [128, 274, 209, 12619, 5761, 1079, 619, 87892, 7232, 1600, 27197, 2338, 17825],
        ]
    )
    treated, untreated = ill + well, ill_without + well_without
    log_ratios = np.log(ill / treated * untreated / ill_without)
    found = random_effects(log_ratios, 1 / ill - 1 / treated + 1 / ill_without - 1 / untreated)
    assert (found.value, found.between_variance) == pytest.approx((-0.7145, 0.3132), abs=1e-4)
    assert (found.low, found.high) == pytest.approx((-1.1084, -0.3206), abs=1e-3)
    # Allowing for the doubt in tau makes it a little wider than Higgins's interval.
    spread = 2.201 * np.sqrt(0.3132 + 0.1808**2)
    assert spread < found.prediction_high - found.value < 1.05 * spread


@pytest.mark.parametrize(
    ("options", "held_out"),
    [
        ({"site": "site", "drop": "year"}, "site == 'X'"),
        ({"site": "year", "drop": "site"}, "year == 2013"),  # These share their inner fits.
        ({"period": "year", "from_": 2016, "drop": "site"}, "year >= 2016"),
    ],
)
def test_held_out_outcomes_cannot_move_their_own_predictions(options, held_out):
    frame = hospitals()
    rows = frame.eval(held_out)
    # An outcome that only the tree can learn would sway a choice that could see it.
    changed = frame.assign(y=frame["y"].mask(rows, (frame["c"].abs() < 0.4) * 1))
    before, after = (
        run_study(table, "y", **options, **SEVERAL).predictions.set_index("row")
        for table in (frame, changed)
    )
    own, columns = frame.index[rows] + 1, ["p_1", "predicted"]
    pd.testing.assert_frame_equal(
        before.loc[own, columns], after.loc[own, columns], check_exact=True
    )


@pytest.mark.parametrize("dated", [False, True])
def test_later_rows_are_scored_by_the_saved_model(dated):
    frame = hospitals(1500).drop(columns="site")
    later = frame["year"] >= 2017
    if dated:
        frame["year"] = pd.to_datetime(frame["year"].astype(str)) + pd.to_timedelta(
            frame.index % 300, "D"
        )
    result = run_study(frame, "y", period="year", from_="2017", **OPTIONS)
    assert result.predictions["row"].tolist() == (frame.index[later] + 1).tolist()
    risk = result.model.predict_proba(frame[later])[:, 1]
    np.testing.assert_allclose(result.predictions["p_1"], risk, atol=2e-3)
    assert result.model.card.patients == (~later).sum()
    assert result.estimate["auroc"].value == pytest.approx(
        roc_auc_score(frame["y"][later], result.predictions["p_1"])
    )
    (sized,) = (n.text for n in result.findings if "Riley" in n.text)
    assert f"there are {(~later).sum():,}." in sized
    stretches = result.tables["periods"].data.groupby("side")[["rows", "events"]].sum()
    expected = frame.groupby(later)["y"].agg(["size", "sum"])
    np.testing.assert_array_equal(stretches, expected)
    assert f"and the risk was {frame['y'][later].mean():.0%}." in result.html
    assert f"the outcome was {frame['y'][~later].mean():.0%}." in result.html


def test_by_default_about_the_last_three_tenths_are_tested():
    assert "before 2017" in run_study(hospitals(2000), "y", period="year", **OPTIONS).html


def test_a_patient_is_on_one_side_only():
    frame = hospitals().drop(columns="site").assign(who=np.arange(900) // 2)
    result = run_study(frame, "y", period="year", from_=2014, patient="who", **OPTIONS)
    first = frame.groupby("who")["year"].transform("min")
    assert result.predictions["row"].tolist() == (frame.index[first >= 2014] + 1).tolist()
    omitted = ((first < 2014) & (frame["year"] >= 2014)).sum()
    assert any(
        finding.text.startswith(f"{omitted} rows with a related") for finding in result.findings
    )


def test_a_site_with_no_events_has_no_score_but_counts():
    frame = hospitals().drop(columns="year")
    frame.loc[frame["site"] == "Z", "y"] = 0
    frame.loc[:6, "site"] = None
    result = run_study(frame, "y", site="site", **OPTIONS)
    assert result.summary["sites"][-1]["events"] == 0
    assert np.isnan(result.summary["sites"][-1]["auroc"])
    assert len(result.predictions) == 893
    assert "n/a" in result.html


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"site": "W"}, {"site": "site"}, "1 site"),
        ({}, {"period": "year", "from_": 2030}, "No row has a 'year' from 2030"),
        ({}, {"period": "year", "from_": 2010}, "before 2010"),
        ({}, {"period": "year", "from_": "spring"}, "a number"),
        ({}, {"period": "site"}, "neither numbers nor dates"),
        ({}, {"site": "site", "period": "year"}, "not both"),
        ({}, {"site": "site", "folds": 3}, "folds"),
        ({}, {"from_": 2015}, "period"),
        ({}, {"site": "y"}, "cannot be both"),
    ],
)
def test_a_design_that_cannot_work_says_why(change, options, message):
    with pytest.raises(EvenfoldError, match=message):
        run_study(hospitals().assign(**change), "y", **options, **OPTIONS)


@pytest.mark.parametrize(
    ("sizes", "fits"), [([50] * 20, 10), ([800] + [10] * 20, 8), ([90] * 4, 16)]
)
def test_small_sites_share_inner_fits_that_have_seen_none_of_them(sizes, fits):
    site = pd.Series(np.repeat(np.arange(len(sizes)), sizes), dtype="category")
    rows = np.arange(len(site))
    design = LeaveSiteOut.of(site, rows % 2, rows, 0)
    assert len(design.nested()) == len(sizes) + fits
    for outer in design.outer():
        inner = design.inner(outer)
        assert np.any([design.test(split) for split in inner], axis=0).all()
        for split in inner:
            assert not (design.train(split) & (design.test(split) | design.test(outer))).any()
            assert design.train(split).sum() > 0.55 * design.train(outer).sum()
