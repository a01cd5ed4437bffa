"""A real-coded genetic algorithm: tournament selection, blend crossover, Gaussian mutation and elitism."""

from typing import Literal

import numpy as np
from pydantic import Field

from swarmfit.compiled import Float32Array, Float64Array, IndexArray, kernel
from swarmfit.optimizers.base import MOST_MEMBERS, Optimizer, Parameters
from swarmfit.optimizers.operators import clamp_positions, select_fittest
from swarmfit.optimizers.random_buffer import RandomBuffer, UInt16Array, to_signed_interval


class GaParameters(Parameters):
    name: Literal["ga"] = "ga"
    population: int = Field(default=40, ge=4, le=MOST_MEMBERS)
    """The number of individuals."""
    tournament: int = Field(default=3, ge=1, le=16)
    """The tournament size: each parent is the fittest of this many random individuals."""
    crossover_rate: float = Field(default=0.9, ge=0, le=1)
    """The probability that a child is a crossover of two parents rather than a copy of one."""
    blend: float = Field(default=0.5, ge=0, le=1)
    """The alpha of BLX-alpha: how far a child's gene may lie outside its parents' interval, relative to its width."""
    mutation_rate: float = Field(default=0.1, ge=0, le=1)
    """The probability that a gene mutates."""
    mutation_scale: float = Field(default=0.2, ge=0, le=1)
    """The standard deviation of a mutation, as a fraction of the search range."""
    elites: int = Field(default=2, ge=0, le=MOST_MEMBERS)
    """The number of fittest parents that compete with the children for survival."""


class GeneticAlgorithm(Optimizer[GaParameters]):
    """A generational genetic algorithm whose population is kept sorted, fittest first."""

    title = "Genetic algorithm"
    source = "Holland (1975), with the blend crossover of Eshelman and Schaffer (1993)"
    parameters = GaParameters

    def start(self, fitness: Float64Array) -> None:
        self.positions, self.fitness = select_fittest(self.positions, fitness, len(fitness))
        self.children = np.empty_like(self.positions)
        self.random_buffer = RandomBuffer(self.rng, *self.positions.shape)

    def ask(self, progress: float) -> Float32Array:
        first_indices, second_indices = self._select_parents()
        half_width = np.float32(0.5 + self.settings.blend)
        draws = self.random_buffer.refill()
        _apply_blend_crossover(self.children, self.positions, first_indices, second_indices, draws, half_width)
        self._mutate_children()
        clamp_positions(self.children, self.lower, self.upper)
        return self.children

    def tell(self, fitness: Float64Array) -> None:
        elite_count = self.settings.elites
        pool = np.concatenate((self.children, self.positions[:elite_count]))
        pool_fitness = np.concatenate((fitness, self.fitness[:elite_count]))
        self.positions, self.fitness = select_fittest(pool, pool_fitness, len(fitness))

    def _select_parents(self) -> tuple[IndexArray, IndexArray]:
        """Return the indices of each child's two parents, which are equal for a child without crossover."""
        population_size = len(self.positions)
        entrant_quantiles = self.rng.random((self.settings.tournament, 2, population_size))
        # The population is sorted, so the lowest index wins a tournament.
        winner_indices = (entrant_quantiles.min(axis=0) * population_size).astype(np.intp)
        has_crossover = self.rng.random(population_size) < self.settings.crossover_rate
        first_indices = winner_indices[0]
        second_indices = np.where(has_crossover, winner_indices[1], first_indices)
        return first_indices, second_indices

    def _mutate_children(self) -> None:
        genes = self.children.reshape(-1)
        mutation_count = self.rng.binomial(len(genes), self.settings.mutation_rate)
        mutated_indices = self.rng.choice(len(genes), mutation_count, replace=False, shuffle=False)
        standard_deviation = self.settings.mutation_scale * self.width
        genes[mutated_indices] += self.rng.standard_normal(mutation_count, np.float32) * standard_deviation

    @classmethod
    def estimate_peak_float_count(cls, settings: GaParameters, dimensions: int) -> int:
        return 10 * settings.population * dimensions


@kernel
def _apply_blend_crossover(
    children: Float32Array,
    parents: Float32Array,
    first_indices: IndexArray,
    second_indices: IndexArray,
    draws: UInt16Array,
    half_width: np.float32,
) -> None:
    """Fill `children` by BLX-alpha crossover.

    Each gene is uniform around its parents' midpoint, within `half_width` times the distance between their genes.
    """
    for i in range(children.shape[0]):
        first_parent = parents[first_indices[i]]
        second_parent = parents[second_indices[i]]
        for k in range(children.shape[1]):
            midpoint = np.float32(0.5) * (first_parent[k] + second_parent[k])
            difference = second_parent[k] - first_parent[k]
            children[i, k] = midpoint + half_width * to_signed_interval(draws[i, k]) * difference
