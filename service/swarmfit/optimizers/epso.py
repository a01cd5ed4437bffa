"""Elragal's enhanced particle swarm optimization (section 2 of his paper).

It extends PSO with a random perturbation of the global best position, and with two attractors that are selected by
fitness-to-distance ratio (FDR).
"""

from typing import Literal

import numpy as np
from pydantic import Field

from swarmfit.compiled import Float32Array, Float64Array, inlined, kernel
from swarmfit.optimizers.base import Optimizer, Parameters
from swarmfit.optimizers.operators import advance_particle, clamp_value, select_greedily
from swarmfit.optimizers.random_buffer import RandomBuffer, UInt16Array, to_unit_interval


class EpsoParameters(Parameters):
    name: Literal["epso"] = "epso"
    population: int = Field(default=40, ge=2, le=500)
    """The number of particles. An iteration evaluates them and the perturbed global best position."""
    inertia: float = Field(default=0.9, ge=0, le=1.5)
    """The initial inertia weight: the fraction of its velocity that a particle retains."""
    final_inertia: float = Field(default=0.4, ge=0, le=1.5)
    """The inertia weight when the budget is spent."""
    c1: float = Field(default=1.0, ge=0, le=4)
    """The cognitive coefficient: acceleration towards the particle's personal best position."""
    c2: float = Field(default=1.0, ge=0, le=4)
    """The social coefficient: acceleration towards the perturbed global best position."""
    c3: float = Field(default=1.0, ge=0, le=4)
    """The acceleration towards the personal best with the lowest fitness-to-distance ratio from the particle."""
    c4: float = Field(default=1.0, ge=0, le=4)
    """The acceleration towards the personal best with the lowest fitness-to-distance ratio from the global best."""
    perturbation: float = Field(default=0.1, ge=0, le=2)
    """Elragal's lambda: the global best position is multiplied by 1 + lambda * N(0, 1)."""
    velocity_limit: float = Field(default=0.5, ge=0.001, le=1)
    """The maximum step in any dimension, as a fraction of the search range."""


class EnhancedParticleSwarm(Optimizer[EpsoParameters]):
    """A particle swarm with FDR attractors and a perturbed global best.

    `points` holds the particles, followed by one row for the global best. `ask` selects the attractors from that row
    and then perturbs it, and `tell` restores it.
    """

    title = "Enhanced particle swarm optimization"
    source = "Elragal, Nearest Neighbour Classifier Accuracy Improvement Using Enhanced Particle Swarm Optimization"
    parameters = EpsoParameters

    def start(self, fitness: Float64Array) -> None:
        self.velocities = np.zeros_like(self.positions)
        self.best_positions = self.positions.copy()
        self.best_fitness = fitness
        self.global_best = self.positions[fitness.argmin()].copy()
        self.points = np.vstack((self.positions, self.global_best))
        self.point_fitness = np.append(fitness, fitness.min())
        self.positions = self.points[:-1]
        self.attractors = np.empty_like(self.points)
        self.random_buffer = RandomBuffer(self.rng, len(fitness), 4, self.space.dimensions)

    def ask(self, progress: float) -> Float32Array:
        settings = self.settings
        _select_attractors(self.attractors, self.points, self.point_fitness, self.best_positions, self.best_fitness)
        inertia = settings.inertia + progress * (settings.final_inertia - settings.inertia)
        perturbation_factor = 1 + settings.perturbation * self.rng.standard_normal()
        max_velocity = settings.velocity_limit * self.width
        coefficients = np.array(
            [inertia, settings.c1, settings.c2, settings.c3, settings.c4, perturbation_factor, max_velocity], np.float32
        )
        _move_points(
            self.points,
            self.velocities,
            self.best_positions,
            self.attractors,
            self.random_buffer.refill(),
            coefficients,
            self.lower,
            self.upper,
        )
        return self.points

    def tell(self, fitness: Float64Array) -> None:
        select_greedily(self.best_positions, self.best_fitness, self.positions, fitness)
        best_index = fitness.argmin()
        if fitness[best_index] < self.point_fitness[-1]:
            self.global_best[:] = self.points[best_index]
            self.point_fitness[-1] = fitness[best_index]
        self.points[-1] = self.global_best
        self.point_fitness[:-1] = fitness[:-1]

    @classmethod
    def estimate_peak_float_count(cls, settings: EpsoParameters, dimensions: int) -> int:
        return 8 * (settings.population + 1) * dimensions


