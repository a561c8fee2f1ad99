"""What a model keeps of its training table: profiles, and the sketch of its rows."""

from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenfold._core.schema import Column, Kind
from evenfold.model import Profile
from evenfold.model.sketch import Sketch, _one_for_each, _place_and_bit

NUMBER, FLAG = Column("x", Kind.NUMERIC), Column("x", Kind.FLAG)
LEVELS = Column("x", Kind.CATEGORY, ("a", "b", "c"))


@pytest.mark.parametrize(
    ("low", "high", "digits", "expected"),
    [
        (51, 96, 0, (50, 100)),
        (0.5, 9.4, 1, (0.4, 10)),
        (113, 148, 0, (110, 150)),
        (-7.3, 4.1, 1, (-8, 5)),
    ],
)
def test_ranges_are_rounded_outwards_to_plain_numbers(low, high, digits, expected):
    profile = Profile.of(NUMBER, np.linspace(low, high, 100).round(digits))
    assert (profile.lowest, profile.highest) == expected


@given(st.integers(0, 10**6), st.integers(1, 200), st.integers(-4, 6), st.floats(-3, 30))
def test_no_number_of_a_profile_is_a_lone_extreme_and_no_training_value_is_odd(
    seed, rows, power, centre
):
    values = np.random.default_rng(seed).normal(centre, 1, rows) * 10.0**power
    profile = Profile.of(NUMBER, values)
    assert profile.lowest < values.min() <= values.max() < profile.highest
    assert not (profile.is_far(values) | profile.is_outside(values)).any()
    assert not {values.min(), values.max()} & set(astuple(profile))


def test_the_limits_do_not_give_the_extremes_back():
    middle = np.linspace(60, 90, 100).round()
    profiles = [Profile.of(NUMBER, np.append(middle, ends)) for ends in ([51, 96], [54, 98])]
    assert (
        len({(p.low, p.high, p.lowest, p.highest, p.usual_low, p.usual_high) for p in profiles})
        == 1
    )


@pytest.mark.parametrize(
    ("column", "rare"), [(FLAG, 1), (LEVELS, 2), (NUMBER, 7), (FLAG, np.nan), (LEVELS, np.nan)]
)
@pytest.mark.parametrize("visits", [1, 3])
def test_one_to_four_patients_cannot_be_told_apart(column, rare, visits):
    def profile(patients):
        values = np.repeat(np.where(np.arange(200) < patients, rare, 0.0), visits)
        return Profile.of(column, values, np.arange(len(values)) // visits)

    assert len(set(map(profile, range(1, 5)))) == 1
    assert profile(5) != profile(4)


def test_a_profiles_summaries_are_the_columns():
    values = np.random.default_rng(0).normal(140, 4, 300).round()
    profile = Profile.of(NUMBER, np.append(values, [np.nan] * 100))
    assert (profile.typical, profile.missing) == (np.median(values), 0.25)
    assert (profile.mean, profile.sd) == pytest.approx((values.mean(), values.std()), abs=0.01)
    assert Profile.of(LEVELS, np.repeat([0.0, 1, 2], [10, 30, 60])).shares == (0.1, 0.3, 0.6)


def drawn(rng, rows, levels=10**4):
    return rng.integers(levels, size=(rows, 3)).astype(float), np.arange(rows)


def test_the_sketch_shows_an_overlap_in_a_cohort_and_never_in_a_few_patients():
    rng = np.random.default_rng(0)
    values, patient = drawn(rng, 4000)
    sketch = Sketch.of(values, patient)
    mixed = np.vstack([values[:1200], drawn(rng, 2800)[0]])
    assert sketch.overlap(mixed, patient) == pytest.approx(0.3, abs=0.07)
    assert np.mean([sketch.overlap(part, patient[:50]) > 0 for part in np.split(values, 80)]) > 0.9
    assert not any(sketch.overlap(part, patient[:10]) for part in np.split(values, 400))
    np.testing.assert_array_equal(Sketch.of(values[::-1], patient).bits, sketch.bits)


def test_one_patients_bit_is_weak_evidence_however_many_visits_they_had():
    values, rows = drawn(np.random.default_rng(1), 8000)

    def agreement(sketch, some):
        bits = np.unpackbits(sketch.bits.astype("<i8").view(np.uint8))
        place, bit = _place_and_bit(_one_for_each(some, np.arange(len(some))), len(bits))
        return np.mean(bits[place] == bit)

    assert agreement(Sketch.of(values, rows), values) == pytest.approx(0.85, abs=0.02)
    assert agreement(Sketch.of(values, rows), values + 0.5) == pytest.approx(0.5, abs=0.02)
    assert agreement(Sketch.of(values, rows // 20), values) < 0.54


@pytest.mark.parametrize("levels", [3, 8, 15, 40, 10**4])
def test_new_patients_are_not_taken_for_old_ones_though_rows_recur_by_chance(levels):
    rng = np.random.default_rng(levels)
    alarms = [
        Sketch.of(*drawn(rng, 500, levels)).overlap(*drawn(rng, rows, levels)) > 0
        for rows in (100, 1000, 5000) * 20
    ]
    assert sum(alarms) <= 1
