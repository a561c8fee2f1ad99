"""Models of cause-specific hazards, which learn from censored rows and give every horizon."""

from evenfold.learners.hazards.additive import additive_hazards
from evenfold.learners.hazards.forest import forest_hazards

__all__ = ["additive_hazards", "forest_hazards"]
