"""The contract that every registered optimizer must satisfy, plug-ins included."""

import tracemalloc

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from swarmfit.optimizers.base import SearchSpace
from swarmfit.optimizers.registry import OPTIMIZERS, describe_optimizers, estimate_search_bytes
from tests.optimizers.helpers import (
    CONTINUOUS_OPTIMIZERS,
    DEFAULT_SPACE,
    RecordingObjective,
    evaluate_constant,
    evaluate_rastrigin,
    evaluate_ridge,
    evaluate_sphere,
    parse_settings,
    run_optimizer,
)

CONTINUOUS_OPTIMIZER_INFOS = [info for info in describe_optimizers() if info.name in CONTINUOUS_OPTIMIZERS]

parametrize_continuous_optimizers = pytest.mark.parametrize("name", CONTINUOUS_OPTIMIZERS)


def assert_within_bounds(candidates, space):
    assert ((space.lower <= candidates) & (candidates <= space.upper)).all()


@pytest.mark.parametrize("function", [evaluate_sphere, evaluate_rastrigin, evaluate_ridge])
@pytest.mark.parametrize("name", [name for name in CONTINUOUS_OPTIMIZERS if name != "random"])
def test_outperforms_random_search_on_shifted_functions(name, function):
    space = SearchSpace(10, -20, 20)

    def compute_median_fitness(optimizer):
        results = [run_optimizer(function, optimizer, space, seed, evaluations=6000) for seed in range(7)]
        return np.median([result.fitness for result in results])

    assert compute_median_fitness(name) < compute_median_fitness("random")


@parametrize_continuous_optimizers
def test_result_and_history_match_evaluated_candidates(name):
    objective = RecordingObjective(evaluate_rastrigin)
    result = run_optimizer(objective, name, iterations=30)
    assert result.fitness == objective.fitness.min()
    assert (result.best == objective.candidates[objective.fitness.argmin()]).all()
    batch_minima = [fitness.min() for fitness in objective.batch_fitness]
    batch_sizes = [len(batch) for batch in objective.batches]
    assert result.history.best_fitness == np.minimum.accumulate(batch_minima).tolist()
    assert result.history.evaluations == np.cumsum(batch_sizes).tolist()


@parametrize_continuous_optimizers
def test_objective_may_reuse_its_output_array(name):
    buffer = np.empty(1000)

    def evaluate_into_buffer(batch):
        buffer[: len(batch)] = evaluate_sphere(batch)
        return buffer[: len(batch)]

    result = run_optimizer(evaluate_into_buffer, name, iterations=10)
    expected = run_optimizer(evaluate_sphere, name, iterations=10)
    assert result.fitness == expected.fitness


@parametrize_continuous_optimizers
@pytest.mark.parametrize("evaluations", [1, 7, 1003])
def test_evaluations_budget_is_met_exactly(name, evaluations):
    objective = RecordingObjective()
    result = run_optimizer(objective, name, evaluations=evaluations)
    assert len(objective.candidates) == result.evaluations == evaluations
    assert result.stopped_by == "evaluations"


@parametrize_continuous_optimizers
@pytest.mark.parametrize(
    "space", [SearchSpace(1, 0, 1), SearchSpace(3, -1, 1), SearchSpace(120, -20, 20)], ids=["1", "3", "120"]
)
@pytest.mark.parametrize(
    "function",
    [evaluate_constant, lambda batch: -batch.sum(axis=1, dtype=float)],
    ids=["constant", "optimum_at_corner"],
)
def test_candidates_stay_within_bounds(name, space, function):
    objective = RecordingObjective(function)
    run_optimizer(objective, {"name": name, "population": 5}, space, iterations=300)
    assert_within_bounds(objective.candidates, space)


@parametrize_continuous_optimizers
def test_coordinates_never_decay_into_subnormal_numbers(name):
    objective = RecordingObjective(lambda batch: np.abs(batch).sum(axis=1, dtype=float))
    run_optimizer(objective, {"name": name, "population": 8}, SearchSpace(2, -1, 1), iterations=1000)
    squares = objective.candidates[objective.candidates != 0] ** 2
    assert squares.min() >= np.finfo(np.float32).tiny


