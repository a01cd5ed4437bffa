"""The competitive swarm optimizer, designed for high-dimensional problems."""

from typing import Literal

import numpy as np
from pydantic import Field

from swarmfit.compiled import Float32Array, Float64Array, IndexArray, kernel
from swarmfit.optimizers.base import MOST_MEMBERS, Optimizer, Parameters
from swarmfit.optimizers.operators import clamp_value, flush_to_zero
from swarmfit.optimizers.random_buffer import RandomBuffer, UInt16Array, to_unit_interval


class CsoParameters(Parameters):
    name: Literal["cso"] = "cso"
    population: int = Field(default=64, ge=4, le=MOST_MEMBERS)
    """The number of particles. An iteration evaluates the half that lose their pairwise competitions."""
    phi: float = Field(default=0.1, ge=0, le=1)
    """The social factor: acceleration towards the swarm's mean position."""


class CompetitiveSwarm(Optimizer[CsoParameters]):
    """A swarm whose particles compete in random pairs. Only the loser of each pair moves."""

    title = "Competitive swarm optimizer"
    source = "Cheng and Jin (2015)"
    parameters = CsoParameters

    def start(self, fitness: Float64Array) -> None:
        self.fitness = fitness
        self.velocities = np.zeros_like(self.positions)
        self.random_buffer = RandomBuffer(self.rng, len(fitness) // 2, 3, self.space.dimensions)

    def ask(self, progress: float) -> Float32Array:
        pair_count = len(self.fitness) // 2
        permutation = self.rng.permutation(len(self.fitness))
        first_indices = permutation[:pair_count]
        second_indices = permutation[-pair_count:]
        first_wins = self.fitness[first_indices] <= self.fitness[second_indices]
        winner_indices = np.where(first_wins, first_indices, second_indices)
        self.loser_indices = np.where(first_wins, second_indices, first_indices)
        mean_position = self.positions.mean(axis=0)
        _move_losers(
            self.positions,
            self.velocities,
            winner_indices,
            self.loser_indices,
            mean_position,
            self.random_buffer.refill(),
            np.float32(self.settings.phi),
            self.lower,
            self.upper,
        )
        return self.positions.take(self.loser_indices, axis=0)

    def tell(self, fitness: Float64Array) -> None:
        self.fitness[self.loser_indices] = fitness


@kernel
def _move_losers(
    positions: Float32Array,
    velocities: Float32Array,
    winner_indices: IndexArray,
    loser_indices: IndexArray,
    mean_position: Float32Array,
    draws: UInt16Array,
    phi: np.float32,
    lower: np.float32,
    upper: np.float32,
) -> None:
    """Apply v = r1 v + r2 (x_winner - x) + phi r3 (x_mean - x), then x = x + v, to each loser in place."""
    for pair in range(len(loser_indices)):
        winner = positions[winner_indices[pair]]
        x = positions[loser_indices[pair]]
        v = velocities[loser_indices[pair]]
        for k in range(len(x)):
            velocity = to_unit_interval(draws[pair, 0, k]) * v[k]
            velocity += to_unit_interval(draws[pair, 1, k]) * (winner[k] - x[k])
            velocity += phi * to_unit_interval(draws[pair, 2, k]) * (mean_position[k] - x[k])
            v[k] = flush_to_zero(velocity)
            x[k] = clamp_value(x[k] + v[k], lower, upper)
