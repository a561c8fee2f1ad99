"""How many patients it takes to develop a model of a binary outcome, or to validate one.

References
----------
Riley RD, et al. Calculating the sample size required for developing a clinical prediction model.
BMJ 2020;368:m441.

Riley RD, Van Calster B, Collins GS. A note on estimating the Cox-Snell R² from a reported C
statistic. Statistics in Medicine 2021;40:859-864.

Riley RD, et al. Minimum sample size for external validation of a clinical prediction model with a
binary outcome. Statistics in Medicine 2021;40:4230-4251.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

# What Riley et al. advise assuming, as a share of the largest R², when nothing better is known.
DEFAULT_EXPLAINED = 0.15

_MARGIN = 0.05
_SHRINKAGE = 0.9
# The standard errors that make a 95% interval 0.2 wide, and 0.1 wide.
_CALIBRATION_ERROR, _AUROC_ERROR = 0.051, 0.0255
_STEP, _STEPS = 0.05, 160  # Of the trapezoid rule, in standard deviations either side of a mean.


class Criteria(NamedTuple):
    """The patients that each of Riley's criteria asks for.

    Attributes
    ----------
    overall_risk : int
        To estimate the overall risk to within 0.05.
    shrinkage : int
        For the coefficients to need shrinking by at most 10%.
    optimism : int
        For an optimism of at most 0.05 in Nagelkerke's R².
    """

    overall_risk: int
    shrinkage: int
    optimism: int

    @property
    def patients(self) -> int:
        """The number that meets all three."""
        return max(self)


class ValidationCriteria(NamedTuple):
    """The patients that it takes to measure each score of a validation precisely.

    Attributes
    ----------
    observed_expected, calibration_slope : int
        For a 95% interval that is 0.2 wide.
    auroc : int
        For one that is 0.1 wide.
    """

    observed_expected: int
    calibration_slope: int
    auroc: int


def largest_r_squared(prevalence: float) -> float:
    """Return the Cox-Snell R² of a perfect model: 1 - (p^p (1 - p)^(1 - p))²."""
    return float(1 - (prevalence**prevalence * (1 - prevalence) ** (1 - prevalence)) ** 2)


def riley_criteria(parameters: int, prevalence: float, r_squared: float) -> Criteria:
    """Return the patients needed for so many candidate parameters, at an expected Cox-Snell R².

    An expected shrinkage factor S takes n = parameters / ((S - 1) ln(1 - R² / S)) patients.

    Examples
    --------
    >>> riley_criteria(parameters=30, prevalence=0.05, r_squared=0.05).patients
    5249
    """

    def for_shrinkage(factor: float) -> int:
        if r_squared >= factor:
            return 0
        return math.ceil(parameters / ((factor - 1) * math.log(1 - r_squared / factor)))

    return Criteria(
        math.ceil((1.96 / _MARGIN) ** 2 * prevalence * (1 - prevalence)),
        for_shrinkage(_SHRINKAGE),
        for_shrinkage(r_squared / (r_squared + _MARGIN * largest_r_squared(prevalence))),
    )


def validation_criteria(prevalence: float, auroc: float) -> ValidationCriteria:
    """Return the patients needed to validate a model that is calibrated and has this AUROC.

    With n patients, a prevalence p and an AUROC C, the variances are:

    - of ln(O/E), (1 - p) / (n p);
    - of the slope, 1 / (n E[w (x - m)²]), where x is the log odds, w is risk x (1 - risk), and m is
      the mean of x weighted by w;
    - of the AUROC, C (1 - C) (1 + (n/2 - 1) k) / (n² p (1 - p)), where k is (1 - C) / (2 - C) +
      C / (1 + C). That is a quadratic in n.
    """
    nodes = [(x, mass * _risk(x) * _risk(-x)) for x, mass in _log_odds(prevalence, auroc)]
    mean = sum(x * weight for x, weight in nodes) / sum(weight for _, weight in nodes)
    information = sum(weight * (x - mean) ** 2 for x, weight in nodes)
    k = (1 - auroc) / (2 - auroc) + auroc / (1 + auroc)
    a = _AUROC_ERROR**2 * prevalence * (1 - prevalence) / (auroc * (1 - auroc))
    return ValidationCriteria(
        math.ceil((1 - prevalence) / (prevalence * _CALIBRATION_ERROR**2)),
        math.ceil(1 / (information * _CALIBRATION_ERROR**2)),
        math.ceil((k / 2 + math.sqrt(k**2 / 4 + 4 * a * (1 - k))) / (2 * a)),
    )


def r_squared_of(auroc: float, prevalence: float) -> float:
    """Return the Cox-Snell R² of a calibrated model with this AUROC.

    It is 1 - exp(-2 D), where D is the mean log likelihood that a patient's own risk gains over the
    prevalence.
    """
    gain = sum(
        mass * _risk(sign * x) * math.log(_risk(sign * x) / share)
        for x, mass in _log_odds(prevalence, auroc)
        for sign, share in ((1, prevalence), (-1, 1 - prevalence))
    )
    return -math.expm1(-2 * gain)


def auroc_of(r_squared: float, prevalence: float) -> float:
    """Invert `r_squared_of`, by bisection."""
    low, high = 0.5, 1.0
    for _ in range(40):
        middle = (low + high) / 2
        if r_squared_of(middle, prevalence) < r_squared:
            low = middle
        else:
            high = middle
    return middle


def _log_odds(prevalence: float, auroc: float) -> list[tuple[float, float]]:
    """Return the nodes and masses of a quadrature over the patients' log odds.

    Those are normal in each class, with a standard deviation d = √2 Φ⁻¹(AUROC). The means of a
    calibrated model are then logit(prevalence) ± d² / 2.
    """
    normal = NormalDist()
    d, centre = math.sqrt(2) * normal.inv_cdf(auroc), math.log(prevalence / (1 - prevalence))
    return [
        (centre + sign * d**2 / 2 + d * z, share * normal.pdf(z) * _STEP)
        for sign, share in ((1, prevalence), (-1, 1 - prevalence))
        for z in (step * _STEP for step in range(-_STEPS, _STEPS + 1))
    ]


def _risk(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))
