"""Tests of the least-squares families' closed forms and float32 kernels against direct float64 computations."""

from unittest.mock import Mock

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal, rankdata
from sklearn.linear_model import Ridge, RidgeCV

from swarmfit.learning.data.splits import create_rng
from swarmfit.learning.families.kernel.fitting import fit_kernel_ridge
from swarmfit.learning.families.kernel.kernel_functions import KERNEL_FUNCTIONS
from swarmfit.learning.families.kernel.marginal_likelihood import KernelMarginalLikelihood, LogHyperparameters
from swarmfit.learning.families.least_squares import problem as problem_module
from swarmfit.learning.families.least_squares.input_warping import InputWarp
from swarmfit.learning.families.least_squares.marginal_likelihood import RowBlocks
from swarmfit.learning.families.least_squares.problem import LeastSquaresProblem
from swarmfit.learning.families.least_squares.solvers import RIDGE_PENALTY_FRACTIONS, solve_ridge
from swarmfit.learning.families.linear.fitting import fit_ridge
from swarmfit.learning.fit_context import FitContext
from swarmfit.learning.serialization import deserialize_model, serialize_model
from tests.learning.helpers import assert_onnx_matches_model, make_samples, run_final_fit, run_full_job

parametrize_kernel_functions = pytest.mark.parametrize(
    "kernel_function", KERNEL_FUNCTIONS.values(), ids=KERNEL_FUNCTIONS
)
HYPERPARAMETERS = LogHyperparameters(log_noise=-2, log_scale=0.3, log_relevances=np.array([0.5, -1, 0]))


def make_nonlinear_samples(row_count, groups=None):
    rng = np.random.default_rng(row_count)
    values = rng.normal(size=(row_count, 3))
    labels = np.sin(2 * values[:, 0]) + values[:, 1] + rng.normal(0, 0.1, row_count)
    return make_samples(values, labels, groups)


def make_problem(samples):
    return LeastSquaresProblem.from_samples(samples, create_rng(0), FitContext())


def compute_reference_kernel_matrix(kernel_function, inputs, hyperparameters):
    coefficients = np.exp(hyperparameters.log_scale + hyperparameters.log_relevances) / inputs.shape[1]
    differences = np.abs(inputs[:, None].astype(float) - inputs)
    if kernel_function.is_squared:
        r = np.sqrt(differences**2 @ coefficients)
        return (1 + r) * np.exp(-r)
    return np.exp(-(differences @ coefficients))


@parametrize_kernel_functions
def test_marginal_likelihood_and_its_gradient_match_the_reference(kernel_function):
    row_count = 70
    problem = make_problem(make_nonlinear_samples(row_count))
    _, inputs = problem.get_warped_inputs("mixed")
    y = problem.centered_targets[:, 0]

    def compute_reference_loss(vector):
        hyperparameters = LogHyperparameters(vector[0], vector[1], vector[2:])
        kernel_matrix = compute_reference_kernel_matrix(kernel_function, inputs, hyperparameters)
        noisy_matrix = kernel_matrix + np.exp(hyperparameters.log_noise) * np.eye(row_count)
        signal_variance = y @ np.linalg.solve(noisy_matrix, y) / row_count
        log_likelihood = multivariate_normal.logpdf(y, cov=signal_variance * noisy_matrix)
        null_log_likelihood = multivariate_normal.logpdf(y, cov=y.var() * np.eye(row_count))
        prior_penalty = np.square(hyperparameters.log_relevances).sum() / 2 / kernel_function.prior_std**2
        return null_log_likelihood - log_likelihood + prior_penalty

    blocks = RowBlocks([np.arange(row_count)], mean_rows_per_subject=1)
    likelihood = KernelMarginalLikelihood(kernel_function, inputs, problem.centered_targets, blocks)
    loss, gradient = likelihood.compute_loss_and_gradient(HYPERPARAMETERS)
    vector = np.array([HYPERPARAMETERS.log_noise, HYPERPARAMETERS.log_scale, *HYPERPARAMETERS.log_relevances])
    assert loss == pytest.approx(compute_reference_loss(vector), abs=1e-3)
    np.testing.assert_allclose(gradient, approx_fprime(vector, compute_reference_loss, 1e-6), atol=2e-3)


