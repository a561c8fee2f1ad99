"""From the user's table to the patients and predictors of a study. Nothing here fits a model."""

from evenfold.cohort.cohort import Cohort, make_cohort
from evenfold.cohort.roles import Roles

__all__ = ["Cohort", "Roles", "make_cohort"]
