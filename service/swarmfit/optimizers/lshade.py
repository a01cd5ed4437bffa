"""L-SHADE: success-history adaptive differential evolution with linear population size reduction."""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from swarmfit.compiled import Float32Array, Float64Array, kernel
from swarmfit.optimizers.base import MOST_MEMBERS, Optimizer, Parameters
from swarmfit.optimizers.operators import clamp_value, sample_index_excluding, select_fittest, select_greedily
from swarmfit.optimizers.random_buffer import RandomBuffer, UInt16Array, to_unit_interval

PARAMETER_SAMPLING_SCALE = 0.1
"""The scale of the Cauchy distribution of F and of the normal distribution of CR, around a success memory entry."""

INITIAL_MEMORY_VALUE = 0.5
"""The initial F and CR of every success memory entry."""

MIN_PBEST_COUNT = 2
"""The minimum number of fittest vectors from which x_pbest is drawn."""


class LShadeParameters(Parameters):
    name: Literal["lshade"] = "lshade"
    population: int = Field(default=64, ge=4, le=MOST_MEMBERS)
    """The initial number of vectors."""
    final_population: int = Field(default=8, ge=4, le=MOST_MEMBERS)
    """The number of vectors when the budget is spent. The population never grows."""
    memory: int = Field(default=6, ge=1, le=100)
    """H, the number of generations whose successful F and CR values are stored."""
    best_share: float = Field(default=0.11, ge=0, le=1)
    """p, the fittest fraction of the population that mutation moves towards. It includes at least two vectors."""
    archive_rate: float = Field(default=1.0, ge=0, le=4)
    """The capacity of the archive of replaced vectors, as a multiple of the population size."""


class LShade(Optimizer[LShadeParameters]):
    """Differential evolution that adapts F and CR from its successful trials while its population shrinks."""

    title = "Success-history adaptive differential evolution with a shrinking population"
    source = "Tanabe and Fukunaga (2014)"
    parameters = LShadeParameters

    def start(self, fitness: Float64Array) -> None:
        self.fitness = fitness
        self.archive = self.positions[:0].copy()
        self.success_memory = np.full((self.settings.memory, 2), INITIAL_MEMORY_VALUE)  # rows of (F, CR)
        self.memory_update_count = 0
        self.random_buffer = RandomBuffer(self.rng, *self.positions.shape)

    def ask(self, progress: float) -> Float32Array:
        self._reduce_population(progress)
        vector_count = len(self.fitness)
        uniforms = self.rng.random((6, vector_count))

        memory_indices = (uniforms[4] * self.settings.memory).astype(np.intp)
        mean_weights, mean_rates = self.success_memory[memory_indices].T
        self.differential_weights = np.minimum(_sample_positive_cauchy(mean_weights, uniforms[5]), 1)
        rate_offsets = PARAMETER_SAMPLING_SCALE * self.rng.standard_normal(vector_count)
        self.crossover_rates = (mean_rates + rate_offsets).clip(0, 1)

        pbest_count = max(MIN_PBEST_COUNT, round(self.settings.best_share * vector_count))
        self.trials = _generate_trials(
            self.positions,
            self.archive,
            pbest_count,
            self.differential_weights,
            self.crossover_rates,
            uniforms,
            self.random_buffer.refill(),
            self.lower,
            self.upper,
        )
        return self.trials

    def tell(self, fitness: Float64Array) -> None:
        is_improved = fitness < self.fitness
        if is_improved.any():
            improvements = (self.fitness - fitness)[is_improved]
            mean_weight = _compute_lehmer_mean(self.differential_weights[is_improved], improvements)
            mean_rate = _compute_lehmer_mean(self.crossover_rates[is_improved], improvements)
            memory_index = self.memory_update_count % self.settings.memory
            self.success_memory[memory_index] = mean_weight, mean_rate
            self.memory_update_count += 1
            self.archive = np.concatenate((self.archive, self.positions[is_improved]))
        select_greedily(self.positions, self.fitness, self.trials, fitness)

    def _reduce_population(self, progress: float) -> None:
        """Sort the population, truncate it to its scheduled size, and evict random archive entries beyond capacity."""
        settings = self.settings
        scheduled_size = round(settings.population + progress * (settings.final_population - settings.population))
        self.positions, self.fitness = select_fittest(self.positions, self.fitness, scheduled_size)
        archive_capacity = round(settings.archive_rate * len(self.fitness))
        if len(self.archive) > archive_capacity:
            retained_indices = self.rng.permutation(len(self.archive))[:archive_capacity]
            self.archive = self.archive.take(retained_indices, axis=0)

    @classmethod
    def estimate_peak_float_count(cls, settings: LShadeParameters, dimensions: int) -> int:
        return math.ceil(8 + 2 * settings.archive_rate) * settings.population * dimensions


