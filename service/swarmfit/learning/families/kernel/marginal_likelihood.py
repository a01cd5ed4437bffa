"""The marginal likelihood of a Gaussian process, its gradient, and its maximization over the hyperparameters.

Equation numbers are those of Rasmussen and Williams, Gaussian Processes for Machine Learning (2006). K denotes the
kernel matrix with the noise variance added to its diagonal, and y the targets.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs
from scipy.optimize import minimize

from swarmfit.compiled import Float32Array, Float64Array, kernel
from swarmfit.compiled.distances import PointSet, compute_distance_term
from swarmfit.compiled.simd_float32 import (
    LANE_COUNT,
    allocate_scratch,
    broadcast,
    load,
    multiply_add,
    reduce_sum,
    store,
)
from swarmfit.learning.families.kernel.kernel_functions import KernelFunction, select_dtype
from swarmfit.learning.families.least_squares.marginal_likelihood import (
    RowBlocks,
    compute_negative_log_bayes_factor,
    count_independent_outputs,
)
from swarmfit.learning.fit_context import FitContext

MAX_EVALUATIONS = 20
"""The L-BFGS-B budget of loss evaluations."""
TOLERANCE_NATS = 0.2
"""The improvement per step below which L-BFGS-B stops."""
LOSS_OFFSET = 1e6
"""A constant added to the loss, which makes the relative tolerance of L-BFGS-B effectively absolute."""
LOG_NOISE_BOUNDS = (-11.0, 5.0)
LOG_SCALE_BOUNDS = (-9.0, 6.0)
LOG_RELEVANCE_BOUNDS = (-8.0, 8.0)
ROWS_PER_FLOAT32_SUM = 16
"""The rows summed in float32 before the sum moves to float64. A longer float32 sum would lose the small terms."""


class LogHyperparameters(NamedTuple):
    """The logarithms of a kernel's hyperparameters."""

    log_noise: float = -1.5
    """The log of the noise variance, relative to the signal variance."""
    log_scale: float = -0.5
    """The log of the factor common to all distance coefficients."""
    log_relevances: Float64Array | None = None
    """The log of each input's own factor (automatic relevance determination), or None for an isotropic kernel."""
    prior_std: float | None = None
    """The standard deviation of the normal prior on each log relevance, or None for the kernel function's default."""

    def compute_distance_coefficients(self, input_count: int) -> Float32Array:
        """Return each input's coefficient in the distance, `exp(log_scale + log_relevance) / input_count`."""
        log_relevances = np.zeros(input_count) if self.log_relevances is None else self.log_relevances
        return np.asarray(np.exp(self.log_scale + log_relevances) / input_count, np.float32)


class _Block(NamedTuple):
    inputs: Float32Array
    points: PointSet
    """The same inputs, laid out for computing distances."""
    targets: Float64Array


class _BlockSolution(NamedTuple):
    cholesky_factor: Float64Array
    """The upper triangular U such that `K = UᵀU`."""
    dual_coefficients: Float64Array
    """`K⁻¹y`."""
    quadratic_form: float
    """`yᵀK⁻¹y`, summed over the target columns."""
    log_determinant: float


