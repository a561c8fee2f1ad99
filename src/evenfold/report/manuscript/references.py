"""The sources of the methods that a study can run, numbered as they are first cited."""

from collections.abc import Iterator

from evenfold.study.record import Record

# Each has the name by which a sentence calls the method, and its source.
_SOURCES = {
    "tripod": (
        "TRIPOD+AI",
        "Collins GS, Moons KGM, Dhiman P, et al. TRIPOD+AI statement. BMJ 2024;385:e078378.",
    ),
    "riley": (
        "sample size",
        "Riley RD, Ensor J, Snell KIE, et al. Calculating the sample size required for developing "
        "a clinical prediction model. BMJ 2020;368:m441.",
    ),
    "bart": (
        "Bayesian additive regression trees",
        "Chipman HA, George EI, McCulloch RE. BART: Bayesian additive regression trees. Ann Appl "
        "Stat 2010;4:266-298.",
    ),
    "forest": ("random forests", "Breiman L. Random forests. Mach Learn 2001;45:5-32."),
    "xgboost": (
        "XGBoost",
        "Chen T, Guestrin C. XGBoost: a scalable tree boosting system. Proc 22nd ACM SIGKDD "
        "2016:785-794.",
    ),
    "c45": ("C4.5", "Quinlan JR. C4.5: Programs for Machine Learning. Morgan Kaufmann, 1993."),
    "svm": (
        "support vector machines",
        "Cortes C, Vapnik V. Support-vector networks. Mach Learn 1995;20:273-297.",
    ),
    "smote": (
        "SMOTE",
        "Chawla NV, Bowyer KW, Hall LO, Kegelmeyer WP. SMOTE: synthetic minority over-sampling "
        "technique. J Artif Intell Res 2002;16:321-357.",
    ),
    "smote-enn": (
        "SMOTE with edited nearest neighbours",
        "Batista GEAPA, Prati RC, Monard MC. A study of the behavior of several methods for "
        "balancing machine learning training data. SIGKDD Explor 2004;6:20-29.",
    ),
    "adasyn": (
        "ADASYN",
        "He H, Bai Y, Garcia EA, Li S. ADASYN: adaptive synthetic sampling approach for imbalanced "
        "learning. Proc IJCNN 2008:1322-1328.",
    ),
    "bias": (
        "bootstrap bias-corrected cross-validation",
        "Tsamardinos I, Greasidou E, Borboudakis G. Bootstrapping the out-of-sample predictions "
        "for efficient and accurate cross-validation. Mach Learn 2018;107:1895-1922.",
    ),
    "interval": (
        "intervals for proportions",
        "Agresti A, Coull BA. Approximate is better than 'exact' for interval estimation of "
        "binomial proportions. Am Stat 1998;52:119-126.",
    ),
    "calibration": (
        "the smooth calibration curve and its mean error",
        "Austin PC, Steyerberg EW. The Integrated Calibration Index (ICI) and related metrics for "
        "quantifying the calibration of logistic regression models. Stat Med 2019;38:4051-4065.",
    ),
    "decision": (
        "decision curves",
        "Vickers AJ, Elkin EB. Decision curve analysis: a novel method for evaluating prediction "
        "models. Med Decis Making 2006;26:565-574.",
    ),
    "censoring": (
        "weights for censoring",
        "Graf E, Schmoor C, Sauerbrei W, Schumacher M. Assessment and comparison of prognostic "
        "classification schemes for survival data. Stat Med 1999;18:2529-2545.",
    ),
    "concordance": (
        "concordance",
        "Uno H, Cai T, Pencina MJ, D'Agostino RB, Wei LJ. On the C-statistics for evaluating "
        "overall adequacy of risk prediction procedures with censored survival data. Stat Med "
        "2011;30:1105-1117.",
    ),
    "ordinal": (
        "adjacent-categories regression",
        "Agresti A. Analysis of Ordinal Categorical Data. 2nd ed. Wiley, 2010.",
    ),
    "ordinal_concordance": (
        "ordinal concordance",
        "Van Calster B, Van Belle V, Vergouwe Y, Steyerberg EW. Discrimination ability of "
        "prediction models for ordinal outcomes: relationships between existing measures and a new "
        "measure. Biom J 2012;54:674-685.",
    ),
    "sites": (
        "the meta-analysis of sites",
        "Debray TPA, Damen JAAG, Snell KIE, et al. A guide to systematic review and meta-analysis "
        "of prediction model performance. BMJ 2017;356:i6460.",
    ),
}


class References:
    """Numbers each source when it is first cited."""

    def __init__(self) -> None:
        self._cited: list[str] = []

    def cite(self, key: str) -> str:
        """Return a source's number in brackets."""
        if key not in self._cited:
            self._cited.append(key)
        return f"[{self._cited.index(key) + 1}]"

    def described(self, keys: list[str]) -> str:
        """Say where some methods are described; nothing if there are none."""
        named = [f"{_SOURCES[key][0]} {self.cite(key)}" for key in keys]
        return f" The methods are described elsewhere: {'; '.join(named)}." if named else ""

    def __iter__(self) -> Iterator[str]:
        return (f"{n}. {_SOURCES[key][1]}" for n, key in enumerate(self._cited, start=1))


def of_the_models(record: Record) -> list[str]:
    """Return the sources of the models and samplers that ran. A variant cites its family's."""
    ran = record.selection.scores.query("status != 'failed'")
    names = {*ran["model"], *ran["sampler"]}
    names |= {word for name in names for word in name.split("-")}
    return [key for key in _SOURCES if key in names]


def of_the_estimates(record: Record) -> list[str]:
    """Return the sources of the ways in which performance was estimated."""
    keys = ["interval", "calibration", "decision"]
    if record.performance.course:
        keys += ["censoring", "concordance"]
    if "ordinal_concordance" in record.performance.estimate:
        keys.append("ordinal_concordance")
    if record.sites:
        return [*keys, "sites"]
    return ["bias", *keys] if record.selection.eligible > 1 and not record.periods else keys
