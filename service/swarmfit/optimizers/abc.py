"""The artificial bee colony algorithm, with the employed, onlooker and scout phases merged into one batch."""

from typing import Literal

import numpy as np
from pydantic import Field

from swarmfit.compiled import Float32Array, Float64Array, IndexArray, kernel
from swarmfit.optimizers.base import MOST_MEMBERS, Optimizer, Parameters
from swarmfit.optimizers.operators import clamp_value


class AbcParameters(Parameters):
    name: Literal["abc"] = "abc"
    population: int = Field(default=16, ge=2, le=MOST_MEMBERS)
    """The number of food sources. An iteration evaluates two bees per source: one employed and one onlooker."""
    limit: int = Field(default=100, ge=1, le=10**6)
    """The number of consecutive visits without improvement after which a food source is abandoned."""


class ArtificialBeeColony(Optimizer[AbcParameters]):
    """An optimizer that mutates food sources one coordinate at a time, and reinitializes those that stagnate."""

    title = "Artificial bee colony"
    source = "Karaboga (2005)"
    parameters = AbcParameters

    def start(self, fitness: Float64Array) -> None:
        self.fitness = fitness
        self.failure_counts = np.zeros(len(fitness), np.intp)

    def ask(self, progress: float) -> Float32Array:
        source_count = len(self.fitness)
        stagnant_index = self.failure_counts.argmax()
        is_abandoned = self.failure_counts[stagnant_index] >= self.settings.limit
        if is_abandoned:
            # No onlooker selects a source of infinite fitness, and the scout's candidate always replaces it.
            self.fitness[stagnant_index] = np.inf

        self.source_indices = np.concatenate((np.arange(source_count), self._sample_onlooker_sources()))
        self.candidates = self.positions.take(self.source_indices, axis=0)
        uniforms = self.rng.random((2 * source_count, 3))
        _mutate_candidates(self.candidates, self.positions, self.source_indices, uniforms, self.lower, self.upper)
        if is_abandoned:
            self.candidates[stagnant_index] = self.sample_uniform(1)[0]
        return self.candidates

    def tell(self, fitness: Float64Array) -> None:
        _update_sources(
            self.positions, self.fitness, self.failure_counts, self.candidates, fitness, self.source_indices
        )

    def _sample_onlooker_sources(self) -> IndexArray:
        """Return a source index for each onlooker, by roulette-wheel selection."""
        # A source's weight is 1 / (1 + f) for a fitness f >= 0, and 1 + |f| otherwise.
        weights = 1 / (1 + self.fitness.clip(min=0)) - self.fitness.clip(max=0)
        cumulative_weights = weights.cumsum()
        thresholds = self.rng.random(len(weights)) * cumulative_weights[-1]
        return cumulative_weights.searchsorted(thresholds)


@kernel
def _mutate_candidates(
    candidates: Float32Array,
    sources: Float32Array,
    source_indices: IndexArray,
    uniforms: Float64Array,
    lower: np.float32,
    upper: np.float32,
) -> None:
    """Apply v_k = x_k + phi (x_k - y_k) to each candidate x, for a random dimension k and another random source y."""
    source_count, dimensions = sources.shape
    for i in range(len(candidates)):
        k = int(uniforms[i, 0] * dimensions)
        partner_offset = 1 + int(uniforms[i, 1] * (source_count - 1))
        partner_index = (source_indices[i] + partner_offset) % source_count
        phi = np.float32(2 * uniforms[i, 2] - 1)
        x = candidates[i, k]
        candidates[i, k] = clamp_value(x + phi * (x - sources[partner_index, k]), lower, upper)


@kernel
def _update_sources(
    sources: Float32Array,
    source_fitness: Float64Array,
    failure_counts: IndexArray,
    candidates: Float32Array,
    candidate_fitness: Float64Array,
    source_indices: IndexArray,
) -> None:
    """Let each candidate replace its source unless it is worse. A tie replaces the source but counts as a failure."""
    for i in range(len(candidates)):
        source_index = source_indices[i]
        if candidate_fitness[i] < source_fitness[source_index]:
            failure_counts[source_index] = 0
        else:
            failure_counts[source_index] += 1
        if candidate_fitness[i] <= source_fitness[source_index]:
            source_fitness[source_index] = candidate_fitness[i]
            for k in range(sources.shape[1]):
                sources[source_index, k] = candidates[i, k]
