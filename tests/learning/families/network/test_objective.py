import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarmfit.learning.families.network.architecture import Architecture
from swarmfit.learning.families.network.objective import NetworkObjective
from swarmfit.learning.fit_context import FitContext
from tests.learning.helpers import fast_hypothesis_settings
from tests.learning.oracles import compute_network_loss

architectures = st.builds(
    Architecture,
    st.lists(st.integers(2, 14), min_size=3, max_size=5).map(tuple),
    st.sampled_from(["sigmoid", "tanh", "relu"]),
    st.sampled_from(["mse", "cross_entropy"]),
)


def make_training_data(architecture, row_count, rng):
    inputs = rng.normal(size=(row_count, architecture.layers[0])).astype(np.float32)
    labels = rng.integers(architecture.layers[-1], size=row_count)
    row_weights = rng.uniform(0.5, 2, row_count)
    return inputs, labels, row_weights


def compute_oracle_loss(architecture, weights, inputs, labels, row_weights, decay=0):
    return compute_network_loss(
        architecture.layers, architecture.activation, architecture.loss, weights, inputs, labels, row_weights, decay
    )


@fast_hypothesis_settings
@given(architectures, st.integers(1, 150), st.sampled_from([0.5, 20]), st.sampled_from([0, 3]), st.integers(0, 99))
def test_population_fitness_matches_the_oracle(architecture, row_count, weight_bound, decay, seed):
    rng = np.random.default_rng(seed)
    inputs, labels, row_weights = make_training_data(architecture, row_count, rng)
    population = rng.uniform(-weight_bound, weight_bound, (3, architecture.parameter_count)).astype(np.float32)
    objective = NetworkObjective(architecture, inputs, labels, row_weights)
    fitness = objective(population, decay, FitContext())
    expected = [
        compute_oracle_loss(architecture, weights, inputs, labels, row_weights, decay) for weights in population
    ]
    np.testing.assert_allclose(fitness, expected, rtol=1e-5 if weight_bound < 1 else 1e-3, atol=1e-6)


@fast_hypothesis_settings
@given(architectures, st.integers(0, 99))
def test_backpropagation_matches_the_central_difference(architecture, seed):
    rng = np.random.default_rng(seed)
    row_count = 20
    inputs, labels, row_weights = make_training_data(architecture, row_count, rng)
    weights, direction = rng.normal(size=(2, architecture.parameter_count)) / 3

    def compute_total_loss(step):
        return row_count * compute_oracle_loss(architecture, weights + step * direction, inputs, labels, row_weights)

    targets = np.eye(architecture.layers[-1])[labels].T
    loss, gradient = architecture.compute_loss_and_gradient(weights, inputs.T.astype(float), targets, row_weights)
    assert loss == pytest.approx(compute_total_loss(0))
    step = 1e-7
    central_difference = (compute_total_loss(step) - compute_total_loss(-step)) / (2 * step)
    assert gradient @ direction == pytest.approx(central_difference, rel=1e-4, abs=1e-6)


def test_fitness_on_many_rows_is_identical_for_any_core_count():
    rng = np.random.default_rng(0)
    architecture = Architecture((20, 30, 3), "tanh", "cross_entropy")
    inputs, labels, row_weights = make_training_data(architecture, 20_000, rng)
    population = rng.uniform(-1, 1, (40, architecture.parameter_count)).astype(np.float32)
    objective = NetworkObjective(architecture, inputs, labels, row_weights)
    serial_fitness = objective(population, 0, FitContext())
    parallel_fitness = objective(population, 0, FitContext(get_idle_core_count=lambda: 2))
    assert serial_fitness.tolist() == parallel_fitness.tolist()
    expected = compute_oracle_loss(architecture, population[0], inputs, labels, row_weights)
    assert serial_fitness[0] == pytest.approx(expected, rel=1e-5)
