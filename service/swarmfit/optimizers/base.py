"""The optimizer interface: the search space, the base class of parameters and the ask/tell protocol."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from swarmfit.compiled import Float32Array, Float64Array
from swarmfit.schema import Schema

MOST_MEMBERS = 2000
"""The maximum population size."""


@dataclass(frozen=True, eq=False)
class SearchSpace:
    """A box with the same bounds in every dimension."""

    dimensions: int
    lower: float
    upper: float
    initial_positions: Float32Array | None = None
    """Rows that replace the first members of the initial population."""
    subset_sizes: range | None = None
    """The allowed subset sizes if a position encodes a subset of the dimensions, and otherwise None."""
    hyperparameter_count: int = 0
    """The number of trailing dimensions that are continuous hyperparameters, and not part of the subset."""


class Parameters(Schema):
    """An optimizer's settings. Validation, the OpenAPI schema and `describe_optimizers` all derive from its fields."""

    name: str
    population: int


class Optimizer[P: Parameters](ABC):
    """A minimizer with an ask/tell interface on whole batches of candidates.

    The search loop evaluates `positions`, passes their fitness to `start`, then alternates `ask` and `tell`. The loop
    copies what it retains, so an optimizer may reuse its arrays. A `fitness` array is always finite, and the optimizer
    may keep or modify it.
    """

    title: ClassVar[str]
    source: ClassVar[str]
    parameters: type[P]
    subsets_only: ClassVar[bool] = False
    """Whether the optimizer supports only feature selection."""
    is_exhaustive: ClassVar[bool] = False
    """Whether the optimizer enumerates every subset, and so needs no budget and cannot tune hyperparameters."""

    def __init__(self, settings: P, space: SearchSpace, rng: np.random.Generator) -> None:
        self.settings = settings
        self.space = space
        self.rng = rng
        self.lower = np.float32(space.lower)
        self.upper = np.float32(space.upper)
        self.width = self.upper - self.lower
        self.positions = self.create_initial_batch()

    def create_initial_batch(self) -> Float32Array:
        """Return a uniform random population whose first rows are `space.initial_positions`, clamped to the bounds."""
        positions = self.sample_uniform(self.settings.population)
        if self.space.initial_positions is not None:
            initial_positions = self.space.initial_positions[: len(positions)]
            positions[: len(initial_positions)] = initial_positions.clip(self.lower, self.upper)
        return positions

    def sample_uniform(self, count: int) -> Float32Array:
        """Return `count` points drawn uniformly from the search space."""
        points = self.rng.random((count, self.space.dimensions), dtype=np.float32)
        points *= self.width
        points += self.lower
        return points

    def start(self, fitness: Float64Array) -> None:
        """Initialize the optimizer's state from the `fitness` of the initial `positions`."""

    @abstractmethod
    def ask(self, progress: float) -> Float32Array:
        """Return the next batch of candidates, within the bounds.

        `progress` is the fraction of the budget spent, which drives parameter schedules.
        """

    def tell(self, fitness: Float64Array) -> None:
        """Update the optimizer's state with the `fitness` of the batch that `ask` last returned."""

    def count_candidates(self) -> int | None:
        """Return the total number of candidates that the optimizer can generate, or None if it is unbounded."""
        return None

    @classmethod
    def estimate_batch_size(cls, settings: P) -> float:
        """Return the approximate number of candidates per iteration."""
        return settings.population

    @classmethod
    def estimate_peak_float_count(cls, settings: P, dimensions: int) -> int:
        """Return an upper bound on the float32 values allocated at once, temporaries included."""
        return 8 * settings.population * dimensions
