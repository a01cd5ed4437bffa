"""Hyperparameter tuning and fitting for kernel ridge regression with a given kernel function."""

import numpy as np
from numpy.typing import DTypeLike

from swarmfit.compiled import Float32Array, Float64Array
from swarmfit.compiled.distances import PointSet
from swarmfit.learning.data.splits import create_rng
from swarmfit.learning.families.kernel.decision_function import KernelDecisionFunction
from swarmfit.learning.families.kernel.kernel_functions import KernelFunction, select_dtype
from swarmfit.learning.families.kernel.marginal_likelihood import KernelMarginalLikelihood, LogHyperparameters
from swarmfit.learning.families.least_squares.input_warping import InputWarpName
from swarmfit.learning.families.least_squares.marginal_likelihood import RowBlocks
from swarmfit.learning.families.least_squares.problem import MAX_EXACT_ROWS, LeastSquaresProblem
from swarmfit.learning.families.least_squares.solvers import solve_kernel_ridge, solve_normal_equations
from swarmfit.learning.fit_context import FitContext

MAX_BLOCK_ROWS = 256
"""The rows per block of the marginal likelihood. Larger blocks approximate it better, at a cubic cost per block."""
MIN_TUNING_ROWS = 512
MAX_TUNING_ROWS = 1536
TUNING_ROWS_PER_RELEVANCE = 48
"""The additional rows needed to tune each input's relevance."""
MIN_BASIS_ROWS = 600
MAX_BASIS_ROWS = 2000
BASIS_MULTIPLY_ADD_BUDGET = 4e10
"""The target for `row_count * basis_row_count**2`, the cost of the normal equations beyond MAX_EXACT_ROWS."""
NOISE_PENALTY_FACTORS = (0.02, 0.2, 2.0)
"""The candidate penalties beyond MAX_EXACT_ROWS, as multiples of the tuned noise variance.

The noise is tuned on a subsample, in which some of the structure that the full dataset resolves looks like noise.
"""


def count_basis_rows(row_count: int) -> int:
    """Return how many of `row_count` rows get a dual coefficient. The coefficients are always fitted to all rows."""
    if row_count <= MAX_EXACT_ROWS:
        return row_count
    return int(np.clip(np.sqrt(BASIS_MULTIPLY_ADD_BUDGET / row_count), MIN_BASIS_ROWS, MAX_BASIS_ROWS))