class KernelMarginalLikelihood:
    """The marginal likelihood of a Gaussian process whose covariance is block diagonal over `blocks`.

    The signal variance is profiled out. A loss is the negative log Bayes factor against a model of pure noise, in nats,
    divided by the mean number of rows per subject.
    """

    def __init__(
        self, kernel_function: KernelFunction, warped_inputs: Float32Array, targets: Float64Array, blocks: RowBlocks
    ) -> None:
        self.kernel_function = kernel_function
        self.input_count = warped_inputs.shape[1]
        self.output_count = count_independent_outputs(targets)
        self.row_count = len(blocks.row_indices)
        self.max_block_rows = max(map(len, blocks.block_indices))
        self.mean_rows_per_subject = blocks.mean_rows_per_subject
        normalized_targets = targets / (np.linalg.norm(targets[blocks.row_indices]) or 1)
        self.blocks = [
            _Block(
                warped_inputs[rows], PointSet(warped_inputs[rows], kernel_function.is_squared), normalized_targets[rows]
            )
            for rows in blocks.block_indices
        ]

    def compute_loss(self, coefficients: Float32Array, log_noise: float) -> float:
        """Return the loss at the given distance `coefficients` and `log_noise`, without the prior penalty."""
        noise_variance = np.exp(log_noise)
        dtype = select_dtype(noise_variance, self.max_block_rows)
        solutions = []
        for block in self.blocks:
            kernel_matrix = self.kernel_function.compute_matrix(block.inputs, block.points, coefficients, dtype)
            solutions.append(_solve_block(kernel_matrix, noise_variance, block.targets))
        return self._combine_block_losses(solutions)

    def compute_loss_and_gradient(self, hyperparameters: LogHyperparameters) -> tuple[float, Float64Array]:
        """Return the loss including the prior penalty, and its gradient.

        The gradient is with respect to `log_noise`, `log_scale` and then any `log_relevances`. By equation 5.9, the
        derivative for a hyperparameter θ is `tr(W ∂K/∂θ) / 2`. With the signal variance profiled out,
        `W = K⁻¹ - n (K⁻¹y)(K⁻¹y)ᵀ / yᵀK⁻¹y`.
        """
        log_relevances = hyperparameters.log_relevances
        is_isotropic = log_relevances is None
        coefficients = hyperparameters.compute_distance_coefficients(self.input_count)
        noise_variance = np.exp(hyperparameters.log_noise)
        dtype = select_dtype(noise_variance, self.max_block_rows)

        block_distances = []
        block_negative_derivatives = []
        solutions = []
        for block in self.blocks:
            distances = block.points.compute_distances(block.inputs, coefficients)
            kernel_matrix, negative_derivatives = self.kernel_function.evaluate_with_negative_derivative(
                distances, dtype
            )
            block_distances.append(distances)
            block_negative_derivatives.append(negative_derivatives)
            solutions.append(_solve_block(kernel_matrix, noise_variance, block.targets))
        loss = self._combine_block_losses(solutions) + self.compute_prior_penalty(hyperparameters)

        quadratic_form = sum(solution.quadratic_form for solution in solutions) + 1e-12
        outer_product_factor = -self.row_count / quadratic_form
        add_outer_product = get_blas_funcs("syrk", dtype=dtype)
        noise_gradient = 0.0
        log_coefficient_gradient = np.zeros(1 if is_isotropic else self.input_count)
        for block, solution, distances, negative_derivatives in zip(
            self.blocks, solutions, block_distances, block_negative_derivatives, strict=True
        ):
            inverse = _invert_from_cholesky(solution.cholesky_factor)
            # This is the lower triangle of W. Counting each pair of rows once supplies the factor 1/2.
            pair_weights = add_outer_product(
                outer_product_factor, solution.dual_coefficients, 1.0, inverse, overwrite_c=True
            ).T
            noise_gradient += noise_variance * pair_weights.trace() / 2
            # By the chain rule, ∂K/∂log(coefficient) is k'(d) times that coefficient's term in the distance d.
            pair_weights *= negative_derivatives
            if is_isotropic:
                log_coefficient_gradient -= np.einsum("ij,ij", pair_weights, distances)
            else:
                term_sums = _sum_weighted_distance_terms(
                    block.inputs, block.points.blocks, self.kernel_function.is_squared, pair_weights
                )
                log_coefficient_gradient -= coefficients * term_sums

        scale_gradient = log_coefficient_gradient.sum()
        relevance_gradient = np.empty(0) if is_isotropic else log_coefficient_gradient
        gradient = np.array([noise_gradient, scale_gradient, *relevance_gradient])
        gradient *= self.output_count / self.mean_rows_per_subject
        if log_relevances is not None:
            gradient[2:] += log_relevances / self._get_prior_std(hyperparameters) ** 2
        return loss, gradient

    def compute_prior_penalty(self, hyperparameters: LogHyperparameters) -> float:
        """Return the negative log density of the normal prior on the log relevances, up to a constant."""
        log_relevances = hyperparameters.log_relevances
        if log_relevances is None:
            return 0
        return float(log_relevances @ log_relevances) / 2 / self._get_prior_std(hyperparameters) ** 2

    def optimize_hyperparameters(self, initial: LogHyperparameters, context: FitContext) -> LogHyperparameters:
        """Return the maximum a posteriori hyperparameters that L-BFGS-B reaches from `initial`.

        The kernel stays isotropic if `initial` has no log relevances.
        """

        def unpack_vector(vector: Float64Array) -> LogHyperparameters:
            log_relevances = None if initial.log_relevances is None else vector[2:]
            return LogHyperparameters(vector[0], vector[1], log_relevances, initial.prior_std)

        def objective(vector: Float64Array) -> tuple[float, Float64Array]:
            context.raise_if_cancelled()
            loss, gradient = self.compute_loss_and_gradient(unpack_vector(vector))
            return loss + LOSS_OFFSET, gradient

        initial_relevances = np.empty(0) if initial.log_relevances is None else initial.log_relevances
        initial_vector = np.array([initial.log_noise, initial.log_scale, *initial_relevances])
        bounds = [LOG_NOISE_BOUNDS, LOG_SCALE_BOUNDS] + [LOG_RELEVANCE_BOUNDS] * len(initial_relevances)
        options = {"maxfun": MAX_EVALUATIONS, "ftol": TOLERANCE_NATS / LOSS_OFFSET}
        result = minimize(objective, initial_vector, method="L-BFGS-B", jac=True, bounds=bounds, options=options)
        return unpack_vector(result.x)

    def _get_prior_std(self, hyperparameters: LogHyperparameters) -> float:
        return self.kernel_function.prior_std if hyperparameters.prior_std is None else hyperparameters.prior_std

    def _combine_block_losses(self, solutions: list[_BlockSolution]) -> float:
        """Return the loss by equation 5.8, with one signal variance profiled out for all blocks."""
        quadratic_form = sum(solution.quadratic_form for solution in solutions)
        log_determinant = sum(solution.log_determinant for solution in solutions)
        loss = compute_negative_log_bayes_factor(self.output_count, self.row_count, quadratic_form, log_determinant)
        return float(loss) / self.mean_rows_per_subject


