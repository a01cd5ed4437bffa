import itertools

import numpy as np
import pytest

from swarmfit.errors import InvalidInput
from swarmfit.optimizers.base import SearchSpace
from swarmfit.optimizers.exhaustive import MAX_SUBSETS, count_subsets
from tests.optimizers.helpers import RecordingObjective, evaluate_constant, run_optimizer


@pytest.mark.parametrize(
    ("dimensions", "sizes"), [(1, range(1, 2)), (10, range(1, 11)), (7, range(2, 4)), (3, range(4))]
)
def test_evaluates_every_allowed_subset_once(dimensions, sizes):
    objective = RecordingObjective()
    progress_reports = []
    space = SearchSpace(dimensions, -1, 1, subset_sizes=sizes)
    result = run_optimizer(objective, "exhaustive", space, on_progress=progress_reports.append)
    corners = [corner for corner in itertools.product([-1, 1], repeat=dimensions) if corner.count(1) in sizes]
    assert sorted(map(tuple, objective.candidates.tolist())) == corners
    assert result.evaluations == count_subsets(dimensions, sizes) == len(corners)
    assert result.stopped_by == "exhausted"
    for progress in progress_reports:
        assert progress.fraction == progress.evaluations / len(corners)


def test_smallest_subset_wins_a_tie():
    space = SearchSpace(10, 0, 1, subset_sizes=range(1, 11))
    result = run_optimizer(lambda batch: 1.0 - batch[:, 4] * batch[:, 9], "exhaustive", space)
    assert np.flatnonzero(result.best).tolist() == [4, 9]


@pytest.mark.parametrize(
    ("max_evaluations", "expected_evaluations", "stopped_by"), [(300, 300, "evaluations"), (5000, 1023, "exhausted")]
)
def test_stops_at_evaluations_budget_or_when_exhausted(max_evaluations, expected_evaluations, stopped_by):
    space = SearchSpace(10, 0, 1, subset_sizes=range(1, 11))
    result = run_optimizer(evaluate_constant, "exhaustive", space, evaluations=max_evaluations)
    assert (result.evaluations, result.stopped_by) == (expected_evaluations, stopped_by)


@pytest.mark.parametrize(
    ("sizes", "message"), [(None, "selection only"), (range(1, 31), "max_features"), (range(0), "max_features")]
)
def test_rejects_continuous_oversized_or_empty_search_space(sizes, message):
    with pytest.raises(InvalidInput, match=message):
        run_optimizer(evaluate_constant, "exhaustive", SearchSpace(30, 0, 1, subset_sizes=sizes))


def test_subset_count_saturates_at_cap():
    assert count_subsets(20, range(1, 21)) <= MAX_SUBSETS < count_subsets(100_000, range(1, 100_001)) == 10**18
