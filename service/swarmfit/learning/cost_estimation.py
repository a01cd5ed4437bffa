"""Run-time estimates that the model families have in common. They need only metadata, so no row is loaded."""

from math import inf

from swarmfit.learning.settings import CommonSettings
from swarmfit.optimizers.exhaustive import MAX_SUBSETS
from swarmfit.optimizers.registry import OPTIMIZERS

MULTIPLY_ADDS_PER_SECOND = 1e11
OPTIMIZER_SECONDS_PER_EVALUATION = 3e-7
MAX_EXPONENT = 64


def estimate_evaluation_count(settings: CommonSettings, input_count: int) -> float:
    """Return about how many candidates a search evaluates: infinity if only `budget.seconds` limits it."""
    budget = settings.budget
    if budget is None:  # an exhaustive search
        return min(MAX_SUBSETS, compute_capped_power_of_two(input_count))
    batch_size = OPTIMIZERS[settings.optimizer.name].estimate_batch_size(settings.optimizer)
    max_evaluations = budget.evaluations or inf
    max_iterations = budget.iterations or inf
    return min(max_evaluations, max_iterations * batch_size)


def estimate_search_seconds(settings: CommonSettings, input_count: int, multiply_adds: float) -> float:
    """Return the approximate duration of a search whose objective takes `multiply_adds` over all evaluations."""
    objective_seconds = multiply_adds / MULTIPLY_ADDS_PER_SECOND
    optimizer_seconds = estimate_evaluation_count(settings, input_count) * OPTIMIZER_SECONDS_PER_EVALUATION
    seconds = objective_seconds + optimizer_seconds
    if settings.budget and settings.budget.seconds:
        return min(seconds, settings.budget.seconds)
    return seconds


def compute_capped_power_of_two(exponent: int) -> float:
    """Return `2 ** exponent`, capped far above any count that it is compared with.

    Without the cap, the subset count of a wide table would overflow a float.
    """
    return 2.0 ** min(exponent, MAX_EXPONENT)
