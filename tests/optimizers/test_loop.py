import itertools

import numpy as np
import pytest

from swarmfit.errors import InvalidInput
from swarmfit.optimizers import loop
from swarmfit.optimizers.history import MAX_HISTORY_POINTS
from swarmfit.optimizers.loop import Cancelled
from swarmfit.optimizers.random import RandomSearch
from tests.optimizers.helpers import RecordingObjective, evaluate_constant, evaluate_sphere, run_optimizer

RANDOM_BATCHES_OF_TEN = {"name": "random", "population": 10}


@pytest.fixture
def fake_clock(monkeypatch):
    """A clock that advances by one second per reading, so that every batch takes one second."""
    monkeypatch.setattr(loop, "read_clock", itertools.count(100).__next__)


@pytest.fixture
def schedule_progress(monkeypatch):
    """The `progress` argument of each call to `RandomSearch.ask`."""
    progress_values = []
    original_ask = RandomSearch.ask

    def record_ask(self, progress):
        progress_values.append(progress)
        return original_ask(self, progress)

    monkeypatch.setattr(RandomSearch, "ask", record_ask)
    return progress_values


def make_scripted_objective(*fitness_values):
    """Return an objective that gives every candidate of the nth batch the nth of `fitness_values`."""
    remaining_values = iter(fitness_values)
    return lambda batch: np.full(len(batch), float(next(remaining_values)))


def test_initial_population_counts_as_first_iteration():
    result = run_optimizer(evaluate_sphere, {"name": "gwo", "population": 150}, iterations=100)
    assert (result.iterations, result.evaluations, result.stopped_by) == (100, 15_000, "iterations")


@pytest.mark.usefixtures("fake_clock")
@pytest.mark.parametrize(
    ("limit", "value", "iterations"),
    [("iterations", 3, 3), ("evaluations", 25, 3), ("seconds", 3.5, 4), ("patience", 2, 6), ("target_fitness", 0, 7)],
)
def test_first_limit_reached_stops_search(limit, value, iterations):
    loose_limits = {"iterations": 50, "evaluations": 500, "seconds": 50, "patience": 50, "target_fitness": -1}
    budget = loose_limits | {limit: value}
    result = run_optimizer(make_scripted_objective(9, 8, 8, 7, 9, 7, 0), RANDOM_BATCHES_OF_TEN, **budget)
    assert (result.stopped_by, result.iterations) == (limit, iterations)


@pytest.mark.usefixtures("fake_clock")
@pytest.mark.parametrize("budget", [{"iterations": 4}, {"evaluations": 40}, {"seconds": 4}], ids=str)
def test_schedule_and_reported_progress_advance_under_every_limit(schedule_progress, budget):
    progress_reports = []
    run_optimizer(evaluate_constant, RANDOM_BATCHES_OF_TEN, on_progress=progress_reports.append, **budget)
    assert schedule_progress == [0.25, 0.5, 0.75]
    assert progress_reports == [(0.25, 1, 10), (0.5, 1, 20), (0.75, 1, 30), (1, 1, 40)]


@pytest.mark.usefixtures("fake_clock")
def test_schedule_ignores_clock_when_a_count_limit_is_set(schedule_progress):
    progress_reports = []
    run_optimizer(
        evaluate_constant, RANDOM_BATCHES_OF_TEN, on_progress=progress_reports.append, iterations=100, seconds=4
    )
    assert schedule_progress == [0.01, 0.02, 0.03]
    assert [progress.fraction for progress in progress_reports] == [0.25, 0.5, 0.75, 1]


def test_cancellation_by_callback_returns_best_result_so_far():
    objective = RecordingObjective()
    result = run_optimizer(
        objective, RANDOM_BATCHES_OF_TEN, on_progress=lambda progress: progress.evaluations >= 30, iterations=100
    )
    assert (result.stopped_by, result.evaluations, result.fitness) == ("cancelled", 30, objective.fitness.min())


def test_cancellation_by_objective_keeps_completed_batches():
    def iter_two_batches_then_cancel():
        yield from (np.full(10, 5.0), np.full(10, 4.0))
        raise Cancelled

    batch_fitness = iter_two_batches_then_cancel()
    result = run_optimizer(lambda batch: next(batch_fitness), RANDOM_BATCHES_OF_TEN, iterations=100)
    assert (result.stopped_by, result.evaluations, result.history.best_fitness) == ("cancelled", 20, [5, 4])


def test_cancellation_in_first_batch_propagates():
    def raise_cancelled(batch):
        raise Cancelled

    with pytest.raises(Cancelled):
        run_optimizer(raise_cancelled, RANDOM_BATCHES_OF_TEN, iterations=100)


@pytest.mark.parametrize("iterations", [1, MAX_HISTORY_POINTS, MAX_HISTORY_POINTS + 1, 4 * MAX_HISTORY_POINTS + 2])
def test_history_is_bounded_evenly_spaced_and_ends_at_result(iterations):
    result = run_optimizer(
        make_scripted_objective(*range(iterations, 0, -1)), RANDOM_BATCHES_OF_TEN, iterations=iterations
    )
    history = result.history
    assert min(iterations, MAX_HISTORY_POINTS // 2) <= len(history.iterations) <= MAX_HISTORY_POINTS
    assert history.iterations[0] == 1
    assert len(set(np.diff(history.iterations[:-1]))) <= 1
    assert history.best_fitness == [iterations + 1 - iteration for iteration in history.iterations]
    last_point = history.iterations[-1], history.evaluations[-1], history.seconds[-1]
    assert last_point == (iterations, result.evaluations, result.seconds)


@pytest.mark.parametrize("non_finite", [np.nan, np.inf, -np.inf])
def test_non_finite_fitness_ranks_last(non_finite):
    output = run_optimizer(make_scripted_objective(non_finite, 3.0), RANDOM_BATCHES_OF_TEN, iterations=2)
    assert output.fitness == 3


def test_search_without_finite_fitness_raises_invalid_input():
    with pytest.raises(InvalidInput, match="finite fitness"):
        run_optimizer(make_scripted_objective(np.nan, np.inf), RANDOM_BATCHES_OF_TEN, iterations=2)


def test_unbounded_search_without_budget_is_rejected():
    with pytest.raises(InvalidInput, match="needs a budget"):
        run_optimizer(evaluate_sphere, "pso")
