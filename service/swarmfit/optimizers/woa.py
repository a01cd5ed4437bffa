"""The whale optimization algorithm.

The coefficients A and C are drawn per coordinate. With one scalar of each per whale, every step lies along a diagonal,
and the search can be worse than random search on shifted functions.
"""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from swarmfit.compiled import Float32Array, Float64Array, kernel
from swarmfit.optimizers.base import MOST_MEMBERS, Optimizer, Parameters
from swarmfit.optimizers.operators import clamp_value
from swarmfit.optimizers.random_buffer import RandomBuffer, UInt16Array, to_signed_interval, to_unit_interval

ENCIRCLING_PROBABILITY = 0.5
"""The probability that a whale takes the encircling update rather than the spiral update."""


class WoaParameters(Parameters):
    name: Literal["woa"] = "woa"
    population: int = Field(default=32, ge=2, le=MOST_MEMBERS)
    """The number of whales."""
    spiral: float = Field(default=1.0, ge=0, le=5)
    """b, the growth rate of the logarithmic spiral."""


class WhaleOptimizer(Optimizer[WoaParameters]):
    """An optimizer in which each whale either encircles a target or spirals around the best position so far."""

    title = "Whale optimization algorithm"
    source = "Mirjalili and Lewis (2016)"
    parameters = WoaParameters

    def start(self, fitness: Float64Array) -> None:
        self.random_buffer = RandomBuffer(self.rng, len(fitness), 2, self.space.dimensions)
        self.best_fitness = math.inf
        self.tell(fitness)

    def ask(self, progress: float) -> Float32Array:
        uniforms = self.rng.random((len(self.positions), 3))
        draws = self.random_buffer.refill()
        a = np.float32(2 * (1 - progress))
        self.positions = _move_whales(
            self.positions, self.best_position, uniforms, draws, a, self.settings.spiral, self.lower, self.upper
        )
        return self.positions

    def tell(self, fitness: Float64Array) -> None:
        best_index = fitness.argmin()
        if fitness[best_index] < self.best_fitness:
            self.best_position = self.positions[best_index].copy()
            self.best_fitness = fitness[best_index]


@kernel
def _move_whales(
    whales: Float32Array,
    best_position: Float32Array,
    uniforms: Float64Array,
    draws: UInt16Array,
    a: np.float32,
    spiral: float,
    lower: np.float32,
    upper: np.float32,
) -> Float32Array:
    """Return the whales' next positions.

    A row of `uniforms` selects the update, the random whale and the spiral parameter l.
    """
    whale_count, dimensions = whales.shape
    next_positions = np.empty((whale_count, dimensions), np.float32)
    for i in range(whale_count):
        if uniforms[i, 0] < ENCIRCLING_PROBABILITY:
            # X = T - A |C T - X|, where the target T is the best position X* if |A| < 1, and otherwise a random whale
            random_whale = whales[int(uniforms[i, 1] * whale_count)]
            for k in range(dimensions):
                coefficient_a = a * to_signed_interval(draws[i, 0, k])
                coefficient_c = np.float32(2) * to_unit_interval(draws[i, 1, k])
                best_coordinate = best_position[k]
                random_coordinate = random_whale[k]
                target = best_coordinate if abs(coefficient_a) < np.float32(1) else random_coordinate
                distance = abs(coefficient_c * target - whales[i, k])
                next_positions[i, k] = clamp_value(target - coefficient_a * distance, lower, upper)
        else:
            # X = |X* - X| e^(b l) cos(2 pi l) + X*
            turns = 2 * uniforms[i, 2] - 1
            spiral_factor = np.float32(math.exp(spiral * turns) * math.cos(2 * math.pi * turns))
            for k in range(dimensions):
                distance = abs(best_position[k] - whales[i, k])
                next_positions[i, k] = clamp_value(best_position[k] + spiral_factor * distance, lower, upper)
    return next_positions
