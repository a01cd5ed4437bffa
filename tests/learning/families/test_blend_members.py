"""The contract of every member in the blend's list."""

import numpy as np
import pytest

from swarmfit.learning.data.splits import create_rng
from swarmfit.learning.families.blend.members import MEMBERS
from swarmfit.learning.families.least_squares.problem import LeastSquaresProblem
from swarmfit.learning.fit_context import FitContext
from tests.learning.helpers import make_samples, run_final_fit


@pytest.fixture(scope="module")
def skewed_samples():
    values = np.random.default_rng(0).normal(size=(50, 4))
    return make_samples(values, np.exp(values[:, 0]))


@pytest.mark.parametrize("spec", MEMBERS, ids=lambda spec: spec.name)
def test_member_fits_the_target_and_returns_leave_one_out_residuals(spec, skewed_samples):
    problem = LeastSquaresProblem.from_samples(skewed_samples, create_rng(0), FitContext())
    decision_function, held_out_residuals = spec.fit(problem)
    outputs = decision_function.compute_outputs(problem.inputs, FitContext())
    training_residuals = skewed_samples.encoded_targets - outputs
    assert held_out_residuals.shape == training_residuals.shape
    assert np.square(training_residuals).mean() < np.square(held_out_residuals).mean() < 0.7


def test_blend_on_few_rows_includes_every_listed_member(skewed_samples):
    names = {member.name for member in run_final_fit(skewed_samples, "auto").report.members}
    log_names = {f"{spec.name}_of_log" for spec in MEMBERS if spec.has_log_variant}
    assert names == {"knn", *(spec.name for spec in MEMBERS), *log_names}
