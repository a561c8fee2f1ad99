"""The Methods' figures are the learners' own, and no contribution is one patient's."""

import numpy as np
import paper_support as cases
import pytest

from evenfold._core.limits import FEWEST_PATIENTS_SHOWN
from evenfold.cohort.terms import NamedTerms
from evenfold.learners import AdditiveClassifier
from evenfold.learners.additive import blocks, fitting, knots, posterior, shrinkage, terms
from evenfold.learners.bart import chain, classifier
from evenfold.learners.hazards import additive, exposure
from evenfold.sampling import SAMPLERS
from evenfold.selection import SELECTORS
from evenfold.study.candidates import accounts, catalogue, titles
from evenfold.study.candidates.recipe import Setting
from evenfold.study.follow_up.learners import MODELS as FOR_FOLLOW_UP

SETTING = Setting(rows=900, columns=12, classes=2, events=225)


def told(learner):
    own = accounts.of_learner(learner, SETTING, NamedTerms())
    return " ".join([own.settings, *(claim.text for claim in (*own.summary, *own.details))])


def test_the_prior_in_words_is_the_prior_in_the_code():
    s, default = shrinkage, AdditiveClassifier()
    curve = (
        "0 with probability {2:g}, and otherwise log-normal with median {0:g}a and a standard "
        "deviation of the logarithm of {1:g}"
    )
    shares = ", ".join(f"{share:g}" for share in s._SHARES[1:-1])
    expected = {
        catalogue.model("additive"): [
            f"half-t with {s._DEGREES:g} degrees",
            f"(median a; standard deviation of the logarithm {s._LINE[1]})",
            f"median {s._SPREAD}/√(fp) and a standard deviation of the logarithm of {s._SPREAD_SD}",
            f"With probability {s._NULL_PRIOR} no predictor",
            f"with {s._SPARSE} times that probability each of {shares} and {s._SHARES[-1]:g}",
            f"fp was at least {s._FEWEST_ACTIVE}",
            f"{len(s._SCALES) - 1} geometrically spaced values from {s._SCALES[1]:g} to "
            f"{s._SCALES[-1]:g}",
            f"Normal(0, {posterior.INTERCEPT_PRECISION**-0.5:g}²)",
            f"at least {terms._FLAG_SD} for a binary",
            f"multiplied by {terms._LEVEL_SCALE}",
            f"k^-{terms._DECAY}",
            "{} to {} segments".format(*blocks._SEGMENTS),
            f"skewness above {knots._SKEWED:g}",
            f"less than {default.tolerance} (root",
            f"up to {fitting._THINNING * default.tolerance:g}",
            f"(I/{s._FEW_EVENTS:g})^4",
            f"1 - {s._MOST_TEMPERING}d; d was added",
            f"{s._MOST_WIDENING}d to the",
            f"up to {default.max_pairs} interactions",
            f"median {s._PAIR_SCALE} and",
            f"exceeded {fitting._PAIR_LOG_ODDS:g}",
            curve.format(*s._CURVE),
        ],
        FOR_FOLLOW_UP["additive"]: [
            curve.format(*s._RARE_CURVE),
            f"at least {exposure._FEWEST_EVENTS_A_SIDE} events on each side",
            f"hazards ({additive._ALPHA:.0%} level",
            f"up to {exposure._MOST_PERIODS} intervals",
            f"test ({exposure._ALPHA_AFTER_HORIZONS:.0%} level",
        ],
        catalogue.model("bart"): [
            f"{chain._BASE}/(1 + d)²",
            f"median {chain._SPREAD:g} and a standard deviation of the logarithm of "
            f"{chain._SPREAD_SD}",
            f"first {classifier._BURN_IN:.0%}",
        ],
        catalogue.model("blend"): ["Dirichlet(10, 4, 4)"],
    }
    for learner, phrases in expected.items():
        assert [phrase for phrase in phrases if phrase not in told(learner)] == []
    assert fitting.LONG_TABLE == 60_000
    assert (fitting.PAIRED_PREDICTORS, knots._TAIL, exposure._REACH, chain._POWER) == (
        (10, 15),
        0.01,
        2,
        2,
    )
    assert (s._PAIRS_EXPECTED, FEWEST_PATIENTS_SHOWN) == (1, 5)


def test_settings_follow_the_rules_that_are_given_for_them():
    # By those rules: sqrt(225) / 3 / 100; 12 / 3 and sqrt(900) / 20; and a third of 12.
    assert "100 trees; maximum depth 3; learning rate 0.05;" in told(catalogue.model("xgboost"))
    assert told(catalogue.model("forest")).startswith(
        "300 trees; record sampling fraction 0.3; entropy splits; 4 predictors tried at each "
        "split; minimum leaf size 2"
    )
    assert "4 predictors tried at each split; minimum leaf size 5" in told(
        catalogue.model("sharp-forest")
    )
    assert told(catalogue.model("bagged-xgboost")).startswith(
        "mean of 10 fits to bootstrap samples; 25 trees"
    )


@pytest.mark.parametrize(
    "learner", [*catalogue.MODELS.values(), *FOR_FOLLOW_UP.values()], ids=lambda x: x.name
)
def test_every_learner_has_a_title_its_settings_and_a_reference(learner):
    own = accounts.of_learner(learner, SETTING, NamedTerms())
    assert own.settings
    assert own.sources
    assert titles.model_title(learner.name) != learner.name


def test_every_sampler_and_selector_has_a_title():
    assert [name for name in SAMPLERS if titles.sampler_title(name) == name] == []
    assert [name for name in SELECTORS if titles.selector_title(name) == name] == ["variance"]


def test_a_beeswarms_points_are_means_of_five_or_more():
    result, table = cases.study(), cases.DEVELOPMENT.dropna(subset="gout")
    found = result.record.explanation
    assert found.swarm["patients"].min() >= FEWEST_PATIENTS_SHOWN
    own = result.model.explain(table)["serumUrate"].to_numpy()
    dots = found.swarm.query("predictor == 'serumUrate'")
    assert not np.isclose(dots["contribution"].to_numpy()[:, None], own, rtol=1e-9, atol=0).any()
    assert own.min() < dots["contribution"].min() < dots["contribution"].max() < own.max()
    assert np.average(dots["contribution"], weights=dots["patients"]) == pytest.approx(
        own.mean(), abs=0.01
    )
    assert dots["contribution"].corr(dots["rank"]) > 0.9


def test_a_waterfall_ends_at_the_made_up_patients_risk():
    result = cases.study()
    steps = result.figures["waterfall"].data
    assert steps["risk"].iloc[-1] == pytest.approx(result.record.equation.example_risks[0])
    patient = result.record.equation.example
    assert all(
        patient[name] == value for name, value, _ in result.record.explanation.waterfall.to_numpy()
    )
    assert (
        not (cases.DEVELOPMENT[list(patient)].astype(str) == list(patient.values()))
        .all(axis=1)
        .any()
    )
