"""Fast 16-bit random numbers, for updates that need several per coordinate.

NumPy makes one function-pointer call per number, which would cost more than the updates themselves. This module runs
64 independent SFC64 generators across the SIMD lanes, and splits each 64-bit word into four 16-bit draws.
"""

import math

import numpy as np
from numpy.typing import NDArray

from swarmfit.compiled import inlined, kernel

UInt16Array = NDArray[np.uint16]

STREAM_COUNT = 64
"""The number of independent SFC64 generators."""

LEVEL_COUNT = 2**16
"""The number of distinct values of a draw."""

DRAWS_PER_WORD = 4


class RandomBuffer:
    """A reusable array of uniform uint16 draws, of the given `shape` and seeded from `rng`."""

    def __init__(self, rng: np.random.Generator, *shape: int) -> None:
        draw_count = math.prod(shape)
        block_count = math.ceil(draw_count / (DRAWS_PER_WORD * STREAM_COUNT))
        self.state = rng.integers(2**64, size=(4, STREAM_COUNT), dtype=np.uint64)
        self._words = np.empty((block_count, STREAM_COUNT), np.uint64)
        self.draws: UInt16Array = self._words.view(np.uint16).ravel()[:draw_count].reshape(shape)

    def refill(self) -> UInt16Array:
        """Overwrite `draws` with new random values, and return it."""
        _generate_sfc64_words(self.state, self._words)
        return self.draws


@inlined
def to_unit_interval(draw: np.uint16) -> np.float32:
    """Map `draw` to the open interval (0, 1)."""
    return (np.float32(draw) + np.float32(0.5)) * np.float32(1 / LEVEL_COUNT)


@inlined
def to_signed_interval(draw: np.uint16) -> np.float32:
    """Map `draw` to the open interval (-1, 1)."""
    return (np.float32(draw) - np.float32((LEVEL_COUNT - 1) / 2)) * np.float32(2 / LEVEL_COUNT)


@kernel
def _generate_sfc64_words(state: NDArray[np.uint64], words: NDArray[np.uint64]) -> None:
    """Fill each column of `words` from the SFC64 generator in the same column of `state`, and advance that state."""
    for block in range(words.shape[0]):
        for stream in range(words.shape[1]):
            a = state[0, stream]
            b = state[1, stream]
            c = state[2, stream]
            counter = state[3, stream]
            word = a + b + counter
            state[0, stream] = b ^ (b >> np.uint64(11))
            state[1, stream] = c + (c << np.uint64(3))
            rotated_c = (c << np.uint64(24)) | (c >> np.uint64(40))
            state[2, stream] = rotated_c + word
            state[3, stream] = counter + np.uint64(1)
            words[block, stream] = word