@pytest.mark.parametrize("info", CONTINUOUS_OPTIMIZER_INFOS, ids=lambda info: info.name)
def test_boundary_parameter_values_keep_candidates_within_bounds(info):
    for parameter in info.parameters:
        boundary_values = {parameter.minimum, parameter.maximum} - {None}
        for value in parameter.enum or boundary_values:
            objective = RecordingObjective()
            run_optimizer(objective, {"name": info.name, parameter.name: value}, iterations=6)
            assert_within_bounds(objective.candidates, DEFAULT_SPACE)


@parametrize_continuous_optimizers
@pytest.mark.parametrize("nonfinite_value", [np.nan, np.inf])
def test_nonfinite_fitness_ranks_last_and_does_not_propagate(name, nonfinite_value):
    def evaluate_with_nonfinite_values(batch):
        is_first_batch = not objective.batch_fitness
        is_nonfinite = (batch[:, 0] > 0) | is_first_batch
        return np.where(is_nonfinite, nonfinite_value, evaluate_sphere(batch))

    objective = RecordingObjective(evaluate_with_nonfinite_values)
    result = run_optimizer(objective, name, iterations=40)
    assert result.fitness == np.nanmin(objective.fitness) == evaluate_sphere(result.best[None])[0]
    assert_within_bounds(objective.candidates, DEFAULT_SPACE)


@parametrize_continuous_optimizers
def test_candidates_depend_on_seed_and_not_on_thread_count(name):
    def collect_candidates(seed, thread_count):
        objective = RecordingObjective()
        with threadpool_limits(thread_count):
            run_optimizer(objective, name, SearchSpace(100, -20, 20), seed, iterations=6)
        return objective.candidates

    baseline = collect_candidates(seed=0, thread_count=1)
    assert (baseline == collect_candidates(seed=0, thread_count=2)).all()
    assert (baseline[-1] != collect_candidates(seed=1, thread_count=1)[-1]).any()


@parametrize_continuous_optimizers
@pytest.mark.parametrize("row_count", [2, 100])
def test_initial_positions_replace_first_members_and_are_not_modified(name, row_count):
    original_positions = np.random.default_rng(0).uniform(-1, 2, (row_count, 4)).astype(np.float32)
    space = SearchSpace(4, 0, 1, initial_positions=original_positions.copy())
    objective = RecordingObjective()
    run_optimizer(objective, {"name": name, "population": 8}, space, iterations=3)
    assert objective.batches[0].shape == (8, 4)
    assert (objective.batches[0][:row_count] == original_positions[:8].clip(0, 1)).all()
    assert (space.initial_positions == original_positions).all()


@pytest.mark.parametrize(
    ("optimizer", "dimensions"),
    [(name, 20_000) for name in OPTIMIZERS]
    + [
        ({"name": "ga", "mutation_rate": 1, "elites": 40}, 20_000),
        ({"name": "abc", "limit": 1}, 20_000),
        ({"name": "cmaes", "diagonal_above": 500}, 500),
        ({"name": "firefly", "population": 200}, 1),
        ({"name": "epso", "population": 500}, 1),
    ],
    ids=str,
)
def test_memory_estimate_is_an_upper_bound(optimizer, dimensions):
    # A warm-up run keeps compilation out of the measurement.
    run_optimizer(evaluate_sphere, optimizer, SearchSpace(2, 0, 1, subset_sizes=range(1, 3)), iterations=3)
    space = SearchSpace(dimensions, 0, 1, subset_sizes=range(1, 2))
    tracemalloc.start()
    try:
        run_optimizer(lambda batch: batch[:, :50].sum(axis=1, dtype=float), optimizer, space, iterations=12)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes <= estimate_search_bytes(parse_settings(optimizer), dimensions)


@pytest.mark.parametrize("name", [name for name in OPTIMIZERS if name not in CONTINUOUS_OPTIMIZERS])
def test_subset_optimizer_proposes_only_allowed_sizes_and_finds_optimum(name):
    expected_mask = np.isin(np.arange(10), [1, 4, 9])
    objective = RecordingObjective(lambda batch: (batch != expected_mask).sum(axis=1, dtype=float))
    result = run_optimizer(objective, name, SearchSpace(10, 0, 1, subset_sizes=range(2, 5)), evaluations=1500)
    assert set(np.unique(objective.candidates)) == {0, 1}
    assert set(objective.candidates.sum(axis=1)) == {2, 3, 4}
    assert (result.best == expected_mask).all()
