"""A study's record as the draft of a paper. It says what the record holds, and invents nothing."""

from evenfold.report.manuscript.paper import manuscript

__all__ = ["manuscript"]