def _count_tuning_rows(row_count: int, relevance_count: int) -> int:
    """Return the maximum number of rows on which the marginal likelihood is evaluated during tuning."""
    required = np.clip(MAX_BLOCK_ROWS + TUNING_ROWS_PER_RELEVANCE * relevance_count, MIN_TUNING_ROWS, MAX_TUNING_ROWS)
    # Tuning on a fifth of a large dataset costs little compared with solving it.
    affordable = min(row_count // 5, 2 * MAX_TUNING_ROWS)
    return int(max(required, affordable))


def tune_hyperparameters(
    problem: LeastSquaresProblem, kernel_function: KernelFunction, warp_name: InputWarpName, initial: LogHyperparameters
) -> LogHyperparameters:
    """Return the hyperparameters optimized from `initial` by marginal likelihood, on a subsample of the rows."""
    relevance_count = 0 if initial.log_relevances is None else len(initial.log_relevances)
    row_count = _count_tuning_rows(len(problem.samples), relevance_count)
    blocks = RowBlocks.from_samples(problem.samples, row_count, MAX_BLOCK_ROWS)
    _, warped_inputs = problem.get_warped_inputs(warp_name)
    likelihood = KernelMarginalLikelihood(kernel_function, warped_inputs, problem.centered_targets, blocks)
    return likelihood.optimize_hyperparameters(initial, problem.context)


def fit_kernel_ridge(
    problem: LeastSquaresProblem,
    kernel_function: KernelFunction,
    warp_name: InputWarpName,
    hyperparameters: LogHyperparameters,
) -> tuple[KernelDecisionFunction, Float64Array]:
    """Return the fitted decision function, and its residuals on the validation rows.

    The solution is exact unless `problem` has a holdout split. Then it is the subset-of-regressors (Nyström)
    approximation, with a subsample of the rows as its basis.
    """
    input_warp, warped_inputs = problem.get_warped_inputs(warp_name)
    design = problem.samples.design
    row_count, input_count = warped_inputs.shape
    coefficients = hyperparameters.compute_distance_coefficients(input_count)
    noise_variance = np.exp(hyperparameters.log_noise)

    if problem.holdout_split is None:
        # The solver expects the validation rows last.
        other_rows = np.setdiff1d(np.arange(row_count), problem.validation_indices)
        row_order = np.append(other_rows, problem.validation_indices)
        basis_rows = warped_inputs[row_order]
        dtype = select_dtype(noise_variance, row_count)
        kernel_matrix = _compute_lower_kernel_matrix(basis_rows, kernel_function, coefficients, dtype, problem.context)

        # Replicates are correlated, so they carry less information than as many independent rows.
        groups = design.exclusion_groups[row_order]
        group_sizes = np.bincount(groups)[groups]
        noise_variances = noise_variance * np.sqrt(group_sizes)
        validation_groups = design.exclusion_groups[problem.validation_indices]
        dual_coefficients, residuals = solve_kernel_ridge(
            kernel_matrix, noise_variances, problem.centered_targets[row_order], validation_groups
        )
        intercept = dual_coefficients.sum(axis=0)  # from the constant that the solver adds to the kernel
    else:
        basis_indices = design.subsample(count_basis_rows(row_count), create_rng(0))
        basis_rows = warped_inputs[basis_indices]
        basis_points = PointSet(basis_rows, kernel_function.is_squared)
        kernel_matrix = _compute_lower_kernel_matrix(
            basis_rows, kernel_function, coefficients, np.float64, problem.context
        )
        kernel_matrix.flat[:: len(basis_rows) + 1] += 1e-5  # jitter keeps it positive definite
        penalty_matrices = [factor * noise_variance * kernel_matrix for factor in NOISE_PENALTY_FACTORS]
        solution, residuals = solve_normal_equations(
            lambda rows: kernel_function.compute_matrix(warped_inputs[rows], basis_points, coefficients),
            penalty_matrices,
            problem.centered_targets,
            problem.holdout_split,
            problem.validation_indices,
            problem.context,
        )
        dual_coefficients = solution[:-1]
        intercept = solution[-1]

    decision_function = KernelDecisionFunction(
        kernel_function,
        input_warp,
        coefficients,
        basis_rows,
        np.ascontiguousarray(dual_coefficients),
        offsets=problem.target_mean + intercept,
    )
    return decision_function, residuals


def _compute_lower_kernel_matrix(
    rows: Float32Array,
    kernel_function: KernelFunction,
    coefficients: Float32Array,
    dtype: DTypeLike,
    context: FitContext,
) -> Float64Array:
    """Return the kernel matrix of `rows`. Only its lower triangle, including the diagonal, is complete."""
    row_count, input_count = rows.shape
    kernel_matrix = np.zeros((row_count, row_count), dtype)

    def fill_chunk(chunk: slice) -> None:
        points = PointSet(rows[: chunk.stop], kernel_function.is_squared)
        kernel_matrix[chunk, : chunk.stop] = kernel_function.compute_matrix(rows[chunk], points, coefficients, dtype)

    cost_per_row = row_count * (input_count + 1024)
    for _ in context.map_chunks(fill_chunk, row_count, cost_per_row):
        pass
    return kernel_matrix


def estimate_kernel_seconds(row_count: int, input_count: int) -> float:
    """Return the approximate duration of tuning and fitting one kernel."""
    tuning_row_count = min(row_count, _count_tuning_rows(row_count, input_count))
    tuning_cost = 20 * tuning_row_count * min(row_count, MAX_BLOCK_ROWS) * (300 + input_count)
    basis_row_count = count_basis_rows(row_count)
    solver_cost = row_count * basis_row_count * (basis_row_count / 3 + input_count + 100)
    return 0.005 + (tuning_cost + solver_cost) / 1.5e10