@parametrize_kernel_functions
@pytest.mark.parametrize("validation_row_count", [24, 12])
def test_kernel_ridge_residuals_match_leave_one_subject_out_refits(kernel_function, validation_row_count, monkeypatch):
    monkeypatch.setattr(problem_module, "MAX_LEAVE_ONE_OUT_ROWS", validation_row_count)
    subjects = np.arange(12).repeat([1, 2, 3] * 4)
    problem = make_problem(make_nonlinear_samples(24, subjects))
    decision_function, residuals = fit_kernel_ridge(problem, kernel_function, "clipped", HYPERPARAMETERS)

    _, inputs = problem.get_warped_inputs("clipped")
    y = problem.centered_targets
    kernel_matrix = compute_reference_kernel_matrix(kernel_function, inputs, HYPERPARAMETERS) + 1
    noise_variances = np.exp(HYPERPARAMETERS.log_noise) * np.bincount(subjects)[subjects] ** 0.5
    noisy_matrix = kernel_matrix + np.diag(noise_variances)
    outputs = decision_function.compute_outputs(problem.inputs, FitContext())
    np.testing.assert_allclose(outputs, kernel_matrix @ np.linalg.solve(noisy_matrix, y), atol=1e-5)

    validation_subjects = np.unique(subjects[problem.validation_indices])
    assert len(validation_subjects) == validation_row_count // 2
    for subject in validation_subjects:
        is_held_out = subjects == subject
        is_training = ~is_held_out
        dual_coefficients = np.linalg.solve(noisy_matrix[is_training][:, is_training], y[is_training])
        expected = y[is_held_out] - kernel_matrix[is_held_out][:, is_training] @ dual_coefficients
        np.testing.assert_allclose(residuals[is_held_out[problem.validation_indices]], expected, atol=1e-5)


def test_noiseless_function_is_fitted_more_accurately_than_float32_allows():
    x = np.random.default_rng(0).uniform(-1, 1, (700, 2))
    y = np.sin(2 * x[:, 0]) + x[:, 1] ** 2
    model = run_final_fit(make_samples(x[:600], y[:600]), "auto").model
    predictions = model.target.decode_outputs(model.compute_outputs(x[600:]))
    assert np.median(np.abs(predictions - y[600:])) < 1e-3


