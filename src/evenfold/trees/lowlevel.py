"""What the tree kernels need from the compiler, and their random numbers."""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from evenfold._core.kernel import INLINED, kernel
from evenfold._core.typing import Array

# An unsigned index spares the test for a negative one.
unsigned: Any = np.uint64
# These also keep a constant argument from having a kernel compiled for its one value.
signed: Any = np.int64
flag: Any = np.bool_


def _count_bits(typing_context: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(*arguments)


count_bits = intrinsic(_count_bits)


@kernel(**INLINED)
def random_below(state: Array, stop: int) -> Any:
    """Draw a whole number under `stop` by SplitMix64, whose state is `state[0]`."""
    state[0] += unsigned(0x9E3779B97F4A7C15)
    z = state[0]
    z = (z ^ (z >> unsigned(30))) * unsigned(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> unsigned(27))) * unsigned(0x94D049BB133111EB)
    return signed((z >> unsigned(32)) * unsigned(stop) >> unsigned(32))


@kernel(**INLINED)
def draw_next(state: Array, items: Array, drawn: int) -> Any:
    """Draw one of the items after the first `drawn`, and move it to that position."""
    other = drawn + random_below(state, len(items) - drawn)
    items[drawn], items[other] = items[other], items[drawn]
    return signed(items[drawn])
