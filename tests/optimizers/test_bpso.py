import numpy as np
import pytest

from swarmfit.optimizers.base import SearchSpace
from swarmfit.optimizers.bpso import TRANSFER_FUNCTIONS, BinaryParticleSwarm, BpsoParameters
from tests.optimizers.helpers import RecordingObjective, run_optimizer

PROBABILITIES_AT_UNIT_VELOCITY = {
    "s1": 0.8808,
    "s2": 0.7311,
    "s3": 0.6225,
    "s4": 0.5826,
    "v1": 0.7899,
    "v2": 0.7616,
    "v3": 0.7071,
    "v4": 0.6391,
}


@pytest.mark.parametrize(("transfer", "expected_probability"), PROBABILITIES_AT_UNIT_VELOCITY.items())
def test_transfer_function_gives_probability_of_setting_or_flipping_a_bit(transfer, expected_probability):
    settings = BpsoParameters(transfer=transfer, population=200, inertia=1, c1=0, c2=0)
    space = SearchSpace(200, 0, 1, subset_sizes=range(201))
    optimizer = BinaryParticleSwarm(settings, space, np.random.default_rng(0))
    optimizer.start(np.zeros(200))
    optimizer.velocities[:] = 1
    initial_positions = optimizer.positions.copy()

    positions = optimizer.ask(0)

    set_fraction = positions.mean()
    flipped_fraction = (positions != initial_positions).mean()
    observed_fraction = set_fraction if transfer.startswith("s") else flipped_fraction
    assert observed_fraction == pytest.approx(expected_probability, abs=0.01)
    assert TRANSFER_FUNCTIONS[transfer](np.ones(1)) == pytest.approx(expected_probability, abs=1e-4)


def test_hyperparameters_stay_continuous_and_are_optimized():
    objective = RecordingObjective(lambda batch: batch[:, :-1].sum(axis=1) + np.abs(batch[:, -1] - 0.3, dtype=float))
    space = SearchSpace(7, 0, 1, subset_sizes=range(1, 7), hyperparameter_count=1)
    result = run_optimizer(objective, "bpso", space, evaluations=1500)
    assert set(np.unique(objective.candidates[:, :-1])) == {0, 1}
    assert result.fitness == pytest.approx(1, abs=0.01)
