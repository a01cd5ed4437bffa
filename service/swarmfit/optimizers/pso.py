"""Particle swarm optimization with an inertia weight."""

from typing import Literal

import numpy as np
from pydantic import Field

from swarmfit.compiled import Float32Array, Float64Array, kernel
from swarmfit.optimizers.base import MOST_MEMBERS, Optimizer, Parameters
from swarmfit.optimizers.operators import advance_particle, clamp_value, select_greedily
from swarmfit.optimizers.random_buffer import RandomBuffer, UInt16Array, to_unit_interval


class PsoParameters(Parameters):
    name: Literal["pso"] = "pso"
    population: int = Field(default=32, ge=2, le=MOST_MEMBERS)
    """The number of particles."""
    inertia: float = Field(default=0.7298, ge=0, le=1.5)
    """The inertia weight: the fraction of its velocity that a particle retains."""
    c1: float = Field(default=1.49618, ge=0, le=4)
    """The cognitive coefficient: acceleration towards the particle's personal best position."""
    c2: float = Field(default=1.49618, ge=0, le=4)
    """The social coefficient: acceleration towards the global best position."""
    velocity_limit: float = Field(default=0.5, ge=0.001, le=1)
    """The maximum step in any dimension, as a fraction of the search range."""


class ParticleSwarm(Optimizer[PsoParameters]):
    """A particle swarm with a fully connected (global best) topology."""

    title = "Particle swarm optimization"
    source = "Kennedy and Eberhart (1995), with the inertia weight of Shi and Eberhart (1998)"
    parameters = PsoParameters

    def start(self, fitness: Float64Array) -> None:
        self.velocities = np.zeros_like(self.positions)
        self.best_positions = self.positions.copy()
        self.best_fitness = fitness
        self.random_buffer = RandomBuffer(self.rng, 2, *self.positions.shape)
        settings = self.settings
        max_velocity = settings.velocity_limit * self.width
        self.coefficients = np.array([settings.inertia, settings.c1, settings.c2, max_velocity], np.float32)

    def ask(self, progress: float) -> Float32Array:
        global_best = self.best_positions[self.best_fitness.argmin()]
        _move_particles(
            self.positions,
            self.velocities,
            self.best_positions,
            global_best,
            self.random_buffer.refill(),
            self.coefficients,
            self.lower,
            self.upper,
        )
        return self.positions

    def tell(self, fitness: Float64Array) -> None:
        select_greedily(self.best_positions, self.best_fitness, self.positions, fitness)


@kernel
def _move_particles(
    positions: Float32Array,
    velocities: Float32Array,
    best_positions: Float32Array,
    global_best: Float32Array,
    draws: UInt16Array,
    coefficients: Float32Array,
    lower: np.float32,
    upper: np.float32,
) -> None:
    """Apply v = w v + c1 r1 (p - x) + c2 r2 (g - x), then x = x + v, to each particle in place."""
    inertia = coefficients[0]
    c1 = coefficients[1]
    c2 = coefficients[2]
    max_velocity = coefficients[3]
    for i in range(positions.shape[0]):
        for k in range(positions.shape[1]):
            x = positions[i, k]
            cognitive = c1 * to_unit_interval(draws[0, i, k]) * (best_positions[i, k] - x)
            social = c2 * to_unit_interval(draws[1, i, k]) * (global_best[k] - x)
            velocity = clamp_value(inertia * velocities[i, k] + cognitive + social, -max_velocity, max_velocity)
            positions[i, k], velocities[i, k] = advance_particle(x, velocity, lower, upper)
