"""Exhaustive search over feature subsets."""

import math
from itertools import chain, combinations, islice
from typing import Literal

import numpy as np
from pydantic import Field

from swarmfit.compiled import Float32Array
from swarmfit.errors import InvalidInput
from swarmfit.optimizers.base import MOST_MEMBERS, Optimizer, Parameters

MAX_SUBSETS = 2**20
"""The maximum number of subsets in an exhaustive search."""

SUBSET_COUNT_CAP = 10**18
"""The value at which `count_subsets` saturates, so that it stays fast for many dimensions."""


def count_subsets(dimensions: int, sizes: range) -> int:
    """Return the number of subsets of `dimensions` items whose size is in `sizes`, up to `SUBSET_COUNT_CAP`."""
    subset_count = 0
    for size in sizes:
        subset_count += math.comb(dimensions, size)
        if subset_count >= SUBSET_COUNT_CAP:
            return SUBSET_COUNT_CAP
    return subset_count


class ExhaustiveParameters(Parameters):
    name: Literal["exhaustive"] = "exhaustive"
    population: int = Field(default=256, ge=1, le=MOST_MEMBERS)
    """The number of subsets evaluated per iteration."""


class ExhaustiveSearch(Optimizer[ExhaustiveParameters]):
    """An enumeration of every allowed subset in order of size, so that the smallest subset wins a tie."""

    title = "Exhaustive search"
    source = "Every subset in turn: the exact answer, for feature selection among few features"
    parameters = ExhaustiveParameters
    subsets_only = True
    is_exhaustive = True

    def create_initial_batch(self) -> Float32Array:
        dimensions = self.space.dimensions
        sizes = self.space.subset_sizes
        if sizes is None:
            raise InvalidInput("The exhaustive optimizer supports feature selection only. Choose another optimizer.")
        self.subset_count = count_subsets(dimensions, sizes)
        if not 0 < self.subset_count <= MAX_SUBSETS:
            raise InvalidInput(
                f"The number of subsets must be between 1 and {MAX_SUBSETS:,} for the exhaustive optimizer. "
                "Change min_features or max_features, or choose another optimizer."
            )
        self.subsets = chain.from_iterable(combinations(range(dimensions), size) for size in sizes)
        return self.ask(0)

    def count_candidates(self) -> int:
        return self.subset_count

    def ask(self, progress: float) -> Float32Array:
        subsets = list(islice(self.subsets, self.settings.population))
        sizes = [len(subset) for subset in subsets]
        row_indices = np.arange(len(subsets)).repeat(sizes)
        column_indices = np.fromiter(chain.from_iterable(subsets), np.intp)
        positions = np.full((len(subsets), self.space.dimensions), self.lower)
        positions[row_indices, column_indices] = self.upper
        return positions
