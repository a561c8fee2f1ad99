"""Each learner as a paper's Methods give it. A record keeps the account of the release that ran.

`tests/study/test_accounts.py` holds the figures in these sentences to the learners' own.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from evenfold._core import references as refs
from evenfold._core.words import joined
from evenfold.cohort.terms import NamedTerms
from evenfold.study.candidates import catalogue
from evenfold.study.candidates.recipe import Learner, Part, Setting, Shortlist
from evenfold.study.candidates.titles import model_title


class Claim(NamedTuple):
    """A sentence with no full stop, and the works that it cites."""

    text: str
    sources: tuple[str, ...] = ()


@dataclass(frozen=True)
class Account:
    """What a statistician needs to rebuild a learner, a sampler or a selector.

    Attributes
    ----------
    settings : str
        Those of a fit to all the rows, for a table.
    sources : tuple of str
    summary, details : tuple of Claim
        For the Methods if it was chosen, and for their supplement.
    is_shrunk : bool
        Whether a prior or a penalty guards it against overfitting.
    """

    settings: str
    sources: tuple[str, ...] = ()
    summary: tuple[Claim, ...] = ()
    details: tuple[Claim, ...] = ()
    is_shrunk: bool = False


_PRIOR = (
    Claim(
        "The coefficients of the standardised terms had normal priors with mean zero. Their "
        "standard deviations had a hierarchical prior (half-t with 6 degrees of freedom across "
        "predictors, with a point mass at zero), so the amount of shrinkage was estimated from "
        "the data and nothing was tuned"
    ),
    Claim(
        "The posterior was approximated by a multivariate normal distribution, by expectation "
        "propagation",
        (refs.MINKA, refs.OPPER),
    ),
)
_PRUNING = Claim(
    "The smallest terms were dropped while together they changed the linear predictor by less "
    "than 0.03 (root mean square), and the posterior was projected onto the others. Knots were "
    "removed in the same way, up to 0.075",
    (refs.PIIRONEN,),
)
_LINES = Claim(
    "Continuous predictors entered as linear terms, and categorical predictors as indicators"
)
_SPLINES = Claim(
    "Continuous predictors were not categorised: they had a linear term and could add a linear "
    "spline, which began with 4 to 8 segments (more with more events) between knots at rounded "
    "quantiles. A non-negative predictor with a skewness above 1 was first log-transformed. "
    "Categorical predictors entered as indicators"
)
_PAIRS = Claim(
    "Up to five pairwise interactions among the ten strongest predictors (fifteen, with over "
    "60,000 records) could be added"
)
_PRIOR_IN_FULL = Claim(
    "Each coefficient was Normal(0, s²), with one s for each term. s was log-normal about its "
    "predictor's scale a (median a; standard deviation of the logarithm 0.3). For a fraction f "
    "of the p predictors, a was half-t with 6 degrees of freedom and scale t, and for the others "
    "it was 0. t was log-normal with median 0.95/√(fp) and a standard deviation of the logarithm "
    "of 0.5. With probability 0.15 no predictor had an effect; otherwise f was 1, or with 0.12 "
    "times that probability each of 0.25, 0.06, 0.015, 0.004, 0.001 and 0.00025 for which fp was "
    "at least 2. Every scale was summed over a grid of 0 and 17 geometrically spaced values from "
    "0.01 to 16. The intercept was Normal(0, 10²). Continuous and binary predictors were divided "
    "by their standard deviation (at least 0.2 for a binary one), and the indicators of other "
    "categorical predictors were multiplied by 1.5. Categories of fewer than five patients "
    "had no coefficient, and a continuous predictor was truncated at limits that excluded "
    "isolated extreme values. To guard against few events, let d be 1/(1 + (I/18)^4), where I is "
    "the information under the null model, which is about the number of events. The evidence about "
    "the scales was raised to the power 1 - 0.45d; d was added to the prior log odds of no "
    "effect, and 0.4d to the standard deviation of log t"
)
_SPLINES_IN_FULL = (
    "A spline's outer knots were near the 1st and 99th centiles. Its inner knots were at equally "
    "spaced quantiles, weighted so that events and non-events counted equally. Its departures "
    "from a straight line were a cosine series through the knots, in which wave k had a size of "
    "k^-1.3; their s was 0 with probability {2:g}, and otherwise log-normal with median {0:g}a "
    "and a standard deviation of the logarithm of {1:g}"
)
_PAIRS_IN_FULL = Claim(
    "Each of the m candidate interactions had a prior probability of 1/(m + 3), with a scale that "
    "was log-normal with median 0.3 and a standard deviation of the logarithm of 0.8. One was "
    "fitted if its log posterior odds, from a score test, exceeded -1"
)
_HAZARDS = Claim(
    "The cause-specific hazard of each type of event was modelled by piecewise exponential "
    "regression, and risks were computed from those hazards as cumulative incidences",
    (refs.FRIEDMAN_PIECEWISE, refs.PUTTER),
)
_PROPORTIONALITY = Claim(
    "Where there were at least 20 events on each side of the cut point nearest to their median "
    "time, each predictor had a score test of proportional hazards (5% level, Bonferroni "
    "corrected), and one that failed it was given a separate effect after that point",
    (refs.GRAMBSCH,),
)
_HAZARDS_IN_FULL = Claim(
    "Time was rescaled by the cohort's cumulative hazard of any event, and cut at each horizon "
    "and into up to 6 intervals with about equal numbers of events. Follow-up was used up to "
    "twice the last horizon"
)
_AFTER_THE_HORIZON = Claim(
    "It was censored at that horizon instead if a score test (20% level, Bonferroni corrected) "
    "suggested that any effect changed after it"
)
_BART = (
    Claim(
        "Bayesian additive regression trees used a log-linear multinomial likelihood with "
        "conjugate gamma priors on the leaves",
        (refs.MURRAY,),
    ),
    Claim(
        "A node at depth d split with prior probability 0.95/(1 + d)², each leaf held at least "
        "five patients, and the standard deviation of the sum of the trees was log-normal "
        "with median 1 and a standard deviation of the logarithm of 0.7. The first 25% of the "
        "Gibbs sweeps were discarded"
    ),
)
# How the settings follow from the training data.
_RULES = {
    "forest": (
        "With n training records and p predictors, the random forest had 300 trees (150 from n = "
        "2,000), each grown on a bootstrap sample of 30% of the records (at least 40 of them), "
        "with min(p/3, 2√p) predictors tried at each split and at least √n/20 records in a leaf"
    ),
    "sharp-forest": (
        "With n training records and p predictors, the greedy random forest had 100 trees (60 "
        "from n = 2,000), each grown on a bootstrap sample of up to 10,000 records. At each split "
        "it tried a fraction n/3,500, held between 1/3 and 0.75, of min(p, 6√p) predictors"
    ),
    "xgboost": (
        "With e training records outside the largest class, held between 100 and 2,500, XGBoost's "
        "learning rate was √e/3 divided by the number of trees, up to 0.5"
    ),
}
_BORROWED = {
    "xgboost": refs.CHEN_XGBOOST,
    "svm": refs.CORTES,
    "linear-svm": refs.CORTES,
    "knn": refs.COVER,
    "knn-2": refs.COVER,
    "cart": refs.BREIMAN_CART,
    "mlp": refs.RUMELHART,
    "logistic": refs.LE_CESSIE,
    "gradient-boosting": refs.FRIEDMAN_BOOSTING,
    "stochastic-boosting": refs.FRIEDMAN_STOCHASTIC,
}
_FIXED_SETTINGS = {
    "logistic": "ridge penalty chosen by marginal likelihood",
    "cart": "Gini splits; fully grown",
    "c45": "gain-ratio splits; error-based pruning",
    "random-tree": "a random subset of predictors at each split; unpruned",
    "rep-tree": "information-gain splits; reduced-error pruning",
    "knn": "k the square root of the number of records, up to 100; Euclidean distance",
    "knn-2": "Euclidean distance",
    "svm": "radial kernel",
    "linear-svm": "linear kernel",
    "mlp": "one hidden layer of 100 rectified linear units; Adam optimiser",
    "adaboost": "decision stumps",
    "rusboost": "decision stumps",
    "deep-forest": "fully grown",
    "smote-enn": "5 neighbours to oversample; 3 neighbours to edit",
    "smote-tomek": "5 neighbours to oversample",
}
# A parameter in words. One that is not here, or has no value, is not worth a reader's time.
_PARAMETERS = {
    "n_estimators": "{} trees",
    "n_trees": "{} trees",
    "n_sweeps": "{} Gibbs sweeps",
    "max_depth": "maximum depth {}",
    "learning_rate": "learning rate {}",
    "subsample": "record sampling fraction {}",
    "max_samples": "record sampling fraction {}",
    "colsample_bytree": "predictor sampling fraction {}",
    "min_child_weight": "minimum child weight {}",
    "max_bin": "{} histogram bins",
    "criterion": "{} splits",
    "max_features": "{} predictors tried at each split",
    "min_samples_leaf": "minimum leaf size {}",
    "C": "cost {}",
    "gamma": "gamma {}",
    "alpha": "L2 penalty {}",
    "confidence": "confidence factor {}",
    "n_neighbors": "{} neighbours",
    "k_neighbors": "{} neighbours",
    "m_neighbors": "{} neighbours to judge the border",
    "n_clusters": "{} clusters",
    "n_partitions": "{} partitions",
    "shrinkage": "smoothing {}",
    "sigma": "noise scale {}",
}
_OF_SELECTORS = {
    "threshold": "cut-off {}",
    "min_correlation": "least correlation with the outcome {}",
    "max_features": "at most {} predictors",
    "share": "cumulative importance {}",
    "n_estimators": "{} trees",
}
_UNTOLD = ("friedman_mse", "deprecated", "constant")


def of_learner(learner: Learner, setting: Setting, named: NamedTerms) -> Account:
    """Describe a learner, with the settings that it takes for data of a given size."""
    if learner.members:
        return _of_blend(learner, setting)
    if learner.own is not None:
        return Account(" ".join(repr(learner.own).split()))
    name = learner.name.removeprefix("bagged-")
    if name in ("additive", "linear", "ordinal") and learner.is_equation:
        return _of_bayesian_regression(learner, named)
    if learner.is_planned:
        return _OF_COX if learner.build is None else _OF_PLAIN
    if learner.name == "logistic":
        terms = _LINES if named.curves == {} or not learner.curves else _SPLINES
        settings_in_words = _FIXED_SETTINGS["logistic"]
        return Account(settings_in_words, (refs.LE_CESSIE,), (terms, _RIDGE), is_shrunk=True)
    if learner.build is None:
        return _OF_RELATIVE_RISK_FOREST
    estimator, settings = learner.build(setting), []
    if name != learner.name:
        settings.append(f"mean of {estimator.n_estimators} fits to bootstrap samples")
        estimator = estimator.estimator
    if name.endswith("svm"):
        estimator = estimator.estimator
    settings += [*filter(None, [_FIXED_SETTINGS.get(name)]), *_settings(estimator, _PARAMETERS)]
    sources = [*catalogue.sources(name), *filter(None, [_BORROWED.get(name)])]
    sources += catalogue.sources(learner.name)
    details = _BART if name == "bart" else (Claim(_RULES[name]),) if name in _RULES else ()
    return Account(
        "; ".join(settings), tuple(dict.fromkeys(sources)), (), details, is_shrunk=name == "bart"
    )


def of_part(part: Part) -> Account:
    """Describe a sampler or a selector."""
    if part.estimator is None:
        return Account("")
    if isinstance(part.estimator, Shortlist):
        return Account(f"at most {part.estimator.size} predictors", (refs.PIIRONEN,))
    if not type(part.estimator).__module__.startswith("evenfold."):
        return Account(" ".join(repr(part.estimator).split()))
    words = _OF_SELECTORS if hasattr(part.estimator, "get_support") else _PARAMETERS
    settings = [*filter(None, [_FIXED_SETTINGS.get(part.name)]), *_settings(part.estimator, words)]
    return Account("; ".join(settings), tuple(catalogue.references_of(part.estimator)))


def _settings(estimator: Any, words: dict[str, str]) -> Iterator[str]:
    given = estimator.get_params(deep=False)
    for name, phrase in words.items():
        value = given.get(name)
        if value and value not in _UNTOLD:
            spelt = f"{value:.3g}" if isinstance(value, float) else str(value)
            yield phrase.format({"sqrt": "√p", "gini": "Gini"}.get(spelt, spelt))


def _of_bayesian_regression(learner: Learner, named: NamedTerms) -> Account:
    is_of_hazards = learner.build is None
    pairs = learner.pairs and not is_of_hazards and named.pairs is None
    curves = learner.curves if named.curves is None else bool(named.curves)
    summary = [_SPLINES if curves else _LINES, *[_PAIRS] * pairs, *_PRIOR]
    details, sources = [_PRIOR_IN_FULL], [refs.MINKA]
    if learner.curves:
        summary.append(_PRUNING)
    if curves:
        prior = (0.15, 1, 0.8) if is_of_hazards and named.curves is None else (0.3, 1, 0.3)
        details.append(Claim(_SPLINES_IN_FULL.format(*prior)))
    if pairs:
        details.append(_PAIRS_IN_FULL)
    if is_of_hazards:
        summary = [_HAZARDS, *summary, _PROPORTIONALITY]
        details += [_HAZARDS_IN_FULL, _AFTER_THE_HORIZON]
    if learner.name == "ordinal":
        text = (
            "An adjacent-categories logit model gave the odds of each stage against the one below"
        )
        summary.insert(0, Claim(text, (refs.AGRESTI_ORDINAL,)))
    terms = ["linear splines" if curves else "linear terms"]
    terms += ["up to 5 interactions"] * pairs
    settings = "; ".join([*terms, "hierarchical shrinkage prior"])
    return Account(settings, tuple(sources), tuple(summary), tuple(details), is_shrunk=True)


def _of_blend(learner: Learner, setting: Setting) -> Account:
    kind = (
        "hazard"
        if learner.members[0].build is None
        else "logistic"
        if setting.classes == 2
        else "multinomial"
    )
    members = joined(model_title(member.name, kind) for member in learner.members)
    prior = ", ".join(f"{1 + member.credit:g}" for member in learner.members)
    weights = Claim(
        "The stacked ensemble was a weighted mean of its members' risks. The weights maximised "
        f"the likelihood of cross-validated predictions, under a Dirichlet({prior}) prior",
        (refs.YAO,),
    )
    return Account(f"weighted mean of {members}", (refs.YAO,), (weights,))


_RIDGE = Claim(
    "The coefficients of the standardised terms had one ridge penalty, which maximised the "
    "marginal likelihood (Laplace's approximation) under a weak prior",
    (refs.LE_CESSIE,),
)
_AS_PLANNED = Claim("The terms were specified in advance, with no selection and no shrinkage")
_OF_PLAIN = Account("terms specified in advance; no shrinkage", (refs.HARRELL,), (_AS_PLANNED,))
_OF_COX = replace(
    _OF_PLAIN,
    summary=(
        Claim(
            "The cause-specific hazard of each type of event had a Cox regression, on follow-up to "
            "the last horizon and with Efron's method for ties, and risks were computed from those "
            "hazards as cumulative incidences",
            (refs.EFRON, refs.PUTTER),
        ),
        _AS_PLANNED,
    ),
)
_OF_RELATIVE_RISK_FOREST = Account(
    "100 relative risk trees, each on half of the records",
    (refs.LEBLANC,),
    details=(
        Claim(
            "With p predictors, the random forest had 100 relative risk trees, each grown on m "
            "records (half of them, up to 10,000), with min(p/4, 2√p) predictors tried at each "
            "split and at least max(10, √m/2) exposures and events in a leaf",
            (refs.LEBLANC,),
        ),
        _HAZARDS_IN_FULL,
        _AFTER_THE_HORIZON,
    ),
)
