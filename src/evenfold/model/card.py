"""What a model says of itself."""

from dataclasses import dataclass

from evenfold._core.typing import Interval


@dataclass(frozen=True)
class Card:
    """On whom a model was built, and how well it did there.

    Attributes
    ----------
    patients : int
    counts : tuple of int
        The rows in each class.
    leads : bool
        Whether scores describe the positive class, rather than the mean over the classes.
    estimate : dict
        Each score of its internal validation.
    updates : tuple of str
        What has been changed since, in order.
    """

    patients: int
    counts: tuple[int, ...]
    leads: bool
    estimate: dict[str, Interval]
    updates: tuple[str, ...] = ()