def _sample_positive_cauchy(locations: Float64Array, uniforms: Float64Array) -> Float64Array:
    """Map `uniforms` to Cauchy samples around `locations`, truncated to positive values.

    Drawing the angle only from the interval that gives positive values is equivalent to redrawing until positive.
    """
    min_angles = -np.arctan(locations / PARAMETER_SAMPLING_SCALE)
    angles = math.pi / 2 + uniforms * (min_angles - math.pi / 2)
    return locations + PARAMETER_SAMPLING_SCALE * np.tan(angles)


def _compute_lehmer_mean(values: Float64Array, weights: Float64Array) -> float:
    """Return the weighted Lehmer mean, sum(w v^2) / sum(w v), or 0 if the denominator is 0."""
    weighted_sum = values @ weights
    return float(values**2 @ weights / weighted_sum) if weighted_sum > 0 else 0.0


@kernel
def _generate_trials(
    vectors: Float32Array,
    archive: Float32Array,
    pbest_count: int,
    differential_weights: Float64Array,
    crossover_rates: Float64Array,
    uniforms: Float64Array,
    draws: UInt16Array,
    lower: np.float32,
    upper: np.float32,
) -> Float32Array:
    """Return a current-to-pbest/1/bin trial for each of `vectors`, which must be sorted fittest first.

    The first four rows of `uniforms` select the dimension that always comes from the mutant, then r1, r2 and pbest.
    """
    vector_count, dimensions = vectors.shape
    trials = np.empty(vectors.shape, np.float32)
    excluded_indices = np.empty(2, np.intp)
    for i in range(vector_count):
        excluded_indices[0] = i
        r1 = sample_index_excluding(uniforms[1, i], vector_count, excluded_indices[:1])
        excluded_indices[1] = r1
        r2 = sample_index_excluding(uniforms[2, i], vector_count + len(archive), excluded_indices)
        x_pbest = vectors[int(uniforms[3, i] * pbest_count)]
        x_r1 = vectors[r1]
        x_r2 = vectors[r2] if r2 < vector_count else archive[r2 - vector_count]
        differential_weight = np.float32(differential_weights[i])
        crossover_rate = np.float32(crossover_rates[i])
        forced_dimension = int(uniforms[0, i] * dimensions)
        for k in range(dimensions):
            # v = x + F (x_pbest - x) + F (x_r1 - x_r2)
            x = vectors[i, k]
            mutant = x + differential_weight * (x_pbest[k] - x + x_r1[k] - x_r2[k])
            # An out-of-bounds coordinate is repaired to the midpoint of x and the violated bound.
            clamped = clamp_value(mutant, lower, upper)
            is_out_of_bounds = (mutant < lower) | (mutant > upper)
            repaired = np.float32(0.5) * (x + clamped) if is_out_of_bounds else clamped
            is_from_mutant = (to_unit_interval(draws[i, k]) < crossover_rate) | (k == forced_dimension)
            trials[i, k] = clamp_value(repaired, lower, upper) if is_from_mutant else x
    return trials
