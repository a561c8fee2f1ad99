"""How many patients it takes to develop a model of a binary outcome.

References
----------
Riley RD, et al. Calculating the sample size required for developing a clinical prediction model.
BMJ 2020;368:m441.
"""

import math
from typing import NamedTuple

# What Riley et al. advise assuming, as a share of the largest R², when nothing better is known.
DEFAULT_EXPLAINED = 0.15

_MARGIN = 0.05
_SHRINKAGE = 0.9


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
