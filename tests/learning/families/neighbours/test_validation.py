import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swarmfit.learning.families.neighbours.validation import NeighbourValidator
from swarmfit.learning.families.neighbours.voting import compute_distance_coefficients
from swarmfit.learning.fit_context import FitContext
from tests.learning.helpers import fast_hypothesis_settings, make_samples
from tests.learning.oracles import compute_neighbour_fitness

DISTANCES = ["euclidean", "manhattan"]


@st.composite
def problems(draw):
    """Draw the inputs, samples, candidate weights and validator options of a classification problem.

    Small integers and weights in multiples of 1/8 are exact in float32, so the kernels and the oracle see equal ties.
    """
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    row_count = draw(st.integers(4, 90))
    column_count = draw(st.sampled_from([1, 2, 5, 17, 40]))
    distinct_value_count = draw(st.sampled_from([2, 5, 30]))
    inputs = rng.integers(distinct_value_count, size=(row_count, column_count)).astype(np.float32)
    class_count = draw(st.integers(2, 4))
    labels = np.arange(row_count) % class_count
    groups = rng.integers(row_count // 2, size=row_count) if draw(st.booleans()) else None
    candidate_count = draw(st.sampled_from([1, 3, 70]))
    weights = (rng.integers(9, size=(candidate_count, column_count)) / 8).astype(np.float32)
    options = {
        "distance": draw(st.sampled_from(DISTANCES)),
        "balanced": draw(st.booleans()),
        "voter_count": draw(st.none() | st.integers(1, row_count - 1)),
    }
    return inputs, make_samples(inputs, rng.permutation(labels), groups), weights, options


def make_validator(inputs, samples, distance="euclidean"):
    return NeighbourValidator(inputs, samples, balanced=False, distance=distance, context=FitContext())


@settings(fast_hypothesis_settings, max_examples=120)
@given(problems(), st.sampled_from([None, 1, 2, 3, 4, 5, 15, 22]))
def test_population_fitness_matches_the_oracle(problem, k):
    inputs, samples, weights, options = problem
    validator = NeighbourValidator(inputs, samples, context=FitContext(), **options)
    coefficients = compute_distance_coefficients(weights, options["distance"])
    k_values = None if k is None else [k]
    fitness = validator.score_candidates(coefficients, k_values)
    expected = [compute_neighbour_fitness(inputs, samples, candidate, k=k, **options) for candidate in weights[::23]]
    np.testing.assert_allclose(fitness[::23], expected, atol=1e-12 if k else 1e-5)


@fast_hypothesis_settings
@given(problems(), st.sets(st.integers(1, 21) | st.integers(1, 100), min_size=1, max_size=3).map(sorted))
def test_top_k_error_matches_the_oracle_at_every_k(problem, k_values):
    inputs, samples, weights, options = problem
    validator = NeighbourValidator(inputs, samples, context=FitContext(), **options)
    coefficients = compute_distance_coefficients(weights[:1], options["distance"])
    errors = validator.score_levels(coefficients[0], False, np.array(k_values, float))
    expected = [compute_neighbour_fitness(inputs, samples, weights[0], k=k, **options) for k in k_values]
    np.testing.assert_allclose(errors, expected)
    assert validator.score_candidates(coefficients, k_values) == pytest.approx(errors.min())


@pytest.mark.parametrize("voter_count", [None, 700])
@pytest.mark.parametrize("k", [None, 1, 5])
@pytest.mark.parametrize("column_count", [2, 12])
def test_fitness_on_many_rows_matches_the_oracle_for_any_core_count(column_count, k, voter_count):
    rng = np.random.default_rng(0)
    row_count = 1500
    inputs = rng.integers(40, size=(row_count, column_count)).astype(np.float32)
    labels = inputs[:, 0] + rng.integers(20, size=row_count) > 30
    samples = make_samples(inputs, labels, rng.integers(900, size=row_count))
    weights = (rng.integers(1, 9, size=(40, column_count)) / 8).astype(np.float32)
    k_values = None if k is None else [k]
    options = {"balanced": False, "distance": "manhattan", "voter_count": voter_count}

    def compute_fitness(context):
        validator = NeighbourValidator(inputs, samples, context=context, **options)
        return validator.score_candidates(weights, k_values)

    serial_fitness = compute_fitness(FitContext())
    parallel_fitness = compute_fitness(FitContext(get_idle_core_count=lambda: 2))
    assert serial_fitness.tolist() == parallel_fitness.tolist()
    expected = [compute_neighbour_fitness(inputs, samples, candidate, k=k, **options) for candidate in weights[::39]]
    np.testing.assert_allclose(serial_fitness[::39], expected, atol=1e-5)


@pytest.mark.parametrize("distance", DISTANCES)
def test_population_scoring_and_full_vote_agree_on_ties_that_depend_on_rounding(distance):
    rng = np.random.default_rng(0)
    inputs = (rng.integers(6, size=(300, 3)) / 10).astype(np.float32)
    samples = make_samples(inputs, rng.integers(3, size=300))
    validator = make_validator(inputs, samples, distance)
    coefficients = rng.random((20, 3), np.float32)
    full_vote_errors = [validator.score_levels(candidate, False, np.ones(1))[0] for candidate in coefficients]
    assert validator.score_candidates(coefficients, [1]).tolist() == full_vote_errors


@pytest.mark.parametrize("k", [1, 2, 5])
def test_tie_breaking_does_not_depend_on_row_order(k):
    rng = np.random.default_rng(0)
    inputs = rng.integers(3, size=(80, 2)).astype(np.float32)
    samples = make_samples(inputs, rng.integers(3, size=80))
    errors = set()
    for _ in range(5):
        order = rng.permutation(80)
        validator = make_validator(inputs[order], samples.select_rows(order))
        errors.add(validator.score_levels(np.ones(2, np.float32), False, np.array([k], float))[0])
    assert len(errors) == 1


def test_tie_breaking_does_not_favour_the_true_label():
    inputs = np.zeros((30, 1), np.float32)
    validator = make_validator(inputs, make_samples(inputs, [0] * 20 + [1] * 10))
    assert validator.score_candidates(np.ones((1, 1), np.float32), [1]) == pytest.approx([1 / 3])
    assert validator.score_candidates(np.zeros((1, 1), np.float32), [1]) == pytest.approx([1 / 3])


def test_peak_memory_is_linear_in_the_row_count():
    def measure_peak_bytes(row_count):
        rng = np.random.default_rng(0)
        inputs = rng.random((row_count, 3), np.float32)
        validator = make_validator(inputs, make_samples(inputs, rng.integers(2, size=row_count)))
        tracemalloc.start()
        validator.score_candidates(rng.random((8, 3), np.float32), None)
        validator.score_levels(np.ones(3, np.float32), False, np.array([5.0]))
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak_bytes

    measure_peak_bytes(100)  # compiles or loads the kernels
    assert measure_peak_bytes(8000) < 5 * measure_peak_bytes(2000)