@kernel
def _select_attractors(
    attractors: Float32Array,
    points: Float32Array,
    point_fitness: Float64Array,
    best_positions: Float32Array,
    best_fitness: Float64Array,
) -> None:
    """Fill `attractors`, for each point and dimension, with the coordinate of the personal best of lowest FDR.

    An entry is NaN if every personal best coincides with the point in that dimension. The inner loop runs over points,
    since there may be fewer dimensions than SIMD lanes.
    """
    point_count, dimensions = points.shape
    particle_count = best_positions.shape[0]
    fitness_differences = np.empty((particle_count, point_count), np.float32)
    for j in range(particle_count):
        for i in range(point_count):
            fitness_differences[j, i] = best_fitness[j] - point_fitness[i]

    origins = np.empty(point_count, np.float32)
    min_ratios = np.empty(point_count, np.float32)
    selected_coordinates = np.empty(point_count, np.float32)
    for k in range(dimensions):
        for i in range(point_count):
            origins[i] = points[i, k]
            min_ratios[i] = np.inf
            selected_coordinates[i] = np.nan
        for j in range(particle_count):
            coordinate = best_positions[j, k]
            for i in range(point_count):
                distance = abs(coordinate - origins[i])
                ratio = fitness_differences[j, i] / distance
                is_lower = (distance > 0) & (ratio < min_ratios[i])
                min_ratio = ratio if is_lower else min_ratios[i]
                selected_coordinate = coordinate if is_lower else selected_coordinates[i]
                min_ratios[i] = min_ratio
                selected_coordinates[i] = selected_coordinate
        for i in range(point_count):
            attractors[i, k] = selected_coordinates[i]


@kernel
def _move_points(
    points: Float32Array,
    velocities: Float32Array,
    best_positions: Float32Array,
    attractors: Float32Array,
    draws: UInt16Array,
    coefficients: Float32Array,
    lower: np.float32,
    upper: np.float32,
) -> None:
    """Perturb the global best in the last row of `points`, then update each particle's velocity and position."""
    inertia, c1, c2, c3, c4, perturbation_factor, max_velocity = coefficients
    particle_count, dimensions = velocities.shape
    global_row = particle_count
    for k in range(dimensions):
        # p_g = (1 + lambda U) p_g
        points[global_row, k] = clamp_value(perturbation_factor * points[global_row, k], lower, upper)
    for i in range(particle_count):
        for k in range(dimensions):
            # v = w v + c1 r1 (p_i - x) + c2 r2 (p_g - x) + c3 r3 (p_fdr_i - x) + c4 r4 (p_fdr_g - x)
            x = points[i, k]
            velocity = inertia * velocities[i, k]
            velocity += c1 * to_unit_interval(draws[i, 0, k]) * (best_positions[i, k] - x)
            velocity += c2 * to_unit_interval(draws[i, 1, k]) * (points[global_row, k] - x)
            velocity += c3 * to_unit_interval(draws[i, 2, k]) * _compute_displacement(attractors[i, k], x)
            velocity += c4 * to_unit_interval(draws[i, 3, k]) * _compute_displacement(attractors[global_row, k], x)
            velocities[i, k] = clamp_value(velocity, -max_velocity, max_velocity)
        for k in range(dimensions):
            points[i, k], velocities[i, k] = advance_particle(points[i, k], velocities[i, k], lower, upper)


@inlined
def _compute_displacement(attractor: np.float32, x: np.float32) -> np.float32:
    """Return `attractor - x`, or zero if `attractor` is NaN because none was selected."""
    return np.float32(0) if np.isnan(attractor) else attractor - x
