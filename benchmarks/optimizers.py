"""Overhead of each optimizer, search loop included, with default parameters and without compilation time.

python -m benchmarks.optimizers [NAME ...]

The objective returns precomputed random scores, so its cost is negligible. The scores decrease with each iteration,
so that every optimizer keeps replacing the members of its population.
"""

import sys

import numpy as np
from pydantic import TypeAdapter
from threadpoolctl import threadpool_limits

from benchmarks.helpers import print_table_row
from swarmfit.optimizers.base import SearchSpace
from swarmfit.optimizers.budget import Budget
from swarmfit.optimizers.loop import run_search
from swarmfit.optimizers.registry import OptimizerSettings, describe_optimizers

ITERATIONS_BY_DIMENSIONS = {75: 1000, 2_000: 100, 20_000: 20}
REPEATS = 3
MAX_BATCH_SIZE = 1000


def measure_overhead(optimizer_name, dimensions):
    """Return the microseconds per generation and per candidate in the fastest of `REPEATS` searches.

    Timing starts at the second history entry, which excludes initialization.
    """
    settings = TypeAdapter(OptimizerSettings).validate_python(optimizer_name)
    iteration_count = ITERATIONS_BY_DIMENSIONS[dimensions]
    downward_trend = 0.1 * np.arange(iteration_count)[:, None]
    scores = np.random.default_rng(0).random((iteration_count, MAX_BATCH_SIZE)) - downward_trend
    subset_size = 3 if dimensions < 100 else 1  # for `exhaustive`

    def time_search():
        score_rows = iter(scores)

        def objective(candidates):
            return next(score_rows)[: len(candidates)]

        space = SearchSpace(dimensions, -1, 1, subset_sizes=range(subset_size, subset_size + 1))
        budget = Budget(iterations=iteration_count)
        history = run_search(objective, space, settings, budget, np.random.default_rng(0)).history
        microseconds = 1e6 * (history.seconds[-1] - history.seconds[1])
        generation_count = history.iterations[-1] - history.iterations[1]
        candidate_count = history.evaluations[-1] - history.evaluations[1]
        return microseconds / generation_count, microseconds / candidate_count

    return min(time_search() for _ in range(REPEATS))


def main(optimizer_names):
    print("µs per generation (µs per candidate), by dimensions\n")
    print_table_row("optimizer", *(f"{dimensions:,}" for dimensions in ITERATIONS_BY_DIMENSIONS))
    print("|---|" + "---:|" * len(ITERATIONS_BY_DIMENSIONS))
    for name in optimizer_names or [info.name for info in describe_optimizers()]:
        overheads = [measure_overhead(name, dimensions) for dimensions in ITERATIONS_BY_DIMENSIONS]
        cells = [f"{per_generation:,.0f} ({per_candidate:,.2f})" for per_generation, per_candidate in overheads]
        print_table_row(f"`{name}`", *cells)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1:])
