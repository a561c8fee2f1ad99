"""Random numbers inside a kernel, from SplitMix64, whose state is `seed[0]`."""

import math

import numpy as np

from evenfold._core.kernel import INNER, kernel
from evenfold._core.typing import Array


@kernel(**INNER)
def uniform(seed: Array) -> float:
    """Draw a number strictly between 0 and 1."""
    seed[0] += np.uint64(0x9E3779B97F4A7C15)
    z = seed[0]
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((np.int64(z >> np.uint64(12)) + 0.5) * 2.0**-52)


@kernel(**INNER)
def normal(seed: Array) -> float:
    """Draw from the standard normal distribution, by the polar method."""
    while True:
        x, y = 2 * uniform(seed) - 1, 2 * uniform(seed) - 1
        square = x * x + y * y
        if square < 1:
            return x * math.sqrt(-2 * math.log(square) / square)


@kernel(**INNER)
def gamma(seed: Array, shape: float) -> float:
    """Draw from the gamma distribution of rate 1, by Marsaglia and Tsang's method."""
    if shape == 1:
        return -math.log(uniform(seed))
    scale = math.exp(math.log(uniform(seed)) / shape) if shape < 1 else 1.0
    d = shape + (shape < 1) - 1 / 3
    while True:
        x = normal(seed)
        root, u = 1 + x / math.sqrt(9 * d), uniform(seed)
        cube, square = root * root * root, x * x
        if root > 0 and (
            u < 1 - 0.0331 * square * square
            or math.log(u) < square / 2 + d * (1 - cube + math.log(cube))
        ):
            return d * cube * scale
