"""The grey wolf optimizer. Equation numbers are Bhandare and Kaur's."""

from typing import Literal

import numpy as np
from pydantic import Field

from swarmfit.compiled import Float32Array, Float64Array, kernel
from swarmfit.optimizers.base import MOST_MEMBERS, Optimizer, Parameters
from swarmfit.optimizers.operators import clamp_value, select_fittest
from swarmfit.optimizers.random_buffer import RandomBuffer, UInt16Array, to_signed_interval, to_unit_interval

LEADER_COUNT = 3
"""The number of leaders: alpha, beta and delta."""


class GwoParameters(Parameters):
    name: Literal["gwo"] = "gwo"
    population: int = Field(default=32, ge=LEADER_COUNT, le=MOST_MEMBERS)
    """The number of wolves."""
    a: float = Field(default=2.0, ge=0.01, le=4)
    """The initial scale of a wolf's offset from a leader. It decreases linearly to zero as the budget is spent."""


class GreyWolfOptimizer(Optimizer[GwoParameters]):
    """An optimizer that moves every wolf relative to three leaders.

    The leaders are copies of the best positions evaluated so far, not population members, so every wolf always moves.
    """

    title = "Grey wolf optimizer"
    source = "Mirjalili, Mirjalili and Lewis (2014), as given by Bhandare and Kaur"
    parameters = GwoParameters

    def start(self, fitness: Float64Array) -> None:
        self.leaders, self.leader_fitness = select_fittest(self.positions, fitness, LEADER_COUNT)
        self.random_buffer = RandomBuffer(self.rng, len(fitness), 2 * LEADER_COUNT, self.space.dimensions)

    def ask(self, progress: float) -> Float32Array:
        a = np.float32(self.settings.a * (1 - progress))
        _move_wolves(self.positions, self.leaders, self.random_buffer.refill(), a, self.lower, self.upper)
        return self.positions

    def tell(self, fitness: Float64Array) -> None:
        _update_leaders(self.leaders, self.leader_fitness, self.positions, fitness)


@kernel
def _move_wolves(
    wolves: Float32Array, leaders: Float32Array, draws: UInt16Array, a: np.float32, lower: np.float32, upper: np.float32
) -> None:
    """Move each wolf in place to the mean of three random positions, one around each leader."""
    for i in range(wolves.shape[0]):
        for k in range(wolves.shape[1]):
            total = np.float32(0)
            for rank in range(LEADER_COUNT):
                coefficient_a = a * to_signed_interval(draws[i, rank, k])  # Eq. 7
                coefficient_c = np.float32(2) * to_unit_interval(draws[i, LEADER_COUNT + rank, k])  # Eq. 8
                distance = abs(coefficient_c * leaders[rank, k] - wolves[i, k])  # Eq. 9 to 11
                total += leaders[rank, k] - coefficient_a * distance  # Eq. 12 to 14
            wolves[i, k] = clamp_value(total * np.float32(1 / LEADER_COUNT), lower, upper)  # Eq. 15


@kernel
def _update_leaders(
    leaders: Float32Array, leader_fitness: Float64Array, wolves: Float32Array, fitness: Float64Array
) -> None:
    """Insert each wolf that is fitter than a leader into the sorted `leaders`, shifting the lower ranks down."""
    for i in range(wolves.shape[0]):
        for rank in range(LEADER_COUNT - 1, -1, -1):
            if fitness[i] >= leader_fitness[rank]:
                break
            if rank > 0 and fitness[i] < leader_fitness[rank - 1]:
                replacement = leaders[rank - 1]
                leader_fitness[rank] = leader_fitness[rank - 1]
            else:
                replacement = wolves[i]
                leader_fitness[rank] = fitness[i]
            for k in range(wolves.shape[1]):
                leaders[rank, k] = replacement[k]
