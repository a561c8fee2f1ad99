"""What is predicted: each kind of outcome, and how it is read from a table."""

from evenfold.outcomes.base import Outcome
from evenfold.outcomes.classes import Classes
from evenfold.outcomes.follow_up import FollowUp, Timing
from evenfold.outcomes.stages import Stages

__all__ = ["Classes", "FollowUp", "Outcome", "Stages", "Timing"]
