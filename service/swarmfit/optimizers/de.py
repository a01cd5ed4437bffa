"""Differential evolution, in the DE/rand/1/bin variant."""

from typing import Literal

import numpy as np
from pydantic import Field

from swarmfit.compiled import Float32Array, Float64Array, kernel
from swarmfit.optimizers.base import MOST_MEMBERS, Optimizer, Parameters
from swarmfit.optimizers.operators import clamp_value, sample_index_excluding, select_greedily
from swarmfit.optimizers.random_buffer import RandomBuffer, UInt16Array, to_unit_interval


class DeParameters(Parameters):
    name: Literal["de"] = "de"
    population: int = Field(default=40, ge=4, le=MOST_MEMBERS)
    """The number of vectors."""
    differential_weight: float = Field(default=0.5, ge=0.01, le=2)
    """F, the factor that scales the difference between two vectors."""
    crossover_rate: float = Field(default=0.9, ge=0, le=1)
    """CR, the probability that a trial vector takes a coordinate from the mutant."""


class DifferentialEvolution(Optimizer[DeParameters]):
    """Differential evolution with fixed F and CR. A trial vector replaces its target unless it is worse."""

    title = "Differential evolution"
    source = "Storn and Price (1997), DE/rand/1/bin"
    parameters = DeParameters

    def start(self, fitness: Float64Array) -> None:
        self.fitness = fitness
        self.trials = np.empty_like(self.positions)
        self.random_buffer = RandomBuffer(self.rng, *self.positions.shape)

    def ask(self, progress: float) -> Float32Array:
        uniforms = self.rng.random((len(self.positions), 4))
        _generate_trials(
            self.trials,
            self.positions,
            uniforms,
            self.random_buffer.refill(),
            np.float32(self.settings.differential_weight),
            np.float32(self.settings.crossover_rate),
            self.lower,
            self.upper,
        )
        return self.trials

    def tell(self, fitness: Float64Array) -> None:
        select_greedily(self.positions, self.fitness, self.trials, fitness)


@kernel
def _generate_trials(
    trials: Float32Array,
    vectors: Float32Array,
    uniforms: Float64Array,
    draws: UInt16Array,
    differential_weight: np.float32,
    crossover_rate: np.float32,
    lower: np.float32,
    upper: np.float32,
) -> None:
    """Fill `trials` with the binomial crossover of each vector and its mutant, v = x_r1 + F (x_r2 - x_r3).

    A row of `uniforms` selects the dimension that always comes from the mutant, then r1, r2 and r3.
    """
    vector_count, dimensions = vectors.shape
    indices = np.empty(4, np.intp)  # i, r1, r2 and r3, all distinct
    for i in range(vector_count):
        indices[0] = i
        for n in range(1, 4):
            indices[n] = sample_index_excluding(uniforms[i, n], vector_count, indices[:n])
        x_r1 = vectors[indices[1]]
        x_r2 = vectors[indices[2]]
        x_r3 = vectors[indices[3]]
        forced_dimension = int(uniforms[i, 0] * dimensions)
        for k in range(dimensions):
            target = vectors[i, k]
            mutant = clamp_value(x_r1[k] + differential_weight * (x_r2[k] - x_r3[k]), lower, upper)
            is_from_mutant = (to_unit_interval(draws[i, k]) < crossover_rate) | (k == forced_dimension)
            trials[i, k] = mutant if is_from_mutant else target
