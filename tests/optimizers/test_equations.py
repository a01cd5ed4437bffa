"""Comparison of every continuous optimizer, and of the random number generator, with a reference implementation."""

import copy

import numpy as np
import pytest

from swarmfit.optimizers.base import SearchSpace
from swarmfit.optimizers.random_buffer import (
    LEVEL_COUNT,
    STREAM_COUNT,
    RandomBuffer,
    to_signed_interval,
    to_unit_interval,
)
from swarmfit.optimizers.registry import OPTIMIZERS
from tests.optimizers import equations
from tests.optimizers.equations import LOWER_BOUND, UPPER_BOUND, StepInputs
from tests.optimizers.helpers import CONTINUOUS_OPTIMIZERS, parse_settings

ITERATION_COUNT = 8
POPULATION = 9

DEFAULT_SETTINGS = [{"name": name} for name in CONTINUOUS_OPTIMIZERS]

# An optimizer's constants are distinct and none is 1, so that a swapped or omitted constant changes the result.
CUSTOM_SETTINGS = [
    {"name": "pso", "inertia": 0.3, "c1": 0.8, "c2": 1.7, "velocity_limit": 0.4},
    {"name": "epso", "c1": 0.5, "c2": 0.7, "c3": 1.1, "c4": 1.3, "perturbation": 0.05},
    {"name": "gwo", "a": 1.5},
    {"name": "firefly", "alpha": 3, "alpha_decay": 0.7, "beta0": 1.5, "gamma": 4},
    {"name": "lshade", "final_population": 4, "memory": 2, "best_share": 0.4, "archive_rate": 0.5},
    {"name": "cmaes", "diagonal_above": 0},
    {"name": "abc", "limit": 2},
    {"name": "woa", "spiral": 0.6},
]


def evaluate_quadratic(batch):
    optimum = np.linspace(-1, 2, batch.shape[1])
    return ((batch - optimum) ** 2).sum(axis=1) - 20


@pytest.mark.parametrize("dimensions", [3, 37])
@pytest.mark.parametrize("raw_settings", DEFAULT_SETTINGS + CUSTOM_SETTINGS, ids=lambda settings: settings["name"])
def test_batches_match_reference_implementation_for_same_random_numbers(raw_settings, dimensions):
    settings = parse_settings(raw_settings | {"population": POPULATION})
    rng = np.random.default_rng(1)
    # Every member has the same first coordinate, so that some distances are zero.
    initial_positions = np.full((POPULATION, dimensions), 0.5, np.float32)
    initial_positions[:, 1:] = rng.uniform(LOWER_BOUND, UPPER_BOUND, (POPULATION, dimensions - 1))
    space = SearchSpace(dimensions, LOWER_BOUND, UPPER_BOUND, initial_positions)
    optimizer = OPTIMIZERS[settings.name](settings, space, rng)
    optimizer.start(evaluate_quadratic(initial_positions))

    step = StepInputs()
    simulate_optimizer = getattr(equations, f"simulate_{settings.name}")
    oracle = simulate_optimizer(settings, step, initial_positions.astype(float), evaluate_quadratic(initial_positions))
    previous_batch_and_fitness = None

    for iteration in range(1, ITERATION_COUNT):
        step.progress = iteration / ITERATION_COUNT
        step.rng = copy.deepcopy(rng)
        batch = optimizer.ask(step.progress)
        if hasattr(optimizer, "random_buffer"):
            step.draws = (optimizer.random_buffer.draws + 0.5) / LEVEL_COUNT
        expected_batch = oracle.send(previous_batch_and_fitness)
        np.testing.assert_allclose(batch, expected_batch, atol=1e-4, err_msg=f"iteration {iteration}")
        previous_batch_and_fitness = batch.astype(float), evaluate_quadratic(batch)
        optimizer.tell(evaluate_quadratic(batch))


def test_random_buffer_streams_match_numpy_sfc64():
    random_buffer = RandomBuffer(np.random.default_rng(0), 5, STREAM_COUNT, 4)
    initial_state = random_buffer.state.copy()
    first_draws = random_buffer.refill().copy()
    second_draws = random_buffer.refill()
    words = np.concatenate([first_draws, second_draws]).view(np.uint64)
    for stream in range(STREAM_COUNT):
        reference = np.random.SFC64()
        reference.state = reference.state | {"state": {"state": initial_state[:, stream]}}
        assert (words[:, stream, 0] == reference.random_raw(10)).all()


def test_draws_map_to_symmetric_open_intervals():
    min_draw = np.uint16(0)
    max_draw = np.uint16(LEVEL_COUNT - 1)
    assert 0 < to_unit_interval.py_func(min_draw) == 1 - to_unit_interval.py_func(max_draw) < 1e-4
    assert 0.9999 < to_signed_interval.py_func(max_draw) == -to_signed_interval.py_func(min_draw) < 1