@pytest.mark.parametrize("subject_sizes", [[1, 2, 3] * 4, [1, 100, 2, 70, 3], [100, 1]])
@pytest.mark.parametrize("column_count", [4, 200])
def test_ridge_residuals_match_leave_one_subject_out_refits(column_count, subject_sizes):
    rng = np.random.default_rng(0)
    subjects = np.arange(len(subject_sizes)).repeat(subject_sizes)
    x = rng.normal(size=(len(subjects), column_count))
    y = x[:, :1] + rng.normal(size=(len(subjects), 1))
    x -= x.mean(axis=0)
    y -= y.mean()

    def compute_refit_residuals(penalty):
        predictions = np.empty(len(y))
        for subject in np.unique(subjects):
            is_held_out = subjects == subject
            ridge = Ridge(penalty).fit(x[~is_held_out], y[~is_held_out, 0])
            predictions[is_held_out] = ridge.predict(x[is_held_out])
        return y[:, 0] - predictions

    penalties = RIDGE_PENALTY_FRACTIONS * x.var(axis=0).sum()
    expected = min(map(compute_refit_residuals, penalties), key=lambda residuals: residuals @ residuals)
    _, actual = solve_ridge(x, y, subjects)
    np.testing.assert_allclose(actual[:, 0], expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_large_subject_is_never_solved_as_one_block(monkeypatch, seed):
    rng = np.random.default_rng(seed)
    subjects = np.arange(4).repeat([1100, 10, 10, 10])
    x = rng.normal(size=(len(subjects), 3))
    problem = LeastSquaresProblem.from_samples(make_samples(x, x[:, 0], subjects), rng, FitContext())
    solve = Mock(wraps=np.linalg.solve)
    monkeypatch.setattr(np.linalg, "solve", solve)
    fit_ridge(problem, None)
    fit_kernel_ridge(problem, KERNEL_FUNCTIONS["matern"], "clipped", HYPERPARAMETERS)
    assert {call.args[0].shape[-1] for call in solve.call_args_list} == {10}


@pytest.mark.parametrize(
    "fit_model",
    [
        lambda problem: fit_ridge(problem, None),
        lambda problem: fit_kernel_ridge(problem, KERNEL_FUNCTIONS["matern"], "clipped", HYPERPARAMETERS),
    ],
    ids=["ridge", "kernel_ridge"],
)
def test_holdout_solver_approximates_the_exact_solution(fit_model, monkeypatch):
    samples = make_nonlinear_samples(500)
    exact_function, exact_residuals = fit_model(make_problem(samples))
    monkeypatch.setattr(problem_module, "MAX_EXACT_ROWS", 100)
    holdout_function, holdout_residuals = fit_model(make_problem(samples))
    assert len(exact_residuals) == 500
    assert len(holdout_residuals) == 100

    queries = np.random.default_rng(1).uniform(-1, 1, (50, 3))
    expected = exact_function.compute_outputs(queries, FitContext())
    np.testing.assert_allclose(holdout_function.compute_outputs(queries, FitContext()), expected, atol=0.15)


def test_mixed_warp_averages_the_soft_clip_and_the_standardized_rank():
    z = np.random.default_rng(0).lognormal(size=(20, 1)).round(1)
    soft_clipped = z[:, 0] / np.sqrt(1 + (z[:, 0] / 5) ** 2)
    ranks = rankdata(z)
    standardized_ranks = (ranks - ranks.mean()) / ranks.std()
    warp = InputWarp.fit("mixed", z, is_category=np.zeros(1, bool))
    np.testing.assert_allclose(warp(z)[:, 0], (soft_clipped + standardized_ranks) / 2, atol=1e-6)


def test_no_block_contains_two_rows_of_one_subject():
    samples = make_nonlinear_samples(300, np.arange(300) // 3)
    blocks = RowBlocks.from_samples(samples, max_rows=1000, max_block_rows=60)
    for rows in blocks.block_indices:
        assert len(set(samples.design.subjects[rows])) == len(rows) <= 60
    assert len(blocks.row_indices) == 300
    assert blocks.mean_rows_per_subject == 3


def test_blend_reports_its_members_and_weights_kernels_above_ridge_on_a_nonlinear_target():
    result = run_full_job(make_nonlinear_samples(150), "auto").result
    members = {member.name: member for member in result.members}
    assert sum(member.weight for member in result.members) == pytest.approx(1)
    assert members["weighted_matern"].weight > 3 * members["ridge"].weight
    assert result.held_out.rmse < 0.25 < members["ridge"].rmse
    assert set(result.baselines) == {"mean", "ridge", "pls"}


def test_balanced_class_weights_change_the_threshold_but_not_the_probabilities():
    rng = np.random.default_rng(0)
    labels = (np.arange(400) % 20 == 0).astype(int)
    samples = make_samples(rng.normal(size=(400, 2)) + labels[:, None], labels)
    unweighted_model = run_final_fit(samples, "auto", class_weight="none").model
    balanced_model = run_final_fit(samples, "auto", class_weight="balanced").model
    probabilities = unweighted_model.compute_sample_outputs(samples)
    assert (balanced_model.compute_sample_outputs(samples) == probabilities).all()
    assert (balanced_model.target.decode_outputs(probabilities) == (probabilities[:, 1] > 0.05)).all()


def test_multiplicative_target_is_also_fitted_on_the_log_scale():
    values = np.random.default_rng(0).normal(size=(200, 4))
    samples = make_samples(values, np.exp(values[:, :3].sum(axis=1) / 2))
    job = run_full_job(samples, "auto", evaluation={"folds": 2})
    top_member = max(job.result.members, key=lambda member: member.weight)
    assert top_member.name.endswith("_of_log")
    assert job.result.held_out.r2 > 0.98
    assert_onnx_matches_model(deserialize_model(serialize_model(job.model)), samples)


def test_blend_error_is_less_than_twice_the_ridge_error_on_linear_spectra():
    rng = np.random.default_rng(0)
    wavelengths = np.linspace(0, 1, 200)
    concentrations = rng.uniform(1, 10, 400)
    baselines = rng.normal(size=(400, 2)) @ [3 * wavelengths, np.full(200, 4)]
    band = np.exp(-np.square((wavelengths - 0.4) / 0.03))
    spectra = np.outer(concentrations, band) + baselines + rng.normal(0, 0.3, (400, 200))

    model = run_final_fit(make_samples(spectra[:70], concentrations[:70]), "auto").model
    test_samples = make_samples(spectra[70:], concentrations[70:])
    blend_predictions = model.target.decode_outputs(model.compute_sample_outputs(test_samples))
    ridge_predictions = RidgeCV().fit(spectra[:70], concentrations[:70]).predict(spectra[70:])
    assert np.std(blend_predictions - concentrations[70:]) < 2 * np.std(ridge_predictions - concentrations[70:])
