"""Measurements, codes and levels as clinicians and laboratories type them."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest

from evenfold.errors import EvenfoldError
from evenfold.tables import notices_of, tidy

WEEKS = [(38, 2), (40, 0), (29, 6), (35, 1)]
RESULTS = [3.1, 4.2, 4.4, 4.9, 5.6, 6.1]


@pytest.mark.parametrize(
    "form",
    [
        *["{}+{}", "{} + {}", "{} {}/7", "{}+{}/7", "{}w{}d", "{}W {}D", "{} wk {} d", "{}w{}"],
        *["{} weeks, {} days", "{} weeks and {} days", "{}+{} SSW", "{}SA+{}j", "{}s{}d"],
        *["{}+{} weeks", "{}+{}/40", "{}周+{}天", "{} semanas y {} días"],
    ],
)
def test_gestational_ages(column, form):
    values, _ = column([*(form.format(*age) for age in WEEKS), "37", "NA"])
    assert values[:-1] == pytest.approx([weeks + days / 7 for weeks, days in WEEKS] + [37])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (['5\'6""', "6'", "5 ft 3 in"], [5.5, 6, 5.25]),
        (["7 lb 4 oz", "8 lbs", "6lb8oz"], [7.25, 8, 6.5]),
        (["11st 7lb", "12 stone"], [11.5, 12]),
        (["3y 6m", "4 years", "1 yr 3 mo"], [3.5, 4, 1.25]),
        (["2h 15min", "1h30", "3 h"], [2.25, 1.5, 3]),
        (["3 days 12:00:00", "1 day, 6:00:00", "2 days"], [3.5, 1.25, 2]),
        ([*map(str, range(70, 90)), "90+", "95 or older"], [*range(70, 91), 95]),
    ],
)
def test_other_measurements_in_parts(column, cells, expected):
    assert column(cells)[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    "unit",
    [
        *[" x10^9/L", "x10E9/l", " 10^3/µL", " ×10⁹/L", " 10*9/L", " mL/min/1.73 m2", " kg/m²"],
        *[" mm Hg", " cmH2O", "/min", " /hpf", " °C", "°", " IntlUnit/mL", " ммоль/л", " L"],
        *[" beats per minute", " mg/24h", " mg / dL", " g%", "岁", " mL/min/1,73m²", "g/dL"],
    ],
)
def test_units(column, unit):
    values, notes = column([f"{value}{unit}" for value in RESULTS])
    assert values == RESULTS
    assert f"in {unit.strip()}" in notes


@pytest.mark.parametrize(
    ("low", "high"),
    [
        *[
            ("{} L", "{} H"),
            ("{}L", "{}HH"),
            ("{} (L)", "{} [H]"),
            ("{}*", "{} !!"),
            ("{}", "{} H"),
        ],
        *[
            ("{} low", "{} High"),
            ("~{}", "{} (3.5-5.0)"),
            ("{} l", "{} h"),
            ("↓{}", "{}↑"),
            ("L {}", "H {}"),
            ("{} (-)", "{} (+)"),
        ],
    ],
)
@pytest.mark.parametrize("unit", ["", " mmol/L"])
def test_laboratory_flags(column, low, high, unit):
    first, *middle, last = (f"{value}{unit}" for value in RESULTS)
    if unit:
        low, high = (form.replace("}L", "} L").replace("}H", "} H") for form in (low, high))
    assert column([low.format(first), *middle, high.format(last)])[0] == RESULTS


@pytest.mark.parametrize(
    "cells",
    [
        ["3+4", "4+3", "3+3", "4+5"],
        ["0", "1+", "2+", "3+"] * 3,
        ["1 low", "2 medium", "3 high"] * 5,
        ["1L", "2L", "3L"],
        ["20/20", "20/40", "20/200"],
        ["1:40", "1:80"],
        ["20-29", "30-39"],
    ],
)
def test_levels_that_look_like_measurements_stay_levels(column, cells):
    assert column(cells)[0] == cells


@pytest.mark.parametrize(
    "form", ["{}/{}", "{} / {}", "{}/{} mmHg", "{}\\{}", "{}x{}", "{}/{} (93)"]
)
def test_a_blood_pressure_becomes_two_columns(read, form):
    pressures = [form.format(*pair) for pair in [(120, 80), (164, 76), (98, 60)]]
    frame = read("\n".join(["n,RR,y", *(f"1,{cell},0" for cell in [*pressures, "not done"])]))
    assert list(frame) == ["n", "RR_systolic", "RR_diastolic", "y"]
    assert frame.iloc[:3, 1:3].to_numpy().tolist() == [[120, 80], [164, 76], [98, 60]]
    assert frame.iloc[3, 1:3].isna().all()
    assert tidy(pd.DataFrame({"RR": pressures})).equals(frame.iloc[:3, 1:3].astype(int))


def test_other_pairs_are_split_without_taking_a_name_in_use():
    frame = tidy(pd.DataFrame({"nodes": [f"{n % 4}/{n}" for n in range(5, 35)], "nodes_1": 0}))
    assert list(frame) == ["nodes_1_2", "nodes_2", "nodes_1"]
    assert frame["nodes_2"].tolist() == list(range(5, 35))


@pytest.mark.parametrize(
    "cells",
    [
        [f"{n} {'kg' if n % 2 else 'lb'}" for n in range(60, 100)],
        [*map(str, range(30)), "6 months"],
        [*(f"{n} mL" for n in range(900, 930)), "1.2 L"],
        [*(f"5'{n}" for n in range(11)), "170"],
        [*map(str, range(30)), "negative"],
        [f"({n})" if n % 3 else str(n) for n in range(30)],
        [f"{n}-" if n % 3 else str(n) for n in range(30)],
        [*(f"{n}/80" for n in range(110, 140)), "90/palp"],
    ],
)
def test_doubtful_values_stop_and_no_remedy_blanks_them(column, cells):
    with pytest.raises(EvenfoldError) as caught:
        column(cells)
    (notice,) = caught.value.notices
    assert notice.remedies
    for way in notice.remedies:
        options = {option: list(values) for option, values in way.choices}
        assert None not in column(cells, **options)[0]


def test_many_levels_that_start_with_digits_are_never_a_category_in_silence():
    frame = tidy(pd.DataFrame({"dose": [f"{n}-0-{n % 3} (daily)" for n in range(1, 30)]}))
    assert [notice.code for notice in notices_of(frame)] == ["figures_as_text"]


def test_a_spreadsheets_fractions_join_the_percentages_typed_among_them():
    frame = tidy(pd.DataFrame({"lvef": [0.57, "53%", 0.29, ">55%", 1]}))
    assert frame["lvef"].tolist() == [57, 53, 29, 55, 100]


@pytest.mark.parametrize("name", ["x", "icd9"])
def test_diagnosis_codes_keep_their_spelling(read, name):
    codes = ["428.0", "414.01", "486", "345.1", "345.10", "250.00", "250"] * 3
    frame = read("\n".join([name, *codes]))
    assert frame[name].tolist() == codes
    assert tidy(frame.iloc[3:5])[name].tolist() == ["345.1", "345.10"]


@pytest.mark.parametrize(
    "cells",
    [["150.0", "162.25", "290.5"] * 3, ["150.00", "162.25", "290.50"] * 3, ["150", "162.0", "291"]],
)
def test_measurements_of_the_size_of_codes_stay_numbers(column, cells):
    assert column(cells)[0] == list(map(float, cells))


@pytest.mark.parametrize(
    "levels",
    [
        [["yes", "Y", "1", "TRUE", "1.0"], ["no", "N", "0", "false"]],
        [["Ja", "j", "1"], ["nein", "N", "0"]],
        [["oui", "O"], ["non", "N"], ["inconnu"]],
        [["Sí", "si", "S"], ["No", "n"]],
        [["yes", "Y"], ["no", "N"], ["former"]],
        [["yes", "Y"], ["no"], ["1"], ["2"]],
        [["positive", "pos", "+"], ["Negative", "neg", "-"]],
        [["positive"], ["negative"], ["no"]],
        [["Male", "M", "man"], ["female", "F", "w"]],
        [["hombre", "H"], ["mujer", "M"]],
        [["homme", "H"], ["femme", "F"]],
        [["H"], ["M"], ["L"]],
        [["N"], ["S"], ["O"]],
        [["N"], ["no"], ["normal"], ["abnormal"]],
        [["AA"], ["Aa"], ["aa"]],
        [["A/A"], ["A/a"], ["a/a"]],
        [["D"], ["d"]],
        [["RR"], ["Rr"], ["rr"], ["unknown"]],
        [["x", "X"]],
        [["male", "M"], ["female", "F"], ["U"]],
        [["Dead", "died"], ["alive", "Survived"]],
        [["CcDee"], ["ccDEe"], ["CCDee"]],
        [["I", "i"], ["II", "ii", "Ii"], ["III"]],
        [["AB", "ab"], ["A", "a"], ["B"], ["O"]],
    ],
    ids=str,
)
def test_which_spellings_are_one_level(column, levels):
    values, _ = column([spelling for level in levels for spelling in level] * 5)
    expected = [number for number, level in enumerate(levels) for _ in level] * 5
    assert pd.factorize(np.array(values))[0].tolist() == expected
    assert None not in values


def test_spelt_missing_codes(column):
    assert column(["1", "0", "NASK", "UNK", "NI", "ASKU", ".a", "k.A."])[0] == [1, 0] + [None] * 6


def test_durations_are_days():
    spans = [dt.timedelta(days=3, hours=12), None, dt.timedelta(hours=6)]
    for frame in (pd.DataFrame({"stay": spans}), pl.DataFrame({"stay": spans})):
        assert tidy(frame)["stay"].dropna().tolist() == [3.5, 0.25]


def test_long_polars_integers_with_a_null_keep_every_digit():
    ids = [2**62 + 1, None, 2**62 + 2]
    assert tidy(pl.DataFrame({"id": ids}))["id"].dropna().tolist() == [str(ids[0]), str(ids[2])]
