"""The search loop that drives every optimizer: budget, best candidate, history, progress and cancellation."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import numpy as np

from swarmfit.compiled import Float32Array, Float64Array
from swarmfit.compiled.clock import read_clock
from swarmfit.errors import InvalidInput
from swarmfit.optimizers.base import SearchSpace
from swarmfit.optimizers.budget import Budget, StopReason
from swarmfit.optimizers.history import History, HistoryRecorder
from swarmfit.optimizers.registry import OPTIMIZERS, OptimizerSettings

WORST_FITNESS = 1e30
"""The substitute for a fitness that is not finite, so that optimizers need not handle one."""


class Cancelled(Exception):
    """The exception that an objective raises to abort a long batch.

    `run_search` propagates it only if no batch has been evaluated yet, and otherwise returns the best result so far.
    """


class SearchProgress(NamedTuple):
    """The state of a search after a batch. `fraction` is the fraction of the budget spent."""

    fraction: float
    best_fitness: float
    evaluations: int


Objective = Callable[[Float32Array], Float64Array]
"""A function that returns the fitness of each row of a C-contiguous batch, without modifying it. Lower is better."""

ProgressCallback = Callable[[SearchProgress], bool]
"""A function that is called after each batch, and returns True to cancel the search."""


@dataclass(frozen=True, eq=False)
class SearchOutcome:
    """The best candidate of a search, with the search's cost, stop reason and convergence history.

    It is `SwarmSelector.search_`, so users' pickles refer to this class and its fields by name.
    """

    best: Float32Array
    """A copy of the first candidate that attained `fitness`."""
    fitness: float
    evaluations: int
    iterations: int
    seconds: float
    stopped_by: StopReason
    history: History


def run_search(
    objective: Objective,
    space: SearchSpace,
    settings: OptimizerSettings,
    budget: Budget | None,
    rng: np.random.Generator,
    on_progress: ProgressCallback | None = None,
) -> SearchOutcome:
    """Minimize `objective` over `space` with the optimizer that `settings` names.

    `budget` may be None only if the optimizer has a finite number of candidates.
    """
    if settings.name not in OPTIMIZERS:
        raise InvalidInput(f"The optimizer {settings.name!r} is not installed here. Install it on every worker.")
    start_time = read_clock()
    optimizer = OPTIMIZERS[settings.name](settings, space, rng)
    limits = _SearchLimits(budget, optimizer.count_candidates())
    recorder = HistoryRecorder()
    batch = optimizer.positions
    best_position = batch[0]
    best_fitness = inf
    evaluations = 0
    iterations = 0
    last_improved_iteration = 0
    stopped_by: StopReason | None

    while True:
        if evaluations + len(batch) > limits.evaluations:
            batch = batch[: int(limits.evaluations) - evaluations]
        try:
            fitness = np.fmin(objective(batch), WORST_FITNESS)
        except Cancelled:
            if iterations == 0:
                raise
            stopped_by = "cancelled"
            break
        evaluations += len(batch)
        iterations += 1
        best_index = fitness.argmin()
        if fitness[best_index] == -inf:  # tested here, so that an ordinary batch needs no further pass
            fitness[np.isneginf(fitness)] = WORST_FITNESS
            best_index = fitness.argmin()
        if fitness[best_index] < best_fitness:
            best_position = batch[best_index].copy()
            best_fitness = float(fitness[best_index])
            last_improved_iteration = iterations

        seconds = read_clock() - start_time
        history_point = (evaluations, best_fitness, iterations, seconds)
        recorder.add(history_point)

        count_fraction = max(evaluations / limits.evaluations, iterations / limits.iterations)
        time_fraction = seconds / limits.seconds
        stagnant_iterations = iterations - last_improved_iteration
        stopped_by = limits.find_stop_reason(evaluations, best_fitness, iterations, seconds, stagnant_iterations)
        if on_progress is not None:
            fraction = 1.0 if stopped_by else max(count_fraction, time_fraction)
            should_cancel = on_progress(SearchProgress(fraction, best_fitness, evaluations))
            if should_cancel:
                stopped_by = "cancelled"
        if stopped_by:
            break

        if iterations == 1:
            optimizer.start(fitness)
        else:
            optimizer.tell(fitness)
        # Schedules follow the clock only without a count limit, so a search that stops on a count is reproducible.
        schedule_progress = count_fraction if count_fraction > 0 else time_fraction
        batch = optimizer.ask(schedule_progress)

    if best_fitness == WORST_FITNESS and stopped_by != "cancelled":
        raise InvalidInput("No candidate had a finite fitness. Look for extreme values in the data, or use a scaler.")
    history = recorder.build_history(history_point)
    return SearchOutcome(best_position, best_fitness, evaluations, iterations, seconds, stopped_by, history)


class _SearchLimits:
    """The limits of a `Budget` as numbers, infinite where unset, with `evaluations` capped at `candidate_count`."""

    def __init__(self, budget: Budget | None, candidate_count: int | None) -> None:
        if budget is None and candidate_count is None:
            raise InvalidInput("This optimizer needs a budget. Set iterations, evaluations or seconds.")
        limits: dict[str, float] = budget.model_dump(exclude_none=True) if budget else {}
        self.candidate_count = candidate_count or inf
        self.evaluations = min(limits.get("evaluations", inf), self.candidate_count)
        self.iterations = limits.get("iterations", inf)
        self.seconds = limits.get("seconds", inf)
        self.patience = limits.get("patience", inf)
        self.target_fitness = limits.get("target_fitness", -inf)

    def find_stop_reason(
        self, evaluations: int, best_fitness: float, iterations: int, seconds: float, stagnant_iterations: int
    ) -> StopReason | None:
        """Return the limit that has been reached, or None if the search should continue."""
        if best_fitness <= self.target_fitness:
            return "target_fitness"
        if evaluations >= self.evaluations:
            return "exhausted" if evaluations == self.candidate_count else "evaluations"
        if iterations >= self.iterations:
            return "iterations"
        if stagnant_iterations >= self.patience:
            return "patience"
        if seconds >= self.seconds:
            return "seconds"
        return None
