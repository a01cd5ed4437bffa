"""Binary particle swarm optimization.

A transfer function maps a velocity to the probability that a bit is set (S-shaped) or that it flips (V-shaped).
"""

from collections.abc import Callable
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.special import erf, expit

from swarmfit.compiled import BoolArray, Float32Array, Float64Array
from swarmfit.errors import InvalidInput
from swarmfit.optimizers.base import MOST_MEMBERS, Optimizer, Parameters
from swarmfit.optimizers.operators import select_greedily

TRANSFER_FUNCTIONS: dict[str, Callable[[Float32Array], Float32Array]] = {
    "s1": lambda v: expit(2 * v),
    "s2": expit,
    "s3": lambda v: expit(v / 2),
    "s4": lambda v: expit(v / 3),
    "v1": lambda v: np.abs(erf(np.pi**0.5 / 2 * v)),
    "v2": lambda v: np.abs(np.tanh(v)),
    "v3": lambda v: np.abs(v / np.sqrt(1 + v * v)),
    "v4": lambda v: np.abs(2 / np.pi * np.arctan(np.pi / 2 * v)),
}
HYPERPARAMETER_STEP_FRACTION = 0.1
"""The step of a continuous hyperparameter per unit of velocity, as a fraction of the search range."""


class BpsoParameters(Parameters):
    name: Literal["bpso"] = "bpso"
    population: int = Field(default=32, ge=2, le=MOST_MEMBERS)
    """The number of particles."""
    transfer: Literal["s1", "s2", "s3", "s4", "v1", "v2", "v3", "v4"] = "v4"
    """The transfer function, which maps a velocity to a probability. `s2` is Kennedy and Eberhart's sigmoid."""
    inertia: float = Field(default=0.9, ge=0, le=1.5)
    """The inertia weight: the fraction of its velocity that a particle retains."""
    c1: float = Field(default=2, ge=0, le=4)
    """The cognitive coefficient: acceleration towards the particle's personal best subset."""
    c2: float = Field(default=2, ge=0, le=4)
    """The social coefficient: acceleration towards the global best subset."""
    velocity_limit: float = Field(default=6, ge=0.1, le=20)
    """The maximum absolute velocity in any dimension."""


class BinaryParticleSwarm(Optimizer[BpsoParameters]):
    """A particle swarm over subsets. A set bit is stored as the upper bound, and a clear bit as the lower bound."""

    title = "Binary PSO"
    source = "Kennedy and Eberhart (1997), with the transfer functions of Mirjalili and Lewis (2013)"
    parameters = BpsoParameters
    subsets_only = True

    def create_initial_batch(self) -> Float32Array:
        if self.space.subset_sizes is None:
            raise InvalidInput("Binary PSO supports feature selection only. Choose another optimizer.")
        self.subset_sizes = self.space.subset_sizes
        self.bit_slice = slice(self.space.dimensions - self.space.hyperparameter_count)
        positions = super().create_initial_batch()
        midpoint = self.lower + self.width / 2
        self._write_subsets(positions, positions[:, self.bit_slice] > midpoint)
        return positions

    def start(self, fitness: Float64Array) -> None:
        self.velocities = np.zeros_like(self.positions)
        self.best_positions = self.positions.copy()
        self.best_fitness = fitness

    def ask(self, progress: float) -> Float32Array:
        settings = self.settings
        r1, r2, thresholds = self.rng.random((3, *self.positions.shape), np.float32)
        global_best = self.best_positions[self.best_fitness.argmin()]
        self.velocities *= settings.inertia
        self.velocities += settings.c1 / self.width * r1 * (self.best_positions - self.positions)
        self.velocities += settings.c2 / self.width * r2 * (global_best - self.positions)
        self.velocities.clip(-settings.velocity_limit, settings.velocity_limit, out=self.velocities)

        masks = self._sample_masks(thresholds)
        # Every dimension takes a continuous step, and the masks then overwrite all but the hyperparameters.
        step_scale = np.float32(HYPERPARAMETER_STEP_FRACTION) * self.width
        self.positions = (self.positions + step_scale * self.velocities).clip(self.lower, self.upper)
        self._write_subsets(self.positions, masks)
        return self.positions

    def tell(self, fitness: Float64Array) -> None:
        select_greedily(self.best_positions, self.best_fitness, self.positions, fitness)

    def _sample_masks(self, thresholds: Float32Array) -> BoolArray:
        """Return the next subsets: a bit is set or flipped where its probability exceeds its uniform threshold."""
        probabilities = TRANSFER_FUNCTIONS[self.settings.transfer](self.velocities)
        is_triggered = thresholds[:, self.bit_slice] < probabilities[:, self.bit_slice]
        if self.settings.transfer.startswith("s"):
            return is_triggered
        is_set: BoolArray = self.positions[:, self.bit_slice] == self.upper
        return is_set ^ is_triggered

    def _write_subsets(self, positions: Float32Array, masks: BoolArray) -> None:
        """Repair `masks` in place to allowed subset sizes, and store them in the bit dimensions of `positions`.

        Random bits are set or cleared here, so that a particle's position is exactly the subset that is evaluated.
        """
        sizes = masks.sum(axis=1)
        allowed_sizes = sizes.clip(self.subset_sizes[0], self.subset_sizes[-1])
        for row in np.flatnonzero(allowed_sizes != sizes):
            excess = sizes[row] - allowed_sizes[row]
            flippable_indices = np.flatnonzero(masks[row] if excess > 0 else ~masks[row])
            flipped_indices = self.rng.permutation(flippable_indices)[: abs(excess)]
            masks[row, flipped_indices] ^= True
        positions[:, self.bit_slice] = np.where(masks, self.upper, self.lower)

    @classmethod
    def estimate_peak_float_count(cls, settings: BpsoParameters, dimensions: int) -> int:
        return 14 * settings.population * dimensions
