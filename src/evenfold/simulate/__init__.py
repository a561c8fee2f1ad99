"""Simulated cohorts with the columns and class counts of the three papers' private tables.

No value comes from a patient, and the effects are invented. Each row's true risks are known, so
that estimates can be checked against them.
"""

from evenfold.simulate.cohorts import gout, missed_abortion, preeclampsia
from evenfold.simulate.generator import SimulatedCohort

__all__ = ["SimulatedCohort", "gout", "missed_abortion", "preeclampsia"]
