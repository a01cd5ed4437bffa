"""Bound handling, selection and index sampling, shared by several optimizers."""

import numpy as np

from swarmfit.compiled import Float32Array, Float64Array, IndexArray, inlined, kernel

FLUSH_THRESHOLD = np.float32(1e-12)
"""The magnitude at or below which a value is flushed to zero."""

REFLECTION_FACTOR = np.float32(-0.5)
"""The factor applied to the velocity of a particle that crosses a bound."""


@inlined
def flush_to_zero(value: np.float32) -> np.float32:
    """Return `value`, or zero if it is small enough to decay into subnormal numbers, whose arithmetic is slow."""
    return value if abs(value) > FLUSH_THRESHOLD else np.float32(0)


@inlined
def clamp_value(value: np.float32, lower: np.float32, upper: np.float32) -> np.float32:
    """Return `value` flushed to zero if it is tiny, then clamped to [`lower`, `upper`]."""
    return min(max(flush_to_zero(value), lower), upper)


@inlined
def advance_particle(
    position: np.float32, velocity: np.float32, lower: np.float32, upper: np.float32
) -> tuple[np.float32, np.float32]:
    """Return a particle's next position and velocity in one dimension.

    The velocity is reflected at a bound, since inertia would otherwise hold the particle there.
    """
    unclamped_position = position + velocity
    is_out_of_bounds = (unclamped_position < lower) | (unclamped_position > upper)
    next_position = clamp_value(unclamped_position, lower, upper)
    next_velocity = REFLECTION_FACTOR * velocity if is_out_of_bounds else velocity
    return next_position, next_velocity


@kernel
def clamp_positions(positions: Float32Array, lower: np.float32, upper: np.float32) -> None:
    """Apply `clamp_value` to every coordinate of `positions`, in place."""
    for i in range(positions.shape[0]):
        for k in range(positions.shape[1]):
            positions[i, k] = clamp_value(positions[i, k], lower, upper)


@kernel
def select_greedily(
    incumbents: Float32Array, incumbent_fitness: Float64Array, candidates: Float32Array, candidate_fitness: Float64Array
) -> None:
    """Replace each incumbent and its fitness in place with the candidate in the same row, unless that is worse.

    Accepting ties lets a search drift across a plateau.
    """
    for i in range(incumbents.shape[0]):
        if candidate_fitness[i] <= incumbent_fitness[i]:
            incumbent_fitness[i] = candidate_fitness[i]
            for k in range(incumbents.shape[1]):
                incumbents[i, k] = candidates[i, k]


def select_fittest(positions: Float32Array, fitness: Float64Array, count: int) -> tuple[Float32Array, Float64Array]:
    """Return copies of the `count` fittest rows and of their fitness, fittest first. The earlier row wins a tie."""
    fittest_indices = fitness.argsort(kind="stable")[:count]
    return positions.take(fittest_indices, axis=0), fitness[fittest_indices]


@inlined
def sample_index_excluding(uniform: float, count: int, excluded_indices: IndexArray) -> int:
    """Map `uniform`, in [0, 1), to an index in `range(count)` that is not in `excluded_indices`."""
    rank = int(uniform * (count - len(excluded_indices)))
    index = rank
    # A fixed-point iteration: each pass either skips at least one more excluded index, or has converged.
    for _ in excluded_indices:
        skipped_count = 0
        for excluded_index in excluded_indices:
            if excluded_index <= index:
                skipped_count += 1
        index = rank + skipped_count
    return index
