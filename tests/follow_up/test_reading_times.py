"""Follow-up as tables record it, and what is said of tables that cannot be used."""

import numpy as np
import pandas as pd
import pytest

from evenfold import EvenfoldError, Options, check_table, run_study
from evenfold.cohort import make_cohort
from evenfold.simulate.follow_up import followed_cohort

TABLE = followed_cohort(400, censoring="random").table[["marker", "age", "time", "status"]]
SINGLE = TABLE.assign(status=TABLE["status"].clip(0, 1))
ASKED = {"time": "time", "horizon": 60}


def read(table, target="status", **options):
    return make_cohort(table, Options(target=target, **ASKED | options))


def stop(table, target="status", **options):
    (notice,) = (n for n in check_table(table, target, **ASKED | options) if n.stops)
    return notice


def followed(notice):
    return {name: values[0] for name, values in notice.remedies[0].choices}


def spelt(*words):
    return TABLE.assign(status=np.array(words)[TABLE["status"]])


@pytest.mark.parametrize(
    ("table", "options", "event", "free"),
    [
        (SINGLE, {}, "1", "0"),
        (spelt("alive", "dead", "dead"), {}, "dead", "alive"),
        (spelt(2, 1, 1), {"censored": 2}, "1", "2"),
        (spelt(2, 1, 3), {"positive": 1, "censored": 2}, "1", "2"),
        (TABLE, {"positive": 2}, "2", "0"),
        (spelt("censored", "death", "transplant"), {"positive": "death"}, "death", "censored"),
    ],
)
def test_labels_that_are_plain_or_named(table, options, event, free):
    cohort = read(table, **options)
    outcome = cohort.outcome
    assert (outcome.names[outcome.positive], outcome.names[outcome.free]) == (event, free)
    assert len(outcome.y) == 400
    assert cohort.schema.names == ["marker", "age"]
    assert not any(notice.stops for notice in cohort.notices)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (TABLE, {}),
        (spelt(2, 1, 1), {}),
        (spelt(2, 1, 3), {"positive": 1}),
        (SINGLE.rename(columns={"status": "censored"}), {"target": "censored"}),
    ],
)
def test_other_labels_are_never_guessed(table, options):
    assert stop(table, **options).code == "unclear_follow_up"


@pytest.mark.parametrize(
    ("word", "options"), [("lost to follow-up", {}), ("moved", {"censored": "alive,moved"})]
)
def test_patients_who_left_are_censored_and_not_dropped(word, options):
    outcome = read(spelt("alive", "dead", word), **options).outcome
    np.testing.assert_array_equal(outcome.ending != outcome.free, TABLE["status"] == 1)


def test_dates_give_days():
    start = pd.Timestamp("2015-01-01") + pd.to_timedelta(np.arange(400) * 3, "D")
    days = (SINGLE["time"] * 30).round()
    dated = SINGLE.assign(start=start, time=start + pd.to_timedelta(days, "D"))
    outcome = read(dated, entry="start", horizon=1826).outcome
    np.testing.assert_array_equal(outcome.time, days)
    assert outcome.timing.spelt(1826) == "1,826 days"
    assert stop(dated).remedies[0].choices[0].option == "entry"
    dated.loc[6, "time"] = pd.Timestamp("2001-01-01")
    notice = stop(dated, entry="start")
    assert "cannot end before it starts" in notice.text
    assert "row 7" in notice.detail


def test_negative_missing_and_zero_times():
    table = SINGLE.copy()
    table.loc[:1, "time"] = -0.5, 0
    notice = stop(table)
    assert notice.code == "negative_time"
    cohort = read(table, **followed(notice))
    assert "missing_time" in {n.code for n in cohort.notices}
    assert len(cohort.values) == 399
    assert cohort.outcome.time[0] == 0
    only_events = SINGLE.assign(time=SINGLE["time"].where(SINGLE["status"] == 1))
    assert "100% of those with status = 0" in stop(only_events).text


@pytest.mark.parametrize(
    ("horizon", "code"), [((), "no_horizon"), ("60,1826", "far_horizon"), (0.1, "near_horizon")]
)
def test_a_bad_horizon_gets_one_that_works(horizon, code):
    notice = stop(SINGLE, horizon=horizon)
    assert notice.code == code
    assert not any(n.stops for n in read(SINGLE, **followed(notice)).notices)


def test_the_time_in_another_unit_is_a_leak():
    assert stop(SINGLE.assign(x=(SINGLE["time"] / 12).round(1))).columns == ("x",)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"samplers": "smote"}, "no meaning under censoring"),
        ({"papers": "all"}, "no meaning under censoring"),
        ({"models": "knn"}, "cannot learn from follow-up"),
        ({"select": "pearson"}, "selectors cannot be used"),
        ({"horizon": "five"}, "cannot be 'five'"),
        ({"horizon": -1}, "cannot be '-1'"),
        ({"time": None}, "needs the time"),
        ({"positive": 1, "censored": 1}, "cannot be both"),
    ],
)
def test_refusals(options, said):
    with pytest.raises(EvenfoldError, match=said):
        run_study(SINGLE, "status", **ASKED | options)
