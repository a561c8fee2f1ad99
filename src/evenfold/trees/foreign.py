"""Other libraries' trees as `Nodes`."""

from typing import Any

import numpy as np

from evenfold._core.typing import Array, Floats
from evenfold.trees.nodes import Nodes


def from_scikit_learn(tree: Any, value: Floats) -> Nodes:
    """Convert an estimator's `tree_`, given the value of each of its nodes."""
    nearest = tree.threshold.astype(np.float32)
    below = np.where(nearest > tree.threshold, np.nextafter(nearest, np.float32(-np.inf)), nearest)
    return Nodes.from_binary(
        tree.feature,
        last_to_round_to(below),
        tree.children_left,
        tree.children_right,
        tree.missing_go_to_left,
        value,
    )


def last_to_round_to(limit: Array) -> Floats:
    """Return the largest float64 that rounds to each float32; these libraries round their input."""
    halfway = (limit.astype(np.float64) + np.nextafter(limit, np.float32(np.inf))) / 2
    return np.where(halfway.astype(np.float32) == limit, halfway, np.nextafter(halfway, -np.inf))
