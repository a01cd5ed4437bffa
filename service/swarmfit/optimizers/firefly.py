"""The firefly algorithm. Equation numbers are Bhandare and Kaur's.

Each firefly generates one candidate per brighter firefly, all from its current position, so a generation is one batch.
The next population is the fittest of the parents and each firefly's best candidate.
"""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from swarmfit.compiled import Float32Array, Float64Array, IndexArray, kernel
from swarmfit.optimizers.base import Optimizer, Parameters
from swarmfit.optimizers.operators import FLUSH_THRESHOLD, clamp_value, select_fittest
from swarmfit.optimizers.random_buffer import RandomBuffer, UInt16Array, to_signed_interval, to_unit_interval

STEP_FRACTION = 0.05
"""The maximum random step at alpha = 1, as a fraction of the search range."""

FIXED_POINT_SCALE = 2.0**40
"""The scale of fixed-point squared distances. Integer addition is associative, so the compiler can vectorize it."""


class FireflyParameters(Parameters):
    name: Literal["firefly"] = "firefly"
    population: int = Field(default=30, ge=2, le=200)
    """The number of fireflies. An iteration evaluates one candidate per pair of fireflies."""
    alpha: float = Field(default=0.2, ge=0, le=20)
    """The initial size of the random step, in twentieths of the search range."""
    alpha_decay: float = Field(default=0.98, ge=0.5, le=1)
    """The factor by which alpha is multiplied after each iteration."""
    beta0: float = Field(default=2.0, ge=0, le=4)
    """The attractiveness at distance zero."""
    gamma: float = Field(default=1.0, ge=0, le=100)
    """The light absorption coefficient, for distances relative to the diagonal of the search space."""


class FireflyAlgorithm(Optimizer[FireflyParameters]):
    """A population of fireflies, kept sorted from the brightest (lowest fitness) to the dimmest."""

    title = "Firefly algorithm"
    source = "Yang (2009), as given by Bhandare and Kaur"
    parameters = FireflyParameters

    def start(self, fitness: Float64Array) -> None:
        self.positions, self.fitness = select_fittest(self.positions, fitness, len(fitness))
        self.alpha = self.settings.alpha
        pair_count = math.comb(len(fitness), 2)
        self.candidates = np.empty((pair_count, self.space.dimensions), np.float32)
        self.random_buffer = RandomBuffer(self.rng, 2, *self.candidates.shape)

    def ask(self, progress: float) -> Float32Array:
        step_size = np.float32(self.alpha * STEP_FRACTION) * self.width
        _generate_candidates(
            self.candidates,
            self.positions,
            self.random_buffer.refill(),
            self.settings.beta0,
            self.settings.gamma,
            step_size,
            self.lower,
            self.upper,
        )
        return self.candidates

    def tell(self, fitness: Float64Array) -> None:
        firefly_count = len(self.positions)
        best_indices = _find_best_candidates(fitness, firefly_count)
        pool = np.concatenate((self.candidates.take(best_indices, axis=0), self.positions))
        pool_fitness = np.concatenate((fitness[best_indices], self.fitness))
        self.positions, self.fitness = select_fittest(pool, pool_fitness, firefly_count)
        self.alpha = self.alpha * self.settings.alpha_decay if self.alpha > FLUSH_THRESHOLD else 0

    @classmethod
    def estimate_batch_size(cls, settings: FireflyParameters) -> float:
        return settings.population**2 / 2

    @classmethod
    def estimate_peak_float_count(cls, settings: FireflyParameters, dimensions: int) -> int:
        return super().estimate_peak_float_count(settings, dimensions) + settings.population**2 * dimensions


@kernel
def _generate_candidates(
    candidates: Float32Array,
    fireflies: Float32Array,
    draws: UInt16Array,
    beta0: float,
    gamma: float,
    step_size: np.float32,
    lower: np.float32,
    upper: np.float32,
) -> None:
    """Fill `candidates` with the move of each firefly i towards each brighter firefly j.

    `fireflies` must be sorted brightest first. The pairs (i, j) are ordered (1, 0), (2, 0), (2, 1), (3, 0) and so on.
    """
    firefly_count, dimensions = fireflies.shape
    distance_scale = np.float32(FIXED_POINT_SCALE / (upper - lower) ** 2)
    pair = 0
    for i in range(firefly_count):
        for j in range(i):
            # Eq. 17, squared and in fixed point.
            squared_distance = 0
            for k in range(dimensions):
                difference = fireflies[j, k] - fireflies[i, k]
                squared_distance += int(difference * difference * distance_scale)
            # Distances are relative to the diagonal: at raw distances the attractiveness would be almost zero.
            squared_diagonal = FIXED_POINT_SCALE * dimensions
            beta = np.float32(beta0 * math.exp(-gamma * squared_distance / squared_diagonal))
            for k in range(dimensions):
                # Eq. 16, with the attraction scaled by a uniform random number.
                x = fireflies[i, k]
                attraction = beta * to_unit_interval(draws[0, pair, k]) * (fireflies[j, k] - x)
                random_step = step_size * to_signed_interval(draws[1, pair, k])
                candidates[pair, k] = clamp_value(x + attraction + random_step, lower, upper)
            pair += 1


@kernel
def _find_best_candidates(fitness: Float64Array, firefly_count: int) -> IndexArray:
    """Return the index of each firefly's best candidate, skipping the brightest firefly, which has no candidates."""
    best_indices = np.empty(firefly_count - 1, np.intp)
    for i in range(1, firefly_count):
        first_pair = i * (i - 1) // 2
        best_pair = first_pair
        for pair in range(first_pair, first_pair + i):
            if fitness[pair] < fitness[best_pair]:
                best_pair = pair
        best_indices[i - 1] = best_pair
    return best_indices
