"""Time per evaluation of each objective on one core, and its multiply-add rate as a fraction of that core's peak.

python -m benchmarks.objectives
"""

from collections import defaultdict
from functools import partial

import numpy as np
from numba import njit

from benchmarks.helpers import generate_table, measure_min_seconds, print_table_header, print_table_row
from swarmfit.compiled.simd_float32 import LANE_COUNT, allocate_aligned, store
from swarmfit.compiled.simd_math import TILE_SIZE, compute_dot_tile, get_tile_offsets
from swarmfit.learning.data.samples import Samples
from swarmfit.learning.families.neighbours.tuning import K_GRID
from swarmfit.learning.families.neighbours.validation import NeighbourValidator
from swarmfit.learning.families.network.architecture import Architecture
from swarmfit.learning.families.network.objective import NetworkObjective
from swarmfit.learning.fit_context import FitContext
from swarmfit.learning.targets.classification import ClassificationTarget

POPULATION_SIZE = 64
SHAPES = [(200, 12), (4000, 4), (2000, 60), (80, 3000)]
PEAK_VECTOR_COUNT = 192  # few enough that all operands fit in the L1 cache
PEAK_REPEATS = 200_000


@njit
def repeat_dot_tile(scalars, vectors, repeats):
    for _ in range(repeats):
        offsets = get_tile_offsets(0, len(vectors), TILE_SIZE)
        a, b, c, d, e, f = compute_dot_tile(scalars, offsets, 1, vectors, 0, len(vectors))
        store(vectors, (0, 0), a + b + c + d + e + f)  # prevents dead-code elimination


def measure_peak_rate():
    """Return the core's multiply-adds per second with all operands in the L1 cache."""
    scalars = allocate_aligned((TILE_SIZE * PEAK_VECTOR_COUNT,))
    vectors = allocate_aligned((PEAK_VECTOR_COUNT, LANE_COUNT))
    seconds = measure_min_seconds(partial(repeat_dot_tile, scalars, vectors, PEAK_REPEATS))
    return TILE_SIZE * vectors.size * PEAK_REPEATS / seconds


def iter_objectives(inputs, labels):
    """Yield each objective's name, a function that scores a population, and the multiply-adds per candidate.

    The multiply-add count is that of a brute-force implementation, which prunes no pair of rows.
    """
    rng = np.random.default_rng(0)
    row_count, column_count = inputs.shape
    feature_weights = rng.random((POPULATION_SIZE, column_count), np.float32) * np.float32(10 / column_count)
    all_pair_count = row_count * (row_count - 1) / 2
    groups_of_five = np.arange(row_count) // 5
    between_group_pair_count = all_pair_count - 2 * row_count

    def create_validator(distance="euclidean", groups=None, voter_count=None, balanced=False):
        samples = Samples((), ClassificationTarget(classes=(0, 1)), inputs, labels, groups)
        return NeighbourValidator(inputs, samples, balanced, distance, FitContext(), voter_count)

    for name, k_values, validator, pair_count in [
        ("1-NN", [1], create_validator(), all_pair_count),
        ("1-NN, Manhattan", [1], create_validator("manhattan"), all_pair_count),
        ("1-NN, holdout", [1], create_validator(voter_count=row_count // 2), row_count**2 / 4),
        ("5-NN", [5], create_validator(), all_pair_count),
        ("4-NN", [4], create_validator(), all_pair_count),
        ("5-NN, balanced", [5], create_validator(balanced=True), all_pair_count),
        ("soft", None, create_validator(), all_pair_count),
        ("soft, Manhattan", None, create_validator("manhattan"), all_pair_count),
        ("soft, groups of 5", None, create_validator(groups=groups_of_five), between_group_pair_count),
        ("k: auto", K_GRID, create_validator(), all_pair_count),
    ]:
        yield name, partial(validator.score_candidates, feature_weights, k_values), pair_count * column_count

    for name, hidden_layers, activation, loss in [
        ("network 12, sigmoid, mse", (12,), "sigmoid", "mse"),
        ("network 32, relu, cross-entropy", (32,), "relu", "cross_entropy"),
        ("network 48-48-48, tanh", (48, 48, 48), "tanh", "cross_entropy"),
    ]:
        architecture = Architecture((column_count, *hidden_layers, 2), activation, loss)
        population = rng.uniform(-1, 1, (POPULATION_SIZE, architecture.parameter_count)).astype(np.float32)
        objective = NetworkObjective(architecture, inputs, labels, np.ones(row_count))
        yield name, partial(objective, population, 0, FitContext()), row_count * architecture.connection_count


def main():
    peak_rate = measure_peak_rate()
    cells_by_objective = defaultdict(list)
    for shape in SHAPES:
        table = generate_table(*shape)
        labels = table.pop("class").to_numpy()
        inputs = np.ascontiguousarray(table, np.float32)
        for name, score_population, multiply_add_count in iter_objectives(inputs, labels):
            seconds = measure_min_seconds(score_population, repeats=5) / POPULATION_SIZE
            peak_fraction = multiply_add_count / seconds / peak_rate
            cells_by_objective[name].append(f"{seconds * 1e6:,.1f} µs, {peak_fraction:.0%}")

    print(f"Peak: {peak_rate / 1e9:.0f} G multiply-adds per second")
    print_table_header("objective", *(f"{row_count:,} × {column_count:,}" for row_count, column_count in SHAPES))
    for name, cells in cells_by_objective.items():
        print_table_row(name, *cells)


if __name__ == "__main__":
    main()