def _solve_block(kernel_matrix: Float64Array, noise_variance: float, targets: Float64Array) -> _BlockSolution:
    """Add `noise_variance` to the diagonal of `kernel_matrix`, factorize it in place, and solve for `targets`."""
    kernel_matrix.flat[:: len(kernel_matrix) + 1] += noise_variance
    factorize, solve_factorized = get_lapack_funcs(("potrf", "potrs"), (kernel_matrix,))
    cholesky_factor, status = factorize(kernel_matrix.T, overwrite_a=True)
    assert status == 0
    dual_coefficients, _ = solve_factorized(cholesky_factor, targets)
    quadratic_form = float(np.vdot(dual_coefficients, targets))
    log_determinant = float(2 * np.log(cholesky_factor.diagonal(), dtype=np.float64).sum())
    return _BlockSolution(cholesky_factor, dual_coefficients, quadratic_form, log_determinant)


def _invert_from_cholesky(cholesky_factor: Float64Array) -> Float64Array:
    """Return the upper triangle of K⁻¹. At the size of a block, LAPACK's `potri` takes 1.5 times as long."""
    solve_triangular = get_blas_funcs("trsm", (cholesky_factor,))
    multiply_by_transpose = get_lapack_funcs("lauum", (cholesky_factor,))
    identity = np.eye(len(cholesky_factor), dtype=cholesky_factor.dtype, order="F")
    inverse_factor = solve_triangular(1, cholesky_factor, identity, overwrite_b=True)
    inverse, _ = multiply_by_transpose(inverse_factor, overwrite_c=True)
    return inverse


@kernel
def _sum_weighted_distance_terms(
    rows: Float32Array, simd_blocks: Float32Array, is_squared: bool, pair_weights: Float64Array
) -> Float64Array:
    """Return, for each column, the sum over row pairs j < i of `pair_weights[i, j]` times their distance term.

    The term is the squared difference if `is_squared`, and otherwise the absolute difference. `simd_blocks` holds the
    same `rows` in the layout of `PointSet.blocks`.
    """
    column_count = rows.shape[1]
    sums = np.zeros(column_count)
    partial_sums = allocate_scratch(column_count, LANE_COUNT)
    row_weights = allocate_scratch(1, len(simd_blocks) * LANE_COUNT)[0]
    for i in range(len(rows)):
        for j in range(i):
            row_weights[j] = pair_weights[i, j]
        block_count = (i + LANE_COUNT - 1) // LANE_COUNT
        for block in range(block_count):
            weights = load(row_weights, (block * LANE_COUNT,))
            for column in range(column_count):
                row_value = broadcast(rows, (i, column))
                other_values = load(simd_blocks, (block, column, 0))
                terms = compute_distance_term(row_value, other_values, is_squared)
                store(partial_sums, (column, 0), multiply_add(terms, weights, load(partial_sums, (column, 0))))
        if i % ROWS_PER_FLOAT32_SUM == 0 or i == len(rows) - 1:
            for column in range(column_count):
                sums[column] += reduce_sum(load(partial_sums, (column, 0)))
            partial_sums[:] = 0
    return sums
